//! A built graph, and how an application drives it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::threads::Threads;
use super::{AgentWork, Context, Evaluator, LoopWork};
use crate::agent::{Agent, Body};
use crate::error::{Error, Warning};
use crate::graph::{BuildError, Finding, Graph};
use crate::names::suggest;
use crate::plan::{AgentId, Loop, Outline, Plan, Subset, Vertex};
use crate::steward::Resolver;
use crate::time::{Clock, Interval, Time};
use crate::value::Value;

const WARNINGS: usize = 1000;

/// A graph that runs.
///
/// It is `Send`, never sleeps and reads no clock: the application advances it to a time, reads
/// and writes through [handles](Self::handle), and borrows its agents between cycles.
///
/// After a failure it neither runs, reads nor writes until it is [restored](Self::restore), so that no half-done cycle is seen.
pub struct Simulation {
    pub(super) whole: Subset,
    /// While a subset catches up: that subset, and the time at which the rest is waiting.
    pub(super) replay: Option<(Subset, Time)>,
    pub(super) evaluator: Evaluator,
    pub(super) time: Time,
    pub(super) status: Status,
    /// Whether an agent has asked for the run to end.
    pub(super) ended: bool,
    pub(super) is_nested: bool,
    warnings: Vec<Warning>,
    pub(super) answers: Option<Box<dyn Resolver>>,
}

pub(super) enum Status {
    Unstarted,
    Settled,
    /// Something was written since the instant was settled.
    Disturbed,
    Failed(Error),
}

impl Graph {
    /// Checks the graph and compiles its schedule. No agent is started yet.
    pub fn build(self) -> Result<Simulation, BuildError> {
        let (plan, bodies) = Plan::compile(self)?;
        let (evaluator, time) = (Evaluator::new(&plan, bodies), plan.clock.start());
        let whole = Subset::whole(plan);
        Ok(Simulation {
            whole,
            replay: None,
            evaluator,
            time,
            status: Status::Unstarted,
            ended: false,
            is_nested: false,
            warnings: Vec::new(),
            answers: None,
        })
    }
}

/// Running.
impl Simulation {
    /// The last settled instant.
    pub fn time(&self) -> Time {
        self.time
    }

    /// Whether the clock has reached its stop, or an agent has ended the run.
    pub fn is_finished(&self) -> bool {
        self.replay.is_none() && (self.ended || Some(self.time) == self.clock().stop())
    }

    /// Starts the agents, and reads nothing yet. This is where an agent may find its parameters at fault.
    pub fn start(&mut self) -> Result<(), Error> {
        if let Status::Unstarted = self.status {
            self.start_agents()?;
            self.status = Status::Unstarted;
        }
        Ok(())
    }

    /// Starts the agents and settles the first instant, or settles this instant again after a
    /// write. Every call that needs this does it by itself.
    pub fn settle(&mut self) -> Result<(), Error> {
        let instant = Interval::new(self.time, self.time);
        match &self.status {
            Status::Settled => Ok(()),
            Status::Failed(failure) => Err(failure.clone()),
            Status::Disturbed => self.evaluate(instant, Evaluator::settle),
            Status::Unstarted => {
                self.start_agents()?;
                self.evaluate(instant, Evaluator::settle_first)?;
                self.conclude()?.map_or(Ok(()), |failure| self.evaluate(instant, |_, _| Err(failure)))
            }
        }
    }

    /// Runs one cycle, unless the run is finished, and says whether it did.
    pub fn cycle(&mut self) -> Result<bool, Error> {
        self.cycle_until(Time::FOREVER)
    }

    /// Runs cycles up to `time`, or until the run is finished.
    ///
    /// A time between two cycles' edges cuts that cycle in two, but shifts no later one.
    pub fn advance_to(&mut self, time: Time) -> Result<(), Error> {
        if time < self.time {
            return Err(Error::refusal(format_args!("cannot advance to {time}: it is {} already", self.time)));
        }
        while self.cycle_until(time)? {}
        Ok(())
    }

    /// Lets agents that do not wait for each other advance on up to `count` threads.
    ///
    /// The `stopwatch` gives the time since any fixed instant. It decides where threads pay, and
    /// never changes a result.
    pub fn set_threads(
        &mut self,
        count: usize,
        stopwatch: impl Fn() -> Duration + Send + Sync + 'static,
    ) -> Result<(), Error> {
        let agents = self.plan().agents.iter().filter(|agent| agent.advances()).count();
        let (count, plan) = (count.min(agents), self.whole.plan());
        self.evaluator.threads = (count > 1).then(|| Threads::new(count, plan, Box::new(stopwatch))).transpose()?;
        Ok(())
    }

