//! Agents: the simulators that a graph joins, and the actuators through which it reaches them.

mod actuator;
mod any;
mod callbacks;
mod completion;
mod declare;
mod direct;
mod dynamics;
mod editor;
mod exposure;
mod field;
mod log;
mod reaction_graph;
mod reals;
mod recurrence;
mod start;
mod step;

pub use actuator::{Actuator, Role, Terms};
pub(crate) use actuator::{Origin, Profile, Pulses, Radians};
pub use any::AnyAgent;
pub(crate) use any::{Captured, DynAgent};
pub use declare::Declare;
pub(crate) use declare::{Abilities, Hook, Inputs, Pace};
pub(crate) use direct::{BundleLayout, DirectStep, PortLayout, StepOutcome};
pub use dynamics::{DifferentialEquations, Dynamics, Point, Restart};
pub(crate) use dynamics::{Evaluation, Exposed, Form, Requests, Wanted};
pub use editor::Editor;
pub(crate) use field::Access;
use field::Accessor;
pub(crate) use field::{Binding, Column, LARGEST_BUNDLE, Slots};
pub use field::{Events, Field, Port, Proxy};
pub(crate) use log::{Log, StepLog};
pub(crate) use reaction_graph::ReactionGraph;
pub use reals::Reals;
pub use recurrence::Recurrence;
pub(crate) use recurrence::{Formulas, StepFormulas, TransportDelay};
pub use start::Start;
pub(crate) use start::Usage;
pub use step::Step;
pub(crate) use step::{Delivery, Environment, Span};

use crate::error::AgentError;

/// A simulator: a plain struct that posts some of its fields as actuators and advances over time.
///
/// ```
/// use spam_core::{Agent, AgentError, Declare, Step};
///
/// #[derive(Clone)]
/// struct Odometer { speed: f64, distance: f64 }
///
/// impl Agent for Odometer {
///     fn declare(&self, d: &mut Declare<Self>) {
///         d.input("speed", |o| &mut o.speed).unit("m/s");
///         d.output("distance", |o| &mut o.distance).unit("m").continuous();
///         d.rewind_by_clone();
///     }
///     fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
///         self.distance += self.speed * step.seconds();
///         Ok(())
///     }
/// }
/// ```
///
/// Everything else that an agent can do is opted into on [`Declare`].
pub trait Agent: Send + Sized + 'static {
    /// Posts the actuators and abilities, from the parameters alone. It is called once, and also
    /// for a graph that is only checked, so work that can fail belongs in [`Declare::on_start`].
    fn declare(&self, d: &mut Declare<Self>);

    /// Advances over one step. The input fields hold their values at the start of the step, and
    /// the output fields are read as the values at its end.
    ///
    /// The cycle may still fail afterwards, so effects belong in [`Declare::on_commit`].
    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let _ = step;
        Ok(())
    }
}
