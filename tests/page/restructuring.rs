//! Renaming, grouping and deleting, and edits of what was generated. The truth is `spam run` before and after.

use serde_json::{Value, json};

use super::tab::{Tab, edit, set};
use crate::harness::*;

fn copy_of(example: &str) -> Folder {
    let read = |file: &str| std::fs::read_to_string(root().join("examples").join(file)).unwrap();
    let folder = Folder::with(read(&format!("{example}.ron")).replace("worlds/", ""));
    folder.write("duel.ron", read("worlds/duel.ron"));
    folder
}

fn rename(path: Value, to: &str) -> Value {
    json!({"Rename": {"path": path, "to": to}})
}

#[test]
fn a_rename_reaches_links_formulas_units_cues_and_columns() {
    let cases = [
        ("pid", json!(["agents", "plant"]), "cart", "plant"),
        ("pid", json!(["agents", "pid", "inputs", "seen"]), "measured", "seen"),
        ("pid", json!(["agents", "plant", "params", "spring"]), "k", "spring *"),
        ("staged", json!(["agents", "curtain"]), "veil", "curtain."),
        ("staged", json!(["agents", "ball", "events", "lands"]), "hits", "lands"),
        ("dead-man", json!(["agents", "net"]), "wire", "\"net\""),
    ];
    for (example, path, to, old) in cases {
        let folder = copy_of(example);
        let (before, text) = (folder.call("run", &[]).succeeded().rows(), folder.read("scene.ron"));
        let (_running, mut tab) = Tab::on(&folder, &[]);
        tab.change(rename(path, to));
        tab.save();
        let new = folder.read("scene.ron");
        assert!(text.contains(old) && !new.contains(old) && new.lines().count() == text.lines().count(), "{new}");
        assert_eq!(folder.call("run", &[]).succeeded().rows(), before);
    }
}

#[test]
fn a_name_that_is_taken_or_that_a_pattern_would_lose_is_refused() {
    let folder = copy_of("dead-man");
    let (_running, mut tab) = Tab::on(&folder, &[]);
    for (from, to, says) in [("finger-a", "net", "taken"), ("timewarp-a", "first", "`*`"), ("net", "a.b", "name")] {
        let refusal = tab.author(json!({"Edit": {"edits": [rename(json!(["agents", from]), to)]}})).unwrap();
        assert!(refusal.contains(says), "{refusal}");
    }
    assert_eq!(tab.ask([])["broadcast"]["document"]["is_edited"], false);
}

#[test]
fn a_group_gives_the_same_numbers_and_inputs_follow_their_actuators() {
    let folder = copy_of("pid");
    let before = folder.call("run", &[]).succeeded().rows();
    let (_running, mut tab) = Tab::on(&folder, &[]);
    tab.step(4);
    tab.ask([edit("plant.force", 3), json!("Step")]);
    let position = tab.value("plant.x").clone();
    tab.change(json!({"Group": {"parts": ["pid", "plant"], "name": "servo"}}));
    assert_eq!((tab.time(), tab.value("servo/plant.x")), (0.25, &position));
    tab.save();
    assert!(folder.read("scene.ron").contains("subgraphs"));
    assert_eq!(folder.call("run", &[]).succeeded().rows(), before);
    tab.revise(json!("Undo"));
    assert_eq!(tab.value("plant.x"), &position);
}

#[test]
fn a_deleted_agent_takes_its_links_and_its_columns_along() {
    let folder = copy_of("pid");
    let text = folder.read("scene.ron");
    let (_running, mut tab) = Tab::on(&folder, &[]);
    tab.change(json!({"Remove": ["agents", "wanted"]}));
    tab.save();
    let kept: Vec<_> = text.lines().filter(|it| !it.contains("Keyframes") && !it.contains("wanted.value")).collect();
    assert_eq!(folder.read("scene.ron").lines().collect::<Vec<_>>(), kept);
    tab.change(json!({"Remove": ["agents", "pid"]}));
    tab.save();
    assert!(folder.call("run", &[]).succeeded().out.starts_with("time,plant.x"));
}

