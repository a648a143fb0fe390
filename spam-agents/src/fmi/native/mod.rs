//! The calls into an FMU's code, behind a safe wrapper, and the processes that contain its faults. This is the only `unsafe` code in SPAM.
//!
//! Safe here means that each call gets what its standard demands: a live instance that one thread uses at a time, and
//! arrays of the lengths that are passed with them. What the FMU then does is its own affair. Which call may follow
//! which is for the caller to know, since an FMU answers a wrong one with an error.
//!
//! A [`Component`] is the FMU's own object. An [`Instance`] has one, in this process or in another, and runs functions on it there.

#![allow(unsafe_code)]

mod activity;
mod clocks;
mod component;
mod equations;
#[cfg(unix)]
mod fork;
mod functions;
mod instantiate;
mod library;
mod local;
mod log;
mod modes;
#[cfg(unix)]
mod process;
mod states;
mod step;
#[cfg(unix)]
pub mod supervision;
mod updates;
mod values;

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::FmuResult;
use super::lock;
use super::log::Log;
use activity::{Activity, Busy};
pub use activity::{BusyFmu, busy_fmus};
use component::Component;
pub(super) use equations::Vector;
pub(super) use instantiate::Request;
use library::Turn;
pub(super) use library::{Library, Unpacked};
pub(super) use local::LocalCalls;
pub(super) use states::State;
pub(super) use step::{StepOutcome, StepRequest};
pub(super) use updates::IntermediateUpdate;
pub(super) use values::Batch;

/// One instance of an FMU. All its times are in seconds, whatever the FMU's own unit is.
pub(super) struct Instance {
    place: Location,
    activity: Activity,
    states: states::LiveStates,
    /// The seconds in one unit of the FMU's time.
    time_unit: f64,
    _files: Arc<Unpacked>,
}

enum Location {
    InProcess(Component),
    #[cfg(unix)]
    ChildProcess(Box<process::Process>),
}

/// What can pass to another process and back.
trait Message: Serialize + DeserializeOwned {}

impl<T: Serialize + DeserializeOwned> Message for T {}

/// A function of a component and of arguments that it may change. It captures nothing, so it can run in another process.
type Work<A, R> = fn(&Component, &mut A) -> FmuResult<R>;

impl Instance {
    /// `load` gives the code of the `files`. That is done in a new process if it is to run `apart`.
    pub(super) fn new(
        files: &Arc<Unpacked>,
        apart: bool,
        load: impl FnOnce() -> FmuResult<Arc<Library>>,
        log: Log,
        request: &Request<'_>,
    ) -> FmuResult<Self> {
        let activity = Activity::new(log.agent(), request.start);
        let make = |log| Component::new(load()?, log, request);
        let place = activity.during(|| match apart {
            #[cfg(unix)]
            true => process::Process::new(log, make).map(|process| Location::ChildProcess(process.into())),
            #[cfg(not(unix))]
            true => Err(super::FmuError::new("an FMU can have a process of its own only on Unix")),
            false => make(log).map(Location::InProcess),
        })?;
        Ok(Self {
            place,
            activity,
            states: Default::default(),
            time_unit: request.description.time_unit,
            _files: files.clone(),
        })
    }

    /// Does `work` where the component is.
    #[inline(always)]
    fn run<A: Message, R: Message>(&self, args: &mut A, work: Work<A, R>) -> FmuResult<R> {
        match &self.place {
            Location::InProcess(component) => {
                let _entered = self.enter(component);
                work(component, args)
            }
            #[cfg(unix)]
            Location::ChildProcess(process) => self.activity.during(|| process.run(args, work, &mut |_| {})),
        }
    }

    /// Waits until no other instance of the same code is in a call, unless that is allowed. This one is in a call until the
    /// result is dropped.
    #[inline(always)]
    fn enter<'a>(&'a self, component: &'a Component) -> (Busy<'a>, Option<Turn<'a>>) {
        let turn = (component.takes_turns && !self.activity.is_busy()).then(|| component.library.code.take_turn());
        (self.activity.begin(), turn)
    }

    /// Does `work` that may fail with no harm and no message. Gives `None` if it has.
    pub(super) fn attempt<T>(&self, work: impl FnOnce() -> FmuResult<T>) -> Option<T> {
        self.run(&mut (), |component, ()| component.begin_attempt()).ok()?;
        let outcome = work();
        self.run(&mut (), |component, ()| component.end_attempt()).and(outcome).ok()
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // It has logged whatever goes wrong here.
        self.run(&mut (), |component, ()| component.release()).ok();
    }
}
