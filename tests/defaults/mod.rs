//! A scene that names no policy gives the undivided model's answer, whatever its cycle, or says that it cannot.

mod fmus;
mod linear;
mod loops;
mod nesting;
mod pulses;
mod rate_limit;
mod rows;
mod start;
mod stopping;
mod units;

use crate::harness::*;
use crate::truth::*;
