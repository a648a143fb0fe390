//! A bad scene, parameter or flag gets status 2, with its place and its cause.

use spam_gurn::{Registry, Scene};

use crate::harness::*;

const GOOD: &str = r#"Scene(
    format: 1,
    clock: (stop: 1, step: 0.5),
    agents: {
        "p": DoublePendulum(masses: [1, 2]),
        "k": Keyframes(curve: Step, keys: [(0, 1), (1, 2)]),
    },
    links: [(name: "push", from: "k.value", to: "p.torque1", map: "2 * x")],
    nodes: {"cycle": Starter, "open": Gate(input: "cycle", during: (0, 1))},
    stewards: {"p.torque1": (resolve: Sum)},
    record: ["p.torque1"],
)
"#;

/// Each edit makes one mistake: what is replaced, by what, and what the message must say.
const MISTAKES: &[(&str, &str, &[&str])] = &[
    ("step: 0.5", "step: 0", &[":3:28", "above zero"]),
    ("stop: 1", "stop: -1", &[":3:19", "before it starts"]),
    ("masses: [1, 2]", "masses: [1, -2]", &[":5:41", "p.masses.1", "above zero"]),
    ("DoublePendulum", "r#O枨", &[":5:14", "`O枨`"]),
    ("Step", "r#O枨", &[":6:31", "`O枨`"]),
    ("masses", "mases", &[":5:29", "did you mean `masses`"]),
    ("[1, 2]", "[1, 2, 3]", &[":5:37", "expected 2 values, found 3"]),
    ("[1, 2]", "[1, NaN]", &[":5:41", "finite"]),
    ("[1, 2]", "[1, 1e999]", &[":5:41", "finite"]),
    ("[1, 2]", "[1, 2], masses: [3, 4]", &[":5:45", "given twice"]),
    ("DoublePendulum", "doublependulum", &[":5:14", "did you mean `DoublePendulum`"]),
    ("Step", "Stop", &[":6:31", "did you mean `Step`"]),
    ("Step", "\"Step\"", &[":6:31", "no quotes"]),
    ("(1, 2)]", "(-1, 2)]", &[":6:52", "order of time"]),
    ("(1, 2)]", "(1, Quat(w: 0, x: 0, y: 0, z: 0))]", &[":6:56", "zero"]),
    (
        "Step, keys: [(0, 1), (1, 2)]",
        "Smooth, keys: [(0, [1, 2]), (1, [1,5, 2]), (2, [1, 2])]",
        &[":6:59", "vector of 3"],
    ),
    ("\"k.value\"", "\"k.vaule\"", &[":8:34", "did you mean `value`"]),
    ("\"k.value\"", "\"k\"", &[":8:34", "`k.NAME`"]),
    ("2 * x", "2 * y", &[":8:72", "`y`"]),
    ("2 * x", "x > 1", &[":8:49", "flag", "real"]),
    ("name: \"push\"", "name: \"p\"", &[":8:20", "used twice"]),
    ("name: \"push\"", "name: \"clock\"", &[":8:20", "field of the scene"]),
    ("Starter", "Startr", &[":9:22", "did you mean `Starter`"]),
    ("input: \"cycle\"", "input: \"cyle\"", &[":9:51", "did you mean `cycle`"]),
    (", during: (0, 1)", "", &[":9:39", "`during` and `last_of`"]),
    ("Sum", "Summ", &[":10:39", "did you mean `Sum`"]),
    ("resolve", "resolver", &[":10:30", "did you mean `resolve`"]),
    ("[\"p.torque1\"]", "[\"q.torque1\"]", &[":11:14", "no agent `q`"]),
    ("record", "records", &[":11:5", "did you mean `record`"]),
    ("format: 1", "format: 2", &[":2:13", "format 2"]),
    ("Scene(", "Secne(", &[":1:1", "`Scene(…)`"]),
    ("    clock: (stop: 1, step: 0.5),\n", "", &[":1:1", "`clock` is missing"]),
    ("0.5),", "0.5)", &[":4:5", "comma"]),
    ("0.5", "1/2", &[":3:29", "quotes"]),
    ("0.5", "0,5", &[":3:30", "decimal point"]),
    ("\"push\"", "“push”", &[":8:20", "curly quote"]),
    ("\"push\"", "\"push”", &[":8:25", "curly quote"]),
    ("[1, 2]", "[1,5, 2]", &[":5:37", "decimal point"]),
    ("0.5", "\"0,5 s\"", &[":3:28", "decimal point"]),
    ("Scene(", "# A test.\nScene(", &[":1:1", "starts with //"]),
    ("0.5", "500 ms", &[":3:32", "with a unit needs quotes"]),
    ("stop: 1,", "stop: 1", &[":3:21", "a comma or a closing bracket"]),
    ("[1, 2]", "[1; 2]", &[":5:39", "found `;`"]),
    ("step: 0.5", "step:\u{a0}0.5", &[":3:27", "special space (U+00A0)"]),
    ("step: 0.5", "step：0.5", &[":3:26", "not a plain `:`"]),
    ("(0, 1), (1", "(0, −1), (1", &[":6:48", "not a plain `-`"]),
    ("(0, 1), (1", "(0, True), (1", &[":6:48", "lower case"]),
    ("2 * x", "2 × x", &[":8:70", "write `*`"]),
    ("\"k\": ", "k: ", &[":6:9", "in quotes"]),
    ("[\"p.torque1\"]", "[p.torque1]", &[":11:15", "needs quotes"]),
    ("format: 1", "format: 0", &[":2:13", "formats count from 1"]),
    ("],\n)\n", "],\n", &[":11:", "brackets"]),
];

