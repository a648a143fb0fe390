//! What connections and mappings do to a value.

use spam_core::{Conversion, Value};

use super::source::allow;
use crate::fmi::error::FmuResult;
use crate::fmi::literal::Spelling;
use crate::fmi::units::Unit;
use crate::fmi::xml::Element;
use crate::fmi::{FmuError, FmuVariable, ParamValue, Scalar};

const LINEAR: &str = "LinearTransformation";
const TABLES: [&str; 3] =
    ["BooleanMappingTransformation", "IntegerMappingTransformation", "EnumerationMappingTransformation"];

/// Of one connection or one entry of a mapping.
#[derive(Clone, Default)]
pub(super) struct Transform {
    keeps_number: bool,
    linear: Option<Affine>,
    /// Sources and targets: flags, integers, or names of items.
    table: Option<Vec<(String, String)>>,
    spelling: Spelling,
}

#[derive(Clone, Copy, PartialEq)]
struct Affine {
    factor: f64,
    offset: f64,
}

/// Several transforms in a row, with the conversions between them.
pub(super) struct Route<'a> {
    /// The value's unit at the end of the route so far.
    pub(super) unit: Option<&'a Unit>,
    /// Whether the value is a difference, to which no unit's offset applies.
    is_relative: bool,
    affine: Affine,
    tables: Vec<&'a [(String, String)]>,
    /// How the first table and the last spell their values.
    spellings: Option<[Spelling; 2]>,
    /// Conversions that could not be made, since a unit is not known.
    pub(super) doubts: Vec<String>,
}

impl Transform {
    pub(super) fn read(holder: Element<'_>) -> FmuResult<Self> {
        allow(holder, &[[LINEAR].as_slice(), &TABLES].concat())?;
        let linear = |it: Element<'_>| {
            let affine =
                Affine { factor: it.number("factor")?.unwrap_or(1.0), offset: it.number("offset")?.unwrap_or(0.0) };
            affine.is_finite().then_some(affine).ok_or_else(|| it.fault("a factor and an offset must be finite"))
        };
        let entry = |it: Element<'_>| Ok((it.required("source")?.into(), it.required("target")?.into()));
        let table =
            TABLES.iter().find_map(|name| holder.child(name)).map(|it| it.named("MapEntry").map(entry).collect());
        Ok(Self {
            keeps_number: holder.flag("suppressUnitConversion")?,
            linear: holder.child(LINEAR).map(linear).transpose()?,
            table: table.transpose()?,
            spelling: if holder.child(TABLES[2]).is_some() { Spelling::Name } else { Spelling::Number },
        })
    }
}

impl Affine {
    const NONE: Self = Self { factor: 1.0, offset: 0.0 };

    /// By the files' definitions, or failing those by the names. `None` if a unit is neither defined nor known.
    fn between(from: &Unit, to: &Unit) -> FmuResult<Option<Self>> {
        let refuse = |cause: &dyn std::fmt::Display| {
            FmuError::new(format_args!("{} cannot be converted to {}: {cause}", from.name, to.name))
        };
        let are_known = [from, to].iter().all(|unit| Conversion::between(&unit.name, &unit.name).is_ok());
        let by_names =
            || Conversion::between(&from.name, &to.name).map(|it| Some(Self::of(&it))).map_err(|cause| refuse(&cause));
        let is_turning = |unit: &Unit| ["Hz", "rad/s"].iter().any(|it| Conversion::between(&unit.name, it).is_ok());
        match from.base.zip(to.base) {
            Some((from, to)) if from.powers != to.powers => Err(refuse(&"their dimensions differ")),
            // A frequency may count turns or radians, and the definitions do not say which.
            Some(_) if is_turning(from) && is_turning(to) && by_names().is_err() => by_names(),
            Some((from, to)) => {
                Ok(Some(Self { factor: from.factor / to.factor, offset: (from.offset - to.offset) / to.factor }))
            }
            None if from.name == to.name => Ok(Some(Self::NONE)),
            None if are_known => by_names(),
            None => Ok(None),
        }
    }

