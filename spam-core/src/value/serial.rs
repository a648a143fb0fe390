//! Values in serde: as a scene writes them for text formats, and bit for bit for binary ones.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::de::value::{EnumAccessDeserializer, MapAccessDeserializer};
use serde::de::{self, EnumAccess, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::{CustomValue, Data, Matrix, Pose, PoseChannel, Property, RootSource, Rotation, Value, Vector};

const RAGGED: &str = "a list holds numbers, or rows of equally many numbers";

/// The binary form. Checkpoints depend on the order of these variants.
#[derive(Serialize, Deserialize)]
enum Stored {
    Real(f64),
    Integer(i64),
    Flag(bool),
    Text(Arc<str>),
    Vector(Vec<f64>),
    Rotation(Rotation),
    Custom(String, Vec<u8>),
    /// With its count of columns.
    Matrix(usize, Vec<f64>),
    Pose(Vec<(PoseChannel, [f64; 4])>, Vec<RootSource>),
}

/// The values that a scene writes with a name.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
enum Named {
    Int(i64),
    Rotation {
        axis: [f64; 3],
        angle: f64,
    },
    Quat {
        w: f64,
        x: f64,
        y: f64,
        z: f64,
    },
    Pose {
        #[serde(default)]
        rotations: BTreeMap<String, Value>,
        #[serde(default)]
        positions: BTreeMap<String, [f64; 3]>,
        #[serde(default)]
        scales: BTreeMap<String, [f64; 3]>,
        #[serde(default)]
        additive: bool,
    },
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let unwritable = || ser::Error::custom(format_args!("a {} cannot be written in this format", self.ty()));
        if serializer.is_human_readable() {
            return match self {
                Self::Real(real) => real.serialize(serializer),
                Self::Integer(integer) => Named::Int(*integer).serialize(serializer),
                Self::Flag(flag) => flag.serialize(serializer),
                Self::Text(text) => text.serialize(serializer),
                Self::Vector(vector) => (**vector).serialize(serializer),
                Self::Rotation(rotation) => {
                    let [w, x, y, z] = *rotation.wxyz();
                    Named::Quat { w, x, y, z }.serialize(serializer)
                }
                Self::Matrix(matrix) => serializer.collect_seq(matrix.rows()),
                Self::Pose(pose) => Named::of_pose(pose).serialize(serializer),
                Self::Custom(_) => Err(unwritable()),
            };
        }
        let stored = match self {
            Self::Real(real) => Stored::Real(*real),
            Self::Integer(integer) => Stored::Integer(*integer),
            Self::Flag(flag) => Stored::Flag(*flag),
            Self::Text(text) => Stored::Text(text.clone()),
            Self::Vector(vector) => Stored::Vector(vector.to_vec()),
            Self::Matrix(matrix) => Stored::Matrix(matrix.shape().1, matrix.entries().into()),
            Self::Rotation(rotation) => Stored::Rotation(*rotation),
            Self::Pose(pose) => Stored::Pose(
                pose.iter().map(|(channel, value)| (channel.clone(), value)).collect(),
                pose.sources().into(),
            ),
            Self::Custom(custom) => Stored::Custom(custom.name().into(), custom.encode().ok_or_else(unwritable)?),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return deserializer.deserialize_any(Written);
        }
        Ok(match Stored::deserialize(deserializer)? {
            Stored::Real(real) => Self::Real(real),
            Stored::Integer(integer) => Self::Integer(integer),
            Stored::Flag(flag) => Self::Flag(flag),
            Stored::Text(text) => Self::Text(text),
            Stored::Vector(vector) => vector.to_value(),
            Stored::Matrix(columns, entries) => {
                Self::Matrix(Matrix::new(columns, entries).ok_or_else(|| de::Error::custom(RAGGED))?)
            }
            Stored::Rotation(rotation) => Self::Rotation(rotation),
            Stored::Pose(channels, sources) => Self::Pose(Pose::of_channels(channels, sources)),
            Stored::Custom(name, bytes) => Self::Custom(CustomValue::encoded(name, bytes)),
        })
    }
}

