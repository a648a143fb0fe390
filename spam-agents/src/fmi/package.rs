//! An FMU as it is stored: a zip archive, or the folder that one unpacks to.

use std::collections::BTreeSet;
use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use twox_hash::XxHash3_64;

use super::archive::{self, Archive};
use super::error::FmuResult;
use super::native::Library;
use super::temporary::{self, Temporary};
use super::{Description, FmuError, platform};

const DESCRIPTION: &str = "modelDescription.xml";

/// An FMU whose description has been read. None of its code is loaded.
///
/// Clones are cheap. The agents that are made from them unpack and load it only once.
#[derive(Clone)]
pub struct FmuFile(Arc<Package>);

struct Package {
    path: PathBuf,
    description: Arc<Description>,
    digest: u64,
    /// The files that lie directly in a platform's folder, as `binaries/PLATFORM/NAME`.
    binaries: BTreeSet<String>,
    library: Mutex<Weak<Library>>,
}

/// What is read of it before it is run.
struct Contents {
    description: Vec<u8>,
    binaries: BTreeSet<String>,
    /// The sum of a digest of each.
    resources: u64,
}

impl FmuFile {
    /// Reads a zipped FMU, or an unpacked one. The path may lead into an archive, as in `truck.ssp/resources/body.fmu`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FmuError> {
        let path = std::path::absolute(path).map_err(FmuError::new)?;
        let Contents { description: bytes, binaries, resources } =
            if path.is_dir() { read_folder(&path)? } else { read_archive(&path)? };
        let (description, digest) =
            (Description::parse(&bytes)?.into(), XxHash3_64::oneshot_with_seed(resources, &bytes));
        Ok(Self(Arc::new(Package { path, description, digest, binaries, library: Mutex::default() })))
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

    /// The platforms for which it has binaries, in order.
    pub fn platforms(&self) -> Vec<&str> {
        let mut platforms: Vec<_> = self.0.binaries.iter().filter_map(|name| name.split('/').nth(1)).collect();
        platforms.dedup();
        platforms
    }

    /// The path inside it of the binary for the running platform.
    pub fn binary(&self) -> Result<String, FmuError> {
        let folders = platform::folders();
        let mut paths = folders.iter().map(|folder| platform::binary_in(folder, self.description()));
        paths.find(|path| self.0.binaries.contains(path)).ok_or_else(|| {
            FmuError::new(match (folders.iter().find(|it| self.platforms().contains(&it.as_str())), self.platforms()) {
                (Some(folder), _) => format!("it has no `{}`", platform::binary_in(folder, self.description())),
                (None, others) if others.is_empty() => "it has no binaries at all".into(),
                (None, others) => format!("it has no binary for {}, but only for {}", folders[0], others.join(", ")),
            })
        })
    }

    /// Loads the FMU's code, and so runs some of it. An FMU that allows only one instance per process is loaded from a
    /// fresh copy each time, so that each instance has its own global variables.
    pub(super) fn load(&self) -> FmuResult<Arc<Library>> {
        let Package { path, description, library, .. } = &*self.0;
        let is_shared = !description.capabilities.once_per_process;
        let mut shared = library.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(library) = shared.upgrade().filter(|_| is_shared) {
            return Ok(library);
        }
        let uncopied = |cause| FmuError::new(format_args!("it cannot be put into a temporary folder: {cause}"));
        let copy = (!(is_shared && path.is_dir())).then(Temporary::new).transpose().map_err(uncopied)?;
        let folder = copy.as_ref().map_or(path.clone(), Temporary::path);
        match copy {
            None => {}
            Some(_) if path.is_dir() => temporary::copy(path, &folder).map_err(uncopied)?,
            Some(_) => Archive::open(path)?.unpack(&folder)?,
        }
        let library = Arc::new(Library::load(description, &folder, &self.binary()?, copy)?);
        *shared = Arc::downgrade(&library);
        Ok(library)
    }
}

impl fmt::Debug for FmuFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FmuFile").field(&self.0.path).finish()
    }
}

fn read_archive(path: &Path) -> FmuResult<Contents> {
    let mut archive = Archive::open(path)?;
    let is_binary = |name: &&String| matches!(name.split('/').collect::<Vec<_>>()[..], ["binaries", _, _]);
    let (description, binaries) = (archive.read(DESCRIPTION)?, archive.files().filter(is_binary).cloned().collect());
    let resources = archive.checksums()?.into_iter().filter(|(name, _)| name.starts_with("resources/"));
    Ok(Contents {
        description,
        binaries,
        resources: resources.filter_map(|(name, it)| resource(name, || Some(it))).fold(0, u64::wrapping_add),
    })
}

fn read_folder(path: &Path) -> FmuResult<Contents> {
    let bytes = archive::read(&path.join(DESCRIPTION))
        .map_err(|cause| FmuError::new(format_args!("it has no {DESCRIPTION} that can be read: {cause}")))?;
    let names_in = |folder: &str| {
        let entries = path.join(folder).read_dir().into_iter().flatten().flatten();
        entries.map(|entry| format!("{folder}/{}", entry.file_name().to_string_lossy())).collect::<Vec<_>>()
    };
    let (mut unread, mut resources) = (names_in("resources"), 0u64);
    while let Some(name) = unread.pop() {
        match path.join(&name).symlink_metadata() {
            Ok(found) if found.is_dir() => unread.extend(names_in(&name)),
            _ => resources = resources.wrapping_add(resource(&name, || checksum(&path.join(&name))).unwrap_or(0)),
        }
    }
    let binaries = names_in("binaries").iter().flat_map(|platform| names_in(platform)).collect();
    Ok(Contents { description: bytes, binaries, resources })
}

/// The digest of one resource. What Python leaves there as it runs does not count.
fn resource(name: &str, checksum: impl FnOnce() -> Option<u32>) -> Option<u64> {
    let checksum = (!name.contains("/__pycache__/")).then(checksum)??;
    Some(XxHash3_64::oneshot_with_seed(checksum.into(), name.as_bytes()))
}

/// The CRC-32 that an archive would have for a file.
fn checksum(path: &Path) -> Option<u32> {
    let (mut file, mut hasher) =
        (BufReader::new(path.is_file().then(|| File::open(path))?.ok()?), crc32fast::Hasher::new());
    while let Some(bytes) = Some(file.fill_buf().ok()?).filter(|bytes| !bytes.is_empty()) {
        hasher.update(bytes);
        let length = bytes.len();
        file.consume(length);
    }
    Some(hasher.finalize())
}
