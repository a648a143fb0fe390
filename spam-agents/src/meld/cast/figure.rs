//! A kind's skeleton and clips as they are written.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::expression::Expression;
use crate::character::{CharacterFile, ClipSettings, JointSpec, Up};

/// What makes an avatar a jointed figure. Its nets [play](super::NetNode::play) the clips, which move its `position` over the floor.
///
/// A rotation in its pose that has a joint's name turns that joint further.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Figure {
    /// The skeleton's file, which the cast must [load](super::Cast::load).
    pub file: Option<String>,
    /// Or else its joints.
    pub joints: Vec<JointSpec>,
    /// The length of the file's unit, if not 1.
    pub scale: Option<f64>,
    /// The file's upward axis.
    pub up: Up,
    /// By name.
    pub clips: BTreeMap<String, ClipSettings>,
    /// By joint: a rotation that turns it further, or a vector that moves it. They are worked out only for a pose that is read.
    pub moves: BTreeMap<String, Expression>,
    /// The real of the pose that is its turn about the upward axis, in radians.
    pub heading: Option<String>,
    /// The real of the pose or the input by which its clips' speed is multiplied.
    pub speed: Option<String>,
    /// By path.
    #[serde(skip)]
    pub(crate) loaded: BTreeMap<String, CharacterFile>,
}

impl Figure {
    /// Each file that it names, after the field that does.
    pub(crate) fn files(&self) -> impl Iterator<Item = (String, &String)> {
        let clips = self.clips.iter().map(|(name, clip)| (format!("clips.{name}.file"), &clip.file));
        self.file.iter().map(|file| ("file".into(), file)).chain(clips)
    }
}
