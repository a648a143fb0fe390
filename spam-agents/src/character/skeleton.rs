//! The agent that turns a pose into joints in the world.

use spam_core::{Agent, AgentError, Call, Data, Declare, Matrix, Pose, Type, Value};

use super::derived::Derived;
use super::rig::Rig;
use crate::picture::{Colour, Draw, Model, Picture};

/// Takes a `pose`, and gives each joint's `NAME.position` and `NAME.rotation` in the world, and all the `positions` as a matrix.
/// They are computed only when they are read, and for any instant.
#[derive(Clone, Debug)]
#[must_use]
pub struct Skeleton {
    rig: Rig,
    pose: Pose,
    size: f64,
    colour: Colour,
    is_bare: bool,
}

impl Skeleton {
    /// It is at rest until its pose is written.
    pub fn new(rig: Rig) -> Self {
        Self { pose: rig.rest().clone(), size: rig.size(), rig, colour: Colour::Blue, is_bare: false }
    }

    /// The colour of its bones.
    pub fn colour(self, colour: Colour) -> Self {
        Self { colour, ..self }
    }

    /// Whether it is drawn as bones even if its file has meshes.
    pub fn bare(self, is_bare: bool) -> Self {
        Self { is_bare, ..self }
    }

    /// Its joints.
    pub fn rig(&self) -> &Rig {
        &self.rig
    }
}

impl Agent for Skeleton {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("pose", |skeleton| &mut skeleton.pose);
        for (joint, name) in self.rig.names().enumerate() {
            let frame = |rig: Rig| move |call: &Call<'_>| Ok::<_, AgentError>(rig.frame(&call.get(0)?, joint));
            let (placed, turned) = (frame(self.rig.clone()), frame(self.rig.clone()));
            let position =
                Derived::new(Type::Vector(3), move |call| Ok(<[f64; 3]>::from(placed(call)?.position).to_value()));
            d.derived(format!("{name}.position"), ["pose"], position);
            d.derived(
                format!("{name}.rotation"),
                ["pose"],
                Derived::new(Type::Rotation, move |call| Ok(turned(call)?.rotation.to_value())),
            );
        }
        let rig = self.rig.clone();
        let positions = Derived::new(Type::Matrix(self.rig.names().len() as u32, 3), move |call| {
            let positions = rig.positions(&call.get(0)?);
            Ok(Matrix::new(3, positions.as_flattened().iter().copied()).map(Value::Matrix).unwrap_or_default())
        });
        d.derived("positions", ["pose"], positions).unrecorded().about("a row for each joint, in their order");
        d.stateless();
    }
}

impl Draw for Skeleton {
    fn models(&self) -> Vec<Model> {
        self.rig.model().cloned().into_iter().collect()
    }

    fn draw(&self) -> Picture {
        // The view follows the hips over the floor, and does not bob with them.
        let (hips, floor) = (self.rig.frame(&self.pose, self.rig.hips()).position, self.rig.base().position.y);
        let height =
            if (hips.y - floor - 0.5 * self.size).abs() < self.size { floor + 0.5 * self.size } else { hips.y };
        let shape = self.rig.shape(&self.pose, self.size, self.colour, self.is_bare);
        Picture::shared([[hips.x, height, hips.z]], 0.5 * self.size).floor(floor).with(shape)
    }
}
