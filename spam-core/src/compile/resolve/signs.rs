//! Links between signed and unsigned integers of 64 bits. Both are carried as the bits of an `i64`.

use std::sync::Arc;

use crate::error::AgentError;
use crate::graph::Link;
use crate::node::{Op, Transform};
use crate::plan::Plan;
use crate::transformer::{Call, Transformer};
use crate::value::{Type, Value};

/// Passes the numbers that both kinds have.
struct CommonRange {
    is_from_unsigned: bool,
}

/// The node that keeps a number from wrapping round, if the link needs one. A map's result is signed.
pub(super) fn check(plan: &Plan, link: &Link) -> Option<Op> {
    let [from, to] = [&link.from, &link.to].map(|name| plan.find_actuator(name).map(|id| &plan.stewards[id].actuator));
    let (is_from_unsigned, to) = (from?.is_unsigned() && link.map.is_none(), to?);
    (is_from_unsigned != to.is_unsigned() && *to.ty() == Type::Integer)
        .then(|| Op::Transform(Transform(Arc::new(CommonRange { is_from_unsigned }))))
}

impl Transformer for CommonRange {
    fn output_type(&self, inputs: &[Type]) -> Result<Type, AgentError> {
        Ok(inputs[0].clone())
    }

    fn apply(&self, call: &Call<'_>) -> Result<Value, AgentError> {
        match call.inputs()[0] {
            Value::Integer(bits @ ..0) if self.is_from_unsigned => {
                Err(AgentError::new(format_args!("{} is too large for a signed integer", bits.cast_unsigned())))
            }
            Value::Integer(whole @ ..0) => {
                Err(AgentError::new(format_args!("{whole} is negative, and its reader is unsigned")))
            }
            ref value => Ok(value.clone()),
        }
    }

    fn describe(&self) -> String {
        "range check".into()
    }
}
