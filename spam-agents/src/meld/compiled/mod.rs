//! A cast that has been checked, with all its names resolved.

mod code;
mod detail;
mod figure;
mod flaws;
mod kind;
mod net;

use std::collections::BTreeSet;
use std::ops::Range;

use spam_core::sorting::CollectOrdered;
use spam_core::{Clock, Time, Value};

use super::cast::{Avatar, Cast, Update};
use crate::Flaw;
use crate::network::{Frame, MAX_NAME_BYTES, Name, digest, encoded_size};
pub(super) use code::{CompiledAssignments, Interpreter, Rng, fit, splitmix};
pub(super) use detail::LevelMap;
pub(super) use figure::place;
use flaws::Flaws;
pub(super) use kind::{Kind, MAX_ACTIVE, PRESENCE, Sense};
pub(super) use net::{ActionId, Net, Transition};

pub(super) type AvatarId = u32;
pub(super) type GroupId = u32;

pub(super) const MAX_VALUE_BYTES: usize = 700;
const MAX_AVATARS: u32 = 1_000_000;

/// The group that every avatar is in.
pub(super) const ALL: &str = "all";

#[derive(Debug)]
pub(super) struct CompiledCast {
    /// Its cycles are the frames, from 0.
    pub(super) clock: Clock,
    pub(super) seed: u64,
    pub(super) cell: f64,
    pub(super) kinds: Vec<Kind>,
    /// In order of name, and so of their ids.
    pub(super) specs: Vec<AvatarSpec>,
    /// In order.
    pub(super) groups: Vec<String>,
    pub(super) shared: Vec<SharedVariable>,
    /// A hash of the written cast. It may differ in another version of SPAM, so nothing saved is compared with it.
    pub(super) digest: u64,
}

/// One avatar, or a crowd. A host keeps nothing for a member of a crowd that it does not run.
#[derive(Debug)]
pub(super) struct AvatarSpec {
    pub(super) name: String,
    pub(super) ids: Range<AvatarId>,
    pub(super) is_crowd: bool,
    pub(super) kind: usize,
    pub(super) pilot: Name,
    pub(super) groups: Vec<GroupId>,
    /// It sees the body, and after that `i`.
    pub(super) set: CompiledAssignments,
}

#[derive(Debug)]
pub(super) struct SharedVariable {
    pub(super) name: String,
    pub(super) first: Value,
    pub(super) owner: Name,
    pub(super) is_eager: bool,
}

impl Cast {
    /// Its errors and warnings. A host refuses a cast that has errors.
    pub fn check(&self) -> Vec<Flaw> {
        CompiledCast::compile(self).1
    }
}

impl CompiledCast {
    /// If there are errors, the result must not be run.
    pub(super) fn compile(cast: &Cast) -> (Self, Vec<Flaw>) {
        let (mut flaws, clock, cell) = (Flaws::default(), Clock::new(cast.step), cast.cell.unwrap_or(10.0));
        flaws.require(cast.format.is_none_or(|format| format == 1), "format", "this version reads format 1");
        let steps = Time::from_millis(1)..=Time::from_secs(3600);
        flaws.require(steps.contains(&cast.step.length()), "step", "it must be from 1 ms to an hour");
        flaws.require(cell > 0.0 && cell.is_finite(), "cell", "it must be above zero, and finite");
        let kinds = cast.kinds.keys().map(|name| Kind::compile(name, &cast.kinds, clock, &mut flaws)).collect();
        let named = cast.avatars.iter().flat_map(|(name, avatar)| avatar.groups.iter().chain([name]).cloned());
        let groups = named.chain([ALL.into()]).collect_ordered::<BTreeSet<_>>().into_iter().collect();
        let digest = digest(format!("{:?}", Cast { format: Some(1), ..cast.clone() }).as_bytes());
        let mut compiled =
            Self { clock, seed: cast.seed, cell, kinds, specs: Vec::new(), groups, shared: Vec::new(), digest };
        for (name, avatar) in &cast.avatars {
            let spec = compiled.spec(cast, name, avatar, &mut flaws);
            compiled.specs.extend(spec);
        }
        for (name, shared) in &cast.shared {
            let (path, first) = (format!("shared.{name}"), shared.value.clone());
            let cause = format_args!("it must be finite, and have {MAX_VALUE_BYTES} bytes at most");
            flaws.require(
                first.is_finite() && encoded_size(&first) <= MAX_VALUE_BYTES,
                format_args!("{path}.value"),
                cause,
            );
            let owner = host(&shared.owner, &format!("{path}.owner"), &mut flaws);
            compiled.shared.push(SharedVariable {
                name: name.clone(),
                first,
                owner,
                is_eager: shared.update == Update::Eager,
            });
        }
        (compiled, flaws.0)
    }

