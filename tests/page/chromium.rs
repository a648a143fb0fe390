//! A window of headless Chromium, with its own storage, driven over its DevTools protocol.

use std::io::Write;
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};
use tungstenite::WebSocket;

use super::browser::Browser;
use crate::harness::{Running, eventually, serve, spam};

/// For conditions. `paint` is the colour of the canvas at a point of the window.
const HELPERS: &str = r#"
    const one = (selector) => document.querySelector(selector), all = (selector) => [...document.querySelectorAll(selector)];
    const words = (selector) => one(selector)?.textContent, row = (name) => one(`#inspector [data-actuator="${name}"]`);
    const typed = (name) => row(name)?.querySelector("[type=text]").value, real = (name) => parseFloat(typed(name));
    const readouts = () => all('#plots output').map((it) => it.textContent).join();
    const waitFrames = async (count) => { while (count--) await new Promise(requestAnimationFrame); };
    const paint = (canvas, x, y) => {
        const box = canvas.getBoundingClientRect();
        return [...canvas.getContext("2d").getImageData(x - box.x, y - box.y, 1, 1).data];
    };"#;

pub(crate) struct Chromium {
    socket: WebSocket<TcpStream>,
    calls: u64,
    session: Option<Value>,
    /// Exceptions, and errors in the console.
    pub(crate) errors: Vec<Value>,
    /// The browser disposes of it when the socket closes.
    context: Value,
    _browser: Arc<Browser>,
}

pub(crate) fn example(name: &str, flags: &[&str]) -> Option<(Running, Chromium)> {
    Chromium::on(spam(&["play", &format!("examples/{name}.ron")]).args(flags))
}

/// The selector of a `part` of an actuator's row in the inspector.
pub(crate) fn in_row(actuator: &str, part: &str) -> String {
    format!("#inspector [data-actuator='{actuator}'] {part}")
}

/// The selector of what has this accessible name.
pub(crate) fn labelled(name: &str) -> String {
    format!("[aria-label={name:?}]")
}

