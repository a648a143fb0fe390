//! A glTF file that the page draws as it is.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::ser::{Serialize, SerializeStruct, Serializer};
use twox_hash::XxHash3_64;

/// Meshes with their materials, and the nodes among them that are a skeleton's joints. Clones share it.
#[derive(Clone)]
pub struct Model(Arc<Files>);

struct Files {
    id: String,
    /// By the URI that the main file has for it. That file itself has an empty one.
    by_uri: BTreeMap<String, Vec<u8>>,
    /// By joint.
    nodes: Vec<usize>,
}

impl Model {
    pub(crate) fn new(by_uri: BTreeMap<String, Vec<u8>>, nodes: Vec<usize>) -> Self {
        let digest = by_uri.values().fold(0, |seed, bytes| XxHash3_64::oneshot_with_seed(seed, bytes));
        Self(Arc::new(Files { id: format!("{digest:016x}"), by_uri, nodes }))
    }

    /// A digest of its files.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// One of the files that it names, or with an empty `uri` the glTF file.
    pub fn file(&self, uri: &str) -> Option<&[u8]> {
        self.0.by_uri.get(uri).map(Vec::as_slice)
    }
}

impl PartialEq for Model {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

/// Without its files, which the page asks for once.
impl Serialize for Model {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Model", 2)?;
        fields.serialize_field("id", self.id())?;
        fields.serialize_field("nodes", &self.0.nodes)?;
        fields.end()
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Model").field(&self.id()).finish()
    }
}
