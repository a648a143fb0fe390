//! A scene as an FMU for co-simulation.

use std::env::consts::{ARCH, DLL_SUFFIX, OS};

use spam_core::Value;

use super::archive::zipped;
use super::description::{Description, Version};
use super::executable;
use super::manifest::{MANIFEST, SCENE_FOLDER};
use super::resources::gather;
use super::variables::Model;
use crate::files::FileStamps;
use crate::report::Report;
use crate::scene::Built;
use crate::terminal::warn;
use crate::{Registry, shared_time};

/// `library.c`, compiled. It is empty where that cannot be.
const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/fmu-library"));
const LICENCE: &str = include_str!("../../LICENSE");

/// The archive of an FMU of this `name`. `read` has the files that the scene was built from.
pub(crate) fn fmu(
    Built { spec, scene, .. }: &Built,
    read: &FileStamps,
    name: &str,
    inputs: &[String],
    version: Version,
    registry: &Registry,
) -> Result<Vec<u8>, Report> {
    let refuse = |cause: &dyn std::fmt::Display| Report::plain(format_args!("cannot export an FMU: {cause}"), None);
    let (mut model, inputs) = (Model::build(scene, registry)?, scene.full_names(inputs));
    #[allow(clippy::const_is_empty, reason = "that depends on the platform")]
    if LIBRARY.is_empty() {
        return Err(refuse(&"this command was built without the library for that, which needs Unix"));
    }
    if shared_time::is_shared(&model.simulation) {
        return Err(refuse(&"the scene shares its time with other processes"));
    }
    let (groups, mut values) = (model.groups(scene, &inputs)?, vec![Value::Real(0.0)]);
    for group in &groups {
        values.extend(model.read(group).map_err(|cause| refuse(&cause))?);
    }
    if let Some(agent) = model.simulation.unable_to_save().next() {
        warn(&format!("the FMU cannot get and set its state, since `{agent}` cannot save"));
    }
    let (manifest, files) = gather(spec, read, inputs, registry)?;

    // It must be a name in C.
    let identifier = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let identifier = if identifier.starts_with(|first: char| first.is_ascii_alphabetic()) {
        identifier
    } else {
        format!("m{identifier}")
    };
    let system = if OS == "macos" { "darwin" } else { OS };
    let platform =
        if version == Version::Fmi2 { format!("{system}{}", usize::BITS) } else { format!("{ARCH}-{system}") };
    let description = Description {
        version,
        name,
        identifier: &identifier,
        simulation: &model.simulation,
        groups: &groups,
        values: &values,
    };
    let command =
        executable::copy().map_err(|cause| refuse(&format_args!("this command cannot copy itself: {cause}")))?;
    let own = [
        ("modelDescription.xml".into(), description.document().to_string().into_bytes()),
        (format!("binaries/{platform}/{identifier}{DLL_SUFFIX}"), LIBRARY.into()),
        ("documentation/licenses/license.txt".into(), LICENCE.into()),
        ("resources/spam".into(), command),
        (format!("resources/{MANIFEST}"), serde_json::to_vec_pretty(&manifest).map_err(|cause| refuse(&cause))?),
    ];
    let files = files.into_iter().map(|(name, bytes)| (format!("resources/{SCENE_FOLDER}/{name}"), bytes));
    zipped(own.into_iter().chain(files)).map_err(|cause| refuse(&cause))
}
