//! Keyframes and windows on the timeline, in headless Chromium.

use serde_json::json;

use super::chromium::{Chromium, in_row};
use super::tab::{Tab, edit, set};
use crate::harness::*;

const SCENE: &str = r#"Scene(clock: (stop: 4, step: 0.5), record: ["v.value"],
    agents: {"k": Keyframes(keys: [(0, 0), (2, 10), (4, 0)]), "v": Variable},
    links: [(name: "drive", from: "k.value", to: "v.value", during: (1, 3))])"#;

/// The numbers of a list of keys, or of a window.
fn numbers_after(text: &str, start: &str, end: &str) -> Vec<f64> {
    let list = text.split_once(start).unwrap().1.split_once(end).unwrap().0;
    list.split(|it| "(), ".contains(it)).filter_map(|it| it.parse().ok()).collect()
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance),
        "{found:?}"
    );
}

#[test]
fn keys_are_added_dragged_curved_and_deleted() {
    let folder = Folder::with(SCENE);
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--speed", "max"])) else { return };
    page.press(&["4"]);
    page.click(".lane.keys .name");
    page.wait_for("all('.key').length == 3");
    let (peak, foot) = (page.settled_centre(".key:nth-child(2)"), page.centre(".key"));
    page.drag(peak, [(foot[0] - peak[0]) / 2.0, (foot[1] - peak[1]) / 2.0]);
    page.save();
    assert_near(&numbers_after(&folder.read("scene.ron"), "keys: [", "]"), &[0.0, 0.0, 1.0, 5.0, 4.0, 0.0], 0.1);

    let [x, y] = page.at_time("#curve canvas", 3.0, [0.0, 4.0]);
    for kind in ["mousePressed", "mouseReleased"] {
        page.call("Input.dispatchMouseEvent", json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 2}));
    }
    page.wait_for("all('.key').length == 4");
    page.click(".key:nth-child(2)");
    page.wait_for("!one('#curve select').disabled");
    page.evaluate("Object.assign(one('#curve select'), {value: 'Step'}).onchange()");
    page.evaluate("one('.key:last-child').focus()");
    page.press(&["Delete"]);
    page.wait_for("all('.key').length == 3");
    page.save();
    let keys = numbers_after(&folder.read("scene.ron"), "keys: [", "]");
    assert_near(&keys, &[0.0, 0.0, 1.0, 5.0, 3.0, 2.5], 0.1);
    assert_eq!(folder.call("run", &[]).succeeded().rows()[5], [2.5, keys[3]]);
    page.close();
}

#[test]
fn a_window_is_dragged_by_an_end_or_as_a_whole() {
    let folder = Folder::with(SCENE);
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--speed", "max"])) else { return };
    page.press(&["4"]);
    for (from, to, window) in [(3.0, 2.0, [1.0, 2.0]), (1.5, 3.0, [2.5, 3.5])] {
        let [start, end] = [from, to].map(|time| page.at_time(".lane.sole canvas", time, [0.0, 4.0]));
        page.drag(start, [end[0] - start[0], 0.0]);
        page.save();
        assert_near(&numbers_after(&folder.read("scene.ron"), "during: (", ")"), &window, 0.02);
    }
    page.close();
}

#[test]
fn the_present_value_is_keyed() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 2, step: 1), record: ["v.value"], agents: {"v": Variable(value: [0, 0])})"#,
    );
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--paused"])) else { return };
    page.click(&in_row("v.value", ".name"));
    page.click("#key-value");
    page.wait_for("document.title.startsWith('●') && one('#inspector [data-actuator*=keys]') !== null");
    page.evaluate("document.activeElement.blur()");
    page.press(&[".", "."]);
    page.wait_for("time.textContent == '2.000 s'");
    page.enter(&in_row("v.value", "input"), "8");
    page.wait_for("row('v.value').matches('.overridden')");
    page.click("#key-value");
    page.wait_for("!row('v.value').matches('.overridden') && real('v.value') == 8");
    page.save();
    assert_eq!(folder.call("run", &[]).succeeded().rows(), [[0.0, 0.0, 0.0], [1.0, 4.0, 0.0], [2.0, 8.0, 0.0]]);
    page.close();
}

