//! Making an instance.

use std::cell::Cell;
use std::ffi::{CString, c_int, c_void};
use std::path::{MAIN_SEPARATOR, Path};
use std::ptr;
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::component::{ColdFields, Component, Health, LentMemory, uncallable};
use super::functions::{Callbacks1, Handle, Versioned};
use super::log::{self, Subscription};
use super::updates::{UpdateSlot, intermediate_update};
use super::{Instance, Library};
use crate::fmi::error::FmuResult;
use crate::fmi::log::{Log, Logging};
use crate::fmi::{Capabilities, Description, FmuError, Interface};

const FMI1_MIME_TYPE: &std::ffi::CStr = c"application/x-fmu-sharedlibrary";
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
    pub(in crate::fmi) is_thread_safe: bool,
    /// In seconds.
    pub(in crate::fmi) start: f64,
    /// The variables that will be got or set inside steps.
    pub(in crate::fmi) intermediate: &'a [u32],
}

impl Component {
    pub(super) fn new(library: Arc<Library>, log: Log, request: &Request<'_>) -> FmuResult<Self> {
        if library.code.is_corrupt.load(std::sync::atomic::Ordering::Relaxed) {
            return Err(uncallable("", true));
        }
        let (log, update_slot, resources) =
            (Arc::new(log), Arc::new(UpdateSlot::default()), library.files.folder.join("resources"));
        let environment = Arc::as_ptr(&update_slot).cast::<c_void>();
        let location = match library.functions.own {
            Versioned::Fmi1(_) => uri(&library.files.folder).into_bytes(),
            Versioned::Fmi2(_) => uri(&resources).into_bytes(),
            Versioned::Fmi3(_) => [resources.as_os_str().as_encoded_bytes(), &[MAIN_SEPARATOR as u8]].concat(),
        };
        let lent = LentMemory {
            update_slot,
            texts: [c_string(log.agent())?, c_string(request.description.token.as_str())?, c_string(location)?],
            intermediate: request.intermediate.into(),
            callbacks: vec![log::formatting(), calloc as _, free as _, ptr::null(), environment],
            _subscription: Subscription::new(environment, log.clone()),
        };
        let handle =
            lent.instantiate(&library.functions.own, request, resources.is_dir()).filter(|handle| !handle.is_null());
        let handle = handle.ok_or_else(|| FmuError::new(format_args!("it cannot be instantiated{}", log.reason())))?;
        let health = Cell::new(Health::Initialising);
        let cold = ColdFields {
            states: Default::default(),
            log,
            deferred: Default::default(),
            health_before_attempt: health.clone(),
            lent,
        };
        Ok(Self { handle, health, takes_turns: !request.is_thread_safe, library, cold: cold.into() })
    }

    /// With no `categories`, it is told to log nothing.
    fn log_only(&self, categories: &[String]) -> FmuResult<()> {
        let categories: Vec<_> =
            categories.iter().map(|category| c_string(category.as_str())).collect::<FmuResult<_>>()?;
        let pointers: Vec<_> = categories.iter().map(|category| category.as_ptr()).collect();
        let (is_on, count, pointers) = (!pointers.is_empty(), pointers.len(), pointers.as_ptr());
        match self.versioned() {
            // SAFETY: it takes only a flag.
            Versioned::Fmi1(own) => self.call(&own.set_logging, |f, c| unsafe { f(c, is_on.into()) }),
            // SAFETY: there are `count` C strings, which last for the call.
            Versioned::Fmi2(own) => self.call(&own.set_logging, |f, c| unsafe { f(c, is_on.into(), count, pointers) }),
            // SAFETY: likewise.
            Versioned::Fmi3(own) => self.call(&own.set_logging, |f, c| unsafe { f(c, is_on, count, pointers) }),
        }
    }
}

impl Instance {
    /// An FMU that cannot do this runs all the same.
    pub(in crate::fmi) fn log_only(&self, mut categories: Vec<String>) {
        self.attempt(|| {
            self.run(&mut categories, |component, categories| {
                component.log_only(&[]).and(component.log_only(categories))
            })
        });
    }
}

impl LentMemory {
    fn instantiate(&self, functions: &Versioned, request: &Request<'_>, has_resources: bool) -> Option<Handle> {
        let ([name, token, location], logs) =
            (self.texts.each_ref().map(|text| text.as_ptr()), request.logging != Logging::Off);
        let [logger, allocate, free, finished, environment] = self.callbacks[..] else { return None };
        let is_slave = request.description.interface == Interface::CoSimulation;
        let resources = if has_resources { location } else { ptr::null() };
        // SAFETY: the strings and the callbacks are lent for as long as the instance lives, and `count` is the length of its array.
        unsafe {
            Some(match functions {
                Versioned::Fmi1(own) if is_slave => {
                    let callbacks = Callbacks1([logger, allocate, free, finished]);
                    own.instantiate_slave.code?(
                        name,
                        token,
                        location,
                        FMI1_MIME_TYPE.as_ptr(),
                        0.0,
                        0,
                        0,
                        callbacks,
                        logs.into(),
                    )
                }
                Versioned::Fmi1(own) => {
                    own.instantiate_model.code?(name, token, Callbacks1([logger, allocate, free]), logs.into())
                }
                Versioned::Fmi2(own) => own.instantiate.code?(
                    name,
                    c_int::from(is_slave),
                    token,
                    location,
                    self.callbacks.as_ptr().cast(),
                    0,
                    logs.into(),
                ),
                Versioned::Fmi3(own) if is_slave => {
                    let (count, Capabilities { event_mode, early_return, .. }) = (self.intermediate.len(), request.can);
                    let intermediate = if count == 0 { ptr::null() } else { self.intermediate.as_ptr() };
                    let on_update = (count > 0).then_some(intermediate_update as _);
                    own.instantiate_slave.code?(
                        name,
                        token,
                        resources,
                        false,
                        logs,
                        event_mode,
                        early_return,
                        intermediate,
                        count,
                        environment.cast_mut(),
                        log::fmi3,
                        on_update,
                    )
                }
                Versioned::Fmi3(own) => {
                    own.instantiate_model.code?(name, token, resources, false, logs, environment.cast_mut(), log::fmi3)
                }
            })
        }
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
