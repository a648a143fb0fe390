//! The guide's recipe.

use serde_json::json;

use super::ports::free_port;
use crate::harness::*;
use crate::page::chromium::Chromium;
use crate::page::tab::Tab;

#[test]
fn two_people_push_one_pendulum() {
    let port = free_port();
    let play = |host: &str, field: &str| {
        let (scene, network) =
            (format!("examples/zenoh/pendulum-{host}.ron"), format!(r#"net.{field}=["tcp/127.0.0.1:{port}"]"#));
        serve(&mut spam(&["play", &scene, "--no-open", "--port", "0", "--set", &network]))
    };
    let (_a, first) = play("a", "listen");
    let Some(mut page) = Chromium::open(&first) else { return };
    page.wait_for(
        "document.body.innerText.includes('Waiting for 1 peer.') && document.getElementById('play').disabled",
    );
    page.wait_for("real('a.p.angle1') == 0.3");
    let (_b, second) = play("b", "connect");
    page.wait_for("!document.body.innerText.includes('Waiting for')");

    // Each tab shows the torque that its host has confirmed, while the other's person pushes.
    for (pusher, watcher, host, key, torque) in [(&first, &second, "b", "a", -8.0), (&second, &first, "a", "d", 8.0)] {
        let (mut tab, actuator) = (Tab::open(watcher), format!("{host}.confirmed.p.torque1"));
        tab.watch["query"] = json!(actuator);
        page.visit(pusher);
        eventually("the push is seen", || {
            page.press(&[key]);
            let now = tab.until(|seen| seen["values"].is_array())["status"]["time"].clone();
            tab.until(|seen| seen["status"]["time"] != now);
            tab.value(&actuator) == torque
        });
        tab.send(json!("Pause"));
        assert!(tab.until(|seen| seen["refusal"].is_string())["status"]["playing"] == true);
    }
    page.close();
}
