//! An FMU's variables as actuators.

use std::ops::Range;

use spam_core::{Data, Declare, Port, Terms, Value};

use super::{Causality, Description, FmuVariable, Scalar, Variability};

/// A variable under one of its names. Reals have one port, and other types one for each element.
pub(super) struct Terminal {
    pub(super) name: String,
    /// The variable's, in the description.
    pub(super) place: usize,
    pub(super) reference: u32,
    /// The type that the C functions take.
    pub(super) carrier: Scalar,
    pub(super) variability: Variability,
    pub(super) ports: Range<usize>,
    /// Whether it is an input or a parameter.
    pub(super) is_input: bool,
    /// Whether an output that is used follows it at once.
    pub(super) is_followed: bool,
    /// Whether it is among those that are [touched](Terminals::touched).
    pub(super) is_touched: bool,
}

#[derive(Default)]
pub(super) struct Terminals {
    pub(super) all: Vec<Terminal>,
    pub(super) ports: Vec<Port<Value>>,
    /// The inputs that the graph has loaded since they were last sent, so that no step looks through the others.
    pub(super) touched: Vec<usize>,
}

impl Terminals {
    /// `starts` has each variable's elements. An empty array gets no terminal.
    pub(super) fn new(description: &Description, starts: &[Vec<Value>]) -> Self {
        let mut this = Self::default();
        for (place, (variable, start)) in description.variables.iter().zip(starts).enumerate() {
            for name in variable.names().filter(|_| !start.is_empty()) {
                let first = this.ports.len();
                this.ports.extend(declared(variable, start).into_iter().map(Port::new));
                this.all.push(Terminal {
                    name: name.into(),
                    place,
                    reference: variable.reference,
                    carrier: variable.scalar.carrier(description.standard),
                    variability: variable.variability,
                    ports: first..this.ports.len(),
                    is_input: matches!(variable.causality, Causality::Input | Causality::Parameter),
                    is_followed: false,
                    is_touched: false,
                });
            }
        }
        this
    }

    /// Unless there is `feedthrough`, no output follows an input.
    pub(super) fn declare<A: 'static>(
        &self,
        description: &Description,
        feedthrough: bool,
        d: &mut Declare<A>,
        of: impl Fn(&mut A) -> &mut Self + Copy + Send + 'static,
    ) {
        for (index, terminal) in self.all.iter().enumerate() {
            let variable = &description.variables[terminal.place];
            let followed =
                || self.followed(variable).filter(|_| feedthrough).flat_map(|it| self.all[it].actuators(description));
            for (name, port) in terminal.actuators(description).zip(terminal.ports.clone()) {
                let terms = match terminal.is_input {
                    true => d.input(name, move |agent| of(agent).touch(index, port)),
                    false => d.output(name, move |agent| &mut of(agent).ports[port]).follows(followed()),
                };
                describe(variable, terms.optional());
            }
        }
    }

    /// The terminals of the inputs that a variable follows at once.
    pub(super) fn followed(&self, variable: &FmuVariable) -> impl Iterator<Item = usize> {
        let from = |place| self.all.partition_point(|terminal| terminal.place < place);
        variable.follows.iter().flat_map(move |&place| from(place)..from(place + 1))
    }

    #[inline]
    pub(super) fn touch(&mut self, terminal: usize, port: usize) -> &mut Port<Value> {
        if !std::mem::replace(&mut self.all[terminal].is_touched, true) {
            self.touched.push(terminal);
        }
        &mut self.ports[port]
    }

    /// The only port of a terminal of reals.
    pub(super) fn port(&self, terminal: usize) -> &Port<Value> {
        &self.ports[self.all[terminal].ports.start]
    }
}

impl Terminal {
    /// The names of its ports.
    pub(super) fn actuators(&self, description: &Description) -> impl Iterator<Item = String> {
        let is_whole = self.carrier.is_real() || description.variables[self.place].dimensions.is_empty();
        (0..self.ports.len())
            .map(move |index| if is_whole { self.name.clone() } else { format!("{}[{index}]", self.name) })
    }

    pub(super) fn is_continuous(&self) -> bool {
        self.carrier.is_real() && self.variability == Variability::Continuous
    }
}

/// A graph holds only finite values, but a limit may well be infinite. The FMU is not told of what stands for it.
fn declared(variable: &FmuVariable, elements: &[Value]) -> Vec<Value> {
    let finite = |real: &f64| if real.is_nan() { 0.0 } else { real.clamp(f64::MIN, f64::MAX) };
    let mut reals = elements.iter().flat_map(Value::components).map(finite);
    match variable.scalar.is_real() {
        true if variable.dimensions.is_empty() => vec![Value::Real(reals.next().unwrap_or_default())],
        true => vec![reals.collect::<Vec<_>>().to_value()],
        false => elements.to_vec(),
    }
}

fn describe(variable: &FmuVariable, mut terms: Terms<'_>) {
    terms = terms.unit(variable.unit.as_deref().unwrap_or_default()).nominal(variable.nominal.unwrap_or(1.0));
    if !variable.about.is_empty() {
        terms = terms.about(&variable.about);
    }
    if let Some((min, max)) = variable.range {
        terms = terms.range(min..=max);
    }
    if variable.scalar == Scalar::UInt64 {
        terms.unsigned();
    } else if !variable.is_continuous() {
        terms.stepped();
    }
}
