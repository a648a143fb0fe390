//! The vectors of model exchange: their shape, and what an FMU is known to have of them.

use serde::{Deserialize, Serialize};

use super::Description;
use super::parameters::StartValues;

/// How an FMU's vectors are made up.
#[derive(Clone, Default)]
pub(super) struct Shape {
    pub(super) state_count: usize,
    pub(super) indicator_count: usize,
    /// The references of the derivatives.
    pub(super) rates: Vec<u32>,
    /// The states' value references, each with the index of its first element and its number of elements.
    pub(super) states: Vec<(u32, usize, usize)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Exchange {
    /// What the FMU is known to have.
    pub(super) seconds: Option<f64>,
    pub(super) states: Vec<f64>,
    /// Whether an event has changed those, and the solver has yet to be told.
    pub(super) has_jumped: bool,
    pub(super) has_step_event: bool,
    /// As of the last event.
    pub(super) indicators: Vec<f64>,
    #[serde(skip)]
    pub(super) spare: Vec<f64>,
}

impl Shape {
    pub(super) fn new(description: &Description, starts: &StartValues) -> Self {
        let (unknowns, length) = (&description.unknowns, |&index: &usize| starts.values[index].len());
        let indicator_count = unknowns.unnamed_indicators + unknowns.indicators.iter().map(length).sum::<usize>();
        let mut this = Self { state_count: unknowns.unnamed_states, indicator_count, ..Self::default() };
        for [rate, state] in &unknowns.derivatives {
            this.rates.push(description.variables[*rate].reference);
            this.states.push((description.variables[*state].reference, this.state_count, length(rate)));
            this.state_count += length(rate);
        }
        this
    }
}

impl Exchange {
    /// Has the point be set again. That is for when the FMU's state has been replaced, and for after a vector has been got: some FMUs
    /// then compute only that, and take all their other variables to be up to date too.
    pub(super) fn forget_time(&mut self) {
        self.seconds = None;
    }

    pub(super) fn fits(&self, shape: &Shape) -> bool {
        self.states.len() == shape.state_count && self.indicators.len() == shape.indicator_count
    }
}
