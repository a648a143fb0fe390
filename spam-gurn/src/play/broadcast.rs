//! What all pages are told whenever it changes, whatever the player is busy with.

use serde::Serialize;
use spam_agents::picture::Model;
use tokio::sync::watch;

use super::operated::Operated;

pub(super) type BroadcastSender = watch::Sender<Broadcast>;

#[derive(Clone, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct Broadcast {
    pub(super) scene: SceneInfo,
    pub(super) document: DocumentInfo,
    pub(super) question: Option<Question>,
    /// Why the last attempt to load a scene has failed.
    pub(super) load_error: Option<String>,
}

/// The facts of a scene that hold for as long as it is open.
#[derive(Clone, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Scene"))]
pub(super) struct SceneInfo {
    pub(super) name: String,
    /// Counts the scenes that were loaded.
    pub(super) load: u64,
    /// The same for all revisions of one scene.
    pub(super) document: u64,
    pub(super) start: f64,
    pub(super) stop: Option<f64>,
    pub(super) step: f64,
    /// What to plot at first.
    pub(super) recorded: Vec<String>,
    pub(super) displays: usize,
    /// The server gives their files on request.
    #[serde(skip)]
    pub(super) models: Vec<Model>,
    pub(super) operated: Vec<Operated>,
    pub(super) buttons: Vec<ButtonInfo>,
    /// Why the run cannot be scrubbed, if it cannot.
    pub(super) no_history: Option<String>,
    /// The scene's warnings, as `spam check` prints them.
    pub(super) warnings: String,
    /// The name of the scene on the command line, unless that is an example.
    pub(super) own: Option<String>,
    /// The name of each example, with a line about it.
    pub(super) examples: Vec<(&'static str, String)>,
}

/// How the scene's text stands to its file.
#[derive(Clone, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct DocumentInfo {
    pub(super) is_edited: bool,
    /// Whether its file is yet to be made.
    pub(super) is_new: bool,
    /// Whether it can only be saved as a copy.
    pub(super) needs_name: bool,
    /// Whether its file has changed while it had unsaved edits.
    pub(super) is_outdated: bool,
    /// The changes that would be undone and redone, in a few words.
    pub(super) undo: Option<String>,
    pub(super) redo: Option<String>,
}

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct ButtonInfo {
    pub(super) agent: String,
    pub(super) text: String,
    pub(super) key: Option<char>,
    pub(super) momentary: bool,
}

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct Question {
    pub(super) number: u64,
    pub(super) actuator: String,
    pub(super) time: f64,
    /// Each writer, with its value.
    #[cfg_attr(test, ts(type = "[string, Value][]"))]
    pub(super) claims: Vec<(String, serde_json::Value)>,
    pub(super) can_blend: bool,
}
