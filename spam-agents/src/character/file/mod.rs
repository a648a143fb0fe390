//! Reading skeletons and their motion from files.

mod bvh;
mod gltf;

use std::fmt;
use std::sync::Arc;

use super::animation::Animation;
use super::rig::Rig;

/// The most numbers that the keys in one file may have.
const MOST_NUMBERS: usize = 20_000_000;

/// What a BVH or glTF file holds: a skeleton, any animations of it, and any meshes. Clones share it.
#[derive(Clone)]
pub struct CharacterFile {
    digest: u64,
    rig: Rig,
    pub(super) animations: Arc<[Arc<Animation>]>,
}

/// Why a file cannot be read, and where in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileError {
    place: Option<String>,
    cause: String,
}

impl CharacterFile {
    /// From a Biovision hierarchy, with its channels in any order. The end site of a joint `NAME` is the joint `NAME_End`.
    pub fn from_bvh(bytes: &[u8]) -> Result<Self, FileError> {
        bvh::read(bytes).map(|read| Self::new(read, extend(0, bytes)))
    }

    /// From glTF 2, as text or binary. `beside` reads a file that it names, by its relative path.
    ///
    /// The joints are those of its skins with all the nodes above them, or every node if it has no skin.
    pub fn from_gltf(bytes: &[u8], beside: &mut dyn FnMut(&str) -> Result<Vec<u8>, String>) -> Result<Self, FileError> {
        let mut digest = extend(0, bytes);
        let read = gltf::read(bytes, &mut |name| beside(name).inspect(|bytes| digest = extend(digest, bytes)))?;
        Ok(Self::new(read, digest))
    }

    /// Its skeleton, in its own units and axes.
    pub fn rig(&self) -> &Rig {
        &self.rig
    }

    /// A hash of all that was read.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    fn new((rig, animations): (Rig, Vec<Animation>), digest: u64) -> Self {
        Self { digest, rig, animations: animations.into_iter().map(Arc::new).collect() }
    }
}

/// A text is the same with any kind of line end.
fn extend(digest: u64, bytes: &[u8]) -> u64 {
    let is_text = !bytes.contains(&0);
    let counted: Vec<_> = bytes.iter().copied().filter(|byte| !(is_text && b"\r\n".contains(byte))).collect();
    twox_hash::XxHash3_64::oneshot_with_seed(digest, &counted)
}

impl fmt::Debug for CharacterFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CharacterFile").field("digest", &self.digest).finish_non_exhaustive()
    }
}

impl FileError {
    fn new(cause: impl fmt::Display) -> Self {
        Self { place: None, cause: cause.to_string() }
    }

    fn at(place: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self { place: Some(place.to_string()), ..Self::new(cause) }
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.iter().try_for_each(|place| write!(f, "{place}: "))?;
        f.write_str(&self.cause)
    }
}

impl std::error::Error for FileError {}
