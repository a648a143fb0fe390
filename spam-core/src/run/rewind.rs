//! Taking a tangle back to the start of its sub-cycle.

use super::board::Progress;
use super::settle::on_agent;
use super::solve::Solver;
use crate::agent::Captured;
use crate::course::Bookmark;
use crate::error::Error;

/// The members and the guesses at the start of a sub-cycle.
pub(super) struct Start {
    members: Vec<Member>,
    guesses: Vec<Bookmark>,
}

struct Member {
    state: Captured,
    /// With no tracks.
    progress: Progress,
    tracks: Vec<Bookmark>,
    warnings: usize,
}

impl Solver<'_> {
    pub(super) fn capture(&mut self) -> Result<Start, Error> {
        let (cx, board, runners) = (self.cx, &self.evaluator.board, &mut self.evaluator.runners);
        let members = self.tangle.members.iter().map(|&id| {
            let (state, progress) = (on_agent(cx, id, || runners[id].body.capture(None))?, &board.progress[id]);
            Ok(Member {
                state,
                progress: Progress { tracks: Box::default(), ends_run: progress.ends_run.clone(), ..*progress },
                tracks: progress.tracks.iter().map(|track| track.bookmark()).collect(),
                warnings: runners[id].log.notes.warnings.len(),
            })
        });
        let guesses = self.tangle.guesses.iter().map(|guess| board.guess(guess.actuator).bookmark()).collect();
        Ok(Start { members: members.collect::<Result<_, Error>>()?, guesses })
    }

    pub(super) fn rewind(&mut self, start: &Start) -> Result<(), Error> {
        for (&id, member) in self.tangle.members.iter().zip(&start.members) {
            let (runner, progress) = (&mut self.evaluator.runners[id], &mut self.evaluator.board.progress[id]);
            on_agent(self.cx, id, || runner.body.restore(&member.state))?;
            runner.log.notes.warnings.truncate(member.warnings);
            runner.log.notes.rewind(member.progress.reached);
            *progress = Progress { tracks: std::mem::take(&mut progress.tracks), ..member.progress.clone() };
            progress.tracks.iter_mut().zip(&member.tracks).for_each(|(track, bookmark)| track.return_to(bookmark));
        }
        Ok(())
    }

    pub(super) fn restore_guesses(&mut self, start: &Start) {
        for (guess, bookmark) in self.tangle.guesses.iter().zip(&start.guesses) {
            self.evaluator.board.guess_mut(guess.actuator).return_to(bookmark);
        }
    }
}
