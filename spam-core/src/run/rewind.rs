//! Taking a tangle back to the start of its sub-cycle.

use super::settle::on_agent;
use super::solve::Solver;
use crate::agent::{Captured, Requests};
use crate::course::Bookmark;
use crate::error::Error;
use crate::time::Time;

/// The members and the guesses at the start of a sub-cycle.
pub(super) struct Start {
    /// Each member's state, the time that it had reached, its tracks, and what it had asked for.
    members: Vec<(Captured, Time, Vec<Bookmark>, Requests)>,
    guesses: Vec<Bookmark>,
}

impl Solver<'_> {
    pub(super) fn capture(&mut self) -> Result<Start, Error> {
        let (cx, board, runners) = (self.cx, &self.evaluator.board, &mut self.evaluator.runners);
        let members = self.tangle.members.iter().map(|&id| {
            let (state, progress) = (on_agent(cx, id, || runners[id].body.capture(None))?, &board.progress[id]);
            Ok((
                state,
                progress.reached,
                progress.tracks.iter().map(|track| track.bookmark()).collect(),
                runners[id].requests.clone(),
            ))
        });
        let guesses = self.tangle.guesses.iter().map(|guess| board.guess(guess.actuator).bookmark()).collect();
        Ok(Start { members: members.collect::<Result<_, Error>>()?, guesses })
    }

    pub(super) fn rewind(&mut self, start: &Start) -> Result<(), Error> {
        for (&id, (state, reached, tracks, requests)) in self.tangle.members.iter().zip(&start.members) {
            let (runner, progress) = (&mut self.evaluator.runners[id], &mut self.evaluator.board.progress[id]);
            on_agent(self.cx, id, || runner.body.restore(state))?;
            (progress.reached, runner.requests, runner.work.rewinds) =
                (*reached, requests.clone(), runner.work.rewinds + 1);
            progress.tracks.iter_mut().zip(tracks).for_each(|(track, bookmark)| track.return_to(bookmark));
        }
        Ok(())
    }

    pub(super) fn restore_guesses(&mut self, start: &Start) {
        for (guess, bookmark) in self.tangle.guesses.iter().zip(&start.guesses) {
            self.evaluator.board.guess_mut(guess.actuator).return_to(bookmark);
        }
    }
}
