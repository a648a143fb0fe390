//! Which files a scene was made from, and whether they have changed since.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

#[cfg(feature = "command")]
use spam_core::sorting::CollectOrdered;

/// A file's time of modification and its size, or `None` if it is not there.
type Stamp = Option<(Option<SystemTime>, u64)>;

/// Each file as it was just before it was read.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct FileStamps(BTreeMap<PathBuf, Stamp>);

thread_local! {
    /// Files are read at any depth of nested scenes, and by builds that fail, so they are noted on the side.
    static NOTED: RefCell<Option<FileStamps>> = const { RefCell::new(None) };
}

impl FileStamps {
    pub(crate) fn note(path: &Path) {
        NOTED.with_borrow_mut(|noted| noted.iter_mut().for_each(|noted| noted.add(path)));
    }

    /// Stamps a file, unless it has a stamp already.
    pub(crate) fn add(&mut self, path: &Path) {
        self.0.entry(path.into()).or_insert_with(|| stamp(path));
    }

    /// Runs `work`, and gives the stamps of the files that it reads or tries to read.
    pub(crate) fn collect<T>(work: impl FnOnce() -> T) -> (T, Self) {
        let outer = NOTED.replace(Some(Self::default()));
        (work(), NOTED.replace(outer).unwrap_or_default())
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(PathBuf::as_path)
    }
}

#[cfg(feature = "command")]
impl FileStamps {
    /// Stamps a file anew, as when this process has written it.
    pub(crate) fn renew(&mut self, path: &Path) {
        self.0.insert(path.into(), stamp(path));
    }

    /// Gives a file the stamp that it has among `others`, so that a change since then still shows.
    pub(crate) fn adopt(&mut self, others: &Self, path: &Path) {
        self.0.insert(path.into(), others.0.get(path).copied().unwrap_or_else(|| stamp(path)));
    }

    /// The same files as they are now.
    pub(crate) fn refreshed(&self) -> Self {
        Self(self.0.keys().map(|path| (path.clone(), stamp(path))).collect_ordered())
    }

    /// Whether writing to `path` would destroy a stamped file, or a file inside a stamped folder, as in an unpacked FMU.
    pub(crate) fn includes(&self, path: &Path) -> bool {
        let Some(whole) = path.canonicalize().ok().filter(|whole| whole.is_file()) else { return false };
        // Opening a pipe again, to compare it, would wait for a writer.
        let stored = self.0.keys().filter(|own| own.is_file() || own.is_dir());
        let is_read = |part: &Path| stored.clone().any(|own| same_file::is_same_file(part, own).unwrap_or(false));
        whole.ancestors().any(is_read)
    }
}

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| (file.modified().ok(), file.len()))
}
