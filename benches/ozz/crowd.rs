//! The same work in ozz-animation-rs. It reads only its own archives, which are written here.

use std::cell::RefCell;
use std::rc::Rc;

use ozz_animation_rs::{
    Animation, Archive, BlendingJobRc, BlendingLayer, LocalToModelJobRc, SamplingContext, SamplingJobRc, Skeleton,
    SoaTransform,
};

use crate::Outcome;
use crate::work::{FRAMES, JOINTS, angles, offset, parent};

/// It works on four joints at a time, and samples wrongly unless an animation has such a count of tracks.
const TRACKS: usize = JOINTS.next_multiple_of(4);

pub struct Crowd {
    /// For each figure, how far into its clips it starts, the share of the second, and what samples each.
    figures: Vec<(f64, f32, [SamplingJobRc; 2])>,
    blending: BlendingJobRc,
    placing: LocalToModelJobRc,
}

impl Crowd {
    /// All figures share the working space, which is the fastest way.
    pub fn new(parts: impl Iterator<Item = (f64, f64)>) -> Outcome<Self> {
        let skeleton = Rc::new(Skeleton::from_archive(&mut Archive::from_vec(skeleton())?)?);
        let read = |clip| Animation::from_archive(&mut Archive::from_vec(animation(clip))?).map(Rc::new);
        let clips = [read(0)?, read(1)?];
        let locals = [(); 3].map(|()| Rc::new(RefCell::new(vec![SoaTransform::default(); TRACKS / 4])));
        let sampling = |clip: usize| {
            let mut job = SamplingJobRc::default();
            job.set_animation(clips[clip].clone());
            job.set_context(SamplingContext::new(TRACKS));
            job.set_output(locals[clip].clone());
            job
        };
        let (mut blending, mut placing) = (BlendingJobRc::default(), LocalToModelJobRc::default());
        blending.set_skeleton(skeleton.clone());
        blending.layers_mut().extend(locals[..2].iter().cloned().map(BlendingLayer::new));
        blending.set_output(locals[2].clone());
        placing.set_skeleton(skeleton);
        placing.set_input(locals[2].clone());
        placing.set_output(Rc::new(RefCell::new(vec![Default::default(); JOINTS])));
        let figures = parts.map(|(lead, share)| (lead, share as f32, [0, 1].map(sampling))).collect();
        Ok(Self { figures, blending, placing })
    }

    /// Appends where each joint of each figure is.
    pub fn pose(&mut self, seconds: f64, positions: &mut Vec<f64>) -> Outcome {
        for (lead, share, samplings) in &mut self.figures {
            for ((job, layer), weight) in
                samplings.iter_mut().zip(self.blending.layers_mut()).zip([1.0 - *share, *share])
            {
                layer.weight = weight;
                job.set_ratio((seconds + *lead).fract() as f32);
                job.run()?;
            }
            self.blending.run()?;
            self.placing.run()?;
            let matrices = self.placing.output().ok_or("it has an output")?.borrow();
            positions.extend(matrices.iter().flat_map(|it| it.w_axis.truncate().to_array().map(f64::from)));
        }
        Ok(())
    }
}

/// The start of a little-endian archive, and then some counts.
fn header(tag: &str, numbers: &[u32]) -> Vec<u8> {
    [1].into_iter().chain(tag.bytes()).chain([0]).chain(numbers.iter().flat_map(|it| it.to_le_bytes())).collect()
}

/// Its rest pose is never used.
fn skeleton() -> Vec<u8> {
    let names: String = (0..JOINTS).map(|joint| format!("j{joint}\0")).collect();
    let mut bytes = header("ozz-skeleton", &[2, JOINTS as u32, names.len() as u32]);
    bytes.extend(names.bytes());
    bytes.extend((0..JOINTS).flat_map(|joint| parent(joint).map_or(-1, |it| it as i16).to_le_bytes()));
    bytes.extend([0; size_of::<SoaTransform>() * TRACKS / 4]);
    bytes
}

/// Positions and scales are constant, so they have a first and a last key alone.
fn animation(clip: usize) -> Vec<u8> {
    let (ends, all) = (2 * TRACKS as u32, (FRAMES * TRACKS) as u32);
    let counts = [7, 1f32.to_bits(), TRACKS as u32, 0, FRAMES as u32, ends, all, ends, 0, 0, 0, 0, 0, 0];
    let mut bytes = header("ozz-animation", &counts);
    bytes.extend((0..FRAMES).flat_map(|frame| (frame as f32 / (FRAMES - 1) as f32).to_le_bytes()));
    let mut keys = |frames: &[usize], key: &dyn Fn(usize, usize) -> [u16; 3]| {
        let all = || frames.iter().flat_map(|&frame| (0..TRACKS).map(move |track| (frame, track)));
        bytes.extend(all().map(|(frame, _)| frame as u8));
        bytes.extend(all().flat_map(|(frame, _)| if frame == 0 { 0 } else { TRACKS as u16 }.to_le_bytes()));
        bytes.extend(1f32.to_le_bytes());
        bytes.extend(all().flat_map(|(frame, track)| key(frame, track)).flat_map(u16::to_le_bytes));
    };
    keys(&[0, FRAMES - 1], &|_, joint| offset(joint).map(half));
    keys(&Vec::from_iter(0..FRAMES), &|frame, joint| packed(angles(clip, frame, joint)));
    keys(&[0, FRAMES - 1], &|_, _| [half(1.0); 3]);
    bytes
}

/// For zero, and for positive numbers that 16 bits hold exactly.
fn half(number: f64) -> u16 {
    ((number as f32).to_bits() >> 13).saturating_sub(112 << 10) as u16
}

/// A quaternion whose largest component is a positive w, as 15 bits for each of the others.
fn packed(angles: [f64; 2]) -> [u16; 3] {
    let [(sin_z, cos_z), (sin_x, cos_x)] = angles.map(|angle| libm::sincos(angle / 2.0));
    let [x, y, z] = [cos_z * sin_x, sin_z * sin_x, sin_z * cos_x]
        .map(|component| ((component / std::f64::consts::SQRT_2 + 0.5) * 32767.0).round() as u64);
    let bits = 3 | x << 3 | y << 18 | z << 33;
    [0, 16, 32].map(|shift| (bits >> shift) as u16)
}
