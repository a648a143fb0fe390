//! The direct block: agents that step together over one array of values, with no tokens and no stewards between them.
//!
//! While it runs, the array holds the current values, and the members' signals are out of date except for the exports.
//! It runs only regular cycles: whole, uncut steps, with no outside write inside the block. For any other cycle it
//! writes its values back, and the general blocks (signal and stepped) continue with bit-identical results.

mod batch;
mod centred;
mod centred_state;
mod environment;
mod handover;
mod single;
mod timing;

use std::time::Duration;

use super::stepped::{StepEnd, Taken, extend_track, jump_at_step_start};
use crate::agent::Span;
use crate::course::Order;
use crate::error::Error;
use crate::execute::context::Context;
use crate::execute::state::{State, Stopwatch};
use crate::plan::{AgentId, BlockId, DirectPlan, Import, Update};
use crate::time::{Interval, Moment, Time};
use crate::value::Value;
use batch::{Batch, Workspace};
use centred_state::CentredState;
use timing::Timing;

/// After an irregular step, this many cycles are left to the general blocks.
const PAUSE: u32 = 256;

#[derive(Default)]
pub(super) struct DirectBlock {
    mode: Mode,
    reached: Time,
    /// By slot: the values at `reached`, whether a writer gives them, and a buffer for the singles' results.
    values: Vec<Value>,
    is_written: Vec<bool>,
    next: Vec<Value>,
    /// Empty unless it is [centred](DirectPlan::centred).
    centred_state: CentredState,
    batches: Vec<Batch>,
    workspace: Workspace,
    /// The members whose steps an observer watches.
    watched: Vec<AgentId>,
    paused_cycles: u32,
    timing: Timing,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    /// The signals and the agents hold the current values, and the array is out of date.
    #[default]
    Released,
    Running,
    /// The array, the signals and the agents all hold the current values.
    WrittenBack,
}

/// The progress of a step that the block cannot finish.
struct Interruption {
    /// How many single members have completed the step.
    stepped: usize,
    /// The irregular step of the next single member, if it has taken one. If not, the batches have stepped too,
    /// to a value that is not finite, so that the run fails.
    irregular: Option<Taken>,
}

impl DirectBlock {
    /// Advances the members over the cycle, or returns the time from which the general blocks must take over.
    pub(super) fn advance(
        &mut self,
        state: &mut State,
        cx: &Context<'_>,
        id: BlockId,
        threads: Option<&Stopwatch>,
    ) -> Result<Option<Time>, Error> {
        let plan = &cx.plan.blocks[id];
        let mut is_settled = self.mode != Mode::Released;
        self.paused_cycles = self.paused_cycles.saturating_sub(1);
        let is_left = self.paused_cycles > 0 || (threads.is_some() && self.timing.prefers_threads(plan.singles.len()));
        if is_left || !is_regular(state, cx, id) || !(is_settled || self.load(state, cx, plan)?) {
            self.release(state, cx.plan, id);
            return Ok(Some(cx.interval.start()));
        }
        self.mode = Mode::Running;
        let began = self.timing.begin(state.agents.stopwatch.as_ref(), threads);
        while self.reached < cx.now() {
            let span = self.next_span(cx, plan);
            let have_changed = self.import(state, cx, plan, is_settled)?;
            if (have_changed || !is_settled) && !self.update(state, cx, plan, self.reached != cx.interval.start())? {
                self.release(state, cx.plan, id);
                return Ok(Some(self.reached));
            }
            if let Some(interruption) = self.step(state, cx, plan, &span)? {
                self.paused_cycles = PAUSE;
                return self
                    .hand_over(state, cx, id, span.interval, interruption)
                    .map(|()| Some(span.interval.start()));
            }
            is_settled = false;
        }
        self.timing.end(began, state.agents.stopwatch.as_ref(), threads, plan.singles.len());
        Ok(None)
    }

