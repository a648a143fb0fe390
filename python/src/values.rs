//! Values and times, to and from Python.

use numpy::{AllowTypeChange, PyArray1, PyArrayLikeDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString, PyTuple};
use spam_gurn::core::{Data, Matrix, Rotation, Time, Type, Value};

/// A vector, a rotation and a matrix are new arrays.
pub(crate) fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Real(real) => real.into_bound_py_any(py),
        Value::Integer(integer) => integer.into_bound_py_any(py),
        Value::Flag(flag) => flag.into_bound_py_any(py),
        Value::Text(text) => (**text).into_bound_py_any(py),
        Value::Vector(_) | Value::Rotation(_) => Ok(PyArray1::from_slice(py, value.components()).into_any()),
        Value::Matrix(matrix) => Ok(PyArray1::from_slice(py, matrix.entries()).reshape(matrix.shape())?.into_any()),
        _ => value.to_string().into_bound_py_any(py),
    }
}

/// The value of this type that an `object` stands for, if any.
pub(crate) fn converted(object: &Bound<'_, PyAny>, ty: &Type) -> Option<Value> {
    let value = match ty {
        Type::Real => object.extract().ok().map(Value::Real),
        Type::Integer => object.extract().ok().map(Value::Integer),
        Type::Flag => object.extract().ok().map(Value::Flag),
        Type::Text => object.extract::<String>().ok().map(|text| text.to_value()),
        Type::Rotation => array(object).as_ref().and_then(rotation),
        _ => array(object),
    };
    value.filter(|value| value.is(ty))
}

/// The same, with an error that names the object as `what`.
pub(crate) fn from_python(object: &Bound<'_, PyAny>, ty: &Type, what: &str) -> PyResult<Value> {
    converted(object, ty).ok_or_else(|| {
        let shown = object.repr().map(|it| it.to_string()).unwrap_or_default();
        PyTypeError::new_err(format!("`{what}` must be of type {ty}, and is {shown:.80}"))
    })
}

/// The same for an object that the package has given one of the exact types: a tuple stands for a rotation.
pub(crate) fn inferred(object: &Bound<'_, PyAny>, what: &str) -> PyResult<Value> {
    let ty = match object {
        _ if object.is_instance_of::<PyBool>() => Type::Flag,
        _ if object.is_instance_of::<PyInt>() => Type::Integer,
        _ if object.is_instance_of::<PyFloat>() => Type::Real,
        _ if object.is_instance_of::<PyString>() => Type::Text,
        _ if object.is_instance_of::<PyTuple>() => Type::Rotation,
        _ => array(object).map_or(Type::Real, |value| value.ty()),
    };
    from_python(object, &ty, what)
}

fn array(object: &Bound<'_, PyAny>) -> Option<Value> {
    let array: PyArrayLikeDyn<'_, f64, AllowTypeChange> = object.extract().ok()?;
    let view = array.as_array();
    match *array.shape() {
        [_] => Some(Value::Vector(view.iter().copied().collect())),
        [_, columns] => Some(Matrix::new(columns, view.iter().copied())?.to_value()),
        _ => None,
    }
}

fn rotation(value: &Value) -> Option<Value> {
    Some(Rotation::from_wxyz(value.components().try_into().ok()?).to_value())
}

/// By its shortest digits, as a scene's times are read, so that `100.7` is the instant that a scene means by that.
pub(crate) fn time(seconds: f64) -> PyResult<Time> {
    format!("{seconds:e}").parse().map_err(|_| PyValueError::new_err(format!("{seconds} s is not a time")))
}
