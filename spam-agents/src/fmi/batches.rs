//! Values on their way between ports and the FMU, sorted by type.

use smallvec::SmallVec;
use spam_core::Value;

use super::Scalar;
use super::error::FmuResult;
use super::literal::{hex, unhex};
use super::native::{Batch, Instance};
use super::terminals::Bindings;

/// Bindings that are read together, again and again. Each batch has the pins that its elements go to.
#[derive(Default)]
pub(super) struct OutputBatches(SmallVec<[(Batch, SmallVec<[usize; 2]>); 1]>);

impl Batch {
    /// Makes room for a variable whose elements are like these.
    pub(super) fn add(&mut self, reference: u32, like: &[Value]) {
        self.references.push(reference);
        for value in like {
            match value {
                Value::Flag(_) | Value::Integer(_) => self.integers.push(0),
                Value::Text(_) => self.bytes.push(Vec::new()),
                reals => self.reals.extend_from_slice(reals.components()),
            }
        }
    }

    /// Says that the variable which was added last, and has one element, is minus what the FMU has.
    pub(super) fn negate_last(&mut self, is_negated: bool) {
        self.negated.extend(is_negated.then(|| self.references.len() - 1));
    }

    /// Adds a variable with these elements.
    pub(super) fn push(&mut self, reference: u32, values: &[Value]) -> Result<(), String> {
        let first = self.reals.len() + self.integers.len() + self.bytes.len();
        self.add(reference, values);
        values.iter().try_fold(first, |index, value| Ok(index + fill(self, index, value)?)).map(drop)
    }
}

/// Writes a value into a batch from the element `index` on. Returns how many elements it takes.
#[inline(always)]
pub(super) fn fill(batch: &mut Batch, index: usize, value: &Value) -> Result<usize, String> {
    let Value::Real(real) = value else { return fill_other(batch, index, value) };
    batch.reals[index] = *real;
    Ok(1)
}

#[inline(never)]
fn fill_other(batch: &mut Batch, index: usize, value: &Value) -> Result<usize, String> {
    match (value, batch.scalar) {
        (&Value::Flag(flag), _) => batch.integers[index] = flag.into(),
        (&Value::Integer(whole), scalar) => match scalar.bounds().filter(|_| scalar != Scalar::UInt64) {
            Some((least, greatest)) if !(least..=greatest).contains(&whole.into()) => {
                return Err(format!("{whole} does not fit {scalar:?}, which runs from {least} to {greatest}"));
            }
            _ => batch.integers[index] = whole,
        },
        (Value::Text(digits), Scalar::Binary) => batch.bytes[index] = unhex(digits)?,
        (Value::Text(text), _) if text.contains('\0') => return Err("a text for an FMU can have no zero byte".into()),
        (Value::Text(text), _) => text.as_bytes().clone_into(&mut batch.bytes[index]),
        (reals, _) => batch.reals[index..][..reals.components().len()].copy_from_slice(reals.components()),
    }
    Ok(value.components().len().max(1))
}

impl OutputBatches {
    pub(super) fn of(bindings: &Bindings, chosen: impl IntoIterator<Item = usize>) -> Self {
        let Self(mut batches) = Self::default();
        for binding in chosen.into_iter().map(|index| &bindings.all[index]) {
            let index = batches.iter().position(|(batch, _)| batch.scalar == binding.carrier).unwrap_or(batches.len());
            batches.extend((index == batches.len()).then(|| (Batch::new(binding.carrier), SmallVec::new())));
            let (batch, pins) = &mut batches[index];
            batch.add(binding.reference, &binding.declared);
            batch.negate_last(binding.is_negated);
            pins.extend(binding.pins.clone());
        }
        Self(batches)
    }

    /// Gets the values from the FMU, and stores them in their ports.
    #[inline(always)]
    pub(super) fn take(&mut self, instance: &Instance, bindings: &mut Bindings) -> FmuResult<()> {
        for (batch, pins) in &mut self.0 {
            instance.get(batch)?;
            let mut index = 0;
            for &pin in &*pins {
                index += match &mut bindings.pins[pin].port.value {
                    Value::Real(real) => {
                        *real = batch.reals[index];
                        1
                    }
                    other => take_other(batch, index, other),
                };
            }
        }
        Ok(())
    }
}

/// The opposite of [`fill_other`].
#[inline(never)]
fn take_other(batch: &Batch, index: usize, value: &mut Value) -> usize {
    let count = value.components().len();
    match value {
        Value::Flag(flag) => *flag = batch.integers[index] != 0,
        Value::Integer(whole) => *whole = batch.integers[index],
        Value::Text(text) if batch.scalar == Scalar::Binary => *text = hex(&batch.bytes[index]).into(),
        Value::Text(text) if text.as_bytes() == batch.bytes[index] => {}
        Value::Text(text) => *text = String::from_utf8_lossy(&batch.bytes[index]).into(),
        reals => reals.components_mut().copy_from_slice(&batch.reals[index..][..count]),
    }
    count.max(1)
}
