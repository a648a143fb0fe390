//! Values on their way to a page and back.

use serde_json::{Value as Json, json};
use spam_core::{Actuator, Data, Rotation, Type, Value};

use crate::report::printable;

/// Of a longer vector or text, a page gets only the beginning.
pub(super) const LONGEST_VECTOR: usize = 256;
const LONGEST_TEXT: usize = 4096;

/// An integer goes as its digits, and a rotation as its axis and then its angle.
pub(super) fn from_value(value: &Value, is_unsigned: bool) -> Json {
    match value {
        Value::Real(real) => json!(real),
        Value::Integer(bits) if is_unsigned => json!((*bits as u64).to_string()),
        Value::Integer(integer) => json!(integer.to_string()),
        Value::Flag(flag) => json!(flag),
        Value::Text(text) => json!(text.chars().take(LONGEST_TEXT).collect::<String>()),
        Value::Vector(vector) => json!(vector[..vector.len().min(LONGEST_VECTOR)]),
        Value::Rotation(turn) => json!([&turn.axis()[..], &[turn.angle()]].concat()),
        Value::Pose(pose) => json!(format!("a pose of {} channels", pose.values().len())),
        other => json!(printable(&other.to_string(), 200)),
    }
}

/// The opposite of [`of`].
pub(super) fn to_value(json: &Json, actuator: &Actuator) -> Result<Value, String> {
    let reals = || json.as_array()?.iter().map(Json::as_f64).collect::<Option<Vec<_>>>();
    let digits = || json.as_str().map_or_else(|| json.to_string(), |digits| digits.trim().into());
    let value = match actuator.ty() {
        Type::Real => json.as_f64().map(Value::Real),
        Type::Integer if actuator.is_unsigned() => digits().parse::<u64>().ok().map(|bits| Value::Integer(bits as i64)),
        Type::Integer => digits().parse().ok().map(Value::Integer),
        Type::Flag => json.as_bool().map(Value::Flag),
        Type::Text => json.as_str().map(|text| Value::Text(text.into())),
        Type::Vector(length) => reals().filter(|reals| reals.len() == *length).map(|reals| reals.to_value()),
        Type::Rotation => match reals().as_deref() {
            Some(&[x, y, z, angle]) => Some(Rotation::about([x, y, z], angle).to_value()),
            _ => None,
        },
        _ => None,
    };
    value
        .filter(Value::is_finite)
        .ok_or_else(|| format!("{} is not of type {}", printable(&json.to_string(), 60), actuator.ty()))
}
