//! Jointed figures: skeletons, clips of captured or keyed motion, and inverse kinematics.
//!
//! A [`Rig`] is the data that a figure's agents share. A [`Pose`](spam_core::Pose) passes from one to the next, and the
//! stewards on the way blend and layer what several of them write.
//!
//! ```text
//!  Clip ─┐
//!        ├─ Blend ─▶ RootMotion ─▶ FootLock ─▶ InverseKinematics ─▶ Skeleton ─▶ each joint in the world
//!  Clip ─┘
//! ```
//!
//! ```
//! use spam_agents::character::{CharacterFile, ClipSettings};
//! use spam_agents::{Clip, Skeleton};
//! use spam_core::{Clock, Graph, Link, Period, Time};
//!
//! let file = CharacterFile::from_bvh(b"HIERARCHY
//!     ROOT arm { OFFSET 0 0 0 CHANNELS 1 Zrotation End Site { OFFSET 2 0 0 } }
//!     MOTION Frames: 2 Frame Time: 1
//!     0
//!     60")?;
//! let mut graph = Graph::new(Clock::new(Period::hertz(10)));
//! graph.agent("figure", Skeleton::new(file.rig().clone()));
//! graph.agent("lift", Clip::new(&file, &ClipSettings::default())?);
//! graph.link(Link::new("lift.pose", "figure.pose"));
//!
//! let mut simulation = graph.build()?;
//! simulation.advance_to(Time::from_millis(500))?;
//! let [_, height, _] = simulation.get::<[f64; 3]>("figure.arm_End.position")?;
//! assert!((height - 1.0).abs() < 1e-12);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod animation;
mod clip;
#[cfg(feature = "network")]
mod clip_set;
mod derived;
mod drawing;
mod export;
mod file;
mod foot_lock;
mod grid;
mod ground;
mod ik;
mod limit;
mod playback;
mod posed;
mod rig;
mod root_motion;
mod skeleton;
mod transform;

pub use clip::Clip;
#[cfg(feature = "network")]
pub(crate) use clip_set::{ClipSet, Playing};
pub use export::Take;
pub use file::{CharacterFile, FileError};
pub use foot_lock::{FootLock, FootLockSettings};
pub use ik::{ChainSettings, InverseKinematics, LookAtSettings, TwoBoneSettings};
pub use limit::Limit;
pub use playback::ClipSettings;
pub use rig::{JointSpec, Rig, RigSettings};
pub use root_motion::RootMotion;
pub use skeleton::Skeleton;
pub use transform::Up;
#[cfg(feature = "rigid")]
pub(crate) use {
    derived::Derived,
    posed::Posed,
    transform::{Vector, about, across, turned, twist},
};
