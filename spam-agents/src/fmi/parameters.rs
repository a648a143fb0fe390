//! The values that variables start with, and the sizes of arrays.

use std::collections::BTreeMap;

use spam_core::names::suggest;
use spam_core::{AgentError, Value};

use super::literal::Spelling;
use super::{Description, Extent, FmuVariable, ParamValue};

/// All the variables together may have this many elements. Those of arrays of reals count a sixteenth.
const MAX_ELEMENTS: u64 = 1 << 21;

/// By a variable's index.
pub(super) struct StartValues {
    /// The elements that it starts with, or blanks.
    pub(super) values: Vec<Vec<Value>>,
    /// The indices of the variables that the user has set, in order.
    pub(super) given: Vec<usize>,
    /// The indices of the arrays whose start values only the FMU knows, since they have been resized.
    pub(super) resized: Vec<usize>,
}

impl StartValues {
    /// Fails with all that is wrong with the `params`, or else with the first fault of the description.
    pub(super) fn new(
        description: &Description,
        params: &BTreeMap<String, ParamValue>,
    ) -> Result<Self, Vec<AgentError>> {
        let (variables, indices) = (&description.variables, description.indices());
        let (mut given, mut faults) = (BTreeMap::new(), Vec::new());
        for (name, value) in params {
            let fault = match indices.get(name.as_str()) {
                None => {
                    let settable = variables.iter().filter(|it| it.is_settable()).flat_map(FmuVariable::names);
                    let help = suggest(name, settable).map(|help| format!("; {help}"));
                    format!("the FMU has no such variable{}", help.unwrap_or_default())
                }
                Some(&index) if !variables[index].is_settable() => "the FMU computes it, or it is constant".into(),
                Some(&index) => match given.insert(index, (name, value)) {
                    Some((other, _)) => format!("it is the same variable as `{other}`"),
                    None => continue,
                },
            };
            faults.push(AgentError::parameter(format!("params.{name}"), fault));
        }
        let blame = |index: usize, cause| match given.get(&index) {
            Some((name, _)) => AgentError::parameter(format!("params.{name}"), cause),
            None => AgentError::parameter("file", format_args!("its variable `{}`: {cause}", variables[index].name)),
        };
        let extent = |extent: &Extent| match *extent {
            Extent::Fixed(length) => Ok(length),
            Extent::Variable(index) => {
                let texts = given.get(&index).map_or(&variables[index].start, |(_, value)| &value.texts);
                match variables[index].elements(texts, Spelling::Number, 1).map_err(|cause| blame(index, cause))?[..] {
                    [Value::Integer(length)] => Ok(length as u64),
                    _ => Err(blame(index, "it is the length of an array, and no integer".into())),
                }
            }
        };
        let (mut values, mut resized, mut room) = (Vec::new(), Vec::new(), 16 * MAX_ELEMENTS);
        for (index, variable) in variables.iter().enumerate() {
            let length = variable.dimensions.iter().try_fold(1u64, |length, it| Ok(length.saturating_mul(extent(it)?)));
            let length = length.map_err(|fault| vec![fault])?;
            let left = room.checked_sub(length.saturating_mul(if variable.scalar.is_real() { 1 } else { 16 }));
            room = left.ok_or_else(|| vec![blame(index, format!("with {length} elements, it is too large"))])?;
            let elements = match given.get(&index) {
                Some((_, value)) => variable.elements(&value.texts, value.spelling, length as usize),
                None => {
                    let is_changed =
                        |extent: &Extent| matches!(extent, Extent::Variable(size) if given.contains_key(size));
                    resized.extend(
                        (variable.dimensions.iter().any(is_changed) && variable.start.len() != 1).then_some(index),
                    );
                    Ok(described(variable, length as usize))
                }
            };
            values.push(elements.unwrap_or_else(|cause| {
                faults.push(blame(index, cause));
                Vec::new()
            }));
        }
        if faults.is_empty() { Ok(Self { values, given: given.into_keys().collect(), resized }) } else { Err(faults) }
    }
}

/// The start values in the description. The FMU knows its own, so a value that does not fit, as after an array has been
/// resized, is replaced by a blank.
fn described(variable: &FmuVariable, length: usize) -> Vec<Value> {
    variable.elements(&variable.start, Spelling::Number, length).unwrap_or_else(|_| vec![variable.blank(); length])
}
