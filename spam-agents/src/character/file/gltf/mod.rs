//! glTF 2: its nodes as joints, and its animations of them.

mod buffers;

use std::collections::{BTreeMap, BTreeSet};

use gltf::animation::{Interpolation as Written, Property as Path};
use gltf::json::validation::{Error as Invalid, Validate};
use gltf::{Document, Gltf};
use nalgebra::{Matrix3, Rotation3, UnitQuaternion};
use serde::Deserialize;
use spam_core::sorting::CollectOrdered;
use spam_core::{Property, Rotation};

use super::FileError;
use crate::character::animation::{Animation, ChannelKeys, Interpolation};
use crate::character::rig::{Joint, MOST_JOINTS, Rig};
use crate::character::transform::{Local, Vector};
use crate::picture::Model;
use buffers::{Beside, Buffers};

type Result<T> = std::result::Result<T, FileError>;

/// The nodes once more, since the `gltf` crate rounds their numbers to single precision.
#[derive(Deserialize)]
struct Nodes {
    #[serde(default)]
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    name: Option<String>,
    #[serde(default)]
    children: Vec<usize>,
    translation: Option<[f64; 3]>,
    rotation: Option<[f64; 4]>,
    scale: Option<[f64; 3]>,
    matrix: Option<[f64; 16]>,
}

/// A track that owns its times.
struct Keys {
    joint: usize,
    property: Property,
    interpolation: Interpolation,
    times: Vec<f64>,
    values: Vec<[f64; 4]>,
}

pub(super) fn read(bytes: &[u8], beside: &mut Beside<'_>) -> Result<(Rig, Vec<Animation>)> {
    let (document, blob, nodes) = parse(bytes)?;
    let mut buffers = Buffers::read(&document, blob, beside)?;
    let (joints, indices) = joints(&document, &nodes)?;
    let joint_of: BTreeMap<_, _> = indices.iter().enumerate().map(|(joint, &node)| (node, joint)).collect_ordered();
    let all = document.animations().map(|it| keys(&it, &joint_of, &mut buffers)).collect::<Result<Vec<_>>>()?;
    let model =
        (document.meshes().len() > 0).then(|| Model::new(buffers.into_files(bytes, &document, beside), indices));
    let rig = Rig::of(joints, model);
    // A channel that only another animation has is at rest in this one, and must count as that when the two are blended.
    let channels: BTreeSet<_> = all.iter().flatten().map(|keys| (keys.joint, keys.property)).collect_ordered();
    let channels: BTreeSet<_> =
        (0..rig.joints().len()).map(|joint| (joint, Property::Rotation)).chain(channels).collect_ordered();
    let animation = |(written, mut own): (gltf::Animation<'_>, Vec<Keys>)| {
        let mut missing = channels.clone();
        own.retain(|keys| missing.remove(&(keys.joint, keys.property)));
        let at_rest = missing.into_iter().map(|(joint, property)| {
            let values = vec![rig.joints()[joint].rest.get(property)];
            ChannelKeys { joint, property, interpolation: Interpolation::Linear, times: &[0.0], values }
        });
        let tracks = own.iter_mut().map(|Keys { joint, property, interpolation, times, values }| ChannelKeys {
            joint: *joint,
            property: *property,
            interpolation: *interpolation,
            times,
            values: std::mem::take(values),
        });
        Animation::new(written.name().unwrap_or_default().into(), &rig, tracks.chain(at_rest).collect())
    };
    let animations = document.animations().zip(all).map(animation).collect();
    Ok((rig, animations))
}

fn parse(bytes: &[u8]) -> Result<(Document, Option<Vec<u8>>, Vec<Node>)> {
    let (json, blob) = if bytes.starts_with(b"glTF") {
        // The crate takes the header's own 12 bytes from this length unchecked.
        let length =
            bytes.get(8..12).and_then(|it| it.try_into().ok()).map_or(usize::MAX, |it| u32::from_le_bytes(it) as usize);
        if !(12..=bytes.len()).contains(&length) {
            return Err(FileError::at(
                format_args!("byte {}", bytes.len()),
                "the file is cut off, or its header has a wrong length",
            ));
        }
        let binary = gltf::Glb::from_slice(&bytes[..length]).map_err(FileError::new)?;
        (binary.json, binary.bin.map(Vec::from))
    } else {
        (bytes.into(), None)
    };
    let (text, ..) = encoding_rs::UTF_8.decode(&json);
    let text = text.trim_end_matches('\0');
    let Nodes { nodes } = serde_json::from_str(text).map_err(FileError::new)?;
    let mut root = Gltf::from_slice_without_validation(text.as_bytes()).map_err(FileError::new)?.document.into_json();
    if !root.asset.version.starts_with("2.") {
        return Err(FileError::at("asset.version", "only glTF 2 can be read"));
    }
    // The page reads the meshes, and knows more extensions than the crate does.
    root.extensions_required.clear();
    root.meshes.iter_mut().for_each(|mesh| mesh.primitives.clear());
    root.animations
        .iter_mut()
        .for_each(|it| it.channels.retain(|channel| channel.target.path != gltf::json::validation::Checked::Invalid));
    let mut fault = None;
    let mut report = |path: &dyn Fn() -> gltf::json::Path, cause: Invalid| {
        let path = path();
        if ["nodes", "skins", "animations", "buffer"].iter().any(|part| path.as_str().starts_with(part))
            || cause != Invalid::Missing
        {
            fault.get_or_insert(FileError::at(path, cause));
        }
    };
    root.validate(&root, gltf::json::Path::new, &mut report);
    // The crate leaves these out.
    for (index, animation) in root.animations.iter().enumerate() {
        for (number, channel) in animation.channels.iter().enumerate() {
            let path = || gltf::json::Path::new().field("animations").index(index).field("channels").index(number);
            channel.target.validate(&root, path, &mut report);
        }
    }
    fault.map_or(Ok((Document::from_json_without_validation(root), blob, nodes)), Err)
}

