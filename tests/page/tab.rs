//! A page with no browser.

use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};
use tungstenite::WebSocket;

use super::http::authority;
use crate::harness::{Folder, Running, serve};

pub(crate) struct Tab {
    pub(crate) socket: WebSocket<TcpStream>,
    pub(crate) watch: Value,
    /// The latest of each section of a frame, and of each other kind of message.
    pub(crate) seen: Value,
}

impl Tab {
    /// It watches the first rows of the inspector.
    pub(crate) fn open(host: &str) -> Self {
        let stream = TcpStream::connect(authority(host)).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(180))).and_then(|()| stream.set_nodelay(true)).unwrap();
        let socket = tungstenite::client(format!("ws://{host}/socket"), stream).unwrap().0;
        Self { socket, watch: json!({"inspector": {"first": 0, "count": 200}}), seen: json!({}) }
    }

    /// Of a folder's scene, which starts paused.
    pub(crate) fn on(folder: &Folder, flags: &[&str]) -> (Running, Self) {
        let (running, host) = serve(folder.command("play", &["--no-open", "--port", "0", "--paused"]).args(flags));
        (running, Self::open(&host))
    }

    pub(crate) fn send(&mut self, request: Value) {
        self.socket.send(request.to_string().into()).unwrap();
    }

    #[track_caller]
    pub(crate) fn until(&mut self, mut is_so: impl FnMut(&Value) -> bool) -> &Value {
        while self.seen.as_object().unwrap().is_empty() || !is_so(&self.seen) {
            self.send(json!({"Watch": self.watch}));
            let message = self.socket.read().unwrap_or_else(|cause| panic!("{cause}, with {}", self.seen["status"]));
            let mut message: Value = serde_json::from_slice(&message.into_data()).unwrap();
            let sections = if message["frame"].is_object() { message["frame"].take() } else { message };
            sections.as_object().unwrap().iter().for_each(|(name, section)| self.seen[name] = section.clone());
        }
        &self.seen
    }

    /// Makes the requests, and waits until the frame shows all that has come of them. The run must be standing still.
    #[track_caller]
    pub(crate) fn ask(&mut self, requests: impl IntoIterator<Item = Value>) -> &Value {
        // A speed that it has not had marks the end.
        let mark = self.seen["status"]["speed"].as_f64().map_or(1000.0, |speed| speed.max(1000.0) + 1.0);
        requests.into_iter().chain([json!({"Speed": mark})]).for_each(|request| self.send(request));
        self.until(|seen| {
            seen["status"]["speed"] == mark && seen["status"]["seeking"] == false && seen["status"]["filling"] == false
        })
    }

    #[track_caller]
    pub(crate) fn step(&mut self, count: usize) -> &Value {
        self.ask(vec![json!("Step"); count])
    }

    /// Every row of what the scene records, as `spam run` would give them.
    pub(crate) fn export(&mut self) -> String {
        let actuators = self.seen["broadcast"]["scene"]["recorded"].clone();
        self.download(json!({"Export": {"actuators": actuators, "from": -1e14, "to": 1e14}}))
    }

    pub(crate) fn time(&self) -> f64 {
        self.seen["status"]["time"].as_f64().unwrap()
    }

    /// As the inspector has it.
    #[track_caller]
    pub(crate) fn value(&self, actuator: &str) -> &Value {
        let place = self.seen["rows"]["rows"].as_array().unwrap().iter().position(|row| row["name"] == actuator);
        &self.seen["values"][place.unwrap_or_else(|| panic!("there is no row of `{actuator}`"))]["value"]
    }

    /// Has a command carried out on the scene's text, and gives the refusal, if any.
    #[track_caller]
    pub(crate) fn author(&mut self, command: Value) -> Option<String> {
        self.seen["refusal"] = Value::Null;
        // A command that is always refused marks the end.
        [command, json!({"Add": ""})].into_iter().for_each(|it| self.send(json!({"Author": it})));
        let mut refusal = None;
        self.until(|seen| {
            let said = seen["refusal"].as_str();
            refusal = said.filter(|&it| it != "there is no such kind").map(String::from).or(refusal.take());
            said == Some("there is no such kind")
        });
        self.seen["refusal"] = Value::Null;
        refusal
    }

    /// Likewise for one that must be taken, and waits until the new run has caught up.
    #[track_caller]
    pub(crate) fn revise(&mut self, command: Value) {
        let run = self.ask([])["status"]["run"].clone();
        assert_eq!(self.author(command.clone()), None, "{command}");
        let seen = self.until(|seen| seen["status"]["run"] != run || seen["broadcast"]["load_error"].is_string());
        assert_eq!(seen["broadcast"]["load_error"], Value::Null, "{command}");
        self.ask([]);
    }

    #[track_caller]
    pub(crate) fn change(&mut self, edit: Value) {
        self.revise(json!({"Edit": {"edits": [edit]}}));
    }

    #[track_caller]
    pub(crate) fn save(&mut self) {
        assert_eq!(self.author(json!({"Save": null})), None);
    }

    /// The text of the file that a request has the page download.
    pub(crate) fn download(&mut self, request: Value) -> String {
        self.seen["file"] = Value::Null;
        self.send(request);
        self.until(|seen| !seen["file"].is_null())["file"]["text"].as_str().unwrap().into()
    }
}

pub(crate) fn edit(actuator: &str, value: impl Into<Value>) -> Value {
    json!({"Edit": {"actuator": actuator, "value": value.into()}})
}

pub(crate) fn set(path: Value, value: impl ToString) -> Value {
    json!({"Set": {"path": path, "value": value.to_string()}})
}
