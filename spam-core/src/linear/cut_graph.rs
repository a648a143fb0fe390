//! A graph's equations, cut open.

use nalgebra::DMatrix;

use super::model::Quantity;
use crate::error::Error;
use crate::time::{Period, Time};

pub(crate) struct CutGraph {
    pub(crate) variables: Vec<Variable>,
    /// Each with the index of its result.
    pub(crate) outputs: Vec<(Quantity, usize)>,
    /// By result: the variables that it can depend on.
    pub(crate) dependencies: Vec<Vec<usize>>,
}

pub(crate) struct Variable {
    pub(crate) quantity: Quantity,
    pub(crate) kind: Kind,
    /// The indices of the results that go into it. Only an opaque one has other than one.
    pub(crate) results: Vec<usize>,
}

/// What a variable has to do with its result.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    /// It is added to an actuator, and the result is their sum.
    Input,
    /// The result is its rate. It has the number of its agent.
    State(usize),
    /// They are equal.
    Alias,
    Delayed(Time),
    /// It takes the result at each point of this grid, and holds that.
    Held(Period),
    /// It takes the result one step of this grid later.
    Stored(Period),
    /// It depends on them in a way that cannot be seen, in the part of this name.
    Opaque(String),
}

/// The results at one point.
pub(crate) struct Evaluation {
    pub(crate) results: Vec<f64>,
    /// By result, and by variable.
    pub(crate) jacobian: DMatrix<f64>,
    /// The names of the formulas that have a jump or a corner just there.
    pub(crate) switches: Vec<String>,
}

impl CutGraph {
    pub(super) fn all(&self, is_wanted: impl Fn(&Kind) -> bool) -> Vec<usize> {
        (0..self.variables.len()).filter(|&index| is_wanted(&self.variables[index].kind)).collect()
    }

    /// The variables that one depends on at once.
    pub(super) fn sources(&self, variable: usize) -> impl Iterator<Item = usize> {
        let own = &self.variables[variable];
        own.results
            .iter()
            .filter(|_| own.kind != Kind::Input)
            .flat_map(|&result| self.dependencies[result].iter().copied())
    }

    /// By variable: whether it is one of the `seeds`, or they depend on it.
    pub(super) fn upstream(&self, seeds: Vec<usize>) -> Vec<bool> {
        self.reach(seeds, |variable| self.sources(variable).collect())
    }

    pub(super) fn downstream(&self, seeds: Vec<usize>) -> Vec<bool> {
        let mut users = vec![Vec::new(); self.variables.len()];
        (0..users.len()).for_each(|user| self.sources(user).for_each(|source| users[source].push(user)));
        self.reach(seeds, |variable| users[variable].clone())
    }

    fn reach(&self, mut unvisited: Vec<usize>, neighbours: impl Fn(usize) -> Vec<usize>) -> Vec<bool> {
        let mut is_reached = vec![false; self.variables.len()];
        while let Some(variable) = unvisited.pop() {
            if !std::mem::replace(&mut is_reached[variable], true) {
                unvisited.extend(neighbours(variable));
            }
        }
        is_reached
    }

    /// The variables of the model: the inputs, what lies between them and the outputs, and all states of the agents that lie there.
    pub(super) fn between_inputs_and_outputs(&self) -> Result<Vec<usize>, Error> {
        let (inputs, read) =
            (self.all(|kind| *kind == Kind::Input), self.outputs.iter().flat_map(|it| &self.dependencies[it.1]));
        let between = |states: &[usize]| {
            let (after, before) = (
                self.downstream([&inputs, states].concat()),
                self.upstream(read.clone().copied().chain(states.iter().copied()).collect()),
            );
            (0..self.variables.len())
                .filter(|&it| (after[it] && before[it]) || inputs.contains(&it))
                .collect::<Vec<_>>()
        };
        let mut agents: Vec<_> = between(&[]).into_iter().map(|it| &self.variables[it].kind).collect();
        agents.dedup();
        let kept = between(&self.all(|kind| matches!(kind, Kind::State(_)) && agents.contains(&kind)));
        match kept
            .iter()
            .find_map(|&it| if let Kind::Opaque(name) = &self.variables[it].kind { Some(name) } else { None })
        {
            Some(name) => Err(Error::refusal(format_args!(
                "{name} lies between the inputs and the outputs, and has no equations that can be linearised; a nested scene has them only with no offset, and no delay or sampled part in it"
            ))),
            None => Ok(kept),
        }
    }
}
