//! Stateless computations on values.

use std::any::Any;
use std::marker::PhantomData;

use crate::error::{AgentError, guarded};
use crate::time::Time;
use crate::value::{Data, Type, Value, checked};

/// A pure function from values to a value (the paper's §3.5).
///
/// On held tokens it runs once per token. On a course it runs point by point, whenever and as
/// often as the course is read, so it must keep no state. [`Formula`](crate::Formula) is one, and
/// [`map_fn`] makes one from a closure.
pub trait Transformer: Any + Send + Sync + 'static {
    /// The type of the result for inputs of these types, or why they do not fit.
    fn output_type(&self, inputs: &[Type]) -> Result<Type, AgentError>;

    /// The result for one set of inputs.
    fn apply(&self, call: &Call<'_>) -> Result<Value, AgentError>;

    /// Whether the result depends on [`Call::time`].
    fn reads_time(&self) -> bool {
        false
    }

    /// Whether the result depends on [`Call::length`], so that it exists only over intervals.
    fn reads_length(&self) -> bool {
        false
    }

    /// Whether the result can jump while the inputs do not. Only a formula's jumps are located and marked, so readers search for these.
    fn switches(&self) -> bool {
        false
    }

    /// Whether the result never comes back to a value until an input jumps, as a count of the time does not. No change can be missed then.
    fn is_monotonic(&self) -> bool {
        false
    }

    /// A short label for drawings of the graph.
    fn describe(&self) -> String {
        "transformer".into()
    }
}

/// What a [`Transformer`] is applied to.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    inputs: &'a [Value],
    time: Time,
    length: Time,
}

impl<'a> Call<'a> {
    /// A call at `time`, within an interval of this `length`.
    pub fn new(inputs: &'a [Value], time: Time, length: Time) -> Self {
        Self { inputs, time, length }
    }

    /// The inputs, in the order in which the node names them.
    pub fn inputs(&self) -> &'a [Value] {
        self.inputs
    }

    /// One input as a `T`.
    pub fn get<T: Data>(&self, index: usize) -> Result<T, AgentError> {
        let wrong = || AgentError::new(format_args!("input {index} is not a `{}`", std::any::type_name::<T>()));
        self.inputs.get(index).and_then(Value::get).ok_or_else(wrong)
    }

    /// The start of the token's interval; on a course or an event, the instant that is read.
    pub fn time(&self) -> Time {
        self.time
    }

    /// The length of the token's interval.
    pub fn length(&self) -> Time {
        self.length
    }

    /// Applies `transformer`, and checks the result's type.
    pub(crate) fn run(&self, transformer: &dyn Transformer, ty: &Type) -> Result<Value, AgentError> {
        checked(guarded(|| transformer.apply(self))?, ty)
    }
}

/// A transformer of one input, from a closure.
///
/// ```
/// # use spam_core::{Link, map_fn};
/// let link = Link::new("sensor.reading", "alarm.on").map(map_fn(|reading: f64| reading > 80.0));
/// ```
pub fn map_fn<I, O>(function: impl Fn(I) -> O + Send + Sync + 'static) -> impl Transformer
where
    I: Data + Default,
    O: Data + Default,
{
    MapFn(function, PhantomData)
}

struct MapFn<F, I, O>(F, PhantomData<fn(I) -> O>);

impl<F, I, O> Transformer for MapFn<F, I, O>
where
    F: Fn(I) -> O + Send + Sync + 'static,
    I: Data + Default,
    O: Data + Default,
{
    fn output_type(&self, inputs: &[Type]) -> Result<Type, AgentError> {
        let wanted = I::default().to_value().ty();
        match inputs {
            [given] if *given == wanted || I::from_value(&given.sample()).is_some() => Ok(O::default().to_value().ty()),
            _ => Err(AgentError::new(format_args!("it takes one input, of type {wanted}"))),
        }
    }

    fn apply(&self, call: &Call<'_>) -> Result<Value, AgentError> {
        Ok(self.0(call.get(0)?).to_value())
    }
}
