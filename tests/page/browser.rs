//! The process of headless Chromium, which the tests that run at one time share.

use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use serde_json::json;
use tungstenite::WebSocket;

use crate::harness::{Running, eventually};

/// These keep it from calling home. It resolves no name, either.
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-dev-shm-usage --remote-debugging-port=0";

pub(super) struct Browser {
    port: String,
    path: String,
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

impl Browser {
    /// The running browser, or a new one. It ends with its last user, since nothing drops a static.
    pub(super) fn shared() -> Option<Arc<Self>> {
        static RUNNING: Mutex<Weak<Browser>> = Mutex::new(Weak::new());
        let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
        let browser = running.upgrade().or_else(|| find().map(Self::start).map(Arc::new))?;
        *running = Arc::downgrade(&browser);
        Some(browser)
    }

    fn start(program: PathBuf) -> Self {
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
        Self { port, path, process, _profile: profile }
    }

    /// A connection for the DevTools protocol.
    pub(super) fn connect(&self) -> Option<WebSocket<TcpStream>> {
        let stream = TcpStream::connect(format!("127.0.0.1:{}", self.port)).ok()?;
        stream.set_read_timeout(Some(Duration::from_secs(180))).and_then(|()| stream.set_nodelay(true)).ok()?;
        Some(tungstenite::client(format!("ws://127.0.0.1:{}{}", self.port, self.path), stream).ok()?.0)
    }
}

impl Drop for Browser {
    /// Asked to close, it ends its own helper processes too.
    fn drop(&mut self) {
        let close = json!({"id": 0, "method": "Browser.close"}).to_string();
        if let Some(mut socket) = self.connect()
            && socket.send(close.into()).is_ok()
        {
            self.process.0.wait().ok();
        }
    }
}
