//! Units as FMI and SSP define them: by the powers of the SI's base units.

use std::collections::HashMap;

use super::error::FmuResult;
use super::xml::Element;

/// Both standards leave the radian out when they compare dimensions.
const BASES: [&str; 7] = ["kg", "m", "s", "A", "K", "mol", "cd"];

/// A number in this unit is `factor · number + offset` in the base units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct BaseUnit {
    pub(super) powers: [i32; 7],

    pub(super) factor: f64,
    pub(super) offset: f64,
}

/// The definitions in one file.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Units(HashMap<String, BaseUnit>);

/// A unit's name, with its definition if its file has one.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Unit {
    pub(super) name: String,
    pub(super) base: Option<BaseUnit>,
}

impl Unit {
    /// By their definitions, or failing those by their names.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.base.zip(other.base).map_or(self.name == other.name, |(own, other)| own == other)
    }
}

impl Units {
    pub(super) fn read<'a>(units: impl Iterator<Item = Element<'a>>) -> FmuResult<Self> {
        let read = |(unit, base): (Element<'_>, Element<'_>)| {
            let mut powers = [0; 7];
            for (power, name) in powers.iter_mut().zip(BASES) {
                *power = base.number(name)?.unwrap_or(0);
            }
            let (factor, offset) = (base.number("factor")?.unwrap_or(1.0), base.number("offset")?.unwrap_or(0.0));
            Ok((unit.required("name")?.into(), BaseUnit { powers, factor, offset }))
        };
        units.filter_map(|unit| Some((unit, unit.child("BaseUnit")?))).map(read).collect::<FmuResult<_>>().map(Self)
    }

    /// The unit that a file states, unless that is how tools write none. Some put it in brackets.
    pub(super) fn stated(&self, name: &str) -> Option<Unit> {
        let (bare, own) = (bare(name), self.get(name));
        (!bare.is_empty() && (bare != "-" || own.base.is_some()))
            .then(|| Unit { name: bare.into(), base: own.base.or(self.get(bare).base) })
    }

    pub(super) fn get(&self, name: &str) -> Unit {
        let is_valid = |base: &BaseUnit| base.factor.is_normal() && base.offset.is_finite();
        Unit { name: name.into(), base: self.0.get(name).copied().filter(is_valid) }
    }
}

/// A unit's name, without the brackets around it.
pub(super) fn bare(name: &str) -> &str {
    name.trim().strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(name).trim()
}
