//! What plots, readouts and the timeline say, in headless Chromium. The truth is `spam run`.

use serde_json::json;

use super::chromium::{Chromium, example, in_row};
use super::tab::Tab;
use crate::fmu::Probe;
use crate::harness::*;

const ENDED: &str = "words('#state') == 'The run has ended'";

fn run(name: &str, flags: &[&str]) -> Outcome {
    Outcome::of(spam(&["run", &format!("examples/{name}.ron")]).args(flags)).succeeded()
}

impl Chromium {
    /// Points at the plots, and waits until the readout of an actuator is the `column` of `spam run` at the time that is shown.
    #[track_caller]
    fn reads_as_run(&mut self, scene: &str, actuator: &str, time: f64, stop: f64) {
        let point = self.at_time(".plot canvas", time, [0.0, stop]);
        self.mouse("Moved", point);
        self.wait_for(&format!("Math.abs(words('#pointed').match(/[\\d.]+/) - {time}) < 0.006"));
        let shown = self.evaluate("words('#pointed').match(/[\\d.]+/)[0]").as_str().unwrap().to_string();
        let flags = ["--set", &format!("clock.stop={shown}"), "--set", &format!("record=[{actuator:?}]")];
        let value = run(scene, &flags).rows().last().unwrap()[1];
        let readout = format!("words(`.entry [title='{actuator}'] + output`)");
        self.wait_for(&format!(
            "Math.abs({readout}.replaceAll('−', '-').split(' ')[0] - {value}) <= 1e-4 * Math.abs({value}) + 1e-8"
        ));
    }
}

