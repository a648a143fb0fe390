//! Where an FMU's steps end, and what happens inside and between them.

use super::probe::*;

/// `u` is 0 until 0.3 s, and then 2.
fn after_a_jump(fmu: &str, cycle: f64) -> String {
    format!(
        r#"clock: (stop: 1, step: {cycle}),
        agents: {{"p": Fmu(file: "p.fmu", {fmu}), "k": Keyframes(curve: Step, keys: [(0, 0), (0.3, 2)])}},
        links: [(from: "k.value", to: "p.u")], record: ["p.x"]"#
    )
}

#[test]
fn a_step_ends_at_each_jump_of_an_input() {
    for (probe, cycle) in Probe::both().iter().flat_map(|probe| [(probe, 1.0), (probe, 0.25)]) {
        assert_follow(&probe.rows(&after_a_jump("", cycle)), 1e-15, |t| [2.0 * (t - 0.3).max(0.0)]);
    }
}

#[test]
fn a_grid_is_kept_whatever_the_cycle_and_the_inputs() {
    for probe in Probe::both() {
        for cycle in [1.0, 0.2] {
            assert_follow(&probe.rows(&after_a_jump("step: 0.2", cycle)), 1e-15, |t| [2.0 * (t - 0.4).max(0.0)]);
        }
        let even = probe.changed(VARIABLE_STEP, "");
        assert_follow(&even.rows(&after_a_jump("", 0.25)), 1e-15, |t| [2.0 * (t - 0.5).max(0.0)]);
    }
}

