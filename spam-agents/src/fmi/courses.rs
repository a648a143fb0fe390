//! Courses inside a step, as far as the FMU takes or gives them.

use spam_core::sorting::CollectOrdered;
use spam_core::{AgentError, Interval, Mark, Step, Time, Value};

use super::batches::OutputBatches;
use super::native::{Batch, Instance, IntermediateUpdate, StepOutcome, StepRequest};
use super::terminals::Bindings;
use super::{Description, Scalar};

/// No higher derivative of an output is asked for.
const HIGHEST_ORDER: u32 = 3;

/// All lists are of bindings of continuous reals that the graph uses.
pub(super) struct Courses {
    /// The inputs that get a slope, as FMI 2 has it, or values inside a step, as FMI 3 has.
    pub(super) inputs: Vec<usize>,
    has_slopes: bool,
    outputs: Vec<Output>,
    /// The outputs that are [read inside a step](Output::is_intermediate).
    intermediate_outputs: OutputBatches,
    /// The start of this step, and the times of its intermediate updates.
    times: Vec<Time>,
    // Kept so that a step allocates nothing.
    /// By whether they are `Float64`: the inputs of an intermediate update.
    intermediate_inputs: [Batch; 2],
    /// Derivatives, with their orders.
    derivatives: (Batch, Vec<i32>),
    /// The seconds in one unit of the FMU's time.
    time_unit: f64,
}

struct Output {
    binding: usize,
    /// Whether it can be got inside a step.
    is_intermediate: bool,
    /// The highest derivative that it has.
    order: u32,
    /// At the start of the step, and at each intermediate update.
    samples: Vec<Value>,
}

impl Description {
    /// Whether a step can be more than one call: it may have courses, events or an early return.
    pub(super) fn takes_parts(&self) -> bool {
        let can = self.capabilities;
        if self.interface == super::Interface::ModelExchange {
            return false;
        }
        let is_intermediate = can.intermediate_update && self.variables.iter().any(|variable| variable.is_intermediate);
        is_intermediate || can.input_derivatives || can.output_derivatives > 0 || can.event_mode || can.early_return
    }

    /// Whether all its continuous inputs can follow a course inside a step, or a clock samples them there.
    pub(super) fn follows_input_courses(&self) -> bool {
        let mut inputs =
            self.variables.iter().filter(|it| it.causality == super::Causality::Input && it.is_continuous());
        self.capabilities.input_derivatives
            || self.variables.iter().any(|it| it.timing.is_some())
            || (self.capabilities.intermediate_update && inputs.all(|it| it.is_intermediate))
    }
}

impl Courses {
    /// An agent that `holds_inputs` has only their values at a step's start.
    pub(super) fn new(description: &Description, bindings: &Bindings, used: &[usize], holds_inputs: bool) -> Self {
        let (can, variable) =
            (description.capabilities, |index: usize| &description.variables[bindings.all[index].variable_index]);
        let is_intermediate = |index| can.intermediate_update && variable(index).is_intermediate;
        let continuous = used.iter().copied().filter(|&index| bindings.all[index].is_continuous());
        let (mut inputs, outputs): (Vec<_>, Vec<_>) = continuous.partition(|&index| bindings.all[index].is_input);
        inputs.retain(|&index| !holds_inputs && (can.input_derivatives || is_intermediate(index)));
        let output = |&binding: &usize| {
            let has_derivatives = variable(binding).causality == super::Causality::Output
                && !variable(binding).is_negated
                && !is_intermediate(binding);
            let order = if has_derivatives { can.output_derivatives.min(HIGHEST_ORDER) } else { 0 };
            Output { binding, is_intermediate: is_intermediate(binding), order, samples: Vec::new() }
        };
        Self {
            inputs,
            has_slopes: can.input_derivatives,
            intermediate_outputs: OutputBatches::of(
                bindings,
                outputs.iter().copied().filter(|&index| is_intermediate(index)),
            ),
            outputs: outputs.iter().map(output).collect(),
            times: Vec::new(),
            intermediate_inputs: [Scalar::Float32, Scalar::Float64].map(Batch::new),
            derivatives: (Batch::new(Scalar::Float64), Vec::new()),
            time_unit: description.time_unit,
        }
    }

    /// Whether the FMU neither takes nor gives any.
    pub(super) fn are_none(&self) -> bool {
        self.inputs.is_empty() && self.outputs.iter().all(|output| !output.is_intermediate && output.order == 0)
    }

    /// The value references of all that is got or set inside a step.
    pub(super) fn intermediate(&self, bindings: &Bindings) -> Vec<u32> {
        let outputs = self.outputs.iter().filter(|output| output.is_intermediate).map(|output| &output.binding);
        let all = self.inputs.iter().filter(|_| !self.has_slopes).chain(outputs);
        let references: std::collections::BTreeSet<_> =
            all.map(|&index| bindings.all[index].reference).collect_ordered();
        references.into_iter().collect()
    }