#[test]
fn a_late_plot_is_filled_in_for_the_whole_run() {
    let Some((_running, mut page)) = example("pid", &["--speed", "max", "--set", r#"record=["plant.x"]"#]) else {
        return;
    };
    page.wait_for(ENDED);
    let point = page.at_time("#ruler", 1.0, [0.0, 3.0]);
    page.click_at(point);
    page.click(&in_row("pid.error", ".plot"));
    page.reads_as_run("pid", "pid.error", 2.5, 3.0);
    assert_eq!(page.download("#export", "pid.csv"), run("pid", &["--set", r#"record=["plant.x", "pid.error"]"#]).out);
    page.wait_for("!one('.partial') && Math.abs(parseFloat(time.textContent) - 1) < 0.06");
    page.close();
}

#[test]
fn what_is_not_known_is_marked_and_reads_as_a_dash() {
    let folder = Probe::new(2)
        .scene(r#"clock: (stop: 4, step: 1), agents: {"tank": Fmu(file: "p.fmu", params: {"u": 2})}, record: []"#);
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--speed", "max"])) else { return };
    page.wait_for(ENDED);
    page.click(&in_row("tank.x", ".plot"));
    let point = page.at_time(".plot canvas", 2.0, [0.0, 4.0]);
    page.mouse("Moved", point);
    page.wait_for("words('#pointed') != '' && readouts() == '–' && one('.plot.partial') !== null");
    page.click("#run-again");
    page.wait_for("!one('.partial')");
    assert_eq!(page.download("#export", "scene.csv"), folder.call("run", &["--set", r#"record=["tank.x"]"#]).out);
    page.close();
}

#[test]
fn the_readout_is_the_value_at_the_time_shown_and_the_keyboard_moves_it() {
    let Some((_running, mut page)) = example("pid", &["--speed", "max"]) else { return };
    page.wait_for(ENDED);
    for (actuator, time) in [("pid.force", 0.08), ("pid.force", 0.135), ("plant.x", 0.325)] {
        page.reads_as_run("pid", actuator, time, 3.0);
    }
    page.mouse("Moved", [0.0, 0.0]);
    page.press(&["[", "["]);
    page.wait_for("!pointer.hidden && words('#pointed').match(/[\\d.]+/) < 3");
    page.close();
}

#[test]
fn warps_are_there_whenever_the_timeline_is_opened_and_say_what_they_are() {
    let (_running, address) =
        serve(&mut spam(&["play", "examples/dead-man.ron", "--no-open", "--port", "0", "--speed", "max"]));
    let mut tab = Tab::open(&address);
    tab.until(|seen| seen["status"]["finished"] == true);
    let warps = run("dead-man", &["--set", r#"record=["timewarp-b/host.warps"]"#]).rows().last().unwrap()[1];
    assert!(warps > 0.0);
    tab.watch = json!({"timeline": {"first": 0, "count": 9}, "query": "timewarp-b", "axis": {"from": 0, "span": 6, "width": 600}});
    for requests in [vec![], vec![json!({"Seek": 0.5})]] {
        let lanes = tab.ask(requests)["timeline"]["lanes"].as_array().unwrap();
        let lane = lanes.iter().find(|lane| lane["kind"] == "warps").unwrap();
        assert_eq!(lane["ticks"].as_array().unwrap().len() as f64, warps, "{lane}");
    }
    tab.watch["axis"]["pointer"] = json!(1.93);
    assert!(
        tab.ask([])["timeline"].to_string().contains("a warp at 1.9300 s, back to 1.0"),
        "{}",
        tab.seen["timeline"]
    );
    tab.watch["axis"]["pointer"] = json!(2);
    let said = tab.ask([])["timeline"].to_string();
    assert!(said.matches("bytes for duel").count() > 1 && !said.contains("Packet"), "{said}");
}

#[test]
fn a_smooth_value_is_drawn_smooth_and_an_endless_window_has_no_number() {
    let (_running, address) =
        serve(&mut spam(&["play", "examples/staged.ron", "--no-open", "--port", "0", "--paused"]));
    let mut tab = Tab::open(&address);
    tab.watch = json!({"plots": ["bow.value"], "shows_plots": true, "axis": {"from": 3, "span": 1, "width": 1000}});
    let curve = &tab.step(120)["plots"]["curves"][0];
    let numbers =
        |list: &str| curve[list].as_array().unwrap().iter().map(|it| it.as_f64().unwrap()).collect::<Vec<_>>();
    let flags = ["--set", "clock.record_every=0.0001", "--set", "clock.stop=4.5", "--set", r#"record=["bow.value"]"#];
    let rows = run("staged", &flags).rows();
    let (places, heights) = (numbers("places"), numbers("heights"));
    assert!(places.len() > 24);
    for (places, heights) in places.windows(2).zip(heights.windows(2)) {
        for (place, height) in
            [(places[0], heights[0]), (places[0].midpoint(places[1]), heights[0].midpoint(heights[1]))]
        {
            let drawn = curve["low"].as_f64().unwrap() + height;
            assert!((drawn - rows[(30_000.0 + place) as usize][1]).abs() < 0.004, "{drawn} at {place}");
        }
    }
    tab.watch = json!({"timeline": {"first": 0, "count": 99}, "graph": {"all": true}, "axis": {"from": 0, "span": 9, "width": 900}});
    let seen = tab.ask([]);
    assert!(!format!("{}{}", seen["timeline"], seen["graph"]).contains("e21"));
}

#[test]
fn an_export_has_every_row_of_a_late_start_and_of_a_long_run() {
    for clock in ["start: 0.2, stop: 1, step: 0.1", "stop: 150, step: 0.001"] {
        let folder =
            Folder::with(format!(r#"Scene(clock: ({clock}), agents: {{"k": Keyframes(keys: [(0, 0), (150, 7)])}})"#));
        let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--speed", "max"])) else { return };
        page.wait_for(ENDED);
        assert!(page.download("#export", "scene.csv") == folder.call("run", &[]).succeeded().out, "{clock}");
        page.close();
    }
}

#[test]
fn digits_and_names_that_differ_are_shown_and_plots_outlast_a_reload() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 1, step: 1), record: [], agents: {"air": Ode(outputs: {
            "pressure_upstream_of_the_left_hand_valve_in_the_main_line": "101325 + t / 8",
            "pressure_upstream_of_the_right_hand_valve_in_the_main_line": "0"})})"#,
    );
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--speed", "max"])) else { return };
    page.click("#inspector .plot");
    page.wait_for("readouts() == '101325.125'");
    let is_whole = "(it) => it.scrollWidth <= it.clientWidth && it.getBoundingClientRect().right <= it.parentElement.getBoundingClientRect().right";
    page.wait_for(&format!(
        "['left', 'right'].every((side) => all('#inspector .name *').filter((it) => it.textContent.startsWith(side) && !it.firstElementChild).some({is_whole}))"
    ));
    page.reload();
    page.wait_for("readouts() == '101325.125'");
    page.close();
}

#[test]
fn the_next_example_starts_afresh() {
    let Some((_running, mut page)) = example("dead-man", &[]) else { return };
    page.enter("#search", "host");
    page.evaluate("inspector.scrollTo(0, 300)");
    page.click("#play");
    page.wait_for("play.textContent == 'Play' && inspector.scrollTop == 300");
    page.press(&["g"]);
    page.wait_for("gallery.open");
    page.evaluate("all('.card').find((it) => it.textContent.startsWith('pendulum')).click()");
    page.wait_for("document.title.startsWith('pendulum') && search.value == '' && inspector.scrollTop == 0 && play.textContent == 'Pause'");
    page.close();
}
