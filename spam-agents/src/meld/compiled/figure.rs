//! A kind's figure, compiled: how its clips move an avatar, and the pose that it then has.

use std::ops::Range;

use spam_core::{AgentError, Data, Pose, Type, Value};

use super::code::{Code, Interpreter, Scope};
use super::flaws::Flaws;
use crate::character::{ClipSet, ClipSettings, Playing, Rig, RigSettings};
use crate::meld::cast::{self, Expression};

/// Slots are those of the body, whose values start with slot 1.
#[derive(Debug)]
pub(crate) struct Figure {
    pub(crate) clip_set: ClipSet,
    /// The slot that holds what is [`Playing`], if it has clips.
    playing: Option<usize>,
    position: Option<usize>,
    heading: Option<usize>,
    speed: Option<usize>,
    /// Joints, with what turns or moves them.
    moves: Vec<(usize, Code)>,
}

impl Figure {
    /// It may add a slot to the `body`. `named` has those of the pose, and those of the pose and the inputs.
    pub(super) fn compile(
        written: &cast::Figure,
        body: &mut Scope,
        (named, position): ([Range<usize>; 2], Option<usize>),
        path: &str,
        flaws: &mut Flaws,
    ) -> Option<Self> {
        let mut refuse = |within: &str, cause: AgentError| {
            let field = cause.parameter_path().map(|field| format!(".{field}")).unwrap_or_default();
            flaws.refuse(format_args!("{path}{within}{field}"), &cause);
        };
        let loaded = |file: &String| {
            written.loaded.get(file).ok_or_else(|| AgentError::parameter("file", "it has not been loaded"))
        };
        let rig = match (&written.file, &written.joints[..]) {
            (Some(file), []) => loaded(file).map(|file| file.rig().clone()),
            (None, [_, ..]) => Rig::new(&written.joints),
            _ => Err(AgentError::new("this needs exactly one of the fields `file` and `joints`")),
        };
        let settings = RigSettings { scale: written.scale.unwrap_or(1.0), up: written.up, ..RigSettings::default() };
        let mut clip_set =
            ClipSet::new(rig.and_then(|rig| rig.with(&settings)).map_err(|cause| refuse("", cause)).ok()?);
        for (name, clip) in &written.clips {
            loaded(&clip.file)
                .and_then(|file| clip_set.add(file, &ClipSettings { up: clip.up.or(Some(written.up)), ..clip.clone() }))
                .unwrap_or_else(|cause| refuse(&format!(".clips.{name}"), cause));
        }
        let mut real = |field: &str, name: &Option<String>, slots: &Range<usize>| {
            let slot = slots.start
                + flaws.find(format_args!("{path}.{field}"), "variable", name.as_ref()?, &body.names[slots.clone()])?;
            flaws.require(body.initial[slot].is(&Type::Real), format_args!("{path}.{field}"), "it must be a real");
            Some(slot)
        };
        let (heading, speed) = (real("heading", &written.heading, &named[0]), real("speed", &written.speed, &named[1]));
        let namesakes =
            named[1].clone().filter(|&slot| body.initial[slot].is(&Type::Rotation)).map(|slot| &body.names[slot]);
        let namesakes = namesakes.filter(|&name| clip_set.rig.names().any(|joint| joint == name));
        let namesakes: Vec<_> = namesakes.map(|name| (name.clone(), format!("`{name}`").as_str().into())).collect();
        let compile = |(name, expression): (&String, &Expression)| {
            let path = format!("{path}.moves.{name}");
            let joint = clip_set.rig.find(name, "").map_err(|cause| flaws.refuse(&path, cause)).ok()?;
            let ty = body.type_of(expression).filter(|ty| *ty == Type::Vector(3)).unwrap_or(Type::Rotation);
            Some((joint, body.code(expression, &ty, &path, flaws)))
        };
        let moves = namesakes.iter().map(|(name, it)| (name, it)).chain(&written.moves).filter_map(compile).collect();
        let add = || body.add([(&"(playing)".into(), &Playing::NOTHING.to_value())], false, path, flaws).start;
        Some(Self { clip_set, playing: (!written.clips.is_empty()).then(add), position, heading, speed, moves })
    }

    pub(crate) fn play(&self, body: &mut [Value], clip: usize, fade: f64) {
        if let Some(slot) = self.playing {
            body[slot - 1] = self.clip_set.play(self.playing(body), clip, fade).components().to_value();
        }
    }

    /// Plays on for a frame of so many `seconds`.
    pub(crate) fn advance(&self, body: &mut [Value], seconds: f64) {
        let Some(slot) = self.playing else { return };
        let (mut playing, heading) = (self.playing(body), real(body, self.heading, 0.0));
        let (shift, turn) = self.clip_set.advance(&mut playing, seconds * real(body, self.speed, 1.0), heading);
        body[slot - 1] = playing.components().to_value();
        self.position.into_iter().for_each(|slot| {
            body[slot - 1].components_mut().iter_mut().zip(shift).for_each(|(own, step)| *own += step)
        });
        if let Some(slot) = self.heading {
            body[slot - 1] = Value::Real(heading + turn);
        }
    }

    /// In the world, where the first two components of its position are x and z, and a third is its height.
    pub(crate) fn pose(&self, body: &[Value]) -> Pose {
        let mut interpreter = Interpreter::default();
        interpreter.swap(1, &mut body.to_vec());
        let moves = self
            .moves
            .iter()
            .filter_map(|(joint, code)| Some((*joint, interpreter.value(code).ok().filter(Value::is_finite)?)));
        self.clip_set.pose(self.playing(body), place(body, self.position), real(body, self.heading, 0.0), moves)
    }

    fn playing(&self, body: &[Value]) -> Playing {
        Playing::of(self.playing.and_then(|slot| body[slot - 1].get()).unwrap_or(Playing::NOTHING))
    }
}

/// An avatar's place in space.
pub(crate) fn place(body: &[Value], position: Option<usize>) -> [f64; 3] {
    let components = position.map(|slot| body[slot - 1].components()).unwrap_or_default();
    [0, 2, 1].map(|index| components.get(index).copied().unwrap_or(0.0))
}

fn real(body: &[Value], slot: Option<usize>, default: f64) -> f64 {
    slot.and_then(|slot| body[slot - 1].get()).unwrap_or(default)
}
