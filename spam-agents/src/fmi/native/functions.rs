//! The C functions of all standards, as far as they are used.

use std::ffi::{c_char, c_int, c_void};

use crate::fmi::standard::Standard;
use crate::fmi::{Capabilities, Description, Interface, Scalar};

pub(super) type Handle = *mut c_void;
pub(super) type Status = c_int;
type Text = *const c_char;
type References = *const u32;

pub(super) type Plain = unsafe extern "C" fn(Handle) -> Status;
pub(super) type Logger = unsafe extern "C" fn(*mut c_void, Status, Text, Text);
pub(super) type Update = unsafe extern "C" fn(*mut c_void, f64, bool, bool, bool, bool, *mut bool, *mut f64);
type InstantiateSlave1 = unsafe extern "C" fn(Text, Text, Text, Text, f64, u8, u8, Callbacks1<4>, u8) -> Handle;
type InstantiateSlave3 = unsafe extern "C" fn(
    Text,
    Text,
    Text,
    bool,
    bool,
    bool,
    bool,
    References,
    usize,
    *mut c_void,
    Logger,
    Option<Update>,
) -> Handle;
type InstantiateModel3 = unsafe extern "C" fn(Text, Text, Text, bool, bool, *mut c_void, Logger) -> Handle;
type Differentiate2 =
    unsafe extern "C" fn(Handle, References, usize, References, usize, *const f64, *mut f64) -> Status;
type Differentiate3 =
    unsafe extern "C" fn(Handle, References, usize, References, usize, *const f64, usize, *mut f64, usize) -> Status;
type Flag = *mut bool;

/// FMI 1's callbacks, which are passed by value.
#[repr(C)]
pub(super) struct Callbacks1<const N: usize>(pub(super) [*const c_void; N]);

/// What FMI 1 and 2 say of an event, with the flags in their standard's order.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct EventInfo<Flag> {
    pub(super) flags: [Flag; 5],
    pub(super) next_event: f64,
}

pub(super) type EventInfo1 = EventInfo<u8>;
pub(super) type EventInfo2 = EventInfo<c_int>;

/// The types that have a function to get them and one to set them, with their names before FMI 3 and in it.
const TYPES: [(Scalar, &str, &str); 13] = [
    (Scalar::Float32, "", "Float32"),
    (Scalar::Float64, "Real", "Float64"),
    (Scalar::Int8, "", "Int8"),
    (Scalar::UInt8, "", "UInt8"),
    (Scalar::Int16, "", "Int16"),
    (Scalar::UInt16, "", "UInt16"),
    (Scalar::Int32, "Integer", "Int32"),
    (Scalar::UInt32, "", "UInt32"),
    (Scalar::Int64, "", "Int64"),
    (Scalar::UInt64, "", "UInt64"),
    (Scalar::Boolean, "Boolean", "Boolean"),
    (Scalar::String, "String", "String"),
    (Scalar::Binary, "", "Binary"),
];

/// It has no code only if the description gives no reason to call it.
pub(super) struct Function<F> {
    pub(super) name: String,
    pub(super) code: Option<F>,
}

/// By [`Scalar`]: the function that gets it, and the one that sets it.
type Accessors<F> = [[Function<F>; 2]; TYPES.len()];

pub(super) struct Functions {
    pub(super) free: Function<unsafe extern "C" fn(Handle)>,
    pub(super) exit_initialisation: Function<Plain>,
    pub(super) terminate: Function<Plain>,
    pub(super) get_state: Function<unsafe extern "C" fn(Handle, *mut *mut c_void) -> Status>,
    pub(super) set_state: Function<unsafe extern "C" fn(Handle, *mut c_void) -> Status>,
    pub(super) free_state: Function<unsafe extern "C" fn(Handle, *mut *mut c_void) -> Status>,
    pub(super) state_size: Function<unsafe extern "C" fn(Handle, *mut c_void, *mut usize) -> Status>,
    pub(super) serialise: Function<unsafe extern "C" fn(Handle, *mut c_void, *mut u8, usize) -> Status>,
    pub(super) deserialise: Function<unsafe extern "C" fn(Handle, *const u8, usize, *mut *mut c_void) -> Status>,
    pub(super) enter_event_mode: Function<Plain>,
    pub(super) leave_event_mode: Function<Plain>,
    pub(super) set_time: Function<unsafe extern "C" fn(Handle, f64) -> Status>,
    pub(super) set_states: Function<unsafe extern "C" fn(Handle, *const f64, usize) -> Status>,
    /// By [`Vector`](super::Vector).
    pub(super) get_vectors: [Function<unsafe extern "C" fn(Handle, *mut f64, usize) -> Status>; 3],
    pub(super) own: Versioned,
}

