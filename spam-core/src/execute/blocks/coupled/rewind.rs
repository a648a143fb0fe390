//! Taking a coupled group back to the start of its sub-cycle.

use super::solver::Solver;
use crate::agent::Captured;
use crate::course::Bookmark;
use crate::error::Error;
use crate::execute::state::{Progress, State};

/// The sub-cycled members and the guesses at the start of a sub-cycle.
pub(super) struct Start {
    members: Vec<Member>,
    guesses: Vec<Bookmark>,
}

struct Member {
    state: Captured,
    /// Its `tracks` are empty: the bookmarks below stand for them.
    progress: Progress,
    tracks: Vec<Bookmark>,
    warnings: usize,
}

impl Solver<'_> {
    pub(super) fn capture(&mut self) -> Result<Start, Error> {
        let (cx, State { signals, agents, .. }) = (&self.cx, &mut *self.state);
        let members = self.group.sub_cycled.iter().map(|&id| {
            let (instance, progress) = (&mut agents.instances[id], &signals.progress[id]);
            Ok(Member {
                state: cx.guard(id, || instance.agent.capture(None))?,
                progress: Progress { tracks: Box::default(), ends_run: progress.ends_run.clone(), ..*progress },
                tracks: cx.plan.agents[id]
                    .positions()
                    .changed()
                    .map(|position| progress.tracks[position].bookmark())
                    .collect(),
                warnings: instance.log.details.warnings.len(),
            })
        });
        let guesses = self.group.guesses.iter().map(|guess| signals.guess(guess.actuator).bookmark()).collect();
        Ok(Start { members: members.collect::<Result<_, Error>>()?, guesses })
    }

    pub(super) fn rewind(&mut self, start: &Start) -> Result<(), Error> {
        for (&id, member) in self.group.sub_cycled.iter().zip(&start.members) {
            let (instance, progress) = (&mut self.state.agents.instances[id], &mut self.state.signals.progress[id]);
            self.cx.guard(id, || instance.agent.restore(&member.state))?;
            instance.log.details.warnings.truncate(member.warnings);
            instance.log.details.rewind(member.progress.reached);
            *progress = Progress { tracks: std::mem::take(&mut progress.tracks), ..member.progress.clone() };
            let positions = self.cx.plan.agents[id].positions().changed();
            positions
                .zip(&member.tracks)
                .for_each(|(position, bookmark)| progress.tracks[position].return_to(bookmark));
        }
        Ok(())
    }

    pub(super) fn restore_guesses(&mut self, start: &Start) {
        for (guess, bookmark) in self.group.guesses.iter().zip(&start.guesses) {
            self.state.signals.guess_mut(guess.actuator).return_to(bookmark);
        }
    }
}
