//! Makes FMUs from C, with the compiler that Rust links with.

use std::env::consts::{DLL_EXTENSION, OS};
use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use zip::write::{SimpleFileOptions, ZipWriter};

pub(crate) type Outcome<T> = Result<T, Box<dyn Error>>;

/// The bytes of a shared library. It is built in a `folder`, and not left there.
pub(crate) fn compile(sources: &[PathBuf], folder: &Path) -> Outcome<Vec<u8>> {
    let (compiler, out) = (std::env::var_os("CC").unwrap_or("cc".into()), folder.join("library"));
    let mut command = Command::new(compiler);
    command.args(["-shared", "-fPIC", "-O2"]).args(sources).arg("-o").arg(&out);
    if !command.status()?.success() {
        return Err(format!("{command:?} failed").into());
    }
    let bytes = std::fs::read(&out)?;
    std::fs::remove_file(out)?;
    Ok(bytes)
}

/// Where an FMU keeps its binary for this platform.
pub(crate) fn binary(identifier: &str) -> String {
    let platform = match (OS, std::env::consts::ARCH) {
        ("macos", _) => "darwin64".into(),
        ("windows", _) => "win64".into(),
        (_, "x86_64") => "linux64".into(),
        (system, processor) => format!("{processor}-{system}"),
    };
    format!("binaries/{platform}/{identifier}.{DLL_EXTENSION}")
}

pub(crate) fn zip(path: &Path, entries: &[(&str, &[u8])]) -> Outcome<()> {
    let mut archive = ZipWriter::new(std::fs::File::create(path)?);
    for (name, bytes) in entries {
        archive.start_file(*name, SimpleFileOptions::default())?;
        archive.write_all(bytes)?;
    }
    Ok(archive.finish().map(drop)?)
}

/// Makes `NAME.fmu` in a `folder`, from the model of that name among the `sources`. Its description may be changed.
pub(crate) fn model(name: &str, sources: &Path, change: impl Fn(&str) -> String, folder: &Path) -> Outcome<PathBuf> {
    let code = compile(&[sources.join("fmi2.c"), sources.join(format!("{name}.c"))], folder)?;
    let description = change(&std::fs::read_to_string(sources.join(format!("{name}.xml")))?);
    let path = folder.join(format!("{name}.fmu"));
    zip(&path, &[("modelDescription.xml", description.as_bytes()), (&binary(name), &code)]).map(|()| path)
}
