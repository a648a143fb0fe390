//! No unit is lost, and no name is left out of a `*`, in silence.

use super::*;

/// A value of 2 in the unit `from` passes two variables with no unit, on its way to one in the unit `to`.
fn carried(from: &str, to: &str) -> Outcome {
    let scene = format!(
        r#"Scene(
            clock: (stop: 1, step: 0.5),
            agents: {{"source": Variable(value: 2, unit: "{from}"), "b": Variable(), "a": Variable(), "sink": Variable(unit: "{to}")}},
            links: [(from: "a.value", to: "sink.value"), (from: "b.value", to: "a.value", delay: 0.2), (from: "source.value", to: "b.value")],
            record: ["a.value", "sink.value"],
        )"#
    );
    run(&scene, &[])
}

#[test]
fn a_variable_with_no_unit_takes_that_of_its_writer() {
    for (from, to, expected) in [("kN", "N", 2000.0), ("°C", "°F", 35.6), ("rpm", "deg/s", 12.0), ("m", "m", 2.0)] {
        assert_follow(&quiet_rows(carried(from, to)), 1e-9, |_| [2.0, expected]);
    }
}

#[test]
fn so_a_link_from_it_to_another_dimension_is_refused() {
    carried("kg", "m").assert_ended(2, &["kg", "sink.value"]);
}

#[test]
fn it_takes_the_unit_of_several_writers_and_hands_it_to_an_input() {
    let scene = r#"Scene(
        clock: (stop: 1, step: 0.5),
        agents: {
            "a": Variable(value: 36, unit: "km/h"),
            "b": Variable(value: 18, unit: "km/h"),
            "total": Variable(),
            "car": Ode(inputs: {"v": 0}, states: {"x": (start: 0, rate: "v")}, units: {"v": "m/s"}),
        },
        links: [(from: "a.value", to: "total.value"), (from: "b.value", to: "total.value"), (from: "total.value", to: "car.v")],
        stewards: {"total.value": (resolve: Sum)},
        record: ["total.value", "car.x"],
    )"#;
    assert_follow(&quiet_rows(run(scene, &[])), 1e-9, |t| [54.0, 15.0 * t]);
    // Writers in two units are converted to one of them or refused, but their numbers are never just added.
    let mixed = run(scene, &["b.value=5", "b.unit=m/s", "record=[\"car.x\"]"]);
    match mixed.status {
        Some(0) => assert_follow(&mixed.rows(), 1e-9, |t| [15.0 * t]),
        _ => mixed.assert_ended(2, &["total.value"]),
    }
}

const ARM: &str = r#"Scene(
    clock: (stop: 1, step: 0.5),
    agents: {"knob": Variable(value: 30, unit: "deg"), "arm": Ode(inputs: {"u": 0}, outputs: {"y": "sin(u - t)"})},
    links: [(name: "in", from: "knob.value", to: "arm.u")],
    record: ["arm.y"],
)"#;

