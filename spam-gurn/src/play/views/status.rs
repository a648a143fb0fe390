//! The state of the player and of its run, which every frame has.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Serialize;

use crate::inputs::Action;
use crate::play::draft::Draft;
use crate::play::run::Run;
use crate::play::user_input;

/// How the player is playing.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(in crate::play) struct Playback {
    /// Counts the resets and the loads.
    pub(in crate::play) run: u64,
    /// Counts the revisions of the text.
    pub(in crate::play) draft: u64,
    pub(in crate::play) playing: bool,
    /// None is as fast as it goes.
    pub(in crate::play) speed: Option<f64>,
    /// Whether the run cannot keep up with the clock.
    pub(in crate::play) behind: bool,
    /// The latest warning from an agent.
    pub(in crate::play) warning: Option<String>,
    /// Whether its time is that of other processes too, and what that time waits for.
    pub(in crate::play) shared: bool,
    pub(in crate::play) waiting: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(in crate::play) struct Status<'a> {
    #[serde(flatten)]
    playback: &'a Playback,
    time: f64,
    frontier: f64,
    finished: bool,
    seeking: bool,
    /// Whether the past of some recording is being filled in.
    filling: bool,
    /// The actuator that needs a resolver.
    unresolved: Option<&'a str>,
    failure: Option<&'a str>,
    /// How many overrides are open, and whether there has been any.
    overrides: usize,
    has_overridden: bool,
    /// The person's inputs: all of them, and those that lie ahead.
    inputs: usize,
    ahead: usize,
    /// In bytes.
    history: usize,
}

impl Playback {
    /// A number that changes whenever the playback or the run does.
    pub(in crate::play) fn version(&self, of_run: u64) -> u64 {
        let mut hasher = DefaultHasher::new();
        let Self { run, draft, playing, speed, behind, warning, waiting, .. } = self;
        (of_run, run, draft, playing, speed.map(f64::to_bits), behind, warning, waiting).hash(&mut hasher);
        hasher.finish()
    }
}

impl<'a> Status<'a> {
    pub(super) fn of(run: &'a Run, playback: &'a Playback, draft: &'a Draft) -> Self {
        let (inputs, answers, now) = (run.script.entries(), run.answers(), run.time());
        Self {
            playback,
            time: now.as_secs_f64(),
            frontier: run.frontier.as_secs_f64(),
            finished: run.is_finished(),
            seeking: run.is_seeking(),
            filling: run.is_filling(),
            unresolved: draft.unresolved.as_deref(),
            failure: run.failure.as_deref(),
            overrides: user_input::overridden(run).len(),
            has_overridden: inputs.iter().any(|(_, input)| matches!(input.action, Action::Override(_))),
            inputs: inputs.len() + answers.len(),
            ahead: inputs.iter().rev().take_while(|(time, _)| *time > now).count()
                + answers.iter().filter(|answer| answer.to.cycle > now).count(),
            history: run.history.as_ref().map_or(0, |history| history.bytes()),
        }
    }
}
