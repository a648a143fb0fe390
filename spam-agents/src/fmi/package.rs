//! An FMU as it is stored: a zip archive, or the folder that one unpacks to.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use zip::ZipArchive;

use super::xml::Outcome;
use super::{Description, FmuError, platform};

const DESCRIPTION: &str = "modelDescription.xml";
const LARGEST_DESCRIPTION: u64 = 256 << 20;

/// An FMU whose description has been read. None of its code is loaded.
#[derive(Clone, Debug)]
pub struct FmuFile {
    description: Description,
    /// The files that lie directly in a platform's folder, as `binaries/PLATFORM/NAME`.
    binaries: BTreeSet<String>,
}

impl FmuFile {
    /// Reads a zipped FMU, or an unpacked one.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FmuError> {
        let path = path.as_ref();
        let (bytes, binaries) = if path.is_dir() { read_folder(path)? } else { read_archive(path)? };
        Ok(Self { description: Description::parse(&bytes)?, binaries })
    }

    /// What it says of itself.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// The platforms for which it has binaries, in order.
    pub fn platforms(&self) -> Vec<&str> {
        let mut platforms: Vec<_> = self.binaries.iter().filter_map(|name| name.split('/').nth(1)).collect();
        platforms.dedup();
        platforms
    }

    /// The path inside it of the binary for the running platform.
    pub fn binary(&self) -> Result<String, FmuError> {
        let folders = platform::folders();
        let mut paths = folders.iter().map(|folder| platform::binary_in(folder, &self.description));
        paths.find(|path| self.binaries.contains(path)).ok_or_else(|| {
            FmuError::new(match (folders.iter().find(|it| self.platforms().contains(&it.as_str())), self.platforms()) {
                (Some(folder), _) => format!("it has no `{}`", platform::binary_in(folder, &self.description)),
                (None, others) if others.is_empty() => "it has no binaries at all".into(),
                (None, others) => format!("it has no binary for {}, but only for {}", folders[0], others.join(", ")),
            })
        })
    }
}

fn read_archive(path: &Path) -> Outcome<(Vec<u8>, BTreeSet<String>)> {
    let file = BufReader::new(File::open(path).map_err(FmuError::new)?);
    let mut archive =
        ZipArchive::new(file).map_err(|cause| FmuError::new(format_args!("it is no zip archive: {cause}")))?;
    // The standard forbids these spellings, and some tools use them all the same.
    let plain = |name: &str| name.replace('\\', "/").trim_start_matches("./").to_string();
    let names: Vec<_> =
        (0..archive.len()).map(|index| name_at(&mut archive, index).map(|it| plain(&it))).collect::<Outcome<_>>()?;
    let index = names.iter().position(|name| name == DESCRIPTION).ok_or_else(|| {
        let deeper = names.iter().find(|name| name.ends_with(&format!("/{DESCRIPTION}")));
        let help = deeper.map(|name| format!(" at its top, but `{name:.200}`; zip what is in that folder"));
        FmuError::new(format_args!("it has no {DESCRIPTION}{}", help.unwrap_or_default()))
    })?;
    let bytes = read_description(archive.by_index(index).map_err(unreadable)?)?;
    let is_binary =
        |name: &String| matches!(name.split('/').collect::<Vec<_>>()[..], ["binaries", _, file] if !file.is_empty());
    Ok((bytes, names.into_iter().filter(is_binary).collect()))
}

fn name_at(archive: &mut ZipArchive<BufReader<File>>, index: usize) -> Outcome<String> {
    let entry = archive.by_index_raw(index).map_err(|cause| FmuError::new(format_args!("it is damaged: {cause}")))?;
    Ok(String::from_utf8_lossy(entry.name_raw()).into())
}

fn read_folder(path: &Path) -> Outcome<(Vec<u8>, BTreeSet<String>)> {
    let file = File::open(path.join(DESCRIPTION))
        .map_err(|cause| FmuError::new(format_args!("it has no {DESCRIPTION}: {cause}")))?;
    let names_in = |folder: &str| {
        let entries = path.join(folder).read_dir().into_iter().flatten().flatten();
        entries.map(|entry| format!("{folder}/{}", entry.file_name().to_string_lossy())).collect::<Vec<_>>()
    };
    Ok((read_description(file)?, names_in("binaries").iter().flat_map(|platform| names_in(platform)).collect()))
}

fn read_description(source: impl Read) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(LARGEST_DESCRIPTION + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > LARGEST_DESCRIPTION {
        return Err(FmuError::new(format_args!("its {DESCRIPTION} is larger than {} MiB", LARGEST_DESCRIPTION >> 20)));
    }
    Ok(bytes)
}

fn unreadable(cause: impl std::fmt::Display) -> FmuError {
    FmuError::new(format_args!("its {DESCRIPTION} cannot be read: {cause}"))
}
