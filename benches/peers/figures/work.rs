//! A figure of a root and five limbs, and two clips of one second in which each joint swings about z and then x.

use std::f64::consts::TAU;

pub const FIGURES: usize = 1000;
/// In a round.
pub const CYCLES: usize = 60;
pub const JOINTS: usize = 30;
pub const FRAMES: usize = 31;

pub fn parent(joint: usize) -> Option<usize> {
    if joint % 6 == 1 { Some(0) } else { joint.checked_sub(1) }
}

pub fn offset(joint: usize) -> [f64; 3] {
    [(joint / 6) as f64 / 64.0, 0.125, 0.0]
}

/// In radians.
pub fn angles(clip: usize, frame: usize, joint: usize) -> [f64; 2] {
    let phase = TAU * frame as f64 / (FRAMES - 1) as f64 + joint as f64 + 2.0 * clip as f64;
    [0.3 * libm::sin(phase), 0.2 * libm::cos(2.0 * phase)]
}

/// How far into its clips a figure starts, in seconds, and the share of its second clip.
pub fn part(figure: usize) -> (f64, f64) {
    ((figure * 37 % 100) as f64 / 100.0, (figure % 9 + 1) as f64 / 10.0)
}
