//! Reaching a system's members, and running their code.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::agent::{DynAgent, Evaluation, Point, Wanted};
use crate::error::{AgentError, guarded};
use crate::execute::state::Instance;
use crate::plan::{ActuatorId, AgentId, Plan};
use crate::tape::{ExternalCalls, Registers, pack, unpack, width};
use crate::time::Time;
use crate::value::{Type, Value};

/// A nested simulation whose equations a system of the outer graph integrates.
pub(crate) trait InlinedSimulation {
    fn plan(&self) -> Arc<Plan>;

    /// One of its agents, whose fields then count as changed.
    fn agent(&mut self, id: AgentId) -> &mut (dyn DynAgent + 'static);

    /// Says that its agents' fields are those of `time`.
    fn move_to(&mut self, time: Time);
}

/// An agent of the graph, and then each of a nested simulation inside the one before.
pub(super) type Address = SmallVec<[AgentId; 4]>;

/// An agent with equations of its own.
pub(super) struct Member {
    pub(super) address: Address,
    /// The actuator of the graph that is, or mirrors, its first one.
    pub(super) first: ActuatorId,
    pub(super) states: Range<usize>,
    /// Whether its equations are code, and not formulas.
    pub(super) is_code: bool,
    pub(super) restarts: bool,
    /// See [`Exposed`](crate::agent::Exposed).
    pub(super) follows_progress: bool,
    pub(super) has_jacobian: bool,
    /// What is loaded into it from a frame. For code, that leaves out what `constants` has.
    pub(super) fields: Vec<Field>,
    /// The positions of what only outside writes change, of its formulas' states, and of its events.
    pub(super) constants: Vec<usize>,
    pub(super) state_positions: Vec<usize>,
    pub(super) event_inputs: Vec<usize>,
    pub(super) event_outputs: Vec<usize>,
    /// Indices of roots: its conditions, or the sides of its switches.
    pub(super) flags: Range<usize>,
    /// How many of those, at the end, are event indicators.
    pub(super) indicator_count: usize,
}

/// One actuator's parts: its value, whether it is written, and perhaps two slopes.
#[derive(Clone)]
pub(super) struct Field {
    pub(super) position: usize,
    pub(super) ty: Type,
    /// The index of the first of its roots.
    pub(super) root: usize,
    pub(super) has_slopes: bool,
    /// Whether it gets a value only while it is written.
    pub(super) is_own_while_unwritten: bool,
}

/// One call of a member's code. Its arguments are the time, the states, the sides, and the parts of the `fields`.
pub(super) struct HostedCall {
    pub(super) member: usize,
    pub(super) wanted: Wanted,
    pub(super) side_count: usize,
    pub(super) fields: Vec<Field>,
    /// The actuators that it gives, by position and with a value of their type.
    pub(super) outputs: Vec<(usize, Value)>,
}

/// The agents from the one with index `first` on.
pub(crate) struct Instances<'a> {
    pub(crate) all: &'a mut [Instance],
    pub(crate) first: usize,
}

/// Runs a tape's calls.
pub(super) struct Caller<'a, 'i> {
    pub(super) instances: &'a mut Instances<'i>,
    pub(super) members: &'a [Member],
    pub(super) calls: &'a [HostedCall],
    pub(super) step_size: f64,
    /// See [`Point::precedes_restart`].
    pub(super) precedes_restart: bool,
}

pub(super) type Slopes = SmallVec<[(usize, [f64; 2]); 4]>;

impl Instances<'_> {
    #[inline]
    pub(super) fn instance(&mut self, agent: AgentId) -> &mut Instance {
        &mut self.all[agent.index() - self.first]
    }

    #[inline]
    pub(super) fn agent(&mut self, address: &[AgentId]) -> &mut (dyn DynAgent + 'static) {
        let outermost = &mut *self.instance(address[0]).agent;
        address[1..].iter().fold(outermost, |agent, &inner| enclosed(agent).agent(inner))
    }
}

