//! A take as binary glTF.

use gltf::binary::{Glb, Header};
use serde_json::{Value as Json, json};
use spam_core::{AgentError, Rotation};

use super::{Figure, Placed, Take};
use crate::character::transform::{JointTransform, Local, Vector, turned};

const FLOAT: u32 = 5126;
const UNSIGNED_SHORT: u32 = 5123;
const VERTICES: u32 = 34962;

#[derive(Default)]
struct Document {
    bytes: Vec<u8>,
    views: Vec<Json>,
    accessors: Vec<Json>,
    nodes: Vec<Json>,
    roots: Vec<usize>,
    meshes: Vec<Json>,
    skins: Vec<Json>,
    samplers: Vec<Json>,
    channels: Vec<Json>,
}

pub(super) fn write(take: &Take) -> Result<Vec<u8>, AgentError> {
    let seconds: Vec<_> = take.times.iter().map(|&time| (time - take.times[0]).as_secs_f64()).collect();
    if seconds.is_empty() || !seconds.is_sorted_by(|&a, &b| (a as f32) < b as f32) {
        return Err(AgentError::new("glTF needs one or more frames, whose times differ in single precision"));
    }
    let mut document = Document::default();
    let times = document.floats("SCALAR", 1, &seconds, None);
    take.figures.iter().for_each(|figure| document.add(take, figure, times));
    let Document { bytes, views, accessors, nodes, roots, meshes, skins, samplers, channels } = document;
    let json = json!({
        "asset": {"version": "2.0", "generator": "SPAM"},
        "scene": 0,
        "scenes": [{"nodes": roots}],
        "nodes": nodes,
        "meshes": meshes,
        "skins": skins,
        "animations": [{"name": "Take", "samplers": samplers, "channels": channels}],
        "buffers": [{"byteLength": bytes.len()}],
        "bufferViews": views,
        "accessors": accessors,
    });
    let header = Header { magic: *b"glTF", version: 2, length: 0 };
    Ok(Glb { header, json: serde_json::to_vec(&json)?.into(), bin: Some(bytes.into()) }.to_vec()?)
}

impl Document {
    /// A node that stands for the figure, its joints, and a node for its mesh.
    fn add(&mut self, take: &Take, figure: &Figure, times: usize) {
        let (rig, size, first) = (&figure.rig, figure.rig.size(), self.nodes.len() + 1);
        let joints = 0..rig.joints().len();
        let roots: Vec<_> =
            joints.clone().filter(|&joint| rig.joints()[joint].parent.is_none()).map(|it| first + it).collect();
        self.nodes.push(json!({"name": figure.name, "children": roots}));
        for joint in joints.clone() {
            let (position, rotation) = figure.local(joint, |it| figure.rest[it]);
            let mut node = json!({"name": take.joint_name(figure, joint), "translation": position.as_slice(), "rotation": xyzw(rotation)});
            let children: Vec<_> = rig.children(joint).map(|child| first + child).collect();
            if !children.is_empty() {
                node["children"] = children.into();
            }
            self.nodes.push(node);
            let locals: Vec<_> = figure.frames.iter().map(|frame| figure.local(joint, |it| frame[it])).collect();
            self.animate(first + joint, times, "rotation", &aligned(&locals));
            if figure.moves(joint, position, locals.iter().map(|it| it.0), size) {
                self.animate(
                    first + joint,
                    times,
                    "translation",
                    &Vec::from_iter(locals.iter().flat_map(|it| it.0.iter().copied())),
                );
            }
        }
        let matrices = self.floats("MAT4", 16, &Vec::from_iter(figure.rest.iter().flat_map(inverse_matrix)), None);
        let mesh = self.bones(figure, size);
        self.roots.extend([first - 1, self.nodes.len()]);
        self.nodes.push(
            json!({"name": format!("{}_bones", figure.name), "mesh": self.meshes.len(), "skin": self.skins.len()}),
        );
        self.skins
            .push(json!({"joints": Vec::from_iter(joints.map(|it| first + it)), "inverseBindMatrices": matrices}));
        self.meshes.push(mesh);
    }

    fn animate(&mut self, node: usize, times: usize, path: &str, numbers: &[f64]) {
        let output = if path == "rotation" {
            self.floats("VEC4", 4, numbers, None)
        } else {
            self.floats("VEC3", 3, numbers, None)
        };
        self.channels.push(json!({"sampler": self.samplers.len(), "target": {"node": node, "path": path}}));
        self.samplers.push(json!({"input": times, "output": output, "interpolation": "LINEAR"}));
    }

