//! An FMU as it is stored: a zip archive, or the folder that one unpacks to.

use std::collections::HashMap;
use std::env::consts::DLL_SUFFIX;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, Weak};

use twox_hash::XxHash3_64;

use super::archive::Archive;
use super::contents::Contents;
use super::error::FmuResult;
use super::native::{Library, Unpacked};
use super::temporary::{self, Temporary};
use super::{Description, FmuError, Interface, lock, platform, sources};

static WITH_COMPANIONS: Mutex<Vec<Weak<Package>>> = Mutex::new(Vec::new());
/// Each package has a clone.
static OPEN: LazyLock<Arc<()>> = LazyLock::new(Arc::default);

/// An FMU whose description has been read. None of its code is loaded.
///
/// Clones are cheap. The agents that are made from them unpack and load it only once.
#[derive(Clone)]
pub struct FmuFile(Arc<Package>);

struct Package {
    path: PathBuf,
    contents: Arc<Contents>,
    description: Arc<Description>,
    digest: u64,
    /// The other libraries beside its binary, each with its checksum.
    companions: HashMap<String, u32>,
    other_interface: OnceLock<FmuResult<FmuFile>>,
    unpacked: Mutex<Weak<Unpacked>>,
    library: Mutex<Weak<Library>>,
    _open: Arc<()>,
}

/// Whether any [`FmuFile`] is open in this process.
pub fn is_any_open() -> bool {
    Arc::strong_count(&OPEN) > 1
}