/// The functions whose signatures differ between the versions of FMI.
pub(super) enum Versioned {
    Fmi1(Box<Fmi1>),
    Fmi2(Box<Fmi2>),
    Fmi3(Box<Fmi3>),
}

pub(super) struct Fmi1 {
    /// Whether it is for co-simulation.
    pub(super) is_slave: bool,
    pub(super) instantiate_slave: Function<InstantiateSlave1>,
    pub(super) instantiate_model: Function<unsafe extern "C" fn(Text, Text, Callbacks1<3>, u8) -> Handle>,
    pub(super) initialise_slave: Function<unsafe extern "C" fn(Handle, f64, u8, f64) -> Status>,
    pub(super) initialise: Function<unsafe extern "C" fn(Handle, u8, f64, *mut EventInfo1) -> Status>,
    pub(super) set_logging: Function<unsafe extern "C" fn(Handle, u8) -> Status>,
    pub(super) step: Function<unsafe extern "C" fn(Handle, f64, f64, u8) -> Status>,
    pub(super) update: Function<unsafe extern "C" fn(Handle, u8, *mut EventInfo1) -> Status>,
    pub(super) complete_step: Function<unsafe extern "C" fn(Handle, *mut u8) -> Status>,
    pub(super) values: Scalars,
}

/// How FMI 1 and 2 pass values.
pub(super) struct Scalars {
    pub(super) set_derivatives:
        Function<unsafe extern "C" fn(Handle, References, usize, *const c_int, *const f64) -> Status>,
    pub(super) get_derivatives:
        Function<unsafe extern "C" fn(Handle, References, usize, *const c_int, *mut f64) -> Status>,
    pub(super) accessors: Accessors<unsafe extern "C" fn(Handle, References, usize, *mut c_void) -> Status>,
}

pub(super) struct Fmi2 {
    pub(super) instantiate:
        Function<unsafe extern "C" fn(Text, c_int, Text, Text, *const c_void, c_int, c_int) -> Handle>,
    pub(super) set_logging: Function<unsafe extern "C" fn(Handle, c_int, usize, *const Text) -> Status>,
    pub(super) set_up: Function<unsafe extern "C" fn(Handle, c_int, f64, f64, c_int, f64) -> Status>,
    pub(super) enter_initialisation: Function<Plain>,
    pub(super) step: Function<unsafe extern "C" fn(Handle, f64, f64, c_int) -> Status>,
    pub(super) flag_status: Function<unsafe extern "C" fn(Handle, c_int, *mut c_int) -> Status>,
    pub(super) real_status: Function<unsafe extern "C" fn(Handle, c_int, *mut f64) -> Status>,
    pub(super) update: Function<unsafe extern "C" fn(Handle, *mut EventInfo2) -> Status>,
    pub(super) complete_step: Function<unsafe extern "C" fn(Handle, c_int, *mut c_int, *mut c_int) -> Status>,
    pub(super) differentiate: Function<Differentiate2>,
    pub(super) values: Scalars,
}