    /// Records the seconds that a member's step took on threads, or 0 if none ran on threads.
    pub(super) fn note_cost_on_threads(&mut self, seconds: f64) {
        self.timing.note_cost(seconds);
    }

    /// Computes all direct feedthrough at the settled instant. Returns false if the general blocks must do it.
    pub(super) fn settle(&mut self, state: &mut State, cx: &Context<'_>, id: BlockId) -> Result<bool, Error> {
        let plan = &cx.plan.blocks[id];
        if self.mode != Mode::Released && self.reached == cx.now() && cx.subset.scope().has_block(id) == Some(true) {
            self.mode = Mode::Running;
            let mut is_settled = !cx.interval.is_empty() && plan.centred.as_ref().is_some_and(|it| it.ends_settled);
            for &Import { slot, .. } in plan.imports.iter().filter(|import| import.is_settled) {
                let (value, is_written) =
                    (state.signals.committed(cx, slot.id)?, state.signals.stewards[slot.id].written);
                let index = slot.index as usize;
                is_settled =
                    is_settled && value.is_identical(&self.values[index]) && is_written == self.is_written[index];
                (self.values[index], self.is_written[index]) = (value, is_written);
            }
            if is_settled || self.update(state, cx, plan, false)? {
                return Ok(true);
            }
        }
        self.release(state, cx.plan, id);
        Ok(false)
    }

    #[inline]
    pub(super) fn value(&self, slot: u32) -> Option<&Value> {
        (self.mode != Mode::Released).then(|| &self.values[slot as usize])
    }