/// As the [`Value`] that holds it.
impl Serialize for Pose {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_value().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Pose {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer)?.get().ok_or_else(|| de::Error::custom("expected a pose"))
    }
}

impl Named {
    fn of_pose(pose: &Pose) -> Self {
        let vectors = |property| {
            pose.by_name(property).into_iter().map(|(joint, [x, y, z, _])| (joint.into(), [x, y, z])).collect()
        };
        let rotation = |(joint, wxyz): (&str, _)| (joint.into(), Value::Rotation(Rotation::from_unit(wxyz)));
        Self::Pose {
            rotations: pose.by_name(Property::Rotation).into_iter().map(rotation).collect(),
            positions: vectors(Property::Position),
            scales: vectors(Property::Scale),
            additive: pose.is_additive(),
        }
    }

    fn into_value<E: de::Error>(self) -> Result<Value, E> {
        let (rotation, fault) = match self {
            Self::Int(integer) => return Ok(Value::Integer(integer)),
            Self::Pose { rotations, positions, scales, additive } => {
                let channel = |joint: &str, property| PoseChannel::new(joint, property).additive(additive);
                let rotation = |(joint, value): (String, Value)| match value {
                    Value::Rotation(rotation) => Ok((channel(&joint, Property::Rotation), *rotation.wxyz())),
                    _ => Err(E::custom(format_args!(
                        "`{joint}` needs a rotation, like Rotation(axis: [1, 0, 0], angle: 0.5)"
                    ))),
                };
                let vectors = [(Property::Position, positions), (Property::Scale, scales)].into_iter().flat_map(
                    |(property, all)| {
                        all.into_iter().map(move |(joint, [x, y, z])| Ok((channel(&joint, property), [x, y, z, 0.0])))
                    },
                );
                return rotations.into_iter().map(rotation).chain(vectors).collect::<Result<_, _>>().map(Value::Pose);
            }
            Self::Rotation { axis, angle } => (Rotation::about(axis, angle), "a rotation's axis cannot be zero"),
            Self::Quat { w, x, y, z } => (Rotation::from_wxyz([w, x, y, z]), "a quaternion cannot be zero"),
        };
        Some(Value::Rotation(rotation)).filter(Value::is_finite).ok_or_else(|| E::custom(fault))
    }
}

impl Value {
    /// A vector of these reals, or a matrix of these vectors.
    pub(crate) fn of_list(elements: &[Self]) -> Result<Self, &'static str> {
        match elements.first().ok_or("a vector needs at least one component")? {
            Self::Real(_) => elements.iter().map(Self::get).collect::<Option<Vector>>().map(Self::Vector),
            _ if !elements.iter().all(|row| matches!(row, Self::Vector(_))) => None,
            _ => Matrix::from_rows(elements.iter().map(Self::components)).map(Self::Matrix),
        }
        .ok_or(RAGGED)
    }
}

struct Written;

impl<'de> Visitor<'de> for Written {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value, like 1.5, true, \"text\", [1, 2, 3], Int(3) or Rotation(axis: [0, 0, 1], angle: 1.2)")
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Flag(flag))
    }

    fn visit_f64<E>(self, real: f64) -> Result<Value, E> {
        Ok(Value::Real(real))
    }

    fn visit_i64<E>(self, real: i64) -> Result<Value, E> {
        Ok(Value::Real(real as f64))
    }

    fn visit_u64<E>(self, real: u64) -> Result<Value, E> {
        Ok(Value::Real(real as f64))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let elements = std::iter::from_fn(|| list.next_element::<Value>().transpose());
        Value::of_list(&elements.collect::<Result<Vec<_>, _>>()?).map_err(de::Error::custom)
    }

    fn visit_enum<A: EnumAccess<'de>>(self, named: A) -> Result<Value, A::Error> {
        Named::deserialize(EnumAccessDeserializer::new(named))?.into_value()
    }

    fn visit_map<A: MapAccess<'de>>(self, named: A) -> Result<Value, A::Error> {
        Named::deserialize(MapAccessDeserializer::new(named))?.into_value()
    }
}
