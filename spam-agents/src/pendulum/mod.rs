//! The three agents of the SPAM paper's §5: dynamics, input and display. They meet only through stewards.
//!
//! | Agent | Takes | Gives |
//! |---|---|---|
//! | [`PendulumInput`] | a person's [`Gesture`]s | angles, accelerations, forces and torques |
//! | [`DoublePendulum`] | any of those | its `state` |
//! | [`PendulumDisplay`] | a state | a [`Drawing`], and a [picture](crate::picture) |

mod controls;
mod display;
mod dynamics;

mod input;
mod mechanics;
mod motion;
mod saved;

pub use display::{Drawing, Figure, PendulumDisplay};
pub use dynamics::DoublePendulum;
pub use input::{Gesture, PendulumInput};

/// Refuses each of `values` that is not a positive number.
fn require_positive<A: 'static>(d: &mut spam_core::Declare<A>, parameter: &str, values: &[f64]) {
    for (index, value) in values.iter().enumerate().filter(|(_, value)| !(value.is_finite() && **value > 0.0)) {
        let path = if values.len() > 1 { format!("{parameter}.{index}") } else { parameter.into() };
        d.refuse(path, format_args!("it must be above zero, and is {value}"));
    }
}
