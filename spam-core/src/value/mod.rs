//! The values that channels carry, and their types.

mod check;
mod custom;
mod data;
mod distance;
mod matrix;
mod mix;
mod pose;
mod rotation;
mod serial;
mod vector;

use std::fmt;
use std::sync::Arc;

pub(crate) use check::{check, checked};
pub use custom::{Custom, CustomValue};
pub use data::Data;
pub use matrix::Matrix;
pub(crate) use mix::lerp;
pub use pose::{ChannelKey, Channels, Pose, PoseChannel, Property, RootSource};
pub(crate) use pose::{Layer, Mask, SingleJoint};
pub use rotation::Rotation;
pub use vector::Vector;

/// A value of any [`Type`].
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A real number.
    Real(f64),
    /// A whole number, with every digit kept.
    Integer(i64),
    /// True or false.
    Flag(bool),
    /// Text.
    Text(Arc<str>),
    /// A fixed number of reals.
    Vector(Vector),
    /// A rotation in space.
    Rotation(Rotation),
    /// A value of a user's own type.
    Custom(CustomValue),
    /// A fixed number of rows and columns of reals.
    Matrix(Matrix),
    /// The joints of a figure.
    Pose(Pose),
}

/// What an actuator or a channel carries. It is fixed when the graph is built.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    /// See [`Value::Real`].
    Real,
    /// See [`Value::Integer`].
    Integer,
    /// See [`Value::Flag`].
    Flag,
    /// See [`Value::Text`].
    Text,
    /// A vector of this length.
    Vector(usize),
    /// See [`Value::Rotation`].
    Rotation,
    /// The [`Custom`] type of this name.
    Custom(Arc<str>),
    /// A matrix with so many rows and columns.
    Matrix(u32, u32),
    /// A pose with any joints.
    Pose,
}

impl Value {
    /// Whether two values are equal, including the signs of their zeros, which may have different effects.
    #[inline]
    pub(crate) fn is_identical(&self, other: &Self) -> bool {
        fn of_any_type(a: &Value, b: &Value) -> bool {
            a == b
                && a.components().iter().zip(b.components()).all(|(a, b)| a.is_sign_negative() == b.is_sign_negative())
        }
        match (self, other) {
            (Self::Real(a), Self::Real(b)) => a.to_bits() == b.to_bits() && !a.is_nan(),
            _ => of_any_type(self, other),
        }
    }

    /// This value's type.
    pub fn ty(&self) -> Type {
        match self {
            Self::Real(_) => Type::Real,
            Self::Integer(_) => Type::Integer,
            Self::Flag(_) => Type::Flag,
            Self::Text(_) => Type::Text,
            Self::Vector(vector) => Type::Vector(vector.len()),
            Self::Matrix(matrix) => Type::Matrix(matrix.shape().0 as u32, matrix.shape().1 as u32),
            Self::Rotation(_) => Type::Rotation,
            Self::Pose(_) => Type::Pose,
            Self::Custom(custom) => Type::Custom(custom.name().into()),
        }
    }

    /// Whether this value is of type `ty`.
    pub fn is(&self, ty: &Type) -> bool {
        match (self, ty) {
            (Self::Custom(custom), Type::Custom(name)) => custom.name() == &**name,
            _ => self.ty() == *ty,
        }
    }

    /// This value as a `T`, if it is one.
    #[inline]
    pub fn get<T: Data>(&self) -> Option<T> {
        T::from_value(self)
    }

    /// The reals in a real, a vector, a matrix (row by row), a rotation (`w, x, y, z`) or a pose (four for each channel). Other values have none.
    #[inline]
    pub fn components(&self) -> &[f64] {
        match self {
            Self::Real(real) => std::slice::from_ref(real),
            Self::Vector(vector) => vector,
            Self::Matrix(matrix) => matrix.entries(),
            Self::Rotation(rotation) => rotation.wxyz(),
            Self::Pose(pose) => pose.values().as_flattened(),
            _ => &[],
        }
    }

    /// The reals in a real, a vector or a matrix.
    #[inline]
    pub fn components_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Real(real) => std::slice::from_mut(real),
            Self::Vector(vector) => vector,
            Self::Matrix(matrix) => matrix.entries_mut(),
            _ => &mut [],
        }
    }

    /// Whether no component is infinite or NaN.
    #[inline]
    pub fn is_finite(&self) -> bool {
        if let Self::Pose(pose) = self { pose.is_finite() } else { self.components().iter().all(|x| x.is_finite()) }
    }
}

