//! The pendulum in a checkpoint. These types never change.

use serde::{Deserialize, Serialize};
use spam_core::AgentError;

use super::motion::{Arm, Motion};
use crate::saved::{self, SolverStep};

#[derive(Serialize, Deserialize)]
struct SavedArm {
    angle: f64,
    velocity: f64,
    acceleration: f64,
    torque: f64,
    force: [f64; 2],
    speed: f64,
    velocity_jump: Option<f64>,
    unused: f64,
}

pub(super) fn save(motion: &Motion) -> Result<Vec<u8>, AgentError> {
    let arm = |&Arm { angle, velocity, acceleration, torque, force, speed, velocity_jump }: &Arm| SavedArm {
        angle: angle.value,
        velocity: velocity.value,
        acceleration: acceleration.value,
        torque,
        force,
        speed,
        velocity_jump,
        unused: 0.0,
    };
    Ok(postcard::to_stdvec(&(motion.arms.each_ref().map(arm), SolverStep::default()))?)
}

pub(super) fn load(motion: &mut Motion, bytes: &[u8]) -> Result<(), AgentError> {
    let (arms, _): ([SavedArm; 2], SolverStep) = saved::read(bytes)?;
    for (own, arm) in motion.arms.iter_mut().zip(&arms) {
        (own.angle.value, own.velocity.value, own.acceleration.value) = (arm.angle, arm.velocity, arm.acceleration);
        (own.torque, own.force, own.speed, own.velocity_jump) = (arm.torque, arm.force, arm.speed, arm.velocity_jump);
    }
    Ok(())
}