    /// Each member's step count and run time in this block.
    pub(super) fn work<'a>(&'a self, plan: &'a DirectPlan) -> impl Iterator<Item = (AgentId, u64, Duration)> {
        self.timing.work(plan)
    }

    fn next_span(&self, cx: &Context<'_>, plan: &DirectPlan) -> Span {
        let interval = Interval::new(self.reached, plan.grid.map_or(cx.now(), |grid| grid.cell(self.reached).end()));
        let seconds = plan.grid.map_or_else(|| interval.seconds(), |grid| grid.period.length().as_secs_f64());
        Span {
            interval,
            start: Some(self.reached.as_secs_f64()),
            seconds,
            held_at: Some(self.reached),
            is_fixed: plan.grid.is_some(),
        }
    }

    /// Reads the imports for a step. Returns whether one has changed since its member last settled.
    fn import(
        &mut self,
        state: &mut State,
        cx: &Context<'_>,
        plan: &DirectPlan,
        is_settled: bool,
    ) -> Result<bool, Error> {
        let (mut reader, mut have_changed) = (state.reader(cx), false);
        for import in plan.imports.iter().filter(|it| !(is_settled && it.is_settled && it.is_constant)) {
            let (index, own) = (import.slot.index as usize, &reader.signals.stewards[import.slot.id]);
            if let Some(value) = own.committed.get().filter(|_| import.is_constant) {
                self.values[index].clone_from(value);
                self.is_written[index] = own.written;
                continue;
            }
            let delivery = reader.deliver(import.slot.id, Moment::at(self.reached))?;
            let value = delivery.value.expect("an input always has a value");
            have_changed |= import.is_settled
                && (!value.is_identical(&self.values[index]) || delivery.written != self.is_written[index]);
            (self.values[index], self.is_written[index]) = (value, delivery.written);
        }
        Ok(have_changed)
    }

    /// Computes the direct feedthrough from the states and the imports. Returns whether all results are valid.
    #[inline]
    fn update(
        &mut self,
        state: &mut State,
        cx: &Context<'_>,
        plan: &DirectPlan,
        has_just_sampled: bool,
    ) -> Result<bool, Error> {
        if plan.updates.is_empty() {
            return Ok(true);
        }
        let Self { values, is_written, batches, workspace, reached: time, .. } = self;
        for &update in &plan.updates {
            let is_valid = match update {
                Update::Map(index) => workspace.map(&plan.maps[index as usize], values, *time),
                Update::Batch(index) => {
                    batches[index as usize].update(&plan.batches[index as usize], values, *time, workspace)
                }
                Update::Single(index) => {
                    single::update(state, cx.plan, plan, index as usize, values, is_written, *time)?
                }
            };
            if !is_valid {
                return Ok(false);
            }
        }
        for (slot, steward) in plan
            .exports
            .iter()
            .map(|slot| (slot, &cx.plan.stewards[slot.id]))
            .filter(|(_, it)| !it.actuator.follows().is_empty())
        {
            let jump = jump_at_step_start(&steward.actuator, *time, has_just_sampled);
            state.signals.track_mut(steward).replace_latest(values[slot.index as usize].clone(), jump);
        }
        Ok(true)
    }

    fn step(
        &mut self,
        state: &mut State,
        cx: &Context<'_>,
        plan: &DirectPlan,
        span: &Span,
    ) -> Result<Option<Interruption>, Error> {
        let interruption = match &plan.centred {
            Some(centred) => self.step_centred(state, cx, plan, centred, span)?,
            None if plan.singles.is_empty() => None,
            None => self.step_singles(state, cx, plan, span)?,
        };
        if interruption.is_some() {
            return Ok(interruption);
        }
        // Batches keep their inputs in columns, and so can step in place. With no singles, one array is all that the cache must hold.
        self.batches.iter_mut().zip(&plan.batches).for_each(|(batch, plan)| batch.gather_inputs(plan, &self.values));
        if !plan.singles.is_empty() {
            std::mem::swap(&mut self.values, &mut self.next);
        }
        let mut are_finite = true;
        for (index, (batch, batch_plan)) in self.batches.iter_mut().zip(&plan.batches).enumerate() {
            let began = self.timing.begin_sample(state.agents.stopwatch.as_ref());
            are_finite &= batch.step(batch_plan, span, &mut self.values, &mut self.workspace);
            self.timing.end_sample(plan.singles.len() + index, began, state.agents.stopwatch.as_ref());
        }
        if !are_finite {
            return Ok(Some(Interruption { stepped: plan.singles.len(), irregular: None }));
        }
        for slot in &plan.exports {
            let end =
                StepEnd { step: span.interval, is_read: cx.is_read(slot.id), follows_courses: false, is_cut: false };
            let (steward, value) = (&cx.plan.stewards[slot.id], self.values[slot.index as usize].clone());
            extend_track(state.signals.track_mut(steward), steward, value, &end)
                .map_err(|cause| steward.blame(cause, self.reached))?;
        }
        for &agent in &self.watched {
            let details = &mut state.agents.instances[agent].log.details;
            details.end_step(span.interval.end());
            details.note_jumps(&state.signals.progress[agent].tracks, cx.now());
        }
        self.reached = span.interval.end();
        self.timing.count_step();
        Ok(None)
    }
}

/// Whether all members run in this cycle, in whole steps that no import's mark cuts.
fn is_regular(state: &mut State, cx: &Context<'_>, id: BlockId) -> bool {
    let (plan, reader) = (&cx.plan.blocks[id], state.reader(cx));
    let cuts_at = if plan.centred.is_some() { Order::SMOOTH } else { Order::JUMP };
    let is_cut = |import: &Import| {
        let marks = reader.input_marks(import.slot.id).into_iter().flat_map(|marks| marks.after(cx.interval.start()));
        marks.take_while(|&(time, _)| time < cx.now()).any(|(_, order)| order <= cuts_at)
    };
    cx.subset.scope().has_block(id) == Some(true)
        && match plan.grid {
            Some(grid) => grid.has_point(cx.now()),
            None if plan.imports.iter().filter(|import| !import.is_constant).any(is_cut) => false,
            // A single tick has no middle.
            None if plan.centred.is_some() => cx.now() - cx.interval.start() > Time::TICK,
            None => cx.horizon == cx.now() && !cx.centres_inputs,
        }
}
