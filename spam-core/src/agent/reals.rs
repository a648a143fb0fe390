//! The inputs and outputs of a whole step, as plain numbers.

/// What an agent's [shortcut for a step](super::Declare::step_reals) takes and gives.
///
/// Each list has the actuators that the graph [uses](super::Start::is_used), in the order of their declaration.
#[derive(Debug)]
#[non_exhaustive]
pub struct Reals<'a> {
    /// The inputs' values that stand for the whole step.
    pub held: &'a [f64],
    /// The inputs' values at the step's end, if any output [follows](super::Terms::follows) an input.
    pub last: Option<&'a [f64]>,
    /// The outputs' values at the step's end, for the agent to fill in.
    pub outputs: &'a mut [f64],
}
