//! Each kind of steering, in headless Chromium.

use serde_json::json;

use super::chromium::Chromium;
use super::http::Forward;
use super::tab::Tab;
use crate::fmu::Probe;
use crate::harness::*;

const RAMP: &str =
    r#"Scene(clock: (stop: 50, step: 0.5), record: ["k.value"], agents: {"k": Keyframes(keys: [(0, 0), (50, 100)])})"#;

#[test]
fn keys_alone_play_pause_step_scrub_search_and_edit() {
    let folder = Folder::with(RAMP);
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--paused"])) else {
        return;
    };
    page.press(&[".", ".", ".", ",", "+"]);
    page.wait_for("time.textContent == '1.000 s' && real('k.value') == 2 && speed.value == '2'");
    page.press(&[" "]);
    page.wait_for("real('k.value') > 4");
    page.press(&[" ", "r"]);
    page.wait_for("play.textContent == 'Play' && real('k.value') == 0");
    page.press(&["/", "k", "Tab", "Tab", "Tab", "Tab", "Tab", "7", "Enter", "Escape", "."]);
    page.wait_for("time.textContent == '0.500 s' && real('k.value') == 7 && row('k.value').matches('.overridden')");
    page.evaluate("scrub.focus()");
    page.press(&["Home"]);
    page.wait_for("time.textContent == '0.000 s'");
    page.close();
}

#[test]
fn the_bar_and_the_ruler_scrub_and_what_lies_ahead_can_be_forgotten() {
    let folder = Folder::with(RAMP);
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--speed", "max"])) else {
        return;
    };
    page.wait_for("play.textContent == 'Replay'");
    page.click("#scrub");
    page.wait_for("time.textContent == '25.000 s' && real('k.value') == 50");
    page.enter("#inspector input", "-1");
    page.wait_for("row('k.value').matches('.overridden')");
    let [left, top, width, _] = page.bounds("#ruler");
    page.drag([left + 0.1 * width, top + 9.0], [0.1 * width, 0.0]);
    page.wait_for("real('k.value') == 20 && cut.textContent == 'Forget 1 input ahead'");
    page.click("#cut");
    page.click("#play");
    page.wait_for("play.textContent == 'Replay' && real('k.value') == 100");
    page.close();
}

#[test]
fn it_names_an_agent_that_cannot_rewind_and_says_when_it_cannot_keep_up() {
    let folder = Probe::new(2).scene(r#"clock: (step: 1e-6), agents: {"tank": Fmu(file: "p.fmu")}"#);
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--speed", "1000"])) else { return };
    page.wait_for("scrub.hidden && words('#no-history').includes('`tank` cannot rewind')");
    page.wait_for("words('#state').includes('cannot keep up') && speed.value == '1000'");
    page.close();
}

#[test]
fn a_question_pauses_the_run_and_is_answered_by_a_pick_and_by_a_blend() {
    let mut command = spam(&["play", "examples/ask.ron", "--speed", "max"]);
    command.args(["--set", "left.keys=[(0, [1, 0])]", "--set", "right.keys=[(0, [5, 0])]", "--set", "clock.stop=4"]);
    let Some((_running, mut page)) = Chromium::on(&mut command) else { return };
    page.wait_for("words('#ask-title') == 'Who is to have lamp.value at 2 s?' && time.textContent == '1.967 s'");
    page.wait_for("document.activeElement == ask");
    page.click("#once");
    page.click("#claims .line:last-child button");
    page.wait_for("words('#ask-title').includes('2.0333') && real('lamp.value') == 5");
    page.click("#lasts");
    page.evaluate("all('#claims input').forEach((slider, index) => (slider.value = [0.75, 0.25][index]))");
    page.click("#mix");
    page.wait_for("ask.hidden && time.textContent == '4.000 s' && real('lamp.value') == 2");
    page.close();
}

#[test]
fn a_saved_file_is_reloaded_and_one_with_an_error_leaves_the_last_good_scene() {
    let folder = Folder::with(r#"Scene(clock: (step: 0.1), agents: {"in": Scene(file: "inner.ron")})"#);
    let inner = |agent| format!("Scene(clock: (step: 0.1), agents: {{\n\"v\": {agent},\n}})");
    folder.write("inner.ron", inner("Variable(value: 1)"));
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &[])) else { return };
    folder.write("inner.ron", inner("Variable(valeu: 22)"));
    page.wait_for("/inner.ron:2:15[^]*valeu: 22[^]*did you mean `value`/.test(words('.notice.alarm'))");
    let time = page.evaluate("time.textContent");
    page.wait_for(&format!("real('in.v.value') == 1 && parseFloat(time.textContent) > parseFloat({time})"));
    folder.write("inner.ron", inner("Variable(value: 333)"));
    page.wait_for("real('in.v.value') == 333 && !one('.notice')");

    page.press(&["g"]);
    page.wait_for("gallery.open && words('.card b') == 'scene.ron'");
    page.evaluate("all('.card').find((it) => it.textContent.startsWith('flying-tank')).click()");
    page.wait_for("document.title == 'flying-tank.ron · SPAM' && all('#pictures figure').length == 4 && !gallery.open");
    page.close();
}

