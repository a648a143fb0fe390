//! `stop_when` ends the run at the instant at which it is met, and an event is counted in the row that shows its effect.

use std::f64::consts::FRAC_PI_3;

use libm::{cos, sin};

use super::*;

/// An oscillator that is cut in two, and beside it a ramp, a sampler and a ball.
const SCENE: &str = r#"Scene(
    clock: (stop: 3, step: 1),
    agents: {
        "x": Ode(inputs: {"v": 0}, states: {"x": (start: 1, rate: "v")}),
        "v": Ode(inputs: {"x": 0}, states: {"v": (start: 0, rate: "-x")}),
        "ramp": Keyframes(keys: [(0, 0), (10, 20)]),
        "sampler": Discrete(step: 0.35, inputs: {"u": 0}, outputs: {"y": "u"}),
        "ball": Ode(states: {"h": (start: 5, rate: "v"), "v": (start: 0, rate: "-3")}, events: {"low": (when: "h < 2")}),
    },
    links: [(from: "x.x", to: "v.x"), (from: "v.v", to: "x.v"), (from: "ramp.value", to: "sampler.u")],
    record: ["x.x", "v.v", "ramp.value", "ball.h"],
)"#;

fn stopped(condition: &str, cycle: f64) -> Vec<Vec<f64>> {
    quiet_rows(run(SCENE, &[&format!("clock.stop_when=\"{condition}\""), &format!("clock.step={cycle}")]))
}

#[track_caller]
fn assert_stops(condition: &str, instant: f64) {
    for cycle in [0.125, 1.0, 3.0] {
        let rows = stopped(condition, cycle);
        let before = (0..).map(|row| cycle * f64::from(row)).take_while(|&time| time < instant);
        assert_near(&column(&rows, 0), &before.chain([instant]).collect::<Vec<_>>(), 1e-6);
        assert_follow(&rows, 1e-6, |t| [cos(t), -sin(t), 2.0 * t, 5.0 - 1.5 * t * t]);
    }
}

#[test]
fn a_condition_on_a_state_ends_the_run_where_it_is_met() {
    assert_stops("ball.h < 0.5", 3.0_f64.sqrt());
}

#[test]
fn so_does_one_on_a_loop() {
    assert_stops("x.x < 0.5", FRAC_PI_3);
}

#[test]
fn so_does_one_on_a_curve_on_the_time_or_on_several_agents() {
    assert_stops("ramp.value >= 2.6", 1.3);
    assert_stops("t >= 0.7", 0.7);
    assert_stops("ball.h < ramp.value - 1.735 && t > 1", (44.41_f64.sqrt() - 2.0) / 3.0);
}

#[test]
fn so_does_one_on_a_held_output() {
    assert_stops("sampler.y > 2", 1.05);
}

#[test]
fn so_does_an_event_which_the_last_row_counts() {
    assert_stops("ball.low", 2.0_f64.sqrt());
    let rows = quiet_rows(run(SCENE, &["clock.stop_when=\"ball.low\"", "record=[\"ball.low\"]"]));
    assert_eq!(column(&rows, 1), [0.0, 0.0, 1.0]);
}

#[test]
fn a_condition_that_is_met_on_a_row_gives_that_row_once() {
    assert_stops("t >= 3 / 2", 1.5);
    assert_eq!(column(&stopped("t >= 1", 0.5), 0), [0.0, 0.5, 1.0]);
}

#[test]
fn a_condition_that_holds_at_the_start_or_never_leaves_one_row_or_all() {
    assert_eq!(column(&stopped("ball.h > 4", 1.0), 0), [0.0]);
    assert_eq!(column(&stopped("ball.h > 6", 1.0), 0), [0.0, 1.0, 2.0, 3.0]);
}

#[test]
fn an_event_on_a_row_or_on_the_stop_is_counted_in_the_row_that_shows_its_effect() {
    // A fixed step looks for events at its start, so their effect shows at its end.
    for (solver, lag) in [("Adaptive(tolerance: 1e-9)", 0.0), ("Euler(step: 0.25)", 0.25)] {
        let scene = format!(
            r#"Scene(
                clock: (stop: 3, step: 1),
                agents: {{"a": Ode(
                    states: {{"n": (start: 0, rate: "0")}},
                    events: {{"tick": (when: "t >= 0.75 * (n + 1)", set: {{"n": "n + 1"}})}},
                    solver: {solver},
                )}},
                record: ["a.n", "a.tick"],
            )"#
        );
        for cycle in [0.25, 0.75, 1.0, 3.0] {
            let ticks = |t: f64| ((t - lag).max(0.0) / 0.75).floor();
            let rows = quiet_rows(run(&scene, &[&format!("clock.step={cycle}")]));
            assert_follow(&rows, 0.0, |t| [ticks(t), ticks(t) - ticks(t - cycle)]);
        }
    }
}

#[test]
fn what_happens_at_the_start_of_a_fixed_step_ends_the_run_there_in_any_cycle() {
    let scene = r#"Scene(
        clock: (stop: 5, step: 1, stop_when: "a.n > 0.5"),
        agents: {"a": Ode(
            solver: Euler(step: 0.5),
            states: {"n": (start: 0, rate: "0")},
            events: {"e": (when: "t >= 1", set: {"n": "1"})},
        )},
        record: ["a.n", "a.e"],
    )"#;
    for cycle in [0.5, 1.0, 2.0] {
        let rows = quiet_rows(run(scene, &[&format!("clock.step={cycle}")]));
        assert_near(rows.last().unwrap(), &[1.0, 1.0, 1.0], 1e-12);
    }
}

#[test]
fn an_agent_that_the_condition_does_not_read_shows_no_step_that_ends_after_the_stop() {
    let counter = r#"Discrete(step: 1, states: {"n": (start: 0, next: "n + 1")})"#;
    let scene = format!(
        r#"Scene(clock: (stop: 10, step: 1, stop_when: "a.n > 1.5 && t > 2.5"), record: ["a.n", "b.n"],
        agents: {{"a": {counter}, "b": {counter}}})"#
    );
    assert_near(quiet_rows(run(&scene, &[])).last().unwrap(), &[2.5, 2.0, 2.0], 1e-12);
}

#[test]
fn a_nested_condition_is_warned_of_until_the_outer_scene_takes_it_over() {
    let folder = Folder::with(r#"Scene(clock: (stop: 3, step: 1), agents: {"inner": Scene(file: "inner.ron")})"#);
    folder.write(
        "inner.ron",
        r#"Scene(clock: (step: 1, stop_when: "b.h < 0"), agents: {"b": Ode(states: {"h": (start: 1.5, rate: "-1")})})"#,
    );
    run_in(&folder, &[]).assert_ended(0, &["warning", "`stop_when` is ignored", "clock.stop_when=None"]);
    let taken_over = [r#"inner.set=["clock.stop_when=None"]"#, "clock.stop_when=inner.b.h < 0"];
    assert_near(quiet_rows(run_in(&folder, &taken_over)).last().unwrap(), &[1.5, 0.0], 1e-9);
}
