//! Model exchange in each standard, against closed forms.

use super::Spring;
use crate::harness::*;
use crate::truth::*;

#[test]
fn it_is_integrated_alone_in_cycles_of_any_length() {
    for spring in Spring::models() {
        let folder = spring.alone("stop: 10, step: 1", r#""k": 4"#, &["x", "der(v)"]);
        assert_solved(&folder, &[10.0, 0.37], 1e-6, |t| [libm::cos(2.0 * t), -4.0 * libm::cos(2.0 * t)]);
    }
}

#[test]
fn a_loop_of_them_and_of_formulas_gives_the_undivided_answer() {
    for spring in Spring::models() {
        // The two modes have the paces 1 and 2.
        let folder = spring.scene(
            r#"clock: (stop: 10, step: 1),
            agents: {
                "a": Fmu(file: "s.fmu"), "b": Fmu(file: "s.fmu", params: {"x0": 0}),
                "coupling": Ode(inputs: {"a": 0, "b": 0}, outputs: {"force": "1.5 * (b - a)"}),
            },
            links: [
                (from: "a.x", to: "coupling.a"), (from: "b.x", to: "coupling.b"),
                (from: "coupling.force", to: "a.u"), (from: "coupling.force", to: "b.u", map: "-x"),
            ],
            record: ["a.x"]"#,
        );
        assert_solved(&folder, &[10.0, 0.1], 1e-7, |t| [(libm::cos(t) + libm::cos(2.0 * t)) / 2.0]);
    }
}

#[test]
fn a_state_event_is_located() {
    // It lands at 1 s, and again at 2 s.
    let height = |t: f64| {
        if t < 1.0 {
            1.0 - t * t
        } else if t < 2.0 {
            (t - 1.0) * (2.0 - t)
        } else {
            (t - 2.0) * (2.5 - t)
        }
    };
    for spring in Spring::models() {
        assert_solved(
            &spring.alone("stop: 2.4, step: 1", r#""k": 0, "g": -2, "floor": 0"#, &["x"]),
            &[2.4, 0.07],
            1e-9,
            |t| [height(t)],
        );
    }
}

#[test]
fn each_time_event_happens_and_shows_in_its_own_row() {
    for spring in Spring::models().into_iter().chain([Spring::new(3, "CoSimulation")]) {
        let folder = spring.alone("stop: 3, step: 1", r#""period": 0.1"#, &["ticks"]);
        assert_solved(&folder, &[3.0, 0.1, 0.25], 0.0, |t| [(10.0 * t + 1e-9).floor()]);
    }
}

#[test]
fn a_step_event_changes_the_states() {
    for spring in Spring::models() {
        let folder = spring.alone("stop: 3, step: 0.125", r#""k": 0, "g": 0.5, "x0": 0.01, "wrap": 1"#, &["x"]);
        assert_follow(&quiet_rows(run_in(&folder, &[])), 1e-9, |t| [(0.01 + t * t / 4.0) % 1.0]);
    }
}

#[test]
fn the_row_at_an_input_s_jump_shows_the_event_that_this_causes() {
    let sources = [
        r#"Keyframes(curve: Step, keys: [(0, 0), (0.5, 3)])"#,
        r#"Discrete(step: 0.25, outputs: {"value": "if(t >= 0.5, 3, 0)"})"#,
    ];
    for (spring, source) in Spring::models().into_iter().flat_map(|it| sources.map(|source| (it.clone(), source))) {
        let folder = spring.scene(&format!(
            r#"clock: (stop: 1, step: 0.25), agents: {{"s": Fmu(file: "s.fmu"), "k": {source}}},
            links: [(from: "k.value", to: "s.u"), (from: "k.value", to: "s.level")], record: ["s.clipped", "s.latched"]"#
        ));
        assert_follow(&quiet_rows(run_in(&folder, &[])), 0.0, |t| if t < 0.5 { [0.0; 2] } else { [1.0, 3.0] });
    }
}

#[test]
fn one_s_event_is_another_s_at_once() {
    for spring in Spring::models() {
        let folder = spring.scene(
            r#"clock: (stop: 2, step: 1),
            agents: {"a": Fmu(file: "s.fmu", params: {"period": 0.3}), "b": Fmu(file: "s.fmu"), "sum": Ode(inputs: {"u": 0}, states: {"x": (rate: "u")})},
            links: [(from: "a.ticks", to: "b.level"), (from: "b.latched", to: "sum.u")], record: ["sum.x"]"#,
        );
        assert_solved(&folder, &[2.0, 0.4], 1e-12, |t| [(1..7).map(|tick| (t - 0.3 * f64::from(tick)).max(0.0)).sum()]);
    }
}

#[test]
fn a_request_to_terminate_is_a_success() {
    for spring in Spring::models() {
        let rows = quiet_rows(run_in(&spring.alone("stop: 5, step: 0.5", r#""stop_at": 1"#, &["x"]), &[]));
        assert_near(&rows[rows.len() - 1], &[1.0, libm::cos(1.0)], 1e-7);
    }
}

#[test]
fn a_stiff_one_is_asked_for_its_directional_derivatives() {
    let folder = Spring::new(2, "ModelExchange").scene(
        r#"clock: (stop: 1000, step: 1000), agents: {"s": Fmu(file: "s.fmu", params: {"k": 1000})},
        links: [(from: "s.v", to: "s.u", map: "-1e6 * x")], record: ["s.x", "s.directions"]"#,
    );
    let last = quiet_rows(run_in(&folder, &[])).pop().unwrap();
    assert!((last[1] - libm::exp(-1.0)).abs() < 1e-7 && last[2] > 0.0, "{last:?}");
}

#[test]
fn it_resumes_with_the_same_bits() {
    for spring in &Spring::models()[1..] {
        let folder =
            spring.alone("stop: 2.4, step: 0.1", r#""k": 0.1, "g": -2, "floor": 0, "period": 0.35"#, &["x", "ticks"]);
        let unbroken = folder.call("run", &[]).succeeded().out;
        folder.call("run", &["--set", "clock.stop=1.2", "--save", "run.bin"]).succeeded();
        assert_eq!(folder.call("run", &["--resume", "run.bin"]).succeeded().out, from_row(&unbroken, 12));
    }
}

#[test]
fn one_that_has_both_interfaces_is_for_co_simulation_unless_the_scene_says() {
    let spring = Spring::new(2, "CoSimulation")
        .changed("<CoSimulation", r#"<ModelExchange modelIdentifier="spring"/><CoSimulation"#);
    // Only model exchange has the floor.
    let folder = spring.alone("stop: 1.5, step: 1.5", r#""k": 0, "g": -2, "floor": 0"#, &["x"]);
    assert_near(&quiet_rows(run_in(&folder, &[]))[1], &[1.5, -1.25], 1e-9);
    assert_near(&quiet_rows(run_in(&folder, &["s.interface=ModelExchange"]))[1], &[1.5, 0.25], 1e-9);
    folder.write("rig.ssd", r#"<SystemStructureDescription version="1.0" name="rig"><System name="rig"><Elements>
        <Component name="s" source="s.fmu" implementation="ModelExchange"/></Elements></System></SystemStructureDescription>"#);
    assert!(folder.run(&["import", "rig.ssd"]).succeeded().out.contains("interface: ModelExchange"));
}

#[test]
fn clocks_tick_by_their_intervals_and_by_events_and_give_events() {
    for interface in ["CoSimulation", "ModelExchange"] {
        let folder = Spring::new(3, interface).with_clocks().scene(
            r#"clock: (stop: 2, step: 1), agents: {"a": Fmu(file: "s.fmu"), "b": Fmu(file: "s.fmu"), "k": Keyframes(keys: [(0, 0), (2, 20)])},
            links: [(from: "k.value", to: "a.probed"), (from: "a.half", to: "b.trigger")], record: ["a.held", "b.triggers", "b.alarms"]"#,
        );
        let ticks = |t: f64, first: f64, gap: f64| ((t - first) / gap + 1.0).floor().max(0.0);
        let held = |t: f64| (3.0 * ticks(t + 1e-9, 0.1, 0.3) - 2.0).max(0.0);
        assert_solved(&folder, &[2.0, 0.22], 1e-9, |t| [held(t), ticks(t, 0.4, 0.6), ticks(t, 0.65, 0.6)]);
    }
}

#[test]
fn an_algebraic_loop_through_one_is_solved_or_fails() {
    let outcome = |map: &str| {
        let fields = format!(
            r#"clock: (stop: 1, step: 0.5), agents: {{"s": Fmu(file: "s.fmu")}}, links: [(from: "s.clipped", to: "s.u", map: "{map}")], record: ["s.clipped"]"#
        );
        Spring::new(2, "ModelExchange").scene(&fields).call("run", &[])
    };
    assert_follow(&outcome("t - 3 * x").succeeded().rows(), 1e-9, |t| [t / 4.0]);
    outcome("x - 1").assert_ended(1, &["algebraic loop", "no single solution"]);
}

#[test]
fn a_computed_variable_is_fresh_after_the_rates_have_been_got() {
    for spring in Spring::models() {
        let folder = spring.scene(r#"clock: (stop: 5, step: 5), agents: {"s": Fmu(file: "s.fmu", params: {"floor": -2}), "sum": Ode(inputs: {"u": 0}, states: {"x": (rate: "u")})},
            links: [(from: "s.height", to: "sum.u")], record: ["sum.x"]"#);
        assert_solved(&folder, &[5.0], 1e-7, |t| [2.0 * t + libm::sin(t)]);
    }
}

#[test]
fn two_that_trigger_each_other_do_so_on_time_or_warn() {
    // One that takes steps reacts in the step that starts at the event, and so after the row there.
    for (interface, lag) in [("CoSimulation", 1e-9), ("ModelExchange", -1e-9)] {
        let folder = Spring::new(3, interface).with_clocks().scene(r#"clock: (stop: 4, step: 2), agents: {"a": Fmu(file: "s.fmu"), "b": Fmu(file: "s.fmu")},
            links: [(from: "a.half", to: "b.trigger"), (from: "b.half", to: "a.trigger")], record: ["a.triggers", "b.alarms"]"#);
        let ticks = |t: f64, first: f64| ((t - first) / 0.6 + 1.0).floor().max(0.0);
        assert_solved(&folder, &[2.0, 0.33], 0.0, |t| [ticks(t - lag, 0.4), ticks(t, 0.65)]);
        run_in(&folder, &["b.rewinds=false"]).assert_ended(0, &["warning", "a cycle late", "`b` cannot rewind"]);
    }
}