pub(super) struct Fmi3 {
    pub(super) instantiate_slave: Function<InstantiateSlave3>,
    pub(super) instantiate_model: Function<InstantiateModel3>,
    pub(super) set_logging: Function<unsafe extern "C" fn(Handle, bool, usize, *const Text) -> Status>,
    pub(super) enter_configuration: Function<Plain>,
    pub(super) exit_configuration: Function<Plain>,
    pub(super) enter_initialisation: Function<unsafe extern "C" fn(Handle, bool, f64, f64, bool, f64) -> Status>,
    pub(super) update: Function<unsafe extern "C" fn(Handle, Flag, Flag, Flag, Flag, Flag, *mut f64) -> Status>,
    pub(super) complete_step: Function<unsafe extern "C" fn(Handle, bool, Flag, Flag) -> Status>,
    pub(super) differentiate: Function<Differentiate3>,
    pub(super) get_clock: Function<unsafe extern "C" fn(Handle, References, usize, Flag) -> Status>,
    pub(super) set_clock: Function<unsafe extern "C" fn(Handle, References, usize, *const bool) -> Status>,
    pub(super) get_interval: Function<unsafe extern "C" fn(Handle, References, usize, *mut f64, *mut c_int) -> Status>,
    pub(super) set_interval: Function<unsafe extern "C" fn(Handle, References, usize, *const f64) -> Status>,
    pub(super) get_shift: Function<unsafe extern "C" fn(Handle, References, usize, *mut f64) -> Status>,
    pub(super) step: Function<unsafe extern "C" fn(Handle, f64, f64, bool, Flag, Flag, Flag, *mut f64) -> Status>,
    pub(super) get_derivatives:
        Function<unsafe extern "C" fn(Handle, References, usize, *const i32, *mut f64, usize) -> Status>,
    /// Binaries have their sizes too, and so their own.
    pub(super) accessors: Accessors<unsafe extern "C" fn(Handle, References, usize, *mut c_void, usize) -> Status>,
    pub(super) binary_accessors:
        [Function<unsafe extern "C" fn(Handle, References, usize, *mut usize, *mut *const u8, usize) -> Status>; 2],
}

struct Finder<'a> {
    code: &'a libloading::Library,
    description: &'a Description,
    missing: Vec<String>,
}

impl Finder<'_> {
    /// A name is given without its prefix, and as `FMI 2's|FMI 3's` where they differ. FMI 1 has those of FMI 2.
    fn find<F: Copy>(&mut self, names: &str, is_needed: bool) -> Function<F> {
        let (old, new) = names.split_once('|').unwrap_or((names, names));
        let name = match self.description.standard {
            Standard::Fmi1 => format!("fmi{old}"),
            Standard::Fmi2 => format!("fmi2{old}"),
            Standard::Fmi3 => format!("fmi3{new}"),
        };
        // SAFETY: each `F` is the signature that the standard gives this name, and `Library` keeps the code loaded.
        let symbol = |name: &str| unsafe { self.code.get::<F>(name) }.ok().map(|symbol| *symbol);
        // FMI 1 puts the identifier in front, and so may sources of any standard.
        let code = symbol(&format!("{}_{name}", self.description.identifier)).or_else(|| symbol(&name));
        if is_needed && code.is_none() {
            self.missing.push(name.clone());
        }
        Function { name, code }
    }

    fn accessors<F: Copy>(&mut self, (scalar, old, new): (Scalar, &str, &str)) -> [Function<F>; 2] {
        let Description { standard, variables, .. } = self.description;
        let of_type = || variables.iter().filter(|variable| variable.scalar.carrier(*standard) == scalar);
        let needs = [("Get", of_type().next().is_some()), ("Set", of_type().any(|variable| variable.is_settable()))];
        needs.map(|(verb, is_needed)| self.find(&format!("{verb}{old}|{verb}{new}"), is_needed))
    }

    fn scalars(&mut self) -> Scalars {
        Scalars {
            set_derivatives: self.find("SetRealInputDerivatives", false),
            get_derivatives: self.find("GetRealOutputDerivatives", false),
            accessors: TYPES.map(|ty| self.accessors(ty)),
        }
    }

    fn fmi1(&mut self, is_slave: bool) -> Fmi1 {
        Fmi1 {
            is_slave,
            instantiate_slave: self.find("InstantiateSlave", is_slave),
            instantiate_model: self.find("InstantiateModel", !is_slave),
            initialise_slave: self.find("InitializeSlave", is_slave),
            initialise: self.find("Initialize", !is_slave),
            set_logging: self.find("SetDebugLogging", false),
            step: self.find("DoStep", is_slave),
            update: self.find("EventUpdate", !is_slave),
            complete_step: self.find("CompletedIntegratorStep", !is_slave),
            values: self.scalars(),
        }
    }

    fn fmi2(&mut self, is_slave: bool) -> Fmi2 {
        Fmi2 {
            instantiate: self.find("Instantiate", true),
            set_logging: self.find("SetDebugLogging", false),
            set_up: self.find("SetupExperiment", true),
            enter_initialisation: self.find("EnterInitializationMode", true),
            step: self.find("DoStep", is_slave),
            flag_status: self.find("GetBooleanStatus", false),
            real_status: self.find("GetRealStatus", false),
            update: self.find("NewDiscreteStates", !is_slave),
            complete_step: self.find("CompletedIntegratorStep", self.description.capabilities.follows_steps),
            differentiate: self.find("GetDirectionalDerivative", false),
            values: self.scalars(),
        }
    }

    fn fmi3(&mut self, is_slave: bool) -> Fmi3 {
        let can = self.description.capabilities;
        Fmi3 {
            instantiate_slave: self.find("InstantiateCoSimulation", is_slave),
            instantiate_model: self.find("InstantiateModelExchange", !is_slave),
            set_logging: self.find("SetDebugLogging", false),
            enter_configuration: self.find("EnterConfigurationMode", false),
            exit_configuration: self.find("ExitConfigurationMode", false),
            enter_initialisation: self.find("EnterInitializationMode", true),
            update: self.find("UpdateDiscreteStates", can.event_mode),
            complete_step: self.find("CompletedIntegratorStep", can.follows_steps),
            differentiate: self.find("GetDirectionalDerivative", false),
            get_clock: self.find("GetClock", false),
            set_clock: self.find("SetClock", false),
            get_interval: self.find("GetIntervalDecimal", false),
            set_interval: self.find("SetIntervalDecimal", false),
            get_shift: self.find("GetShiftDecimal", false),
            step: self.find("DoStep", is_slave),
            get_derivatives: self.find("GetOutputDerivatives", false),
            accessors: TYPES.map(|ty| self.accessors(ty)),
            binary_accessors: ["GetBinary", "SetBinary"].map(|name| self.find(name, false)),
        }
    }
}

