//! A direct block in the plan: agents that step together, and the links between them as slots of one array.

use std::ops::Range;
use std::sync::Arc;

use super::approximation::InputAccuracy;
use super::ids::{ActuatorId, AgentId};
use crate::agent::{Binding, BundleLayout, PortLayout, Recurrence};
use crate::time::Grid;
use crate::transformer::Transformer;
use crate::value::{Type, Value};

#[derive(Clone, Default)]
pub(crate) struct DirectPlan {
    /// The grid of the members' fixed step. With `None`, they step with the cycle.
    pub(crate) grid: Option<Grid>,
    pub(crate) members: Vec<AgentId>,
    /// By slot: a value of its type.
    pub(crate) samples: Vec<Value>,
    /// The members that are stepped by their own code, upstream first.
    pub(crate) singles: Vec<SinglePlan>,
    /// Stretches of the singles that are stepped in one call, in order.
    pub(crate) bundles: Vec<BundlePlan>,
    pub(crate) batches: Vec<BatchPlan>,
    pub(crate) maps: Vec<MapPlan>,
    /// The direct feedthrough from the members' states and the imports, in order of evaluation.
    pub(crate) updates: Vec<Update>,
    /// Inputs that stewards outside the block deliver.
    pub(crate) imports: Vec<Import>,
    /// Outputs that are read outside the block, and so have tracks.
    pub(crate) exports: Vec<Slot>,
    /// The other outputs, and the inputs that links inside the block write.
    pub(crate) internal: Vec<Slot>,
    /// By slot: whether a link inside the block reads it.
    pub(crate) is_read: Vec<bool>,
    /// If the members are in open loops, and hold their inputs' values from the middle of each step.
    pub(crate) centred: Option<Box<CentredPlan>>,
}

/// What a centred block needs in each step, laid out in the order in which it is needed.
#[derive(Clone, Default)]
pub(crate) struct CentredPlan {
    /// In the order of the block's singles.
    pub(crate) members: Vec<CentredMember>,
    pub(crate) inputs: Vec<CentredInput>,
    pub(crate) interpolated: Vec<InterpolatedOutput>,
    /// The slots of the outputs of the members that use only reals, in the order of their declaration.
    pub(crate) real_outputs: Vec<u32>,
    /// Whether a step leaves all direct feedthrough computed for its end, unless an import jumps there.
    pub(crate) ends_settled: bool,
}

#[derive(Clone)]
pub(crate) struct CentredMember {
    /// Its ranges of the block's lists.
    pub(crate) inputs: Range<usize>,
    pub(crate) interpolated: Range<usize>,
    /// `None` unless all the actuators that it uses are reals.
    pub(crate) real_outputs: Option<Range<usize>>,
    pub(crate) settles: bool,
}

/// An output that is read between steps.
#[derive(Clone, Copy)]
pub(crate) struct InterpolatedOutput {
    pub(crate) binding: Binding,
    pub(crate) id: ActuatorId,
    pub(crate) agent: AgentId,
}

#[derive(Clone, Copy)]
pub(crate) struct CentredInput {
    pub(crate) binding: Binding,
    pub(crate) course: InputCourse,
    /// `None` if no link writes it.
    pub(crate) accuracy: Option<InputAccuracy>,
}

/// What an input does during a step.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum InputCourse {
    Constant,
    /// It is another member's continuous output, which goes straight from its first value to its last.
    Line,
    /// Its steward has to be asked.
    Imported(ActuatorId),
}

#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub(crate) id: ActuatorId,
    pub(crate) index: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Import {
    pub(crate) slot: Slot,
    pub(crate) is_constant: bool,
    /// Whether its agent gets it at settled instants too.
    pub(crate) is_settled: bool,
}

#[derive(Clone)]
pub(crate) struct SinglePlan {
    pub(crate) agent: AgentId,
    pub(crate) ports: PortLayout,
    /// How many of its outputs have direct feedthrough.
    pub(crate) following_count: u32,
}

/// Singles in a row that are of one type, and use the same fields.
#[derive(Clone)]
pub(crate) struct BundlePlan {
    /// The index of the first among the singles.
    pub(crate) first: usize,
    /// In rising order, so that all can be borrowed in one pass.
    pub(crate) agents: Box<[AgentId]>,
    pub(crate) ports: BundleLayout,
}

/// Members that share their formulas.
#[derive(Clone)]
pub(crate) struct BatchPlan {
    pub(crate) recurrence: Arc<Recurrence>,
    pub(crate) agents: Vec<AgentId>,
    /// By the actuator's position, and then by agent.
    pub(crate) slots: Vec<Vec<u32>>,
    /// The positions of the inputs.
    pub(crate) inputs: Vec<usize>,
}

/// Links that apply one transformer.
#[derive(Clone)]
pub(crate) struct MapPlan {
    pub(crate) transformer: Arc<dyn Transformer>,
    pub(crate) ty: Type,
    /// Whether it is a formula from reals to reals, which is evaluated on a column.
    pub(crate) is_columnar: bool,
    /// Slots, by link.
    pub(crate) from: Vec<u32>,
    pub(crate) to: Vec<u32>,
}

/// Each has an index into the list of its kind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Update {
    Map(u32),
    Single(u32),
    Batch(u32),
}

impl SinglePlan {
    pub(crate) fn following(&self) -> &[Binding] {
        &self.ports.outputs[..self.following_count as usize]
    }
}
