//! The kinds of agent that make and move a figure, and rigid bodies.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use spam_agents::character::{
    ChainSettings, CharacterFile, ClipSettings, FootLockSettings, JointSpec, Limit, LookAtSettings, Rig, RigSettings,
    TwoBoneSettings, Up,
};
use spam_agents::picture::Colour;
use spam_agents::rigid::RigidSettings;
use spam_agents::{Clip, FootLock, InverseKinematics, RigidBodies, RootMotion, Skeleton};
use spam_core::AgentError;

use crate::display::DisplayKind;
use crate::files::{LARGEST_DATA, read_bytes};
use crate::{Files, Kind, Registry};

#[derive(Deserialize)]
struct SkeletonSettings {
    file: Option<String>,
    joints: Option<Vec<JointSpec>>,
    scale: Option<f64>,
    #[serde(default)]
    up: Up,
    #[serde(default)]
    at: [f64; 3],
    #[serde(default)]
    heading: f64,
    #[serde(default)]
    limits: BTreeMap<String, Limit>,
    colour: Option<Colour>,
    #[serde(default)]
    bare: bool,
}

#[derive(Deserialize)]
struct RootMotionSettings {
    skeleton: String,
}

/// Reads a BVH or glTF file, once for all the agents that name it.
pub(super) fn character_file(files: &Files<'_>, path: &str) -> Result<CharacterFile, AgentError> {
    if path.is_empty() {
        return Err(AgentError::new("the field `file` is missing"));
    }
    files.open(path, |path| {
        let read = |path: &Path| read_bytes(path, LARGEST_DATA).map_err(|report| report.summary());
        let file = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("bvh") => CharacterFile::from_bvh(&read(path).map_err(AgentError::new)?),
            Some("gltf" | "glb" | "vrm") => {
                CharacterFile::from_gltf(&read(path).map_err(AgentError::new)?, &mut |name| {
                    read(&path.with_file_name(name))
                })
            }
            _ => return Err(AgentError::new("its name must end in .bvh, .gltf or .glb")),
        }?;
        Ok((file.digest(), file))
    })
}

fn rig(written: &SkeletonSettings, files: &Files<'_>) -> Result<Rig, AgentError> {
    let rig = match (&written.file, &written.joints) {
        (Some(file), None) => character_file(files, file)?.rig().clone(),
        (None, Some(joints)) => Rig::new(joints)?,
        _ => return Err(AgentError::new("this needs exactly one of the fields `file` and `joints`")),
    };
    let mut settings = RigSettings::default();
    (settings.scale, settings.up, settings.at, settings.heading) =
        (written.scale.unwrap_or(1.0), written.up, written.at, written.heading);
    settings.limits.clone_from(&written.limits);
    rig.with(&settings)
}

/// The rig of the `Skeleton` which the parameter at this `path` names.
fn rig_of(files: &Files<'_>, path: &str, name: &str) -> Result<Rig, AgentError> {
    files.of_agent(path, name, "Skeleton", |written, files| rig(&written, files))
}

fn skeleton(written: SkeletonSettings, files: &Files<'_>) -> Result<Skeleton, AgentError> {
    Ok(written.colour.into_iter().fold(Skeleton::new(rig(&written, files)?).bare(written.bare), Skeleton::colour))
}

fn clip(mut settings: ClipSettings, files: &Files<'_>) -> Result<Clip, AgentError> {
    let file = character_file(files, &settings.file)?;
    if settings.up.is_none() {
        settings.up = upward_axis(&file, files)?;
    }
    let clip = Clip::new(&file, &settings)?;
    files.only_checking(|| check_size(file.rig(), settings.scale, files)).map(|()| clip)
}

