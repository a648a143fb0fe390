//! A figure as shapes.

use spam_core::Pose;

use super::rig::Rig;
use super::transform::JointTransform;
use crate::picture::{Colour, Shape};

impl Rig {
    /// Its meshes, or its bones if it has none or they are `bare`. `size` is its [own](Self::size).
    pub(crate) fn shape(&self, pose: &Pose, size: f64, colour: Colour, bare: bool) -> Shape {
        let frames = self.frames(&self.locals(pose));
        if let Some(model) = self.model().filter(|_| !bare) {
            let columns = |frame: &JointTransform| {
                let [x, y, z] = frame.axes.into();
                [x, y, z, frame.position.into()]
            };
            return Shape::model(model.clone(), [self.base()].into_iter().chain(&frames).map(columns));
        }
        // Five digits are more than a screen shows, and make a crowd's picture a third of the size.
        let unit = libm::exp10(4.0 - libm::log10(size).floor());
        let end = |joint: usize| -> [f64; 3] { frames[joint].position.map(|it| (it * unit).round() / unit).into() };
        // What lies above the hips only places the figure.
        let hips = Some(self.hips()).filter(|&hips| self.children(hips).count() > 2).unwrap_or(0);
        let bones = self
            .joints()
            .iter()
            .enumerate()
            .skip(hips + 1)
            .filter_map(|(joint, it)| Some([end(it.parent?), end(joint)]));
        Shape::bones(bones.filter(|[from, to]| from != to), 0.02 * size).colour(colour)
    }
}
