//! Values on their way between ports and the FMU, sorted by type.

use spam_core::Value;

use super::literal::{hex, unhex};
use super::native::{Batch, Instance};
use super::terminals::Terminals;
use super::xml::Outcome;
use super::{FmuError, Scalar};

/// Values to set. It is empty again once they are sent, and keeps its memory.
#[derive(Default)]
pub(super) struct Outbox(Vec<Batch>);

/// Terminals that are read together, again and again.
#[derive(Default)]
pub(super) struct Reading(Vec<(Batch, Vec<usize>)>);

impl Outbox {
    /// Adds a variable, whose elements are those of the `values`.
    #[inline]
    pub(super) fn add<'a>(
        &mut self,
        name: &str,
        (scalar, reference): (Scalar, u32),
        values: impl Iterator<Item = &'a Value>,
    ) -> Outcome<()> {
        let place = self.0.iter().position(|batch| batch.scalar == scalar).unwrap_or_else(|| {
            self.0.push(Batch::new(scalar));
            self.0.len() - 1
        });
        let batch = &mut self.0[place];
        batch.references.push(reference);
        for value in values {
            if let Err(cause) = push(batch, value) {
                self.0.clear();
                return Err(FmuError::new(format_args!("`{name}`: {cause}")));
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn send(&mut self, instance: &Instance) -> Outcome<()> {
        let mut outcome = Ok(());
        for batch in self.0.iter_mut().filter(|batch| !batch.references.is_empty()) {
            outcome = outcome.and_then(|()| instance.set(batch));
            batch.clear();
        }
        outcome
    }
}

#[inline]
fn push(batch: &mut Batch, value: &Value) -> Result<(), String> {
    match (value, batch.scalar) {
        (&Value::Real(real), _) => batch.reals.push(real),
        (&Value::Flag(flag), _) => batch.wholes.push(flag.into()),
        (&Value::Integer(whole), scalar) => match scalar.bounds().filter(|_| scalar != Scalar::UInt64) {
            Some((least, greatest)) if !(least..=greatest).contains(&whole.into()) => {
                return Err(format!("{whole} is no {scalar:?}, which runs from {least} to {greatest}"));
            }
            _ => batch.wholes.push(whole),
        },
        (Value::Text(digits), Scalar::Binary) => batch.bytes.push(unhex(digits)?),
        (Value::Text(text), _) => batch.bytes.push(text.as_bytes().into()),
        (reals, _) => batch.reals.extend(reals.components()),
    }
    Ok(())
}

impl Reading {
    pub(super) fn of(terminals: &Terminals, chosen: impl IntoIterator<Item = usize>) -> Self {
        let mut batches: Vec<(Batch, Vec<usize>)> = Vec::new();
        for terminal in chosen.into_iter().map(|index| &terminals.all[index]) {
            let place = batches.iter().position(|(batch, _)| batch.scalar == terminal.carrier).unwrap_or(batches.len());
            batches.extend((place == batches.len()).then(|| (Batch::new(terminal.carrier), Vec::new())));
            let (batch, ports) = &mut batches[place];
            batch.references.push(terminal.reference);
            ports.extend(terminal.ports.clone());
            for port in &terminals.ports[terminal.ports.clone()] {
                match &port.value {
                    Value::Flag(_) | Value::Integer(_) => batch.wholes.push(0),
                    Value::Text(_) => batch.bytes.push(Vec::new()),
                    reals => batch.reals.extend(reals.components()),
                }
            }
        }
        Self(batches)
    }

    /// Brings their ports up to date.
    #[inline]
    pub(super) fn take(&mut self, instance: &Instance, terminals: &mut Terminals) -> Outcome<()> {
        for (batch, ports) in &mut self.0 {
            instance.get(batch)?;
            let mut reals = batch.reals.iter();
            for (index, &port) in ports.iter().enumerate() {
                match &mut terminals.ports[port].value {
                    Value::Flag(flag) => *flag = batch.wholes[index] != 0,
                    Value::Integer(whole) => *whole = batch.wholes[index],
                    Value::Text(text) if batch.scalar == Scalar::Binary => *text = hex(&batch.bytes[index]).into(),
                    Value::Text(text) if text.as_bytes() == batch.bytes[index] => {}
                    Value::Text(text) => *text = String::from_utf8_lossy(&batch.bytes[index]).into(),
                    value => value.components_mut().iter_mut().zip(&mut reals).for_each(|(old, new)| *old = *new),
                }
            }
        }
        Ok(())
    }
}
