//! Writing a file so that nothing else is lost.

use std::fmt::Display;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf, is_separator};

use super::FileStamps;
use crate::report::Report;

/// A chain of links is followed no further. The system gives up on it too.
const MOST_LINKS: usize = 40;

/// The name of a file that is being written, until it replaces its target.
const PART_PREFIX: &str = ".spam-";
const PART_SUFFIX: &str = ".part";

/// A path that has been checked for writing. The check changes no file.
pub(crate) struct OutputFile {
    /// The path as the user gave it.
    name: PathBuf,
    /// The absolute path, with links followed. A device or a pipe has none, since it is not replaced.
    resolved: Option<PathBuf>,
}

impl OutputFile {
    /// Refuses a file that the run has `read`, and one that cannot be written.
    pub(crate) fn new(name: &Path, read: &FileStamps) -> Result<Self, Report> {
        let refuse = |cause: &dyn Display| refusal(name, cause);
        match name.metadata() {
            _ if read.includes(name) => return Err(refuse(&"it is the scene, or an input of the run")),
            _ if name.is_dir() || name.to_string_lossy().ends_with(is_separator) => {
                return Err(refuse(&"it is a folder"));
            }
            Ok(found) if !found.is_file() => return Ok(Self { name: name.into(), resolved: None }),
            Ok(_) => drop(OpenOptions::new().append(true).open(name).map_err(|cause| refuse(&cause))?),
            Err(_) => {}
        }
        Ok(Self { name: name.into(), resolved: Some(resolve(name).map_err(|cause| refuse(&cause))?) })
    }

    /// Like [`new`](Self::new), for a file that is to be [replaced](Self::replace), and so needs room beside it.
    pub(crate) fn to_replace(name: &Path, read: &FileStamps) -> Result<Self, Report> {
        let target = Self::new(name, read)?;
        target.resolved.as_deref().map(create_part).transpose().map_err(|cause| refusal(name, &cause.kind()))?;
        Ok(target)
    }

    pub(crate) fn name(&self) -> &Path {
        &self.name
    }

    /// Whether it is an ordinary file, or will be one, and not a device or a pipe.
    pub(crate) fn is_file(&self) -> bool {
        self.resolved.is_some()
    }

    /// Refuses to share a file with another output.
    pub(crate) fn differ_from(&self, other: &Self) -> Result<(), Report> {
        let is_same =
            |(this, other): (&PathBuf, _)| this == other || same_file::is_same_file(this, other).unwrap_or(false);
        match self.resolved.as_ref().zip(other.resolved.as_ref()).is_some_and(is_same) {
            true => Err(refusal(&self.name, &"another output of the run goes there")),
            false => Ok(()),
        }
    }

    /// Empties the file, to be written as the run goes.
    pub(crate) fn create(&self) -> Result<File, Report> {
        File::create(&self.name).map_err(|cause| refusal(&self.name, &cause))
    }

    /// Cuts the file back to its first `length` bytes, to be written on from there.
    pub(crate) fn truncate(&self, length: u64) -> Result<File, Report> {
        let open = || {
            let mut file = OpenOptions::new().write(true).open(&self.name)?;
            file.set_len(length)?;
            file.seek(io::SeekFrom::End(0))?;
            Ok(file)
        };
        open().map_err(|cause: io::Error| refusal(&self.name, &cause))
    }

    /// Replaces the file's contents atomically. After a failure or a kill, the old contents are still there.
    pub(crate) fn replace(&self, bytes: &[u8]) -> io::Result<()> {
        let Some(resolved) = &self.resolved else { return fs::write(&self.name, bytes) };
        let mut new = create_part(resolved)?;
        new.as_file_mut().write_all(bytes)?;
        resolved.metadata().map_or(Ok(()), |old| new.as_file().set_permissions(old.permissions()))?;
        new.as_file().sync_all()?;
        new.persist(resolved)?;
        // So that the new name outlasts a power cut. Not every system can do this, and the old file is good too.
        if let Some(folder) = resolved.parent() {
            File::open(folder).and_then(|folder| folder.sync_all()).ok();
        }
        Ok(())
    }
}

fn refusal(name: &Path, cause: &dyn Display) -> Report {
    Report::plain(format_args!("cannot write {}: {cause}", name.display()), None)
}

/// The file need not exist, but its folder must.
fn resolve(name: &Path) -> io::Result<PathBuf> {
    let follow = |path: &PathBuf| Some(path.parent()?.join(path.read_link().ok()?));
    let chain = std::iter::successors(Some(std::path::absolute(name)?), follow);
    let last = chain.take(MOST_LINKS).last().unwrap_or_default();
    let (folder, file) = last.parent().zip(last.file_name()).ok_or_else(|| io::Error::other("it names no file"))?;
    Ok(folder.canonicalize().map_err(|_| io::Error::other("its folder does not exist"))?.join(file))
}

/// A new file in the same folder, since only there is renaming atomic. It gets the usual permissions, not a secret's.
fn create_part(resolved: &Path) -> io::Result<tempfile::NamedTempFile> {
    let folder = resolved.parent().unwrap_or(resolved);
    tempfile::Builder::new().prefix(PART_PREFIX).suffix(PART_SUFFIX).make_in(folder, create_locked)
}

/// The lock tells [`clear_stale_parts`] that the file is in use. The system releases it when the process ends.
fn create_locked(path: &Path) -> io::Result<File> {
    let file = File::create_new(path)?;
    // Another run may clear the file before it is locked. On this error, another name is tried.
    if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) || !path.exists() {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    Ok(file)
}

/// Removes the part files that killed runs have left in the folder of `file`, except for any that is `in_use`.
/// A file that cannot be locked or removed stays, and does no harm.
pub(crate) fn clear_stale_parts(file: &Path, in_use: &FileStamps) {
    let entries = resolve(file).ok().and_then(|file| file.parent()?.read_dir().ok());
    for entry in entries.into_iter().flatten().flatten() {
        let is_part =
            entry.file_name().to_str().is_some_and(|it| it.starts_with(PART_PREFIX) && it.ends_with(PART_SUFFIX));
        if is_part
            && entry.file_type().is_ok_and(|it| it.is_file())
            && !in_use.includes(&entry.path())
            && let Ok(part) = OpenOptions::new().write(true).open(entry.path())
            && part.try_lock().is_ok()
        {
            fs::remove_file(entry.path()).ok();
        }
    }
}
