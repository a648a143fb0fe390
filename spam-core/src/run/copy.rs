//! The two commonest moves of a settled instant: along a wire, and out of an agent.

use super::board::Board;
use super::settle::on_agent;
use super::view::take_value;
use super::{Context, Evaluator};
use crate::agent::{Feed, Role};
use crate::course::Unrest;
use crate::error::Error;
use crate::plan::{ActuatorId, AgentId, Move, Seat};

impl Board {
    /// Makes `moves` for as long as each only copies a track's value to its ledger, and gives the rest.
    #[inline(always)]
    pub(super) fn show_on<'a>(&mut self, cx: &Context<'_>, mut moves: &'a [Move]) -> &'a [Move] {
        let (ledgers, progress, watches) = (&mut self.ledgers[..], &self.progress[..], cx.watches);
        while let [Move::Show(Seat { id, agent, position, follows: false }), ref later @ ..] = *moves {
            let (ledger, track) = (&mut ledgers[id], &progress[agent].tracks[position as usize]);
            if watches || ledger.written || ledger.is_claimed() || !track.is_bare() {
                break;
            }
            ledger.copy(&track.latest);
            moves = later;
        }
        moves
    }
}

impl Evaluator {
    /// The input has a value of its own only while the outside writes it.
    #[inline(never)]
    pub(super) fn copy(&mut self, cx: &Context<'_>, id: ActuatorId) -> Result<(), Error> {
        let (steward, board) = (&cx.plan.stewards[id], &mut self.board);
        let wire = steward.wire.expect("only the input of a wire is copied to");
        let outside = board.ledgers[id].outside_value().cloned();
        board.feeds[id] = if outside.is_some() { Feed::Course } else { steward.unclaimed_feed() };
        match outside {
            Some(value) => board.ledgers[id].set(value),
            None => board.ledgers[id].forget(),
        }
        if cx.watches {
            board.caches[id].unrest = board.caches[wire.from].unrest.and(Unrest::jump_if(board.caches[id].disturbed));
        }
        self.load_settled(cx, id)
    }

    /// A [`copy`](Self::copy) that looks at neither steward, if the wire was all that fed the input and still is.
    #[inline(always)]
    pub(super) fn hand(
        &mut self,
        cx: &Context<'_>,
        id: ActuatorId,
        agent: AgentId,
        position: usize,
    ) -> Result<(), Error> {
        let (board, ledger) = (&self.board, &self.board.ledgers[id]);
        let is_plain = !cx.watches && !ledger.is_claimed() && ledger.committed.get().is_none();
        let value = match board.feeds[id] {
            Feed::Wire(from) if is_plain => board.ledgers[from as usize].committed.get(),
            _ => None,
        };
        if value.is_none() || board.progress[agent].reached != cx.now() {
            return self.copy(cx, id);
        }
        let runner = &mut self.runners[agent];
        runner.stale = true;
        on_agent(cx, agent, || {
            runner.body.load(position, value, ledger.written);
            Ok(())
        })
    }

    /// A seat that [`Board::show_on`] could not finish: it needs more than a copy, or it follows its agent's inputs.
    #[inline(always)]
    pub(super) fn show(&mut self, cx: &Context<'_>, seat: &Seat) -> Result<(), Error> {
        let &Seat { id, agent, position, .. } = seat;
        let (ledger, progress) = (&mut self.board.ledgers[id], &mut self.board.progress[agent]);
        let track = &mut progress.tracks[position as usize];
        if cx.watches || ledger.written || ledger.is_claimed() || !track.is_bare() {
            return self.show_in_full(cx, seat);
        }
        if progress.reached == cx.now() && self.runners[agent].advances {
            let (runner, actuator) = (&mut self.runners[agent], || &cx.plan.stewards[id].actuator);
            on_agent(cx, agent, || {
                runner.refresh(cx.now())?;
                take_value(&mut *runner.body, position as usize, actuator, &mut track.latest)
            })?;
        }
        ledger.copy(&track.latest);
        Ok(())
    }

    #[inline(never)]
    fn show_in_full(&mut self, cx: &Context<'_>, &Seat { id, agent, position, follows }: &Seat) -> Result<(), Error> {
        if follows {
            self.refresh(cx, agent)?;
        }
        let (ledger, cache) = (&self.board.ledgers[id], &self.board.caches[id]);
        // A state has a move of its own for that.
        if (ledger.written || ledger.is_claimed() || !cache.write_unrest.is_calm())
            && cx.plan.stewards[id].actuator.role == Role::Output
        {
            self.take_writes(cx, id)?;
        }
        self.take_own(cx, id)?;
        self.board.progress[agent].tracks[position as usize].retire(cx.now());
        Ok(())
    }
}
