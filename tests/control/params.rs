//! A scene's parameters, and values that are formulas.

use super::*;

const SPRING: &str = r#"Scene(
    params: {"omega": "sqrt(k / m)", "m": 2, "k": 8, "period": "tau / omega"},
    clock: (stop: "period / 2", step: "period / 8"),
    agents: {
        "own": Ode(
            params: {"square": "omega^2", "height": "square / 4"},
            states: {"x": (start: "height", rate: "v"), "v": (rate: "-square * x")},
        ),
        "block": StateSpace(a: [[0, 1], ["-k / m", 0]], b: [0, 1], c: [1, 0], start: ["k / m / 4", 0]),
        "copy": Variable(value: "m"),
    },
    links: [(from: "own.x", to: "copy.value", map: "k * x")],
    record: ["own.x", "block.y", "copy.value"],
)"#;

#[test]
fn what_derives_from_a_parameter_follows_it() {
    for (assignments, m, k) in [(&[][..], 2.0, 8.0), (&["k=50"], 2.0, 50.0), (&["params.m=0.5", "k=3 * m"], 0.5, 1.5)] {
        let (rows, omega) = (quiet_rows(run(SPRING, assignments)), f64::sqrt(k / m));
        assert_near(&rows[rows.len() - 1][..1], &[std::f64::consts::PI / omega], 1e-12);
        assert_follow(&rows, 1e-5, |t| [1.0, 1.0, k].map(|factor| factor * k / m / 4.0 * libm::cos(omega * t)));
    }
}

#[test]
fn a_nested_scene_is_given_parameters() {
    let folder = Folder::with(
        r#"Scene(
            params: {"stiff": 9},
            clock: (stop: 1, step: 0.5),
            agents: {"inner": Scene(file: "spring.ron", params: {"k": "2 * stiff"})},
            record: ["inner.own.x"],
        )"#,
    );
    folder.write("spring.ron", SPRING);
    assert_solved(&folder, &[0.5], 1e-7, |t| [2.25 * libm::cos(3.0 * t)]);
    folder.write("plain.ron", folder.read("scene.ron").replace(r#", params: {"k": "2 * stiff"}"#, ""));
    let set = folder.run(&["run", "plain.ron", "--set", "inner.params.k=18"]);
    assert_eq!(quiet_rows(set), quiet_rows(run_in(&folder, &[])));
    assert_follow(&quiet_rows(run_in(&folder, &["stiff=4"])), 1e-7, |t| [libm::cos(2.0 * t)]);
}

#[test]
fn a_checkpoint_is_refused_under_another_parameter() {
    let folder = Folder::with(SPRING);
    folder.call("run", &["--save", "half.spam"]).succeeded();
    folder.call("run", &["--resume", "half.spam", "--set", "m=3"]).assert_ended(2, &["scene"]);
}

#[test]
fn a_bad_parameter_gets_one_error_however_much_uses_it() {
    for (old, new, says) in [
        (r#""m": 2"#, r#""m": "omega""#, "in a circle"),
        (r#""m": 2"#, r#""m": 0"#, "not finite"),
        ("sqrt(k / m)", "sqrt(kk / m)", "`kk`"),
        ("sqrt(k / m)", "sqrt(k / m", "`params.omega`"),
        ("sqrt(k / m)", "k * t", "before the run"),
        ("omega^2", "omgea^2", "did you mean `omega`"),
        ("period / 8", "priod / 8", "`priod"),
        (r#""m": 2"#, r#""m": "2+""#, "`params.m`"),
        (r#""m": 2"#, r#""m": "2 k""#, "`params.m`"),
    ] {
        assert_one_error(&SPRING.replace(old, new), &[says]);
    }
    run(SPRING, &["kk=3"]).assert_ended(2, &["`kk`"]);
}

#[test]
fn a_text_that_is_no_formula_stays_a_text() {
    let agents =
        r#""a": Ode(params: {"label": "left arm", "quoted": "'2 * 3'"}, outputs: {"l": "label", "q": "quoted"})"#;
    assert!(run(&scene(agents, &[], &["a.l", "a.q"]), &[]).succeeded().out.contains("\n0,left arm,2 * 3\n"));
}

#[test]
fn numbers_with_suffixes_and_attributes_with_brackets_are_valid_ron() {
    let scene = r#"#![type = "a::B<[u8; 2]>"]
        Scene(
            clock: (stop: 1u8, step: 0.5f64),
            agents: {"a": Variable(value: 0.5f32), "n": Variable(value: Int(0x10i64)), "b": Variable(value: 1_0f64)},
        )"#;
    assert_eq!(quiet_rows(run(scene, &[r#"record=["a.*", "n.*", "b.*"]"#]))[1], [0.5, 0.5, 16.0, 10.0]);
    assert_one_error(&scene.replace("1u8", "300u8"), &["u8"]);
    assert_one_error(&scene.replace("0.5f64", "0.5f65"), &["0.5f65"]);
}
