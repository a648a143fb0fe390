//! Members that share their formulas, and links that share a map, evaluated column by column.

use std::any::Any;

use crate::agent::Span;
use crate::execute::state::Agents;
use crate::formula::{Columns, Formula};
use crate::plan::{AgentId, BatchPlan, MapPlan, Plan};
use crate::time::Time;
use crate::transformer::{Call, Transformer};
use crate::value::Value;

pub(super) struct Batch {
    /// By variable, then by member: the members' fields, followed by their constants.
    columns: Vec<Vec<f64>>,
    /// What formulas see as `dt`.
    length: f64,
    /// Whether it has stepped since the members' fields were up to date.
    has_stepped: bool,
}

#[derive(Default)]
pub(super) struct Workspace {
    stack: Vec<f64>,
    input: Vec<f64>,
    results: Vec<f64>,
}

impl Batch {
    pub(super) fn new(whole: &Plan, plan: &BatchPlan) -> Self {
        let constants =
            |agent: AgentId| whole.agents[agent].formulas.as_ref().map_or(&[][..], |formulas| &formulas.constants);
        let constant = |index: usize| {
            plan.agents.iter().map(|&agent| constants(agent).get(index).copied().unwrap_or(0.0)).collect()
        };
        let fields = plan.slots.iter().map(|slots| vec![0.0; slots.len()]);
        let count = plan.agents.iter().map(|&agent| constants(agent).len()).max().unwrap_or(0);
        let grid = whole.agents[plan.agents[0]].grid(&whole.clock).filter(|_| !plan.recurrence.is_euler);
        let length = grid.map_or(0.0, |grid| grid.period.length().as_secs_f64());
        Self { columns: fields.chain((0..count).map(constant)).collect(), length, has_stepped: false }
    }

    pub(super) fn load(&mut self, plan: &BatchPlan, values: &[Value]) {
        own_positions(plan).for_each(|position| gather(&mut self.columns[position], &plan.slots[position], values));
        self.has_stepped = false;
    }

    /// Sets the members' fields to what stepping them one by one would have left.
    pub(super) fn write_back(
        &mut self,
        whole: &Plan,
        plan: &BatchPlan,
        values: &[Value],
        is_written: &[bool],
        agents: &mut Agents,
    ) {
        let has_settled = whole.agents[plan.agents[0]].loads_between_steps();
        for (row, &member) in plan.agents.iter().enumerate().filter(|_| self.has_stepped) {
            let (agent, field) =
                (&mut agents.instances[member].agent, |position: usize| Value::Real(self.columns[position][row]));
            own_positions(plan).for_each(|position| agent.load(position, Some(&field(position)), false));
            for &position in &plan.inputs {
                let slot = plan.slots[position][row] as usize;
                agent.load(
                    position,
                    Some(&if has_settled { values[slot].clone() } else { field(position) }),
                    is_written[slot],
                );
            }
        }
    }

    /// Takes a step from the inputs that it has [gathered](Self::gather_inputs) to `values`, and says whether all results are finite.
    pub(super) fn step(
        &mut self,
        plan: &BatchPlan,
        span: &Span,
        values: &mut [Value],
        workspace: &mut Workspace,
    ) -> bool {
        let (recurrence, rows) = (&*plan.recurrence, plan.agents.len());
        let columns = Columns { variables: &self.columns, time: span.start.unwrap_or_default(), length: self.length };
        workspace.results.resize(workspace.results.len().max(rows * recurrence.states.len()), 0.0);
        for ((_, formula), results) in recurrence.states.iter().zip(workspace.results.chunks_mut(rows)) {
            formula.apply_to_columns(columns, results, &mut workspace.stack);
        }
        let mut are_finite = true;
        for (&(position, _), results) in recurrence.states.iter().zip(workspace.results.chunks(rows)) {
            let states = &mut self.columns[position];
            match recurrence.is_euler {
                true => states.iter_mut().zip(results).for_each(|(state, rate)| *state += span.seconds * rate),
                false => states.copy_from_slice(results),
            }
            are_finite &= scatter(states, &plan.slots[position], values);
        }
        self.has_stepped = true;
        self.compute_outputs(plan, values, span.interval.end(), workspace) && are_finite
    }

    /// Computes the outputs anew from the inputs, and says whether all are finite.
    pub(super) fn update(
        &mut self,
        plan: &BatchPlan,
        values: &mut [Value],
        time: Time,
        workspace: &mut Workspace,
    ) -> bool {
        self.gather_inputs(plan, values);
        self.compute_outputs(plan, values, time, workspace)
    }

    pub(super) fn gather_inputs(&mut self, plan: &BatchPlan, values: &[Value]) {
        plan.inputs.iter().for_each(|&position| gather(&mut self.columns[position], &plan.slots[position], values));
    }

    fn compute_outputs(
        &mut self,
        plan: &BatchPlan,
        values: &mut [Value],
        time: Time,
        workspace: &mut Workspace,
    ) -> bool {
        let mut are_finite = true;
        for (position, formula) in &plan.recurrence.outputs {
            let mut results = std::mem::take(&mut self.columns[*position]);
            let columns = Columns { variables: &self.columns, time: seconds_for(formula, time), length: self.length };
            formula.apply_to_columns(columns, &mut results, &mut workspace.stack);
            are_finite &= scatter(&results, &plan.slots[*position], values);
            self.columns[*position] = results;
        }
        are_finite
    }
}

impl Workspace {
    /// Applies a map on each of its links, and says whether all results are valid.
    pub(super) fn map(&mut self, plan: &MapPlan, values: &mut [Value], time: Time) -> bool {
        if let Some(formula) = (&*plan.transformer as &dyn Any).downcast_ref::<Formula>().filter(|_| plan.is_columnar) {
            let rows = plan.from.len();
            self.input.resize(self.input.len().max(rows), 0.0);
            self.results.resize(self.results.len().max(rows), 0.0);
            gather(&mut self.input, &plan.from, values);
            let columns =
                Columns { variables: std::slice::from_ref(&self.input), time: seconds_for(formula, time), length: 0.0 };
            formula.apply_to_columns(columns, &mut self.results[..rows], &mut self.stack);
            return scatter(&self.results[..rows], &plan.to, values);
        }
        plan.from.iter().zip(&plan.to).all(|(&from, &to)| {
            let call = Call::new(std::slice::from_ref(&values[from as usize]), time, Time::ZERO);
            call.run(&*plan.transformer, &plan.ty).map(|value| values[to as usize] = value).is_ok()
        })
    }
}

/// Converting a time takes as long as a short formula, so it is done only for one that uses it.
fn seconds_for(formula: &Formula, time: Time) -> f64 {
    if formula.reads_time() { time.as_secs_f64() } else { 0.0 }
}

/// The positions of the states and the outputs.
fn own_positions(plan: &BatchPlan) -> impl Iterator<Item = usize> {
    plan.recurrence.states.iter().chain(&plan.recurrence.outputs).map(|&(position, _)| position)
}

#[inline]
fn gather(column: &mut [f64], slots: &[u32], values: &[Value]) {
    for (real, &slot) in column.iter_mut().zip(slots) {
        *real = if let Value::Real(value) = values[slot as usize] { value } else { f64::NAN };
    }
}

/// Says whether all are finite.
#[inline]
fn scatter(column: &[f64], slots: &[u32], values: &mut [Value]) -> bool {
    for (&real, &slot) in column.iter().zip(slots) {
        if let Value::Real(value) = &mut values[slot as usize] {
            *value = real;
        }
    }
    column.iter().fold(true, |are_finite, real| are_finite & real.is_finite())
}
