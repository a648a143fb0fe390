//! Which inputs the FMU has yet to be told of.

use std::collections::BTreeMap;

use spam_core::Value;

use super::batches::Outbox;
use super::native::Instance;
use super::terminals::Terminals;
use super::xml::Outcome;
use super::{FmuError, Variability};

pub(super) struct Inputs {
    /// By port: what the FMU is known to have.
    pub(super) sent: Vec<Option<Value>>,
    /// By terminal: whether that has ever been other than its declared value.
    has_changed: Vec<bool>,
    /// By port, for those that have: that value.
    pub(super) declared: BTreeMap<usize, Value>,
    outbox: Outbox,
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
    /// For terminals that still have their declared values.
    pub(super) fn new(terminals: &Terminals) -> Self {
        let sent = terminals.ports.iter().map(|port| Some(port.value.clone())).collect();
        Self {
            sent,
            has_changed: vec![false; terminals.all.len()],
            declared: BTreeMap::new(),
            outbox: Outbox::default(),
        }
    }

    /// Leaves only those touched that have changed.
    #[inline]
    pub(super) fn changes(&mut self, terminals: &mut Terminals) -> Changes {
        let (Terminals { all, ports, touched }, mut changes) = (terminals, Changes::default());
        touched.retain(|&index| {
            let terminal = &mut all[index];
            terminal.is_touched =
                terminal.ports.clone().any(|port| self.sent[port].as_ref() != Some(&ports[port].value));
            if terminal.is_touched {
                changes.any = true;
                changes.discrete |= !terminal.is_continuous();
                changes.followed |= terminal.is_followed;
                self.note(index, terminal.ports.clone());
            }
            terminal.is_touched
        });
        changes
    }

    /// Sends the [`changes`](Self::changes).
    #[inline]
    pub(super) fn send(&mut self, instance: &Instance, terminals: &mut Terminals, is_initialised: bool) -> Outcome<()> {
        let Terminals { all, ports, touched } = terminals;
        if let Some(fixed) =
            touched.iter().map(|&it| &all[it]).find(|it| it.variability == Variability::Fixed && is_initialised)
        {
            return Err(FmuError::new(format_args!("`{}` is fixed, so it cannot change after the start", fixed.name)));
        }
        for &index in &*touched {
            let terminal = &all[index];
            let values = ports[terminal.ports.clone()].iter().map(|port| &port.value);
            self.outbox.add(&terminal.name, (terminal.carrier, terminal.reference), values)?;
        }
        for index in touched.drain(..) {
            all[index].is_touched = false;
            all[index].ports.clone().for_each(|port| self.sent[port] = Some(ports[port].value.clone()));
        }
        self.outbox.send(instance)
    }

    /// Has an input sent again, whatever its value.
    pub(super) fn forget(&mut self, terminals: &mut Terminals, index: usize) {
        let ports = terminals.all[index].ports.clone();
        self.note(index, ports.clone());
        terminals.touch(index, ports.start);
        self.sent[ports].fill(None);
    }

    /// To be called before anything changes what is `sent` of a terminal.
    #[inline]
    pub(super) fn note(&mut self, terminal: usize, ports: std::ops::Range<usize>) {
        if !std::mem::replace(&mut self.has_changed[terminal], true) {
            self.declared.extend(ports.filter_map(|port| Some((port, self.sent[port].clone()?))));
        }
    }
}
