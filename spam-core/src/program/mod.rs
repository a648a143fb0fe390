//! A plan in the order in which it runs: the operations of a cycle, of its end, and of a settled instant.
//!
//! Each list is compiled when it is first needed, once for each set of open links that changes the order.

mod coupled;
mod operations;
mod schedule;
mod scope;
mod settling;
mod subset;
mod work_list;

pub(crate) use coupled::{CoupledGroup, Guess, ReadMode};
pub(crate) use operations::{Committer, EndOp, OutputOp, StepOp};
pub(crate) use schedule::Schedule;
pub(crate) use scope::Scope;
pub(crate) use settling::{AlgebraicLoop, ConstantOp, Settling};
pub use subset::Subset;
pub(crate) use work_list::{Subject, Work, WorkList};
