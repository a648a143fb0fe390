//! A transformer node applies a pure function wherever all its inputs have a token.

use std::sync::Arc;

use super::channel::{Payload, next_shared};
use super::rule::{At, Firing, Operands, Pulled, Rule, Typing};
use crate::error::{AgentError, guarded};
use crate::transformer::{Call, Transformer};
use crate::value::Type;

#[derive(Clone)]
pub(crate) struct Transform(pub(crate) Arc<dyn Transformer>);

impl Rule for Transform {
    fn kind(&self) -> &'static str {
        "transformer"
    }

    fn label(&self) -> String {
        self.0.describe()
    }

    fn input_field(&self, index: usize) -> String {
        format!("inputs.{index}")
    }

    fn output(&self, typing: &Typing<'_>) -> Result<(Type, Payload), AgentError> {
        if typing.count(Payload::Events) > 1 {
            return Err(AgentError::new("only one of its inputs may carry events"));
        }
        let types: Vec<_> = typing.inputs.iter().map(|input| input.ty.clone()).collect();
        Ok((guarded(|| self.0.output_type(&types))?, typing.widest()))
    }

    fn is_instantaneous(&self, payload: Payload) -> bool {
        !self.0.reads_length() && (payload == Payload::Course || !self.0.reads_time())
    }

    fn fire(&self, firing: &mut Firing<'_, '_>) -> Result<(), AgentError> {
        let mut time = firing.cycle.start();
        while let Some(piece) = next_shared((0..firing.input_count).map(firing.channels), time) {
            firing.out.emit(piece);
            time = piece.end();
        }
        Ok(())
    }

    fn mark(&self, firing: &mut Firing<'_, '_>) {
        firing.pass_marks(0..firing.input_count);
        if self.0.reads_length() {
            firing.out.mark_edges(firing.cycle, true);
        }
    }

    fn value(&self, at: &At<'_>, operands: &mut dyn Operands) -> Pulled {
        let base = operands.stack().len();
        for index in 0..at.input_count {
            let value = operands.input(index, at.moment)?;
            operands.stack().extend(value);
        }
        let stack = operands.stack();
        let are_open = stack.len() - base == at.input_count;
        let result = are_open.then(|| Call::new(&stack[base..], at.time, at.length).run(&*self.0, at.ty));
        stack.truncate(base);
        result.transpose().map_err(|cause| cause.at(at.time))
    }
}
