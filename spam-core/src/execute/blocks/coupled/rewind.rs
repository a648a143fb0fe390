//! Taking a coupled group back to the start of its sub-cycle.

use super::solver::Solver;
use crate::agent::Captured;
use crate::course::Bookmark;
use crate::error::Error;
use crate::execute::blocks::continuous::SystemBookmark;
use crate::execute::state::{Progress, State};
use crate::plan::{AgentId, SystemId};

/// The sub-cycled members and the guesses at the start of a sub-cycle.
pub(super) struct Start {
    members: Vec<Member>,
    systems: Vec<(SystemId, SystemBookmark)>,
    guesses: Vec<Bookmark>,
}

struct Member {
    id: AgentId,
    /// `None` if its system has that.
    state: Option<Captured>,
    /// Its `tracks` are empty: the bookmarks below stand for them.
    progress: Progress,
    tracks: Vec<Bookmark>,
    warnings: usize,
}

impl Solver<'_> {
    pub(super) fn capture(&mut self) -> Result<Start, Error> {
        let (cx, mut systems) = (&self.cx, Vec::new());
        for system in self.group.sub_cycled.iter().filter_map(|&id| cx.plan.agents[id].system) {
            systems.push((system, self.others.systems[system].bookmark(self.state, cx)?));
        }
        let State { signals, agents, .. } = &mut *self.state;
        let members = self.group.sub_cycled.iter().flat_map(|id| cx.plan.with_its_system(id)).map(|&id| {
            let (instance, progress, plan) = (&mut agents.instances[id], &signals.progress[id], &cx.plan.agents[id]);
            Ok(Member {
                id,
                state: plan.system.is_none().then(|| cx.guard(id, || instance.agent.capture(None))).transpose()?,
                progress: Progress {
                    reached: progress.reached,
                    ends_run: progress.ends_run.clone(),
                    reloads_inputs: progress.reloads_inputs,
                    ..Progress::default()
                },
                tracks: plan.positions().changed().map(|position| progress.tracks[position].bookmark()).collect(),
                warnings: instance.log.details.warnings.len(),
            })
        });
        let guesses = self.group.guesses.iter().map(|guess| signals.guess(guess.actuator).bookmark()).collect();
        Ok(Start { members: members.collect::<Result<_, Error>>()?, systems, guesses })
    }

    pub(super) fn rewind(&mut self, start: &Start) -> Result<(), Error> {
        for member @ &Member { id, .. } in &start.members {
            let (instance, progress) = (&mut self.state.agents.instances[id], &mut self.state.signals.progress[id]);
            member.state.iter().try_for_each(|state| self.cx.guard(id, || instance.agent.restore(state)))?;
            instance.log.details.warnings.truncate(member.warnings);
            instance.log.details.rewind(member.progress.reached);
            *progress = Progress { tracks: std::mem::take(&mut progress.tracks), ..member.progress.clone() };
            let positions = self.cx.plan.agents[id].positions().changed();
            positions
                .zip(&member.tracks)
                .for_each(|(position, bookmark)| progress.tracks[position].return_to(bookmark));
        }
        let systems = &mut self.others.systems;
        start.systems.iter().try_for_each(|(id, bookmark)| systems[*id].return_to(self.state, &self.cx, bookmark))
    }

    pub(super) fn restore_guesses(&mut self, start: &Start) {
        for (guess, bookmark) in self.group.guesses.iter().zip(&start.guesses) {
            self.state.signals.guess_mut(guess.actuator).return_to(bookmark);
        }
    }
}
