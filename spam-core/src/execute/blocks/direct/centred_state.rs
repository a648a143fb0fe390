//! What a centred block keeps while it runs, in the order in which a step needs it.

use crate::execute::context::Context;
use crate::execute::state::{InputHistory, Instance, OutputHistory, Signals};
use crate::plan::{CentredInput, CentredMember, CentredPlan, DirectPlan, InputCourse, InterpolatedOutput};
use crate::value::Value;

#[derive(Default)]
pub(super) struct CentredState {
    /// By slot: what its readers hold during the step.
    pub(super) held: Vec<Value>,
    /// By [input](CentredPlan::inputs), for the members' [shortcuts](crate::Declare::step_reals): its real in the middle of the
    /// step, and at the end.
    pub(super) middles: Vec<f64>,
    pub(super) lasts: Vec<f64>,
    /// What the shortcuts give, by [output](CentredPlan::real_outputs).
    pub(super) results: Vec<f64>,
    /// By input, and by [interpolated output](CentredPlan::interpolated). The histories in the signals are out of
    /// date while the block runs.
    pub(super) input_histories: Vec<InputHistory>,
    output_histories: Vec<OutputHistory>,
}

/// A step's values by slot, its length, and how far through it inputs are held.
pub(super) struct StepValues<'a> {
    pub(super) first: &'a [Value],
    pub(super) last: &'a [Value],
    pub(super) seconds: f64,
    pub(super) fraction: f64,
}

/// Between the block's `own` histories and those that the signals keep.
#[derive(Clone, Copy)]
enum Direction {
    Load,
    WriteBack,
}

impl Direction {
    fn copy<T: Clone>(self, own: &mut T, kept: &mut T) {
        match self {
            Self::Load => own.clone_from(kept),
            Self::WriteBack => kept.clone_from(own),
        }
    }
}

impl CentredState {
    pub(super) fn load(&mut self, signals: &mut Signals, plan: &DirectPlan, centred: &CentredPlan) {
        if self.held.is_empty() {
            *self = Self {
                held: plan.samples.clone(),
                middles: vec![0.0; centred.inputs.len()],
                lasts: vec![0.0; centred.inputs.len()],
                results: vec![0.0; centred.real_outputs.len()],
                input_histories: vec![InputHistory::default(); centred.inputs.len()],
                output_histories: vec![OutputHistory::default(); centred.interpolated.len()],
            };
        }
        self.copy_histories(signals, plan, centred, Direction::Load);
    }

    pub(super) fn write_back(&mut self, signals: &mut Signals, plan: &DirectPlan, centred: &CentredPlan) {
        self.copy_histories(signals, plan, centred, Direction::WriteBack);
    }

    fn copy_histories(
        &mut self,
        signals: &mut Signals,
        plan: &DirectPlan,
        centred: &CentredPlan,
        direction: Direction,
    ) {
        for (single, member) in plan.singles.iter().zip(&centred.members) {
            let control = &mut *signals.progress[single.agent].control;
            for index in member.inputs.clone().filter(|&index| centred.inputs[index].accuracy.is_some()) {
                let position = centred.inputs[index].binding.position as usize;
                direction.copy(&mut self.input_histories[index], control.inputs.entry(position));
            }
            for index in member.interpolated.clone() {
                let position = centred.interpolated[index].binding.position as usize;
                direction.copy(&mut self.output_histories[index], control.outputs.entry(position));
            }
        }
    }

    /// After a jump, nothing is known of how fast a member's outputs will move.
    #[cold]
    pub(super) fn restart_outputs(&mut self, member: &CentredMember) {
        self.output_histories[member.interpolated.clone()].iter_mut().for_each(OutputHistory::restart);
    }

    /// Notes the values of the first few `inputs` at the step's end.
    pub(super) fn note_ends(&mut self, inputs: &[CentredInput], step: &StepValues<'_>) {
        for (input, history) in
            inputs.iter().zip(&mut self.input_histories).filter(|(input, _)| input.accuracy.is_some())
        {
            let ends = if input.course == InputCourse::Constant { step.first } else { step.last };
            history.set_last(&ends[input.binding.slot as usize]);
        }
    }

    /// Notes the error of interpolating the first few `outputs` over the step.
    #[inline(never)]
    pub(super) fn measure_interpolation(
        &mut self,
        instances: &mut [Instance],
        cx: &Context<'_>,
        plan: &DirectPlan,
        outputs: &[InterpolatedOutput],
        step: &StepValues<'_>,
    ) {
        for (&InterpolatedOutput { binding, id, agent }, history) in outputs.iter().zip(&mut self.output_histories) {
            let slot = binding.slot as usize;
            if !(plan.is_read[slot] || cx.is_read(id)) {
                history.forget();
                continue;
            }
            let (first, middle, last) = (&step.first[slot], &mut self.held[slot], &step.last[slot]);
            middle.set_between(first, last, step.fraction);
            let inaccuracy = &mut instances[agent].inaccuracy;
            match history.add(first, middle, last, step.seconds) {
                Some(distance) => inaccuracy.note_interpolated(id, distance, step.seconds, history.peak),
                None => inaccuracy.note_unmeasured(id, first, last, step.seconds),
            }
        }
    }
}
