//! Solving algebraic loops at a settled instant. Each cut read gets its steward's `previous` value, and Newton's method
//! adjusts those values until the loop reproduces them.

use super::newton::{Closest, Newton, Problem};
use super::statistics::Statistics;
use crate::agent::Origin;
use crate::error::Error;
use crate::execute::blocks::continuous::System;
use crate::execute::blocks::output::settle_one;
use crate::execute::blocks::signal;
use crate::execute::context::Context;
use crate::execute::state::State;
use crate::execute::unsolved::unsolved;
use crate::plan::ActuatorId;
use crate::program::{AlgebraicLoop, OutputOp, Settling};
use crate::value::Value;

pub(crate) fn settle(
    state: &mut State,
    systems: &mut [System],
    cx: &Context<'_>,
    settling: &Settling,
    group: &AlgebraicLoop,
    statistics: &mut Statistics,
) -> Result<(), Error> {
    // Newton's method has to know which guesses fail.
    let deferred = state.agents.deferred_failures.take();
    let guesses = previous_values(state, group);
    let outcome = Attempt { state, systems, cx, settling, group, statistics }.solve();
    // Each search at this instant starts from the same guesses, so how often it is settled changes no bit.
    set_previous_values(state, group, guesses);
    state.agents.deferred_failures = deferred;
    outcome
}

/// Has a solved loop's nodes show its solution, and changes nothing else.
pub(crate) fn settle_nodes(
    state: &mut State,
    cx: &Context<'_>,
    settling: &Settling,
    group: &AlgebraicLoop,
) -> Result<(), Error> {
    let solution =
        group.all_unknowns().map(|id| state.signals.committed(cx, id).map(Some)).collect::<Result<_, _>>()?;
    let guesses = previous_values(state, group);
    set_previous_values(state, group, solution);
    let mut nodes = group.ops.iter().filter(|op| matches!(op, OutputOp::Node(_)));
    let outcome = nodes.try_for_each(|&op| signal::settle(state, cx, settling, op));
    set_previous_values(state, group, guesses);
    outcome
}

fn previous_values(state: &State, group: &AlgebraicLoop) -> Vec<Option<Value>> {
    group.all_unknowns().map(|id| state.signals.stewards[id].extra.previous.clone()).collect()
}

fn set_previous_values(state: &mut State, group: &AlgebraicLoop, values: Vec<Option<Value>>) {
    group.all_unknowns().zip(values).for_each(|(id, value)| state.signals.stewards[id].extra.previous = value);
}

struct Attempt<'a> {
    state: &'a mut State,
    systems: &'a mut [System],
    cx: &'a Context<'a>,
    settling: &'a Settling,
    group: &'a AlgebraicLoop,
    statistics: &'a mut Statistics,
}

impl Attempt<'_> {
    /// At the start, the delays' first values are unknowns too. The delays give their declared values instead if there is no
    /// solution, as in a counter `x = delayed x + 1`, or if the loop grows away from it, as `x = 1.05 * delayed x + 100` does.
    fn solve(&mut self) -> Result<(), Error> {
        let AlgebraicLoop { name, unknowns, delayed, .. } = self.group;
        if !delayed.is_empty() {
            let declared = previous_values(self.state, self.group);
            if let Ok(Ok(newton)) = self.solve_for(&self.group.all_unknowns().collect::<Vec<_>>())
                && !newton.grows_in_last(&declared[unknowns.len()..].iter().flatten().cloned().collect::<Vec<_>>())
            {
                return self.note_unused_starts();
            }
            set_previous_values(self.state, self.group, declared);
        }
        if unknowns.is_empty() {
            return self.pass();
        }
        self.solve_for(unknowns)?.map(drop).map_err(|closest| {
            unsolved(name, &self.cx.plan.stewards[unknowns[closest.index]].name, closest.difference, self.cx.now())
        })
    }

    /// A variable that is declared with a value other than zero, or that is linked to itself, was probably meant to start a recurrence.
    fn note_unused_starts(&mut self) -> Result<(), Error> {
        for &id in &self.group.delayed {
            let actuator = &self.cx.plan.stewards[id].actuator;
            let plan = self.cx.plan;
            let mut feeders = plan.stewards[id].writers.iter().flat_map(|&sink| plan.feeders(sink));
            let is_declared = *actuator.origin() == Origin::Steward
                && (actuator.initial.components().iter().any(|&it| it != 0.0)
                    || feeders.any(|node| plan.nodes[node].source() == Some(id)));
            if is_declared
                && Value::disagreement(
                    &actuator.initial,
                    &self.state.signals.committed(self.cx, id)?,
                    actuator.nominal(),
                    self.group.method.tolerance,
                ) > 1.0
            {
                self.statistics.unused_start(&self.group.name, id);
            }
        }
        Ok(())
    }

    fn solve_for(&mut self, unknowns: &[ActuatorId]) -> Result<Result<Newton, Closest>, Error> {
        let mut values =
            unknowns.iter().filter_map(|&id| self.state.signals.stewards[id].extra.previous.clone()).collect();
        let nominals: Vec<_> = unknowns.iter().map(|&id| self.cx.plan.stewards[id].actuator.nominal()).collect();
        let (mut evaluations, mut residual) = (0, 0.0);
        let solved =
            Newton::solve(&mut values, &Problem { nominals: &nominals, method: self.group.method }, |values| {
                unknowns
                    .iter()
                    .zip(values)
                    .for_each(|(&id, value)| self.state.signals.stewards[id].extra.previous = Some(value.clone()));
                self.pass()?;
                let outcome: Vec<_> =
                    unknowns.iter().map(|&id| self.state.signals.committed(self.cx, id)).collect::<Result<_, _>>()?;
                let scaled_error = values
                    .iter()
                    .zip(&outcome)
                    .zip(&nominals)
                    .map(|((a, b), &nominal)| a.disagreement(b, nominal, 1.0));
                (evaluations, residual) = (evaluations + 1, scaled_error.fold(0.0, f64::max));
                Ok(outcome)
            })?;
        if solved.is_ok() {
            self.statistics.instant(&self.group.name, evaluations, residual);
        }
        Ok(solved)
    }

    fn pass(&mut self) -> Result<(), Error> {
        self.group.ops.iter().try_for_each(|&op| settle_one(self.state, self.systems, self.cx, self.settling, op))
    }
}
