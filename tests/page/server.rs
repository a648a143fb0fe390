//! The page's server, with no browser.

use std::net::TcpListener;

use serde_json::{Value, json};
use tungstenite::Message;

use super::http::{authority, get, port};
use super::tab::{Tab, edit};
use crate::harness::*;

fn pendulum() -> (Running, String) {
    serve(spam(&["--no-open", "--port", "0"]).current_dir(std::env::temp_dir()))
}

#[test]
fn a_busy_default_port_gives_way_to_another_and_no_browser_is_needed() {
    let _default = TcpListener::bind("127.0.0.1:7726");
    let mut command = spam(&["play", "examples/figure2.ron"]);
    // Where there is always a screen, a test should open no window on it.
    command.args(cfg!(any(windows, target_os = "macos")).then_some("--no-open"));
    let (_running, host) = serve(
        ["DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "WSL_DISTRO_NAME"]
            .iter()
            .fold(&mut command, |command, name| command.env_remove(name)),
    );
    assert!(authority(&host) != "127.0.0.1:7726" && get(&host, "") == 200);
    Outcome::of(&mut spam(&["--no-open", "--port", port(&host)])).assert_ended(2, &["cannot listen", port(&host)]);
}

fn time(seen: &Value) -> f64 {
    seen["status"]["time"].as_f64().unwrap_or(0.0)
}

#[test]
fn every_file_that_the_page_has_is_served() {
    let (_running, host) = pendulum();
    for folder in ["base", "shell", "editing", "graph", "inspector", "time", "viewport"] {
        let own = |ending| files(&format!("spam-gurn/page/{folder}"), ending);
        for file in [own("js"), own("css")].concat().iter().filter(|file| !file.ends_with("protocol.js")) {
            let path = format!("{folder}/{}", file.file_name().unwrap().display());
            assert_eq!(get(&host, &path), 200, "{path}");
        }
    }
}

#[test]
fn pause_step_reset_and_speed() {
    let (_running, host) = pendulum();
    let mut tab = Tab::open(&host);
    assert_eq!(time(tab.ask([json!("Pause"), json!("Reset")])), 0.0);
    assert_eq!((time(tab.step(3)), &tab.seen["status"]["playing"]), (0.025, &json!(false)));
    tab.send(json!("Play"));
    tab.until(|seen| time(seen) > 100.0);
}

#[test]
fn it_says_so_when_it_cannot_keep_up_but_not_when_it_is_unpaced() {
    let (_running, host) = pendulum();
    let mut tab = Tab::open(&host);
    tab.send(json!({"Speed": 1e6}));
    tab.until(|seen| seen["status"]["behind"] == true);
    tab.send(json!({"Speed": null}));
    tab.until(|seen| seen["status"]["behind"] == false && seen["status"]["speed"].is_null());
}

#[test]
fn a_tab_that_reads_nothing_or_talks_nonsense_holds_up_nobody() {
    let wide = format!(
        r#"Scene(clock: (step: 0.001), agents: {{"v": Ode(states: {{"x": (start: {0:?}, rate: "-x")}})}})"#,
        [0.3; 256]
    );
    let folder = Folder::with(wide);
    let (_running, host) = serve(&mut folder.command("play", &["--no-open", "--port", "0"]));
    let (mut stuck, mut watching) = (Tab::open(&host), Tab::open(&host));
    let texts = [
        json!({"Speed": "high"}),
        json!({"Watch": {"file": "scene.ron"}}),
        edit("v.x", "x".repeat(70_000)),
        json!([[[]]]),
    ];
    let nonsense =
        texts.map(|it| Message::text(it.to_string())).into_iter().chain([Message::binary(vec![1]), Message::text("{")]);
    for message in nonsense {
        let mut tab = Tab::open(&host);
        tab.socket.send(message).ok();
        assert!((0..10).any(|_| tab.socket.read().is_err()), "its connection is still open");
    }
    watching.until(|seen| {
        stuck.send(json!({"Watch": stuck.watch}));
        time(seen) > 2.0
    });
}

#[test]
fn requests_that_make_no_sense_change_nothing_and_reach_no_file() {
    let folder = Folder::with(r#"Scene(clock: (step: 0.1), agents: {"v": Variable(value: 3)}, record: ["v.value"])"#);
    folder.write("other.ron", "Scene(clock: (step: 1), agents: {})");
    let (_running, mut tab) = Tab::on(&folder, &[]);
    for (request, says) in [(edit("v.vaule", 1), "did you mean `value`"), (edit("v.value", "1"), "is not of type real")]
    {
        assert!(tab.ask([request])["refusal"].as_str().unwrap().contains(says));
    }
    let axis = json!({"from": 1e308, "span": -1e308, "width": 1e300, "follows": true, "pointer": -1e308});
    let far = json!({"first": u64::MAX, "count": u64::MAX});
    tab.watch =
        json!({"inspector": far, "timeline": far, "plots": ["v.value", "no.such"], "shows_plots": true, "axis": axis});
    let files = ["other.ron", "../other.ron", "worlds/duel.ron", "/etc/passwd"].map(|name| json!({"Open": name}));
    tab.ask(files.into_iter().chain([
        json!({"Seek": 1e308}),
        json!({"Seek": -1e308}),
        json!({"Speed": -1}),
        json!({"Drag": {"picture": 9, "handle": "h", "at": [0, 0, 0]}}),
        json!({"Choose": {"actuator": "v.value", "choice": 4}}),
        json!({"Answer": {"question": 1, "weights": [], "lasts": true}}),
        json!({"Operate": {"agent": 3, "operation": "Release"}}),
        json!({"Unpin": 2}),
        json!({"Key": "no.such"}),
        json!({"Release": "no.such"}),
    ]));
    assert_eq!(
        tab.download(json!({"Export": {"actuators": ["v.value", "x"], "from": 1e308, "to": -1e308}})),
        "time,v.value\n"
    );
    // The loader takes its orders in turn, so those above have been passed over by now.
    tab.send(json!({"Open": null}));
    let seen = tab.until(|seen| seen["broadcast"]["scene"]["load"] != 1);
    assert_eq!((&seen["broadcast"]["scene"]["name"], &seen["status"]["inputs"]), (&json!("scene.ron"), &json!(0)));
}

#[test]
fn a_tab_that_closes_lets_go_of_the_bob() {
    let (_running, host) = pendulum();
    let (mut dragging, mut watching) = (Tab::open(&host), Tab::open(&host));
    let height = |seen: &Value| libm::cos(seen["values"][1]["value"].as_f64().unwrap_or(0.0)).abs();
    dragging.send(
        json!({"Operate": {"agent": 0, "operation": {"Grab": {"handle": "bob1", "at": [1, 0, 0], "shift": false}}}}),
    );
    assert_eq!(watching.until(|seen| height(seen) < 1e-9)["rows"]["rows"][1]["name"], "p.angle1");
    drop(dragging);
    watching.until(|seen| height(seen) > 0.3);
}

#[test]
fn after_a_failure_the_last_good_instant_can_be_seen_and_mended() {
    let folder = Folder::with(
        r#"Scene(clock: (step: 0.1), agents: {"a": Variable(value: 0.2), "b": Variable}, links: [(from: "a.value", to: "b.value", map: "ln(x - t)")])"#,
    );
    let (_running, mut tab) = Tab::on(&folder, &[]);
    assert!(tab.step(5)["status"]["failure"].as_str().unwrap().contains("failed at 0.2 s"));
    assert_eq!((tab.time(), tab.value("b.value")), (0.1, &json!(libm::log(0.1))));

    assert!(tab.ask([edit("a.value", -1)])["refusal"].as_str().unwrap().contains("failed at 0.1 s"));
    assert_eq!((tab.value("a.value"), &tab.seen["status"]["inputs"]), (&json!(0.2), &json!(0)));
    tab.ask([edit("a.value", 9)]);
    assert!(tab.step(5)["status"]["failure"].is_null() && tab.time() == 0.6);
}

#[test]
fn every_example_in_the_gallery_opens_from_any_folder_and_the_own_scene_again() {
    let folder = Folder::with("Scene(clock: (step: 1), agents: {})");
    let (_running, mut tab) = Tab::on(&folder, &[]);
    let listed = tab.until(|seen| seen["broadcast"].is_object())["broadcast"]["scene"]["examples"].clone();
    let mut names: Vec<_> = listed.as_array().unwrap().iter().map(|entry| entry[0].as_str().unwrap()).collect();
    for name in names.iter().map(Some).chain([None]) {
        tab.send(json!({"Open": name}));
        tab.until(|seen| {
            seen["broadcast"]["scene"]["name"] == *name.unwrap_or(&"scene.ron")
                || seen["broadcast"]["load_error"].is_string()
        });
        let seen = tab.step(2);
        assert!(
            seen["broadcast"]["load_error"].is_null() && seen["status"]["failure"].is_null() && time(seen) > 0.0,
            "{name:?}: {} {}",
            seen["status"],
            seen["broadcast"]["load_error"]
        );
    }
    names.extend(["gauge.ron", "lag.ron"]);
    assert!(files("examples", "ron").iter().all(|file| names.iter().any(|name| file.ends_with(name))));
}

#[cfg(unix)]
#[test]
fn it_outlives_an_fmu_that_crashes_and_shows_the_failure() {
    use crate::fmu::{Quirk, Spring};

    let folder = Spring::new(2, "CoSimulation").alone("stop: 1, step: 0.25", &Quirk::Crashes.from(0.75), &["x"]);
    let (_running, mut tab) = Tab::on(&folder, &[]);
    let failure = tab.step(4)["status"]["failure"].as_str().unwrap().to_string();
    assert!(failure.contains("agent `s` failed at 0.75 s") && failure.contains("has crashed"), "{failure}");
    assert!(tab.ask([json!("Reset")])["status"]["failure"].is_null() && tab.time() == 0.0);
}
