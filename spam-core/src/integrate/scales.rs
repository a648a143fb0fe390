//! The error that is allowed for a state while it is near zero.
//!
//! With no declared nominal, that comes from the state's own peak. A state that has hardly moved yet takes the size that the
//! states which drive it would give it, or else the far cells of a rod would be followed through hundreds of decades.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::problem::Problem;
use crate::numeric::Pattern;
use crate::sorting::SharedSort;
use crate::storage::clone_by_field;

/// A state's floor is this share of its size, and at most 1.
const FLOOR_SHARE: f64 = 1e-3;
/// The sizes are worked out again when a state has outgrown its own by this factor.
const OUTGROWN: f64 = 8.0;
/// A state that would get at least this share of its driver's size counts as a quantity of the same kind.
const SAME_KIND: f64 = 1.0 / 16.0;
/// In seconds: the least time for which a plain integral is taken to go on.
const LEAST_HORIZON: f64 = 1e-3;
/// The error of a step can be this many times the rounding error of its rates.
const ROUNDINGS: f64 = 32.0;

/// Through so many states, rounding has become too smooth to matter.
const ROUNDING_HOPS: usize = 4;

/// All are by state.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Scales {
    /// What the tolerance is multiplied with, besides the state's present magnitude.
    pub(super) floors: Vec<f64>,
    /// What no floor may exceed: 1, or less near the zero of a divisor.
    ceilings: Vec<f64>,
    peaks: Vec<f64>,
    /// As of the last survey: its size, the rounding error of its rate, and the seconds over which that adds up.
    surveyed: Vec<[f64; 3]>,
    /// The size of step at that survey. With `None`, one is due.
    surveyed_step: Option<f64>,
}

clone_by_field!(Scales { floors, ceilings, peaks, surveyed, surveyed_step });

impl Scales {
    pub(super) fn new(count: usize) -> Self {
        Self {
            floors: vec![0.0; count],
            ceilings: vec![1.0; count],
            peaks: vec![0.0; count],
            surveyed: vec![[0.0; 3]; count],
            surveyed_step: None,
        }
    }

    pub(super) fn fit(&self, count: usize) -> bool {
        [self.floors.len(), self.ceilings.len(), self.peaks.len(), self.surveyed.len()] == [count; 4]
    }

    #[inline]
    pub(super) fn note(&mut self, states: &[f64]) {
        for (state, value) in states.iter().map(|it| it.abs()).enumerate() {
            if value > self.peaks[state] {
                self.peaks[state] = value;
                self.floors[state] = self.floors[state].max((FLOOR_SHARE * value).min(self.ceilings[state]));
                self.surveyed_step.take_if(|_| value > OUTGROWN * self.surveyed[state][0]);
            }
        }
    }

    pub(super) fn lower_floor(&mut self, state: usize) {
        self.ceilings[state] = self.ceilings[state].min(FLOOR_SHARE * self.floors[state]);
        self.doubt();
    }

    pub(super) fn doubt(&mut self) {
        self.surveyed_step = None;
    }

    pub(super) fn needs_survey(&self) -> bool {
        self.surveyed_step.is_none()
    }

    /// The error that is allowed for each state in a step of this `size`, however small the state is.
    #[inline]
    pub(super) fn allow(&mut self, tolerance: f64, size: f64, absolute: &mut [f64]) {
        let mut is_noisy = false;
        for ((absolute, floor), [_, rounding, memory]) in absolute.iter_mut().zip(&self.floors).zip(&self.surveyed) {
            let noise = ROUNDINGS * rounding * size.min(*memory);
            is_noisy |= noise > tolerance * floor;
            *absolute = tolerance * floor + noise + f64::MIN_POSITIVE.sqrt();
        }
        // Rounding that was found near a singularity must not loosen the long steps after it.
        self.surveyed_step.take_if(|step| is_noisy && size > 2.0 * *step);
    }

