//! The C functions of both standards, as far as they are used.

use std::ffi::{c_char, c_int, c_void};

use crate::fmi::standard::Standard;
use crate::fmi::{Capabilities, Description, Scalar};

pub(super) type Component = *mut c_void;
pub(super) type Status = c_int;
type Text = *const c_char;
type References = *const u32;

pub(super) type Plain = unsafe extern "C" fn(Component) -> Status;
pub(super) type Logger = unsafe extern "C" fn(*mut c_void, Status, Text, Text);
pub(super) type Update = unsafe extern "C" fn(*mut c_void, f64, bool, bool, bool, bool, *mut bool, *mut f64);
type Instantiate3 = unsafe extern "C" fn(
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
) -> Component;
type Flag = *mut bool;

/// The types that have a function to get them and one to set them, with their names in FMI 2 and 3.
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
type Movers<F> = [[Function<F>; 2]; TYPES.len()];

pub(super) struct Functions {
    pub(super) free: Function<unsafe extern "C" fn(Component)>,
    pub(super) exit_initialisation: Function<Plain>,
    pub(super) terminate: Function<Plain>,
    pub(super) get_state: Function<unsafe extern "C" fn(Component, *mut *mut c_void) -> Status>,
    pub(super) set_state: Function<unsafe extern "C" fn(Component, *mut c_void) -> Status>,
    pub(super) free_state: Function<unsafe extern "C" fn(Component, *mut *mut c_void) -> Status>,
    pub(super) state_size: Function<unsafe extern "C" fn(Component, *mut c_void, *mut usize) -> Status>,
    pub(super) serialise: Function<unsafe extern "C" fn(Component, *mut c_void, *mut u8, usize) -> Status>,
    pub(super) deserialise: Function<unsafe extern "C" fn(Component, *const u8, usize, *mut *mut c_void) -> Status>,
    pub(super) own: Versioned,
}

/// Those whose signatures differ.
pub(super) enum Versioned {
    Fmi2(Box<Fmi2>),
    Fmi3(Box<Fmi3>),
}

pub(super) struct Fmi2 {
    pub(super) instantiate:
        Function<unsafe extern "C" fn(Text, c_int, Text, Text, *const c_void, c_int, c_int) -> Component>,
    pub(super) set_logging: Function<unsafe extern "C" fn(Component, c_int, usize, *const Text) -> Status>,
    pub(super) set_up: Function<unsafe extern "C" fn(Component, c_int, f64, f64, c_int, f64) -> Status>,
    pub(super) enter_initialisation: Function<Plain>,
    pub(super) step: Function<unsafe extern "C" fn(Component, f64, f64, c_int) -> Status>,
    pub(super) flag_status: Function<unsafe extern "C" fn(Component, c_int, *mut c_int) -> Status>,
    pub(super) real_status: Function<unsafe extern "C" fn(Component, c_int, *mut f64) -> Status>,
    pub(super) set_derivatives:
        Function<unsafe extern "C" fn(Component, References, usize, *const c_int, *const f64) -> Status>,
    pub(super) get_derivatives:
        Function<unsafe extern "C" fn(Component, References, usize, *const c_int, *mut f64) -> Status>,
    pub(super) accessors: Movers<unsafe extern "C" fn(Component, References, usize, *mut c_void) -> Status>,
}

pub(super) struct Fmi3 {
    pub(super) instantiate: Function<Instantiate3>,
    pub(super) set_logging: Function<unsafe extern "C" fn(Component, bool, usize, *const Text) -> Status>,
    pub(super) enter_configuration: Function<Plain>,
    pub(super) exit_configuration: Function<Plain>,
    pub(super) enter_initialisation: Function<unsafe extern "C" fn(Component, bool, f64, f64, bool, f64) -> Status>,
    pub(super) enter_event_mode: Function<Plain>,
    pub(super) update: Function<unsafe extern "C" fn(Component, Flag, Flag, Flag, Flag, Flag, *mut f64) -> Status>,
    pub(super) enter_step_mode: Function<Plain>,
    pub(super) step: Function<unsafe extern "C" fn(Component, f64, f64, bool, Flag, Flag, Flag, *mut f64) -> Status>,
    pub(super) get_derivatives:
        Function<unsafe extern "C" fn(Component, References, usize, *const i32, *mut f64, usize) -> Status>,
    /// Binaries have their sizes too, and so their own.
    pub(super) accessors: Movers<unsafe extern "C" fn(Component, References, usize, *mut c_void, usize) -> Status>,
    pub(super) binary_accessors:
        [Function<unsafe extern "C" fn(Component, References, usize, *mut usize, *mut *const u8, usize) -> Status>; 2],
}

