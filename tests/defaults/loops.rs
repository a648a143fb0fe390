//! Each loop gets its own method, and a scene may name a policy for one loop.

use libm::{cos, exp, sin};

use super::*;

#[test]
fn a_motor_cut_between_its_winding_and_its_shaft_is_the_whole_motor() {
    let folder = Folder::with(
        r#"Scene(
            clock: (stop: 6, step: 1),
            agents: {
                "winding": Ode(inputs: {"w": 0}, states: {"i": (start: 0, rate: "10 - 2 * i - 5 * w")}),
                "shaft": Ode(inputs: {"i": 0}, states: {"w": (start: 0, rate: "2 * i")}),
            },
            links: [(from: "winding.i", to: "shaft.i"), (from: "shaft.w", to: "winding.w")],
            record: ["shaft.w"],
        )"#,
    );
    assert_solved(&folder, &[0.01, 0.7, 6.0], 1e-6, |t| [2.0 - 2.0 * exp(-t) * (cos(3.0 * t) + sin(3.0 * t) / 3.0)]);
}

#[test]
fn a_loop_through_a_variable_a_map_a_sum_and_units_is_solved() {
    let folder = Folder::with(
        r#"Scene(
            clock: (stop: 4, step: 1),
            agents: {
                "crowd": Ode(inputs: {"u": 0}, states: {"x": (start: 0.1, rate: "u")}, units: {"x": "m"}),
                "seen": Variable(unit: "cm"),
            },
            links: [
                (from: "crowd.x", to: "seen.value"),
                (from: "seen.value", to: "crowd.u", weight: 0.02),
                (from: "seen.value", to: "crowd.u", map: "-2 * (x / 100)^2"),
            ],
            stewards: {"crowd.u": (resolve: Sum)},
            record: ["crowd.x"],
        )"#,
    );
    assert_solved(&folder, &[0.05, 1.0, 4.0], 1e-6, |t| [1.0 / (1.0 + 9.0 * exp(-2.0 * t))]);
}

#[test]
fn a_loop_that_closes_and_opens_in_mid_cycle_is_solved_while_it_is_closed() {
    let folder = Folder::with(
        r#"Scene(
            clock: (stop: 3, step: 1),
            agents: {"a": Ode(inputs: {"u": 0}, states: {"x": (start: 1, rate: "-u")}), "b": Ode(inputs: {"u": 0}, outputs: {"y": "2 * u"})},
            links: [(from: "a.x", to: "b.u"), (from: "b.y", to: "a.u", during: (0.35, 1.8))],
            record: ["a.x"],
        )"#,
    );
    assert_solved(&folder, &[0.1, 1.0, 3.0], 1e-6, |t| [exp(-2.0 * (t.clamp(0.35, 1.8) - 0.35))]);
}

/// An algebraic loop in which `a.y` is this formula of itself, as `u`.
fn algebraic(formula: &str) -> Folder {
    Folder::with(format!(
        r#"Scene(
            clock: (stop: 2, step: 0.1),
            agents: {{"a": Ode(inputs: {{"u": 0}}, outputs: {{"y": "{formula}"}}), "b": Ode(inputs: {{"u": 0}}, outputs: {{"y": "u"}})}},
            links: [(from: "a.y", to: "b.u"), (from: "b.y", to: "a.u")],
            record: ["a.y"],
        )"#
    ))
}

/// The same loop with no equations exposed, in which `a.value` is a variable.
fn linked_to_itself(formula: &str) -> String {
    format!(
        r#"Scene(clock: (stop: 1, step: 1), agents: {{"a": Variable}}, links: [(from: "a.value", to: "a.value", map: "{}")])"#,
        formula.replace('u', "x")
    )
}

#[test]
fn an_algebraic_loop_is_solved_from_the_first_row_whatever_its_gain() {
    assert_solved(&algebraic("50 * (cos(t) - u)"), &[0.1, 2.0], 1e-7, |t| [50.0 / 51.0 * cos(t)]);
    assert_solved(&algebraic("3 * u + t + 1"), &[0.1, 2.0], 1e-7, |t| [-(t + 1.0) / 2.0]);
    assert_solved(&algebraic("(1 + t) + (1 + t)^3 - u^3"), &[0.1, 2.0], 1e-7, |t| [1.0 + t]);
}

