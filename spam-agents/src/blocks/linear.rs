//! Linear systems, by their matrices or by their transfer function.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use spam_core::{AgentError, AnyAgent, Constants, Data, Definition, Matrix, Period, Type, Value};

use crate::{AgentSpec, Equations};

const HIGHEST_ORDER: usize = 100;

/// `dx/dt = a x + b u` and `y = c x + d u`. With a `step`, the first gives `x` one step later.
///
/// `u` and `y` are reals where there is only one of them, and else vectors.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct StateSpace {
    a: Definition,
    b: Definition,
    c: Definition,
    #[serde(default)]
    d: Definition,
    #[serde(default)]
    start: Definition,
    step: Option<Period>,
    #[serde(default)]
    units: BTreeMap<String, String>,
}

/// A ratio of polynomials in `s`, or with a `step` in `z`, each by falling powers. It starts at rest.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct TransferFunction {
    numerator: Definition,
    denominator: Definition,
    step: Option<Period>,
    #[serde(default)]
    units: BTreeMap<String, String>,
}

impl StateSpace {
    /// One that is continuous, and starts at zero.
    pub fn new(a: Matrix, b: Matrix, c: Matrix, d: Matrix) -> Self {
        let ([a, b, c, d], (start, step, units)) = ([a, b, c, d].map(|it| it.to_value().into()), Default::default());
        Self { a, b, c, d, start, step, units }
    }

    /// Makes it discrete.
    pub fn step(self, step: Period) -> Self {
        Self { step: Some(step), ..self }
    }

    /// Fails for matrices that do not fit each other.
    pub fn into_agent(self) -> Result<AnyAgent, AgentError> {
        self.build(&Arc::default(), "")
    }
}

impl AgentSpec for StateSpace {
    fn build(self, constants: &Arc<Constants>, name: &str) -> Result<AnyAgent, AgentError> {
        let [a, b, c, d, start] = define(
            constants,
            name,
            [("a", self.a), ("b", self.b), ("c", self.c), ("d", self.d), ("start", self.start)],
        )?;
        let order = a.components().len().isqrt();
        let [inputs, outputs] = [&b, &c].map(|it| (it.components().len() / order).max(1));
        let [a, b, c] =
            [shaped("a", &a, order, order)?, shaped("b", &b, order, inputs)?, shaped("c", &c, outputs, order)?];
        let d = Some(d)
            .filter(|d| d.components().iter().any(|&it| it != 0.0))
            .map(|d| shaped("d", &d, outputs, inputs))
            .transpose()?;
        let start = if start == Value::Real(0.0) {
            vec![0.0; order]
        } else {
            shaped("start", &start, order, 1)?.entries().to_vec()
        };

        let (u, idle) = if inputs == 1 { ("[u]", Value::Real(0.0)) } else { ("u", Type::Vector(inputs).sample()) };
        // With no `d`, the output must not seem to follow the input at once.
        let y = if d.is_some() { format!("c * x + d * {u}") } else { "c * x".into() };
        let equations = [("a", a), ("b", b), ("c", c)]
            .into_iter()
            .chain(d.map(|d| ("d", d)))
            .fold(Equations::default(), |all, (name, it)| all.param(name, it));
        let equations = equations.input("u", idle).state("x", start, format!("a * x + b * {u}"));
        Ok(super::agent(
            equations.output("y", if outputs == 1 { format!("({y})[0]") } else { y }),
            self.step,
            &self.units,
        ))
    }
}

impl TransferFunction {
    /// One that is continuous.
    pub fn new(numerator: impl Into<Vec<f64>>, denominator: impl Into<Vec<f64>>) -> Self {
        let [numerator, denominator] = [numerator.into(), denominator.into()].map(|it| it.to_value().into());
        Self { numerator, denominator, step: None, units: BTreeMap::new() }
    }

    /// Makes it discrete.
    pub fn step(self, step: Period) -> Self {
        Self { step: Some(step), ..self }
    }

    /// Fails if the numerator's degree is above the denominator's.
    pub fn into_agent(self) -> Result<AnyAgent, AgentError> {
        self.build(&Arc::default(), "")
    }
}

