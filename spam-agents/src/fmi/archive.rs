//! Zip archives, and paths that lead through them: `truck.ssp/resources/body.fmu`.

use std::fs::{self, File};
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::{Component, Path, PathBuf};

use zip::ZipArchive;

use super::FmuError;
use super::error::FmuResult;
use super::temporary::{create_file, create_folder};

/// What an archive may unpack to.
const LARGEST: u64 = 4 << 30;
const MAX_ENTRIES: usize = 200_000;

/// An archive inside another is held in memory.
const LARGEST_INNER: u64 = 1 << 30;

/// For a file that is read whole, as a description is.
const LARGEST_TEXT: u64 = 256 << 20;

trait Source: Read + Seek {}

impl<T: Read + Seek> Source for T {}

pub(super) struct Archive {
    zip: ZipArchive<Box<dyn Source>>,
    /// The entries' names, by index. None leads out of the folder that the archive is unpacked to.
    names: Vec<String>,
}

/// The bytes of a file, which may lie in an archive.
pub(super) fn read(path: &Path) -> FmuResult<Vec<u8>> {
    within(open(path)?, LARGEST_TEXT, "it")
}

fn open(path: &Path) -> FmuResult<Box<dyn Source>> {
    let Some(outer) = path.ancestors().skip(1).find(|outer| outer.is_file()) else {
        return Ok(Box::new(BufReader::new(File::open(path).map_err(FmuError::new)?)));
    };
    let mut source = open(outer)?;
    let mut rest = plain(&path.strip_prefix(outer).expect("it is an ancestor").to_string_lossy());
    while !rest.is_empty() {
        let mut archive = Archive::new(source)?;
        let leads_on = |name: &&String| rest.strip_prefix(*name).is_some_and(|it| it.is_empty() || it.starts_with('/'));
        let name = archive.files().find(leads_on).cloned();
        let name = name.ok_or_else(|| FmuError::new(format_args!("the archive has no `{rest:.200}`")))?;
        source = Box::new(Cursor::new(archive.read_up_to(&name, LARGEST_INNER)?));
        rest = rest[name.len()..].trim_start_matches('/').into();
    }
    Ok(source)
}

/// The standards forbid these spellings, and some tools use them all the same.
fn plain(name: &str) -> String {
    name.replace('\\', "/").trim_start_matches("./").into()
}

/// Whether a relative path stays inside its folder, on any platform.
pub(super) fn stays_inside(name: &str) -> bool {
    let is_drive = name.as_bytes().get(1) == Some(&b':');
    !is_drive && Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

fn within(source: impl Read, limit: u64, what: &str) -> FmuResult<Vec<u8>> {
    let mut bytes = Vec::new();
    match source.take(limit + 1).read_to_end(&mut bytes) {
        Ok(size) if size as u64 <= limit => Ok(bytes),
        Ok(_) => Err(FmuError::new(format_args!("{what} is larger than {} MiB", limit >> 20))),
        Err(cause) => Err(FmuError::new(format_args!("{what} cannot be read: {cause}"))),
    }
}

fn damaged(cause: impl std::fmt::Display) -> FmuError {
    FmuError::new(format_args!("it is damaged: {cause}"))
}

fn too_large() -> FmuError {
    FmuError::new(format_args!("it unpacks to more than {} GiB or {MAX_ENTRIES} files", LARGEST >> 30))
}

impl Archive {
    pub(super) fn open(path: &Path) -> FmuResult<Self> {
        Self::new(open(path)?)
    }

    fn new(source: Box<dyn Source>) -> FmuResult<Self> {
        let mut zip =
            ZipArchive::new(source).map_err(|cause| FmuError::new(format_args!("it is not a zip archive: {cause}")))?;
        let (mut names, mut size) = (Vec::new(), 0u64);
        for index in 0..zip.len() {
            let entry = zip.by_index_raw(index).map_err(damaged)?;
            let name = plain(&String::from_utf8_lossy(entry.name_raw()));
            if !stays_inside(&name) {
                return Err(FmuError::new(format_args!("its entry `{name:.200}` would lie outside its folder")));
            }
            size = size.saturating_add(entry.size());
            if size > LARGEST || index >= MAX_ENTRIES {
                return Err(too_large());
            }
            names.push(name);
        }
        Ok(Self { zip, names })
    }

    /// The names of its entries, but for folders.
    fn files(&self) -> impl Iterator<Item = &String> {
        self.names.iter().filter(|name| !name.is_empty() && !name.ends_with('/'))
    }

    /// The name and the CRC-32 of each file.
    pub(super) fn checksums(&mut self) -> FmuResult<Vec<(&str, u32)>> {
        let files = self.names.iter().enumerate().filter(|(_, name)| !name.ends_with('/'));
        files.map(|(index, name)| Ok((&**name, self.zip.by_index_raw(index).map_err(damaged)?.crc32()))).collect()
    }

    /// The bytes of a file at its top.
    pub(super) fn read(&mut self, name: &str) -> FmuResult<Vec<u8>> {
        self.read_up_to(name, LARGEST_TEXT)
    }

    fn read_up_to(&mut self, name: &str, limit: u64) -> FmuResult<Vec<u8>> {
        let index = self.names.iter().position(|found| found == name).ok_or_else(|| {
            let deeper = self.names.iter().find(|found| found.ends_with(&format!("/{name}")));
            let help = deeper.map(|deeper| format!(" at its top, but `{deeper:.200}`; zip what is in that folder"));
            FmuError::new(format_args!("it has no {name}{}", help.unwrap_or_default()))
        })?;
        within(self.zip.by_index(index).map_err(damaged)?, limit, &format!("its {name}"))
    }

    /// Writes its entries into an empty folder. A link becomes a second name of its file, so nothing can lead outside.
    pub(super) fn unpack(&mut self, folder: &Path) -> FmuResult<()> {
        let (mut room, mut links) = (LARGEST, Vec::new());
        for (index, name) in self.names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            let failed = |cause| FmuError::new(format_args!("its `{name:.200}` cannot be unpacked: {cause}"));
            let (mut entry, path) = (self.zip.by_index(index).map_err(damaged)?, folder.join(name));
            let parent = if name.ends_with('/') { &path } else { path.parent().unwrap_or(folder) };
            create_folder(parent).map_err(failed)?;
            if entry.is_symlink() {
                let target = String::from_utf8_lossy(&within(entry, 4096, "a link")?).into_owned();
                links.push((name, Some(parent.join(&target)).filter(|_| stays_inside(&target))));
            } else if !name.ends_with('/') {
                let mut file =
                    create_file(&path, entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0)).map_err(failed)?;
                // The sizes that it states may be lies.
                let size = io::copy(&mut (&mut entry).take(room + 1), &mut file).map_err(failed)?;
                room = room.checked_sub(size).ok_or_else(too_large)?;
            }
        }
        link_all(folder, links)
    }
}

/// A link may lead to another, as those of a library's versions do.
fn link_all(folder: &Path, mut links: Vec<(&String, Option<PathBuf>)>) -> FmuResult<()> {
    for _ in 0..8 {
        links.retain(|(name, target)| target.as_ref().is_none_or(|it| fs::hard_link(it, folder.join(name)).is_err()));
    }
    links.first().map_or(Ok(()), |(name, _)| {
        Err(FmuError::new(format_args!("its entry `{name:.200}` is a link, and not to a file in or below its folder")))
    })
}
