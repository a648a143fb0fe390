//! The coupled block: advancing a group of intersecting loops over a cycle, in sub-cycles of their own.
//!
//! A *guess* is what a member reads of a signal in the loop, and the *outcome* is what is then written to that signal.
//! Each sub-cycle starts at an instant at which the two are equal. The sampled members step there, and the sub-cycle
//! ends no later than their steps do, or at the next jump or corner. The other members read the guesses, whose error
//! [`adapt`] or [`iterate`] controls.

mod adapt;
mod algebraic;
mod iterate;
mod newton;
mod pointwise;
mod rewind;
mod solver;
mod statistics;

use crate::error::Error;
use crate::execute::context::Context;
use crate::execute::state::{Cause, Inaccuracy, State};
use crate::program::CoupledGroup;
use crate::steward::Sizing;
use crate::time::{Interval, Moment};

pub(super) use algebraic::{settle, settle_nodes};
pub(crate) use newton::{Newton, Problem};
pub(super) use solver::OtherBlocks;
use solver::{Solver, SubCycle};
pub use statistics::LoopWork;
pub(crate) use statistics::Statistics;

/// A residual of this many times the tolerance is counted as a miss, unless a member has loosened the tolerance.
const MISS: f64 = 100.0;

pub(super) fn advance(
    state: &mut State,
    cx: &Context<'_>,
    group: &CoupledGroup,
    others: OtherBlocks<'_>,
) -> Result<(), Error> {
    for guess in &group.guesses {
        let committed = state.signals.committed(cx, guess.actuator)?;
        state.signals.guess_mut(guess.actuator).restart(committed);
    }
    let mut solver = Solver::new(state, cx, group, others);
    solver.set_guessing(true);
    let outcome = take_sub_cycles(&mut solver);
    solver.set_guessing(false);
    outcome?;
    solver.finish(cx)
}

fn take_sub_cycles(solver: &mut Solver<'_>) -> Result<(), Error> {
    let (group, cycle) = (solver.group, solver.cx.sub_cycle);
    let (mut start, mut before, mut count) = (cycle.start(), None, 0);
    solver.prepare(Interval::new(start, start))?;
    while start < cycle.end() {
        solver.agree_at(start)?;
        solver.step_sampled(start)?;
        let taken = match (group.is_checked, group.method.iterates) {
            (false, _) => solver.pass_once(start)?,
            (true, true) => solver.iterate(start, before)?,
            (true, false) => solver.adapt(start)?,
        };
        let sub_cycle = Interval::new(start, taken.end);
        solver.keep_edges(sub_cycle)?;
        solver.record_delays(sub_cycle)?;
        solver.queue_jumps(sub_cycle)?;
        solver.measure_held_inputs(sub_cycle)?;
        count += 1;
        let is_tiny = record_sub_cycle(solver, sub_cycle, &taken, count)?;
        (start, solver.sizing.reached, before) = (taken.end, Some(taken.end), Some(sub_cycle).filter(|_| !is_tiny));
    }
    for guess in group.guesses.iter().filter(|guess| solver.cx.plan.stewards[guess.actuator].looping.keeps_previous) {
        // Newton's method starts from here at the cycle's end, so an algebraic loop stays on the same solution branch.
        let last = solver.state.signals.guess(guess.actuator).value(Moment::before(start));
        solver.state.signals.caches[guess.actuator].course.estimate = Some(last);
    }
    Ok(())
}

/// Notes how sub-cycle number `count` of this cycle went, and says whether it was tiny.
///
/// Sub-cycles that stay tiny fail the run under a named policy. Under the default policy they get a coarser floor.
fn record_sub_cycle(solver: &mut Solver<'_>, sub_cycle: Interval, taken: &SubCycle, count: u32) -> Result<bool, Error> {
    let (group, had_stalled) = (solver.group, solver.sizing.has_stalled());
    let size = sub_cycle.seconds().max(if group.is_checked { solver.sizing.size } else { 0.0 });
    let clock = &solver.cx.plan.clock;
    let is_tiny = Sizing::is_tiny(size, clock);
    let is_costly = group.method.is_default && count > Sizing::MOST_SUB_CYCLES;
    solver.sizing.count_towards_stall(
        size,
        is_tiny && (group.is_checked || !group.method.is_default),
        is_costly,
        clock,
    );
    let is_full = group.guesses.iter().any(|guess| solver.state.signals.guess(guess.actuator).is_full());
    if is_full || (solver.sizing.has_stalled() && !group.method.is_default) {
        let cause =
            format_args!("its sub-cycles stay at {:.1e} s, so it cannot be held to its tolerance", sub_cycle.seconds());
        return Err(solver.fail(cause, sub_cycle.start()));
    }
    let is_missed = match group.method.is_loose {
        true => taken.residual > Inaccuracy::LOOSE_MISS && !solver.outgrows_its_peaks(),
        false => taken.residual > MISS && !(group.method.is_default && is_tiny && solver.outgrows_its_peaks()),
    };
    let miss = is_missed.then_some(if had_stalled { Cause::TooCostly } else { Cause::CannotRewind });
    solver.others.statistics.sub_cycle(&group.name, taken.passes, taken.residual * group.method.tolerance, miss);
    Ok(is_tiny)
}
