//! Gurn's library, users' own sub-graphs, and the agents that are made from files.

use std::sync::mpsc::channel;

use spam_agents::{Keyframes, Variable};
use spam_core::{Clock, Graph, Interval, Node, Period, Time, map_fn};
use spam_gurn::library::{Placement, Summation};

use crate::harness::*;

/// A scene in which `t.value` is the time, and `v.value` is recorded.
fn scene(agents: &str, rest: &str) -> Folder {
    let agents = format!(r#"{{"t": Keyframes(keys: [(0, 0), (99, 99)]), "v": Variable, {agents}}}"#);
    Folder::with(format!(r#"Scene(clock: (stop: 6, step: 1), agents: {agents}, record: ["v.value"], {rest})"#))
}

/// The values at 1 s to 6 s, and their integral up to then, must not depend on the cycle.
#[track_caller]
fn assert_gives(agents: &str, nodes: &str, values: [f64; 6], area: f64) {
    let agents = format!(
        r#""sum": Ode(inputs: {{"u": 0}}, states: {{"area": (rate: "u")}}, solver: Adaptive(tolerance: 1e-12)), {agents}"#
    );
    let folder = scene(&agents, &format!(r#"nodes: {{{nodes}}}, links: [(from: "v.value", to: "sum.u")]"#));
    for step in ["clock.step=6", "clock.step=1", "clock.step=1/8"] {
        let rows =
            folder.call("run", &["--set", step, "--set", r#"record=["v.value", "sum.area"]"#]).succeeded().rows();
        let is_right = |row: &Vec<f64>| {
            row[0] == 0.0 || row[0].fract() != 0.0 || (row[1] - values[row[0] as usize - 1]).abs() < 1e-9
        };
        assert!(rows.iter().all(is_right) && (rows[rows.len() - 1][2] - area).abs() < 1e-8, "{step}: {rows:?}");
    }
}

#[test]
fn one_token_leaves_a_summation_in_each_cycle() {
    let (mut graph, (sender, tokens)) = (Graph::new(Clock::new(Period::hertz(1)).until(Time::from_secs(3))), channel());
    graph.agent("ramp", Keyframes::new([(Time::ZERO, 0.0), (Time::from_secs(4), 16.0)]));
    graph.agent("out", Variable::new(false));
    let placement = Placement::new("sum").during(Interval::new(Time::from_millis(500), Time::FOREVER));
    placement.add(&mut graph, &Summation::new("ramp.value", Period::hertz(4))).unwrap();
    graph.node("count", Node::transform(["sum"], map_fn(move |sum: f64| sender.send(sum).is_ok())));
    graph.node("write", Node::sink("count", "out.value"));
    graph.build().unwrap().advance_to(Time::FOREVER).unwrap();
    assert_eq!(tokens.try_iter().collect::<Vec<_>>(), [5.0, 22.0, 38.0]);
}

#[test]
fn interpolators_groups_and_constraints() {
    let write = r#"to: "v.value""#;
    assert_gives(
        "",
        r#""n": Interpolate(actuator: "v.value", from: 0, to: 16, during: (1, 5), curve: EaseIn)"#,
        [0.0, 1.0, 4.0, 9.0, 16.0, 16.0],
        64.0 / 3.0 + 16.0,
    );
    let poses = r#"[(1, {"v.value": 2}), (3, {"v.value": 6}), (5, {"v.value": 0})]"#;
    assert_gives(
        "",
        &format!(r#""n": Group(parameter: "t.value", poses: {poses})"#),
        [2.0, 4.0, 6.0, 3.0, 0.0, 0.0],
        16.0,
    );
    assert_gives(
        "",
        &format!(r#""n": Clamp(from: "t.value", {write}, min: 2, max: 4.5)"#),
        [2.0, 2.0, 3.0, 4.0, 4.5, 4.5],
        4.0 + 8.125 + 6.75,
    );
    assert_gives(
        "",
        &format!(r#""n": Follow(from: "t.value", {write}, scale: 2, offset: 1, delay: 1.5)"#),
        [1.0, 2.0, 4.0, 6.0, 8.0, 10.0],
        26.25,
    );
    let target = r#""k": Keyframes(curve: Step, keys: [(0, 1), (1, 6), (4.5, 5)])"#;
    assert_gives(
        target,
        &format!(r#""n": RateLimit(from: "k.value", {write}, rate: 2, step: "1/8")"#),
        [1.0, 3.0, 5.0, 6.0, 5.0, 5.0],
        1.0 + 8.75 + 6.0 + 2.75 + 5.0,
    );

    let points =
        r#""far": Variable(value: [7, 9]), "anchor": Variable(value: [1, 1]), "near": Variable(value: [0, 0])"#;
    let folder = scene(
        points,
        r#"nodes: {"n": HoldDistance(from: "far.value", to: "near.value", anchor: "anchor.value", distance: 5)}"#,
    );
    assert_eq!(folder.call("run", &["--set", r#"record=["near.value"]"#]).succeeded().rows()[0], [0.0, 4.0, 5.0]);
}

/// Keys of a target with slow and fast ramps, and with jumps on and off any grid.
const KEYS: [(f64, f64); 10] = [
    (0.0, 3.0),
    (1.0, 4.0),
    (1.0, 6.0),
    (2.3, 5.5),
    (2.3, 5.0),
    (2.7, 5.1),
    (3.1, 1.0),
    (4.2, 4.9),
    (5.5, 4.0),
    (6.0, 9.0),
];

/// A rate limit of 2 in a million plain steps a second. Gives its value at each eighth of a second, from `start` to 6 s.
fn plainly_limited(target: impl Fn(f64) -> f64, start: f64) -> Vec<f64> {
    let (mut value, mut values) = (target(start), Vec::new());
    for count in (start * 1e6) as u32..=6_000_000 {
        value = target(f64::from(count) / 1e6).clamp(value - 2e-6, value + 2e-6);
        values.extend((count % 125_000 == 0).then_some(value));
    }
    values
}

#[test]
fn a_rate_limit_is_that_of_a_plain_loop_whatever_the_cycle() {
    let through_keys = |time: f64| {
        let next = KEYS.partition_point(|key| key.0 <= time).min(KEYS.len() - 1);
        let ((earlier, from), (later, to)) = (KEYS[next - 1], KEYS[next]);
        from + (to - from) * (time - earlier) / (later - earlier)
    };
    let keys = format!("Keyframes(keys: {KEYS:?})");
    let wave = |amplitude| format!(r#"Ode(outputs: {{"value": "1 + {amplitude} * sin(t)"}})"#);
    let cases = [
        (keys.clone(), "", plainly_limited(through_keys, 0.0), 1e-5),
        (keys.clone(), "step: 0.07", plainly_limited(through_keys, 0.0), 1e-5),
        (keys, "during: (0.5, 9)", [vec![0.0; 4], plainly_limited(through_keys, 0.5)].concat(), 1e-5),
        (wave(1), "", plainly_limited(|time| 1.0 + libm::sin(time), 0.0), 1e-7),
        (wave(4), "step: 0.01", plainly_limited(|time| 1.0 + 4.0 * libm::sin(time), 0.0), 1e-5),
    ];
    for (target, fields, expected, tolerance) in cases {
        let limit = format!(r#"nodes: {{"n": RateLimit(from: "k.value", to: "v.value", rate: 2, {fields})}}"#);
        let folder = scene(&format!(r#""k": {target}"#), &limit);
        for step in ["clock.step=3", "clock.step=1", "clock.step=1/8"] {
            for row in folder.call("run", &["--set", step]).succeeded().rows() {
                let expected = expected[(8.0 * row[0]) as usize];
                assert!((row[1] - expected).abs() < tolerance, "{target} {fields} {step}: {row:?} for {expected}");
            }
        }
    }
}

#[test]
fn a_clamp_or_a_group_passes_on_a_peak_that_is_only_just_past_a_level() {
    // The wave is above 0.999 three times, each for twice this angle.
    let angle = libm::acos(0.999);
    let area = 0.999 + 3.0 * 2.0 * (libm::sin(angle) - 0.999 * angle) / 20.0;
    let poses = r#"[(0.999, {"v.value": 0.999}), (1.5, {"v.value": 1.5}), (2, {"v.value": 9})]"#;
    for node in [
        r#"Clamp(from: "wave.y", to: "v.value", min: 0.999)"#,
        r#"Clamp(from: "wave.y", to: "v.value", min: 0.999, max: 2)"#,
        &format!(r#"Group(parameter: "wave.y", poses: {poses})"#),
    ] {
        let folder = Folder::with(format!(
            r#"Scene(clock: (stop: 1, step: 1), nodes: {{"n": {node}}}, links: [(from: "v.value", to: "sum.u")], record: ["sum.area"],
            agents: {{"wave": Ode(outputs: {{"y": "sin(20 * t)"}}), "v": Variable, "sum": Ode(inputs: {{"u": 0}}, states: {{"area": (rate: "u")}})}})"#
        ));
        for step in ["clock.step=1", "clock.step=0.3"] {
            let rows = folder.call("run", &["--set", step]).succeeded().rows();
            assert!((rows[rows.len() - 1][1] - area).abs() < 1e-8, "{node}, {step}: {rows:?}");
        }
    }
}

#[test]
fn each_kind_drives_an_integrator_directly_from_rest() {
    let agents = r#""wave": Ode(outputs: {"y": "sin(t)", "dip": "(t - 1.37)^2 - 0.03^2"}, states: {"fall": (start: 3, rate: "-1")}),
        "zero": Variable, "sum": Ode(inputs: {"u": 0}, states: {"area": (rate: "u")})"#;
    let moving = |from: u8, to: u8| format!(r#"Move(actuator: "sum.u", from: {from}, to: {to}, duration: 4)"#);
    for (node, area) in [
        (r#"Interpolate(actuator: "sum.u", from: 0, to: 4, during: (0, 4))"#.into(), 8.0),
        (r#"Interpolate(actuator: "sum.u", from: 1, to: 5, during: (1, 3))"#.into(), 6.0),
        (r#"Interpolate(actuator: "sum.u", from: 0, to: 6, during: (1, 3), curve: EaseIn)"#.into(), 4.0),
        (format!("Play(motion: {})", moving(0, 4)), 8.0),
        (format!("Play(motion: Stretch(to: 4, of: Sequence([{}, {}])))", moving(0, 4), moving(4, 0)), 8.0),
        (format!("Play(motion: Start(when: \"wave.fall < 1\", then: {}))", moving(0, 4)), 2.0),
        (r#"Play(motion: Keys(actuator: "sum.u", keys: [(0, 0), (4, 4)]))"#.into(), 8.0),
        (
            r#"Group(parameter: "wave.y", poses: [(0.5, {"sum.u": 0}), (1, {"sum.u": 1})])"#.into(),
            2.0 * 3f64.sqrt() - 2.0 * std::f64::consts::FRAC_PI_3,
        ),
        (r#"Group(parameter: "wave.fall", poses: [(0, {"sum.u": 2}), (2, {"sum.u": 0})])"#.into(), 4.0),
        (r#"Clamp(from: "wave.fall", to: "sum.u", max: 0)"#.into(), -0.5),
        (r#"Follow(from: "wave.fall", to: "sum.u", scale: -1, offset: 3)"#.into(), 8.0),
        (r#"HoldDistance(from: "wave.dip", to: "sum.u", anchor: "zero.value", distance: 1)"#.into(), 3.88),
        (r#"HoldDistance(from: "wave.fall", to: "sum.u", anchor: "zero.value", distance: 1)"#.into(), 2.0),
    ] as [(String, f64); _]
    {
        let folder = Folder::with(format!(
            r#"Scene(clock: (stop: 4, step: 4), agents: {{{agents}}}, nodes: {{"n": {node}}}, record: ["sum.area"])"#
        ));
        for step in ["clock.step=4", "clock.step=0.13"] {
            println!("{node}, {step}");
            let rows = folder.call("run", &["--set", step]).succeeded().rows();
            assert!((rows[rows.len() - 1][1] - area).abs() < 1e-7, "{rows:?}");
        }
    }
}

#[test]
fn a_jump_that_is_written_to_an_angle_gives_no_impulse_whatever_makes_it() {
    for parts in [
        r#"nodes: {"n": Group(parameter: "t.value", curve: Step, poses: [(0, {"p.angle1": 0.1}), (1.1, {"p.angle1": 0.3})])}"#,
        r#"nodes: {"n": Interpolate(actuator: "p.angle1", from: 0.1, to: 0.3, curve: Step, during: (0, 6))}"#,
        r#"stewards: {"p.angle1": (resolve: Priority)}, links: [(name: "a", from: "t.value", to: "p.angle1", map: "0.1"),
            (from: "t.value", to: "p.angle1", map: "0.3", priority: 1.1), (from: "t.value", to: "a.priority")]"#,
    ] {
        let folder = scene(r#""p": DoublePendulum(angles: [0, 0])"#, parts);
        let rows = folder.call("run", &["--set", r#"record=["p.angle2"]"#]).succeeded().rows();
        assert!(rows.iter().all(|row| row[1].abs() < 1e-9), "{parts}: {rows:?}");
    }
}

#[test]
fn a_clamp_bounds_each_component_of_a_vector() {
    let agents = r#""k": Keyframes(keys: [(0, [-6, 0]), (6, [0, 6])]), "w": Variable(value: [0, 0])"#;
    let folder = scene(agents, r#"nodes: {"n": Clamp(from: "k.value", to: "w.value", min: -2, max: 1e0)}"#);
    let rows = folder.call("run", &["--set", r#"record=["w.value"]"#]).succeeded().rows();
    let truth = (0..=6).map(f64::from).map(|t| vec![t, (t - 6.0).max(-2.0), t.min(1.0)]);
    assert_eq!(rows, truth.collect::<Vec<_>>());
}

#[test]
fn no_constraint_or_motion_lags_or_leaves_the_first_row_unwritten() {
    let cases = [
        r#""n": RateLimit(from: "k.value", to: "v.value", rate: 2)"#,
        r#""n": RateLimit(from: "k.value", to: "v.value", rate: 1, during: (0, 9))"#,
        r#""a": RateLimit(from: "w.value", to: "v.value", rate: 2), "b": RateLimit(from: "k.value", to: "w.value", rate: 2)"#,
        r#""n": Clamp(from: "k.value", to: "v.value", max: 50)"#,
        r#""n": Follow(from: "k.value", to: "v.value")"#,
        r#""n": HoldDistance(from: "k.value", to: "v.value", anchor: "t.value", distance: 5)"#,
        r#""n": Group(parameter: "t.value", poses: [(0, {"v.value": 5}), (10, {"v.value": 15})])"#,
        r#""n": Interpolate(actuator: "v.value", from: 5, to: 15, during: (0, 10))"#,
        r#""n": Play(motion: Repeat(of: Move(actuator: "v.value", from: 5, to: 15, duration: 10)))"#,
        r#""n": Play(motion: Start(when: "t >= 0", then: Move(actuator: "v.value", from: 5, to: 15, duration: 10)))"#,
    ];
    for nodes in cases {
        let folder =
            scene(r#""k": Keyframes(keys: [(0, 5), (10, 15)]), "w": Variable"#, &format!("nodes: {{{nodes}}}"));
        let rows = folder.call("run", &[]).succeeded().rows();
        assert!(rows.iter().all(|row| (row[1] - 5.0 - row[0]).abs() < 1e-9), "{nodes}: {rows:?}");
    }
}

#[test]
fn a_rate_limit_in_a_feedback_path_gives_the_undivided_answer() {
    let plant = r#""p": Ode(inputs: {"u": 0}, states: {"x": (rate: "u")}, outputs: {"e": "1 - x"})"#;
    let rest = r#"nodes: {"n": RateLimit(from: "p.e", to: "v.value", rate: 2)}, links: [(from: "v.value", to: "p.u")],
        loops: Iterate(tolerance: 1e-9)"#;
    for step in ["clock.step=1", "clock.step=0.01"] {
        let rows = scene(plant, rest).call("run", &["--set", step]).succeeded().rows();
        assert!(rows.iter().all(|row| (row[1] - libm::exp(-row[0])).abs() < 1e-6), "{step}: {rows:?}");
    }
}

#[test]
fn a_sampled_rate_limit_is_a_sample_behind() {
    let limit = r#"nodes: {"n": SampledRateLimit(from: "t.value", to: "v.value", rate: 2, step: 0.25)}"#;
    assert_eq!(scene("", limit).call("run", &[]).succeeded().rows()[3], [3.0, 2.75]);
}

#[test]
fn constraints_convert_units_and_refuse_other_dimensions() {
    let agents = r#""cm": Variable(value: 250, unit: "cm"), "m": Variable(unit: "m"), "kg": Variable(unit: "kg")"#;
    for constraint in ["Clamp(max: 3, ", "Follow(", "RateLimit(rate: 1, "] {
        let writing =
            |to| scene(agents, &format!(r#"nodes: {{"n": {constraint}from: "cm.value", to: "{to}.value")}}"#));
        assert_eq!(writing("m").call("run", &["--set", r#"record=["m.value"]"#]).succeeded().rows()[1], [1.0, 2.5]);
        writing("kg").call("check", &[]).assert_ended(2, &["is in cm and `kg.value` in kg", "scene.ron:1:"]);
    }
}

#[test]
fn synchronisation_operators() {
    let play = |motion: &str| {
        let motion = motion.replace("UP", r#"Move(actuator: "v.value", from: 0, to: 4, duration: 2)"#);
        format!(r#""n": Play(motion: {})"#, motion.replace("DOWN", r#"Move(actuator: "v.value", to: 0, duration: 1)"#))
    };
    assert_gives("", &play("Sequence([UP, Wait(1.5), DOWN])"), [2.0, 4.0, 4.0, 2.0, 0.0, 0.0], 12.0);
    assert_gives(
        "",
        &play("Sequence([Together([Wait(3), After(delay: 0.5, then: UP)]), DOWN])"),
        [1.0, 3.0, 4.0, 0.0, 0.0, 0.0],
        8.0,
    );
    assert_gives("", &play("Repeat(times: 2, of: UP)"), [2.0, 0.0, 2.0, 4.0, 4.0, 4.0], 16.0);
    assert_gives(
        "",
        &play("Repeat(of: Stretch(to: 0.3, of: Sequence([UP, DOWN])))"),
        [2.0, 4.0, 0.0, 2.0, 4.0, 0.0],
        12.0,
    );
    assert_gives(
        "",
        &play(
            r#"Sequence([Stop(when: "t.value >= 1.5", of: UP), Move(actuator: "v.value", from: 3, to: 0, duration: 3)])"#,
        ),
        [2.0, 2.5, 1.5, 0.5, 0.0, 0.0],
        6.75,
    );
    assert_gives(
        "",
        &play(
            r#"Sequence([Stop(when: "t > 50", of: UP), Together([Wait(1), Start(when: "t > 3.5", then: Wait(1))]),
                Move(actuator: "v.value", from: 4, to: 0, duration: 1)])"#,
        ),
        [2.0, 4.0, 4.0, 4.0, 2.0, 0.0],
        16.0,
    );
    let bell = r#""bell": Ode(events: {"rings": (when: "sin(pi * (t - 0.5)) > 0")})"#;
    assert_gives(
        bell,
        &play(r#"After(delay: 1, then: Start(on: "bell.rings", then: UP))"#),
        [0.0, 0.0, 1.0, 3.0, 4.0, 4.0],
        10.0,
    );
    assert_gives(bell, &play(r#"Stop(on: "bell.rings", of: UP)"#), [1.0; 6], 5.75);
    scene("", &format!("nodes: {{{}}}", play("Together([UP, After(delay: 1, then: UP)])")))
        .call("run", &[])
        .assert_ended(2, &["both write `v.value` from 1 s to 2 s"]);
}

#[test]
fn mistakes_in_sub_graphs_are_placed() {
    let own = r#"subgraphs: {"S": (params: {"to": Required}, agents: {"k": Variable}, links: [(from: "k.value", to: to)])}, "#;
    let cases: &[(&str, &str, &[&str])] = &[
        ("", r#"Clamp(from: "t.vaule", to: "v.value")"#, &["did you mean `value`", "^^^^^^^^^\n"]),
        ("", r#"Clamp(from: "t.value", to: "v.value", min: 2, max: 1)"#, &["`max`"]),
        ("", r#"RateLimit(from: "t.value", to: "v.value", rate: 1, step: 1e-9)"#, &["pieces"]),
        ("", r#"Clmap(from: "t.value")"#, &["did you mean `Clamp`"]),
        ("", r#"Play(motion: Repeat(of: Start(when: "t > 1", then: Wait(1))))"#, &["known duration"]),
        ("", r#"Play(motion: Sequence([Repeat(of: Wait(1)), Wait(1)]))"#, &["never comes"]),
        (own, "S()", &["`to` is missing"]),
        (own, r#"S(too: "v.value")"#, &["did you mean `to`"]),
        (own, r#"S(to: "k.value")"#, &["a part of its own"]),
        (own, r#"S(to: "w.value")"#, &["no agent `w`"]),
        (r#"subgraphs: {"S": (nodes: {"a": S, "b": S})}, "#, "S", &["use itself"]),
        (r#"use: ["nowhere.ron"], "#, "Starter", &["cannot read nowhere.ron"]),
    ];
    for (rest, node, says) in cases {
        let outcome = scene("", &format!(r#"{rest}nodes: {{"n": {node}}}"#)).call("check", &[]);
        outcome.assert_ended(2, &[says, &["scene.ron:1:"][..]].concat());
    }
}

#[test]
fn the_graph_shows_a_summation_s_feedback_edge() {
    let dot =
        scene("", r#"nodes: {"n": Summation(actuator: "t.value", step: 0.1)}"#).call("graph", &[]).succeeded().out;
    let id = |role: &str| dot.lines().find(|line| line.contains(role)).unwrap().split_whitespace().next().unwrap();
    assert!(
        [["n/sum-", "n/so-far-"], ["n/so-far-", "n/sum-"]].iter().all(|[from, to]| dot.contains(&format!(
            "{} -> {}\n",
            id(from),
            id(to)
        ))),
        "{dot}"
    );
}

#[test]
fn a_run_stops_on_a_condition() {
    let rows =
        scene("", "").call("run", &["--set", "clock.stop_when=t.value > 2.5 && v.value == 0"]).succeeded().rows();
    assert!((rows.last().unwrap()[0] - 2.5).abs() < 1e-12, "{rows:?}");
}

#[test]
fn files_are_found_beside_the_file_that_names_them() {
    let folder = scene(
        r#""in": Scene(file: "sub/inner.ron", set: ["scale.map=3 * x"], offset: 1)"#,
        r#"links: [(from: "in.out.value", to: "v.value")]"#,
    );
    let inner = r#"Scene(clock: (stop: 1, step: 0.5), agents: {"table": Table(file: "data.csv"), "out": Variable},
        links: [(name: "scale", from: "table.x[1,2]", to: "out.value")], record: ["nothing.at_all"])"#;
    let write = |file: &str, text: &str| std::fs::write(folder.0.path().join("sub").join(file), text).unwrap();
    std::fs::create_dir(folder.0.path().join("sub")).unwrap();
    write("inner.ron", inner);
    write("data.csv", "time,\"x[1,2]\"\n0,1\n4,5\n");
    let out = folder.call("run", &["--set", r#"record=["v.value", "in.table.*"]"#]).succeeded().out;
    assert_eq!(out, "time,v.value,\"in.table.x[1,2]\"\n0,3,1\n1,3,1\n2,6,2\n3,9,3\n4,12,4\n5,15,5\n6,15,5\n");

    write("data.csv", "time,x\n1,1\n0,5\n");
    folder.call("run", &[]).assert_ended(2, &["scene.ron:1:", "inner.ron:1:", "data.csv:3: time runs backwards"]);
    write(
        "inner.ron",
        r#"Scene(clock: (step: 1), agents: {"again": Scene(file: "../scene.ron")},
        links: [(name: "scale", from: "again.t.value", to: "again.v.value")])"#,
    );
    folder.call("run", &[]).assert_ended(2, &["includes itself"]);
}
