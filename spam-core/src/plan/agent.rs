//! An agent in the plan.

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::approximation::{Check, InputAccuracy};
use super::ids::{ActuatorId, BlockId, SystemId};
use super::steward::StewardPlan;
use crate::agent::{Abilities, Exposed, Form, Formulas, Hook, Pace, ReactionGraph};
use crate::error::{AgentError, Culprit, Error};
use crate::graph::Part;
use crate::storage::Shared;
use crate::time::{Clock, Grid, Time};

#[derive(Clone)]
pub(crate) struct AgentPlan {
    pub(crate) name: SmolStr,
    pub(crate) part: Part,
    /// The first of its actuators, whose ids are consecutive.
    pub(crate) first: ActuatorId,
    pub(crate) layout: Shared<Layout>,
    pub(crate) formulas: Option<Box<Formulas>>,
    pub(crate) exposed: Option<Box<Exposed>>,
    /// If it runs a nested simulation whose systems react to events.
    pub(crate) inner_graph: Option<Box<ReactionGraph>>,
    /// The system that integrates its equations.
    pub(crate) system: Option<SystemId>,
    pub(crate) coupling: Coupling,
    /// The direct block that it is a member of.
    pub(crate) block: Option<BlockId>,
    /// Whether its steps are so long that it sleeps between them.
    pub(crate) sleeps: bool,
    /// The index of the [`Reactor`](super::Reactor) that it stands for.
    pub(crate) reactor: Option<u32>,
    /// See [`Graph::mark_auxiliary`](crate::Graph::mark_auxiliary).
    pub(crate) is_auxiliary: bool,
}

/// How an agent's steps are matched to the signals around it.
#[derive(Clone)]
pub(crate) enum Coupling {
    /// It is in no loop, and steps as it declares.
    None,
    /// It is in a loop that is forecast.
    Forecast,
    /// It is in a loop that is solved, under the default policy or a named one. With `only_equations`, nothing in there samples.
    Solved { by_default: bool, only_equations: bool },
    /// It is in no loop, but its steps only approximate its model, so their error is controlled or at least measured.
    OpenLoop(Box<OpenLoop>),
}

#[derive(Clone)]
pub(crate) struct OpenLoop {
    /// How it approximates its inputs. `None` if its steps are not shortened, so that their error is only measured.
    pub(crate) check: Option<Check>,
    pub(crate) tolerance: f64,
    /// Whether it holds inputs that move, over steps that are not shortened for them.
    pub(crate) measures_held_inputs: bool,
    /// The positions of the outputs that are interpolated between its steps, and read or recorded there.
    pub(crate) outputs: Vec<usize>,
    /// Set if an interpolated output can shorten the steps below a cycle.
    pub(crate) refinement: Option<Refinement>,
}

#[derive(Clone)]
pub(crate) struct Refinement {
    /// The positions of the outputs that can shorten the steps.
    pub(crate) outputs: Vec<usize>,
    /// In seconds: the shortest step that they can ask for.
    pub(crate) finest_step: f64,
    /// The longest, however smooth they are.
    pub(crate) longest_step: f64,
}

impl OpenLoop {
    pub(crate) fn finest_output_step(&self) -> Option<f64> {
        self.refinement.as_ref().map(|it| it.finest_step)
    }

    /// The positions of the outputs that can ask for shorter steps.
    pub(crate) fn refined_outputs(&self) -> &[usize] {
        self.refinement.as_ref().map_or(&[], |it| &it.outputs)
    }

    pub(crate) fn accuracy_of(&self, input: &StewardPlan) -> InputAccuracy {
        InputAccuracy::of(&input.actuator, self.check, self.tolerance)
    }
}

/// What agents of one kind have in common, if they are linked alike.
#[derive(Clone, PartialEq)]
pub(crate) struct Layout {
    pub(crate) count: usize,
    pub(crate) type_name: &'static str,
    pub(crate) abilities: Abilities,
    pub(crate) positions: Positions,
}

/// The positions of an agent's actuators, grouped by what a step does with them, so that a step visits no others.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Positions {
    /// Inputs that are [constant](super::Constant) in each cycle, the unused ones last.
    constant: SmallVec<[usize; 2]>,
    /// How many of those are used.
    used: usize,
    /// The other inputs, and states.
    pub(crate) varying: SmallVec<[usize; 2]>,
    /// Outputs and states.
    pub(crate) tracked: SmallVec<[usize; 2]>,
    /// Whether any of those needs its marks at settled instants.
    pub(crate) needs_marks: bool,
}

