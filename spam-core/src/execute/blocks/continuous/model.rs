//! A system's equations as one graph of expressions, and the names behind them.

use std::ops::Range;
use std::sync::Arc;

use super::imports::Imports;
use super::members::{Address, HostedCall, Member};
use crate::agent::Form;
use crate::error::{AgentError, Culprit, Error};
use crate::integrate::Settings;
use crate::plan::{ActuatorId, AgentId, NodeId, Plan};
use crate::tape::{Expressions, Fault};
use crate::time::Time;
use crate::transformer::Transformer;
use crate::value::Type;

pub(super) struct Model {
    /// Its roots are the states' rates, then what the states are with their writes, and then all else that is listed here.
    pub(super) graph: Expressions,
    /// The actuators that it takes to have outside writers, by index.
    pub(super) claimed: Vec<u32>,
    pub(super) imports: Imports,
    pub(super) settings: Settings,
    pub(super) members: Vec<Member>,
    pub(super) calls: Vec<HostedCall>,
    /// The members' outputs and states, in order.
    pub(super) published: Vec<Published>,
    pub(super) has_written_states: bool,
    /// Whether a member is told how far the run has got.
    pub(super) follows_progress: bool,
    /// Whether a member runs code at each commit.
    pub(super) has_effects: bool,
    /// The graph itself first, and then each nested one.
    pub(super) scopes: Vec<NestingLevel>,
    pub(super) origins: Vec<Origin>,
    /// By state: the index of its origin.
    pub(super) state_origins: Vec<u32>,
    /// By numbered link: its actuator, and which part of that it is.
    pub(super) links: Vec<(ActuatorId, usize)>,
}

pub(super) struct Published {
    pub(super) id: ActuatorId,
    pub(super) ty: Type,
    pub(super) roots: Range<usize>,
}

pub(super) struct NestingLevel {
    pub(super) plan: Arc<Plan>,
    /// The address of its nested agent, and the prefix of its names.
    pub(super) address: Address,
    pub(super) prefix: String,
    /// The index of the graph's actuator that mirrors its first one.
    pub(super) base: usize,
    /// The scope around it, and the index there of the mirror of its first actuator.
    pub(super) outer: Option<(usize, usize)>,
}

/// Where an expression comes from, in the scope of this index.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub(super) scope: usize,
    pub(super) site: FormulaSite,
}

/// An agent's formulas go by their index in their list.
#[derive(Clone, Copy)]
pub(super) enum FormulaSite {
    Rate(AgentId, usize),
    Output(AgentId, usize),
    Condition(AgentId, usize),
    Code(AgentId),
    Node(NodeId),
    Steward(ActuatorId),
}

impl Model {
    /// Whether its rates are those of one agent's code, on nothing but the time and the states. They need no tape then.
    #[inline]
    pub(super) fn is_one_call(&self) -> bool {
        matches!(&self.members[..], [only] if only.is_code && only.fields.is_empty() && only.flags.is_empty())
    }

    /// Who has an expression, and which of their formulas it is.
    pub(super) fn describe(&self, origin: u32) -> (Culprit, String) {
        let Origin { scope, site } = self.origins[origin as usize];
        let NestingLevel { plan, prefix, .. } = &self.scopes[scope];
        let (agent, index) = match site {
            FormulaSite::Rate(agent, index)
            | FormulaSite::Output(agent, index)
            | FormulaSite::Condition(agent, index) => (agent, index),
            FormulaSite::Code(agent) => (agent, 0),
            FormulaSite::Node(id) => {
                let inside =
                    if prefix.is_empty() { String::new() } else { format!(" of `{}`", prefix.trim_end_matches('.')) };
                return (
                    Culprit::Other(format!("{}{inside}", plan.nodes[id].title())),
                    format!("`{}`", plan.nodes[id].rule().label()),
                );
            }
            FormulaSite::Steward(id) => {
                return (Culprit::Other(format!("actuator `{prefix}{}`", plan.stewards[id].name)), "its writes".into());
            }
        };
        let own = &plan.agents[agent];
        let name = |position: usize| plan.stewards[own.actuator(position)].actuator.name();
        let what = match (own.exposed.as_ref().map(|it| &it.form), site) {
            (Some(Form::Formulas { equations, .. }), FormulaSite::Rate(..)) => {
                format!("the rate of `{}`, `{}`", name(equations.states[index].0), equations.states[index].1.describe())
            }
            (Some(Form::Formulas { equations, .. }), FormulaSite::Output(..)) => {
                format!(
                    "the output `{}`, `{}`",
                    name(equations.outputs[index].0),
                    equations.outputs[index].1.describe()
                )
            }
            (Some(Form::Formulas { equations, .. }), FormulaSite::Condition(..)) => {
                format!(
                    "the condition of `{}`, `{}`",
                    equations.conditions[index].0,
                    equations.conditions[index].1.describe()
                )
            }
            _ => "its equations".into(),
        };
        (Culprit::Agent(format!("{prefix}{}", own.name)), what)
    }

    /// The failure of whoever has an expression. `cause` gets the name of the formula.
    #[cold]
    pub(super) fn blame(&self, origin: u32, time: Time, cause: impl FnOnce(&str) -> String) -> Error {
        let (subject, what) = self.describe(origin);
        AgentError::new(cause(&what)).blame(subject, time)
    }

    #[cold]
    pub(super) fn blame_member(&self, member: &Member, cause: AgentError, time: Time) -> Error {
        let (agent, address) = (member.address[member.address.len() - 1], &member.address[..member.address.len() - 1]);
        let scope = self.scopes.iter().find(|scope| scope.address[..] == *address).unwrap_or(&self.scopes[0]);
        cause.blame(Culprit::Agent(format!("{}{}", scope.prefix, scope.plan.agents[agent].name)), time)
    }

    #[cold]
    pub(super) fn explain(&self, fault: Fault, time: Time) -> Error {
        match fault {
            Fault::Operation { origin, cause } => self.blame(origin, time, |what| format!("in {what}, {cause}")),
            Fault::Call { origin, cause } => cause.blame(self.describe(origin).0, time),
            Fault::Unsolved { links, residual } => {
                let (plan, ids) =
                    (&self.scopes[0].plan, links.iter().filter_map(|&link| self.links.get(link as usize)));
                let mut ids: Vec<_> = ids.map(|link| link.0).collect();
                ids.dedup();
                let found = plan.loops.iter().find(|it| it.algebraic && it.actuators.iter().any(|id| ids.contains(id)));
                let listed = || crate::names::list(ids.iter().map(|&id| &*plan.stewards[id].name));
                let name = found.map_or_else(|| format!("through {}", listed()), |it| it.path(plan).to_string());
                let first = ids.first().map_or("a value", |&id| &plan.stewards[id].name);
                crate::execute::unsolved::unsolved(&name, first, residual, time)
            }
        }
    }
}
