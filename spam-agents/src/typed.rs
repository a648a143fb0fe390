//! Formulas and ranges in an agent's parameters, whose faults become the causes of refusals.

use spam_core::{Constants, Formula, Transformer, Type, Value};

/// Parses a formula of the variables `names`, and finds the type that it gives for values like `samples`.
pub(crate) fn typed_formula(
    text: &str,
    names: &[&str],
    samples: &[Value],
    constants: &Constants,
) -> Result<(Formula, Type), String> {
    let find = |name: &str| names.iter().position(|own| *own == name);
    let formula = Formula::parse_in(text, names, &find, constants).map_err(|error| error.with_help().to_string())?;
    let types: Vec<_> = samples.iter().map(Value::ty).collect();
    let ty = formula.output_type(&types).map_err(|cause| cause.to_string())?;
    Ok((formula, ty))
}

/// Returns the code if its type is the `wanted` type.
#[cfg(feature = "network")]
pub(crate) fn of_type<T>((code, ty): (T, Type), wanted: &Type) -> Result<T, String> {
    if ty == *wanted { Ok(code) } else { Err(format!("it gives type {ty}, and must give type {wanted}")) }
}

/// Why the pair is not a valid range, if it is not.
pub(crate) fn range_fault((low, high): (f64, f64)) -> Option<&'static str> {
    (!(low < high && (high - low).is_finite())).then_some("it must be a lower and then a higher number")
}