#[test]
fn an_algebraic_loop_of_variables_alone_is_solved() {
    let folder = Folder::with(
        r#"Scene(
            clock: (stop: 2, step: 1),
            agents: {"a": Variable(), "b": Variable()},
            links: [(from: "a.value", to: "b.value", map: "2 * x + t"), (from: "b.value", to: "a.value", map: "5 - 2 * x")],
            record: ["a.value", "b.value"],
        )"#,
    );
    assert_solved(&folder, &[0.25, 2.0], 1e-7, |t| [1.0 - 0.4 * t, 2.0 + 0.2 * t]);
}

#[test]
fn an_algebraic_loop_with_no_solution_fails_and_is_named() {
    for formula in ["u + 1", "u^2 + 1", "if(u > 0, -1, 1)", "u + 1 / ln(u + 2)"].into_iter().chain(FADING) {
        run_in(&algebraic(formula), &[]).assert_ended(1, &["a.y", "b.u", "disagree"]);
        run(&linked_to_itself(formula), &[]).assert_ended(1, &["a.value", "disagree"]);
    }
}

/// Far enough out, each of these differs from `u` by less than its rounding error.
const FADING: [&str; 5] = ["u + 1 / (u + 1)", "u + exp(-u)", "u - exp(2 * u)", "u + 3 / (1 + u^2)", "u + (u + 1)^-0.5"];

#[test]
fn a_delayed_loop_that_only_fades_towards_rest_starts_from_its_declared_value() {
    let truths: [fn(f64) -> f64; 5] = [
        |u| u + 1.0 / (u + 1.0),
        |u| u + exp(-u),
        |u| u - exp(2.0 * u),
        |u| u + 3.0 / (1.0 + u * u),
        |u| u + (u + 1.0).sqrt().recip(),
    ];
    for (formula, next) in FADING.into_iter().zip(truths) {
        for first in [0.0, 1.0] {
            let scene = format!(
                r#"Scene(clock: (stop: 3, step: 1), agents: {{"a": Variable(value: {first})}},
                links: [(from: "a.value", to: "a.value", delay: 1, map: "{}")])"#,
                formula.replace('u', "x")
            );
            assert_follow(&quiet_rows(run(&scene, &[])), 1e-9, |t| [(0..=t as u32).fold(first, |u, _| next(u))]);
        }
    }
}

#[test]
fn a_solution_is_found_where_the_loop_s_gain_is_nearly_one() {
    let cases = [
        ("u + exp(-u) - 1e-5", libm::log(1e5)),
        ("0.999999 * u + 0.001", 1000.0),
        ("(1 - 1e-9) * u + 1e-9", 1.0),
        ("u + (1 - u)^2", 1.0),
        ("u + 1 / (u + 1) - 1e-3", 999.0),
    ];
    for (formula, solution) in cases {
        assert_solved(&algebraic(formula), &[2.0], 1e-4 * solution, |_| [solution]);
        assert_follow(&quiet_rows(run(&linked_to_itself(formula), &[])), 1e-3 * solution, |_| [solution]);
    }
}

#[test]
fn an_algebraic_loop_that_loses_its_solution_keeps_the_rows_so_far() {
    let outcome = run_in(&algebraic("u^2 + t / 3"), &[]);
    outcome.assert_ended(1, &["a.y", "b.u", "disagree"]);
    assert_eq!(outcome.rows().len(), 8);
    assert_follow(&outcome.rows(), 1e-6, |t| [0.5 - (0.25 - t / 3.0).sqrt()]);
}

