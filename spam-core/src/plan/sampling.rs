//! Who samples an actuator.

use std::collections::HashSet;

use super::{ActuatorId, Plan};
use crate::time::Period;

impl Plan {
    /// The longest step among the grids on which an actuator is sampled, wherever links and direct feedthrough take it.
    pub(crate) fn longest_sampling_step(&self, id: ActuatorId) -> Option<Period> {
        let (mut seen, mut reached, mut steps) = (HashSet::from([id]), vec![id], Vec::new());
        while let Some(read) = reached.pop() {
            let mut next = Vec::new();
            for sink in self.node_ids().filter(|&node| self.nodes[node].is_sink()) {
                let feeders = || self.feeders(sink).map(|node| &self.nodes[node]);
                if feeders().any(|node| node.source() == Some(read)) {
                    steps.extend(feeders().filter_map(|node| node.recall()?.every));
                    next.extend(self.nodes[sink].actuator);
                }
            }
            let owner = self.owner(read).filter(|_| read != id);
            steps.extend(owner.and_then(|agent| agent.grid(&self.clock)).map(|grid| grid.period));
            let own = owner.into_iter().flat_map(|agent| agent.actuators());
            next.extend(own.filter(|&output| self.followed(output).any(|input| input == read)));
            reached.extend(next.into_iter().filter(|&id| seen.insert(id)));
        }
        steps.into_iter().max_by_key(|step| step.length())
    }
}