    /// An octahedron along each bone, which follows the joint at its start. A lone joint gets a small one.
    fn bones(&mut self, figure: &Figure, size: f64) -> Json {
        let ends =
            figure.rig.joints().iter().enumerate().filter_map(|(joint, it)| Some((it.parent?, figure.rest[joint].0)));
        let mut bones: Vec<_> =
            ends.filter(|&(joint, end)| (end - figure.rest[joint].0).norm() > 1e-4 * size).collect();
        if bones.is_empty() {
            bones.push((0, figure.rest[0].0 + Vector::y() * 0.1 * size));
        }
        let (mut positions, mut joints) = (Vec::new(), Vec::new());
        for (joint, end) in bones {
            let (start, bone) = (figure.rest[joint].0, end - figure.rest[joint].0);
            let (turn, width) =
                (Rotation::between([0.0, 1.0, 0.0], bone.into()), (0.12 * bone.norm()).min(0.025 * size));
            let ring = [Vector::x(), Vector::z(), -Vector::x(), -Vector::z()]
                .map(|it| start + bone * 0.2 + turned(turn, it) * width);
            let corners = (0..4)
                .flat_map(|side| [start, ring[side], ring[(side + 1) % 4], end, ring[(side + 1) % 4], ring[side]]);
            positions.extend(corners.flat_map(<[f64; 3]>::from));
            joints.extend(std::iter::repeat_n([joint as u16, 0, 0, 0], 24).flatten().flat_map(u16::to_le_bytes));
        }
        let count = positions.len() / 3;
        let attributes = json!({
            "POSITION": self.floats("VEC3", 3, &positions, Some(VERTICES)),
            "WEIGHTS_0": self.floats("VEC4", 4, &[1.0, 0.0, 0.0, 0.0].repeat(count), Some(VERTICES)),
            "JOINTS_0": self.accessor(json!({"type": "VEC4", "componentType": UNSIGNED_SHORT, "count": count}), joints, Some(VERTICES)),
        });
        json!({"primitives": [{"attributes": attributes}]})
    }

    fn floats(&mut self, ty: &str, width: usize, numbers: &[f64], target: Option<u32>) -> usize {
        let bound = |pick: fn(f32, f32) -> f32| {
            let lane = |lane| numbers.iter().skip(lane).step_by(width).map(|&it| it as f32).reduce(pick).map(f64::from);
            Vec::from_iter((0..width).map(lane))
        };
        let described = json!({"type": ty, "componentType": FLOAT, "count": numbers.len() / width, "min": bound(f32::min), "max": bound(f32::max)});
        self.accessor(described, numbers.iter().flat_map(|&it| (it as f32).to_le_bytes()).collect(), target)
    }

    fn accessor(&mut self, mut described: Json, bytes: Vec<u8>, target: Option<u32>) -> usize {
        let mut view = json!({"buffer": 0, "byteOffset": self.bytes.len(), "byteLength": bytes.len()});
        if let Some(target) = target {
            view["target"] = target.into();
        }
        described["bufferView"] = self.views.len().into();
        self.bytes.extend(bytes);
        self.views.push(view);
        self.accessors.push(described);
        self.accessors.len() - 1
    }
}

fn xyzw(rotation: Rotation) -> [f64; 4] {
    let [w, x, y, z] = *Rotation::from_wxyz(*rotation.wxyz()).wxyz();
    [x, y, z, w]
}

/// Each quaternion on the side of the one before, since some readers interpolate the components.
fn aligned(locals: &[Placed]) -> Vec<f64> {
    let next = |last: &mut [f64; 4], &(_, rotation): &Placed| {
        let is_far = xyzw(rotation).iter().zip(*last).map(|(a, b)| a * b).sum::<f64>() < 0.0;
        *last = xyzw(rotation).map(|it| if is_far { -it } else { it });
        Some(*last)
    };
    locals.iter().scan([0.0, 0.0, 0.0, 1.0], next).flatten().collect()
}

/// By columns.
fn inverse_matrix(&(position, rotation): &Placed) -> [f64; 16] {
    let inverse =
        JointTransform::of(&Local { rotation: rotation.inverse(), ..Local::at(-turned(rotation.inverse(), position)) });
    let mut matrix = inverse.axes.to_homogeneous();
    matrix.fixed_view_mut::<3, 1>(0, 3).copy_from(&inverse.position);
    std::array::from_fn(|index| matrix[index])
}