#[test]
fn two_tabs_show_one_run_and_one_on_a_forwarded_port_that_is_cut_off_says_so_and_comes_back() {
    let folder = Folder::with(RAMP);
    let (_running, host) = serve(&mut folder.command("play", &["--no-open", "--port", "0", "--paused"]));
    let forward = Forward::to(&host);
    let (Some(mut page), mut other) = (Chromium::open(&forward.address), Tab::open(&host)) else { return };
    other.step(3);
    page.wait_for("real('k.value') == 3");
    page.click("#step");
    other.until(|seen| seen["status"]["time"] == 2.0);
    assert!(page.errors.is_empty(), "{:?}", page.errors);

    forward.set_up(false);
    page.wait_for("words('.notice')?.includes('connection is lost')");
    other.ask([json!("Reset")]);
    forward.set_up(true);
    page.wait_for("!one('.notice') && real('k.value') == 0");
    // The browser itself logs each attempt that fails.
    page.errors.retain(|error| error["params"]["entry"]["source"] != "network");
    page.close();
}

#[test]
fn a_field_is_entered_and_nudged_with_all_its_digits_and_arrows_scrub_by_whole_cycles() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 3, step: 1), agents: {"v": Variable(value: [0.5, 1234.5678, 0], range: (0, 0.9))})"#,
    );
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--speed", "max"])) else { return };
    page.wait_for("time.textContent == '3.000 s' && all('[data-actuator] [type=text]').length == 3");
    page.evaluate("scrub.focus()");
    page.press(&["ArrowLeft"]);
    page.wait_for("time.textContent == '2.000 s'");
    page.evaluate("all('[data-actuator] [type=text]')[1].focus()");
    page.press(&["Enter"]);
    page.evaluate("all('[data-actuator] [type=text]')[0].focus()");
    for nudged in ["0.501", "0.502"] {
        page.press(&["ArrowUp"]);
        page.wait_for(&format!("document.activeElement.value == '{nudged}'"));
    }
    let log = page.download("#save-log", "scene.inputs.ron");
    assert!(log.contains("0.502, 1234.5678, 0"), "{log}");
    page.close();
}

#[test]
fn a_loop_that_cannot_be_solved_is_shown_with_its_disagreement() {
    let folder = Folder::with(
        r#"Scene(
            clock: (step: 1),
            agents: {"a": Variable, "b": Variable},
            links: [(from: "a.value", to: "b.value"), (from: "b.value", to: "a.value", map: "x + 1", during: (2, 9))],
        )"#,
    );
    let (_running, mut tab) = Tab::on(&folder, &[]);
    let status = tab.step(3)["status"].to_string();
    assert!(status.contains("a.value → b.value") && status.contains("disagree"), "{status}");
}