impl Positions {
    pub(crate) fn of<'a>(stewards: impl Iterator<Item = &'a StewardPlan>) -> Self {
        let mut this = Self::default();
        for (position, StewardPlan { actuator, demand, .. }) in stewards.enumerate() {
            if actuator.is_loaded() && demand.constant.is_some() {
                this.constant.insert(if demand.is_unused { this.constant.len() } else { this.used }, position);
                this.used += usize::from(!demand.is_unused);
            }
            if !demand.is_unused {
                this.varying.extend((actuator.is_loaded() && demand.constant.is_none()).then_some(position));
                this.tracked.extend(actuator.is_tracked().then_some(position));
                this.needs_marks |= actuator.is_tracked() && demand.needs_marks;
            }
        }
        this
    }

    /// The positions whose tracks a step can change. A state appears twice.
    pub(crate) fn changed(&self) -> impl Iterator<Item = usize> {
        self.tracked.iter().chain(&self.varying).copied()
    }

    pub(crate) fn constants(&self) -> &[usize] {
        &self.constant
    }

    /// The constant inputs that the graph uses. A step loads the others only after they were changed from outside.
    pub(crate) fn used_constants(&self) -> &[usize] {
        &self.constant[..self.used]
    }

    pub(crate) fn unused_constants(&self) -> &[usize] {
        &self.constant[self.used..]
    }
}

impl AgentPlan {
    #[inline]
    pub(crate) fn abilities(&self) -> &Abilities {
        &self.layout.abilities
    }

    #[inline]
    pub(crate) fn positions(&self) -> &Positions {
        &self.layout.positions
    }

    pub(crate) fn actuators(&self) -> impl Iterator<Item = ActuatorId> + Clone + use<> {
        (self.first.index()..self.first.index() + self.layout.count).map(ActuatorId::new)
    }

    pub(crate) fn actuator(&self, position: usize) -> ActuatorId {
        ActuatorId::new(self.first.index() + position)
    }

    /// Its outputs and states that are kept up to date.
    pub(crate) fn tracked(&self) -> impl Iterator<Item = ActuatorId> {
        self.positions().tracked.iter().map(|&position| self.actuator(position))
    }

    /// The grid of its steps, if it has a fixed step.
    pub(crate) fn grid(&self, clock: &Clock) -> Option<Grid> {
        let Pace::Fixed(period, anchor) = self.abilities().pace else { return None };
        Some(Grid { anchor: anchor.unwrap_or(clock.start()), period })
    }

    /// `Some` if it is in a coupled group: true under the default policy, false under a named one.
    pub(crate) fn solved_by_default(&self) -> Option<bool> {
        match self.coupling {
            Coupling::Solved { by_default, .. } => Some(by_default),
            _ => None,
        }
    }

    pub(crate) fn measures_held_inputs(&self) -> bool {
        self.open_loop().is_some_and(|it| it.measures_held_inputs)
    }

    /// Whether its steps are shortened where accuracy needs it, outside any loop.
    pub(crate) fn controls_its_steps(&self) -> bool {
        self.open_loop().is_some_and(|it| it.check.is_some())
    }

    pub(crate) fn open_loop(&self) -> Option<&OpenLoop> {
        if let Coupling::OpenLoop(open_loop) = &self.coupling { Some(open_loop) } else { None }
    }

    pub(crate) fn has_effects(&self) -> bool {
        // A nested simulation whose equations are exposed has no agent with effects.
        let is_inlined_scene =
            self.system.is_some() && self.exposed.as_ref().is_some_and(|it| matches!(it.form, Form::Nested { .. }));
        self.abilities().has(Hook::Commit) && !is_inlined_scene
    }

    pub(crate) fn advances(&self) -> bool {
        self.abilities().pace != Pace::Stateless
    }

    /// Whether all that it does over time is equations: its own, or those of a nested simulation.
    pub(crate) fn has_only_equations(&self) -> bool {
        !self.advances() || self.exposed.is_some() || self.abilities().has_only_equations_inside
    }

    /// Whether it computes outputs at settled instants.
    pub(crate) fn settles(&self) -> bool {
        self.advances() && self.system.is_none() && self.abilities().has(Hook::Settle)
    }

    /// Whether it gets its inputs at settled instants too.
    pub(crate) fn loads_between_steps(&self) -> bool {
        self.advances() && self.system.is_none() && self.abilities().has_hooks
    }

    #[cold]
    pub(crate) fn blame(&self, cause: AgentError, time: Time) -> Error {
        cause.blame(Culprit::Agent(self.name.to_string()), time)
    }
}