#[test]
fn a_drag_is_recorded_as_a_few_keys_that_repeat_it() {
    let folder = Folder::with(r#"Scene(clock: (stop: 3, step: "1/30"), record: ["v.value"], agents: {"v": Variable})"#);
    let (_running, mut tab) = Tab::on(&folder, &[]);
    let drag = (0..90).flat_map(|cycle| [edit("v.value", libm::sin(f64::from(cycle) / 15.0)), json!("Step")]);
    tab.ask(drag);
    tab.send(json!("KeyOverrides"));
    tab.until(|seen| seen["broadcast"]["document"]["is_edited"] == true && seen["status"]["inputs"] == 0);
    tab.save();
    let rows = folder.call("run", &[]).succeeded().rows();
    assert!(rows[..90].iter().all(|row| (row[1] - libm::sin(2.0 * row[0])).abs() < 0.006));
    assert!(folder.read("scene.ron").lines().count() < 40);
    tab.revise(json!("Undo"));
    assert_eq!(tab.seen["status"]["inputs"], 90);
}

#[test]
fn a_pose_is_keyed() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 2, step: 1), record: ["arm.hand.position"],
        agents: {
            "arm": Skeleton(joints: [(name: "shoulder"), (name: "hand", at: [1, 0, 0])]),
            "turn": Variable(value: Rotation(axis: [0, 0, 1], angle: 0)),
        },
        links: [(from: "turn.value", to: "arm.pose", joint: "shoulder")])"#,
    );
    let (_running, mut tab) = Tab::on(&folder, &[]);
    for (cycles, angle) in [(0, 0.0), (2, 1.0)] {
        tab.step(cycles);
        let run = tab.ask([edit("turn.value", [0.0, 0.0, 1.0, angle])])["status"]["run"].clone();
        tab.send(json!({"Key": "arm.pose"}));
        let seen = tab.until(|seen| seen["status"]["run"] != run || seen["refusal"].is_string());
        assert_eq!(seen["refusal"], json!(null));
    }
    tab.change(set(json!(["links", 0]), r#"(from: "arm_pose_keys.value", to: "arm.pose")"#));
    tab.save();
    assert_near(&folder.call("run", &[]).succeeded().rows()[1], &[1.0, libm::cos(0.5), libm::sin(0.5), 0.0], 1e-12);
}

#[test]
fn recorded_keys_give_the_run_that_the_overrides_gave() {
    let folder = Folder::with(std::fs::read(root().join("examples/pid.ron")).unwrap());
    let (_running, mut tab) = Tab::on(&folder, &[]);
    for request in
        [edit("plant.force", 0), json!("ReleaseAll"), edit("plant.force", 9), json!("ReleaseAll"), json!("Pause")]
    {
        tab.step(12);
        tab.ask([request]);
    }
    folder.write("log.ron", tab.download(json!("SaveLog")));
    let overridden = folder.call("run", &["--replay", "log.ron"]).succeeded().rows();
    tab.send(json!("KeyOverrides"));
    tab.until(|seen| seen["broadcast"]["document"]["is_edited"] == true && seen["status"]["inputs"] == 0);
    tab.save();
    assert_near(&folder.call("run", &[]).succeeded().rows().concat(), &overridden.concat(), 1e-6);
}

#[test]
fn a_drag_replaces_no_formula() {
    let folder = Folder::with(
        SCENE.replace("(2, 10)", r#"("2000 ms", "2 * top")"#).replace("record:", r#"params: {"top": 5}, record:"#),
    );
    let (_running, mut tab) = Tab::on(&folder, &[]);
    let mut drag = |place| {
        tab.author(json!({"Edit": {"edits": [set(json!(["agents", "k", "keys", 1, place]), 3)], "gesture": 1}}))
    };
    assert!(drag(0).is_none() && drag(1).unwrap().contains("formula `2 * top`"));
}
