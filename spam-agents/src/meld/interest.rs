//! What a host watches, and the topics on which it looks for that.

use serde::{Deserialize, Serialize};
use spam_core::Value;

use super::compiled::{AvatarSpec, GroupId};
use super::settings::Region;

/// The most groups that a host watches at once, and the furthest that its region reaches, in cells.
pub(super) const MAX_GROUPS: usize = 64;
pub(super) const MAX_REACH: f64 = 32.0;

/// Cells share a topic in square blocks of this side.
const BLOCK: i32 = 8;

pub(super) type Cell = [i32; 2];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Interest {
    /// In order.
    pub(super) groups: Vec<GroupId>,
    /// The region's first and last cell.
    pub(super) region: Option<[Cell; 2]>,
}

/// A host that has pilots in a group or a block listens there, and one that watches them asks there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Topic {
    Group(GroupId),
    Block(Cell),
}

/// The first two components of a vector.
pub(super) fn plane_point(position: &Value) -> [f64; 2] {
    position.components().first_chunk().copied().unwrap_or_default()
}

pub(super) fn cell_of(point: [f64; 2], side: f64) -> Cell {
    point.map(|coordinate| (coordinate / side).floor() as i32)
}

/// The first and the last cell that a square touches.
pub(super) fn corners(Region { centre, reach }: Region, side: f64) -> [Cell; 2] {
    [-reach, reach].map(|reach| cell_of(centre.map(|coordinate| coordinate + reach), side))
}

impl Topic {
    pub(super) fn of(cell: Cell) -> Self {
        Self::Block(cell.map(|coordinate| coordinate.div_euclid(BLOCK)))
    }

    pub(super) fn name(self, world: &str) -> String {
        match self {
            Self::Group(id) => format!("{world}/group/{id}"),
            Self::Block([x, y]) => format!("{world}/block/{x}/{y}"),
        }
    }
}

impl Interest {
    /// Whether an avatar of this role, in this cell, is watched.
    pub(super) fn covers(&self, spec: &AvatarSpec, cell: Option<Cell>) -> bool {
        let is_inside =
            |([first, last], cell): ([Cell; 2], Cell)| (0..2).all(|it| (first[it]..=last[it]).contains(&cell[it]));
        self.region.zip(cell).is_some_and(is_inside) || spec.groups.iter().any(|group| self.groups.contains(group))
    }

    pub(super) fn topics(&self) -> impl Iterator<Item = Topic> {
        let blocks = self.region.into_iter().flat_map(|corners| {
            let [first, last] = corners.map(|cell| cell.map(|coordinate| coordinate.div_euclid(BLOCK)));
            (first[0]..=last[0]).flat_map(move |x| (first[1]..=last[1]).map(move |y| Topic::Block([x, y])))
        });
        self.groups.iter().map(|&id| Topic::Group(id)).chain(blocks)
    }
}