    /// Has the [time that each agent takes](AgentWork::time) measured, with a `stopwatch` that gives the time since any fixed instant.
    pub fn measure(&mut self, stopwatch: impl Fn() -> Duration + Send + Sync + 'static) {
        self.evaluator.stopwatch = Some(Box::new(stopwatch));
    }

    /// Sets who decides for the stewards that resolve by [`Ask`](crate::Resolve::Ask).
    pub fn answer_with(&mut self, answers: impl Resolver) {
        self.answers = Some(Box::new(answers));
    }

    /// Starts those that have not started yet.
    pub(super) fn start_agents(&mut self) -> Result<(), Error> {
        self.evaluate(Interval::new(self.time, self.time), Evaluator::start)
    }

    fn cycle_until(&mut self, limit: Time) -> Result<bool, Error> {
        self.settle()?;
        if self.is_finished() || self.time >= limit {
            return Ok(false);
        }
        let present = self.replay.as_ref().map_or(Time::FOREVER, |(_, present)| *present);
        let end = self.clock().cycle_end(self.time).min(limit).min(present);
        let start = self.time;
        self.evaluate(Interval::new(start, end), Evaluator::cycle)?;
        self.time = end;
        let failed_effect = self.conclude().inspect_err(|_| self.time = start)?;
        self.grant_requests();
        self.rejoin_if_caught_up();
        if let Some(failure) = failed_effect {
            self.status = Status::Failed(failure);
        }
        self.settle().map(|()| true)
    }

    fn grant_requests(&mut self) {
        if !self.evaluator.has_requests {
            return;
        }
        self.evaluator.has_requests = self.replay.is_some();
        for &agent in &self.replay.as_ref().map_or(&self.whole, |(subset, _)| subset).scope().agents {
            let ends_run = &mut self.evaluator.board.progress[agent].ends_run;
            self.ended |= ends_run.take_if(|end| **end <= self.time).is_some();
            self.evaluator.has_requests |= ends_run.is_some();
            let name = &self.whole.plan().agents[agent].name;
            for text in
                self.evaluator.runners[agent].log.notes.get_mut().into_iter().flat_map(|it| it.warnings.drain(..))
            {
                if self.replay.is_none() && self.warnings.len() < WARNINGS {
                    self.warnings.push(Warning { agent: name.to_string(), time: self.time, text });
                }
            }
        }
    }

    /// Takes what agents have warned of since the last call. Only the first 1,000 wait.
    pub fn take_warnings(&mut self) -> impl Iterator<Item = Warning> {
        self.warnings.drain(..)
    }

    /// Sees whether a condition ends the run, and commits the settled instant. Gives the failure of an effect, if any.
    fn conclude(&mut self) -> Result<Option<Error>, Error> {
        let is_nested = self.is_nested;
        let (stops, failure) = self.evaluate(Interval::new(self.time, self.time), |evaluator, cx| {
            let mut stops = false;
            for &id in cx.plan.stops.iter().filter(|_| cx.has_effects) {
                stops |= matches!(evaluator.board.committed(cx, id)?, Value::Flag(true) | Value::Integer(1..));
            }
            Ok((stops, if is_nested && cx.has_effects { None } else { evaluator.commit(cx)? }))
        })?;
        self.ended |= stops;
        Ok(failure)
    }

    /// Lets the evaluator work over an interval, and notes how that went.
    pub(super) fn evaluate<T>(
        &mut self,
        interval: Interval,
        work: impl FnOnce(&mut Evaluator, &Context<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let cx = Context::new((&self.whole, &self.replay), interval, self.answers.as_deref(), self.is_nested);
        let outcome = work(&mut self.evaluator, &cx);
        self.status = outcome.as_ref().map_or_else(|failure| Status::Failed(failure.clone()), |_| Status::Settled);
        outcome
    }

    /// Shows this instant to one display again, as after a write or a [rehearsal](Self::rehearse). It gets no events.
    pub fn redraw(&mut self, display: &str) -> Result<(), Error> {
        let id = self.find_agent(display)?;
        self.settle()?;
        self.evaluate(Interval::new(self.time, self.time), |evaluator, cx| evaluator.redraw(cx, id))
    }

    pub(super) fn disturb(&mut self) {
        if let Status::Settled = self.status {
            self.status = Status::Disturbed;
        }
    }
}

/// Looking at it.
impl Simulation {
    /// Its clock.
    pub fn clock(&self) -> Clock {
        self.plan().clock
    }

