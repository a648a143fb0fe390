//! What does not change in a run, in the forms that the views need.

use std::collections::HashSet;

use spam_core::inspect::Outline;
use spam_core::sorting::SharedSort;
use spam_core::{Handle, Interval, Role, Simulation, Time, Value};

pub(super) struct Catalogue {
    pub(super) outline: Outline,
    /// One handle for each steward.
    pub(super) handles: Vec<Handle>,
    /// Agents, and then the links and nodes that have a weight or a priority. Those that the scene records come
    /// first, and those that only take values last.
    pub(super) groups: Vec<Group>,
}

pub(super) struct Group {
    pub(super) name: String,
    pub(super) kind: &'static str,
    pub(super) advances: bool,
    pub(super) stewards: Vec<usize>,
}

impl Catalogue {
    pub(super) fn of(simulation: &Simulation) -> Self {
        let outline = simulation.outline();
        let group = |name: &str, kind, advances| Group { name: name.into(), kind, advances, stewards: Vec::new() };
        let mut groups: Vec<_> = outline.agents.iter().map(|it| group(&it.name, it.type_name, it.advances)).collect();
        for (index, steward) in outline.stewards.iter().enumerate() {
            let owner = owner(&steward.name);
            if steward.agent.is_none() && groups.last().is_none_or(|last| last.name != owner) {
                groups.push(group(owner, "writer", false));
            }
            let place = steward.agent.unwrap_or(groups.len() - 1);
            groups[place].stewards.push(index);
        }
        let recorded = simulation.recorded().filter_map(|handle| simulation.describe(handle).ok());
        let recorded: HashSet<_> = recorded.map(|(name, _)| owner(name)).collect();
        let handles: Vec<_> = simulation.actuators().collect();
        let is_input = |&it: &usize| simulation.describe(handles[it]).is_ok_and(|(_, it)| it.role() == Role::Input);
        groups
            .sort_by_cached_key(|group| (!recorded.contains(group.name.as_str()), group.stewards.iter().all(is_input)));
        Self { handles, outline, groups }
    }

    /// When more than one of a steward's writers can be open.
    pub(super) fn overlaps(&self, steward: usize) -> Vec<Interval> {
        let windows = self.outline.stewards[steward].writers.iter().flat_map(|&sink| &self.outline.nodes[sink].windows);
        let mut edges: Vec<(Time, i32)> =
            windows.flat_map(|window| [(window.start(), 1), (window.end(), -1)]).collect();
        edges.shared_sort();
        let (mut open, mut since, mut overlaps) = (0, Time::ZERO, Vec::new());
        for (time, change) in edges {
            open += change;
            match (open, change) {
                (2, 1) => since = time,
                (1, -1) => overlaps.push(Interval::new(since, time)),
                _ => {}
            }
        }
        overlaps
    }
}

/// The agent, link or node in an actuator's name.
pub(super) fn owner(actuator: &str) -> &str {
    actuator.split_once('.').map_or(actuator, |(owner, _)| owner)
}

pub(super) fn find(simulation: &Simulation, actuator: &str) -> Option<Handle> {
    simulation.handle::<Value>(actuator).ok()
}

/// Words that must all occur, in any case.
pub(super) struct Query(Vec<String>);

impl Query {
    pub(super) fn new(text: &str) -> Self {
        Self(text.split_whitespace().take(16).map(str::to_lowercase).collect())
    }

    pub(super) fn matches(&self, texts: &[&str]) -> bool {
        self.0.is_empty() || {
            let all = texts.join(" ").to_lowercase();
            self.0.iter().all(|word| all.contains(word))
        }
    }
}
