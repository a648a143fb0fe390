//! What is read of an FMU before it is run: its description, and the checksums of its files.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use spam_core::sorting::CollectOrdered;
use twox_hash::XxHash3_64;

use super::FmuError;
use super::archive::{self, Archive};
use super::error::FmuResult;

const DESCRIPTION: &str = "modelDescription.xml";
const FOLDERS: [&str; 3] = ["binaries/", "resources/", "sources/"];

pub(super) struct Contents {
    pub(super) description: Vec<u8>,
    /// The CRC-32 of each file in the [`FOLDERS`], by its path. What Python leaves there as it runs does not count.
    pub(super) files: BTreeMap<String, u32>,
}

impl Contents {
    pub(super) fn read(path: &Path) -> FmuResult<Self> {
        let mut this = if path.is_dir() { Self::of_folder(path)? } else { Self::of_archive(path)? };
        this.files.retain(|name, _| FOLDERS.iter().any(|it| name.starts_with(it)) && !name.contains("/__pycache__/"));
        Ok(this)
    }

    /// The files in or below a `folder`, which ends in a slash, by their paths from there.
    pub(super) fn under<'a>(&'a self, folder: &str) -> impl Iterator<Item = (&'a str, u32)> {
        self.files.iter().filter_map(move |(name, &checksum)| Some((name.strip_prefix(folder)?, checksum)))
    }

    /// Of those files.
    pub(super) fn digest(&self, folder: &str) -> u64 {
        let digest = |(name, checksum): (&str, u32)| {
            XxHash3_64::oneshot_with_seed(checksum.into(), [folder, name].concat().as_bytes())
        };
        self.under(folder).map(digest).fold(0, u64::wrapping_add)
    }

    fn of_archive(path: &Path) -> FmuResult<Self> {
        let mut archive = Archive::open(path)?;
        let description = archive.read(DESCRIPTION)?;
        Ok(Self {
            description,
            files: archive.checksums()?.into_iter().map(|(name, it)| (name.into(), it)).collect_ordered(),
        })
    }

    fn of_folder(path: &Path) -> FmuResult<Self> {
        let description = archive::read(&path.join(DESCRIPTION))
            .map_err(|cause| FmuError::new(format_args!("it has no {DESCRIPTION} that can be read: {cause}")))?;
        let (mut unread, mut files) = (FOLDERS.map(String::from).to_vec(), BTreeMap::new());
        while let Some(folder) = unread.pop() {
            for entry in path.join(&folder).read_dir().into_iter().flatten().flatten() {
                let name = format!("{folder}{}", entry.file_name().to_string_lossy());
                // A platform's folder may be a link.
                match entry.file_type().is_ok_and(|it| it.is_dir()) || (folder == FOLDERS[0] && entry.path().is_dir()) {
                    true => unread.push(name + "/"),
                    false => files.extend(checksum(&entry.path()).map(|it| (name, it))),
                }
            }
        }
        Ok(Self { description, files })
    }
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