/// Refuses a clip whose bones are far longer or shorter than those of every skeleton that it can move, as in another unit.
fn check_size(own: &Rig, scale: f64, files: &Files<'_>) -> Result<(), AgentError> {
    const MOST_FACTOR: f64 = 3.0;
    let mut fitting_scale = None;
    for skeleton in files.all_of_kind::<SkeletonSettings>("Skeleton").iter().filter_map(|it| rig(it, files).ok()) {
        let bone = |rig: &Rig, name| rig.rest().position(name).map(|at| at.iter().map(|x| x * x).sum::<f64>().sqrt());
        let shared = own.names().skip(1).filter_map(|name| bone(&skeleton, name).zip(bone(own, name)));
        let (wanted, given) = shared.fold((0.0, 0.0), |sums, bones| (sums.0 + bones.0, sums.1 + bones.1));
        let ratio: f64 = wanted / given;
        if (1.0 / MOST_FACTOR..=MOST_FACTOR).contains(&(ratio / scale)) {
            return Ok(());
        }
        fitting_scale = fitting_scale.or(ratio.is_normal().then_some(ratio));
    }
    fitting_scale.map_or(Ok(()), |ratio| {
        Err(AgentError::new(format_args!(
            "its bones are {:.3} times as long as those in its skeleton's file, so it needs `scale: {}`",
            scale / ratio,
            ratio as f32
        )))
    })
}

/// The `up` of the scene's skeletons that a clip can move, since they have a joint of its.
fn upward_axis(clip: &CharacterFile, files: &Files<'_>) -> Result<Option<Up>, AgentError> {
    let all = files.all_of_kind::<SkeletonSettings>("Skeleton");
    let mut skeletons: Vec<_> = all.iter().collect();
    let differ = |skeletons: &[&SkeletonSettings]| skeletons.windows(2).any(|pair| pair[0].up != pair[1].up);
    if differ(&skeletons) {
        let shares_a_joint = |rig: Rig| rig.names().any(|name| clip.rig().names().any(|own| own == name));
        skeletons.retain(|skeleton| rig(skeleton, files).is_ok_and(shares_a_joint));
    }
    if differ(&skeletons) {
        return Err(AgentError::new("the skeletons that it fits differ in their `up`, so it needs an `up` of its own"));
    }
    Ok(skeletons.first().map(|skeleton| skeleton.up))
}

fn rigid_bodies(settings: RigidSettings, files: &Files<'_>) -> Result<RigidBodies, AgentError> {
    let ragdolls = settings.ragdolls.clone();
    RigidBodies::new(settings, |name| rig_of(files, &format!("ragdolls.{name}.skeleton"), &ragdolls[name].skeleton))
}

/// The parameters that all inverse kinematics have.
fn reaching<'a>(kind: &'a mut Kind, first_target: &str) -> &'a mut Kind {
    kind.parameter("skeleton", "the name of the Skeleton")
        .parameter("target", format!("the first one, in the world ({first_target})"))
        .parameter("weight", "the first one (1)")
        .parameter("with", "a joint from whose position the target counts")
}