#[test]
fn each_mistake_gets_one_error_with_its_place_and_cause() {
    Folder::with(GOOD).call("run", &[]).succeeded();
    for (old, new, says) in MISTAKES {
        let outcome = Folder::with(GOOD.replacen(old, new, 1)).call("run", &[]);
        outcome.assert_ended(2, says);
        assert!(outcome.out.is_empty() && outcome.err.matches("error: ").count() == 1, "{}", outcome.err);
        assert!(outcome.err.starts_with("error: "), "{}", outcome.err);
    }
}

#[test]
fn all_independent_errors_come_at_once_in_the_order_of_the_file() {
    let edits = [
        ("0.5", "\"soon\""),
        ("[1, 2]", "[0, 2], gravty: 1, damping: true"),
        ("2 * x", "2 *"),
        ("k.value", "k.val"),
        ("Sum", "Add"),
    ];
    let outcome = Folder::with(edits.iter().fold(GOOD.to_string(), |scene, (old, new)| scene.replace(old, new)))
        .call("check", &[]);
    let places: Vec<_> = outcome.err.lines().filter_map(|line| Some(line.split_once("--> scene.ron:")?.1)).collect();
    assert_eq!(places, ["3:28", "5:38", "5:45", "5:65", "8:34", "8:69", "10:39"], "{}", outcome.err);
    outcome.assert_ended(2, &["masses: [0, 2], gravty: 1"]);
}

#[test]
fn a_bad_flag_is_refused_and_leaves_the_files_as_they_were() {
    let cases: &[(&[&str], &str)] = &[
        (&["--set", "p.gravty=1"], "did you mean `gravity`"),
        (&["--set", "pp.gravity=1"], "did you mean `p`"),
        (&["--set", "clock.step.size=1"], "no `size`"),
        (&["--set", "clock.step=fast"], "a time"),
        (&["--set", "k.keys.7.1=1"], "no `7`"),
        (&["--set", "agents.new=Variable()"], "no `new`"),
        (&["--set", "gravity"], "PATH=VALUE"),
        (&["--threads", "0"], "--threads"),
        (&["--realtim"], "--realtime"),
        (&["--out", "no/such/folder.csv"], "cannot write no/such/folder.csv"),
        (&["--out", "./scene.ron"], "it is the scene"),
        (&["--out", "scene.ron", "--set", "p.masses=1"], "2 values"),
    ];
    let folder = Folder::with(GOOD);
    cases.iter().for_each(|(flags, says)| folder.call("run", flags).assert_ended(2, &[says]));
    assert_eq!(folder.read("scene.ron"), GOOD);
    Outcome::of(&mut spam(&["run", "examples/pendulun.ron"]))
        .assert_ended(2, &["cannot read", "did you mean `pendulum.ron`"]);
    Outcome::of(&mut spam(&["agents", "Keyframe"])).assert_ended(2, &["did you mean `Keyframes`"]);
}