pub(super) fn enclosed<'a>(agent: &'a mut (dyn DynAgent + 'static)) -> &'a mut dyn InlinedSimulation {
    agent.offered::<dyn InlinedSimulation>().expect("a nested agent that exposes its equations offers them")
}

impl Field {
    pub(super) fn part_count(&self) -> usize {
        width(&self.ty) + if self.has_slopes { 3 } else { 1 }
    }

    #[inline]
    fn load(
        &self,
        agent: &mut dyn DynAgent,
        mut parts: impl Iterator<Item = f64>,
        boxed: &[Value],
        slopes: &mut Slopes,
    ) {
        let value = pack(&self.ty, parts.by_ref(), boxed);
        let is_written = parts.next() == Some(1.0);
        agent.load(self.position, (is_written || !self.is_own_while_unwritten).then_some(&value), is_written);
        if self.has_slopes {
            slopes.push((self.position, [(); 2].map(|()| parts.next().unwrap_or(0.0))));
        }
    }
}

impl Member {
    /// Gives the agent's fields the values that a whole evaluation of `frame` has left.
    pub(super) fn load(
        &self,
        agent: &mut dyn DynAgent,
        frame: &mut Registers,
        step_size: f64,
    ) -> Result<Slopes, AgentError> {
        self.load_for(Wanted::Outputs, agent, frame, step_size, &mut [])
    }

    /// The same, with a call of its code for what is `wanted`.
    pub(super) fn load_for(
        &self,
        wanted: Wanted,
        agent: &mut dyn DynAgent,
        frame: &mut Registers,
        step_size: f64,
        results: &mut [f64],
    ) -> Result<Slopes, AgentError> {
        let (tape, mut slopes) = (frame.tape.clone(), Slopes::new());
        for field in &self.fields {
            let parts: SmallVec<[_; 8]> =
                tape.roots[field.root..][..field.part_count()].iter().map(|&it| frame.get(it)).collect();
            field.load(agent, parts.into_iter(), frame.boxed(), &mut slopes);
        }
        if self.is_code {
            let values =
                |roots: Range<usize>| tape.roots[roots].iter().map(|&it| frame.get(it)).collect::<SmallVec<[_; 8]>>();
            let (states, sides) = (
                values(tape.state_count + self.states.start..tape.state_count + self.states.end),
                values(self.flags.clone()),
            );
            let point = Point { seconds: frame.get(0), step_size, slopes: &slopes, precedes_restart: false };
            agent.evaluate(&Evaluation { wanted, point, states: &states, sides: &sides }, results)?;
        }
        Ok(slopes)
    }

    /// Copies its part of all `states` from the agent's fields.
    pub(super) fn read_states(&self, agent: &mut dyn DynAgent, plan: &Plan, states: &mut [f64]) {
        let mut own = states[self.states.clone()].iter_mut();
        agent.visit_states(&mut |field| own.next().into_iter().for_each(|state| *state = *field));
        for &position in &self.state_positions {
            let mut value = plan.stewards[self.actuator(position)].actuator.initial.clone();
            agent.store(position, &mut value);
            value.components().iter().zip(&mut own).for_each(|(field, state)| *state = *field);
        }
    }

    pub(super) fn actuator(&self, position: usize) -> ActuatorId {
        ActuatorId::new(self.first.index() + position)
    }
}

impl Caller<'_, '_> {
    /// Says whether they are finite. If not, the tape can tell why.
    #[inline(always)]
    pub(super) fn rates_of_only_member(&mut self, seconds: f64, states: &[f64], rates: &mut [f64]) -> bool {
        let (agent, point) = (
            self.instances.agent(&self.members[0].address),
            Point { seconds, step_size: self.step_size, slopes: &[], precedes_restart: false },
        );
        let evaluated =
            guarded(|| agent.evaluate(&Evaluation { wanted: Wanted::Rates, point, states, sides: &[] }, rates));
        evaluated.is_ok() && rates.iter().all(|rate| rate.is_finite())
    }
}

impl ExternalCalls for Caller<'_, '_> {
    fn call(&mut self, target: u32, args: &[f64], results: &mut [f64], boxed: &mut [Value]) -> Result<(), AgentError> {
        let call = &self.calls[target as usize];
        self.run(call, call.wanted, args, results, boxed)
    }

    fn differentiate(
        &mut self,
        target: u32,
        place: usize,
        args: &[f64],
        column: &mut [f64],
        boxed: &mut [Value],
    ) -> bool {
        let call = &self.calls[target as usize];
        let member = &self.members[call.member];
        member.has_jacobian
            && call.wanted == Wanted::Rates
            && place <= member.states.len()
            && self.run(call, Wanted::Column(place - 1), args, column, boxed).is_ok()
    }
}

impl Caller<'_, '_> {
    #[inline]
    fn run(
        &mut self,
        call: &HostedCall,
        wanted: Wanted,
        args: &[f64],
        results: &mut [f64],
        boxed: &mut [Value],
    ) -> Result<(), AgentError> {
        let (member, step_size, precedes_restart) = (&self.members[call.member], self.step_size, self.precedes_restart);
        let agent = self.instances.agent(&member.address);
        guarded(|| {
            let (states, rest) = args[1..].split_at(member.states.len());
            let (sides, rest) = rest.split_at(call.side_count);
            let (mut parts, mut slopes) = (rest.iter().copied(), Slopes::new());
            call.fields.iter().for_each(|field| field.load(agent, parts.by_ref(), boxed, &mut slopes));
            let point = Point { seconds: args[0], step_size, slopes: &slopes, precedes_restart };
            agent.evaluate(&Evaluation { wanted, point, states, sides }, results)?;
            let mut first = 0;
            for (position, sample) in &call.outputs {
                let mut value = sample.clone();
                agent.store(*position, &mut value);
                let count = sample.components().len().max(1);
                if std::mem::discriminant(&value) != std::mem::discriminant(sample)
                    || value.components().len() != sample.components().len()
                {
                    crate::value::check(&value, &sample.ty())?;
                }
                unpack(&value, &mut results[first..first + count], boxed);
                first += count;
            }
            Ok(())
        })
    }
}
