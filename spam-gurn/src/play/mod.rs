//! A scene in the browser.
//!
//! The player runs the simulation on its own thread and never waits for a page. A page says what it is looking at
//! whenever it is ready for more, and gets one frame with just that. It keeps no history of its own.
//!
//! ```text
//! page ──▶ server ── watch, requests ──▶ player ──▶ run: simulation, script, history, recordings
//!      ◀──        ◀─ frames ─────────── views ◀──┘▲ each revision, built
//!                 ── edits, files ─────▶ loader ───┘
//!                 ◀─ broadcast ───────── prompt, loader
//! ```
//!
//! The broadcast, answers and edits bypass the player, which may be in the middle of a cycle that waits for an answer.

mod access;
mod assets;
mod authoring;
mod broadcast;
mod catalogue;
mod displays;
mod draft;
mod earlier_runs;
mod history;
mod incoming;
mod json;
mod keying;
mod message;
mod open_scene;
mod operated;
mod pacer;
mod page;
mod player;
#[cfg(test)]
mod protocol;
mod questions;
mod record;
mod recorded_inputs;
mod request;
mod run;
mod server;
mod tab;
mod user_input;
mod views;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use authoring::{EMPTY_SCENE, is_free_for_a_scene};
pub use page::{Page, PageOptions};
#[cfg(feature = "fuzzing")]
pub use player::fuzzing::converse;
pub(crate) use player::{Player, Settings};
pub(crate) use request::SPEEDS;
pub(crate) use server::{listen, serve};

/// Nothing that can panic runs under these locks, and none is held while anything waits.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
