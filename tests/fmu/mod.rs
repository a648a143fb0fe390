//! FMUs and systems of them. The tests build their own FMU, with the C compiler that Rust links with.

mod descriptions;
mod failures;
#[expect(dead_code, reason = "the examples' models are not needed here")]
#[path = "../../examples/fmus/make.rs"]
mod make;
mod probe;
mod states;
mod stepping;
mod systems;
mod values;

pub(crate) use probe::Probe;