impl Registry {
    pub(super) fn add_characters(&mut self) {
        self.displays.extend([
            DisplayKind::of::<Skeleton>(),
            DisplayKind::of::<InverseKinematics>(),
            DisplayKind::of::<RigidBodies>(),
        ]);
        self.agent_with("Skeleton", skeleton)
            .about("Takes a pose, and gives each joint's position and rotation in the world.")
            .example(r#"Skeleton(joints: [(name: "hip"), (name: "knee", at: [0, -0.4, 0])])"#)
            .parameter("file", "BVH or glTF, relative to the scene")
            .parameter(
                "joints",
                "in place of a file: each with its name, the joint that it is `on` (the one before), and `at`",
            )
            .parameter("scale", "the length of the file's unit (1)")
            .parameter("up", "the file's upward axis: X, Y or Z (Y)")
            .parameter("at", "where the file's origin is ([0, 0, 0])")
            .parameter("heading", "how far it is turned about y, rad (0)")
            .parameter("limits", "joint to Hinge(axis:, from:, to:) or Ball(swing:, twist:)")
            .parameter("colour", "of its bones (Blue)")
            .parameter("bare", "whether it is drawn as bones even if its file has meshes (false)");
        self.agent_with("Clip", clip)
            .about("Gives the `pose` of a BVH or glTF animation. Its `time` or its `phase` can be written.")
            .example(r#"Clip(file: "walk.bvh", repeat: true)"#)
            .parameter("file", "BVH or glTF, relative to the scene")
            .parameter("animation", "its name or its number as a text, where the file has several")
            .parameter("trim", "the part to play, like (0.5, 1.6)")
            .parameter("repeat", "whether to start again at the end, from where the root has got to (false)")
            .parameter("seam", "over this much of its end, it is bent to meet its start (0)")
            .parameter("start", "when it starts (0)")
            .parameter("speed", "its seconds in one of the scene's (1)")
            .parameter("in_place", "whether the root's steady travel is taken out (false)")
            .parameter("additive", "whether it gives the change from its first frame, for Sum (false)")
            .parameter("scale", "a factor for its positions, where the skeleton has another size or unit (1)")
            .parameter("up", "the file's upward axis: X, Y or Z (that of the skeletons that it fits)");
        self.agent_with("RootMotion", |it: RootMotionSettings, files| {
            rig_of(files, "skeleton", &it.skeleton).map(RootMotion::new)
        })
        .about("Passes `base` on as `pose`, carried by a mean of its clips' steps, and turned by `steer`.")
        .example(r#"RootMotion(skeleton: "figure")"#)
        .parameter("skeleton", "the name of the Skeleton");
        self.agent_with("FootLock", |it: FootLockSettings, files| {
            FootLock::new(rig_of(files, "skeleton", &it.skeleton)?, &it)
        })
        .about("Passes `base` on as `pose`, with each foot held in place from when it lands until it lifts.")
        .example(r#"FootLock(skeleton: "figure", feet: ["LeftFoot", "RightFoot"])"#)
        .parameter("skeleton", "the name of the Skeleton")
        .parameter("feet", "the ankles")
        .parameter("floor", "the floor's height (the height of the skeleton's origin)")
        .parameter("height", "how far above the floor a foot may be planted (7% of a leg)")
        .parameter("speed", "below which it is planted (from the legs' length and the figure's speed)")
        .parameter("release", "how long it takes to return to the base's (0.2)");
        let two_bones = |it: TwoBoneSettings, files: &Files<'_>| {
            InverseKinematics::two_bones(rig_of(files, "skeleton", &it.skeleton)?, &it)
        };
        reaching(self.agent_with("TwoBoneIk", two_bones), "where the joint is at rest")
            .about("Passes `base` on as `pose`, with an arm or a leg turned to reach `target`.")
            .example(r#"TwoBoneIk(skeleton: "figure", joint: "RightHand", pole: [0, 1, -1])"#)
            .parameter("joint", "the wrist or the ankle")
            .parameter("through", "the two joints that turn (the two above it)")
            .parameter(
                "pole",
                "the first value of that input, to which the middle joint points (it bends as in the base)",
            );
        let chain = |it: ChainSettings, files: &Files<'_>| {
            InverseKinematics::chain(rig_of(files, "skeleton", &it.skeleton)?, &it)
        };
        reaching(self.agent_with("ChainIk", chain), "where the joint is at rest")
            .about("Passes `base` on as `pose`, with a chain of joints turned within their limits to reach `target`.")
            .example(r#"ChainIk(skeleton: "figure", from: "Spine", joint: "RightHand")"#)
            .parameter("joint", "the joint that reaches")
            .parameter("from", "the highest one that turns");
        let look_at = |it: LookAtSettings, files: &Files<'_>| {
            InverseKinematics::look_at(rig_of(files, "skeleton", &it.skeleton)?, &it)
        };
        reaching(self.agent_with("LookAt", look_at), "straight ahead")
            .about("Passes `base` on as `pose`, with a joint turned to face `target`.")
            .example(r#"LookAt(skeleton: "figure", from: "Neck", joint: "Head")"#)
            .parameter("joint", "the joint that looks")
            .parameter("from", "the highest one that shares in the turn (it turns alone)")
            .parameter("forward", "where it looks at rest, in the file's axes ([0, 0, 1])");
        self.agent_with("RigidBodies", rigid_bodies)
            .about("Bodies with joints and contacts over a floor, and ragdolls of skeletons.")
            .example(r#"RigidBodies(bodies: {"ball": (shape: Ball(radius: 0.1), at: [0, 1, 0], bounce: 0.8)})"#)
            .parameter("step", "its own (1/240)")
            .parameter("gravity", "m/s^2 ([0, -9.81, 0])")
            .parameter("floor", "its height, or None (0)")
            .parameter(
                "bodies",
                "name to (shape, motion, at, turn, velocity, angular_velocity, mass, friction, bounce, colour)",
            )
            .parameter("joints", "name to Hinge, Slider, Ball or Weld")
            .parameter("ragdolls", "name to (skeleton, mass, friction, limp, drive, returns)");
    }
}