struct Finder<'a> {
    code: &'a libloading::Library,
    description: &'a Description,
    missing: Vec<String>,
}

impl Finder<'_> {
    /// A name is given without its prefix, and as `FMI 2's|FMI 3's` where they differ.
    fn find<F: Copy>(&mut self, names: &str, is_needed: bool) -> Function<F> {
        let (old, new) = names.split_once('|').unwrap_or((names, names));
        let name =
            if self.description.standard == Standard::Fmi2 { format!("fmi2{old}") } else { format!("fmi3{new}") };
        // SAFETY: each `F` is the signature that the standard gives this name, and `Library` keeps the code loaded.
        let code = unsafe { self.code.get::<F>(name.as_str()) }.ok().map(|symbol| *symbol);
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
}

impl Functions {
    /// Fails with the names of the functions that the description promises and the code lacks.
    pub(super) fn find(code: &libloading::Library, description: &Description) -> Result<Self, Vec<String>> {
        let Capabilities { rewinds, saves, output_derivatives, input_derivatives, event_mode, .. } =
            description.capabilities;
        let mut f = Finder { code, description, missing: Vec::new() };
        let own = match description.standard {
            Standard::Fmi2 => Versioned::Fmi2(Box::new(Fmi2 {
                instantiate: f.find("Instantiate", true),
                set_logging: f.find("SetDebugLogging", false),
                set_up: f.find("SetupExperiment", true),
                enter_initialisation: f.find("EnterInitializationMode", true),
                step: f.find("DoStep", true),
                flag_status: f.find("GetBooleanStatus", false),
                real_status: f.find("GetRealStatus", false),
                set_derivatives: f.find("SetRealInputDerivatives", input_derivatives),
                get_derivatives: f.find("GetRealOutputDerivatives", output_derivatives > 0),
                accessors: TYPES.map(|ty| f.accessors(ty)),
            })),
            Standard::Fmi3 => Versioned::Fmi3(Box::new(Fmi3 {
                instantiate: f.find("InstantiateCoSimulation", true),
                set_logging: f.find("SetDebugLogging", false),
                enter_configuration: f.find("EnterConfigurationMode", false),
                exit_configuration: f.find("ExitConfigurationMode", false),
                enter_initialisation: f.find("EnterInitializationMode", true),
                enter_event_mode: f.find("EnterEventMode", event_mode),
                update: f.find("UpdateDiscreteStates", event_mode),
                enter_step_mode: f.find("EnterStepMode", event_mode),
                step: f.find("DoStep", true),
                get_derivatives: f.find("GetOutputDerivatives", output_derivatives > 0),
                accessors: TYPES.map(|ty| f.accessors(ty)),
                binary_accessors: ["GetBinary", "SetBinary"].map(|name| f.find(name, false)),
            })),
        };
        let functions = Self {
            free: f.find("FreeInstance", true),
            exit_initialisation: f.find("ExitInitializationMode", true),
            terminate: f.find("Terminate", true),
            get_state: f.find("GetFMUstate|GetFMUState", rewinds),
            set_state: f.find("SetFMUstate|SetFMUState", rewinds),
            free_state: f.find("FreeFMUstate|FreeFMUState", rewinds),
            state_size: f.find("SerializedFMUstateSize|SerializedFMUStateSize", saves),
            serialise: f.find("SerializeFMUstate|SerializeFMUState", saves),
            deserialise: f.find("DeSerializeFMUstate|DeserializeFMUState", saves),
            own,
        };
        if f.missing.is_empty() { Ok(functions) } else { Err(f.missing) }
    }
}