    /// Takes the FMU over a `part` of the step, which is this `request` in its own numbers.
    pub(super) fn step(
        &mut self,
        instance: &Instance,
        bindings: &mut Bindings,
        step: &mut Step<'_>,
        part: Interval,
        request: StepRequest,
    ) -> Result<StepOutcome, AgentError> {
        self.times.clear();
        self.outputs.iter_mut().for_each(|output| output.samples.clear());
        self.sample(bindings, part.start());
        if self.has_slopes && !self.inputs.is_empty() {
            let batch = &mut self.derivatives.0;
            batch.clear();
            for &index in &self.inputs {
                let [from, to] = [part.start(), part.end()].map(|time| step.read(bindings.port(index), time));
                batch.references.push(bindings.all[index].reference);
                batch.reals.push((to?.components()[0] - from?.components()[0]) / request.length);
            }
            // Some FMUs declare that they take them, and do not.
            if instance.attempt(|| instance.set_slopes(batch)).is_none() {
                self.inputs.clear();
            }
        }
        let start = part.start().as_secs_f64();
        let is_read = self.outputs.iter().any(|it| it.is_intermediate && step.is_read(bindings.port(it.binding)));
        instance.step_with_updates(request, |IntermediateUpdate { time, wants_inputs, has_outputs }| {
            let time = part.start().after(time - start);
            if has_outputs && is_read && self.times.last().is_some_and(|&last| last < time) {
                self.intermediate_outputs.take(instance, bindings)?;
                self.sample(bindings, time);
            }
            self.intermediate_inputs.iter_mut().for_each(Batch::clear);
            for &index in self.inputs.iter().filter(|_| wants_inputs) {
                let (binding, value) = (&bindings.all[index], step.read(bindings.port(index), time)?);
                let batch = &mut self.intermediate_inputs[usize::from(binding.carrier == Scalar::Float64)];
                batch.push(binding.reference, &[value]).map_err(|cause| binding.fault(cause))?;
            }
            Ok(self
                .intermediate_inputs
                .iter_mut()
                .filter(|it| !it.references.is_empty())
                .try_for_each(|batch| instance.set(batch))?)
        })
    }

    /// Traces the outputs over the `part` that the FMU has covered. Their ports have the values at its end.
    pub(super) fn trace(
        &mut self,
        instance: &Instance,
        bindings: &Bindings,
        step: &mut Step<'_>,
        part: Interval,
        may_ask: bool,
    ) -> Result<(), AgentError> {
        self.derivatives.0.clear();
        self.derivatives.1.clear();
        let is_read =
            |step: &Step<'_>, output: &Output| !part.is_empty() && step.is_read(bindings.port(output.binding));
        let order = |output: &Output| if may_ask { output.order } else { 0 };
        for output in self.outputs.iter().filter(|output| is_read(step, output)) {
            let (batch, orders) = &mut self.derivatives;
            orders.extend(1..=order(output) as i32);
            batch.references.resize(orders.len(), bindings.all[output.binding].reference);
            batch.reals.extend((0..order(output)).flat_map(|_| output.samples[0].components()).copied());
        }
        // Some FMUs declare derivatives, and then fail or give no number.
        if !self.derivatives.1.is_empty()
            && instance.attempt(|| instance.get_derivatives(&mut self.derivatives)).is_none()
        {
            self.outputs.iter_mut().for_each(|output| output.order = 0);
        }
        // An update at the very end adds nothing.
        let updates = self.times.partition_point(|&time| time < part.at(1.0 - 1e-9));
        let mut rest = &self.derivatives.0.reals[..];
        for output in &self.outputs {
            if !is_read(step, output) {
                continue;
            }
            let (port, derivatives);
            port = bindings.port(output.binding);
            (derivatives, rest) = rest.split_at(order(output) as usize * port.value.components().len());
            let derivatives = if derivatives.iter().all(|it| it.is_finite()) { derivatives } else { &[] };
            let samples = &output.samples[..if output.is_intermediate { updates.max(1) } else { 1 }];
            for (index, from) in samples.iter().enumerate() {
                let (end, to) =
                    samples.get(index + 1).map_or((part.end(), &port.value), |to| (self.times[index + 1], to));
                let piece = Interval::new(self.times[index], end);
                step.trace(port, piece, |fraction| {
                    curve(from, to, derivatives, piece.seconds() / self.time_unit, fraction)
                })?;
                if end < step.end() {
                    step.mark(port, end, Mark::Corner)?;
                }
            }
        }
        Ok(())
    }

    /// Notes the outputs before an event.
    pub(super) fn note_outputs(&mut self, bindings: &Bindings) {
        self.outputs.iter_mut().for_each(|output| output.samples[0].clone_from(&bindings.port(output.binding).value));
    }

    /// Marks those that the event at `time` has changed.
    pub(super) fn mark_jumps(&self, bindings: &Bindings, step: &mut Step<'_>, time: Time) -> Result<(), AgentError> {
        let mut jumped = self.outputs.iter().filter(|it| it.samples[0] != bindings.port(it.binding).value);
        jumped.try_for_each(|output| match bindings.port(output.binding) {
            port if time == step.start() => step.jump(port),
            port => step.mark(port, time, Mark::Jump),
        })
    }

    fn sample(&mut self, bindings: &Bindings, time: Time) {
        for output in self.outputs.iter_mut().filter(|output| output.is_intermediate || output.samples.is_empty()) {
            output.samples.push(bindings.port(output.binding).value.clone());
        }
        self.times.push(time);
    }
}

/// The polynomial of the lowest degree that joins two values and has these `derivatives` at its end, by order and then
/// by component. Those at its start would be of the inputs before they were set.
fn curve(from: &Value, to: &Value, derivatives: &[f64], length: f64, fraction: f64) -> Value {
    let (mut value, count) = (to.clone(), to.components().len());
    for (index, (component, from)) in value.components_mut().iter_mut().zip(from.components()).enumerate() {
        // In powers of the fraction that is left, Taylor's terms come first, and one more makes up the rest.
        let (mut rest, mut power, mut scale) = (from - *component, 1.0 - fraction, -length);
        for (order, derivative) in (2..).zip(derivatives.iter().skip(index).step_by(count)) {
            *component += derivative * scale * power;
            rest -= derivative * scale;
            (power, scale) = (power * (1.0 - fraction), scale * -length / f64::from(order));
        }
        *component = if fraction == 0.0 { *from } else { *component + rest * power };
    }
    value
}