#[test]
fn what_a_pattern_or_a_sub_graph_has_generated_is_edited_at_its_source() {
    let text = r#"Scene(clock: (stop: 0, step: 1), record: ["*/v.value"],
        subgraphs: {"Cell": (agents: {"k": Variable(value: 2), "v": Variable}, links: [(from: "k.value", to: "v.value")])},
        agents: {"a": Cell(), "b": Cell(), "all": Variable(value: 5)},
        links: [(from: "all.value", to: "*/k.value", map: "3 * x")])"#;
    let folder = Folder::with(text);
    let (_running, mut tab) = Tab::on(&folder, &[]);
    tab.watch["graph"] = json!({"except": ["a", "b"]});
    let graph = tab.until(|seen| seen["graph"].is_object())["graph"].clone();
    let sources =
        |list: &str| graph[list].as_array().unwrap().iter().map(|it| it["source"].to_string()).collect::<Vec<_>>();
    let count = |list, source: &str| sources(list).iter().filter(|it| *it == source).count();
    assert_eq!(
        [count("wires", r#"["links",0]"#), count("boxes", r#"["subgraphs","Cell","agents","k"]"#)],
        [2, 2],
        "{graph}"
    );
    tab.revise(json!({"Type": {"path": ["links", 0, "map"], "text": "4 * x"}}));
    tab.revise(json!({"Type": {"path": ["subgraphs", "Cell", "links", 0, "map"], "text": "x + 1"}}));
    tab.save();
    assert_eq!(folder.call("run", &[]).succeeded().rows(), [[0.0, 21.0, 21.0]]);
}

#[test]
fn every_kind_of_the_palette_can_be_added_and_taken_back() {
    let folder = Folder::with("Scene(clock: (step: 1), agents: {})");
    let (_running, mut tab) = Tab::on(&folder, &[]);
    tab.watch["palette"] = json!(true);
    let palette = tab.until(|seen| seen["palette"].is_array())["palette"].as_array().unwrap().clone();
    assert!(palette.len() > 30 && palette.iter().all(|it| it["about"] != ""));
    // Its example would listen on a fixed port.
    for kind in palette.iter().map(|it| &it["kind"]).filter(|&it| it != "Zenoh") {
        assert_eq!(tab.author(json!({"Add": kind})), None, "{kind}");
        tab.watch["selected"] = tab.seen["added"].clone();
        tab.until(|seen| seen["properties"]["kind"] == *kind);
        assert_eq!(tab.author(json!("Undo")), None);
    }
    tab.until(|seen| seen["broadcast"]["document"]["is_edited"] == false);
}

const FORMULAS: &str = r#"Scene(clock: (stop: 2, step: 1), params: {"k": 2, "x": 5, "end": 3},
    agents: {
        "o": Ode(params: {"a": 3}, outputs: {"y": "a * k + t + look(e)"}), "w": Variable, "i": Variable,
        "look": Lookup(u: [0, 10], y: [0, 30]),
    },
    nodes: {"ramp": Interpolate(actuator: "i.value", from: 0, to: "end", during: (0, 2))},
    links: [(from: "o.y", to: "w.value", map: "k * x")], record: ["w.value", "i.value"])"#;

#[test]
fn a_rename_neither_hides_a_name_nor_takes_one_over() {
    let folder = Folder::with(FORMULAS);
    let before = folder.call("run", &[]).succeeded().out;
    let (_running, mut tab) = Tab::on(&folder, &[]);
    for (path, to) in
        [(json!(["params", "x"]), "z"), (json!(["params", "end"]), "last"), (json!(["agents", "look"]), "gain")]
    {
        tab.change(rename(path, to));
    }
    let own = || json!(["agents", "o", "params", "a"]);
    let shared = || json!(["params", "k"]);
    for (path, to) in [(shared(), "x"), (shared(), "t"), (shared(), "a"), (own(), "t"), (own(), "e"), (own(), "k")] {
        assert!(tab.author(json!({"Edit": {"edits": [rename(path, to)]}})).is_some(), "{to}");
    }
    tab.save();
    assert_eq!(folder.call("run", &[]).succeeded().out, before);
    assert_eq!(tab.author(json!({"Edit": {"edits": [set(json!(["clock", "step"]), 0)]}})), None);
    assert!(tab.author(json!({"Edit": {"edits": [rename(json!(["agents", "w"]), "v")]}})).unwrap().contains("errors"));
}

#[test]
fn answers_outlast_the_rename_of_a_writer() {
    let folder = copy_of("ask");
    let (_running, mut tab) = Tab::on(&folder, &["--speed", "max"]);
    tab.send(json!("Play"));
    let number = tab.until(|seen| seen["broadcast"]["question"].is_object())["broadcast"]["question"]["number"].clone();
    tab.send(json!({"Answer": {"question": number, "weights": [0.25, 0.75], "lasts": true}}));
    tab.until(|seen| seen["status"]["finished"] == true);
    let numbers = |csv: String| csv.split([',', '\n']).filter_map(|it| it.parse().ok()).collect::<Vec<f64>>();
    let before = numbers(tab.export());
    tab.change(rename(json!(["links", 0]), "west"));
    // A blend takes its writers in the order of their names, which may change the last bit.
    let after = numbers(tab.export());
    assert!(after.len() == 3 * 241 && after.iter().zip(before).all(|(new, old)| (new - old).abs() < 1e-14));
}

#[test]
fn comments_go_with_their_parts_and_a_part_of_a_sub_graph_takes_its_columns_along() {
    let text = "Scene(\n\tclock: (stop: 0, step: 1),\n\tagents: {\n\t\t// above a\n\t\t\"a\": Variable, // beside a\n\t\t\"b\": Variable, // beside b\n\t},\n\trecord: [\"a.value\", \"b.value\"],\n)\n";
    let folder = Folder::with(text);
    let (_running, mut tab) = Tab::on(&folder, &[]);
    tab.change(json!({"Group": {"parts": ["a", "b"], "name": "g"}}));
    tab.change(json!({"Remove": ["subgraphs", "GParts", "agents", "b"]}));
    tab.save();
    let new = folder.read("scene.ron");
    assert!(
        new.contains("\t// above a\n\t\t\t\t\"a\": Variable, // beside a\n")
            && !new.contains("beside b")
            && !new.contains("  "),
        "{new}"
    );
    assert_eq!(folder.call("run", &[]).succeeded().out, "time,g/a.value\n0,0\n");
}
