//! The scene's text while a page edits it: its revisions, its file, and building each revision beside the run.

mod additions;
mod document;
mod file;
mod loader;
mod typing;

use std::sync::Arc;

use serde::Deserialize;
use spam_core::Simulation;
use tokio::sync::oneshot;

use super::draft::Draft;
use super::recorded_inputs::{Adjustment, TakeSlot};
use crate::scene::Built;
use crate::scene::edit::Edit;
use crate::syntax::Path;
pub(super) use additions::{Addable, palette};
pub(crate) use file::{EMPTY_SCENE, is_free_for_a_scene};
pub(super) use loader::Loader;

/// What a page can ask of the scene's text. Edits with the `gesture` of the last ones are undone together with those.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub(super) enum Command {
    Edit {
        edits: Vec<Edit>,
        #[cfg_attr(test, ts(optional))]
        gesture: Option<u64>,
    },
    /// What a person has typed into a field: RON, or a text with no quotes. Nothing at all removes the field.
    Type {
        path: Path,
        text: String,
        #[cfg_attr(test, ts(optional))]
        gesture: Option<u64>,
    },
    /// One of the palette's kinds.
    Add(String),
    Undo,
    Redo,
    /// To its own file, or to a new one of this name in its folder.
    Save(Option<String>),
    /// Takes the file as it is on disk.
    Revert,
}

/// The path of what has been added, if anything, or why nothing was done.
pub(super) type Reply = Result<Option<Path>, String>;

/// What the loader is asked to do.
pub(super) enum Job {
    /// An example by its name, or else the scene of the call.
    Open(Option<String>),
    Command(Command, Box<dyn FnOnce(Reply) + Send>),
    /// A file that was dropped on the page. One with native code needs the person's yes.
    Drop {
        name: String,
        bytes: Vec<u8>,
        is_trusted: bool,
        reply: oneshot::Sender<Reply>,
    },
    /// The player has given up these inputs to a run of that document. Undo is to bring them back.
    Forgotten {
        document: u64,
        take: TakeSlot,
    },
    /// Edits that make keys, and the inputs that are left once the overrides which those stand for are gone.
    Keys {
        edits: Vec<Edit>,
        rest: TakeSlot,
        reply: Box<dyn FnOnce(Reply) + Send>,
    },
}

/// What the loader tells the player.
pub(super) enum Update {
    Draft(Arc<Draft>),
    Revised(Box<Revised>),
}

/// The call for a new run.
#[derive(Default)]
pub(super) struct Revised {
    /// With none, the scene stays.
    pub(super) scene: Option<(Built, Simulation)>,
    pub(super) document: u64,
    /// What has changed.
    pub(super) label: String,
    /// Whether the scene has just been opened. Otherwise the run has the inputs of the one before, after these adjustments.
    pub(super) is_fresh: bool,
    pub(super) adjustments: Vec<Adjustment>,
    /// Whether the run before was only a step in the same drag.
    pub(super) is_continued: bool,
}
