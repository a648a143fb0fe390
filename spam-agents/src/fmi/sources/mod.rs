//! Compiling an FMU that has sources, and no binary for the running platform.

use std::env::consts::{ARCH, DLL_SUFFIX, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use twox_hash::XxHash3_128;

use super::archive::{self, stays_inside};
use super::error::FmuResult;
use super::standard::Standard;
use super::temporary::{copy_file, create_folder};
use super::xml::{self, Element};
use super::{Description, FmuError, platform};

pub(super) const BUILD_DESCRIPTION: &str = "buildDescription.xml";
/// The importer has to supply the standard's headers. Under each of their names, this gives all their declarations.
const HEADERS: [(&str, [&str; 3]); 2] = [
    (include_str!("fmi2.h"), ["fmi2Functions.h", "fmi2FunctionTypes.h", "fmi2TypesPlatform.h"]),
    (include_str!("fmi3.h"), ["fmi3Functions.h", "fmi3FunctionTypes.h", "fmi3PlatformTypes.h"]),
];
/// Where in the unpacked FMU those are written.
const HEADER_FOLDER: &str = "spam-headers";

/// Puts a binary into the `folder` that the FMU is unpacked to, and gives its path from there. `files` are those in `sources/`.
pub(super) fn build<'a>(
    description: &Description,
    folder: &Path,
    files: impl Iterator<Item = &'a str>,
) -> FmuResult<String> {
    let (sources, binary) = (folder.join("sources"), format!("{}{DLL_SUFFIX}", description.identifier));
    let failed = |cause| FmuError::new(format_args!("its sources cannot be compiled: {cause}"));
    let (compiler, arguments) = (std::env::var("CC").unwrap_or("cc".into()), arguments(description, &sources)?);

    let mut hasher = XxHash3_128::new();
    let mut add = |bytes: &[u8]| [&bytes.len().to_le_bytes(), bytes].into_iter().for_each(|it| hasher.write(it));
    [ARCH, OS, &compiler, HEADERS[0].0, HEADERS[1].0]
        .into_iter()
        .chain(arguments.iter().map(String::as_str))
        .for_each(|it| add(it.as_bytes()));
    for name in files {
        add(name.as_bytes());
        add(&fs::read(sources.join(name)).map_err(failed)?);
    }
    let cached = cache().map(|cache| cache.join(format!("{:032x}{DLL_SUFFIX}", hasher.finish_128())));
    if cached.as_ref().is_some_and(|cached| copy_file(cached, &folder.join(&binary)).is_ok()) {
        return Ok(binary);
    }

    create_folder(&folder.join(HEADER_FOLDER)).map_err(failed)?;
    for (text, names) in HEADERS {
        names.iter().try_for_each(|name| fs::write(folder.join(HEADER_FOLDER).join(name), text)).map_err(failed)?;
    }
    let mut words = compiler.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).current_dir(&sources).stdin(Stdio::null()).args(&arguments).arg("-o").arg(folder.join(&binary));
    let ended = command.output().map_err(|cause| {
        FmuError::new(format_args!("it has only sources, and the C compiler `{compiler}` cannot be run: {cause}"))
    })?;
    if !ended.status.success() {
        let complaints = String::from_utf8_lossy(&ended.stderr);
        let first =
            complaints.lines().find(|line| line.contains("error")).or(complaints.lines().next()).unwrap_or_default();
        return Err(FmuError::new(format_args!(
            "its sources do not compile: {:.400}",
            first.replace(char::is_control, " ")
        )));
    }
    // With no cache, it is compiled again the next time.
    cached.iter().for_each(|cached| _ = keep(&folder.join(&binary), cached));
    Ok(binary)
}

fn cache() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("spam").join("fmus"))
}

/// Another process sees the whole file, or none.
fn keep(binary: &Path, cached: &Path) -> std::io::Result<()> {
    let folder = cached.parent().unwrap_or(cached);
    create_folder(folder)?;
    let part = tempfile::NamedTempFile::new_in(folder)?;
    copy_file(binary, part.path())?;
    part.as_file().sync_data()?;
    Ok(part.persist(cached).map(drop)?)
}

/// For a compiler that runs in the folder of `sources`.
fn arguments(description: &Description, sources: &Path) -> FmuResult<Vec<String>> {
    let mut arguments: Vec<_> =
        ["-shared", "-fPIC", "-O2", "-w", "-fcommon", "-I.", "-Iinclude"].map(String::from).into();
    if description.tool.starts_with("OpenModelica") {
        // Its runtime needs these, and its description cannot say so.
        arguments.extend(
            [
                "-DOMC_FMI_RUNTIME=1",
                "-DOMC_MINIMAL_RUNTIME=1",
                "-DCMINPACK_NO_DLL",
                "-DFMI2_OVERRIDE_FUNCTION_PREFIX",
                "-Ifmi",
                "-Iinclude/fmi",
            ]
            .map(String::from),
        );
    }
    let listed = sources.join(BUILD_DESCRIPTION);
    if description.standard == Standard::Fmi3 || description.sources.is_empty() {
        let read = xml::read(&archive::read(&listed)?, |root| configuration(root, &description.identifier));
        arguments.extend(read.map_err(|fault| fault.within(BUILD_DESCRIPTION))?);
    } else {
        for name in description.sources.iter().filter(|name| !name.ends_with(".h")) {
            arguments.push(inside(name)?);
        }
    }
    arguments.extend([format!("-I../{HEADER_FOLDER}"), "-lm".into()]);
    Ok(arguments)
}

/// Its compiler options are left out, since they are for some other compiler as often as not.
fn configuration(root: Element<'_>, identifier: &str) -> FmuResult<Vec<String>> {
    let is_for_here =
        |it: &Element<'_>| it.text("platform").is_none_or(|name| platform::folders().iter().any(|own| own == name));
    let is_alone = root.named("BuildConfiguration").count() == 1;
    let mut fitting =
        root.named("BuildConfiguration").filter(|it| is_alone || it.text("modelIdentifier") == Some(identifier));
    let chosen = fitting
        .find(is_for_here)
        .ok_or_else(|| root.fault(format_args!("it has no configuration of `{identifier}` for this platform")))?;
    let mut arguments = Vec::new();
    for entry in chosen.named("SourceFileSet").flat_map(Element::children) {
        match entry.name() {
            "SourceFile" => arguments.push(inside(entry.required("name")?)?),
            "IncludeDirectory" => arguments.push(format!("-I{}", inside(entry.required("name")?)?)),
            "PreprocessorDefinition" if !entry.flag("optional")? => {
                let value = entry.text("value").map(|value| format!("={value}")).unwrap_or_default();
                arguments.push(format!("-D{}{value}", entry.required("name")?));
            }
            _ => {}
        }
    }
    arguments.extend(arguments.iter().any(|it| it.ends_with(".cpp")).then(|| "-lstdc++".into()));
    Ok(arguments)
}

/// A path among the sources, which no compiler takes for an option.
fn inside(name: &str) -> FmuResult<String> {
    let name = name.replace('\\', "/");
    stays_inside(&name)
        .then(|| format!("./{name}"))
        .ok_or_else(|| FmuError::new(format_args!("its source `{name:.200}` lies outside its folder")))
}
