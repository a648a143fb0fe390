//! Who is answered, and what the page may write.

use tungstenite::{Error, Message};

use super::chromium::Chromium;
use super::http::{authority, get, port, secret, status_of, upload};
use super::tab::Tab;
use crate::fmu::Probe;
use crate::harness::*;

const EMPTY: &str = "Scene(clock: (stop: 2, step: 1), agents: {})";
const UPGRADE: &str = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";

fn play(folder: &Folder) -> (Running, String) {
    serve(&mut folder.command("play", &["--no-open", "--port", "0", "--paused"]))
}

#[test]
fn only_the_page_s_own_host_and_origin_are_answered() {
    let (_running, address) = play(&Folder::with(EMPTY));
    let (host, port) = (authority(&address), port(&address));
    let cases = [
        ("", format!("Host: {host}"), 200),
        ("main.js", format!("Host: localhost:{port}"), 200),
        ("../Cargo.toml", format!("Host: {host}"), 404),
        ("", format!("Host: other.example:{port}"), 403),
        ("", format!("Host: localhost.other.example:{port}"), 403),
        ("socket", format!("Host: {host}\r\nOrigin: http://{host}\r\n{UPGRADE}"), 101),
        ("socket", format!("Host: localhost:9\r\nOrigin: http://localhost:9\r\n{UPGRADE}"), 101),
        ("socket", format!("Host: {host}\r\nOrigin: http://other.example\r\n{UPGRADE}"), 403),
        ("socket", format!("Host: {host}\r\nOrigin: http://localhost:1\r\n{UPGRADE}"), 403),
        ("socket", format!("Host: {host}\r\nOrigin: null\r\n{UPGRADE}"), 403),
    ];
    for (file, headers, status) in cases {
        assert_eq!(
            status_of(&address, &format!("GET /{}/{file}", secret(&address)), &headers, &[]),
            status,
            "{headers}"
        );
    }
}

#[test]
fn nothing_is_answered_without_the_secret_which_is_new_at_each_start() {
    let folder = Folder::with(EMPTY);
    let ((_running, address), (_other, other)) = (play(&folder), play(&folder));
    let (headers, own) = (format!("Host: {}\r\n{UPGRADE}", authority(&address)), secret(&address));
    for start in ["", "/", &format!("/{}", secret(&other)), &format!("/{}", &own[..31]), &format!("/x/../{own}")] {
        for request in [format!("GET {start}/"), format!("GET {start}/socket"), format!("PUT {start}/files/a.csv")] {
            assert_eq!(status_of(&address, &request, &headers, b"t,x"), 403, "{request}");
        }
    }
    assert_eq!((get(&address, ""), folder.names()), (200, ["scene.ron".into()].into()));
}

/// Other users of the machine can read a command line.
#[cfg(target_os = "linux")]
#[test]
fn the_browser_is_started_with_an_address_that_serves_once() {
    use std::os::unix::fs::PermissionsExt;

    let folder = Folder::with(EMPTY);
    let browser = folder.0.path().join("browser");
    folder.write("browser", "#!/bin/sh\necho \"$1\" > partial && mv partial opened\n");
    std::fs::set_permissions(&browser, PermissionsExt::from_mode(0o700)).unwrap();
    let (_running, address) = serve(folder.command("play", &["--port", "0"]).env("BROWSER", browser));
    eventually("the browser was started", || folder.names().contains("opened"));
    let opened = folder.read("opened");
    let (ticket, host) = (opened.trim().rsplit('/').next().unwrap(), format!("Host: {}", authority(&address)));
    assert!(!opened.contains(secret(&address)));
    assert_eq!([(); 2].map(|()| status_of(&address, &format!("GET /{ticket}"), &host, &[])), [307, 403]);
}

#[test]
fn a_close_is_answered() {
    let (_running, mut tab) = Tab::on(&Folder::with(EMPTY), &[]);
    tab.socket.close(None).unwrap();
    while !matches!(tab.socket.read().unwrap(), Message::Close(_)) {}
    assert!(matches!(tab.socket.read(), Err(Error::ConnectionClosed)));
}

#[test]
fn files_are_written_only_in_the_scene_s_folder_and_over_no_other() {
    let folder = Folder::with("");
    std::fs::create_dir(folder.0.path().join("inner")).unwrap();
    folder.write("inner/scene.ron", EMPTY);
    folder.write("inner/log.csv", "mine");
    let (_running, address) =
        serve(spam(&["play", "inner/scene.ron", "--no-open", "--port", "0"]).current_dir(folder.0.path()));
    let outside = folder.0.path().join("out").display().to_string();
    let mut tab = Tab::open(&address);
    for name in ["../out", "..\\out", &outside, ".hidden"] {
        upload(
            &address,
            &format!("{}.csv", name.replace('/', "%2F").replace('\\', "%5C").replace(' ', "%20")),
            b"t,x\n0,1\n",
        );
        assert!(tab.author(serde_json::json!({"Save": name})).unwrap().contains("plain name"));
    }
    ["run.sh", "plant.fmu", "log.csv"].into_iter().for_each(|name| upload(&address, name, b"t,x\n0,1\n"));
    let inner = std::fs::read_dir(folder.0.path().join("inner")).unwrap().count();
    assert_eq!((folder.names().len(), inner), (2, 3));
    assert_eq!([folder.read("inner/log.csv"), folder.read("inner/log-2.csv")], ["mine", "t,x\n0,1\n"]);
}

#[test]
fn a_dropped_fmu_runs_only_after_a_yes() {
    let (folder, downloads) = (Folder::with(EMPTY), Probe::new(2).scene("clock: (step: 1), agents: {}"));
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--paused"])) else { return };
    page.drop_file(&downloads.0.path().join("p.fmu"));
    page.choose("#question[open]", "Cancel");
    page.drop_file(&downloads.0.path().join("p.fmu"));
    page.wait_for("question.open && words('#question-title') == 'Run the code in p.fmu?'");
    assert_eq!(folder.names().len(), 1);
    page.choose("#question", "Add and run it");
    page.wait_for("real('p.x') == 0");
    page.save();
    assert_eq!(folder.read("scene.ron"), EMPTY.replace("{}", r#"{"p": Fmu(file: "p.fmu")}"#));
    assert_eq!(folder.bytes("p.fmu"), downloads.bytes("p.fmu"));
    page.close();
}
