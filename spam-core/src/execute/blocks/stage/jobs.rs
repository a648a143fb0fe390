//! A stage as jobs that share nothing, so that any thread can do each.

use super::in_turn::advance_in_turn;
use crate::error::Error;
use crate::execute::blocks::continuous::{Instances, System};
use crate::execute::blocks::stepped;
use crate::execute::context::Context;
use crate::execute::state::{Instance, Progress, Reader, Scratch, State};
use crate::plan::AgentId;

pub(super) struct Job<'a> {
    id: AgentId,
    /// The agent, or all members of its system.
    instances: &'a mut [Instance],
    system: Option<&'a mut System>,
    /// An agent's own, moved out of the signals.
    progress: Progress,
    outcome: Result<(), Error>,
}

/// Does one job.
pub(super) type Worker<'w> = &'w (dyn Fn(&mut Job<'_>, &mut Scratch) + Sync);

/// Takes `agents` through `cx.sub_cycle`. `share` must have the worker do each of the jobs.
pub(super) fn advance_as_jobs(
    state: &mut State,
    systems: &mut [System],
    cx: &Context<'_>,
    agents: &[AgentId],
    share: impl FnOnce(&mut [Job<'_>], &mut Scratch, Worker<'_>),
) -> Result<(), Error> {
    // The track of an agent that is past this cycle may be read at any time, so it stays where it is.
    let (mut due, rest): (Vec<AgentId>, Vec<AgentId>) = agents.iter().partition(|id| {
        let members = cx.plan.with_its_system(id);
        state.signals.progress[**id].reached <= cx.now()
            && members[members.len() - 1].index() < id.index() + members.len()
    });
    let mut failures = Vec::new();
    due.retain(|&id| {
        let borrowed = cx.plan.agents[id].system.map_or(Ok(()), |system| systems[system].borrow_tracks(state, cx));
        borrowed.map_err(|failure| failures.push((id, failure))).is_ok()
    });

    let State { signals, agents: all, scratch } = state;
    let (mut instances, mut passed, mut jobs) = (&mut all.instances[..], 0, Vec::with_capacity(due.len()));
    let mut later_systems = systems.iter_mut().enumerate();
    for id in due {
        let count = cx.plan.with_its_system(&id).len();
        let own;
        (own, instances) = instances[id.index() - passed..].split_at_mut(count);
        passed = id.index() + count;
        let system = cx.plan.agents[id]
            .system
            .and_then(|own| later_systems.find(|(index, _)| *index == own.index()))
            .map(|it| it.1);
        let progress = if system.is_none() { std::mem::take(&mut signals.progress[id]) } else { Progress::default() };
        jobs.push(Job { id, instances: own, system, progress, outcome: Ok(()) });
    }
    let stopwatch = all.stopwatch.as_ref();
    share(&mut jobs, scratch, &|job, scratch| {
        let mut reader = Reader::new(cx, signals, scratch);
        job.outcome = match &mut job.system {
            Some(system) => {
                system.integrate(&mut reader, &mut Instances { all: job.instances, first: job.id.index() }, stopwatch)
            }
            None => stepped::advance_apart(reader, job.id, &mut job.instances[0], &mut job.progress, stopwatch),
        };
    });

    let done: Vec<_> = jobs.into_iter().map(|job| (job.id, job.progress, job.outcome)).collect();
    for (id, progress, mut outcome) in done {
        match cx.plan.agents[id].system {
            Some(system) => outcome = outcome.and(systems[system].return_tracks(state, cx)),
            None => stepped::put_back(state, cx, id, progress),
        }
        failures.extend(outcome.err().map(|failure| (id, failure)));
    }
    for id in rest {
        failures.extend(advance_in_turn(state, systems, cx, [id].into_iter()).err().map(|failure| (id, failure)));
    }
    failures.into_iter().min_by_key(|&(id, _)| id).map_or(Ok(()), |(_, failure)| Err(failure))
}
