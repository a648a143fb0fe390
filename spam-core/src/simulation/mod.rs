//! A built graph, and how an application drives it.

mod courses;
mod explain;
mod handle;
mod jumps;
mod linearize;
mod nesting;
mod prompt;
mod recorder;
mod saving;
mod snapshot;
mod steps;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::agent::{Agent, DynAgent};
use crate::compile::compile;
use crate::error::{Error, Warning};
use crate::execute::{AgentWork, Context, Evaluator, LoopWork, OuterGraph, SlowdownHandler, State, redraw};
use crate::graph::{BuildError, Finding, Graph};
use crate::names::suggest;
use crate::plan::{ActuatorId, AgentId, Loop, Outline, Plan, PromptInput, Vertex, prompt_inputs};
use crate::program::Subset;
use crate::steward::Resolver;
use crate::time::{Clock, Interval, Time};
use crate::value::Value;

pub use courses::Course;
pub use explain::{Explanation, Guessed, Guesser, Reason, Writer};
pub use handle::Handle;
pub use jumps::Jumps;
pub use recorder::{Cell, Column, Recorder, Row};
pub use snapshot::Snapshot;
pub use steps::Steps;

const WARNINGS: usize = 1000;

/// A graph that runs.
///
/// It is `Send`, never sleeps and reads no clock: the application advances it to a time, reads
/// and writes through [handles](Self::handle), and borrows its agents between cycles.
///
/// After a failure it neither runs, reads nor writes until it is [restored](Self::restore), so that no half-done cycle is seen.
pub struct Simulation {
    whole: Subset,
    /// While a subset catches up: that subset, and the time at which the rest is waiting.
    replay: Option<(Subset, Time)>,
    evaluator: Evaluator,
    time: Time,
    status: Status,
    /// Whether an agent has asked for the run to end.
    ended: bool,
    is_nested: bool,
    /// Whether the agents have left initialisation. An outer graph may defer that.
    is_ready: bool,
    defers_ready: bool,
    warnings: Vec<Warning>,
    answers: Option<Box<dyn Resolver>>,
    alarm: Option<Box<SlowdownHandler>>,
    abort: Option<Arc<AtomicBool>>,
    /// The inputs for whose events a cycle is run in parts.
    prompt_inputs: Box<[PromptInput]>,
}

/// The outer graph's part of a cycle's [`Context`].
#[derive(Clone, Copy)]
struct OuterCycle<'a> {
    outer: Option<&'a dyn OuterGraph>,
    horizon: Time,
    centres_inputs: bool,
    follows_commit: bool,
    is_trial: bool,
}

enum Status {
    Unstarted,
    Settled,
    /// Something was written since the instant was settled.
    Disturbed,
    Failed(Error),
}

