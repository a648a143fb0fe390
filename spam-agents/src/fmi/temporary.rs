//! The folders that FMUs are unpacked to.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once};

use tempfile::TempDir;

const PREFIX: &str = "spam-fmu-";

/// A folder's process holds a lock on this file. The file gets its name only after it is locked.
const LOCK: &str = "lock";

static IN_USE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A folder that is removed when this is dropped, or by a later process if an FMU has crashed this one.
pub(super) struct Temporary {
    _lock: File,
    outer: TempDir,
}

impl Temporary {
    pub(super) fn new() -> io::Result<Self> {
        static SWEPT: Once = Once::new();
        SWEPT.call_once(remove_orphans);
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let outer = builder.prefix(PREFIX).tempdir()?;
        let new = outer.path().join("new");
        let lock = File::create(&new)?;
        // Where there are no locks, the folder is never taken for an orphan.
        lock.lock().and_then(|()| fs::rename(new, outer.path().join(LOCK))).ok();
        in_use().push(outer.path().into());
        let this = Self { _lock: lock, outer };
        create_folder(&this.path()).map(|()| this)
    }

    /// It is empty at first.
    pub(super) fn path(&self) -> PathBuf {
        self.outer.path().join("fmu")
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        in_use().retain(|path| path != self.outer.path());
    }
}

/// Removes the folders that FMUs have been unpacked to. This is for a process that is about to exit while they are in use,
/// or that has outlived one which an FMU has crashed.
pub fn remove_temporary_folders() {
    remove_orphans();
    in_use().drain(..).for_each(|path| _ = fs::remove_dir_all(path));
}

fn in_use() -> MutexGuard<'static, Vec<PathBuf>> {
    super::lock(&IN_USE)
}

fn remove_orphans() {
    let is_orphan = |folder: &Path| File::open(folder.join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok());
    for entry in std::env::temp_dir().read_dir().into_iter().flatten().flatten() {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if is_folder && entry.file_name().to_string_lossy().starts_with(PREFIX) && is_orphan(&entry.path()) {
            fs::remove_dir_all(entry.path()).ok();
        }
    }
}

/// Copies what is in one folder to another.
pub(super) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    create_folder(to)?;
    for entry in from.read_dir()? {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if entry.file_type()?.is_dir() { copy(&from, &to)? } else { copy_file(&from, &to)? }
    }
    Ok(())
}

pub(super) fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    io::copy(&mut File::open(from)?, &mut create_file(to, true)?).map(drop)
}

/// With its parents. Only the owner can read those that it makes.
pub(super) fn create_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Only the owner can read it.
#[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix has a mode"))]
pub(super) fn create_file(path: &Path, is_executable: bool) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if is_executable { 0o700 } else { 0o600 });
    options.write(true).create(true).truncate(true).open(path)
}
