//! Equations as scalar code, which can be evaluated, differentiated and bounded.
//!
//! [`Expressions`] are built in any order, and may form cycles. A [`Tape`] is their straight-line code, in which each cycle
//! is an algebraic loop. A [`Registers`] has its registers, and a [`Slice`] is the part of it that some results need.
//!
//! Whatever can jump or kink is a *switch*: an operation that gives a *mode*, such as the sign of `a - b` for `a < b`. All
//! else is smooth in its arguments. A mode stays frozen until the frame is updated, so a solver sees only smooth
//! functions, and the [`Finder`] says up to when the modes hold.

mod algebraic;
mod code;
mod diagnosis;
mod enclosure;
mod expressions;
mod finder;
mod functions;
mod jacobian;
mod leaves;
mod machine;
mod registers;
mod roots;
mod sensitivity;
mod simplify;
mod slice;
mod sliding;
mod switch;
mod symbol;
mod time_derivative;

pub(crate) use code::{Cone, Register, Tape};
pub(crate) use diagnosis::Fault;
pub(crate) use enclosure::Widening;
pub(crate) use expressions::{Callee, Expr, Expressions, Leaf, Target};
pub(crate) use finder::{Crossing, Finder};
pub(crate) use functions::{Algebra, Binary, Logic, OnReals, Unary};
pub(crate) use jacobian::Jacobian;
pub(crate) use leaves::{Courses, Piece};
pub(crate) use machine::{ExternalCalls, NoHost};
pub(crate) use registers::{Need, Registers};
pub(crate) use sensitivity::Sensitivity;
pub(crate) use slice::Slice;
pub(crate) use sliding::{PARAMETERS, Surface};
pub(crate) use switch::{Rounding, Switch};
pub(crate) use symbol::{Symbol, is_boxed, pack, unpack, width};