    fn spec(&self, cast: &Cast, name: &str, avatar: &Avatar, flaws: &mut Flaws) -> Option<AvatarSpec> {
        let (path, first) = (format!("avatars.{name}"), self.specs.last().map_or(0, |last| last.ids.end));
        let kind = flaws.find(format_args!("{path}.kind"), "kind", &avatar.kind, cast.kinds.keys())?;
        let end = first.checked_add(avatar.count.unwrap_or(1)).filter(|&end| end <= MAX_AVATARS);
        flaws.require(
            end.is_some(),
            format_args!("{path}.count"),
            format_args!("a cast can have {MAX_AVATARS} avatars at most"),
        );
        let mut scope = self.kinds[kind].body.clone();
        // A variable of the pose that is called `i` hides this one.
        scope.add([(&"i".into(), &Value::default())], false, &path, &mut Flaws::default());
        let groups = avatar.groups.iter().map(String::as_str).chain([name, ALL]);
        Some(AvatarSpec {
            name: name.into(),
            ids: first..end?,
            is_crowd: avatar.count.is_some(),
            kind,
            pilot: host(&avatar.pilot, &format!("{path}.pilot"), flaws),
            groups: groups.filter_map(|group| self.group(group)).collect(),
            set: scope.assignments(&avatar.set, &format!("{path}.set"), flaws),
        })
    }

    pub(super) fn frame_micros(&self) -> f64 {
        self.clock.step().length().as_secs_f64() * 1e6
    }

    /// The length of this many frames.
    pub(super) fn micros(&self, frames: Frame) -> i64 {
        (self.clock.cycle_start(frames).as_secs_f64() * 1e6).round() as i64
    }

    pub(super) fn group(&self, name: &str) -> Option<GroupId> {
        self.groups.binary_search_by(|known| known.as_str().cmp(name)).ok().map(|id| id as GroupId)
    }

    pub(super) fn spec_of(&self, avatar: AvatarId) -> Option<&AvatarSpec> {
        self.specs.get(self.specs.partition_point(|spec| spec.ids.end <= avatar))
    }

    /// The avatar must exist.
    pub(super) fn kind_of(&self, avatar: AvatarId) -> &Kind {
        &self.kinds[self.spec_of(avatar).map_or(0, |spec| spec.kind)]
    }

    pub(super) fn has_confirmed_senses_of(&self, kind: &Kind) -> bool {
        let mut senses = self.kinds.iter().flat_map(|listener| &listener.senses);
        senses.any(|sense| sense.is_confirmed && self.kinds[sense.source.0].name == kind.name)
    }

    pub(super) fn name_of(&self, avatar: AvatarId) -> String {
        match self.spec_of(avatar) {
            Some(spec) if spec.is_crowd => format!("{}[{}]", spec.name, avatar - spec.ids.start),
            spec => spec.map(|spec| spec.name.clone()).unwrap_or_default(),
        }
    }

    pub(super) fn find(&self, name: &str) -> Option<AvatarId> {
        let spec =
            |name| self.specs.binary_search_by(|spec| spec.name.as_str().cmp(name)).ok().map(|it| &self.specs[it]);
        spec(name).filter(|spec| !spec.is_crowd).map(|spec| spec.ids.start).or_else(|| {
            let (name, number) = name.strip_suffix(']')?.rsplit_once('[')?;
            spec(name).filter(|spec| spec.is_crowd)?.ids.clone().nth(number.parse().ok()?)
        })
    }
}

impl SharedVariable {
    pub(super) fn takes(&self, value: Option<&Value>) -> bool {
        value.is_none_or(|value| {
            value.is(&self.first.ty()) && value.is_finite() && encoded_size(value) <= MAX_VALUE_BYTES
        })
    }
}

fn host(name: &str, path: &str, flaws: &mut Flaws) -> Name {
    flaws.require(
        name.len() <= MAX_NAME_BYTES,
        path,
        format_args!("a host's name can have {MAX_NAME_BYTES} bytes at most"),
    );
    name.into()
}
