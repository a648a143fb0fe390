//! Makes the pictures in `docs/`: `cargo test --test end_to_end screenshots -- --ignored`.

use base64::prelude::*;
use serde_json::json;

use super::chromium::Chromium;
use super::tab::Tab;
use crate::harness::*;

/// An example, the cycles to take, the colours, and what to click.
const PICTURES: [(&str, usize, &str, &[&str]); 7] = [
    ("character", 420, "light", &[]),
    ("pendulum", 1090, "dark", &[]),
    ("hand", 84, "dark", &["[data-actuator='index.value'] .name"]),
    ("flying-tank", 600, "light", &["#timeline-tab"]),
    ("shoot-out", 53, "dark", &["#timeline-tab"]),
    ("pid", 60, "light", &["[type=range][aria-label='pid.params.kp']"]),
    ("quarter-truck", 300, "light", &[".port.looped"]),
];

#[test]
#[ignore = "it writes to docs/"]
fn screenshots() {
    for (name, cycles, scheme, clicks) in PICTURES {
        let (_running, host) =
            serve(&mut spam(&["play", &format!("examples/{name}.ron"), "--no-open", "--port", "0", "--paused"]));
        let mut tab = Tab::open(&host);
        tab.step(cycles);
        tab.send(json!({"Speed": 1}));
        let mut page = Chromium::open(&host).expect("there is a browser");
        page.prefer(scheme);
        page.resize(1360, 840);
        page.wait_for("one('#plots output') !== null && speed.value == '1'");
        clicks.iter().for_each(|selector| page.click(selector));
        page.mouse("Moved", [0.0, 0.0]);
        std::thread::sleep(std::time::Duration::from_secs(2));
        let picture = BASE64_STANDARD.decode(page.call("Page.captureScreenshot", json!({}))["data"].as_str().unwrap());
        page.close();
        std::fs::write(root().join(format!("docs/{name}.png")), picture.unwrap()).unwrap();
    }
}