#[test]
fn a_sampled_controller_is_exact_where_it_samples() {
    let folder = Folder::with(
        r#"Scene(
            clock: (stop: 3, step: 1),
            agents: {
                "pi": Discrete(step: 0.13, inputs: {"y": 0}, states: {"i": (next: "i + dt * (1 - y)")}, outputs: {"u": "2 * (1 - y) + 3 * i"}),
                "plant": Ode(inputs: {"u": 0}, states: {"x": (start: 0, rate: "u - x")}),
            },
            links: [(from: "plant.x", to: "pi.y"), (from: "pi.u", to: "plant.u")],
            record: ["plant.x"],
        )"#,
    );
    assert_solved(&folder, &[0.02, 0.13, 0.5, 3.0], 1e-7, |t| {
        let (mut x, mut integral) = (0.0, 0.0);
        for start in (0..).map(|sample| 0.13 * f64::from(sample)).take_while(|&start| start < t) {
            let u = 2.0 * (1.0 - x) + 3.0 * integral;
            integral += 0.13 * (1.0 - x);
            x = u + (x - u) * exp(-(t - start).min(0.13));
        }
        [x]
    });
}

#[test]
fn a_ring_of_euler_agents_is_the_recurrence_of_the_whole_in_any_cycle() {
    let folder = Folder::with(
        r#"Scene(
            clock: (stop: 2, step: 1),
            agents: {
                "x": Ode(inputs: {"v": 0}, states: {"x": (start: 1, rate: "v")}, solver: Euler(step: 0.1)),
                "v": Ode(inputs: {"x": 0}, states: {"v": (start: 0, rate: "-3 * x")}, solver: Euler(step: 0.1)),
            },
            links: [(from: "x.x", to: "v.x"), (from: "v.v", to: "x.v")],
            record: ["x.x", "v.v"],
        )"#,
    );
    assert_solved(&folder, &[0.025, 0.1, 0.25, 2.0], 1e-12, |t| {
        let starts = (0..).map(|step| 0.1 * f64::from(step)).take_while(|&start| start < t);
        starts.map(|start| (t - start).min(0.1)).fold([1.0, 0.0], |[x, v], h| [x + h * v, v - 3.0 * h * x])
    });
}

/// The solution of `x'(t) = -x(t - delay)` that is 1 up to the start.
fn delayed_decay(delay: f64, t: f64) -> f64 {
    let term = |order: u32| (1..=order).map(|k| (f64::from(order - 1) * delay - t) / f64::from(k)).product::<f64>();
    1.0 + (1..).take_while(|&order| f64::from(order - 1) * delay < t).map(term).sum::<f64>()
}

#[test]
fn a_delayed_link_that_reads_a_variable_in_a_loop_gives_its_course() {
    for policy in ["", "loops: Iterate(tolerance: 1e-9),"] {
        for (read, delay) in [("first", 0.4), ("second", 0.4), ("second", 0.15), ("first", 1.3)] {
            let folder = Folder::with(format!(
                r#"Scene(
                    clock: (stop: 3, step: 1), {policy}
                    agents: {{"a": Ode(inputs: {{"u": 0}}, states: {{"x": (start: 1, rate: "u")}}), "first": Variable(), "second": Variable()}},
                    links: [
                        (from: "a.x", to: "first.value", map: "-x"),
                        (from: "first.value", to: "second.value"),
                        (from: "{read}.value", to: "a.u", delay: {delay}),
                    ],
                    record: ["a.x"],
                )"#
            ));
            assert_solved(&folder, &[0.1, 1.0, 3.0], 1e-7, |t| [delayed_decay(delay, t)]);
        }
    }
}

/// Two equal oscillators, `a` and `b`, each a loop of two agents.
fn oscillators(settings: &str) -> String {
    format!(
        r#"Scene(
            clock: (stop: 3, step: 0.25), {settings}
            agents: {{
                "a": Ode(inputs: {{"u": 0}}, states: {{"x": (start: 1, rate: "u")}}),
                "a_speed": Ode(inputs: {{"u": 0}}, states: {{"x": (start: 0, rate: "-u")}}),
                "b": Ode(inputs: {{"u": 0}}, states: {{"x": (start: 1, rate: "u")}}),
                "b_speed": Ode(inputs: {{"u": 0}}, states: {{"x": (start: 0, rate: "-u")}}),
            }},
            links: [
                (from: "a.x", to: "a_speed.u"), (from: "a_speed.x", to: "a.u"),
                (from: "b.x", to: "b_speed.u"), (from: "b_speed.x", to: "b.u"),
            ],
            record: ["a.x", "b.x"],
        )"#
    )
}