/// With the index of each one's node.
fn joints(document: &Document, nodes: &[Node]) -> Result<(Vec<Joint>, Vec<usize>)> {
    let mut parents = vec![None; nodes.len()];
    for (index, &child) in
        nodes.iter().enumerate().flat_map(|(index, node)| node.children.iter().map(move |it| (index, it)))
    {
        if parents[child].replace(index).is_some() {
            return Err(FileError::at(format_args!("nodes[{child}]"), "it has two parents"));
        }
    }
    let mut is_joint = vec![document.skins().len() == 0; nodes.len()];
    for joint in document.skins().flat_map(|skin| skin.joints()) {
        let mut next = Some(joint.index());
        while let Some(node) = next.filter(|&node| !is_joint[node]) {
            (is_joint[node], next) = (true, parents[node]);
        }
    }
    let count = is_joint.iter().filter(|&&is| is).count();
    if !(1..=MOST_JOINTS).contains(&count) {
        return Err(FileError::at(
            "nodes",
            format_args!("a skeleton must have from 1 to {MOST_JOINTS} joints, and this has {count}"),
        ));
    }
    let roots = (0..nodes.len()).rev().filter(|&node| parents[node].is_none()).map(|node| (node, None));
    let (mut unvisited, mut joints, mut indices): (Vec<_>, _, _) = (roots.collect(), Vec::new(), Vec::new());
    while let Some((index, parent)) = unvisited.pop() {
        if is_joint[index] {
            let (node, place) = (&nodes[index], format!("nodes[{index}]"));
            let rest = node.local().ok_or_else(|| FileError::at(place, "its rotation or its matrix has no inverse"))?;
            unvisited.extend(node.children.iter().rev().map(|&child| (child, Some(joints.len()))));
            let name = node.name.clone().filter(|name| !name.is_empty()).unwrap_or_else(|| format!("node{index}"));
            joints.push(Joint { name, parent, rest });
            indices.push(index);
        }
    }
    if joints.len() < count {
        Err(FileError::at("nodes", "some are their own ancestors"))
    } else {
        Ok((joints, indices))
    }
}

impl Node {
    fn local(&self) -> Option<Local> {
        let Some(matrix) = self.matrix else {
            let rotation = self.rotation.map_or(Some(Rotation::IDENTITY), quaternion)?;
            return Some(Local {
                rotation,
                scale: self.scale.unwrap_or([1.0; 3]).into(),
                ..Local::at(self.translation.unwrap_or_default().into())
            });
        };
        let axes = Matrix3::from_fn(|row, column| matrix[4 * column + row]);
        let mut scale = Vector::from_fn(|axis, _| axes.column(axis).norm());
        scale.x = scale.x.copysign(axes.determinant());
        let turn =
            Rotation3::from_matrix_unchecked(Matrix3::from_fn(|row, column| axes[(row, column)] / scale[column]));
        let rotation = quaternion(UnitQuaternion::from_rotation_matrix(&turn).coords.into())?;
        Some(Local { position: Vector::from_column_slice(&matrix[12..15]), rotation, scale })
    }
}

fn quaternion([x, y, z, w]: [f64; 4]) -> Option<Rotation> {
    Some(Rotation::from_wxyz([w, x, y, z])).filter(|it| it.wxyz().iter().all(|it| it.is_finite()))
}

/// Morph targets, and nodes that are no joints, are left out.
fn keys(
    animation: &gltf::Animation<'_>,
    joint_of: &BTreeMap<usize, usize>,
    buffers: &mut Buffers,
) -> Result<Vec<Keys>> {
    let mut all = Vec::new();
    for channel in animation.channels() {
        let place = format!("animations[{}].channels[{}]", animation.index(), channel.index());
        let (property, width) = match channel.target().property() {
            Path::Rotation => (Property::Rotation, 4),
            Path::Translation => (Property::Position, 3),
            Path::Scale => (Property::Scale, 3),
            Path::MorphTargetWeights => continue,
        };
        let Some(&joint) = joint_of.get(&channel.target().node().index()) else { continue };
        let (interpolation, per_key) = match channel.sampler().interpolation() {
            Written::Step => (Interpolation::Step, 1),
            Written::Linear => (Interpolation::Linear, 1),
            Written::CubicSpline => (Interpolation::Cubic, 3),
        };
        let (times, numbers) =
            (buffers.numbers(&channel.sampler().input(), 1)?, buffers.numbers(&channel.sampler().output(), width)?);
        if !times.is_sorted() || numbers.len() != times.len() * per_key * width {
            return Err(FileError::at(place, "its times must be in order, and have a value each"));
        }
        let value = |(index, numbers): (usize, &[f64])| match *numbers {
            [x, y, z, w] if per_key == 3 && index % 3 != 1 => Some([w, x, y, z]),
            [x, y, z, w] => quaternion([x, y, z, w]).map(|it| *it.wxyz()),
            _ => Some([numbers[0], numbers[1], numbers[2], 0.0]),
        };
        let values = numbers.chunks(width).enumerate().map(value).collect::<Option<_>>();
        all.push(Keys {
            joint,
            property,
            interpolation,
            values: values.ok_or_else(|| FileError::at(place, "a rotation is zero"))?,
            times,
        });
    }
    Ok(all)
}
