//! Changing parameters, and the earlier runs that stay in view.

use serde_json::{Value, json};

use super::chromium::{Chromium, example, labelled};
use super::tab::{Tab, edit, set};
use crate::harness::*;

const RAMP: &str = r#"Scene(clock: (stop: 4, step: 1), record: ["m.x"],
    agents: {"m": Ode(params: {"rate": 1}, inputs: {"u": 0}, states: {"x": (start: 0, rate: "rate + u")})})"#;

#[test]
fn a_parameter_has_its_set_path_for_a_name_and_gives_the_same_numbers() {
    let Some((_running, mut page)) = example("pid", &["--speed", "max"]) else { return };
    page.wait_for("words('#state') == 'The run has ended'");
    let gain = |kind| format!("#inspector [type={kind}]{}", labelled("pid.params.kp"));
    page.enter("#search", "kp");
    page.click(&gain("range"));
    page.wait_for(&format!(
        "one({:?}).value == '250' && undo.title.includes('250') && !one('.run.previous').hidden",
        gain("text")
    ));
    let expected = Outcome::of(&mut spam(&["run", "examples/pid.ron", "--set", "pid.params.kp=250"])).succeeded();
    assert_eq!(page.download("#export", "pid.csv"), expected.out);
    page.close();
}

#[test]
fn a_slider_redraws_while_it_is_held_and_its_drag_is_undone_as_one() {
    let folder = Folder::with(RAMP);
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--speed", "max"])) else { return };
    page.wait_for("readouts() == '4'");
    let [left, top, width, height] = page.bounds(&format!("[type=range]{}", labelled("m.params.rate")));
    let y = top + height / 2.0;
    page.mouse("Pressed", [left + width / 4.0, y]);
    for (x, reading) in [(left + width, "8"), (left, "0")] {
        page.mouse("Moved", [x, y]);
        page.wait_for(&format!("readouts() == '{reading}'"));
    }
    page.mouse("Released", [left, y]);
    page.shortcut("z");
    page.wait_for("readouts() == '4' && undo.disabled");
    page.close();
}

/// Where this run ends, and then each earlier one.
fn ends(seen: &Value) -> Vec<Option<f64>> {
    let curve = &seen["plots"]["curves"][0];
    let end = |line: &Value| Some(line["low"].as_f64()? + line["heights"].as_array()?.last()?.as_f64()?);
    [curve].into_iter().chain(curve["earlier"].as_array().unwrap()).map(|line| end(line).map(f64::round)).collect()
}

#[test]
fn a_change_runs_again_with_the_inputs_beside_the_run_before_and_the_pinned_ones() {
    let folder = Folder::with(RAMP);
    let (_running, mut tab) = Tab::on(&folder, &[]);
    tab.watch = json!({"plots": ["m.x"], "shows_plots": true, "axis": {"from": 0, "span": 4, "width": 400}});
    tab.step(3);
    tab.ask([edit("m.u", 100), json!("Step"), json!("Pin")]);
    for rate in [2, 3] {
        tab.change(set(json!(["agents", "m", "params", "rate"]), rate));
    }
    assert_eq!(ends(tab.ask([])), [112.0, 108.0, 104.0].map(Some));
    assert_eq!(ends(tab.ask([json!({"Unpin": 0})])), [112.0, 108.0].map(Some));
    tab.save();
    folder.write("log.ron", tab.download(json!("SaveLog")));
    let replayed = folder.call("run", &["--replay", "log.ron"]).succeeded();
    assert_eq!((tab.export(), replayed.err), (replayed.out, String::new()));
}

#[test]
fn bad_text_is_given_a_reason_and_nudges_return_to_zero() {
    let folder = Folder::with(RAMP);
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--paused"])) else { return };
    let input = "#inspector [data-actuator='m.u'] [type=text]";
    page.enter(input, "1..2");
    page.wait_for("words('.notice')?.includes('needs a number')");
    page.enter(&format!("[type=text]{}", labelled("m.params.rate")), "1,5");
    page.wait_for("words('.notice')?.includes('no comma') && undo.disabled");
    page.evaluate(&format!("one({input:?}).focus()"));
    page.press(&["ArrowUp"; 3]);
    page.wait_for("real('m.u') > 0");
    page.press(&["ArrowDown"; 3]);
    page.wait_for("typed('m.u') == '0' && row('m.u').matches('.overridden')");
    page.close();
}

#[test]
fn inputs_return_to_their_times_with_the_cycle_that_they_were_made_in() {
    let folder = Folder::with(RAMP);
    let (_running, mut tab) = Tab::on(&folder, &[]);
    tab.ask([json!("Step"), edit("m.u", 100), json!("Step"), json!("Step")]);
    let log = tab.download(json!("SaveLog"));
    tab.change(set(json!(["clock", "step"]), 1.5));
    assert!((tab.value("m.x").as_f64().unwrap() - 153.0).abs() < 1e-9);
    tab.revise(json!("Undo"));
    assert_eq!(tab.download(json!("SaveLog")), log);
}
