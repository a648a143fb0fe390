//! The scene's file: nothing is overwritten, and no edit is lost.

use serde_json::json;

use super::chromium::{Chromium, labelled};
use super::tab::{Tab, set};
use crate::harness::*;

const SCENE: &str = "Scene(clock: (stop: 1, step: 1), agents: {\n    \"v\": Variable(value: 1), // mine\n})\n";

fn with_value(value: &str) -> String {
    SCENE.replace("value: 1", &format!("value: {value}"))
}

#[test]
fn edits_are_marked_shown_as_text_undone_and_kept_over_a_reload() {
    let folder = Folder::with(SCENE);
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &[])) else { return };
    page.click(&labelled("Settings of v"));
    page.enter(&format!("#properties [type=text]{}", labelled("v.value")), "25");
    page.wait_for("real('v.value') == 25 && document.title == '● scene.ron · SPAM'");
    page.reload();
    page.press(&["5"]);
    page.wait_for("words('#text li + li').includes('(value: 25), // mine') && document.title.startsWith('●')");
    page.shortcut("z");
    page.wait_for("real('v.value') == 1 && document.title == 'scene.ron · SPAM'");
    page.shortcut("y");
    assert_eq!(folder.read("scene.ron"), SCENE);
    page.save();
    assert_eq!(folder.read("scene.ron"), with_value("25"));
    page.close();
}

#[test]
fn a_file_that_has_changed_on_disk_is_not_overwritten() {
    let folder = Folder::with(SCENE);
    let (_running, mut tab) = Tab::on(&folder, &[]);
    tab.change(set(json!(["agents", "v", "value"]), 2));
    folder.write("scene.ron", with_value("3"));
    assert!(tab.author(json!({"Save": null})).unwrap().contains("changed on disk"));
    tab.until(|seen| seen["broadcast"]["document"]["is_outdated"] == true);
    assert!(tab.author(json!({"Save": "scene"})).unwrap().contains("is there already"));
    tab.revise(json!("Revert"));
    assert_eq!(tab.value("v.value"), 3.0);
    tab.revise(json!("Undo"));
    tab.revise(json!({"Save": "other"}));
    assert_eq!([folder.read("scene.ron"), folder.read("other.ron")], [with_value("3"), with_value("2")]);
}

#[cfg(unix)]
#[test]
fn unsaved_edits_outlast_their_tab_and_the_command() {
    let folder = Folder::with(SCENE);
    let (mut running, address) = serve(&mut folder.command("play", &["--no-open", "--port", "0", "--paused"]));
    Tab::open(&address).change(set(json!(["agents", "v", "value"]), 2));
    let mut tab = Tab::open(&address);
    assert_eq!(tab.ask([])["broadcast"]["document"]["is_edited"], true);
    assert_eq!(tab.value("v.value"), 2.0);
    tab.send(json!({"Open": "dead-man.ron"}));
    tab.until(|seen| seen["broadcast"]["document"]["needs_name"] == true);
    tab.change(set(json!(["agents", "net", "latency"]), 0.321));
    running.signal("INT");
    assert!(running.0.wait().unwrap().success());
    assert_eq!([folder.read("scene.ron"), folder.read("scene.unsaved.ron")], [SCENE.into(), with_value("2")]);
    assert!(folder.read("dead-man.unsaved.ron").contains("latency: 0.321"));
}

#[test]
fn an_example_is_saved_as_a_copy_with_the_files_that_it_needs() {
    let folder = Folder::with(SCENE);
    let (_running, mut tab) = Tab::on(&folder, &[]);
    tab.send(json!({"Open": "dead-man.ron"}));
    tab.until(|seen| seen["broadcast"]["document"]["needs_name"] == true);
    tab.change(set(json!(["agents", "net", "latency"]), 0.3));
    assert!(tab.author(json!({"Save": null})).unwrap().contains("needs a name"));
    tab.revise(json!({"Save": "duel"}));
    let expected = Outcome::of(&mut spam(&["run", "examples/dead-man.ron", "--set", "net.latency=0.3"])).succeeded();
    assert_eq!(Outcome::of(spam(&["run", "duel.ron"]).current_dir(folder.0.path())).succeeded().out, expected.out);
    assert_eq!(folder.read("scene.ron"), SCENE);
}

#[test]
fn a_set_of_the_command_line_is_not_saved_and_gives_way_to_an_edit() {
    let folder = Folder::with(SCENE);
    let (_running, mut tab) = Tab::on(&folder, &["--set", "v.value=7", "--set", "clock.stop=9"]);
    tab.change(set(json!(["agents", "v", "value"]), 2));
    tab.save();
    assert_eq!((tab.value("v.value"), &tab.seen["broadcast"]["scene"]["stop"]), (&json!(2.0), &json!(9.0)));
    assert_eq!(folder.read("scene.ron"), with_value("2"));
}

#[test]
fn an_example_is_played_by_its_path_and_not_taken_for_a_new_file() {
    let (_running, address) =
        serve(&mut spam(&["play", "spam:examples/pid.ron", "--no-open", "--port", "0", "--paused"]));
    let mut tab = Tab::open(&address);
    assert_eq!(tab.ask([])["broadcast"]["document"]["needs_name"], true);
    assert_eq!(tab.value("plant.x"), 0.0);
}
