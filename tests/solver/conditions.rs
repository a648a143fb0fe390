//! Events, stops, gates and sequences all find the first instant at which their condition holds.

use super::*;

/// Conditions of `a.x`, which is the time, with the first instant at which each holds.
fn conditions() -> [(&'static str, f64); 8] {
    [
        ("abs(a.x - 1.3) < 1e-7", 1.3 - 1e-7),
        ("a.x > 0.5 && sin(1000 * a.x) > 0.9999999", (libm::asin(0.999_999_9) + 160.0 * std::f64::consts::PI) / 1000.0),
        ("exp(-(1e4 * (a.x - 2.2))^2) > 0.5", 2.2 - std::f64::consts::LN_2.sqrt() / 1e4),
        ("a.x^2 == 2", std::f64::consts::SQRT_2),
        ("a.x == 1", 1.0),
        ("t == 2.5", 2.5),
        ("floor(a.x * 1000) == 1234", 1.234),
        ("tan(a.x) > 200", libm::atan(200.0)),
    ]
}

/// In cycles of several lengths, the last row is at these values.
#[track_caller]
fn assert_last_row(scene: &str, truth: &[f64]) {
    for cycle in ["4", "1", "0.37"] {
        println!("in cycles of {cycle} s: {scene}");
        assert_near(&quiet_rows(run(scene, &[&format!("clock.step={cycle}")])).pop().unwrap(), truth, 1e-9);
    }
}

const TIMER: &str = r#""a": Ode(states: {"x": (rate: "1")})"#;

#[test]
fn an_event() {
    for (condition, time) in conditions() {
        let event = format!(r#""hit": (when: "{}", set: {{"first": "min(first, t)"}})"#, condition.replace("a.x", "x"));
        let agent =
            format!(r#"Ode(states: {{"x": (rate: "1"), "first": (start: 9, rate: "0")}}, events: {{{event}}})"#);
        assert_last_row(
            &format!(r#"Scene(clock: (stop: 4, step: 1), agents: {{"a": {agent}}}, record: ["a.first"])"#),
            &[4.0, time],
        );
    }
}

#[test]
fn a_stop() {
    for (condition, time) in conditions() {
        assert_last_row(
            &format!(
                r#"Scene(clock: (stop: 4, step: 1, stop_when: "{condition}"), agents: {{{TIMER}}}, record: ["a.x"])"#
            ),
            &[time, time],
        );
    }
}

#[test]
fn the_time_since_also_behind_a_gate_and_a_splitter() {
    let between = [
        r#"Or(inputs: ["met"])"#,
        r#"Gate(input: "cycle", while: "met")"#,
        r#"Splitter(input: "met", on_change: true)"#,
    ];
    for ((condition, time), node) in conditions().into_iter().flat_map(|it| between.map(|node| (it, node))) {
        let scene = format!(
            r#"Scene(
                clock: (stop: 4, step: 1),
                agents: {{{TIMER}, "v": Variable()}},
                nodes: {{
                    "cycle": Starter,
                    "x": Source(input: "cycle", actuator: "a.x", read: Course),
                    "met": Formula(inputs: {{"x": "x"}}, formula: "{}"),
                    "between": {node},
                    "since": Since(input: "between"),
                    "write": Sink(input: "since", actuator: "v.value"),
                }},
                record: ["v.value"],
            )"#,
            condition.replace("a.x", "x")
        );
        assert_last_row(&scene, &[4.0, 4.0 - time]);
    }
}

#[test]
fn the_start_of_a_motion() {
    for (condition, time) in conditions() {
        let motion =
            format!(r#"Start(when: "{condition}", then: Move(actuator: "v.value", from: 0, to: 10, duration: 10))"#);
        let scene = format!(
            r#"Scene(clock: (stop: 4, step: 1), agents: {{{TIMER}, "v": Variable()}}, nodes: {{"n": Play(motion: {motion})}}, record: ["v.value"])"#
        );
        assert_last_row(&scene, &[4.0, 4.0 - time]);
    }
}

#[test]
fn one_that_turns_true_just_before_it_has_no_value() {
    let time = 1.5 - 1e-8;
    let stop = r#"stop_when: "sqrt(1.5 - a.x) < 1e-4""#;
    assert_last_row(
        &format!(r#"Scene(clock: (stop: 4, step: 1, {stop}), agents: {{{TIMER}}}, record: ["a.x"])"#),
        &[time, time],
    );
    let agent = r#"Ode(states: {"x": (rate: "1")}, events: {"hit": (when: "sqrt(1.5 - x) < 1e-4", set: {"x": "0"})})"#;
    assert_last_row(
        &format!(r#"Scene(clock: (stop: 4, step: 1), agents: {{"a": {agent}}}, record: ["a.x"])"#),
        &[4.0, 4.0 - 2.0 * time],
    );
}

#[test]
fn a_stop_comes_before_a_failure_later_in_its_cycle() {
    let agent = r#""a": Ode(states: {"x": (start: 1, rate: "x^2")}, solver: Adaptive(tolerance: 1e-12))"#;
    assert_last_row(
        &format!(r#"Scene(clock: (stop: 4, step: 1, stop_when: "a.x > 20"), agents: {{{agent}}}, record: ["a.x"])"#),
        &[0.95, 20.0],
    );
    let never =
        format!(r#"Scene(clock: (stop: 4, step: 4, stop_when: "a.x < 0"), agents: {{{agent}}}, record: ["a.x"])"#);
    run(&never, &[]).assert_ended(1, &["agent `a`", "rate of `x`"]);
}
