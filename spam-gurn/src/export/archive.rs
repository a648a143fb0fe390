//! Writing a zip archive.

use std::io::{self, Cursor, Write};
use std::path::{Path, PathBuf};

use spam_core::sorting::SharedSort;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// A path with `/` in it, and the file's contents.
pub(super) type Entry = (String, Vec<u8>);

/// The same `entries` give the same bytes.
pub(super) fn zipped(entries: impl IntoIterator<Item = Entry>) -> io::Result<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        // The best compression of a whole command takes several times as long, and saves little.
        let options = SimpleFileOptions::default().compression_level(Some(2)).unix_permissions(0o755);
        archive.start_file(name, options)?;
        archive.write_all(&bytes)?;
    }
    Ok(archive.finish()?.into_inner())
}

/// A file itself, or all files in a folder.
pub(super) fn files_at(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let inner = path.read_dir()?.map(|entry| files_at(&entry?.path()));
    let mut files = inner.collect::<io::Result<Vec<_>>>()?.concat();
    files.shared_sort();
    Ok(files)
}

/// The name in an archive of a `path` inside the `folder`.
pub(super) fn entry_name(path: &Path, folder: &Path) -> String {
    Vec::from_iter(path.strip_prefix(folder).unwrap_or(path).iter().map(|part| part.to_string_lossy())).join("/")
}