    fn of(conversion: &Conversion) -> Self {
        // Over a wide span, the offset costs the factor no digits.
        let (offset, span) = (conversion.convert(0.0), (1u64 << 60) as f64);
        Self { factor: (conversion.convert(span) - offset) / span, offset }
    }

    fn then(self, next: Self) -> Self {
        Self { factor: next.factor * self.factor, offset: next.apply(self.offset) }
    }

    fn apply(self, number: f64) -> f64 {
        self.factor * number + self.offset
    }

    fn is_finite(self) -> bool {
        self.factor.is_finite() && self.offset.is_finite()
    }
}

impl<'a> Route<'a> {
    pub(super) fn from(unit: Option<&'a Unit>, is_relative: bool) -> Self {
        Self { unit, is_relative, affine: Affine::NONE, tables: Vec::new(), spellings: None, doubts: Vec::new() }
    }

    /// Leads on to a place that has this unit. One that has none takes that of the value.
    pub(super) fn extend(&mut self, transform: &'a Transform, unit: Option<&'a Unit>) -> FmuResult<()> {
        let given = self.unit.filter(|_| !transform.keeps_number);
        let conversion = given.zip(unit).map(|(from, to)| Affine::between(from, to)).transpose()?;
        let unknown = given.zip(unit).filter(|_| conversion == Some(None));
        self.doubts.extend(unknown.map(|(from, to)| {
            format!("nothing says how {} converts to {}, so the number passes as it is", from.name, to.name)
        }));
        let conversion =
            conversion.flatten().map(|it| if self.is_relative { Affine { offset: 0.0, ..it } } else { it });
        self.affine = conversion.into_iter().chain(transform.linear).fold(self.affine, Affine::then);
        self.unit = unit.or(given);
        self.tables.extend(transform.table.as_deref());
        if transform.table.is_some() {
            self.spellings = Some([self.spellings.map_or(transform.spelling, |it| it[0]), transform.spelling]);
        }
        self.affine.is_finite().then_some(()).ok_or_else(|| FmuError::new("its factor or its offset is not finite"))
    }

    /// What becomes of a value's elements.
    pub(super) fn carry(&self, value: &ParamValue) -> FmuResult<ParamValue> {
        let carry = |text: &String| match text.trim().parse() {
            _ if self.affine == Affine::NONE => Ok(self.look_up(text).unwrap_or(text).into()),
            Ok(number) => Ok(ParamValue::digits(self.affine.apply(number))),
            Err(_) => {
                Err(FmuError::new(format_args!("`{text:.60}` is not a real, so it has no linear transformation")))
            }
        };
        let is_mapped = value.texts.iter().any(|text| self.look_up(text).is_some());
        let spelling = self.spellings.filter(|_| is_mapped).map_or(value.spelling, |it| it[1]);
        Ok(ParamValue { texts: value.texts.iter().map(carry).collect::<FmuResult<_>>()?, spelling })
    }

    /// Whether it does just what a link between these units does by itself.
    pub(super) fn is_conversion(&self, from: Option<&str>, to: Option<&str>) -> bool {
        let own = from.zip(to).filter(|(from, to)| from != to).map(|(from, to)| Conversion::between(from, to));
        let is_close = |a: f64, b: f64| (a - b).abs() <= 1e-14 * a.abs();
        own.map_or(Some(Affine::NONE), |own| own.ok().map(|it| Affine::of(&it)))
            .is_some_and(|own| is_close(own.factor, self.affine.factor) && is_close(own.offset, self.affine.offset))
    }