    /// Works the sizes out, `elapsed` seconds into the run and before a step of this `size`.
    pub(super) fn survey(
        &mut self,
        problem: &mut impl Problem,
        states: &[f64],
        nominals: &[Option<f64>],
        [elapsed, size]: [f64; 2],
    ) {
        let (pattern, mut jacobian, mut rounding) = (problem.pattern(), Vec::new(), vec![0.0; states.len()]);
        problem.jacobian(0.0, states, &self.floors, &mut jacobian);
        problem.rounding(states, &mut rounding);
        let paces = paces(&pattern, &jacobian, states.len());
        pass_on_rounding(&pattern, &jacobian, &mut rounding, |state| size.min(1.0 / paces[state]));
        let sizes = self.spread(&pattern, &jacobian, |state| paces[state].max(1.0 / elapsed.max(LEAST_HORIZON)));
        for (state, nominal) in nominals.iter().enumerate() {
            self.floors[state] = nominal.unwrap_or((FLOOR_SHARE * sizes[state]).min(self.ceilings[state]));
            self.surveyed[state] = [sizes[state], rounding[state], (1.0 / paces[state]).min(f64::MAX)];
        }
        self.surveyed_step = Some(size);
    }

    /// Passes the peaks on along the Jacobian, from the largest on, and to each variable once.
    fn spread(&self, pattern: &Pattern, jacobian: &[f64], pace: impl Fn(usize) -> f64) -> Vec<f64> {
        let (count, mut sizes) = (self.peaks.len(), self.peaks.clone());
        sizes.resize(pattern.size(), 0.0);
        let mut by_peak: Vec<_> = (0..count).collect();
        by_peak.shared_sort_by(|&a, &b| self.peaks[b].total_cmp(&self.peaks[a]));
        let (mut is_reached, mut waiting) = (vec![false; pattern.size()], VecDeque::new());
        for &root in &by_peak {
            waiting.extend((!std::mem::replace(&mut is_reached[root], true)).then_some(root));
            while let Some(driver) = waiting.pop_front() {
                for (index, driven) in pattern.column(driver).filter(|&(index, _)| jacobian[index] != 0.0) {
                    if !std::mem::replace(&mut is_reached[driven], true) {
                        let gain = jacobian[index].abs() / if driven < count { pace(driven) } else { 1.0 };
                        let given = sizes[driver] * if (SAME_KIND..1.0).contains(&gain) { 1.0 } else { gain };
                        sizes[driven] =
                            sizes[driven].max(if driven < count { given.min(self.peaks[by_peak[0]]) } else { given });
                        waiting.push_back(driven);
                    }
                }
            }
        }
        sizes
    }
}

/// Adds to each rate's `rounding` what it gets from the states that drive it, whose own adds up over their `memory` in seconds.
/// Else the place of a body at rest would be held to a share of the noise in its speed.
fn pass_on_rounding(pattern: &Pattern, jacobian: &[f64], rounding: &mut [f64], memory: impl Fn(usize) -> f64) {
    let mut errors = rounding.to_vec();
    errors.resize(pattern.size(), 0.0);
    for _ in 0..ROUNDING_HOPS {
        for (driver, error) in errors.clone().into_iter().enumerate().filter(|&(_, error)| error > 0.0) {
            let error = if driver < rounding.len() { error * memory(driver) } else { error };
            for (index, driven) in pattern.column(driver).filter(|&(_, driven)| driven != driver) {
                errors[driven] = errors[driven].max(jacobian[index].abs() * error);
            }
        }
    }
    rounding.copy_from_slice(&errors[..rounding.len()]);
}

/// By state, in 1/s: how fast it decays, or swings with a neighbour.
fn paces(pattern: &Pattern, jacobian: &[f64], count: usize) -> Vec<f64> {
    let pace = |state: usize| {
        let mutual = pattern.column(state).filter(|&(_, other)| other < count);
        let products =
            mutual.filter_map(|(index, other)| Some(jacobian[index] * jacobian[pattern.find(state, other)?]));
        crate::numeric::largest(products).sqrt()
    };
    (0..count).map(pace).collect()
}
