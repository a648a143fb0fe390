//! The outputs of an FMU that gives only reals, laid out for the shortcut in `reals`.

use smallvec::SmallVec;
use spam_core::Value;

use super::Scalar;
use super::terminals::Bindings;

/// When an output is read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    /// It follows a linked input, and so is read only after that is set.
    OnSetting,
    /// After a step, and again after an input is set.
    Always,
    AfterStep,
}

/// The outputs that are used, in the order of their [`Reading`], so that each call gets one range of them.
pub(super) struct RealOutputs {
    pub(super) references: SmallVec<[u32; 4]>,
    pub(super) values: SmallVec<[f64; 2]>,
    pub(super) destinations: SmallVec<[Destination; 2]>,
    /// Where those that are read after a step start, and where those that follow inputs end.
    pub(super) first_after_step: usize,
    pub(super) following: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Destination {
    pub(super) pin: u32,
    /// Among the [shortcut's outputs](spam_core::Reals::outputs).
    pub(super) place: u32,
}

impl RealOutputs {
    /// `None` unless each of these bindings is one real.
    pub(super) fn of(bindings: &Bindings, outputs: &[(usize, Reading)]) -> Option<Self> {
        let (mut references, mut destinations, mut ends) = (SmallVec::new(), SmallVec::new(), Vec::new());
        for wanted in [Reading::OnSetting, Reading::Always, Reading::AfterStep] {
            for (place, &(index, _)) in outputs.iter().enumerate().filter(|(_, (_, reading))| *reading == wanted) {
                let binding = &bindings.all[index];
                if binding.carrier != Scalar::Float64
                    || binding.is_negated
                    || !matches!(binding.declared[..], [Value::Real(_)])
                {
                    return None;
                }
                references.push(binding.reference);
                destinations.push(Destination { pin: binding.pins.start as u32, place: place as u32 });
            }
            ends.push(references.len());
        }
        let values = SmallVec::from_elem(0.0, references.len());
        Some(Self { references, values, destinations, first_after_step: ends[0], following: ends[1] })
    }
}