/// Reals are by far the commonest, so they are copied with no call.
impl Clone for Value {
    #[inline(always)]
    fn clone(&self) -> Self {
        fn other(value: &Value) -> Value {
            match value {
                Value::Real(real) => Value::Real(*real),
                Value::Integer(integer) => Value::Integer(*integer),
                Value::Flag(flag) => Value::Flag(*flag),
                Value::Text(text) => Value::Text(text.clone()),
                Value::Vector(vector) => Value::Vector(vector.clone()),
                Value::Matrix(matrix) => Value::Matrix(matrix.clone()),
                Value::Rotation(rotation) => Value::Rotation(*rotation),
                Value::Pose(pose) => Value::Pose(pose.clone()),
                Value::Custom(custom) => Value::Custom(custom.clone()),
            }
        }
        if let Self::Real(real) = self { Self::Real(*real) } else { other(self) }
    }

    #[inline(always)]
    fn clone_from(&mut self, source: &Self) {
        match (self, source) {
            (Self::Real(old), Self::Real(new)) => *old = *new,
            (old, new) => *old = new.clone(),
        }
    }
}

/// The real zero.
impl Default for Value {
    fn default() -> Self {
        Self::Real(0.0)
    }
}

impl Type {
    /// Whether values can be interpolated: true of reals, vectors, matrices, rotations and poses.
    pub fn is_continuous(&self) -> bool {
        self.is_of_reals() || matches!(self, Self::Pose)
    }

    /// Whether values are a fixed number of reals: true of reals, vectors, matrices and rotations.
    pub fn is_of_reals(&self) -> bool {
        self.is_linear() || matches!(self, Self::Rotation)
    }

    /// Whether values can be added and scaled component by component: true of reals, vectors and matrices.
    pub fn is_linear(&self) -> bool {
        matches!(self, Self::Real | Self::Vector(_) | Self::Matrix(..))
    }

    /// The type of a rate of change, if a state of this type can have one. That of a rotation is an angular velocity.
    pub fn rate(&self) -> Option<Self> {
        if *self == Self::Rotation { Some(Self::Vector(3)) } else { self.is_linear().then(|| self.clone()) }
    }

    /// What the name of each component ends in, like `[0]` or `.w`. A value that is not made of several has one empty ending.
    pub fn suffixes(&self) -> Vec<String> {
        match *self {
            Self::Vector(length) => (0..length).map(|index| format!("[{index}]")).collect(),
            Self::Matrix(rows, columns) => {
                (0..rows).flat_map(|row| (0..columns).map(move |column| format!("[{row}][{column}]"))).collect()
            }
            Self::Rotation => [".w", ".x", ".y", ".z"].map(String::from).into(),
            _ => vec![String::new()],
        }
    }

    /// Some value of this type, for checks that only look at types.
    pub fn sample(&self) -> Value {
        match self {
            Self::Real => Value::Real(0.0),
            Self::Integer => Value::Integer(0),
            Self::Flag => Value::Flag(false),
            Self::Text => Value::Text("".into()),
            Self::Vector(length) => Value::Vector((0..*length).map(|_| 0.0).collect()),
            &Self::Matrix(rows, columns) => {
                let zeros = std::iter::repeat_n(0.0, rows as usize * columns as usize);
                Matrix::new(columns as usize, zeros).map(Value::Matrix).unwrap_or_default()
            }
            Self::Rotation => Value::Rotation(Rotation::IDENTITY),
            Self::Pose => Value::Pose(Pose::default()),
            Self::Custom(name) => Value::Custom(CustomValue::encoded(name.to_string(), Vec::new())),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Real => f.write_str("real"),
            Self::Integer => f.write_str("integer"),
            Self::Flag => f.write_str("flag"),
            Self::Text => f.write_str("text"),
            Self::Vector(length) => write!(f, "vector of {length}"),
            Self::Matrix(rows, columns) => write!(f, "matrix of {rows} by {columns}"),
            Self::Rotation => f.write_str("rotation"),
            Self::Pose => f.write_str("pose"),
            Self::Custom(name) => f.write_str(name),
        }
    }
}

/// As a scene writes it.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Real(real) => write!(f, "{real:?}"),
            Self::Integer(integer) => write!(f, "Int({integer})"),
            Self::Flag(flag) => write!(f, "{flag}"),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Vector(vector) => write!(f, "{vector:?}"),
            Self::Rotation(rotation) => {
                let [w, x, y, z] = rotation.wxyz();
                write!(f, "Quat(w: {w:?}, x: {x:?}, y: {y:?}, z: {z:?})")
            }
            Self::Matrix(matrix) => f.debug_list().entries(matrix.rows()).finish(),
            Self::Pose(pose) => write!(f, "{pose:?}"),
            Self::Custom(custom) => write!(f, "{custom:?}"),
        }
    }
}
