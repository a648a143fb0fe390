//! A figure of a root and five limbs, and two clips of one second in which each joint swings about z and then x.

use std::f64::consts::TAU;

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

pub fn bvh(clip: usize) -> String {
    let joint = |joint: usize| {
        let ([x, y, z], keyword) = (offset(joint), if joint == 0 { "ROOT" } else { "JOINT" });
        let closing = if joint > 1 && parent(joint) == Some(0) { "}".repeat(6) } else { String::new() };
        format!("{closing}\n{keyword} j{joint} {{ OFFSET {x} {y} {z} CHANNELS 2 Zrotation Xrotation")
    };
    let frame = |frame| {
        let numbers = (0..JOINTS).flat_map(|joint| angles(clip, frame, joint));
        numbers.map(|angle| format!("{} ", angle.to_degrees())).collect::<String>() + "\n"
    };
    let (joints, frames): (String, String) = ((0..JOINTS).map(joint).collect(), (0..FRAMES).map(frame).collect());
    let (closing, period) = ("}".repeat((JOINTS - 2) % 6 + 2), 1.0 / (FRAMES - 1) as f64);
    format!("HIERARCHY{joints}{closing}\nMOTION\nFrames: {FRAMES}\nFrame Time: {period}\n{frames}")
}