impl AgentSpec for TransferFunction {
    /// In the controllable canonical form: each state is the rate, or the next value, of the one before.
    fn build(self, constants: &Arc<Constants>, name: &str) -> Result<AnyAgent, AgentError> {
        let [above, below] =
            define(constants, name, [("numerator", self.numerator), ("denominator", self.denominator)])?;
        let (above, below) = (by_rising_powers("numerator", &above)?, by_rising_powers("denominator", &below)?);
        let Some((&highest, lower)) = below.split_last() else {
            return Err(AgentError::parameter("denominator", "the denominator cannot be zero"));
        };
        let order = lower.len();
        if above.len() > below.len() {
            let remedy = if self.step.is_some() {
                "it would need future inputs"
            } else {
                "a derivative needs a filter, like `[0.01, 1]`"
            };
            return Err(AgentError::parameter(
                "numerator",
                format_args!("the numerator's degree is above the denominator's, {order}; {remedy}"),
            ));
        }
        let coefficient = |power: usize| above.get(power).map_or(0.0, |it| it / highest);
        let direct = coefficient(order);
        if order == 0 {
            let gain = Equations::default().param("gain", direct).input("u", 0.0).output("y", "gain * u");
            return Ok(super::agent(gain, self.step, &self.units));
        }
        let shifts = (0..(order - 1) * order).map(|entry| f64::from(entry % order == entry / order + 1));
        let a: Vec<_> = shifts.chain(lower.iter().map(|it| -it / highest)).collect();
        let b: Vec<_> = (1..=order).map(|state| f64::from(state == order)).collect();
        let c: Vec<_> =
            lower.iter().enumerate().map(|(power, it)| coefficient(power) - direct * it / highest).collect();
        let a = Matrix::new(order, a).expect("it is square").to_value();
        let [a, b, c, d] = [a, b.to_value(), c.to_value(), direct.to_value()].map(Definition::from);
        StateSpace { a, b, c, d, start: Definition::default(), step: self.step, units: self.units }
            .build(constants, name)
    }
}

/// The values of these fields of the agent of this `name`. Each is a real, a vector or a matrix.
fn define<const N: usize>(
    constants: &Constants,
    name: &str,
    fields: [(&str, Definition); N],
) -> Result<[Value; N], AgentError> {
    let mut values = [const { Value::Real(0.0) }; N];
    for (value, (field, definition)) in values.iter_mut().zip(fields) {
        let defined = constants.define(&[(field, &definition.numeric())], name);
        *value = defined.map_err(|faults| AgentError::parameter(field, &faults[0].1))?.remove(0);
        if !value.ty().is_linear() || value.components().is_empty() {
            return Err(AgentError::parameter(
                field,
                format_args!("`{field}` needs numbers, and is of type {}", value.ty()),
            ));
        }
    }
    Ok(values)
}

/// A list may stand for a matrix of one row or one column.
fn shaped(field: &str, value: &Value, rows: usize, columns: usize) -> Result<Matrix, AgentError> {
    let fits = match value {
        Value::Matrix(matrix) => matrix.shape() == (rows, columns),
        _ => rows.min(columns) == 1 && value.components().len() == rows * columns,
    };
    Matrix::new(columns, value.components().iter().copied()).filter(|_| fits).ok_or_else(|| {
        let wanted = if field == "a" { "square".into() } else { format!("{rows} by {columns}") };
        AgentError::parameter(field, format_args!("`{field}` must be {wanted}, and is a {}", value.ty()))
    })
}

/// Without leading zeros.
fn by_rising_powers(field: &str, value: &Value) -> Result<Vec<f64>, AgentError> {
    let mut coefficients: Vec<_> = value.components().iter().copied().skip_while(|&it| it == 0.0).collect();
    coefficients.reverse();
    match value {
        Value::Matrix(_) => {
            Err(AgentError::parameter(field, "it is one list of coefficients; for several inputs, use a `StateSpace`"))
        }
        _ if coefficients.len() > HIGHEST_ORDER + 1 => {
            Err(AgentError::parameter(field, format_args!("its degree can be {HIGHEST_ORDER} at most")))
        }
        _ => Ok(coefficients),
    }
}
