//! The evaluator: what happens in one cycle.

mod adapt;
mod advance;
mod board;
mod checkpoint;
mod close;
mod context;
mod copy;
mod dynamic;
mod explain;
mod feedback;
mod fire;
mod handle;
mod hear;
mod iterate;
mod jumps;
mod nesting;
mod newton;
mod read;
mod recall;
mod rest;
mod rewind;
mod roster;
mod runner;
mod settle;
mod simulation;
mod snapshot;
mod solve;
mod stack;
mod start;
mod statistics;
mod steps;
mod steward;
mod stride;
mod threads;
mod view;

use crate::agent::Body;
use crate::error::Error;
use crate::plan::{ActuatorId, AgentId, NodeId, Plan, Schedule, Stage, Task};
use crate::steward::Ledger;
use crate::time::Interval;
use crate::value::Value;
use board::Board;
use context::{Context, Strides};
pub use explain::{Explanation, Guessed, Guesser, Reason, Writer};
pub use handle::Handle;
pub use jumps::Jumps;
use read::Scratch;
use rest::Rosters;
use runner::Runner;
pub use simulation::Simulation;
pub use snapshot::Snapshot;
pub use statistics::{AgentWork, LoopWork};
pub use steps::Steps;
use threads::Threads;

/// All that changes during a run.
struct Evaluator {
    /// What nodes, stewards and agents leave for each other.
    board: Board,
    /// The agents themselves, which nobody else ever reads.
    runners: Vec<Runner>,
    /// Which work is due. It is out of here while that is being done.
    rosters: Option<Box<Rosters>>,
    /// The runners that are `touched`.
    touched: Vec<AgentId>,
    /// Whether any runner may have a warning or have asked for the run to end.
    has_requests: bool,
    threads: Option<Threads>,
    deep_stack: Option<stack::DeepStack>,
    /// Set if agents are timed.
    stopwatch: Option<runner::Stopwatch>,
    tally: statistics::Tally,
    // Buffers that are kept so that a steady cycle allocates nothing.
    scratch: Scratch,
    queues: feedback::Queues,
    kept: Vec<(ActuatorId, Ledger)>,
    samples: Vec<(NodeId, Value)>,
    instants: Vec<settle::Instant>,
}

impl Evaluator {
    fn new(plan: &Plan, bodies: Vec<Box<dyn Body>>) -> Self {
        Self {
            board: Board::new(plan),
            runners: bodies.into_iter().zip(&plan.agents).map(|(body, agent)| Runner::new(body, agent)).collect(),
            rosters: None,
            touched: AgentId::all(plan.agents.len()).collect(),
            has_requests: false,
            threads: None,
            deep_stack: None,
            stopwatch: None,
            tally: statistics::Tally::default(),
            scratch: Scratch::new(plan),
            queues: feedback::Queues::default(),
            kept: Vec::new(),
            samples: Vec::new(),
            instants: vec![settle::Instant::default(); plan.working],
        }
    }

    /// One cycle.
    ///
    /// 1. The starter emits the cycle's interval, and a node fires when its inputs have arrived.
    /// 2. A source is deferred until its steward knows, for which an agent may have to advance.
    /// 3. Sinks write into their stewards' caches. An overlap is resolved only if it is read.
    /// 4. Reads that would still wait are in a loop. They are all forecast, or the loop is solved.
    /// 5. Commit: stewards take their last writes, the end of the cycle settles, and only then does
    ///    [`commit`](Self::commit) show it to displays and recorders.
    ///
    /// The order of 1 to 4, and which reads are forecast, follow from the graph. So they are
    /// compiled into a [`Schedule`], and nothing waits here. What has nothing to do [rests](rest).
    fn cycle(&mut self, cx: &Context<'_>) -> Result<(), Error> {
        let mut rest = cx.interval;
        while !rest.is_empty() {
            let (interval, follows_commit) = (cx.subset.first_part(rest), rest == cx.interval);
            let strides = (!cx.watches && self.stopwatch.is_none()).then(|| Strides::of(interval, &cx.plan.clock));
            let cx = &Context { interval, part: interval, strides: strides.as_ref(), follows_commit, ..*cx };
            let schedule = cx.subset.schedule(interval);
            self.with_rosters(|this, rosters| {
                this.with_stack_for(schedule, |this| {
                    this.run_tasks(cx, schedule, rosters.tasks.call(&schedule.tasks, cx.now()))?;
                    this.close(cx, schedule, rosters.chores.call(&schedule.chores, cx.now()))
                })?;
                this.settle_by(cx, rosters).map(|()| rosters.review(cx, &mut this.board))
            })?;
            rest = Interval::new(cx.now(), rest.end());
        }
        Ok(())
    }

    fn run_tasks(&mut self, cx: &Context<'_>, schedule: &Schedule, mut tasks: &[Task]) -> Result<(), Error> {
        self.board.forget_memos();
        while let [task, later @ ..] = tasks {
            match *task {
                Task::Fire(node) => self.fire(cx, schedule, node)?,
                Task::Cache(actuator) => self.cache(cx, schedule, actuator)?,
                Task::Publish(actuator) => self.publish(cx, actuator)?,
                Task::Solve(tangle) => self.solve(cx, schedule, &schedule.tangles[tangle as usize])?,
                Task::Advance { stage, .. } => {
                    let mut agents = Stage { number: stage, tasks };
                    self.advance(cx, schedule, stage as usize, &mut agents)?;
                    tasks = agents.tasks;
                    continue;
                }
            }
            tasks = later;
        }
        Ok(())
    }

    #[inline(always)]
    fn with_rosters<T>(&mut self, work: impl FnOnce(&mut Self, &mut Rosters) -> T) -> T {
        let mut rosters = self.rosters.take().unwrap_or_default();
        let outcome = work(self, &mut rosters);
        self.rosters = Some(rosters);
        outcome
    }

    /// Wakes what is about an actuator that the outside has touched.
    fn stir(&mut self, id: ActuatorId) {
        self.rosters.iter_mut().for_each(|rosters| rosters.stir(id));
    }

    /// Notes that an outside writer has changed something.
    fn disturb(&mut self, id: ActuatorId) {
        self.board.disturb(id);
        self.stir(id);
    }

    /// Has an agent's outputs read anew at the next settled instant.
    fn touch(&mut self, plan: &Plan, id: AgentId) -> &mut Runner {
        if !std::mem::replace(&mut self.runners[id].touched, true) {
            self.touched.push(id);
            plan.agents[id]
                .positions
                .tracked
                .iter()
                .for_each(|&position| self.stir(plan.agents[id].actuator(position)));
        }
        &mut self.runners[id]
    }

    fn reader<'a>(&'a mut self, cx: &'a Context<'a>, schedule: &'a Schedule) -> read::Reader<'a> {
        read::Reader::new(cx, schedule, &self.board, &mut self.scratch)
    }
}
