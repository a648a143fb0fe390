//! What an exported FMU's command needs to know, beside the scene's files.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::scene::SceneSpec;

/// Names in the FMU's resources.
pub(super) const MANIFEST: &str = "manifest.json";
pub(super) const SCENE_FOLDER: &str = "scene";

/// Only the command that has written it reads it, so it has no format to keep.
#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    /// Paths in the scene's folder.
    pub(super) scene: String,
    pub(super) table: Option<String>,
    pub(super) assignments: Vec<String>,
    pub(super) inputs: Vec<String>,
}

impl Manifest {
    pub(super) fn spec(&self, folder: &Path) -> SceneSpec {
        SceneSpec {
            path: folder.join(&self.scene),
            input: self.table.as_ref().map(|it| folder.join(it)),
            assignments: self.assignments.clone(),
            ..SceneSpec::default()
        }
    }
}
