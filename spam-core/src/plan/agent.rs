//! An agent in the plan.

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::{ActuatorId, Steward};
use crate::agent::{Abilities, Gait, Hook, Pace};
use crate::graph::Part;
use crate::storage::{Shared, kept_apart};
use crate::time::{Clock, Grid};

pub(crate) struct AgentPlan {
    pub(crate) name: SmolStr,
    pub(crate) part: Part,
    /// Its stewards are this one and those after it.
    pub(crate) first: ActuatorId,
    pub(super) layout: Shared<Layout>,
}

kept_apart!(AgentPlan, layout: Layout);

/// What agents of one kind have in common, if they are linked alike.
#[derive(Clone, PartialEq)]
pub(crate) struct Layout {
    pub(super) count: usize,
    pub(super) type_name: &'static str,
    pub(crate) abilities: Abilities,
    pub(crate) positions: Positions,
    /// If it can take a cycle in one stride.
    pub(crate) gait: Option<Gait>,
    /// Whether its steps are so long that it rests between them.
    pub(crate) dozes: bool,
}

/// An agent's actuators by what a step does with them, so that it looks at no other.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Positions {
    /// Inputs that are [held](super::held), the optional ones last.
    held: SmallVec<[usize; 2]>,
    /// How many of those are not optional.
    required: usize,
    /// The other inputs, and states.
    pub(crate) restless: SmallVec<[usize; 2]>,
    /// Outputs and states.
    pub(crate) tracked: SmallVec<[usize; 2]>,
}

impl Positions {
    pub(super) fn of<'a>(stewards: impl Iterator<Item = &'a Steward>) -> Self {
        let mut this = Self::default();
        for (position, steward) in stewards.enumerate() {
            let it = &steward.actuator;
            if it.is_loaded() && steward.held.is_some() {
                this.held.insert(if it.is_optional { this.held.len() } else { this.required }, position);
                this.required += usize::from(!it.is_optional);
            }
            this.restless.extend((it.is_loaded() && steward.held.is_none()).then_some(position));
            this.tracked.extend(steward.is_taken().then_some(position));
        }
        this
    }

    /// The held inputs that a step loads. The optional ones are among them only if there is news of one.
    pub(crate) fn held(&self, has_news: bool) -> &[usize] {
        if has_news { &self.held } else { &self.held[..self.required] }
    }
}

impl AgentPlan {
    pub(crate) fn actuators(&self) -> impl Iterator<Item = ActuatorId> + Clone + use<> {
        (self.first.index()..self.first.index() + self.count).map(ActuatorId::new)
    }

    pub(crate) fn actuator(&self, position: usize) -> ActuatorId {
        ActuatorId::new(self.first.index() + position)
    }

    /// Of an agent with a fixed step.
    pub(crate) fn grid(&self, clock: &Clock) -> Option<Grid> {
        let Pace::Fixed(period, anchor) = self.abilities.pace else { return None };
        Some(Grid { anchor: anchor.unwrap_or(clock.start()), period })
    }

    pub(crate) fn has_grid(&self) -> bool {
        matches!(self.abilities.pace, Pace::Fixed(..))
    }

    pub(crate) fn has_effects(&self) -> bool {
        self.abilities.has(Hook::Commit)
    }

    pub(crate) fn advances(&self) -> bool {
        self.abilities.pace != Pace::Stateless
    }
}