impl FmuFile {
    /// Reads a zipped FMU, or an unpacked one. The path may lead into an archive, as in `truck.ssp/resources/body.fmu`.
    ///
    /// One that has both interfaces is opened for co-simulation.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FmuError> {
        let path = std::path::absolute(path).map_err(FmuError::new)?;
        let contents = Contents::read(&path)?.into();
        Self::new(path, contents, None)
    }

    /// The same FMU for this interface, if it has that.
    pub fn with_interface(&self, interface: Interface) -> Result<Self, FmuError> {
        let Package { path, contents, description, other_interface, .. } = &*self.0;
        match description.interface == interface {
            true => Ok(self.clone()),
            false => other_interface.get_or_init(|| Self::new(path.clone(), contents.clone(), Some(interface))).clone(),
        }
    }

    fn new(path: PathBuf, contents: Arc<Contents>, interface: Option<Interface>) -> FmuResult<Self> {
        let description = Description::parse_for(&contents.description, interface)?;
        let own = format!("{}{DLL_SUFFIX}", description.identifier);
        let folders: Vec<_> = platform::folders().iter().map(|it| format!("binaries/{it}/")).collect();
        let companions = folders
            .iter()
            .flat_map(|it| contents.under(it))
            .filter(|(name, _)| name.contains(DLL_SUFFIX) && *name != own);
        let package = Arc::new(Package {
            path,
            description: description.into(),
            digest: XxHash3_64::oneshot_with_seed(contents.digest("resources/"), &contents.description),
            companions: companions.map(|(name, checksum)| (name.into(), checksum)).collect(),
            contents,
            other_interface: OnceLock::new(),
            unpacked: Mutex::default(),
            library: Mutex::default(),
            _open: OPEN.clone(),
        });
        let mut all = lock(&WITH_COMPANIONS);
        all.retain(|it| it.strong_count() > 0);
        all.extend((!package.companions.is_empty()).then(|| Arc::downgrade(&package)));
        Ok(Self(package))
    }

    /// What it says of itself.
    pub fn description(&self) -> &Description {
        &self.0.description
    }

    pub(super) fn shared_description(&self) -> Arc<Description> {
        self.0.description.clone()
    }

    /// A hash of its resources and its description, which names its build. Binaries differ by platform, and are left out.
    pub fn digest(&self) -> u64 {
        self.0.digest
    }

    /// A hash of its code for the running platform.
    pub(super) fn code_digest(&self) -> u64 {
        let binary = self.binary().ok();
        self.0.contents.digest(binary.as_ref().and_then(|it| Some(&it[..=it.rfind('/')?])).unwrap_or("sources/"))
    }

    /// The platforms for which it has binaries, in order.
    pub fn platforms(&self) -> Vec<&str> {
        let mut platforms: Vec<_> =
            self.0.contents.under("binaries/").filter_map(|(name, _)| Some(name.split_once('/')?.0)).collect();
        platforms.dedup();
        platforms
    }

    /// The path inside it of the binary for the running platform.
    pub fn binary(&self) -> Result<String, FmuError> {
        let folders = platform::folders();
        let mut paths = folders.iter().map(|folder| platform::binary_in(folder, self.description()));
        paths.find(|path| self.0.contents.files.contains_key(path)).ok_or_else(|| {
            FmuError::new(match (folders.iter().find(|it| self.platforms().contains(&it.as_str())), self.platforms()) {
                (Some(folder), _) => format!("it has no `{}`", platform::binary_in(folder, self.description())),
                (None, others) if others.is_empty() => "it has no binaries at all".into(),
                (None, others) => format!("it has no binary for {}, but only for {}", folders[0], others.join(", ")),
            })
        })
    }

    /// Whether it has sources, which are compiled if it has no [binary](Self::binary) for the running platform.
    pub fn has_sources(&self) -> bool {
        let files = &self.0.contents.files;
        let is_listed = self.description().sources.iter().any(|name| files.contains_key(&format!("sources/{name}")));
        is_listed || files.contains_key(&format!("sources/{}", sources::BUILD_DESCRIPTION))
    }

    /// Whether another open FMU has a different library under the name of one of this one's. A process has only one of each name.
    pub(super) fn has_rival(&self) -> FmuResult<bool> {
        let mut has_any = false;
        let others: Vec<_> = lock(&WITH_COMPANIONS).iter().filter_map(Weak::upgrade).collect();
        for other in others {
            let differs =
                |(name, own): &(&String, &u32)| other.companions.get(*name).is_some_and(|other| other != *own);
            let Some((name, _)) = self.0.companions.iter().filter(differs).min() else { continue };
            // A process of its own would begin as a copy of this one.
            if lock(&other.library).strong_count() > 0 {
                let other = other.path.display();
                return Err(FmuError::new(format_args!(
                    "{other} has loaded another `{name}`; run that FMU in a process of its own"
                )));
            }
            has_any = true;
        }
        Ok(has_any)
    }

    /// Puts its files where its code can be loaded, and compiles that if need be. An FMU that allows only one instance per
    /// process gets a fresh copy each time, so that each instance has its own global variables.
    pub(super) fn unpack(&self) -> FmuResult<Arc<Unpacked>> {
        let Package { path, description, unpacked, .. } = &*self.0;
        let (is_shared, mut shared, binary) =
            (!description.capabilities.once_per_process, lock(unpacked), self.binary());
        if let Some(unpacked) = shared.upgrade().filter(|_| is_shared) {
            return Ok(unpacked);
        }
        let uncopied = |cause| FmuError::new(format_args!("it cannot be put into a temporary folder: {cause}"));
        let copy =
            (!(is_shared && path.is_dir() && binary.is_ok())).then(Temporary::new).transpose().map_err(uncopied)?;
        let folder = copy.as_ref().map_or(path.clone(), Temporary::path);
        match copy {
            None => {}
            Some(_) if path.is_dir() => temporary::copy(path, &folder).map_err(uncopied)?,
            Some(_) => Archive::open(path)?.unpack(&folder)?,
        }
        let binary = binary
            .or_else(|_| sources::build(description, &folder, self.0.contents.under("sources/").map(|it| it.0)))?;
        let unpacked = Arc::new(Unpacked { folder, binary, _copy: copy });
        *shared = Arc::downgrade(&unpacked);
        Ok(unpacked)
    }

    /// Loads its code into this process, and so runs some of it.
    pub(super) fn load(&self, unpacked: &Arc<Unpacked>) -> FmuResult<Arc<Library>> {
        let mut shared = lock(&self.0.library);
        if let Some(library) = shared.upgrade().filter(|it| Arc::ptr_eq(&it.files, unpacked)) {
            return Ok(library);
        }
        let library = Arc::new(Library::load(self.description(), unpacked.clone())?);
        *shared = Arc::downgrade(&library);
        Ok(library)
    }
}

impl fmt::Debug for FmuFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FmuFile").field(&self.0.path).finish()
    }
}
