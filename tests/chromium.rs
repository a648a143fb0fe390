//! Headless Chromium, driven over its DevTools protocol.

use std::io::Write;
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tungstenite::WebSocket;

use crate::harness::{Running, eventually};

/// These keep it from calling home. It resolves no name, either.
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-dev-shm-usage --remote-debugging-port=0";

pub(crate) struct Chromium {
    socket: WebSocket<TcpStream>,
    calls: u64,
    session: Option<Value>,
    /// Exceptions, and errors in the console.
    pub(crate) errors: Vec<Value>,
    process: Running,
    _profile: tempfile::TempDir,
}

/// `SPAM_BROWSER` names the program. If it is set, a missing browser is a failure.
fn find() -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let names = ["chromium", "chromium-browser", "google-chrome", "chrome.exe"];
    let mut candidates = std::env::split_paths(&path).flat_map(|folder| names.map(|name| folder.join(name)));
    std::env::var_os("SPAM_BROWSER").map(PathBuf::from).or_else(|| candidates.find(|program| program.is_file()))
}

impl Chromium {
    /// `None`, with a word to the user, if there is no browser.
    pub(crate) fn open(host: &str) -> Option<Self> {
        let Some(program) = find() else {
            // Written directly, since the test harness hides what `eprintln!` says in a test that passes.
            let test = std::thread::current().name().unwrap_or_default().to_string();
            writeln!(std::io::stderr(), "SKIPPED {test}: no Chromium was found on PATH, and SPAM_BROWSER is not set")
                .ok();
            return None;
        };
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new(program);
        command.args(FLAGS.split_whitespace()).arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        // Chromium's sandbox does not start as root.
        #[cfg(unix)]
        command.args(
            (std::os::unix::fs::MetadataExt::uid(&profile.path().metadata().unwrap()) == 0).then_some("--no-sandbox"),
        );
        command.arg(format!("--user-data-dir={}", profile.path().display())).arg("about:blank");
        let process = Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        let endpoint = || std::fs::read_to_string(profile.path().join("DevToolsActivePort")).unwrap_or_default();
        eventually("the browser started", || endpoint().lines().count() == 2);
        let (port, path) =
            endpoint().split_once('\n').map(|(port, path)| (port.to_string(), path.trim().to_string())).unwrap();
        let stream = TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
        stream.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
        let socket = tungstenite::client(format!("ws://127.0.0.1:{port}{path}"), stream).unwrap().0;

        let mut browser = Self { socket, calls: 0, session: None, errors: Vec::new(), process, _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        browser.session = Some(
            browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}))["sessionId"].take(),
        );
        ["Runtime.enable", "Log.enable"].into_iter().for_each(|method| _ = browser.call(method, json!({})));
        browser.call(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": 1200, "height": 720, "deviceScaleFactor": 1, "mobile": false}),
        );
        browser.call("Page.navigate", json!({"url": format!("http://{host}/")}));
        Some(browser)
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
            if message["method"] == "Runtime.exceptionThrown" || message["params"]["entry"]["level"] == "error" {
                self.errors.push(message);
            }
        }
    }

    pub(crate) fn evaluate(&mut self, expression: &str) -> Value {
        self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}))["result"]["value"]
            .take()
    }

    #[track_caller]
    pub(crate) fn wait_for(&mut self, condition: &str) {
        eventually(condition, || self.evaluate(condition) == true);
    }

    /// The middle of an element, in pixels.
    pub(crate) fn centre(&mut self, id: &str) -> [f64; 2] {
        let centre = format!(
            "(box => [box.x + box.width / 2, box.y + box.height / 2])(document.getElementById('{id}').getBoundingClientRect())"
        );
        serde_json::from_value(self.evaluate(&centre)).unwrap()
    }

    /// `kind` is `Pressed`, `Moved` or `Released`, all with the left button.
    pub(crate) fn mouse(&mut self, kind: &str, [x, y]: [f64; 2]) {
        self.call(
            "Input.dispatchMouseEvent",
            json!({"type": format!("mouse{kind}"), "x": x, "y": y, "button": "left", "clickCount": 1}),
        );
    }

    pub(crate) fn click(&mut self, id: &str) {
        let centre = self.centre(id);
        ["Pressed", "Released"].into_iter().for_each(|kind| self.mouse(kind, centre));
    }

    /// `kind` is `Down` or `Up`.
    pub(crate) fn key(&mut self, kind: &str, key: &str) {
        self.call("Input.dispatchKeyEvent", json!({"type": format!("key{kind}"), "key": key}));
    }
}

impl Drop for Chromium {
    /// Asked to close, it ends its own helper processes too.
    fn drop(&mut self) {
        if self.socket.send(json!({"id": 0, "method": "Browser.close"}).to_string().into()).is_ok() {
            self.process.0.wait().ok();
        }
    }
}
