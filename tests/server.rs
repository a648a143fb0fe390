//! The page's server, with no browser.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};
use tungstenite::WebSocket;

use crate::harness::*;

fn pendulum() -> (Running, String) {
    serve(spam(&["--no-open", "--port", "0"]).current_dir(std::env::temp_dir()))
}

fn status_of(host: &str, path: &str, headers: &str) -> String {
    let mut stream = TcpStream::connect(host).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
    BufReader::new(stream).lines().next().unwrap().unwrap()[9..12].into()
}

struct Tab(WebSocket<TcpStream>);

impl Tab {
    fn open(host: &str) -> Self {
        let stream = TcpStream::connect(host).unwrap();
        stream.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
        Self(tungstenite::client(format!("ws://{host}/socket"), stream).unwrap().0)
    }

    fn send(&mut self, request: Value) {
        self.0.send(request.to_string().into()).unwrap();
    }

    /// The first status of which `is_so` holds.
    #[track_caller]
    fn until(&mut self, mut is_so: impl FnMut(&Value) -> bool) -> Value {
        let mut status = Value::Null;
        eventually("the status was as expected", || {
            // Reading is quicker than the pause between two looks, so many are read at each.
            (0..1000).any(|_| {
                status = serde_json::from_slice::<Value>(&self.0.read().unwrap().into_data()).unwrap()["status"].take();
                !status.is_null() && is_so(&status)
            })
        });
        status
    }
}

fn time(status: &Value) -> f64 {
    status["time"].as_f64().unwrap()
}

#[test]
fn only_the_page_s_own_host_and_origin_are_answered() {
    let (_running, host) = pendulum();
    let (port, upgrade) = (
        &host[10..],
        "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==",
    );
    let cases = [
        ("/", format!("Host: {host}"), "200"),
        ("/main.js", format!("Host: localhost:{port}"), "200"),
        ("/../Cargo.toml", format!("Host: {host}"), "404"),
        ("/", format!("Host: other.example:{port}"), "403"),
        ("/", format!("Host: localhost.other.example:{port}"), "403"),
        ("/socket", format!("Host: {host}\r\nOrigin: http://{host}\r\n{upgrade}"), "101"),
        ("/socket", format!("Host: {host}\r\nOrigin: http://other.example\r\n{upgrade}"), "403"),
        ("/socket", format!("Host: {host}\r\nOrigin: http://localhost:1\r\n{upgrade}"), "403"),
        ("/socket", format!("Host: {host}\r\nOrigin: null\r\n{upgrade}"), "403"),
    ];
    cases.iter().for_each(|(path, headers, status)| assert_eq!(status_of(&host, path, headers), *status, "{headers}"));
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
    assert!(host != "127.0.0.1:7726" && status_of(&host, "/", &format!("Host: {host}")) == "200");
    Outcome::of(&mut spam(&["--no-open", "--port", &host[10..]])).assert_ended(2, &["cannot listen", &host[10..]]);
}

#[test]
fn pause_step_reset_and_speed() {
    let (_running, host) = pendulum();
    let mut tab = Tab::open(&host);
    [json!("Pause"), json!("Reset")].into_iter().for_each(|request| tab.send(request));
    assert_eq!(time(&tab.until(|status| status["run"] == 1)), 0.0);
    (0..3).for_each(|_| tab.send(json!("Step")));
    tab.send(json!({"Speed": 4.0}));
    let status = tab.until(|status| status["speed"] == 4.0);
    assert_eq!((time(&status), &status["playing"]), (0.025, &json!(false)));
    tab.send(json!("Play"));
    tab.until(|status| time(status) > 1.0);
}

#[test]
fn a_tab_that_reads_nothing_or_talks_nonsense_holds_up_nobody() {
    // Wide rows, so that the stuck tab's buffers fill.
    let wide = format!(
        r#"Scene(clock: (step: 0.001), agents: {{"v": Variable(value: {:?})}}, record: ["v.value"])"#,
        [0.123_456_789_012_345_67; 32]
    );
    let folder = Folder::with(wide);
    let (_running, host) = serve(&mut folder.command("play", &["--no-open", "--port", "0"]));
    let (_stuck, mut watching) = (Tab::open(&host), Tab::open(&host));
    for nonsense in [json!({"Speed": "high"}), json!("x".repeat(5000))] {
        let mut tab = Tab::open(&host);
        tab.send(nonsense);
        eventually("its connection was closed", || (0..100).any(|_| tab.0.read().is_err()));
    }
    watching.until(|status| time(status) > 3.0);
}

#[test]
fn a_tab_that_closes_lets_go_of_the_bob() {
    let (_running, host) = pendulum();
    let (mut dragging, mut watching) = (Tab::open(&host), Tab::open(&host));
    let height = |status: &Value| status["figure"][0][1].as_f64().unwrap();
    dragging.send(json!({"Gesture": {"Grab": {"bob": 1, "at": [1.0, 0.0]}}}));
    watching.until(|status| height(status).abs() < 1e-9);
    drop(dragging);
    watching.until(|status| height(status).abs() > 0.3);
}

#[test]
fn a_failure_is_shown_and_a_reset_clears_it() {
    let folder = Folder::with(
        r#"Scene(clock: (step: 0.1), agents: {"a": Variable, "b": Variable}, links: [(from: "a.value", to: "b.value", map: "ln(0.2 - t)")])"#,
    );
    let (_running, host) = serve(&mut folder.command("play", &["--no-open", "--port", "0"]));
    let mut tab = Tab::open(&host);
    assert!(tab.until(|status| status["failure"].is_string())["failure"].as_str().unwrap().contains("failed at 0.2 s"));
    [json!("Pause"), json!("Reset")].into_iter().for_each(|request| tab.send(request));
    assert!(tab.until(|status| status["run"] == 1)["failure"].is_null());
}
