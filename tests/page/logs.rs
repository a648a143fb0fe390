//! Input logs as files.

use serde_json::json;

use super::tab::{Tab, edit};
use crate::harness::*;

const SCENE: &str = r#"Scene(clock: (stop: 9, step: "1/3"), record: ["*.value"], agents: {
    "real": Variable, "whole": Variable(value: Int(0)), "flag": Variable(value: false), "text": Variable(value: ""),
    "vector": Variable(value: [0, 0]), "turn": Variable(value: Rotation(axis: [0, 0, 1], angle: 0)),
})"#;

/// A folder with `log.ron`, in which each variable is overridden after one cycle of two.
fn logged() -> Folder {
    let folder = Folder::with(SCENE);
    let (_running, mut tab) = Tab::on(&folder, &["--set", "real.value=4"]);
    let edits = [
        edit("real.value", 0.1 + 0.2),
        edit("whole.value", "-9223372036854775808"),
        edit("flag.value", true),
        edit("text.value", "a \"b\"\\\n\u{1}é"),
        edit("vector.value", [-0.0, 1e-310]),
        edit("turn.value", [1.0, 0.0, 0.0, 1.0]),
    ];
    tab.ask([json!("Step")].into_iter().chain(edits).chain([json!("Step")]));
    folder.write("log.ron", tab.download(json!("SaveLog")));
    folder
}

#[test]
fn a_log_keeps_every_bit_of_every_type_and_names_its_own_scene() {
    let folder = logged();
    let log = folder.0.path().join("log.ron");
    let out = Outcome::of(spam(&["run", "--replay"]).arg(&log)).succeeded().out;
    let (sin, cos) = libm::sincos(0.5);
    let row =
        format!("1,0.30000000000000004,\"a \"\"b\"\"\\\n\u{1}é\",{cos},{sin},0,0,-0,1e-310,-9223372036854775808\n");
    assert!(
        out.contains("\n0,0,4,") && out.ends_with(&format!("0.3333333333333333,{row}0.6666666666666666,{row}")),
        "{out}"
    );

    let (_running, mut tab) = Tab::on(&folder, &["--replay", "log.ron"]);
    tab.ask([json!({"Seek": 9})]);
    assert_eq!(tab.value("real.value"), 0.1 + 0.2);
    assert_eq!(tab.download(json!("SaveLog")), folder.read("log.ron"));
}

#[test]
fn a_log_that_is_damaged_or_does_not_fit_is_refused_with_its_line() {
    let folder = logged();
    let log = folder.read("log.ron");
    let changes = [
        ("format: 1", "format: 2", "log.ron:3:13", "format 2"),
        ("InputLog(", "Scene(", "log.ron:2:1", "expected `InputLog"),
        ("\"real.value\", value", "\"real.valeu\", value", "log.ron:9:9", "did you mean `value`"),
        ("value: true", "value: 1", "log.ron:11:9", "of type flag"),
        ("bytes: \"", "bytes: \"f", "log.ron:14:9", "damaged"),
        (
            "Override(at: \"0.3333333333333333 s\"",
            "Override(at: 0.5",
            "log.ron:9:9",
            "no cycle of the scene starts at 0.5 s",
        ),
        ("answers: [", "answers: [(", "log.ron:", "error"),
    ];
    for (old, new, place, says) in changes {
        assert!(log.contains(old), "{old} in {log}");
        folder.write("log.ron", log.replacen(old, new, 1));
        let outcome = folder.call("run", &["--replay", "log.ron"]);
        outcome.assert_ended(2, &[place, says]);
        assert!(outcome.out.is_empty());
    }
    folder.write("log.ron", &log);
    folder.call("run", &["--replay", "log.ron", "--out", "log.ron"]).assert_ended(2, &["cannot write"]);
    folder.call("run", &["--replay", "log.ron", "--set", "real.value=5"]).assert_ended(0, &["the run will differ"]);
    assert!(folder.call("run", &["--replay", "log.ron", "--set", "record=[]"]).succeeded().err.is_empty());
}

#[cfg(unix)]
#[test]
fn the_log_can_be_written_as_the_command_ends_but_not_over_the_scene() {
    let folder = Folder::with(SCENE);
    folder.call("play", &["--no-open", "--port", "0", "--log", "scene.ron"]).assert_ended(2, &["it is the scene"]);
    let (mut running, mut tab) = Tab::on(&folder, &["--log", "log.ron"]);
    tab.ask([edit("real.value", 2), json!("Step"), json!("Reset")]);
    assert!(std::process::Command::new("kill").args(["-INT", &running.0.id().to_string()]).status().unwrap().success());
    assert!(running.0.wait().unwrap().success());
    assert_eq!(
        folder.run(&["run", "--replay", "log.ron", "--set", r#"record=["real.value"]"#]).succeeded().rows()[1][1],
        2.0
    );
}
