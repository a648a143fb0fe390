//! The calls of model exchange.

use std::ffi::c_int;

use serde::{Deserialize, Serialize};

use super::Instance;
use super::component::Component;
use super::functions::Versioned;
use crate::fmi::error::FmuResult;

/// What an FMU gives as one array. It is an index into the functions for those.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(in crate::fmi) enum Vector {
    States,
    Rates,
    Indicators,
}

/// What an FMU says when it is told of a step.
#[derive(Serialize, Deserialize)]
pub(in crate::fmi) struct Completed {
    pub(in crate::fmi) has_event: bool,
    pub(in crate::fmi) terminates: bool,
}

/// The arguments of a directional derivative.
#[derive(Default, Serialize, Deserialize)]
struct Direction {
    unknowns: Vec<u32>,
    known: u32,
    seed: Vec<f64>,
    slopes: Vec<f64>,
}

impl Instance {
    /// `own` is the same time in the FMU's unit.
    #[inline]
    pub(in crate::fmi) fn set_time(&self, seconds: f64, mut own: f64) -> FmuResult<()> {
        self.activity.set_time(seconds);
        self.run(&mut own, |component, time| {
            // SAFETY: it takes only a number.
            component.call(&component.library.functions.set_time, |f, c| unsafe { f(c, *time) })
        })
    }

    #[inline]
    pub(in crate::fmi) fn set_states(&self, states: &mut Vec<f64>) -> FmuResult<()> {
        self.run(states, |component, states| {
            // SAFETY: the length is that of the array.
            component
                .call(&component.library.functions.set_states, |f, c| unsafe { f(c, states.as_ptr(), states.len()) })
        })
    }

    /// Replaces the `values`, which are as many as the description says.
    #[inline]
    pub(in crate::fmi) fn get_vector(&self, vector: Vector, values: &mut Vec<f64>) -> FmuResult<()> {
        let mut args = (vector, std::mem::take(values));
        let outcome = self.run(&mut args, |component, (vector, values)| {
            // SAFETY: the length is that of the array.
            component.call(&component.library.functions.get_vectors[*vector as usize], |f, c| unsafe {
                f(c, values.as_mut_ptr(), values.len())
            })
        });
        *values = args.1;
        if vector == Vector::Rates && self.time_unit != 1.0 {
            values.iter_mut().for_each(|rate| *rate /= self.time_unit);
        }
        outcome
    }

    pub(in crate::fmi) fn complete_step(&self, seconds: f64) -> FmuResult<Completed> {
        self.run(&mut self.states.are_all_from(seconds), |component, is_final| component.complete_step(*is_final))
    }

    /// The derivatives of the `rates` by a `state`, whose elements change as the `seed` says.
    pub(in crate::fmi) fn differentiate(
        &self,
        rates: &[u32],
        state: u32,
        seed: Vec<f64>,
        slopes: &mut [f64],
    ) -> FmuResult<()> {
        let mut direction = Direction { unknowns: rates.into(), known: state, seed, slopes: slopes.into() };
        self.run(&mut direction, Component::differentiate)?;
        slopes.iter_mut().zip(direction.slopes).for_each(|(slope, own)| *slope = own / self.time_unit);
        Ok(())
    }
}

impl Component {
    fn complete_step(&self, is_final: bool) -> FmuResult<Completed> {
        let (mut bytes, mut ints, mut flags) = ([0u8; 2], [0 as c_int; 2], [false; 2]);
        match self.versioned() {
            // SAFETY: each pointer is to a variable of the type that it writes.
            Versioned::Fmi1(own) => self.call(&own.complete_step, |f, c| unsafe { f(c, &mut bytes[0]) }),
            // SAFETY: likewise.
            Versioned::Fmi2(own) => self
                .call(&own.complete_step, |f, c| unsafe { f(c, is_final.into(), &raw mut ints[0], &raw mut ints[1]) }),
            Versioned::Fmi3(own) => {
                // SAFETY: likewise.
                self.call(&own.complete_step, |f, c| unsafe { f(c, is_final, &raw mut flags[0], &raw mut flags[1]) })
            }
        }?;
        let [has_event, terminates] = [0, 1].map(|index| bytes[index] != 0 || ints[index] != 0 || flags[index]);
        Ok(Completed { has_event, terminates })
    }

    fn differentiate(&self, Direction { unknowns, known, seed, slopes }: &mut Direction) -> FmuResult<()> {
        let (count, size, unknowns, slopes) = (unknowns.len(), slopes.len(), unknowns.as_ptr(), slopes.as_mut_ptr());
        match self.versioned() {
            Versioned::Fmi2(own) if !seed.is_empty() => {
                // SAFETY: there is a slope for each unknown that is passed, and a seed for the one known.
                self.call(&own.differentiate, |f, c| unsafe {
                    f(c, unknowns, count.min(size), known, 1, seed.as_ptr(), slopes)
                })
            }
            // SAFETY: each array is passed with its length.
            _ => self.call(&self.fmi3()?.differentiate, |f, c| unsafe {
                f(c, unknowns, count, known, 1, seed.as_ptr(), seed.len(), slopes, size)
            }),
        }
    }
}
