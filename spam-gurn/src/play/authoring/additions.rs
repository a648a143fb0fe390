//! What can be added to a scene: the palette's kinds, and files that are dropped.

use serde::Serialize;

use crate::scene::edit::{Edit, free_name};
use crate::syntax::{Item, Path, steps};
use crate::{Registry, Scene};

/// The library's sub-graphs, each with a line about it and the fields that it needs.
const LIBRARY: [(&str, &str, &str); 9] = [
    ("Clamp", "Keeps a value within bounds.", r#"from: "", to: "", min: 0, max: 1"#),
    ("Follow", "Scales, shifts and delays a value.", r#"from: "", to: "", scale: 1"#),
    ("Group", "One actuator drives many between poses.", r#"parameter: "", poses: [(0, {}), (1, {})]"#),
    ("HoldDistance", "Keeps a point at a distance from another.", r#"from: "", to: "", anchor: "", distance: 1"#),
    ("Interpolate", "Goes from one value to another.", "from: 0, to: 1, during: (0, 1)"),
    ("Play", "Plays a motion: moves, waits and cues.", r#"motion: Move(actuator: "", to: 1, duration: 1)"#),
    ("RateLimit", "Follows a real at no more than a rate.", r#"from: "", to: "", rate: 1"#),
    ("SampledRateLimit", "The same from samples on a grid.", r#"from: "", to: "", rate: 1, step: 0.01"#),
    ("Summation", "Adds samples on a grid.", r#"actuator: "", step: 0.01"#),
];

/// What people look for who know other tools.
const KEYWORDS: [(&str, &str); 9] = [
    ("Variable", "constant setpoint sum add subtract junction"),
    ("Keyframes", "step ramp signal source animation"),
    ("TransferFunction", "plant gain integrator derivative lag filter"),
    ("Ode", "plant formula function expression sine product math"),
    ("Discrete", "sample hold quantizer controller"),
    ("Lookup", "saturation dead zone nonlinearity"),
    ("Clamp", "saturation limit"),
    ("Sketch", "scope display picture"),
    ("Table", "csv data"),
];

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Addable {
    kind: String,
    about: String,
    keywords: &'static str,
    #[serde(skip)]
    section: &'static str,
    /// As it is first written.
    #[serde(skip)]
    text: String,
}

/// The scene's own sub-graphs, the kinds of agent, and the library's sub-graphs.
pub(crate) fn palette(scene: &Scene, registry: &Registry) -> Vec<Addable> {
    let keywords = |kind: &str| KEYWORDS.into_iter().find(|it| it.0 == kind).map_or("", |it| it.1);
    let own = scene.templates().into_iter().map(|(kind, body)| {
        let required = body.section("params").iter().filter(|it| it.value.name() == Some("Required"));
        let fields: Vec<_> = required.filter_map(|it| Some(format!("{}: \"\"", it.name()?))).collect();
        Addable {
            text: format!("{kind}({})", fields.join(", ")),
            kind,
            about: "A sub-graph of this scene.".into(),
            keywords: "",
            section: "agents",
        }
    });
    let agents = registry.kinds.iter().map(|(kind, known)| Addable {
        text: known.example.clone().unwrap_or_else(|| format!("{kind}()")),
        kind: kind.clone(),
        about: known.about.clone(),
        keywords: keywords(kind),
        section: "agents",
    });
    let library = registry.sub_graphs.keys().map(|kind| {
        let (_, about, fields) =
            LIBRARY.into_iter().find(|(known, ..)| known == kind).unwrap_or(("", "A sub-graph.", ""));
        Addable {
            text: format!("{kind}({fields})"),
            kind: kind.clone(),
            about: about.into(),
            keywords: keywords(kind),
            section: "nodes",
        }
    });
    own.chain(agents).chain(library).collect()
}

/// The edits that add a part, and its path.
pub(super) fn of_kind(scene: &Scene, registry: &Registry, kind: &str) -> Result<(Vec<Edit>, Path), String> {
    let found = palette(scene, registry).into_iter().find(|it| it.kind == kind).ok_or("there is no such kind")?;
    let spaced: String =
        kind.chars().flat_map(|it| it.is_uppercase().then_some(' ').into_iter().chain(it.to_lowercase())).collect();
    let path = steps![found.section, &*free_name(&scene.root, &spaced)];
    Ok((vec![Edit::set(path.clone(), found.text)], path))
}

/// The kind of agent that reads a file of this name.
pub(super) fn kind_of_file(name: &str) -> Result<&'static str, String> {
    match name.rsplit('.').next().unwrap_or_default().to_lowercase().as_str() {
        "fmu" => Ok("Fmu"),
        "csv" | "tsv" | "txt" => Ok("Table"),
        "bvh" | "glb" | "gltf" => Ok("Clip"),
        _ => Err("only an FMU, a table (.csv, .tsv or .txt) or a clip (.bvh, .glb or .gltf) can be dropped".into()),
    }
}

/// Likewise for a `file` of that `kind`. The first clip of a scene brings its skeleton.
pub(super) fn of_file(root: &Item, kind: &str, file: &str) -> (Vec<Edit>, Path) {
    let name = free_name(root, file.rsplit_once('.').map_or(file, |(stem, _)| stem));
    let mut edits = vec![Edit::set(steps!["agents", &*name], format!("{kind}(file: {file:?})"))];
    if kind == "Clip" && root.section("agents").iter().all(|agent| agent.value.name() != Some("Skeleton")) {
        let figure = free_name(root, &format!("{name} figure"));
        let link = format!("(from: \"{name}.pose\", to: \"{figure}.pose\")");
        edits.push(Edit::set(steps!["agents", &*figure], format!("Skeleton(file: {file:?})")));
        edits.push(Edit::Insert { path: steps!["links"], index: None, values: vec![link] });
    }
    (edits, steps!["agents", &*name])
}
