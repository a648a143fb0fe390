//! A constant gives each token or event one value.

use super::channel::Payload;
use super::rule::{At, Operands, Pulled, Rule, Typing};
use crate::error::AgentError;
use crate::value::{Type, Value, check};

#[derive(Clone)]
pub(crate) struct Constant(pub(crate) Value);

impl Rule for Constant {
    fn kind(&self) -> &'static str {
        "constant"
    }

    fn label(&self) -> String {
        self.0.to_string()
    }

    fn output(&self, typing: &Typing<'_>) -> Result<(Type, Payload), AgentError> {
        check(&self.0, &self.0.ty())?;
        Ok((self.0.ty(), if typing.widest() == Payload::Events { Payload::Events } else { Payload::Held }))
    }

    fn value(&self, _: &At<'_>, _: &mut dyn Operands) -> Pulled {
        Ok(Some(self.0.clone()))
    }
}
