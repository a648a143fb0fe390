//! A logical process in pieces, and the stages in which a drone restarts from them (the paper's §3.4).
//!
//! In MELD a *checkpoint* is that transfer, as in the paper, and not a saved run.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use spam_core::Value;

use super::compiled::{ActionId, Kind, MAX_ACTIVE, Rng, fit};
use super::process::{ActiveNet, Process};

/// What the second to the fourth step of a checkpoint send. Each goes in a packet of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Piece {
    Physical {
        body: Box<[Value]>,
        rng: Rng,
    },
    /// Each active net with the number of its sub-nets, which follow it.
    Tree(Vec<(ActionId, usize)>),
    /// The state of the net at this index in the tree.
    Net {
        index: usize,
        state: NetState,
    },
    /// One of so many parts of physical information that is too large for a packet.
    Part {
        index: usize,
        count: usize,
        values: Box<[Value]>,
        rng: Rng,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct NetState {
    action: ActionId,
    node: usize,
    age: u64,
    locals: Box<[Value]>,
}

/// The stages of a drone (the paper's Figure 2). A pilot is always active.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DroneStage {
    /// The pilot has begun to send.
    #[default]
    Joining = 1,
    /// It has a pose.
    PhysicalRestored,
    /// It knows which nets are active.
    TreeRestored,
    /// It has their states, and is advanced from the next host step on.
    NetsRestored,
    /// It runs.
    Active,
}

/// A drone before it is active. A piece that comes before its stage waits here.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Restart {
    physical: Option<(Box<[Value]>, Rng)>,
    tree: Option<Vec<(ActionId, usize)>>,
    /// The parts of a body wait here too, from the index [`MAX_ACTIVE`] on, since checkpoints fix the fields of this.
    nets: BTreeMap<usize, NetState>,
}

impl Piece {
    /// The pieces of a process at full detail, in the order of the checkpoint's steps.
    pub(super) fn all(process: &Process, kind: &Kind) -> Vec<Self> {
        let (mut nets, mut unvisited) = (Vec::new(), vec![&process.manager]);
        while let Some(net) = unvisited.pop() {
            nets.push(net);
            unvisited.extend(net.subs.iter().rev());
        }
        let (count, rng) = (kind.parts.len(), process.rng);
        let part = |(index, range): (usize, &Range<usize>)| Self::Part {
            index,
            count,
            values: process.body[range.clone()].into(),
            rng,
        };
        let physical = match count {
            0 | 1 => vec![Self::Physical { body: process.body.clone(), rng }],
            _ => kind.parts.iter().enumerate().map(part).collect(),
        };
        let tree = Self::Tree(nets.iter().map(|net| (net.action, net.subs.len())).collect());
        let net = |(index, &ActiveNet { action, node, age, ref locals, .. })| Self::Net {
            index,
            state: NetState { action, node, age, locals: locals.clone() },
        };
        physical.into_iter().chain([tree]).chain(nets.into_iter().enumerate().map(net)).collect()
    }

    /// No two pieces of one checkpoint have the same.
    pub(super) fn rank(&self) -> usize {
        match self {
            Self::Physical { .. } => 0,
            Self::Tree(_) => 1,
            Self::Net { index, .. } => 2 + index,
            Self::Part { index, .. } => 2 + MAX_ACTIVE + index,
        }
    }

    /// Whether an avatar of this kind could have sent it.
    pub(super) fn fits(&self, kind: &Kind) -> bool {
        match self {
            Self::Physical { body, .. } => fit(body, &kind.body.initial[1..]),
            Self::Part { index, count, values, .. } => {
                *count == kind.parts.len()
                    && kind.parts.get(*index).is_some_and(|part| fit(values, &kind.body.initial[1..][part.clone()]))
            }
            Self::Tree(tree) => tree.len() <= MAX_ACTIVE && after_branch(kind, tree, &[kind.manager]) == Some(&[]),
            Self::Net { index, state } => kind.levels[0].nets.get(state.action).is_some_and(|net| {
                *index < MAX_ACTIVE
                    && state.node < net.nodes.len()
                    && state.age < 1 << 48
                    && fit(&state.locals, &net.locals)
            }),
        }
    }
}

/// Returns what follows the first branch of `tree`, if the branch starts at one of the `roots` and is part of the
/// static tree.
fn after_branch<'a>(kind: &Kind, tree: &'a [(ActionId, usize)], roots: &[ActionId]) -> Option<&'a [(ActionId, usize)]> {
    let (&(action, subs), rest) = tree.split_first().filter(|((action, _), _)| roots.contains(action))?;
    (0..subs).try_fold(rest, |rest, _| after_branch(kind, rest, &kind.levels[0].nets[action].sub_actions))
}

impl Restart {
    /// Adds a piece, which must [fit](Piece::fits).
    pub(super) fn add(&mut self, piece: Piece) {
        match piece {
            Piece::Physical { body, rng } => self.physical = Some((body, rng)),
            Piece::Tree(tree) => self.tree = Some(tree),
            Piece::Net { index, state } => _ = self.nets.insert(index, state),
            Piece::Part { index, count, values, rng } => {
                self.nets.insert(MAX_ACTIVE + index, NetState { action: 0, node: count, age: 0, locals: values });
                if self.nets.range(MAX_ACTIVE..).count() == count {
                    self.physical = Some((
                        self.nets.split_off(&MAX_ACTIVE).into_values().flat_map(|part| part.locals).collect(),
                        rng,
                    ));
                }
            }
        }
    }

    /// Whether all its pieces [fit](Piece::fits).
    pub(super) fn fits(&self, kind: &Kind) -> bool {
        let physical = self.physical.clone().map(|(body, rng)| Piece::Physical { body, rng });
        let nets = self.nets.iter().map(|(&index, state)| match index.checked_sub(MAX_ACTIVE) {
            Some(index) => Piece::Part { index, count: state.node, values: state.locals.clone(), rng: Rng::default() },
            None => Piece::Net { index, state: state.clone() },
        });
        physical.into_iter().chain(self.tree.clone().map(Piece::Tree)).chain(nets).all(|piece| piece.fits(kind))
    }

    pub(super) fn stage(&self) -> DroneStage {
        match (&self.physical, &self.tree) {
            (None, _) => DroneStage::Joining,
            (_, None) => DroneStage::PhysicalRestored,
            (_, Some(tree)) if self.nets.range(..tree.len()).count() < tree.len() => DroneStage::TreeRestored,
            _ => DroneStage::NetsRestored,
        }
    }

    pub(super) fn body(&self) -> Option<&[Value]> {
        self.physical.as_ref().map(|(body, _)| &**body)
    }

    /// The restored process, or `None` if the pieces do not belong together.
    pub(super) fn finish(self) -> Option<Process> {
        fn branch(nets: &mut impl Iterator<Item = ((ActionId, usize), NetState)>) -> Option<ActiveNet> {
            let ((_, count), NetState { action, node, age, locals }) =
                nets.next().filter(|((it, _), net)| *it == net.action)?;
            let mut subs: Vec<_> = (0..count).map(|_| branch(nets)).collect::<Option<_>>()?;
            subs.shrink_to_fit();
            Some(ActiveNet { action, node, age, locals, subs })
        }
        let ((body, rng), manager) =
            (self.physical?, branch(&mut self.tree?.into_iter().zip(self.nets.into_values()))?);
        Some(Process { body, rng, level: 0, manager })
    }
}
