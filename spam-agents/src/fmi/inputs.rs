//! Keeping the FMU's inputs up to date.
//!
//! An input that a link writes is watched from the start, and any other from when it first changes. Unwatched inputs
//! cost nothing in a step.

use smallvec::SmallVec;
use spam_core::{Data, Value};

use super::batches::fill;
use super::error::FmuResult;
use super::native::{Batch, Instance, LocalCalls};
use super::terminals::{Binding, Bindings, are_equal};
use super::{FmuError, Scalar, Variability};

#[derive(Default)]
pub(super) struct Inputs {
    groups: SmallVec<[Group; 1]>,
    /// The changes that were last found, and have not been sent since.
    pub(super) pending: Changes,
}

/// Inputs of one type that can change at the same times. If one has changed, all are set in one call.
pub(super) struct Group {
    batch: Batch,
    variability: Variability,
    members: SmallVec<[Member; 1]>,
    /// Whether an output that is used follows one of them at once.
    pub(super) is_followed: bool,
    is_due: bool,
}

/// One watched actuator.
pub(super) struct Member {
    pub(super) pin: usize,
    /// What the FMU is known to have.
    pub(super) sent: Option<Value>,
    pub(super) declared: Value,
}

/// What there is to send.
#[derive(Clone, Copy, Default)]
pub(super) struct Changes {
    pub(super) any: bool,
    /// Whether a change is an event to the FMU.
    pub(super) discrete: bool,
    pub(super) followed: bool,
}

impl Inputs {
    /// Finds which groups are due.
    #[inline(always)]
    pub(super) fn changes(&mut self, bindings: &mut Bindings) -> Changes {
        if !bindings.touched.is_empty() {
            self.watch_touched(bindings);
        }
        let mut changes = Changes::default();
        for group in &mut self.groups {
            group.is_due = false;
            for Member { pin, sent, .. } in &group.members {
                group.is_due |= !sent.as_ref().is_some_and(|sent| are_equal(sent, &bindings.pins[*pin].port.value));
            }
            if group.is_due {
                changes.any = true;
                changes.discrete |= group.variability != Variability::Continuous;
                changes.followed |= group.is_followed;
            }
        }
        self.pending = changes;
        changes
    }

    /// Sends the [`changes`](Self::changes).
    #[inline(always)]
    pub(super) fn send(&mut self, instance: &Instance, bindings: &Bindings, is_initialised: bool) -> FmuResult<()> {
        for group in self.groups.as_mut_slice() {
            if !group.is_due {
                continue;
            }
            if group.variability == Variability::Fixed && is_initialised {
                return Err(group.refusal(bindings));
            }
            let mut index = 0;
            for member in &mut group.members {
                let value = &bindings.pins[member.pin].port.value;
                index += fill(&mut group.batch, index, value).map_err(|cause| bindings.of(member.pin).fault(cause))?;
                member.sent.get_or_insert_default().clone_from(value);
            }
            instance.set(&mut group.batch)?;
        }
        self.pending = Changes::default();
        Ok(())
    }

    /// Sends those of the changes that are no event.
    pub(super) fn send_continuous(&mut self, instance: &Instance, bindings: &Bindings) -> FmuResult<()> {
        let discrete = self.pending.discrete;
        self.groups.iter_mut().for_each(|group| group.is_due &= group.variability == Variability::Continuous);
        self.send(instance, bindings, true)?;
        self.pending.discrete = discrete;
        Ok(())
    }

    /// The group of all the watched inputs, if those are `count` continuous reals.
    #[inline(always)]
    pub(super) fn only_reals(&mut self, count: usize) -> Option<&mut Group> {
        let [group] = &mut self.groups[..] else { return None };
        let is_real = group.batch.scalar == Scalar::Float64 && group.batch.negated.is_empty();
        (is_real && group.variability == Variability::Continuous && group.members.len() == count).then_some(group)
    }

    /// Starts watching a binding, unless it is watched already or is sent at its clock's firings.
    pub(super) fn watch(&mut self, bindings: &mut Bindings, index: usize) {
        let binding = &mut bindings.all[index];
        if binding.is_clocked || binding.is_watched {
            return;
        }
        binding.is_watched = true;
        let group = self.group(binding);
        group.batch.add(binding.reference, &binding.declared);
        group.batch.negate_last(binding.is_negated);
        group.is_followed |= binding.is_followed;
        for (pin, declared) in binding.pins.clone().zip(&binding.declared) {
            bindings.pins[pin].is_noted = true;
            group.members.push(Member { pin, sent: Some(declared.clone()), declared: declared.clone() });
        }
    }

    /// Makes the pins for which `are_meant` holds be sent again, whatever their values.
    pub(super) fn forget(&mut self, are_meant: impl Fn(usize) -> bool) {
        self.members().filter(|member| are_meant(member.pin)).for_each(|member| member.sent = None);
    }

    pub(super) fn members(&mut self) -> impl Iterator<Item = &mut Member> {
        self.groups.iter_mut().flat_map(|group| &mut group.members)
    }

    #[cold]
    fn watch_touched(&mut self, bindings: &mut Bindings) {
        while let Some(pin) = bindings.touched.pop() {
            let (index, binding) = (bindings.index_of(pin), bindings.of(pin));
            if binding.is_watched || binding.declared[pin - binding.pins.start] != bindings.pins[pin].port.value {
                self.watch(bindings, index);
            } else {
                bindings.pins[pin].is_noted = false;
            }
        }
    }

    fn group(&mut self, binding: &Binding) -> &mut Group {
        let variability = match binding.variability {
            Variability::Continuous if !binding.is_continuous() => Variability::Discrete,
            variability => variability,
        };
        let index =
            self.groups.iter().position(|it| (it.batch.scalar, it.variability) == (binding.carrier, variability));
        let index = index.unwrap_or_else(|| {
            let batch = Batch::new(binding.carrier);
            self.groups.push(Group { batch, variability, members: SmallVec::new(), is_followed: false, is_due: false });
            self.groups.len() - 1
        });
        &mut self.groups[index]
    }
}

impl Group {
    /// Gives its pins these values.
    #[inline(always)]
    pub(super) fn load(&self, bindings: &mut Bindings, reals: &[f64]) {
        for (member, real) in self.members.iter().zip(reals) {
            real.put(&mut bindings.pins[member.pin].port.value);
        }
    }

    /// Sends these values, unless the FMU has them already. Returns whether it did.
    #[inline(always)]
    pub(super) fn send_reals(&mut self, calls: &LocalCalls<'_>, reals: &[f64]) -> FmuResult<bool> {
        let mut is_due = false;
        for (Member { sent, .. }, &real) in self.members.iter_mut().zip(reals) {
            match sent {
                Some(Value::Real(sent)) if *sent == real => {}
                Some(Value::Real(sent)) => (*sent, is_due) = (real, true),
                _ => (*sent, is_due) = (Some(Value::Real(real)), true),
            }
        }
        if is_due { calls.set(&self.batch.references, reals).map(|()| true) } else { Ok(false) }
    }

    #[cold]
    fn refusal(&self, bindings: &Bindings) -> FmuError {
        let changed = self.members.iter().find(|it| it.sent.as_ref() != Some(&bindings.pins[it.pin].port.value));
        bindings.of(changed.unwrap_or(&self.members[0]).pin).fault("it is fixed, so it cannot change after the start")
    }
}
