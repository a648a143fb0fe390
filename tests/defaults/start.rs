//! What holds at the first instant, and before it.

use super::*;

#[test]
fn no_output_is_computed_from_the_default_of_a_linked_input() {
    let readers = [
        r#"Ode(inputs: {"u": 0}, outputs: {"y": "1 / u"})"#,
        r#"Ode(inputs: {"u": -1}, outputs: {"y": "sqrt(u) / 8"})"#,
        r#"Ode(inputs: {"u": 0}, outputs: {"z": "1 / u", "y": "z"}, states: {"x": (start: 0, rate: "ln(u)")})"#,
        r#"Ode(inputs: {"u": 0}, outputs: {"y": "1 / u"}, states: {"x": (start: 0, rate: "y")}, solver: Euler(step: 0.3))"#,
        r#"Ode(inputs: {"u": 0}, outputs: {"y": "1 / u"}, events: {"large": (when: "1 / u > 1")})"#,
        r#"Discrete(step: 0.3, inputs: {"u": 0}, outputs: {"y": "1 / u"}, states: {"x": (next: "1 / u")})"#,
    ];
    let writers = [
        r#"(from: "four.value", to: "reader.u")"#,
        r#"(from: "four.value", to: "reader.u", delay: 0.7)"#,
        r#"(from: "four.value", to: "reader.u", every: 0.4)"#,
        r#"(from: "inverse.y", to: "reader.u", map: "1 / x")"#,
    ];
    for (reader, writer) in readers.into_iter().flat_map(|reader| writers.map(|writer| (reader, writer))) {
        println!("{reader} with {writer}");
        let scene = format!(
            r#"Scene(
                clock: (stop: 1, step: 0.5),
                agents: {{"reader": {reader}, "four": Variable(value: 4), "inverse": Ode(inputs: {{"u": 0}}, outputs: {{"y": "1 / u"}})}},
                links: [(from: "four.value", to: "inverse.u"), {writer}],
                record: ["reader.y"],
            )"#
        );
        assert_follow(&quiet_rows(run(&scene, &[])), 1e-12, |_| [0.25]);
    }
}

#[test]
fn nor_is_one_in_a_loop_through_a_state() {
    let folder = Folder::with(
        r#"Scene(
            clock: (stop: 4, step: 1),
            agents: {"a": Ode(inputs: {"u": 0}, outputs: {"y": "1 / u"}), "b": Ode(inputs: {"u": 0}, states: {"x": (start: 1, rate: "u")})},
            links: [(from: "a.y", to: "b.u"), (from: "b.x", to: "a.u")],
            record: ["b.x"],
        )"#,
    );
    assert_solved(&folder, &[0.25, 4.0], 1e-6, |t| [(1.0 + 2.0 * t).sqrt()]);
}

#[test]
fn nor_is_one_in_a_nested_scene() {
    let folder = Folder::with(
        r#"Scene(
            clock: (stop: 1, step: 0.5),
            agents: {"four": Variable(value: 4), "inner": Scene(file: "inner.ron")},
            links: [(from: "four.value", to: "inner.a.u")],
            record: ["inner.a.y"],
        )"#,
    );
    folder.write(
        "inner.ron",
        r#"Scene(clock: (step: 0.3), agents: {"a": Ode(inputs: {"u": 0}, outputs: {"y": "1 / u"})})"#,
    );
    assert_solved(&folder, &[0.5], 1e-12, |_| [0.25]);
}

#[test]
fn an_input_that_no_link_writes_yet_has_its_default() {
    let scene = r#"Scene(
        clock: (stop: 2, step: 0.5),
        agents: {"four": Variable(value: 4), "a": Ode(inputs: {"u": 2}, outputs: {"y": "1 / u"})},
        links: [(from: "four.value", to: "a.u", during: (1, 3))],
        record: ["a.y"],
    )"#;
    assert_follow(&quiet_rows(run(scene, &[])), 0.0, |t| [if t < 1.0 { 0.5 } else { 0.25 }]);
}

