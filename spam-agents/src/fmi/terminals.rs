//! An FMU's variables as actuators.

use std::ops::Range;

use spam_core::{Data, Declare, Editor, Port, Terms, Value};

use super::clocks::Clock;
use super::parameters::StartValues;
use super::{Causality, Description, FmuError, FmuVariable, Scalar, Variability};

/// A variable under one of its names. Reals have one pin, and other types one for each element.
pub(super) struct Binding {
    pub(super) name: String,
    /// The variable's index in the description.
    pub(super) variable_index: usize,
    pub(super) reference: u32,
    /// The type that the C functions take.
    pub(super) carrier: Scalar,
    pub(super) variability: Variability,
    pub(super) is_negated: bool,
    pub(super) is_clocked: bool,
    /// Whether it is an input whose first values only the FMU knows.
    pub(super) is_resized: bool,
    pub(super) pins: Range<usize>,
    /// Whether it is an input or a parameter.
    pub(super) is_input: bool,
    /// Whether an output that is used follows it at once.
    pub(super) is_followed: bool,
    /// Whether it is an input that is compared with what the FMU has.
    pub(super) is_watched: bool,
    /// By pin.
    pub(super) declared: Vec<Value>,
}

/// One actuator.
pub(super) struct Pin {
    pub(super) port: Port<Value>,
    /// For an input: whether it is watched, or else [touched](Bindings::touched).
    pub(super) is_noted: bool,
    /// Whether the graph has given it a value since the start.
    pub(super) is_loaded: bool,
}

#[derive(Default)]
pub(super) struct Bindings {
    pub(super) all: Vec<Binding>,
    pub(super) pins: Vec<Pin>,
    /// The pins that are not watched and that the graph has loaded, so that no step looks through the others.
    pub(super) touched: Vec<usize>,
    pub(super) clocks: Vec<Clock>,
}