impl Functions {
    /// Fails with the names of the functions that the description promises and the code lacks.
    pub(super) fn find(code: &libloading::Library, description: &Description) -> Result<Self, Vec<String>> {
        let Capabilities { rewinds, saves, event_mode, .. } = description.capabilities;
        let (is_slave, has_modes) =
            (description.interface == Interface::CoSimulation, description.standard != Standard::Fmi1);
        let mut f = Finder { code, description, missing: Vec::new() };
        let (own, [free, terminate]) = match description.standard {
            Standard::Fmi1 if is_slave => {
                (Versioned::Fmi1(f.fmi1(true).into()), ["FreeSlaveInstance", "TerminateSlave"])
            }
            Standard::Fmi1 => (Versioned::Fmi1(f.fmi1(false).into()), ["FreeModelInstance", "Terminate"]),
            Standard::Fmi2 => (Versioned::Fmi2(f.fmi2(is_slave).into()), ["FreeInstance", "Terminate"]),
            Standard::Fmi3 => (Versioned::Fmi3(f.fmi3(is_slave).into()), ["FreeInstance", "Terminate"]),
        };
        let functions = Self {
            free: f.find(free, true),
            exit_initialisation: f.find("ExitInitializationMode", has_modes),
            terminate: f.find(terminate, true),
            get_state: f.find("GetFMUstate|GetFMUState", rewinds),
            set_state: f.find("SetFMUstate|SetFMUState", rewinds),
            free_state: f.find("FreeFMUstate|FreeFMUState", rewinds),
            state_size: f.find("SerializedFMUstateSize|SerializedFMUStateSize", saves),
            serialise: f.find("SerializeFMUstate|SerializeFMUState", saves),
            deserialise: f.find("DeSerializeFMUstate|DeserializeFMUState", saves),
            enter_event_mode: f.find("EnterEventMode", event_mode && has_modes),
            leave_event_mode: f
                .find(if is_slave { "EnterStepMode" } else { "EnterContinuousTimeMode" }, event_mode && has_modes),
            set_time: f.find("SetTime", !is_slave),
            set_states: f.find("SetContinuousStates", false),
            get_vectors: ["GetContinuousStates", "GetDerivatives|GetContinuousStateDerivatives", "GetEventIndicators"]
                .map(|names| f.find(names, false)),
            own,
        };
        if f.missing.is_empty() { Ok(functions) } else { Err(f.missing) }
    }
}

impl Versioned {
    #[inline(always)]
    pub(super) fn values(&self) -> Values<'_> {
        match self {
            Self::Fmi1(own) => Values::Scalars(&own.values),
            Self::Fmi2(own) => Values::Scalars(&own.values),
            Self::Fmi3(own) => Values::Arrays(own),
        }
    }
}

/// The functions that pass values.
pub(super) enum Values<'a> {
    Scalars(&'a Scalars),
    Arrays(&'a Fmi3),
}
