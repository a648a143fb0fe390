//! Making an instance.

use std::cell::Cell;
use std::ffi::{CString, c_int, c_void};
use std::path::{MAIN_SEPARATOR, Path};
use std::ptr;
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::functions::Versioned;
use super::log::{self, Subscription};
use super::step::{self, UpdateSlot};
use super::{Health, Instance, Library};
use crate::fmi::error::FmuResult;
use crate::fmi::log::{Log, Logging};
use crate::fmi::{Capabilities, Description, FmuError};

const FMI2_CO_SIMULATION: c_int = 1;

const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'.').remove(b'-').remove(b'_');

unsafe extern "C" {
    fn calloc(count: usize, size: usize) -> *mut c_void;
    fn free(memory: *mut c_void);
}

/// What an instance is made for.
pub(in crate::fmi) struct Request<'a> {
    pub(in crate::fmi) description: &'a Description,
    /// The capabilities that will be used.
    pub(in crate::fmi) can: Capabilities,
    pub(in crate::fmi) logging: Logging,
    /// The variables that will be got or set inside steps.
    pub(in crate::fmi) intermediate: Vec<u32>,
}

/// Memory that the FMU may point to. All of it is on the heap, so it stays in place when the instance moves.
pub(super) struct LentMemory {
    /// Its address is the environment, which the FMU passes to the callbacks.
    pub(super) update_slot: Arc<UpdateSlot>,
    /// The instance's name, the token, and where the resources are.
    texts: [CString; 3],
    intermediate: Vec<u32>,
    /// `fmi2CallbackFunctions`, which is five pointers.
    callbacks: Vec<*const c_void>,
    _subscription: Subscription,
}

impl Instance {
    pub(in crate::fmi) fn new(library: Arc<Library>, log: Log, request: Request<'_>) -> FmuResult<Self> {
        let Request { description, can, logging, intermediate } = request;
        let (own, log, update_slot) = (&library.functions.own, Arc::new(log), Arc::new(UpdateSlot::default()));
        let environment = Arc::as_ptr(&update_slot).cast::<c_void>();
        let resources = match own {
            Versioned::Fmi2(_) => uri(&library.resources).into_bytes(),
            Versioned::Fmi3(_) => [library.resources.as_os_str().as_encoded_bytes(), &[MAIN_SEPARATOR as u8]].concat(),
        };
        let lent = LentMemory {
            update_slot,
            texts: [c_string(log.agent())?, c_string(description.token.as_str())?, c_string(resources)?],
            intermediate,
            callbacks: vec![log::fmi2(), calloc as _, free as _, ptr::null(), environment],
            _subscription: Subscription::new(environment, log.clone()),
        };
        let [name, token, resources] = lent.texts.each_ref().map(|text| text.as_ptr());
        let (logs, categories) = logging.request(&description.log_categories);
        let component = match own {
            // SAFETY: the strings and the callbacks are in `lent`, which outlives the instance.
            Versioned::Fmi2(own) => own.instantiate.code.map(|f| unsafe {
                f(name, FMI2_CO_SIMULATION, token, resources, lent.callbacks.as_ptr().cast(), 0, logs.into())
            }),
            Versioned::Fmi3(own) => own.instantiate.code.map(|f| {
                let count = lent.intermediate.len();
                let intermediate = if count == 0 { ptr::null() } else { lent.intermediate.as_ptr() };
                let resources = if library.resources.is_dir() { resources } else { ptr::null() };
                let (events, early, on_update) =
                    (can.event_mode, can.early_return, (count > 0).then_some(step::intermediate_update as _));
                // SAFETY: likewise, and `count` is the length of `intermediate`.
                unsafe {
                    f(
                        name,
                        token,
                        resources,
                        false,
                        logs,
                        events,
                        early,
                        intermediate,
                        count,
                        environment.cast_mut(),
                        log::fmi3,
                        on_update,
                    )
                }
            }),
        };
        let component = component.filter(|component| !component.is_null());
        let component =
            component.ok_or_else(|| FmuError::new(format_args!("it cannot be instantiated{}", log.reason())))?;
        let instance =
            Self { component, health: Cell::new(Health::Initialising), states: Default::default(), log, lent, library };
        instance.enable_logging(&categories).map(|()| instance)
    }

    /// An FMU that cannot do this runs all the same.
    fn enable_logging(&self, categories: &[&str]) -> FmuResult<()> {
        let categories: Vec<_> = categories.iter().map(|&category| c_string(category)).collect::<FmuResult<_>>()?;
        let pointers: Vec<_> = categories.iter().map(|category| category.as_ptr()).collect();
        let (count, pointers) = (pointers.len(), pointers.as_ptr());
        let _ = match &self.library.functions.own {
            _ if count == 0 => return Ok(()),
            // SAFETY: there are `count` C strings, which last for the call.
            Versioned::Fmi2(own) => self.status(&own.set_logging, |f, c| unsafe { f(c, 1, count, pointers) }),
            // SAFETY: likewise.
            Versioned::Fmi3(own) => self.status(&own.set_logging, |f, c| unsafe { f(c, true, count, pointers) }),
        };
        Ok(())
    }
}

pub(super) fn c_string(bytes: impl Into<Vec<u8>>) -> FmuResult<CString> {
    CString::new(bytes).map_err(|_| FmuError::new("a text with a zero byte in it cannot be passed to an FMU"))
}

fn uri(folder: &Path) -> String {
    let slashed = |&byte: &u8| if byte == MAIN_SEPARATOR as u8 { b'/' } else { byte };
    let path: Vec<_> = folder.as_os_str().as_encoded_bytes().iter().map(slashed).collect();
    format!("file:///{}", percent_encode(path.strip_prefix(b"/").unwrap_or(&path), ESCAPED_IN_URI))
}
