//! Renaming, grouping and deleting, and edits of what was generated. The truth is `spam run` before and after.

use serde_json::{Value, json};

use super::tab::{Tab, edit};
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