    /// Its graph's [edition](Graph::edition).
    pub fn edition(&self) -> u64 {
        self.plan().edition
    }

    /// The warnings and notes from building it: resolved conflicts, loops, and all that depends on the cycle's length.
    pub fn findings(&self) -> &[Finding] {
        &self.plan().findings
    }

    /// Its loops.
    pub fn loops(&self) -> impl ExactSizeIterator<Item = Loop> {
        self.plan().loops.iter().map(|circuit| circuit.spell_out(self.plan()))
    }

    /// Its graph, with the links expanded.
    pub fn outline(&self) -> Outline {
        self.plan().outline()
    }

    /// The names of its agents, in order.
    pub fn agents(&self) -> impl Iterator<Item = &str> {
        self.whole.agents()
    }

    /// The work so far of each agent that advances.
    pub fn agent_work(&self) -> impl Iterator<Item = (&str, AgentWork)> {
        let agents = self.plan().agents.iter().zip(&self.evaluator.runners).filter(|(agent, _)| agent.advances());
        agents.map(|(agent, runner)| (agent.name.as_str(), runner.work()))
    }

    /// The work so far on the loops that are solved to a tolerance, each named by one way round it.
    pub fn loop_work(&self) -> impl Iterator<Item = (&str, LoopWork)> {
        self.evaluator.tally.0.iter().map(|(name, &work)| (&**name, work))
    }

    /// Borrows an agent. Unless it has [callbacks](crate::Declare::on_settle), its inputs are those of its last step.
    pub fn agent<A: Agent>(&self, name: &str) -> Result<&A, Error> {
        self.evaluator.runners[self.find_agent(name)?].body.as_any().downcast_ref().ok_or_else(|| other_kind::<A>(name))
    }

    /// Borrows an agent to change it. A change to an output counts as a jump at this instant.
    pub fn agent_mut<A: Agent>(&mut self, name: &str) -> Result<&mut A, Error> {
        self.touch(name)?.as_any_mut().downcast_mut().ok_or_else(|| other_kind::<A>(name))
    }

    /// Like [`agent_mut`](Self::agent_mut), for an agent of any type that [offers](crate::Declare::offer) an `I`.
    pub fn offered<I: ?Sized + 'static>(&mut self, name: &str) -> Result<&mut I, Error> {
        let refusal = || Error::refusal(format_args!("agent `{name}` offers no `{}`", std::any::type_name::<I>()));
        self.touch(name)?.offered().ok_or_else(refusal)
    }

    /// The names of the agents that offer an `I`.
    pub fn offering<I: ?Sized + 'static>(&self) -> impl Iterator<Item = &str> {
        let agents = self.plan().agents.iter().zip(&self.evaluator.runners);
        agents.filter(|(_, runner)| runner.body.is_offering::<I>()).map(|(agent, _)| agent.name.as_str())
    }

    fn touch(&mut self, name: &str) -> Result<&mut (dyn Body + 'static), Error> {
        let id = self.find_agent(name)?;
        self.check_in_step(Vertex::Agent(id), name)?;
        self.disturb();
        Ok(&mut *self.evaluator.touch(self.whole.plan(), id).body)
    }

    pub(super) fn plan(&self) -> &Arc<Plan> {
        self.whole.plan()
    }

    pub(super) fn find_agent(&self, name: &str) -> Result<AgentId, Error> {
        self.plan().find_agent(name).ok_or_else(|| {
            let help = suggest(name, self.plan().agents.iter().map(|agent| agent.name.as_str()));
            Error::refusal(Finding::error(format_args!("there is no agent `{name}`")).advise(help))
        })
    }

    /// Nothing can be changed after a failure, and during a replay only what is being replayed.
    pub(super) fn check_in_step(&self, vertex: Vertex, name: &str) -> Result<(), Error> {
        if let Status::Failed(failure) = &self.status {
            return Err(failure.clone());
        }
        match &self.replay {
            Some((subset, present)) if !subset.scope().contains(vertex) => {
                Err(Error::refusal(format_args!("`{name}` is waiting at {present} for a replay to catch up")))
            }
            _ => Ok(()),
        }
    }
}

fn other_kind<A>(name: &str) -> Error {
    Error::refusal(format_args!("agent `{name}` is no `{}`", std::any::type_name::<A>()))
}

impl fmt::Debug for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulation")
            .field("time", &self.time)
            .field("agents", &self.plan().agents.len())
            .finish_non_exhaustive()
    }
}