impl Chromium {
    /// `None`, with a word to the user, if there is no browser.
    pub(crate) fn open(host: &str) -> Option<Self> {
        let Some(browser) = Browser::shared() else {
            // Written directly, since the test harness hides what `eprintln!` says in a test that passes.
            let test = std::thread::current().name().unwrap_or_default().to_string();
            writeln!(std::io::stderr(), "SKIPPED {test}: no Chromium was found on PATH, and SPAM_BROWSER is not set")
                .ok();
            return None;
        };
        let socket = browser.connect().expect("the browser answers");
        let mut page =
            Self { socket, calls: 0, session: None, errors: Vec::new(), context: Value::Null, _browser: browser };
        page.context =
            page.call("Target.createBrowserContext", json!({"disposeOnDetach": true}))["browserContextId"].take();
        let window = json!({"url": "about:blank", "browserContextId": page.context});
        let target = page.call("Target.createTarget", window)["targetId"].take();
        page.session =
            Some(page.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}))["sessionId"].take());
        for method in ["Runtime.enable", "Log.enable", "Page.enable"] {
            page.call(method, json!({}));
        }
        // The windows of other tests would take the focus.
        page.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
        page.call("Page.addScriptToEvaluateOnNewDocument", json!({"source": HELPERS}));
        page.resize(1280, 800);
        page.visit(host);
        Some(page)
    }

    /// Plays a scene with these arguments, and waits for the first frame.
    pub(crate) fn on(command: &mut Command) -> Option<(Running, Self)> {
        let (running, host) = serve(command.args(["--no-open", "--port", "0"]));
        let mut page = Self::open(&host)?;
        page.wait_for("inspector.querySelector('.row') !== null");
        Some((running, page))
    }

    /// An empty host is a blank page.
    pub(crate) fn visit(&mut self, host: &str) {
        let url = if host.is_empty() { "about:blank".into() } else { format!("http://{host}/") };
        self.call("Page.navigate", json!({"url": url}));
    }

    pub(crate) fn resize(&mut self, width: u32, height: u32) {
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", metrics);
    }

    /// `light` or `dark`, as the system would have it.
    pub(crate) fn prefer(&mut self, scheme: &str) {
        self.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    pub(crate) fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": params});
        self.session.iter().for_each(|session| call["sessionId"] = session.clone());
        self.socket.send(call.to_string().into()).unwrap();
        loop {
            let mut message: Value = serde_json::from_slice(&self.socket.read().unwrap().into_data()).unwrap();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            let params = &message["params"];
            if message["method"] == "Runtime.exceptionThrown"
                || params["entry"]["level"] == "error"
                || params["type"] == "error"
            {
                self.errors.push(message);
            }
        }
    }

    pub(crate) fn evaluate(&mut self, expression: &str) -> Value {
        self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true, "awaitPromise": true}))["result"]["value"]
            .take()
    }

    #[track_caller]
    pub(crate) fn wait_for(&mut self, condition: &str) {
        eventually(condition, || self.evaluate(condition) == true);
    }

    /// The left, top, width and height of the first element that fits a selector, once there is one in view.
    #[track_caller]
    pub(crate) fn bounds(&mut self, selector: &str) -> [f64; 4] {
        self.wait_for(&format!("one({selector:?})?.getBoundingClientRect().width > 0"));
        let bounds =
            format!("(({{x, y, width, height}}) => [x, y, width, height])(one({selector:?}).getBoundingClientRect())");
        serde_json::from_value(self.evaluate(&bounds)).unwrap()
    }

    #[track_caller]
    pub(crate) fn centre(&mut self, selector: &str) -> [f64; 2] {
        let [x, y, width, height] = self.bounds(selector);
        [x + width / 2.0, y + height / 2.0]
    }

    /// `kind` is `Pressed`, `Moved` or `Released`, all with the left button, or `Wheel`, which zooms in twofold.
    pub(crate) fn mouse(&mut self, kind: &str, [x, y]: [f64; 2]) {
        let event = json!({"type": format!("mouse{kind}"), "x": x, "y": y, "button": "left", "clickCount": 1, "deltaX": 0, "deltaY": -400});
        self.call("Input.dispatchMouseEvent", event);
    }

    #[track_caller]
    pub(crate) fn click(&mut self, selector: &str) {
        self.wait_for(&format!(
            "one({selector:?})?.scrollIntoViewIfNeeded() === undefined && !one({selector:?})?.disabled"
        ));
        let centre = self.settled_centre(selector);
        self.click_at(centre);
    }

    pub(crate) fn click_at(&mut self, point: [f64; 2]) {
        ["Pressed", "Released"].into_iter().for_each(|kind| self.mouse(kind, point));
    }

    /// Once it has stood still for some frames.
    #[track_caller]
    pub(crate) fn settled_centre(&mut self, selector: &str) -> [f64; 2] {
        let mut centre = self.centre(selector);
        eventually("it stood still", || {
            self.evaluate("waitFrames(3)");
            std::mem::replace(&mut centre, self.centre(selector)) == centre
        });
        centre
    }

    /// Where an instant is in the lane of a `canvas`, on an axis that shows these seconds.
    #[track_caller]
    pub(crate) fn at_time(&mut self, canvas: &str, time: f64, [from, to]: [f64; 2]) -> [f64; 2] {
        let ([_, y], [left, _, width, _]) = (self.settled_centre(canvas), self.bounds("#ruler"));
        [left + (time - from) / (to - from) * width, y]
    }

    /// Drops a file on the page.
    pub(crate) fn drop_file(&mut self, file: &Path) {
        let data = json!({"items": [], "files": [file], "dragOperationsMask": 1});
        for kind in ["dragEnter", "dragOver", "drop"] {
            self.call("Input.dispatchDragEvent", json!({"type": kind, "x": 300, "y": 300, "data": data}));
        }
    }

    /// Clicks the button that says `text`, inside what fits a selector.
    #[track_caller]
    pub(crate) fn choose(&mut self, within: &str, text: &str) {
        self.evaluate("all('.wanted').forEach((it) => it.classList.remove('wanted'))");
        let found = format!("all('{within} button').find((it) => it.textContent == {text:?})");
        self.wait_for(&format!("{found}?.classList.toggle('wanted', true)"));
        self.click(".wanted");
    }

    /// Answers the dialog that is open, or soon will be, with a name.
    #[track_caller]
    pub(crate) fn answer(&mut self, name: &str) {
        self.wait_for("question.open");
        self.write(name);
        self.press(&["Enter"]);
    }

    /// Once there are edits, and until they are saved.
    #[track_caller]
    pub(crate) fn save(&mut self) {
        self.wait_for("document.title.startsWith('●')");
        self.shortcut("s");
        self.wait_for("!document.title.startsWith('●')");
    }

    /// With Ctrl.
    pub(crate) fn shortcut(&mut self, key: &str) {
        for kind in ["keyDown", "keyUp"] {
            self.call("Input.dispatchKeyEvent", json!({"type": kind, "key": key, "modifiers": 2}));
        }
    }

    pub(crate) fn reload(&mut self) {
        self.evaluate("window.isStale = true");
        self.call("Page.reload", json!({}));
        self.wait_for("!window.isStale && inspector.querySelector('.row') !== null");
    }

    /// Into what has the focus.
    pub(crate) fn write(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    pub(crate) fn drag(&mut self, from: [f64; 2], by: [f64; 2]) {
        let to = [from[0] + by[0], from[1] + by[1]];
        [("Pressed", from), ("Moved", to), ("Released", to)].into_iter().for_each(|(kind, at)| self.mouse(kind, at));
    }

    /// `kind` is `Down` or `Up`.
    pub(crate) fn key(&mut self, kind: &str, key: &str) {
        let known = [
            ("Tab", 9, ""),
            ("Enter", 13, "\r"),
            ("Escape", 27, ""),
            ("Home", 36, ""),
            ("ArrowLeft", 37, ""),
            ("ArrowRight", 39, ""),
        ];
        let (_, code, text) =
            known.into_iter().find(|it| it.0 == key).unwrap_or((key, 0, if key.len() == 1 { key } else { "" }));
        let event = json!({"type": format!("key{kind}"), "key": key, "windowsVirtualKeyCode": code, "text": text});
        self.call("Input.dispatchKeyEvent", event);
    }

    pub(crate) fn press(&mut self, keys: &[&str]) {
        keys.iter().for_each(|key| ["Down", "Up"].into_iter().for_each(|kind| self.key(kind, key)));
    }

    /// Types over what a field holds, and presses Enter.
    pub(crate) fn enter(&mut self, selector: &str, text: &str) {
        self.bounds(selector);
        self.evaluate(&format!("one({selector:?}).focus(), one({selector:?}).select()"));
        self.write(text);
        self.press(&["Enter"]);
        self.evaluate("document.activeElement.blur()");
    }

    /// Clicks, and gives the text of the `file` that the browser then saves.
    pub(crate) fn download(&mut self, selector: &str, file: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let behaviour = json!({"behavior": "allow", "downloadPath": folder.path(), "browserContextId": self.context});
        self.call("Browser.setDownloadBehavior", behaviour);
        self.click(selector);
        let read = || std::fs::read_to_string(folder.path().join(file)).unwrap_or_default();
        eventually("the file was saved", || !read().is_empty());
        read()
    }

    /// Every test in a browser ends with this.
    #[track_caller]
    pub(crate) fn close(mut self) {
        self.evaluate("0");
        assert!(self.errors.is_empty(), "{:?}", self.errors);
    }
}
