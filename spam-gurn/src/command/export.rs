//! `spam export`.

use std::path::PathBuf;

use clap::Args;

use super::Failure;
use super::endings::has_ending;
use super::scene_args::{Opened, RunArgs};
use super::supervised::supervised;
use super::take;
use crate::Registry;
use crate::export::{self, Version};
use crate::files::OutputFile;
use crate::report::Report;

#[derive(Args)]
pub(super) struct Options {
    #[command(flatten)]
    source: RunArgs,
    /// The .fmu or .ssp file to write, or the .bvh or .glb file for the skeletons' motion
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The actuators that are the FMU's inputs. Each takes the place of the links that write it
    #[arg(long, value_name = "ACTUATOR", num_args = 1..)]
    inputs: Vec<String>,
    /// The FMU's version of FMI [default: 3]
    #[arg(long, value_name = "VERSION")]
    fmi: Option<Version>,
}

impl Options {
    pub(super) fn is_for_fmu(&self) -> bool {
        has_ending(&self.out, "fmu")
    }
}

pub(super) fn export(Options { source, out, inputs, fmi }: &Options, registry: &Registry) -> Result<(), Failure> {
    let refuse = |cause: &str| Err(Report::plain(format_args!("cannot write {}: {cause}", out.display()), None).into());
    let is_motion = has_ending(out, "bvh") || has_ending(out, "glb");
    match has_ending(out, "fmu") {
        false if !is_motion && !has_ending(out, "ssp") => {
            return refuse("its name must end in .fmu, .ssp, .bvh or .glb");
        }
        false if !inputs.is_empty() || fmi.is_some() => return refuse("`--inputs` and `--fmi` are only for an FMU"),
        _ if source.replays() && !is_motion => return refuse("`--replay` is only for motion"),
        _ => {}
    }
    let Opened { built, simulation, stamps, log } = source.open(registry)?;
    let (target, name) = (OutputFile::to_replace(out, &stamps)?, out.file_stem().unwrap_or_default().to_string_lossy());
    supervised(None, |_| {
        let bytes = match has_ending(out, "fmu") {
            true => export::fmu(&built, &stamps, &name, inputs, fmi.unwrap_or(Version::Fmi3), registry)?,
            false if is_motion => take::record(&built, &simulation, log, registry, out)?,
            false => export::system(&built.scene, &name, registry)?,
        };
        target.replace(&bytes).map_err(|cause| Failure::Failed(format!("cannot write {}: {cause}", out.display())))
    })
}
