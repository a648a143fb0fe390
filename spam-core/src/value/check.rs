//! The check on every value that enters the graph.

use super::{Type, Value};
use crate::error::AgentError;

/// Lets a value into the graph only if it is finite and of the type that was promised.
pub(crate) fn checked(value: Value, ty: &Type) -> Result<Value, AgentError> {
    check(&value, ty).map(|()| value)
}

/// Like [`checked`], for a borrowed value.
#[inline]
pub(crate) fn check(value: &Value, ty: &Type) -> Result<(), AgentError> {
    match (value, ty) {
        (Value::Real(real), Type::Real) if real.is_finite() => Ok(()),
        _ => check_any(value, ty),
    }
}

fn check_any(value: &Value, ty: &Type) -> Result<(), AgentError> {
    if !value.is(ty) {
        Err(AgentError::new(format_args!("its value is of type {}, not {ty}", value.ty())))
    } else if !value.is_finite() {
        Err(AgentError::new(format_args!("its value is not finite: {value}")))
    } else {
        Ok(())
    }
}
