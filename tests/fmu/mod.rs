//! FMUs and systems of them. The tests build their own FMUs, with the C compiler that Rust links with.

mod descriptions;
mod exchange;
mod failures;
#[cfg(unix)]
mod isolation;
#[expect(dead_code, reason = "the examples' models are not needed here")]
#[path = "../../examples/fmus/make.rs"]
mod make;
mod osp;
mod probe;
mod quirks;
#[cfg(unix)]
mod sources;
mod spring;
mod states;
mod stepping;
mod systems;
mod values;

pub(crate) use probe::Probe;
pub(crate) use spring::{Quirk, Spring};