impl Graph {
    /// Checks the graph and compiles its schedule. No agent is started yet.
    pub fn build(self) -> Result<Simulation, BuildError> {
        let (plan, agents) = compile(self)?;
        let (evaluator, time) = (Evaluator::new(&plan, agents), plan.clock.start());
        let prompt_inputs = prompt_inputs(&plan).into();
        let whole = Subset::whole(plan);
        Ok(Simulation {
            whole,
            replay: None,
            evaluator,
            time,
            status: Status::Unstarted,
            ended: false,
            is_nested: false,
            is_ready: false,
            defers_ready: false,
            warnings: Vec::new(),
            answers: None,
            alarm: None,
            abort: None,
            prompt_inputs,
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
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.replay.is_none() && (self.ended || Some(self.time) == self.clock().stop())
    }

    /// Starts the agents, and reads nothing yet. This is where an agent may find its parameters at fault.
    pub fn start(&mut self) -> Result<(), Error> {
        if let Status::Unstarted = self.status {
            self.evaluate(Evaluator::start)?;
            self.status = Status::Unstarted;
        }
        Ok(())
    }

    /// Starts the agents and settles the first instant, or settles this instant again after a
    /// write. Every call that needs this does it by itself.
    #[inline]
    pub fn settle(&mut self) -> Result<(), Error> {
        match &self.status {
            Status::Settled => Ok(()),
            _ => self.settle_anew(),
        }
    }

    fn settle_anew(&mut self) -> Result<(), Error> {
        match &self.status {
            Status::Failed(failure) => Err(failure.clone()),
            Status::Disturbed if self.is_ready => self.evaluate(Evaluator::settle),
            _ => {
                self.evaluate(Evaluator::start)?;
                self.evaluate(Evaluator::settle_first)?;
                if self.defers_ready { Ok(()) } else { self.get_ready() }
            }
        }
    }

    /// Ends the initialisation of a [nested](Self::nest_in) simulation, whose outer writers have their first values now.
    /// The first cycle, snapshot or commit does it by itself.
    #[inline]
    pub fn get_ready(&mut self) -> Result<(), Error> {
        self.defers_ready = false;
        self.settle()?;
        if self.is_ready { Ok(()) } else { self.end_initialisation() }
    }

    fn end_initialisation(&mut self) -> Result<(), Error> {
        self.is_ready = true;
        self.evaluate(Evaluator::get_ready)?;
        self.check_stops_and_commit()?.map_or(Ok(()), |failure| self.evaluate(|_, _| Err(failure)))
    }

    /// Runs one cycle (one communication step), unless the run is finished. Returns whether it did.
    #[doc(alias = "communication step", alias = "macro step", alias = "do_step")]
    pub fn cycle(&mut self) -> Result<bool, Error> {
        self.cycle_until(Time::FOREVER, None)
    }

    /// Runs cycles up to `time`, or until the run is finished.
    ///
    /// A time between two cycles' edges cuts that cycle in two, but shifts no later one.
    pub fn advance_to(&mut self, time: Time) -> Result<(), Error> {
        if time < self.time {
            return Err(Error::refusal(format_args!("cannot advance to {time}: it is {} already", self.time)));
        }
        while self.cycle_until(time, None)? {}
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
        self.evaluator.blocks.set_threads(count.min(agents), Box::new(stopwatch))
    }

    /// Has the [time that each agent takes](AgentWork::time) measured, with a `stopwatch` that gives the time since any fixed instant.
    pub fn measure(&mut self, stopwatch: impl Fn() -> Duration + Send + Sync + 'static) {
        self.evaluator.state.agents.stopwatch = Some(Box::new(stopwatch));
    }

    /// Sets who decides for the stewards that resolve by [`Ask`](crate::Resolve::Ask).
    pub fn answer_with(&mut self, answers: impl Resolver) {
        self.answers = Some(Box::new(answers));
    }

    /// Sets who is told at once when a solver has slowed to a crawl, since the cycle may then take very long to end. Otherwise that
    /// is among the [warnings](Self::take_warnings) of the cycle.
    pub fn on_crawl(&mut self, alarm: impl Fn(Warning) + Send + Sync + 'static) {
        self.alarm = Some(Box::new(alarm));
    }

    /// A cycle that ends by `limit`.
    fn cycle_until(&mut self, limit: Time, enclosing: Option<OuterCycle<'_>>) -> Result<bool, Error> {
        self.get_ready()?;
        if self.is_finished() || self.time >= limit {
            return Ok(false);
        }
        let present = self.replay.as_ref().map_or(Time::FOREVER, |(_, present)| *present);
        let (start, cycle_end) = (self.time, self.clock().cycle_end(self.time));
        let (interval, may_stop) =
            (Interval::new(start, cycle_end.min(limit).min(present)), !self.is_nested && self.replay.is_none());
        self.evaluator.watched.begin_cycle();
        let enclosing = match enclosing {
            Some(it) => OuterCycle { horizon: it.horizon.min(cycle_end).max(interval.end()), ..it },
            None => OuterCycle {
                outer: None,
                horizon: interval.end(),
                centres_inputs: false,
                follows_commit: true,
                is_trial: false,
            },
        };
        let stop = match self.prompt_inputs.is_empty() {
            true => self.run_part(interval, enclosing, may_stop)?,
            false => self.run_from_event_to_event(interval, enclosing, may_stop).inspect_err(|_| self.time = start)?,
        };
        self.time = stop.unwrap_or(interval.end());
        let failed_effect = self.check_stops_and_commit().inspect_err(|_| self.time = start)?;
        self.ended |= stop.is_some();
        self.collect_warnings_and_stops();
        self.rejoin_if_caught_up();
        if let Some(failure) = failed_effect {
            self.status = Status::Failed(failure);
        }
        self.settle().map(|()| true)
    }

    #[inline(always)]
    fn collect_warnings_and_stops(&mut self) {
        if self.evaluator.state.agents.has_requests {
            self.collect_requests();
        }
        if self.replay.is_none() {
            let is_finished = self.is_finished();
            self.evaluator.blocks.loops.give_warnings(self.whole.plan(), self.time, is_finished, &mut self.warnings);
            self.evaluator.state.agents.give_warnings(self.whole.plan(), self.time, is_finished, &mut self.warnings);
        }
    }

    fn collect_requests(&mut self) {
        let (plan, State { signals, agents, .. }) = (self.whole.plan(), &mut self.evaluator.state);
        agents.has_requests = self.replay.is_some();
        for &agent in &self.replay.as_ref().map_or(&self.whole, |(subset, _)| subset).scope().agents {
            let ends_run = &mut signals.progress[agent].ends_run;
            self.ended |= ends_run.take_if(|end| **end <= self.time).is_some();
            agents.has_requests |= ends_run.is_some();
            for text in agents.instances[agent].log.details.get_mut().into_iter().flat_map(|it| it.warnings.drain(..)) {
                if self.replay.is_none() && self.warnings.len() < WARNINGS {
                    self.warnings.push(Warning::new(&*plan.agents[agent].name, self.time, text));
                }
            }
        }
    }

    /// While this `flag` is set, a cycle fails at its next step. So another thread can end one that takes too long.
    pub fn abort_on(&mut self, flag: Arc<AtomicBool>) {
        self.abort = Some(flag);
    }

    /// For each loop that has missed its tolerance, a warning with the worst disagreement so far.
    pub fn loop_warnings(&self) -> impl Iterator<Item = Warning> {
        let open_loops = self.evaluator.state.agents.inaccuracies(self.plan(), self.time);
        self.evaluator.blocks.loops.warnings(self.plan(), self.time).chain(open_loops)
    }

    /// Takes the warnings of agents and loops since the last call. Only the first 1,000 are kept.
    #[inline]
    pub fn take_warnings(&mut self) -> impl Iterator<Item = Warning> {
        self.warnings.drain(..)
    }

    /// Checks the stop conditions, and commits the settled instant. Returns the failure of an effect, if any.
    #[inline(always)]
    fn check_stops_and_commit(&mut self) -> Result<Option<Error>, Error> {
        let commits = !(self.is_nested && self.replay.is_none()) && self.has_commit();
        if commits || !self.plan().stops.is_empty() { self.end_instant(commits) } else { Ok(None) }
    }

    fn end_instant(&mut self, commits: bool) -> Result<Option<Error>, Error> {
        let stops = self.is_stop_met()?;
        let failure = if commits { self.evaluate(Evaluator::commit)? } else { None };
        self.ended |= stops;
        Ok(failure)
    }

    /// Whether a stop condition holds at the settled instant.
    fn is_stop_met(&mut self) -> Result<bool, Error> {
        if self.plan().stops.is_empty() || self.replay.is_some() {
            return Ok(false);
        }
        self.evaluate(|evaluator, cx| {
            cx.plan.stops.iter().try_fold(false, |stops, &id| {
                let value = evaluator.state.signals.committed(cx, id)?;
                Ok(stops || matches!(value, Value::Flag(true) | Value::Integer(1..)))
            })
        })
    }

    /// Whether a [commit](Self::commit) has anything to do.
    pub fn has_commit(&self) -> bool {
        !(self.whole.scope().committers.items().is_empty() && self.plan().recorded.is_empty())
    }

    /// Runs a cycle or a part of one, and commits nothing. Gives the instant at which a stop condition has ended it early.
    #[inline(always)]
    fn run_part(
        &mut self,
        interval: Interval,
        enclosing: OuterCycle<'_>,
        may_stop: bool,
    ) -> Result<Option<Time>, Error> {
        let OuterCycle { outer, horizon, centres_inputs, follows_commit, is_trial } = enclosing;
        self.evaluate_in(outer, |evaluator, cx| {
            (cx.interval, cx.sub_cycle, cx.horizon) = (interval, interval, horizon);
            (cx.centres_inputs, cx.follows_commit, cx.may_stop) = (centres_inputs, follows_commit, may_stop);
            cx.is_trial = is_trial;
            evaluator.run(cx)
        })
    }

    /// Runs `work` on the evaluator at the settled instant, and updates the status from the result.
    fn evaluate<T>(&mut self, work: impl FnOnce(&mut Evaluator, &Context<'_>) -> Result<T, Error>) -> Result<T, Error> {
        self.evaluate_in(None, |evaluator, cx| work(evaluator, cx))
    }

    /// The same inside an `outer` graph, for work that goes on from that instant.
    #[inline(always)]
    fn evaluate_in<T>(
        &mut self,
        outer: Option<&dyn OuterGraph>,
        work: impl FnOnce(&mut Evaluator, &mut Context<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut cx = Context {
            answers: self.answers.as_deref(),
            alarm: self.alarm.as_deref(),
            abort: self.abort.as_deref(),
            outer,
            ..context(&self.whole, self.replay.as_ref(), self.time)
        };
        let outcome = work(&mut self.evaluator, &mut cx);
        self.status = outcome.as_ref().map_or_else(|failure| Status::Failed(failure.clone()), |_| Status::Settled);
        outcome
    }

    /// Shows this instant to one display again, as after a write or a [rehearsal](Self::rehearse). It gets no events.
    pub fn redraw(&mut self, display: &str) -> Result<(), Error> {
        let id = self.find_agent(display)?;
        self.settle()?;
        self.evaluate(|evaluator, cx| redraw(&mut evaluator.state, cx, id))
    }

    fn note_write(&mut self, id: ActuatorId) {
        self.evaluator.note_outside_write(self.replay.as_ref().map_or(&self.whole, |(subset, _)| subset), id);
    }

    fn note_outside_write(&mut self) {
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
    #[doc(alias = "model version")]
    pub fn edition(&self) -> u64 {
        self.plan().edition
    }

    /// The warnings and notes from building it: resolved conflicts, loops, and all that depends on the cycle's length.
    pub fn findings(&self) -> &[Finding] {
        &self.plan().findings
    }

    /// Its loops.
    pub fn loops(&self) -> impl ExactSizeIterator<Item = Loop> {
        self.plan().loops.iter().map(|found| found.spell_out(self.plan()))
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
        let work = self.plan().agents.iter().zip(self.evaluator.blocks.work(&self.evaluator.state, self.plan()));
        work.filter(|(agent, _)| agent.advances()).map(|(agent, work)| (agent.name.as_str(), work))
    }

    /// The work so far on the loops that are solved to a tolerance, each named by one way round it.
    pub fn loop_work(&self) -> impl Iterator<Item = (&str, LoopWork)> {
        self.evaluator.blocks.loops.work()
    }

    /// Borrows an agent. Unless it has [callbacks](crate::Declare::on_settle), its inputs are those of its last step.
    pub fn agent<A: Agent>(&self, name: &str) -> Result<&A, Error> {
        self.evaluator.state.agents.instances[self.find_agent(name)?]
            .agent
            .as_any()
            .downcast_ref()
            .ok_or_else(|| other_kind::<A>(name))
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
        let agents = self.plan().agents.iter().zip(&self.evaluator.state.agents.instances);
        agents.filter(|(_, instance)| instance.agent.is_offering::<I>()).map(|(agent, _)| agent.name.as_str())
    }

    fn touch(&mut self, name: &str) -> Result<&mut (dyn DynAgent + 'static), Error> {
        let id = self.find_agent(name)?;
        self.check_in_step(Vertex::Agent(id), name)?;
        self.evaluator.blocks.write_back_agent(&mut self.evaluator.state, self.whole.plan(), id)?;
        self.note_outside_write();
        self.evaluator.touch(self.whole.plan(), id);
        Ok(&mut *self.evaluator.state.agents.instances[id].agent)
    }

    fn plan(&self) -> &Arc<Plan> {
        self.whole.plan()
    }

    fn find_agent(&self, name: &str) -> Result<AgentId, Error> {
        self.plan().find_agent(name).ok_or_else(|| {
            let help = suggest(name, self.plan().agents.iter().map(|agent| agent.name.as_str()));
            Error::refusal(Finding::error(format_args!("there is no agent `{name}`")).with_help(help))
        })
    }

    /// Nothing can be changed after a failure, and during a replay only what is being replayed.
    fn check_in_step(&self, vertex: Vertex, name: &str) -> Result<(), Error> {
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

/// The context of the `whole` graph at the instant `now`, or of the subset that is in a `replay`.
#[inline(always)]
fn context<'a>(whole: &'a Subset, replay: Option<&'a (Subset, Time)>, now: Time) -> Context<'a> {
    let (subset, present) = replay.map_or((whole, now), |(subset, present)| (subset, *present));
    Context { present, has_effects: replay.is_none(), ..Context::at(subset, now) }
}

fn other_kind<A>(name: &str) -> Error {
    Error::refusal(format_args!("agent `{name}` is not a `{}`", std::any::type_name::<A>()))
}

impl fmt::Debug for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulation")
            .field("time", &self.time)
            .field("agents", &self.plan().agents.len())
            .finish_non_exhaustive()
    }
}
