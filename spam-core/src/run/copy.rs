//! The two commonest moves of a settled instant: along a wire, and out of an agent.

use super::settle::on_agent;
use super::view::take_value;
use super::{Context, Evaluator};
use crate::course::Unrest;
use crate::error::Error;
use crate::plan::{ActuatorId, Seat};
use crate::value::Value;

impl Evaluator {
    #[inline(always)]
    pub(super) fn copy(
        &mut self,
        cx: &Context<'_>,
        &Seat { id, agent, position }: &Seat,
        from: ActuatorId,
    ) -> Result<(), Error> {
        let (board, runner) = (&mut self.board, &mut self.runners[agent]);
        let ledger = &board.ledgers[id];
        let (value, is_new) = (ledger.outside_value().map_or_else(|| board.committed(cx, from), Ok)?, !ledger.written);
        if runner.advances && board.progress[agent].reached == cx.now() {
            runner.stale = true;
            on_agent(cx, agent, || {
                runner.body.load(position, Some(value), true);
                Ok(())
            })?;
        }
        match *value {
            Value::Real(real) => board.ledgers[id].committed.set_real(real),
            ref other => {
                let value = other.clone();
                board.ledgers[id].committed.set(value)
            }
        }
        if is_new || cx.watches {
            let unrest = board.caches[from].unrest.and(Unrest::jump_if(board.caches[id].disturbed));
            (board.caches[id].unrest, board.ledgers[id].written) =
                (Unrest { jumped: unrest.jumped || is_new, ..unrest }, true);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn show(&mut self, cx: &Context<'_>, seat: &Seat, follows: bool) -> Result<(), Error> {
        let &Seat { id, agent, position } = seat;
        let (ledger, progress) = (&mut self.board.ledgers[id], &mut self.board.progress[agent]);
        let track = &mut progress.tracks[position];
        if cx.watches || ledger.written || ledger.outside_value().is_some() || !track.is_bare() {
            return self.show_in_full(cx, seat, follows);
        }
        if follows && progress.reached == cx.now() {
            let (runner, actuator) = (&mut self.runners[agent], || &cx.plan.stewards[id].actuator);
            on_agent(cx, agent, || {
                runner.refresh(cx.now())?;
                if runner.advances {
                    take_value(&mut *runner.body, position, actuator, &mut track.latest)
                } else {
                    Ok(())
                }
            })?;
        }
        ledger.committed.copy(&track.latest);
        Ok(())
    }

    #[inline(never)]
    fn show_in_full(
        &mut self,
        cx: &Context<'_>,
        &Seat { id, agent, position }: &Seat,
        follows: bool,
    ) -> Result<(), Error> {
        if follows {
            self.refresh(cx, agent)?;
        }
        self.take_writes(cx, id)?;
        self.take_own(cx, id)?;
        self.board.progress[agent].tracks[position].retire(cx.now());
        Ok(())
    }
}