impl Bindings {
    /// An empty array gets no binding.
    pub(super) fn new(description: &Description, starts: &StartValues) -> Self {
        let mut this = Self::default();
        for (index, (variable, start)) in description
            .variables
            .iter()
            .zip(&starts.values)
            .enumerate()
            .filter(|(_, (it, _))| it.scalar != Scalar::Clock)
        {
            // An input has one steward whatever it is called, so that its writers meet there.
            let is_input = matches!(variable.causality, Causality::Input | Causality::Parameter);
            for name in variable.names().take(if is_input { 1 } else { usize::MAX }).filter(|_| !start.is_empty()) {
                let (first, declared) = (this.pins.len(), declared(variable, start));
                this.pins.extend(declared.iter().map(|value| Pin {
                    port: Port::new(value.clone()),
                    is_noted: false,
                    is_loaded: false,
                }));
                this.all.push(Binding {
                    name: name.into(),
                    variable_index: index,
                    reference: variable.reference,
                    carrier: variable.scalar.carrier(description.standard),
                    variability: variable.variability,
                    is_negated: variable.is_negated,
                    is_clocked: variable.is_clocked(),
                    is_resized: is_input && starts.resized.contains(&index),
                    pins: first..this.pins.len(),
                    is_input,
                    is_followed: false,
                    is_watched: false,
                    declared,
                });
            }
        }
        for (index, clock) in description
            .variables
            .iter()
            .enumerate()
            .filter(|(_, it)| it.scalar == Scalar::Clock && it.causality != Causality::Local)
        {
            let own = (0..this.all.len())
                .filter(|&it| description.variables[this.all[it].variable_index].clocks.contains(&index));
            let (inputs, outputs) = own.partition(|&it| this.all[it].is_input);
            this.clocks.push(Clock::new(clock, inputs, outputs));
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
        for (index, clock) in self.clocks.iter().enumerate() {
            clock.declare(d, move |agent| &mut of(agent).clocks[index]);
        }
        // A scene may record an array that has been resized to nothing.
        for (_, variable) in description
            .variables
            .iter()
            .enumerate()
            .filter(|(index, it)| it.scalar != Scalar::Clock && self.of_variable(*index).is_empty())
        {
            variable
                .names()
                .for_each(|name| _ = d.variable(variable.pattern(name).replace("[*]", "[]"), Vec::<f64>::new()));
        }
        let has_ports = description.takes_parts();
        for binding in &self.all {
            let variable = &description.variables[binding.variable_index];
            let followed =
                || self.followed(variable).filter(|_| feedthrough).flat_map(|it| self.all[it].actuators(description));
            for (name, pin) in binding.actuators(description).zip(binding.pins.clone()) {
                let element = name[binding.name.len()..].to_string();
                let aliases = variable.names().skip(1).filter(|_| binding.is_input).map(|it| format!("{it}{element}"));
                // Where a step has no use for a port, a plain field is quicker.
                let terms = match (binding.is_input, has_ports) {
                    _ if binding.is_resized => d.state(name, move |agent| of(agent).touch(pin)),
                    (true, true) => d.input(name, move |agent| of(agent).touch(pin)),
                    (true, false) => d.input(name, move |agent| &mut of(agent).touch(pin).value),
                    (false, true) => d.output(name, move |agent| &mut of(agent).pins[pin].port).follows(followed()),
                    (false, false) => {
                        d.output(name, move |agent| &mut of(agent).pins[pin].port.value).follows(followed())
                    }
                };
                let terms = if binding.is_resized { terms } else { terms.optional() }.aliases(aliases);
                describe(variable, if variable.causality == Causality::Output { terms.result() } else { terms });
            }
        }
    }

    /// The bindings of the inputs that a variable follows at once.
    pub(super) fn followed(&self, variable: &FmuVariable) -> impl Iterator<Item = usize> {
        variable.follows.iter().flat_map(move |&index| self.of_variable(index))
    }

    /// The bindings of the variable of this index.
    fn of_variable(&self, index: usize) -> Range<usize> {
        let from = |index| self.all.partition_point(|binding| binding.variable_index < index);
        from(index)..from(index + 1)
    }

    /// The port of an input that is about to be loaded.
    #[inline(always)]
    fn touch(&mut self, index: usize) -> &mut Port<Value> {
        #[cold]
        fn note(pin: &mut Pin, index: usize, touched: &mut Vec<usize>) {
            pin.is_noted = true;
            touched.push(index);
        }
        let pin = &mut self.pins[index];
        pin.is_loaded = true;
        if !pin.is_noted {
            note(pin, index, &mut self.touched);
        }
        &mut pin.port
    }

    /// The index of the binding that has this pin.
    pub(super) fn index_of(&self, pin: usize) -> usize {
        self.all.partition_point(|binding| binding.pins.end <= pin)
    }

    pub(super) fn of(&self, pin: usize) -> &Binding {
        &self.all[self.index_of(pin)]
    }

    /// The only port of a binding of reals.
    pub(super) fn port(&self, binding: usize) -> &Port<Value> {
        &self.pins[self.all[binding].pins.start].port
    }
}

impl Binding {
    /// The names of its pins.
    pub(super) fn actuators(&self, description: &Description) -> impl Iterator<Item = String> {
        let is_whole = self.carrier.is_real() || description.variables[self.variable_index].dimensions.is_empty();
        (0..self.pins.len())
            .map(move |index| if is_whole { self.name.clone() } else { format!("{}[{index}]", self.name) })
    }

    #[cold]
    pub(super) fn fault(&self, cause: impl std::fmt::Display) -> FmuError {
        FmuError::new(format_args!("`{}`: {cause}", self.name))
    }

    pub(super) fn is_continuous(&self) -> bool {
        self.carrier.is_real() && self.variability == Variability::Continuous
    }
}

#[inline(always)]
pub(super) fn are_equal(a: &Value, b: &Value) -> bool {
    if let (Value::Real(a), Value::Real(b)) = (a, b) { a == b } else { a == b }
}

/// A graph holds only finite values, but an FMU's start value may be infinite. The finite stand-in is never sent to the
/// FMU.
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
    if variable.scalar == Scalar::Enumeration && !variable.items.is_empty() {
        let choices = variable.items.iter().map(|(name, number)| (name.clone(), Value::Integer(*number)));
        terms = terms.editor(Editor::Choice(choices.collect()));
    }
    if variable.scalar == Scalar::UInt64 {
        terms.unsigned();
    } else if variable.is_continuous() {
        terms.continuous();
    } else {
        terms.held();
    }
}