#[test]
fn before_the_start_a_delayed_feedback_gives_its_source_s_first_value() {
    /// `e` is `1 + slope * t - gain * y`, and `y` is `e` delayed.
    fn e(t: f64, slope: f64, gain: f64, delay: f64) -> f64 {
        if t <= 0.0 { 1.0 / (1.0 + gain) } else { 1.0 + slope * t - gain * e(t - delay, slope, gain, delay) }
    }
    for (slope, gain, delay) in [(0.0, 0.5, 0.3), (1.0, 0.25, 0.7), (2.0, 1.5, 1.1)] {
        let of_equations = format!(
            r#"agents: {{"e": Ode(inputs: {{"y": 7}}, outputs: {{"value": "1 + {slope} * t - {gain} * y"}}), "y": Variable(value: 9)}},
            links: [(from: "e.value", to: "y.value", delay: {delay}), (from: "y.value", to: "e.y")]"#
        );
        let of_variables = format!(
            r#"agents: {{"e": Variable(), "y": Variable()}},
            links: [(from: "e.value", to: "y.value", delay: {delay}), (from: "y.value", to: "e.value", map: "1 + {slope} * t - {gain} * x")]"#
        );
        for parts in [of_equations, of_variables] {
            let folder =
                Folder::with(format!(r#"Scene(clock: (stop: 3, step: 1), {parts}, record: ["e.value", "y.value"])"#));
            assert_solved(&folder, &[0.25, 1.5], 1e-7, |t| [t, t - delay].map(|t| e(t, slope, gain, delay)));
        }
    }
}

#[test]
fn a_declared_value_that_a_delay_overrules_is_warned_of_and_a_policy_keeps_it() {
    let scene = r#"Scene(
        clock: (stop: 4, step: 1),
        agents: {"a": Variable(value: 100)},
        links: [(from: "a.value", to: "a.value", delay: 1, map: "0.95 * x")],
    )"#;
    run(scene, &[]).assert_ended(0, &["warning", "`a.value`", "declared 100", "loops: Forecast"]);
    let rows = quiet_rows(run(&scene.replace("links:", r#"stewards: {"a.value": (loops: Forecast)}, links:"#), &[]));
    assert_follow(&rows, 1e-9, |t| [100.0 * libm::pow(0.95, t + 1.0)]);
}

#[test]
fn so_is_a_recurrence_from_zero() {
    let scene = r#"Scene(
        clock: (stop: 3, step: 1),
        agents: {"level": Variable()},
        links: [(from: "level.value", to: "level.value", delay: 1, map: "0.95 * x + 100")],
    )"#;
    run(scene, &[]).assert_ended(0, &["warning", "`level.value`", "declared 0", "loops: Forecast"]);
}

#[test]
fn a_recurrence_that_grows_starts_from_its_declared_value() {
    let follows = |agents: &str, links: &str, expected: [f64; 4]| {
        let scene =
            format!(r#"Scene(clock: (stop: 3, step: 1), agents: {{{agents}}}, links: [{links}], record: ["a.value"])"#);
        assert_follow(&quiet_rows(run(&scene, &[])), 1e-9, |t| [expected[t as usize]]);
    };
    let link = |from: &str, to: &str, rest: &str| format!(r#"(from: "{from}", to: "{to}", {rest}),"#);
    let interest = link("a.value", "a.value", r#"delay: 1, map: "1.05 * x""#);
    follows(r#""a": Variable(value: 100)"#, &interest, [105.0, 110.25, 115.7625, 121.550625]);
    let savings = link("a.value", "b.value", r#"map: "1.05 * x + 100""#) + &link("b.value", "a.value", "delay: 1");
    follows(r#""a": Variable(), "b": Variable()"#, &savings, [0.0, 100.0, 205.0, 315.25]);
    // Two equal gains, whose determinant is that of a loop which settles.
    let pair = link("b.value", "b.value", r#"delay: 1, map: "2 * x + [1, 3]""#)
        + &link("b.value", "a.value", r#"map: "x[1]""#);
    follows(r#""a": Variable(), "b": Variable(value: [0, 0])"#, &pair, [3.0, 9.0, 21.0, 45.0]);
    let rabbits = link("b.value", "b.value", r#"delay: 1, map: "[x[0] + x[1], x[0]]""#)
        + &link("b.value", "a.value", r#"map: "x[0]""#);
    follows(r#""a": Variable(), "b": Variable(value: [1, 1])"#, &rabbits, [2.0, 3.0, 5.0, 8.0]);
}

#[test]
fn a_link_is_refused_where_a_start_value_is_a_formula_of_its_input_s_default() {
    let inner =
        r#"Scene(clock: (step: 1), agents: {"b": Ode(inputs: {"u": 1}, states: {"x": (start: "2 * u", rate: "0")})})"#;
    let scene = |agent: &str, links: &str| {
        let folder = Folder::with(format!(
            r#"Scene(clock: (stop: 1, step: 1), agents: {{"k": Variable(value: 4), "a": {agent}}}, links: [{links}])"#
        ));
        folder.write("inner.ron", inner);
        run_in(&folder, &[])
    };
    let cases = [
        (r#"Ode(inputs: {"u": 1}, states: {"x": (start: "2 * u", rate: "0")})"#, "a.u", "states.x.start"),
        (r#"Discrete(step: 1, inputs: {"u": 1}, params: {"p": "2 * u"}, outputs: {"x": "p"})"#, "a.u", "params.p"),
        (r#"Scene(file: "inner.ron")"#, "a.b.u", "states.x.start"),
    ];
    for (agent, input, user) in cases {
        assert_follow(&quiet_rows(scene(agent, "")), 0.0, |_| [2.0, 4.0]);
        scene(agent, &format!(r#"(from: "k.value", to: "{input}")"#)).assert_ended(2, &[input, user, "at_start"]);
        let later = format!(r#"(from: "k.value", to: "{input}", during: (0.5, 1))"#);
        assert_follow(&quiet_rows(scene(agent, &later)), 0.0, |_| [2.0, 4.0]);
    }
    let advised = r#"Ode(inputs: {"u": 1}, states: {"x": (rate: "0")},
        events: {"first": (when: "true", at_start: true, set: {"x": "2 * u"})})"#;
    assert_eq!(quiet_rows(scene(advised, r#"(from: "k.value", to: "a.u")"#))[1][1], 8.0);
}
