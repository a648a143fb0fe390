//! A take as a Biovision hierarchy.

use std::fmt::Write;

use spam_core::Rotation;

use super::{Figure, Placed, Take};
use crate::character::transform::{Vector, about, turned, twist, wrapped};

/// Positions have so many digits of a figure's size, and angles so many decimals of a degree.
const DIGITS: f64 = 11.0;
const DECIMALS: usize = 9;

/// One joint's channels.
struct Columns {
    positions: Option<Vec<Vector>>,
    /// In radians about z, x and y.
    angles: Vec<[f64; 3]>,
    decimals: usize,
}

pub(super) fn write(take: &Take) -> String {
    let (mut text, mut columns) = (String::from("HIERARCHY\n"), Vec::new());
    take.figures.iter().for_each(|figure| hierarchy(take, figure, &mut text, &mut columns));
    let gaps: Vec<_> = take.times.windows(2).map(|pair| (pair[1] - pair[0]).as_secs_f64()).collect();
    let period = gaps.first().copied().unwrap_or(1.0);
    let count = take.times.len() - usize::from(gaps.last().is_some_and(|&last| last < period * (1.0 - 1e-9)));
    writeln!(text, "MOTION\nFrames: {count}\nFrame Time: {period}").ok();
    for frame in 0..count {
        let numbers = columns.iter().flat_map(|Columns { positions, angles, decimals }| {
            let position = positions.iter().flat_map(move |all| all[frame].iter().map(|&it| number(it, *decimals)));
            position.chain(angles[frame].map(|angle| number(angle.to_degrees(), DECIMALS)))
        });
        writeln!(text, "{}", numbers.collect::<Vec<_>>().join(" ")).ok();
    }
    text
}

fn hierarchy(take: &Take, figure: &Figure, text: &mut String, columns: &mut Vec<Columns>) {
    let (rig, size) = (&figure.rig, figure.rig.size());
    let decimals = (DIGITS - libm::log10(size)).clamp(0.0, 30.0) as usize;
    let offset = |vector: Vector| vector.iter().map(|&it| number(it, decimals)).collect::<Vec<_>>().join(" ");
    // Each joint that is still to be opened with its depth, and `None` for a brace that is still to be closed.
    let roots = (0..rig.joints().len()).rev().filter(|&joint| rig.joints()[joint].parent.is_none());
    let mut pending: Vec<_> = roots.map(|joint| (Some(joint), 0)).collect();
    while let Some((joint, depth)) = pending.pop() {
        let mut line = |inner: usize, words: &str| _ = writeln!(text, "{}{words}", "\t".repeat(depth + inner));
        let Some(joint) = joint else {
            line(0, "}");
            continue;
        };
        // The format has no rotations at rest, so each is written as the turn since then.
        let at_rest = figure.local(joint, |it| (figure.rest[it].0, Rotation::IDENTITY)).0;
        let local =
            |frame: &Vec<Placed>| figure.local(joint, |it| (frame[it].0, frame[it].1 * figure.rest[it].1.inverse()));
        let locals: Vec<_> = figure.frames.iter().map(local).collect();
        let moves = figure.moves(joint, at_rest, locals.iter().map(|it| it.0), size);
        let (own, is_leaf) = (&rig.joints()[joint], rig.children(joint).next().is_none());
        let is_end_site = is_leaf
            && !moves
            && own.parent.is_some_and(|it| own.name.strip_suffix("_End") == Some(&rig.joints()[it].name));
        // Readers take a name up to the first gap or brace.
        let name = take
            .joint_name(figure, joint)
            .replace(|it: char| it.is_whitespace() || it.is_control() || "{}".contains(it), "_");
        line(
            0,
            &if is_end_site {
                "End Site".into()
            } else {
                format!("{} {name}", if depth == 0 { "ROOT" } else { "JOINT" })
            },
        );
        line(0, "{");
        line(1, &format!("OFFSET {}", offset(at_rest)));
        if !is_end_site {
            line(
                1,
                &format!(
                    "CHANNELS {}Zrotation Xrotation Yrotation",
                    if moves { "6 Xposition Yposition Zposition " } else { "3 " }
                ),
            );
            let positions = moves.then(|| locals.iter().map(|it| it.0).collect());
            columns.push(Columns { positions, angles: angles(locals.iter().map(|it| it.1)), decimals });
        }
        if is_leaf && !is_end_site {
            [(1, "End Site"), (1, "{"), (2, "OFFSET 0 0 0"), (1, "}")]
                .into_iter()
                .for_each(|(inner, words)| line(inner, words));
        }
        pending.push((None, depth));
        pending.extend(rig.children(joint).map(|child| (Some(child), depth + 1)).collect::<Vec<_>>().into_iter().rev());
    }
}

/// Euler angles for z, x and y in turn. Each frame has those that are nearest to the last, so that a reader can interpolate them.
fn angles(rotations: impl Iterator<Item = Rotation>) -> Vec<[f64; 3]> {
    use std::f64::consts::PI;
    let next = |last: &mut [f64; 3], rotation: Rotation| {
        let row = turned(rotation.inverse(), Vector::z());
        let (x, y) = (libm::atan2(row.y, libm::hypot(row.x, row.z)), libm::atan2(-row.x, row.z));
        // Taking z from what is left keeps the whole exact where z and y turn about the same axis.
        let z = twist(rotation * about(Vector::y(), -y) * about(Vector::x(), -x), Vector::z());
        let near = |angles: [f64; 3]| [0, 1, 2].map(|axis| last[axis] + wrapped(angles[axis] - last[axis]));
        let distance = |angles: &[f64; 3]| (0..3).map(|axis| (angles[axis] - last[axis]).abs()).sum::<f64>();
        let [first, second] = [[z, x, y], [z + PI, PI - x, y + PI]].map(near);
        *last = if distance(&first) <= distance(&second) { first } else { second };
        Some(*last)
    };
    rotations.scan([0.0; 3], next).collect()
}

fn number(value: f64, decimals: usize) -> String {
    let rounded: f64 = format!("{value:.decimals$}").parse().unwrap_or(value);
    (rounded + 0.0).to_string()
}