#[test]
fn a_scene_runs_however_an_editor_has_saved_it() {
    let utf16 = format!("\u{feff}{GOOD}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let commented = format!(
        "#![enable(implicit_some)] /* a /* b */ \" */ {} // end",
        GOOD.replace("\"2 * x\"", "r#\"2 * x\"# /**/")
    );
    let expected = Folder::with(GOOD).call("run", &[]).out;
    for bytes in [
        format!("\u{feff}{}", GOOD.replace('\n', "\r\n").replace("    ", "\t")).into_bytes(),
        utf16,
        commented.into_bytes(),
    ] {
        assert_eq!(Folder::with(bytes).call("run", &[]).succeeded().out, expected);
    }
    Folder::with(b"Scene(\n// caf\xe9\n)").call("run", &[]).assert_ended(2, &["scene.ron:2:7", "UTF-8"]);
    Folder::with("").call("run", &[]).assert_ended(2, &["empty"]);
    Folder::with("<OspSystemStructure/>").call("run", &[]).assert_ended(2, &["XML", ".ssp"]);
    Folder::with("[".repeat(100_000)).call("run", &[]).assert_ended(2, &["nested too deeply"]);
}

#[test]
fn a_whole_number_may_be_written_as_any_other() {
    for number in ["12", "12.0", "1.2e1", "+12", "1_2"] {
        let scene = format!(
            r#"Scene(clock: (stop: 0, step: 1), agents: {{"größe-値": Variable(value: Int({number}))}}, record: ["*.value"])"#
        );
        assert_eq!(Folder::with(scene).call("run", &[]).succeeded().out, "time,größe-値.value\n0,12\n");
    }
    Folder::with(GOOD.replace("format: 1", "format: 1.5")).call("run", &[]).assert_ended(2, &["a whole number"]);
}

#[test]
fn a_missing_file_of_sub_graphs_and_a_network_that_is_none_get_one_plain_error() {
    let scene = |agents: &str, rest: &str| format!("Scene(clock: (step: 1), agents: {{{agents}}}, {rest})");
    let cases = [
        (scene(r#""s": Spring()"#, r#"use: ["gone.ron"], record: ["s/mass.x"]"#), "cannot read gone.ron"),
        (scene(r#""v": Variable(), "a": Timewarp(world: "world.ron", network: "v")"#, ""), "`v` is not a network"),
        (
            scene(
                r#""v": Box(), "a": Timewarp(world: "world.ron", network: "v")"#,
                r#"subgraphs: {"Box": (agents: {})}"#,
            ),
            "`v` is not a network",
        ),
    ];
    for (text, says) in cases {
        let folder = Folder::with(text);
        folder.write("world.ron", scene("", ""));
        let outcome = folder.call("check", &[]);
        outcome.assert_ended(2, &[says]);
        assert_eq!(outcome.err.matches("-->").count(), 1, "{}", outcome.err);
    }
}

#[test]
fn no_damage_to_a_scene_causes_a_panic() {
    let (mut rng, registry) = (fastrand::Rng::with_seed(4), Registry::default());
    let pieces = [
        "", "", "\"", "(", ")", "[]", "{}", ",", ":", ".", "-", "é", "\\", "inf", "'a'", "b\"a\"", "1..2", "/*", "\n",
        "\u{1b}", "0x1F", "None", "9e99",
    ];
    let mut refused = 0;
    for _ in 0..3000 {
        let mut text = GOOD.to_string();
        let start = rng.usize(..text.len() - 8);
        text.replace_range(start..start + rng.usize(..8), rng.choice(pieces).unwrap());
        if let Err(report) = Scene::parse("scene.ron", text).and_then(|scene| scene.build(&registry)) {
            let shown = report.to_string();
            assert!(shown.contains("scene.ron:") && !shown.contains('\u{1b}'), "{shown}");
            refused += 1;
        }
    }
    assert!((1500..3000).contains(&refused));
}