/// An oscillator's place when each side holds what it reads for a cycle.
fn held_oscillator(t: f64) -> f64 {
    (0..(4.0 * t) as u32).fold([1.0, 0.0], |[x, v], _| [x + v / 4.0, v - x / 4.0])[0]
}

#[test]
fn auto_is_the_default_and_forecast_is_there_for_those_who_ask() {
    let [unnamed, auto, forecast] = ["", "loops: Auto,", "loops: Forecast,"].map(|it| run(&oscillators(it), &[]));
    assert_eq!(unnamed.out, auto.out);
    assert_follow(&quiet_rows(auto), 1e-6, |t| [cos(t); 2]);
    assert_follow(&forecast.succeeded().rows(), 1e-9, |t| [held_oscillator(t); 2]);
}

#[test]
fn a_policy_on_any_actuator_of_a_loop_is_for_that_loop_alone() {
    for actuator in ["a.x", "a.u", "a_speed.x", "a_speed.u"] {
        let scene = oscillators(&format!(r#"stewards: {{"{actuator}": (loops: Forecast)}},"#));
        assert_follow(&run(&scene, &[]).succeeded().rows(), 1e-6, |t| [held_oscillator(t), cos(t)]);
    }
}

#[test]
fn a_loop_s_own_policy_outranks_the_scene_s() {
    for policy in ["Auto", "Iterate(tolerance: 1e-9)", "Adapt(tolerance: 1e-9)"] {
        let scene = oscillators(&format!(r#"loops: Forecast, stewards: {{"b.x": (loops: {policy})}},"#));
        assert_follow(&run(&scene, &[]).succeeded().rows(), 1e-6, |t| [held_oscillator(t), cos(t)]);
    }
    let refused = run(&oscillators(r#"stewards: {"b.x": (loops: Refuse)},"#), &[]);
    refused.assert_ended(2, &["b.x → b_speed.u"]);
    assert!(!refused.err.contains("a.x → a_speed.u"), "{}", refused.err);
}

#[test]
fn a_steward_that_names_a_forecast_has_its_loop_forecast() {
    for forecast in ["Hold", "Linear", "Cubic"] {
        let scene = oscillators(&format!(r#"stewards: {{"a.x": (forecast: {forecast})}},"#));
        let [rows, forecast] = [&[][..], &["loops=Forecast"]].map(|flags| run(&scene, flags).succeeded().rows());
        assert_near(&column(&rows, 1), &column(&forecast, 1), 1e-9);
        assert_near(&column(&rows, 2), &column(&rows, 0).into_iter().map(cos).collect::<Vec<_>>(), 1e-6);
    }
}

#[test]
fn a_steward_that_is_visible_at_the_commit_keeps_its_lag() {
    let scene = r#"Scene(
        clock: (stop: 3, step: 1),
        agents: {"count": Variable()},
        links: [(from: "count.value", to: "count.value", map: "x + 1")],
        stewards: {"count.value": (visible: AtCommit)},
        record: ["count.value"],
    )"#;
    assert_follow(&quiet_rows(run(scene, &[])), 0.0, |t| [t + 1.0]);
}

#[test]
fn a_loop_of_tiny_quantities_is_as_exact_as_one_of_ordinary_size() {
    // With x'' = force - 25 x(t - 1 ms), all is in proportion to `size`, whether it starts displaced or is pushed from rest.
    for (start, force) in [("size", "0"), ("0", "size")] {
        let end = |size: f64, cycle: f64| {
            let scene = format!(
                r#"Scene(
                    params: {{"size": {size:e}}},
                    clock: (stop: 10, step: {cycle}),
                    agents: {{"p": Ode(inputs: {{"u": 0}}, states: {{"x": (start: "{start} * 1", rate: "v"), "v": (rate: "{force} - 25 * u")}})}},
                    links: [(from: "p.x", to: "p.u", delay: "1 ms")],
                    record: ["p.x"],
                )"#
            );
            quiet_rows(run(&scene, &[])).pop().unwrap()[1] / size
        };
        // In cycles as short as the delay there is no loop.
        let undivided = end(1.0, 0.001);
        for size in [1e-3, 1e-9, 1e-15] {
            let error = (end(size, 5.0) / undivided - 1.0).abs();
            assert!(error < 1e-5, "{size} from {start}: {error}");
        }
    }
}

#[test]
fn a_named_tolerance_that_is_larger_than_all_in_its_loop_is_warned_of() {
    let scene = r#"Scene(
        clock: (stop: 10, step: 1),
        agents: {
            "a": Ode(inputs: {"u": 0}, states: {"x": (start: 1e-9, rate: "u")}),
            "b": Ode(inputs: {"u": 0}, states: {"v": (rate: "-u")}),
        },
        links: [(from: "a.x", to: "b.u"), (from: "b.v", to: "a.u")],
        record: ["a.x"],
    )"#;
    for policy in ["loops=Iterate(tolerance: 1e-8)", "loops=Adapt(tolerance: 1e-8)"] {
        run(scene, &[policy]).assert_ended(0, &["tolerance of 1e-8 does not resolve", "`nominals`"]);
        let rows = quiet_rows(run(scene, &[policy, r#"a.nominals={"x": 1e-9}"#, r#"b.nominals={"v": 1e-9}"#]));
        assert_follow(&rows, 1e-14, |t| [1e-9 * libm::cos(t)]);
    }
}

#[test]
fn a_motion_that_undoes_its_own_condition_starts_only_once() {
    let scene = r#"Scene(
        clock: (stop: 2, step: 1),
        agents: {"p": Ode(inputs: {"u": 1}, states: {"x": (rate: "u")})},
        nodes: {"m": Play(motion: Start(when: "p.x > 0.3", then: Move(actuator: "p.u", from: -1, to: -1, duration: 0.4)))},
        record: ["p.x"],
    )"#;
    assert_solved(&Folder::with(scene), &[0.25, 1.0, 1.5, 2.0], 1e-7, |t| [t.min((t - 0.7).abs() - 0.1)]);
}

#[test]
fn a_motion_that_an_event_starts_round_a_loop_is_on_time_and_is_not_said_to_be_late() {
    let folder = Folder::with(
        r#"Scene(
        clock: (stop: 2, step: 1),
        agents: {"p": Ode(inputs: {"u": 1}, states: {"x": (rate: "u")}, events: {"high": (when: "x > 0.3")})},
        nodes: {"m": Play(motion: Start(on: "p.high", then: Move(actuator: "p.u", from: -1, to: -1, duration: 0.4)))},
        record: ["p.x"],
    )"#,
    );
    assert_solved(&folder, &[0.25, 1.0, 2.0], 1e-7, |t| [t.min((t - 0.7).abs() - 0.1)]);
    let notes = folder.call("check", &[]).succeeded().out;
    assert!(notes.contains("a loop: p.high") && !notes.contains("next cycle"), "{notes}");
}

#[test]
fn a_multiple_root_at_zero_and_a_saturation_are_solutions() {
    let orifice = algebraic("u + if(t < 0.95, 4, 0) - u * abs(u)");
    assert_solved(&orifice, &[0.5], 1e-6, |t| [if t < 1.0 { 2.0 } else { 0.0 }]);
    assert_solved(&algebraic("u - u^3 + 1 - t"), &[0.5], 1e-4, |t| [libm::cbrt(1.0 - t)]);
    assert_solved(&algebraic("min(u + exp(-u), 25)"), &[2.0], 1e-9, |_| [25.0]);
    assert_solved(&algebraic("u + max(0, 5 - u) / 1e4"), &[2.0], 1e-6, |_| [5.0]);
}

#[test]
fn an_event_comes_on_time_round_a_loop_whose_links_open_in_turn() {
    let folder = Folder::with(
        r#"Scene(
            clock: (stop: 2, step: 2, record_every: 0.5),
            agents: {
                "a": Ode(on: {"e": (set: {})}, events: {"go": (when: "t >= 0.4"), "never": (when: "t > 5")}),
                "b": Ode(states: {"n": (rate: "0"), "x": (rate: "n")}, on: {"e": (set: {"n": "n + 1"})}, events: {"back": (when: "n > 5")}),
            },
            links: [(from: "a.go", to: "b.e"), (from: "b.back", to: "a.e", during: (0, 1)), (from: "a.never", to: "b.e", during: (1, 2))],
            record: ["b.x"],
        )"#,
    );
    assert_solved(&folder, &[0.3, 2.0], 1e-9, |t| [(t - 0.4).max(0.0)]);
}

/// At each whole second, `a` and `b` pass an event to and fro until both have counted three more.
const RALLY: &str = r#"Scene(
    clock: (stop: 2, step: 1, record_every: 0.5),
    agents: {
        "a": Ode(
            states: {"n": (rate: "0"), "sent": (rate: "0")},
            on: {"e": (set: {"n": "n + 1"})},
            events: {"hit": (when: "sent <= n && sent < 3 * floor(t)", set: {"sent": "sent + 1"})},
        ),
        "b": Ode(
            states: {"n": (rate: "0"), "sent": (rate: "0")},
            on: {"e": (set: {"n": "n + 1"})},
            events: {"hit": (when: "sent < n", set: {"sent": "sent + 1"})},
        ),
    },
    links: [(from: "a.hit", to: "b.e"), (from: "b.hit", to: "a.e")],
    record: ["a.n", "b.n", "a.e", "b.hit"],
)"#;

#[test]
fn events_go_round_a_loop_of_equations_within_their_instant() {
    assert_solved(&Folder::with(RALLY), &[0.25, 0.7, 1.0, 2.0], 0.0, |t| {
        let in_row = if t == 1.0 || t == 2.0 { 3.0 } else { 0.0 };
        [3.0 * t.floor(), 3.0 * t.floor(), in_row, in_row]
    });
    for condition in ["a.n > 2.5", "a.e", "a.hit", "b.hit"] {
        for cycle in ["clock.step=0.7", "clock.step=1", "clock.step=2"] {
            let rows = quiet_rows(run(RALLY, &[cycle, &format!(r#"clock.stop_when="{condition}""#)]));
            assert_eq!(rows.last().unwrap(), &[1.0, 3.0, 3.0, 3.0, 3.0], "{condition}, {cycle}");
        }
    }
}

#[test]
fn events_that_go_round_for_ever_at_one_instant_fail_the_run() {
    let endless = RALLY.replace("3 * floor(t)", "1e9 * floor(t)");
    run(&endless, &["clock.step=1"]).assert_ended(1, &["at 1 s", "the loop through `a.hit`", "pile up"]);
}

/// An integrator `o`, whose output `x` is a wave that only seems to depend on it, so that these `parts` close a loop.
fn around_a_wave(parts: &str) -> Folder {
    let o = r#"Ode(inputs: {"u": 0}, states: {"z": (rate: "u")}, outputs: {"x": "sin(3 * t) + 0 * z"})"#;
    Folder::with(format!(r#"Scene(clock: (stop: 4, step: 4), agents: {{"o": {o}}}, record: ["o.z"], {parts})"#))
}

#[test]
fn what_opens_and_closes_several_times_in_a_cycle_is_right_in_a_loop() {
    let each = r#"nodes: {"n": Play(motion: Each(when: "o.x > 0.2", then: Move(actuator: "o.u", from: 1, to: 3, duration: 0.8)))}"#;
    let kept = r#"stewards: {"o.u": (unwritten: Keep)}, nodes: {
        "c": Starter, "a": Source(input: "c", actuator: "o.x", read: Course), "f": Formula(inputs: {"a": "a"}, formula: "a > 0.2"),
        "g": Gate(input: "a", while: "f"), "w": Sink(input: "g", actuator: "o.u")}"#;
    // From its first rise on, the wave is held at 0.2 or more. It is above that twice.
    let angle = libm::asin(0.2);
    let above = 2.0 * libm::cos(angle) - 0.2 * (std::f64::consts::PI - 2.0 * angle);
    for (parts, area) in [(each, 3.2), (kept, 0.2 * (4.0 - angle / 3.0) + 2.0 * above / 3.0)] {
        for cycle in ["clock.step=4", "clock.step=0.3", "clock.step=0.1"] {
            assert_near(&quiet_rows(run_in(&around_a_wave(parts), &[cycle])).pop().unwrap(), &[4.0, area], 1e-6);
        }
    }
}