#[test]
fn degrees_do_not_go_into_a_sine_unconverted() {
    run(ARM, &[]).assert_ended(2, &["`knob.value` is in deg", "`arm.u`", "radians"]);
    run(ARM, &[r#"in.map="sin(x)""#]).assert_ended(2, &["the map", "radians", "deg"]);
    for (flag, u) in [
        (r#"arm.units={"u": "rad"}"#, 30f64.to_radians()),
        (r#"in.map="x * pi / 180""#, 30f64.to_radians()),
        ("in.convert=false", 30.0),
        ("knob.unit=rad", 30.0),
        ("knob.unit=V", 30.0),
    ] {
        assert_follow(&quiet_rows(run(ARM, &[flag])), 1e-9, |t| [libm::sin(u - t)]);
    }
}

#[test]
fn what_may_be_an_angle_or_its_rate_gets_a_warning() {
    let scene = ARM.replace("sin(u - t)", "sin(u * t)");
    for unit in ["knob.unit=deg", "knob.unit=rpm"] {
        run(&scene, &[unit]).assert_ended(0, &["warning", "`arm.u` has no unit", "radians"]);
    }
    quiet_rows(run(&ARM.replace("sin(u - t)", "u"), &[]));
}

#[test]
fn degrees_are_found_in_a_condition_and_behind_a_nested_variable_too() {
    let folder = Folder::with(
        ARM.replace(r#"to: "arm.u""#, r#"to: "inner.v.value""#)
            .replace("agents: {", r#"agents: {"inner": Scene(file: "inner.ron"), "#),
    );
    folder.write(
        "inner.ron",
        r#"Scene(
            clock: (step: 1),
            agents: {"v": Variable(), "cam": Ode(inputs: {"u": 0}, events: {"half": (when: "sin(u) > 0.9")})},
            links: [(from: "v.value", to: "cam.u")],
        )"#,
    );
    run_in(&folder, &[]).assert_ended(2, &["`cam.u`", "radians"]);
}

fn mapped(from: &str, settings: &str) -> Outcome {
    let scene = format!(
        r#"Scene(
            clock: (stop: 1, step: 0.5),
            agents: {{"motor": Variable(value: 60, unit: "{from}"), "wheel": Variable(unit: "rad/s")}},
            links: [(from: "motor.value", to: "wheel.value", {settings})],
            record: ["wheel.value"],
        )"#
    );
    run(&scene, &[])
}

#[test]
fn a_map_does_not_pass_on_an_unknown_unit_in_silence() {
    let outcome = mapped("RPM", r#"map: "x / 2""#);
    assert!(matches!(outcome.status, Some(0 | 2)) && outcome.err.contains("RPM"), "{outcome:?}");
}

#[test]
fn a_map_is_silent_where_the_units_convert_or_the_link_says_that_they_do_not() {
    for outcome in [mapped("rpm", r#"map: "x / 2""#), mapped("RPM", r#"map: "x * pi / 60", convert: false"#)] {
        assert_follow(&quiet_rows(outcome), 1e-12, |_| [std::f64::consts::PI]);
    }
}

#[test]
fn a_star_that_leaves_out_a_name_with_a_near_match_warns() {
    let scene = |input: &str| {
        format!(
            r#"Scene(
                clock: (stop: 1, step: 0.5),
                agents: {{"a": Ode(outputs: {{"speed": "1", "torque": "2"}}), "b": Ode(inputs: {{"speed": 0, "{input}": 0}})}},
                links: [(from: "a.*", to: "b.*")],
                record: ["b.speed", "b.{input}"],
            )"#
        )
    };
    for near in ["torqe", "Torque"] {
        let (folder, words) = (Folder::with(scene(near)), ["warning", "torque", near]);
        folder.call("run", &[]).assert_ended(0, &words);
        let report = folder.call("check", &[]).succeeded().out;
        assert!(words.iter().all(|word| report.contains(word)), "{report}");
    }
    assert_follow(&quiet_rows(run(&scene("humidity"), &[])), 0.0, |_| [1.0, 0.0]);
}

#[test]
fn a_variable_takes_the_unit_of_what_a_constraint_writes_to_it() {
    for constraint in ["Follow(", "Clamp(max: 100, ", "RateLimit(rate: 1, "] {
        let scene = format!(
            r#"Scene(
                clock: (stop: 1, step: 1),
                agents: {{"k": Variable(value: 60, unit: "rpm"), "m": Variable, "z": Variable(unit: "rad/s")}},
                nodes: {{"n": {constraint}from: "k.value", to: "m.value")}},
                links: [(from: "m.value", to: "z.value")],
                record: ["m.value", "z.value"],
            )"#
        );
        assert_follow(&quiet_rows(run(&scene, &[])), 1e-12, |_| [60.0, std::f64::consts::TAU]);
    }
}

#[test]
fn a_nested_variable_has_its_outer_writer_s_unit_outside_and_inside() {
    let folder = Folder::with(
        r#"Scene(
            clock: (stop: 1, step: 1),
            agents: {"k": Variable(value: 60, unit: "rpm"), "n": Scene(file: "inner.ron"), "z": Variable(unit: "rad/s")},
            links: [(from: "k.value", to: "n.v.value"), (from: "n.v.value", to: "z.value")],
            record: ["z.value"],
        )"#,
    );
    let inner = |links| {
        format!(r#"Scene(clock: (step: 1), agents: {{"v": Variable, "w": Variable(unit: "rad/s")}}, links: [{links}])"#)
    };
    folder.write("inner.ron", inner(""));
    assert_follow(&quiet_rows(run_in(&folder, &[])), 1e-12, |_| [std::f64::consts::TAU]);
    folder.write("inner.ron", inner(r#"(from: "v.value", to: "w.value")"#));
    let inside = quiet_rows(run_in(&folder, &[r#"record=["n.v.value", "n.w.value", "z.value"]"#]));
    assert_follow(&inside, 1e-12, |_| [60.0, std::f64::consts::TAU, std::f64::consts::TAU]);
}

#[test]
fn a_unit_passes_through_scenes_in_scenes_and_differs_from_use_to_use() {
    let folder = Folder::with(
        r#"Scene(
            clock: (stop: 1, step: 1),
            agents: {
                "k": Variable(value: 2, unit: "km"),
                "inches": Variable(value: 100, unit: "in"),
                "a": Scene(file: "middle.ron"),
                "b": Scene(file: "middle.ron"),
                "c": Scene(file: "middle.ron"),
            },
            links: [
                (from: "k.value", to: "a.first.value"),
                (from: "a.inner.through.value", to: "b.inner.v.value"),
                (from: "inches.value", to: "c.first.value"),
            ],
            record: ["*.inner.w.value"],
        )"#,
    );
    folder.write(
        "middle.ron",
        r#"Scene(clock: (step: 1), agents: {"first": Variable, "inner": Scene(file: "inner.ron")}, links: [(from: "first.value", to: "inner.v.value")])"#,
    );
    folder.write(
        "inner.ron",
        r#"Scene(
            clock: (step: 1),
            agents: {"v": Variable, "through": Variable, "w": Variable(unit: "m")},
            links: [(from: "v.value", to: "through.value"), (from: "through.value", to: "w.value")],
        )"#,
    );
    assert_follow(&quiet_rows(run_in(&folder, &[])), 1e-12, |_| [2000.0, 2000.0, 2.54]);
}
