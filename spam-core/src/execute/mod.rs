//! The evaluator: a scheduler over blocks, which share only the signals between them.

mod blocks;
mod commit;
mod context;
mod last_events;
mod nesting;
mod rows;
mod scheduler;
mod stack;
mod start;
mod state;
mod unsolved;
mod watched;

use crate::agent::DynAgent;
use crate::error::Error;
use crate::plan::{ActuatorId, AgentId, Plan};
use crate::program::{Scope, Subset};
use crate::time::{Interval, Time};
use crate::value::Value;

use blocks::Blocks;
pub use blocks::{AgentWork, LoopWork};
pub(crate) use blocks::{InlinedSimulation, Trajectory, linearize};
use commit::commit;
pub(crate) use commit::redraw;
pub(crate) use context::{Context, OuterGraph, SlowdownHandler};
use last_events::Passed;
pub(crate) use last_events::{ReactingSimulation, Reaction, TurnKind};
use nesting::OuterPorts;
use rows::Rows;
use scheduler::Scheduler;
use stack::DeepStack;
pub(crate) use state::{Arrival, Progress, State, StepControl};
use watched::Watched;
pub(crate) use watched::WatchedCourse;

/// All that changes during a run.
pub(crate) struct Evaluator {
    /// The signals, and the agents themselves.
    pub(crate) state: State,
    pub(crate) blocks: Blocks,
    scheduler: Scheduler,
    /// The recorded values inside the last cycle.
    pub(crate) rows: Rows,
    pub(crate) watched: Watched,
    /// What passes to and from an outer graph.
    pub(crate) outer_ports: OuterPorts,
    /// While an outer graph gives the reactors their turns.
    passed: Option<Passed>,
    stack: DeepStack,
}

impl Evaluator {
    pub(crate) fn new(plan: &Plan, agents: Vec<Box<dyn DynAgent>>) -> Self {
        Self {
            state: State::new(plan, agents),
            blocks: Blocks::new(plan),
            scheduler: Scheduler::default(),
            rows: Rows::default(),
            watched: Watched::default(),
            outer_ports: OuterPorts::default(),
            passed: None,
            stack: DeepStack::default(),
        }
    }

    /// Runs one cycle. Returns the instant at which a stop condition ended it early, if any.
    ///
    /// 1. Blocks advance, upstream first: nodes fire, stewards cache their writes, agents step, and loops are solved.
    /// 2. What has to outlast the cycle is taken from its channels: rows, last writes, delayed courses, events.
    /// 3. Its end is settled: with all states fixed, values flow along the links that are open, and systems react to the events there.
    /// 4. What has nothing to do goes to sleep.
    ///
    /// Only then does [`commit`] show it to displays and recorders. The order of each step follows from the graph, so nothing waits here.
    fn cycle(&mut self, cx: &mut Context<'_>) -> Result<Option<Time>, Error> {
        if !cx.plan.start_links.is_empty() {
            self.deliver_at_start(cx)?;
        }
        let (Self { state, blocks, scheduler, rows, watched, outer_ports, stack, .. }, schedule) =
            (&mut *self, cx.schedule);
        let stop = stack.run(schedule.depth, || {
            let due = scheduler.steps.due(&schedule.steps, cx.now());
            let stop = blocks.advance(state, cx, due)?;
            rows.record(state, cx)?;
            watched.record(state, cx);
            outer_ports.exchange(state, cx)?;
            blocks.end_cycle(state, cx, scheduler.ends.due(&schedule.ends, cx.now()))?;
            Ok(stop)
        })?;
        self.settle(cx)?;
        if !cx.plan.reactors.is_empty() {
            self.react_at_end(cx)?;
        }
        self.scheduler.sleep(&mut self.state, cx);
        Ok(stop)
    }

    /// Runs the interval as one [cycle](Self::cycle), or as several where links that open in turn would seem to form a loop.
    #[inline]
    pub(crate) fn run(&mut self, whole: &mut Context<'_>) -> Result<Option<Time>, Error> {
        self.rows.clear();
        if whole.plan.phases.is_empty() { self.cycle(whole) } else { self.cycle_by_phases(whole) }
    }

    fn cycle_by_phases(&mut self, whole: &Context<'_>) -> Result<Option<Time>, Error> {
        let (mut rest, mut stop) = (whole.interval, None);
        while !rest.is_empty() && stop.is_none() {
            let part = whole.subset.first_part(rest);
            stop = self.cycle(&mut whole.over(part))?;
            rest = Interval::new(part.end(), rest.end());
        }
        Ok(stop)
    }

    /// Settling one instant twice changes nothing, unless something was written in between.
    pub(crate) fn settle(&mut self, cx: &Context<'_>) -> Result<(), Error> {
        let settling = cx.subset.settling(cx.now());
        self.blocks.settle(&mut self.state, cx, settling, self.scheduler.outputs.due(&settling.ops, cx.now()))
    }

    pub(crate) fn commit(&mut self, cx: &Context<'_>) -> Result<Option<Error>, Error> {
        commit(&mut self.state, cx, self.scheduler.committers.due(&cx.subset.scope().committers, cx.now()))
    }

    /// An actuator's value at the settled instant, if it needs no computing.
    #[inline]
    pub(crate) fn known_value(&self, plan: &Plan, id: ActuatorId) -> Option<&Value> {
        self.blocks.direct_value(plan, id).or_else(|| self.state.signals.stewards[id].committed.get())
    }
}

/// Changes from outside.
impl Evaluator {
    /// Wakes the operations on an actuator.
    pub(crate) fn wake(&mut self, id: ActuatorId) {
        self.scheduler.wake(id);
    }

    pub(crate) fn wake_all(&mut self) {
        self.scheduler.wake_all();
    }

    /// Notes that an outside writer has changed something in the subset that is `running`.
    pub(crate) fn note_outside_write(&mut self, running: &Subset, id: ActuatorId) {
        let (plan, steward) = (running.plan(), &running.plan().stewards[id]);
        for system in plan.inliners(id).filter(|system| running.scope().systems.binary_search(system).is_ok()) {
            self.blocks.system(system).note_outside_write();
        }
        // A direct block ignores its members' stewards, except those of its imports.
        if (steward.demand.slot.is_some() || steward.demand.is_unused || !steward.is_loaded_input())
            && let Some(agent) = steward.agent
        {
            self.blocks.release(&mut self.state, plan, agent);
        }
        self.state.signals.note_outside_write(id);
        self.wake(id);
    }

    /// Makes the next settled instant read an agent's outputs again. A member of a system must have been written back.
    pub(crate) fn touch(&mut self, plan: &Plan, id: AgentId) {
        if let Some(system) = plan.agents[id].system {
            self.blocks.system(system).touch();
        }
        self.blocks.release(&mut self.state, plan, id);
        if self.state.agents.touch(id) {
            plan.agents[id].tracked().for_each(|output| self.scheduler.wake(output));
        }
    }

    /// Prepares the parts in `scope` to have their state replaced.
    pub(crate) fn unload(&mut self, plan: &Plan, scope: &Scope) {
        self.scheduler.wake_all();
        self.rows.clear();
        self.passed = None;
        self.blocks.unload(&mut self.state, plan, scope);
    }

    /// Switches to a plan with another demand. Returns whether the instant must be settled again.
    pub(crate) fn replan(&mut self, old: &Plan, new: &Plan) -> bool {
        self.scheduler.wake_all();
        self.blocks.replan(&mut self.state, old, new);
        self.outer_ports = OuterPorts::of(new);
        self.state.replan(new)
    }
}