    /// The route as a formula of `x`, from the type of `from` to the type of `to`. `None` if it changes nothing.
    pub(super) fn formula(&self, from: &FmuVariable, to: &FmuVariable) -> FmuResult<Option<String>> {
        self.check_items(from, to)?;
        let Affine { factor, offset } = self.affine;
        match (from.scalar.is_real(), self.affine == Affine::NONE, self.tables.is_empty()) {
            (_, true, true) => Ok(None),
            (true, _, true) => {
                let product = if factor == 1.0 { "x".into() } else { format!("{} * x", ParamValue::digits(factor)) };
                let sign = if offset < 0.0 { '-' } else { '+' };
                Ok(Some(if offset == 0.0 {
                    product
                } else {
                    format!("{product} {sign} {}", ParamValue::digits(offset.abs()))
                }))
            }
            (false, true, _) => self.choices(from, to).map(Some),
            _ => Err(FmuError::new(format_args!("its transformation is not for the type {:?}", from.scalar))),
        }
    }

    /// An item that no table maps passes by its number, which the other enumeration must have too.
    fn check_items(&self, from: &FmuVariable, to: &FmuVariable) -> FmuResult<()> {
        let arrives = |(name, number): &&(String, i64)| {
            to.items.is_empty()
                || to.items.iter().any(|item| item.1 == *number)
                || self.look_up(&self.spell(*number, name)).is_some()
        };
        from.items.iter().find(|item| !arrives(item)).map_or(Ok(()), |(name, number)| {
            Err(FmuError::new(format_args!(
                "the item `{name:.60}` is not mapped, and its number, {number}, is not an item at the other end"
            )))
        })
    }

    fn choices(&self, from: &FmuVariable, to: &FmuVariable) -> FmuResult<String> {
        let mut formula = String::from("x");
        let (mut seen, [source_spelling, target_spelling]) = (Vec::new(), self.spellings.unwrap_or_default());
        // The standard has sources that cannot occur ignored.
        for value in
            self.tables.iter().copied().flatten().filter_map(|(source, _)| from.element(source, source_spelling).ok())
        {
            let (number, item) = match value {
                _ if seen.contains(&value) => continue,
                Value::Integer(whole) => (whole.to_string(), from.items.iter().find(|item| item.1 == whole)),
                Value::Flag(flag) => (flag.to_string(), None),
                _ => {
                    return Err(FmuError::new(format_args!(
                        "its transformation is not for the type {:?}",
                        from.scalar
                    )));
                }
            };
            if let Some(target) = self.look_up(&item.map_or(number.clone(), |(name, number)| self.spell(*number, name)))
            {
                let target = to.element(target, target_spelling).map_err(FmuError::new)?;
                let condition = match (from.scalar, number == "true") {
                    (Scalar::Boolean, is_true) => if is_true { "x" } else { "!x" }.into(),
                    _ => format!("x == {value}"),
                };
                formula = format!("if({condition}, {target}, {formula})");
            }
            seen.push(value);
        }
        Ok(formula)
    }

    /// An item as the first table has it. A table of names that lacks the item's may have its number.
    fn spell(&self, number: i64, name: &str) -> String {
        let is_named = self.spellings.is_some_and(|it| it[0] == Spelling::Name) || name.parse::<i64>().is_err();
        let is_listed = self.tables.first().is_some_and(|table| table.iter().any(|(source, _)| source == name));
        if is_named && (is_listed || name.parse::<i64>().is_ok()) { name.into() } else { number.to_string() }
    }

    /// What the tables make of a value, unless none of them has it.
    fn look_up(&self, value: &str) -> Option<&'a str> {
        let meaning = |text: &str| match text.trim() {
            "true" => Ok(1),
            "false" => Ok(0),
            text => text.parse::<i128>().map_err(|_| text.to_string()),
        };
        self.tables.iter().fold(None, |found: Option<&'a str>, table| {
            let is_it = |source: &str| meaning(found.unwrap_or(value)) == meaning(source);
            table.iter().find(|(source, _)| is_it(source)).map(|(_, target)| target.as_str()).or(found)
        })
    }
}
