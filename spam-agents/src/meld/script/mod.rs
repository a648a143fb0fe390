//! A cast that has been checked, with all its names resolved.

mod code;
mod detail;
mod flaws;
mod kind;
mod net;

use std::collections::BTreeSet;
use std::ops::Range;

use spam_core::{Clock, Time, Value};

use super::cast::{Avatar, Cast, Update};
use crate::Flaw;
use crate::network::{Frame, LONGEST_NAME, Name, digest, size_of};
pub(super) use code::{Bench, Luck, Setting, fit, stir};
pub(super) use detail::Bridge;
use flaws::Flaws;
pub(super) use kind::{Kind, MOST_ACTIVE, Sense};
pub(super) use net::{ActionId, Net, Way};

pub(super) type AvatarId = u32;
pub(super) type GroupId = u32;

pub(super) const LARGEST_VALUE: usize = 700;
const MOST_AVATARS: u32 = 1_000_000;

/// The group that every avatar is in.
pub(super) const ALL: &str = "all";

#[derive(Debug)]
pub(super) struct Script {
    /// Its cycles are the frames, from 0.
    pub(super) clock: Clock,
    pub(super) seed: u64,
    pub(super) cell: f64,
    pub(super) kinds: Vec<Kind>,
    /// In order of name, and so of their ids.
    pub(super) roles: Vec<Role>,
    /// In order.
    pub(super) groups: Vec<String>,
    pub(super) shared: Vec<SharedVariable>,
    /// Of all that was written. It may differ in another version of SPAM, so nothing saved is compared with it.
    pub(super) digest: u64,
}

/// One avatar, or a crowd. A host keeps nothing for each of its members that it does not run.
#[derive(Debug)]
pub(super) struct Role {
    pub(super) name: String,
    pub(super) ids: Range<AvatarId>,
    pub(super) is_crowd: bool,
    pub(super) kind: usize,
    pub(super) pilot: Name,
    pub(super) groups: Vec<GroupId>,
    /// It sees the body, and after that `i`.
    pub(super) set: Setting,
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
        Script::compile(self).1
    }
}

impl Script {
    /// With errors, it is fit for nothing.
    pub(super) fn compile(cast: &Cast) -> (Self, Vec<Flaw>) {
        let (mut flaws, clock, cell) = (Flaws::default(), Clock::new(cast.step), cast.cell.unwrap_or(10.0));
        flaws.require(cast.format.is_none_or(|format| format == 1), "format", "this version reads format 1");
        let steps = Time::from_millis(1)..=Time::from_secs(3600);
        flaws.require(steps.contains(&cast.step.length()), "step", "it must be from 1 ms to an hour");
        flaws.require(cell > 0.0 && cell.is_finite(), "cell", "it must be above zero, and finite");
        let kinds = cast.kinds.keys().map(|name| Kind::compile(name, &cast.kinds, clock, &mut flaws)).collect();
        let named = cast.avatars.iter().flat_map(|(name, avatar)| avatar.groups.iter().chain([name]).cloned());
        let groups = named.chain([ALL.into()]).collect::<BTreeSet<_>>().into_iter().collect();
        let digest = digest(format!("{:?}", Cast { format: Some(1), ..cast.clone() }).as_bytes());
        let mut script =
            Self { clock, seed: cast.seed, cell, kinds, roles: Vec::new(), groups, shared: Vec::new(), digest };
        for (name, avatar) in &cast.avatars {
            let role = script.role(cast, name, avatar, &mut flaws);
            script.roles.extend(role);
        }
        for (name, shared) in &cast.shared {
            let (path, first) = (format!("shared.{name}"), shared.value.clone());
            let cause = format_args!("it must be finite, and have {LARGEST_VALUE} bytes at most");
            flaws.require(first.is_finite() && size_of(&first) <= LARGEST_VALUE, format_args!("{path}.value"), cause);
            let owner = host(&shared.owner, &format!("{path}.owner"), &mut flaws);
            script.shared.push(SharedVariable {
                name: name.clone(),
                first,
                owner,
                is_eager: shared.update == Update::Eager,
            });
        }
        (script, flaws.0)
    }

    fn role(&self, cast: &Cast, name: &str, avatar: &Avatar, flaws: &mut Flaws) -> Option<Role> {
        let (path, first) = (format!("avatars.{name}"), self.roles.last().map_or(0, |last| last.ids.end));
        let kind = flaws.find(format_args!("{path}.kind"), "kind", &avatar.kind, cast.kinds.keys())?;
        let end = first.checked_add(avatar.count.unwrap_or(1)).filter(|&end| end <= MOST_AVATARS);
        flaws.require(
            end.is_some(),
            format_args!("{path}.count"),
            format_args!("a cast can have {MOST_AVATARS} avatars at most"),
        );
        let mut scope = self.kinds[kind].body.clone();
        // The pose may have a variable of that name, which then hides it.
        scope.add([(&"i".into(), &Value::default())], false, &path, &mut Flaws::default());
        let groups = avatar.groups.iter().map(String::as_str).chain([name, ALL]);
        Some(Role {
            name: name.into(),
            ids: first..end?,
            is_crowd: avatar.count.is_some(),
            kind,
            pilot: host(&avatar.pilot, &format!("{path}.pilot"), flaws),
            groups: groups.filter_map(|group| self.group(group)).collect(),
            set: scope.setting(&avatar.set, &format!("{path}.set"), flaws),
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

    pub(super) fn role_of(&self, avatar: AvatarId) -> Option<&Role> {
        self.roles.get(self.roles.partition_point(|role| role.ids.end <= avatar))
    }

    /// Of an avatar that exists.
    pub(super) fn kind_of(&self, avatar: AvatarId) -> &Kind {
        &self.kinds[self.role_of(avatar).map_or(0, |role| role.kind)]
    }

    pub(super) fn has_confirmed_senses_of(&self, kind: &Kind) -> bool {
        let mut senses = self.kinds.iter().flat_map(|listener| &listener.senses);
        senses.any(|sense| sense.is_confirmed && self.kinds[sense.source.0].name == kind.name)
    }

    pub(super) fn name_of(&self, avatar: AvatarId) -> String {
        match self.role_of(avatar) {
            Some(role) if role.is_crowd => format!("{}[{}]", role.name, avatar - role.ids.start),
            role => role.map(|role| role.name.clone()).unwrap_or_default(),
        }
    }

    pub(super) fn find(&self, name: &str) -> Option<AvatarId> {
        let role =
            |name| self.roles.binary_search_by(|role| role.name.as_str().cmp(name)).ok().map(|it| &self.roles[it]);
        role(name).filter(|role| !role.is_crowd).map(|role| role.ids.start).or_else(|| {
            let (name, number) = name.strip_suffix(']')?.rsplit_once('[')?;
            role(name).filter(|role| role.is_crowd)?.ids.clone().nth(number.parse().ok()?)
        })
    }
}

impl SharedVariable {
    pub(super) fn takes(&self, value: Option<&Value>) -> bool {
        value.is_none_or(|value| value.is(&self.first.ty()) && value.is_finite() && size_of(value) <= LARGEST_VALUE)
    }
}

fn host(name: &str, path: &str, flaws: &mut Flaws) -> Name {
    flaws.require(
        name.len() <= LONGEST_NAME,
        path,
        format_args!("a host's name can have {LONGEST_NAME} bytes at most"),
    );
    name.into()
}
