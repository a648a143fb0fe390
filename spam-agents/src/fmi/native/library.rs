//! An FMU's code, loaded.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use super::functions::Functions;
use super::lock;
use crate::fmi::error::FmuResult;
use crate::fmi::temporary::Temporary;
use crate::fmi::{Description, FmuError};

/// A thread that waits for its turn yields so often, and then sleeps this long at a time.
const YIELDS: u64 = 100;
const NAP: std::time::Duration = std::time::Duration::from_micros(50);

/// By the path of the binary. The system loads a file only once, however often it is opened.
static LOADED: Mutex<BTreeMap<PathBuf, Weak<Code>>> = Mutex::new(BTreeMap::new());

/// An FMU's files, where its code can be loaded from.
pub(in crate::fmi) struct Unpacked {
    pub(in crate::fmi) folder: PathBuf,
    /// Its path from there.
    pub(in crate::fmi) binary: String,
    pub(in crate::fmi) _copy: Option<Temporary>,
}

/// The fields are dropped in this order, so the code is gone before its file is.
pub(in crate::fmi) struct Library {
    pub(super) functions: Functions,
    pub(super) code: Arc<Code>,
    _handle: libloading::Library,
    pub(in crate::fmi) files: Arc<Unpacked>,
}

/// What all the instances share that have the same global variables.
#[derive(Default)]
pub(super) struct Code {
    is_taken: AtomicBool,
    /// Whether one has had a fatal error.
    pub(super) is_corrupt: AtomicBool,
}

/// While it lives, no other thread calls that code.
pub(super) struct Turn<'a>(&'a Code);

impl Code {
    /// A mutex would cost twice as much where there is no wait, as there almost never is.
    #[inline(always)]
    pub(super) fn take_turn(&self) -> Turn<'_> {
        #[cold]
        fn wait(code: &Code) {
            let mut rounds = 0;
            while code.is_taken.swap(true, Ordering::Acquire) {
                if rounds < YIELDS {
                    std::thread::yield_now()
                } else {
                    std::thread::sleep(NAP)
                }
                rounds += 1;
            }
        }
        if self.is_taken.swap(true, Ordering::Acquire) {
            wait(self);
        }
        Turn(self)
    }
}

impl Drop for Turn<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.is_taken.store(false, Ordering::Release);
    }
}

impl Library {
    /// For a process that has it to itself.
    pub(in crate::fmi) fn load_alone(description: &Description, files: Arc<Unpacked>) -> FmuResult<Self> {
        let binary = &files.binary;
        let path: PathBuf = files.folder.join(binary).components().collect();
        let code = open(&path).map_err(|cause| {
            let cause = cause.replace(&format!("{}: ", path.display()), "");
            FmuError::new(format_args!("its `{binary}` cannot be loaded: {cause}"))
        })?;
        let functions = Functions::find(&code, description).map_err(|missing| {
            let plural = if missing.len() == 1 { "" } else { "s" };
            FmuError::new(format_args!("its `{binary}` lacks the function{plural} {}", missing.join(", ")))
        })?;
        Ok(Self { functions, code: Arc::default(), _handle: code, files })
    }

    pub(in crate::fmi) fn load(description: &Description, files: Arc<Unpacked>) -> FmuResult<Self> {
        let path = files.folder.join(&files.binary);
        let (mut this, path) = (Self::load_alone(description, files)?, path.canonicalize().unwrap_or(path));
        let mut loaded = lock(&LOADED);
        loaded.retain(|_, code| code.strong_count() > 0);
        this.code = loaded.get(&path).and_then(Weak::upgrade).unwrap_or(this.code);
        loaded.insert(path, Arc::downgrade(&this.code));
        Ok(this)
    }
}

fn cause(error: libloading::Error) -> String {
    error.source().map_or(error.to_string(), ToString::to_string)
}

/// All its symbols are bound now, so that a missing one is an error and not a crash later.
#[cfg(unix)]
fn open(path: &Path) -> Result<libloading::Library, String> {
    use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LOCAL, RTLD_NOW};
    // SAFETY: this runs the code's initialisers. Whoever runs an FMU trusts it, and the Python that it asks for.
    let open = |path: &Path, scope| unsafe { Library::open(Some(path), RTLD_NOW | scope) }.map_err(cause);
    let wants_python = |cause: &str| [": Py", ": _Py", "'_Py", "'__Py"].iter().any(|symbol| cause.contains(symbol));
    match open(path, RTLD_LOCAL) {
        Err(cause) if wants_python(&cause) => {
            let python = python_library().and_then(|python| open(&python, RTLD_GLOBAL).ok());
            // Python cannot be unloaded.
            std::mem::forget(
                python.ok_or(format!("{cause}; it needs a `python3` on the PATH that has a shared library"))?,
            );
            open(path, RTLD_LOCAL)
        }
        opened => opened,
    }
    .map(Into::into)
}

/// FMUs that are written in Python expect to be loaded by a Python program.
#[cfg(unix)]
fn python_library() -> Option<PathBuf> {
    const ASK: &str = "import os; from sysconfig import get_config_var as v
print(os.path.join(v('PYTHONFRAMEWORKPREFIX') or v('LIBDIR'), v('INSTSONAME').replace('.a', '.so')), end='')";
    let answer = std::process::Command::new("python3").args(["-I", "-c", ASK]).output().ok()?;
    String::from_utf8(answer.stdout).ok().filter(|_| answer.status.success()).map(Into::into)
}

/// The libraries that it needs are looked for beside it too.
#[cfg(windows)]
fn open(path: &Path) -> Result<libloading::Library, String> {
    use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
    // SAFETY: this runs the code's initialisers. Whoever runs an FMU trusts it.
    unsafe { Library::load_with_flags(path, LOAD_WITH_ALTERED_SEARCH_PATH) }.map(Into::into).map_err(cause)
}