#[test]
fn all_steps_of_a_fixed_step_fmu_have_one_size_to_the_bit() {
    for probe in Probe::both().map(|probe| probe.changed(VARIABLE_STEP, "")) {
        for (cycle, own) in [(r#""1/60""#, ""), ("0.07", r#"step: "1/60""#)] {
            let rows = probe.rows(&format!(
                r#"clock: (start: 1000, stop: 1005.01, step: {cycle}), agents: {{"p": Fmu(file: "p.fmu", {own})}},
                record: ["p.last_step"]"#
            ));
            assert_follow(&rows[1..], 0.0, |_| [1.0 / 60.0]);
        }
    }
}

#[test]
fn a_chain_of_outputs_that_follow_inputs_has_no_lag_unless_feedthrough_is_off() {
    let scene = |fmu: &str| {
        format!(
            r#"clock: (stop: 4, step: 1),
            agents: {{"a": Fmu(file: "p.fmu", {fmu}), "b": Fmu(file: "p.fmu", {fmu}), "k": Keyframes(keys: [(0, 0), (4, 4)])}},
            links: [(from: "k.value", to: "b.u"), (from: "b.y", to: "a.u")], record: ["a.y"]"#
        )
    };
    for probe in Probe::both() {
        assert_follow(&probe.rows(&scene("")), 0.0, |t| [t]);
        probe.scene(&scene(r#"params: {"strict": 1}"#)).call("run", &[]).assert_ended(1, &["a get follows a set"]);
        let rows = probe.rows(&scene(r#"params: {"strict": 1}, feedthrough: false, step: 1"#));
        assert_follow(&rows, 0.0, |t| [(t - 2.0).max(0.0)]);
    }
    assert_follow(&Probe::new(3).with(EVENT_MODE).rows(&scene(r#"params: {"strict": 1}"#)), 0.0, |t| [t]);
}

#[test]
fn the_model_structure_says_which_loops_are_algebraic() {
    let scene = |output: &str| {
        format!(
            r#"clock: (stop: 1, step: 0.5), agents: {{"p": Fmu(file: "p.fmu", params: {{"gain": 40}})}},
            links: [(from: "p.{output}", to: "p.u", map: "1 + t - x")], record: ["p.u"]"#
        )
    };
    for probe in Probe::both().map(Probe::rewinding) {
        let is_algebraic = |output| {
            let outcome = probe.scene(&scene(output)).call("check", &[]).succeeded();
            (outcome.out + &outcome.err).contains("algebraic loop")
        };
        assert!(is_algebraic("y") && !is_algebraic("x"));
        let solved = probe.with_courses().rows(&(scene("y") + ", loops: Iterate(tolerance: 1e-9)"));
        assert_follow(&solved, 1e-9, |t| [(1.0 + t) / 41.0]);
    }
}

#[test]
fn courses_go_in_and_come_out_where_the_fmu_has_them() {
    let scene = r#"clock: (stop: 2, step: 1),
        agents: {
            "k": Keyframes(keys: [(0, 0), (2, 2)]),
            "p": Fmu(file: "p.fmu"),
            "sum": Ode(inputs: {"u": 0}, states: {"x": (start: 0, rate: "u")}, solver: Adaptive(tolerance: 1e-12)),
        },
        links: [(from: "k.value", to: "p.u"), (from: "p.x", to: "sum.u")], record: ["p.x", "sum.x"]"#;
    // Straight lines between n points a second overestimate that integral by t / 12n².
    for (probe, excess) in Probe::both().into_iter().zip([0.0, 1.0 / 768.0]) {
        let whole_steps = format!("{scene}, loops: Forecast");
        assert_eq!(probe.rows(&whole_steps)[2][1], 1.0, "with no courses, the input is held");
        let probe = probe.with_courses();
        assert_follow(&probe.rows(&whole_steps), 1e-11, |t| [t * t / 2.0, t * t * t / 6.0 + excess * t]);
        // By default, its steps shorten to the 0.25 s that it recommends.
        assert_follow(&probe.rows(scene), 1e-11 + excess, |t| [t * t / 2.0, t * t * t / 6.0]);
    }
}

#[test]
fn an_output_s_derivatives_are_asked_for_in_both_standards() {
    let scene = r#"clock: (stop: 1, step: 1), links: [(from: "p.x", to: "sum.u")], record: ["sum.x"], agents: {
        "p": Fmu(file: "p.fmu", params: {"u": 2}), "sum": Ode(inputs: {"u": 0}, states: {"x": (rate: "u")})}"#;
    for probe in Probe::both().map(|probe| probe.with(r#"maxOutputDerivativeOrder="1""#)) {
        assert!(probe.calls(scene).iter().any(|call| call.contains("OutputDerivatives")));
        assert_follow(&probe.rows(scene), 1e-12, |t| [t * t]);
    }
}

/// `x` rises at 1 and is put back to zero, so its integral is one of triangles.
fn saw(params: &str, cycle: f64) -> String {
    format!(
        r#"clock: (stop: 2, step: {cycle}),
        agents: {{
            "p": Fmu(file: "p.fmu", params: {{"u": 1, {params}}}),
            "sum": Ode(inputs: {{"u": 0}}, states: {{"x": (start: 0, rate: "u")}}, solver: Adaptive(tolerance: 1e-12)),
        }},
        links: [(from: "p.x", to: "sum.u")], record: ["p.x", "p.events", "sum.x"]"#
    )
}

#[test]
fn early_returns_and_time_events_are_met_at_their_instants_and_readers_see_the_jumps() {
    let probe = Probe::new(3).with(EVENT_MODE);
    for (params, tooth) in [(r#""limit": 0.3"#, 0.3), (r#""period": 0.3"#, 0.3), (r#""period": 0.25"#, 0.25)] {
        for cycle in [2.0, 0.25] {
            assert_follow(&probe.rows(&saw(params, cycle)), 1e-11, |t| {
                let teeth = (t / tooth + 1e-9_f64).floor();
                let x = t - teeth * tooth;
                [x, teeth, (teeth * tooth * tooth + x * x) / 2.0]
            });
        }
    }
}

#[test]
fn an_event_inside_a_fixed_step_does_not_shift_the_grid() {
    let folder = Probe::new(3).with(EVENT_MODE).scene(&saw(r#""limit": 0.3"#, 0.5));
    let rows = folder.call("run", &["--set", "p.step=0.5"]).succeeded().rows();
    let rows: Vec<_> = rows.iter().map(|row| row[..2].to_vec()).collect();
    assert_follow(&rows[..3], 1e-12, |t| [t % 0.3]);
}

#[test]
fn an_fmu_that_declares_an_event_mode_and_refuses_it_runs_without() {
    let scene =
        r#"clock: (stop: 1, step: 1), agents: {"shy": Fmu(file: "p.fmu", params: {"u": 2})}, record: ["shy.x"]"#;
    assert_follow(&Probe::new(3).with(EVENT_MODE).rows(scene), 0.0, |t| [2.0 * t]);
}

#[test]
fn a_request_to_terminate_is_a_success() {
    let scene = r#"clock: (stop: 9, step: 0.25), agents: {"p": Fmu(file: "p.fmu", params: {"u": 1, "stop_at": 0.6})},
        record: ["p.x"]"#;
    for probe in [Probe::new(2), Probe::new(3), Probe::new(3).with(EVENT_MODE), Probe::new(2).with_courses()] {
        let rows = probe.rows(scene);
        assert_eq!(rows.len(), 4);
        assert_follow(&rows, 1e-15, |t| [t.min(0.6)]);
        assert!(probe.calls(scene).ends_with(&["Terminate".into(), "FreeInstance".into()]));
    }
}

#[test]
fn the_statistics_have_the_time_spent_in_each() {
    let err = Probe::new(2).scene(&after_a_jump("", 0.25)).call("run", &["--stats"]).succeeded().err;
    let row: Vec<_> = err.lines().find(|line| line.trim().starts_with("p ")).unwrap().split_whitespace().collect();
    assert!(err.contains("time") && row.contains(&"5"), "{err}");
}

#[test]
fn a_request_to_terminate_inside_a_long_step_ends_the_run_in_its_own_cycle() {
    let scene = r#"clock: (stop: 9, step: 0.1), record: ["p.x"],
        agents: {"p": Fmu(file: "p.fmu", step: 0.4, params: {"u": 1, "stop_at": 0.55})}"#;
    for probe in [Probe::new(2), Probe::new(3), Probe::new(3).with(EVENT_MODE)] {
        let rows = probe.rows(scene);
        assert_eq!(rows.len(), 7);
        assert_follow(&rows, 1e-15, |t| [t.min(0.55)]);
    }
}

/// a' = t − b and b' = a start at rest, so at first only the ramp from outside can show that a held input is wrong.
#[test]
fn a_held_input_from_outside_a_solved_loop_agrees_throughout() {
    for policy in ["Iterate", "Adapt"] {
        let rows = Probe::new(2).rewinding().rows(&format!(
            r#"clock: (stop: 1, step: 0.5), loops: {policy}(tolerance: 1e-4), stewards: {{"a.u": (resolve: Sum)}},
            agents: {{"k": Keyframes(keys: [(0, 0), (1, 1)]), "a": Fmu(file: "p.fmu"), "b": Fmu(file: "p.fmu")}},
            links: [(from: "a.x", to: "b.u"), (from: "b.x", to: "a.u", map: "-x"), (from: "k.value", to: "a.u")],
            record: ["a.x", "b.x"]"#
        ));
        assert_follow(&rows, 2e-4, |t| [1.0 - libm::cos(t), t - libm::sin(t)]);
    }
}

#[test]
fn an_output_that_follows_an_input_keeps_its_course_for_a_reader_inside_the_cycle() {
    let probe = Probe::new(2).changed(r#"index="3" dependencies="""#, r#"index="3" dependencies="1""#);
    let rows = probe.rows(
        r#"clock: (stop: 1, step: 0.25), record: ["sum.x"],
        agents: {"one": Variable(value: 1), "p": Fmu(file: "p.fmu"), "sum": Ode(inputs: {"u": 0}, states: {"x": (rate: "u")})},
        links: [(from: "one.value", to: "p.u"), (from: "p.x", to: "sum.u")]"#,
    );
    assert_follow(&rows, 1e-12, |t| [t * t / 2.0]);
}
