//! `spam import`.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use super::Failure;
use crate::import::ImportFormat;
use crate::report::Report;
use crate::terminal::warn;

#[derive(Args)]
pub(super) struct Options {
    /// An .ssp or .ssd file, an OspSystemStructure.xml, or an FMU. The scene refers to the FMUs where they are
    file: PathBuf,
    /// Write the scene to this new file, and not to standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// For an FMU: drive its inputs from this CSV file
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
}

pub(super) fn import(Options { file, out, input }: &Options, stdout: &mut impl Write) -> Result<(), Failure> {
    let format = ImportFormat::of_with_input(file, input.as_deref())?;
    let format = format.ok_or_else(|| {
        Report::plain(
            format_args!("{} is no .ssp, .ssd or .fmu file, and no OspSystemStructure.xml", file.display()),
            None,
        )
    })?;
    let out = out.as_deref().filter(|&path| path != Path::new("-"));
    let imported = format.import(file, input.as_deref(), Some(out.and_then(Path::parent).unwrap_or(Path::new(""))))?;
    imported.warnings.iter().for_each(|warning| warn(warning));
    let Some(path) = out else { return Ok(stdout.write_all(imported.text.as_bytes())?) };
    let written = File::create_new(path).and_then(|mut file| file.write_all(imported.text.as_bytes()));
    Ok(written.map_err(|cause| {
        let help =
            (cause.kind() == ErrorKind::AlreadyExists).then(|| "it may have been edited, so remove it first".into());
        Report::plain(format_args!("cannot write {}: {cause}", path.display()), help)
    })?)
}
