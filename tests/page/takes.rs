//! A person's inputs are kept, or else undo brings them back. In headless Chromium.

use super::chromium::{Chromium, example, in_row};
use crate::harness::*;

const SUM: &str = r#"Scene(clock: (stop: 4, step: 1), record: ["m.x"],
    agents: {"m": Ode(inputs: {"u": 1, "other": 0}, states: {"x": (start: 0, rate: "u")})})"#;

#[test]
fn an_override_after_the_end_counts_in_the_replay() {
    let folder = Folder::with(SUM);
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--speed", "max"])) else { return };
    page.wait_for("play.textContent == 'Replay'");
    page.enter(&in_row("m.u", "input"), "3");
    page.wait_for("row('m.u').matches('.overridden')");
    page.click("#play");
    page.wait_for("play.textContent == 'Replay' && real('m.x') == 12");
    assert_eq!(page.download("#export", "scene.csv"), folder.call("run", &["--set", "m.inputs.u=3"]).out);
    page.close();
}

#[test]
fn no_input_is_lost_to_a_new_one_a_reset_or_a_touched_file() {
    let folder = Folder::with(SUM);
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--paused"])) else { return };
    page.press(&[".", "."]);
    page.wait_for("time.textContent == '2.000 s'");
    page.enter(&in_row("m.u", "input"), "10");
    page.press(&[".", "."]);
    page.wait_for("real('m.x') == 22");
    let log = page.download("#save-log", "scene.inputs.ron");
    page.evaluate("document.activeElement.blur()");

    page.press(&[",", ",", ","]);
    page.wait_for("time.textContent == '1.000 s'");
    page.enter(&in_row("m.other", "input"), "5");
    page.wait_for("!undo.disabled");
    page.shortcut("z");
    page.wait_for("undo.disabled && real('m.other') == 0");
    page.press(&["r"]);
    page.wait_for("!undo.disabled && time.textContent == '0.000 s'");
    page.shortcut("z");
    page.wait_for("undo.disabled && time.textContent == '1.000 s'");
    page.press(&[".", ".", "."]);
    page.wait_for("real('m.x') == 22");
    folder.write("scene.ron", format!("{SUM}\n"));
    page.wait_for("!undo.disabled && real('m.x') == 22");
    assert_eq!(page.download("#save-log", "scene.inputs.ron"), log);
    page.close();
}

#[test]
fn a_question_that_a_release_brings_up_is_like_the_first() {
    let Some((_running, mut page)) = example("ask", &["--speed", "4"]) else { return };
    page.wait_for("!ask.hidden");
    page.evaluate("Object.assign(speed, {value: '0.125'}).onchange()");
    page.enter(&in_row("lamp.value", "input"), "1");
    page.wait_for("ask.hidden && row('lamp.value').matches('.overridden') && parseFloat(time.textContent) > 2.05");
    page.click("#release-all");
    page.wait_for("!ask.hidden && words('#state') == 'Waiting for your answer' && play.textContent == 'Pause'");
    let asked = page.evaluate("parseFloat(words('#ask-title').split(' at ')[1])");
    page.click("#play");
    page.wait_for("play.textContent == 'Play'");
    page.click("#claims button");
    page.wait_for(&format!("ask.hidden && Math.abs(parseFloat(time.textContent) - {asked}) < 0.04"));
    page.close();
}

#[test]
fn a_pad_stays_in_its_range_and_a_handle_in_its_view() {
    let folder =
        Folder::with(r#"Scene(clock: (step: 1), agents: {"v": Variable(value: [0, 0], range: (-2, 2), editor: Pad)})"#);
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--paused"])) else { return };
    let pad = page.centre(".pad");
    page.drag(pad, [-500.0, 500.0]);
    page.wait_for("all('#inspector [data-actuator] [type=text]').map((it) => it.value).join() == '-2,-2'");
    page.close();

    let Some((_running, mut page)) = example("reach", &["--paused"]) else { return };
    let (handle, [_, top, _, height]) = (page.centre(".handle"), page.bounds("#pictures canvas"));
    page.drag(handle, [0.0, height]);
    eventually("it was at the lower edge", || (page.centre(".handle")[1] - (top + height - 8.0)).abs() < 2.0);
    page.close();
}

#[test]
fn a_reset_takes_away_the_notices_of_a_failure() {
    let folder = Folder::with(
        r#"Scene(clock: (step: 1), agents: {"a": Variable(value: 1.5), "b": Variable}, links: [(from: "a.value", to: "b.value", map: "ln(x - t)")])"#,
    );
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--paused"])) else { return };
    page.press(&[".", "."]);
    page.enter(&in_row("a.value", "input"), "-1");
    page.wait_for("all('.notice').length == 2");
    page.click("#reset");
    page.wait_for("!one('.notice')");
    page.close();
}
