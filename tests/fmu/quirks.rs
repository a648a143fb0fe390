//! What other people's FMUs do, each as a quirk of the spring.

use super::{Quirk, Spring};
use crate::truth::*;

#[test]
fn co_simulation_of_each_standard() {
    for spring in Spring::slaves() {
        assert_solved(&spring.alone("stop: 3, step: 1", r#""k": 4"#, &["x"]), &[0.3], 1e-12, |t| [libm::cos(2.0 * t)]);
    }
    for interface in ["CoSimulation", "ModelExchange"] {
        assert_solved(&Spring::new(1, interface).alone("stop: 3, step: 1", "", &["depth"]), &[0.3], 1e-7, |t| {
            [-libm::cos(t)]
        });
    }
}

#[test]
fn output_derivatives_that_fail_are_done_without() {
    for (spring, quirk) in Spring::slaves()
        .into_iter()
        .flat_map(|it| [Quirk::GivesNanSlopes, Quirk::RefusesSlopes].map(|quirk| (it.clone(), quirk)))
    {
        let folder = spring.changed("canHandleV", r#"maxOutputDerivativeOrder="1" canInterpolateInputs="true" canHandleV"#).scene(&format!(
            r#"clock: (stop: 2, step: 0.01), agents: {{"s": Fmu(file: "s.fmu", params: {{{}}}), "sum": Ode(inputs: {{"u": 0}}, states: {{"x": (rate: "u")}})}},
            links: [(from: "s.x", to: "sum.u")], record: ["sum.x"]"#,
            quirk.from(0.0)
        ));
        assert_follow(&quiet_rows(run_in(&folder, &[])), 1e-4, |t| [libm::sin(t)]);
    }
}

#[test]
fn a_step_is_final_unless_an_earlier_state_is_kept() {
    use spam_agents::fmi::{Fmu, FmuFile};
    use spam_core::{Clock, Graph, Period, Time};

    for (version, quirk) in [(2, 0), (3, 0), (2, Quirk::MisreadsFinality as i32)] {
        let folder =
            Spring::new(version, "CoSimulation").alone("stop: 2, step: 0.1", &format!(r#""quirk": {quirk}"#), &["x"]);
        assert_follow(&quiet_rows(run_in(&folder, &[])), 1e-12, |t| [libm::cos(t)]);

        let mut graph = Graph::new(Clock::new(Period::hertz(10)));
        graph.agent("s", Fmu::new(FmuFile::open(folder.0.path().join("s.fmu")).unwrap()).param("quirk", quirk));
        graph.record("s.x");
        let mut simulation = graph.build().unwrap();
        simulation.settle().unwrap();
        let snapshot = simulation.snapshot().unwrap();
        for _ in 0..2 {
            simulation.advance_to(Time::from_secs(2)).unwrap();
            assert_near(&[simulation.get("s.x").unwrap()], &[libm::cos(2.0)], 1e-12);
            simulation.restore(&snapshot).unwrap();
        }
    }
}

#[test]
fn a_state_that_does_not_restore_is_noticed() {
    let folder = Spring::new(2, "CoSimulation").scene(&format!(
        r#"clock: (stop: 2, step: 0.1), agents: {{"s": Fmu(file: "s.fmu", params: {{{}}})}}, links: [(from: "s.x", to: "s.u", map: "-3 * x")], record: ["s.x"]"#,
        Quirk::ForgetsNothing.from(0.0)
    ));
    run_in(&folder, &[]).assert_ended(1, &["agent `s`", "`rewinds: false`"]);
    assert_follow(&run_in(&folder, &["s.rewinds=false"]).succeeded().rows(), 1e-3, |t| [libm::cos(2.0 * t)]);
}

#[test]
fn an_output_is_not_read_before_its_input_has_come() {
    for interface in ["CoSimulation", "ModelExchange"] {
        for link in [r#"(from: "two.value", to: "s.u")"#, r#"(from: "s.x", to: "s.u", map: "2 * x")"#] {
            let folder = Spring::new(2, interface).scene(&format!(
                r#"clock: (stop: 1, step: 0.5), agents: {{"s": Fmu(file: "s.fmu", params: {{"k": 2}}), "two": Variable(value: 2)}}, links: [{link}], record: ["s.inverse"]"#
            ));
            assert_follow(&quiet_rows(run_in(&folder, &[])), 1e-9, |_| [0.5]);
        }
    }
}

#[test]
fn the_last_step_does_not_end_above_the_stop() {
    for spring in Spring::slaves() {
        for settings in [&["s.stop=0.3"][..], &["s.stop=0.3", "s.step=0.1"]] {
            assert_follow(
                &quiet_rows(run_in(&spring.alone("stop: 0.3, step: 0.1", "", &["x"]), settings)),
                1e-12,
                |t| [libm::cos(t)],
            );
        }
    }
}

#[test]
fn time_in_hours_is_converted() {
    for interface in ["CoSimulation", "ModelExchange"] {
        let spring = Spring::new(3, interface)
            .changed(r#"name="time""#, r#"name="time" unit="h""#)
            .changed("<ModelVariables>", r#"<DefaultExperiment stopTime="2" stepSize="0.25"/><ModelVariables>"#);
        let rows = quiet_rows(spring.scene("").run(&[
            "run",
            "s.fmu",
            "--set",
            "period=0.5",
            "--set",
            r#"record=["s.x", "s.ticks"]"#,
        ]));
        assert_eq!(rows[rows.len() - 1][0], 7200.0);
        assert_follow(&rows, 1e-7, |t| [libm::cos(t / 3600.0), (t / 1800.0).floor()]);
    }
}

#[test]
fn start_values_that_depend_on_each_other_are_solved() {
    for interface in ["CoSimulation", "ModelExchange"] {
        let outcome = |map: &str| {
            let fields = format!(
                r#"clock: (stop: 1, step: 1), agents: {{"a": Fmu(file: "s.fmu"), "b": Fmu(file: "s.fmu")}},
                links: [(from: "a.x", to: "b.x0"), (from: "b.x", to: "a.x0", map: "{map}")], record: ["a.x", "b.x"]"#
            );
            Spring::new(2, interface).scene(&fields).call("run", &[])
        };
        for (map, start) in [("1 + x / 2", 2.0), ("12 - 3 * x", 3.0), ("10 - x^3", 2.0)] {
            assert_follow(&outcome(map).succeeded().rows(), 1e-7, |t| [start * libm::cos(t); 2]);
        }
        outcome("x + 1").assert_ended(1, &["initialisation", "no single solution"]);
    }
}

#[test]
fn the_default_log_has_the_reason_for_a_failure_and_no_noise() {
    for spring in Spring::slaves().into_iter().chain(Spring::models()) {
        assert_eq!(run_in(&spring.alone("stop: 1, step: 1", "", &["x"]), &[]).succeeded().err, "");
        let failed = run_in(&spring.alone("stop: 1, step: 1", &Quirk::HasNoLicence.from(0.0), &["x"]), &[]);
        failed.assert_ended(1, &["agent `s`", "no licence was found"]);
        assert!(failed.err.lines().count() < 3, "{}", failed.err);
    }
}

#[test]
fn two_inner_variables_may_have_one_name() {
    let spring = Spring::new(1, "CoSimulation").changed(r#"name="excess""#, r#"name="height""#);
    assert_eq!(
        quiet_rows(run_in(&spring.alone("stop: 1, step: 1", r#""floor": -2"#, &["height", "height#23"]), &[]))[0],
        [0.0, 3.0, -1.0]
    );
}

#[test]
fn a_local_alias_of_an_output_has_its_value_for_the_initialisation_of_others() {
    let spring = Spring::new(2, "CoSimulation").changed(
        "</ModelVariables>",
        r#"<ScalarVariable name="inner.x" valueReference="1"><Real/></ScalarVariable></ModelVariables>"#,
    );
    let folder = spring.scene(r#"clock: (stop: 1, step: 1), agents: {"a": Fmu(file: "s.fmu", params: {"x0": 4, "k": 0}), "b": Fmu(file: "s.fmu")},
        links: [(from: "a.inner.x", to: "b.u")], record: ["b.inverse"]"#);
    assert_follow(&quiet_rows(run_in(&folder, &[])), 0.0, |_| [0.25]);
}

#[test]
fn a_loop_that_gives_up_its_tolerance_forecasts_from_no_close_samples() {
    let folder = Spring::new(2, "CoSimulation").scene(
        r#"clock: (stop: 0.05, step: 0.01), record: ["mass.v"],
        agents: {"mass": Fmu(file: "s.fmu", rewinds: false, params: {"k": 0, "g": -10}), "damper": Fmu(file: "s.fmu", rewinds: false, feedthrough: false)},
        links: [(from: "mass.v", to: "damper.u"), (from: "damper.clipped", to: "mass.u", map: "-x")]"#,
    );
    assert_follow(&run_in(&folder, &[]).succeeded().rows(), 1e-3, |t| [10.0 * libm::expm1(-t)]);
}
