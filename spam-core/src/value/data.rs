//! Rust types that stand for values.

use super::{Custom, CustomValue, Matrix, Pose, Rotation, Value};

/// A Rust type that stands for a [`Value`].
///
/// | Rust | [`Type`](super::Type) |
/// |---|---|
/// | `f64` | real |
/// | `i64` | integer |
/// | `bool` | flag |
/// | `String` | text |
/// | `[f64; N]`, `Vec<f64>` | vector |
/// | [`Matrix`] | matrix |
/// | [`Rotation`] | rotation |
/// | [`Pose`] | pose |
/// | any [`Custom`] | its own |
/// | [`Value`] | that of the value it holds when the graph is built |
pub trait Data: Sized + Send + 'static {
    /// This as a value.
    fn to_value(&self) -> Value;

    /// The value as this type, if it is one.
    fn from_value(value: &Value) -> Option<Self>;

    /// Like [`to_value`](Self::to_value), for types that can avoid an allocation.
    fn put(&self, slot: &mut Value) {
        *slot = self.to_value();
    }

    /// Like [`from_value`](Self::from_value), for types that can avoid an allocation.
    fn take(&mut self, value: &Value) {
        if let Some(data) = Self::from_value(value) {
            *self = data;
        }
    }
}

/// Out of line, so that replacing a value of the same type stays in registers.
#[cold]
#[inline(never)]
fn replace(slot: &mut Value, data: impl Data) {
    *slot = data.to_value();
}

macro_rules! copied {
    ($($data:ty => $variant:ident),*) => {$(
        impl Data for $data {
            fn to_value(&self) -> Value {
                Value::$variant(*self)
            }
            #[inline]
            fn from_value(value: &Value) -> Option<Self> {
                if let Value::$variant(data) = value { Some(*data) } else { None }
            }
            #[inline]
            fn put(&self, slot: &mut Value) {
                if let Value::$variant(old) = slot { *old = *self } else { replace(slot, *self) }
            }
        }
    )*};
}

copied!(f64 => Real, i64 => Integer, bool => Flag, Rotation => Rotation);

impl Data for Value {
    fn to_value(&self) -> Value {
        self.clone()
    }
    fn from_value(value: &Value) -> Option<Self> {
        Some(value.clone())
    }
    #[inline]
    fn put(&self, slot: &mut Value) {
        slot.clone_from(self);
    }
    #[inline]
    fn take(&mut self, value: &Value) {
        self.clone_from(value);
    }
}

impl Data for String {
    fn to_value(&self) -> Value {
        Value::Text(self.as_str().into())
    }
    fn from_value(value: &Value) -> Option<Self> {
        if let Value::Text(text) = value { Some(text.to_string()) } else { None }
    }
    fn put(&self, slot: &mut Value) {
        if !matches!(slot, Value::Text(text) if **text == **self) {
            *slot = self.to_value();
        }
    }
    fn take(&mut self, value: &Value) {
        if let Value::Text(text) = value {
            (**text).clone_into(self);
        }
    }
}

impl<const N: usize> Data for [f64; N] {
    fn to_value(&self) -> Value {
        Value::Vector(self.iter().copied().collect())
    }
    fn from_value(value: &Value) -> Option<Self> {
        if let Value::Vector(vector) = value { (**vector).try_into().ok() } else { None }
    }
}

impl Data for Vec<f64> {
    fn to_value(&self) -> Value {
        Value::Vector(self.iter().copied().collect())
    }
    fn from_value(value: &Value) -> Option<Self> {
        if let Value::Vector(vector) = value { Some(vector.to_vec()) } else { None }
    }
    fn take(&mut self, value: &Value) {
        value.components().clone_into(self);
    }
}

impl Data for Matrix {
    fn to_value(&self) -> Value {
        Value::Matrix(self.clone())
    }
    fn from_value(value: &Value) -> Option<Self> {
        if let Value::Matrix(matrix) = value { Some(matrix.clone()) } else { None }
    }
}

impl Data for Pose {
    fn to_value(&self) -> Value {
        Value::Pose(self.clone())
    }
    fn from_value(value: &Value) -> Option<Self> {
        if let Value::Pose(pose) = value { Some(pose.clone()) } else { None }
    }
}

impl<T: Custom> Data for T {
    fn to_value(&self) -> Value {
        Value::Custom(CustomValue::new(self.clone()))
    }
    fn from_value(value: &Value) -> Option<Self> {
        if let Value::Custom(custom) = value { custom.get() } else { None }
    }
    fn put(&self, slot: &mut Value) {
        if !is(slot, self) {
            *slot = self.to_value();
        }
    }
    fn take(&mut self, value: &Value) {
        if !is(value, self)
            && let Some(data) = Self::from_value(value)
        {
            *self = data;
        }
    }
}

fn is<T: Custom>(value: &Value, data: &T) -> bool {
    matches!(value, Value::Custom(custom) if custom.borrow() == Some(data))
}
