//! The kinds of field that can stand behind an actuator.

use std::any::Any;

use serde::{Deserialize, Serialize};

use crate::course::Event;
use crate::steward::Claim;
use crate::time::Time;
use crate::value::{Data, Value};

/// What can stand behind an actuator: any [`Data`], a [`Port`], [`Events`] or a [`Proxy`].
pub trait Field: Access {}

impl<T: Access> Field for T {}

/// The core's side of a field. It cannot be named outside, so it can change.
pub trait Access: Send + 'static {
    /// Copies the value out. For events, that is any value of their type.
    fn store(&self, slot: &mut Value);

    /// The value, if it is a real.
    fn real(&self) -> Option<f64> {
        None
    }

    /// Copies a value in. A state that nobody writes gets none.
    fn load(&mut self, value: Option<&Value>, written: bool);

    /// Tells the field its position among the agent's actuators.
    fn bind(&mut self, _position: usize) {}

    fn has_course(&self) -> bool {
        false
    }

    fn carries_events(&self) -> bool {
        false
    }

    fn takes_claims(&self) -> bool {
        false
    }

    /// The buffer for claims, if the field takes claims instead of a value.
    fn claims(&mut self) -> Option<&mut Vec<Claim>> {
        None
    }

    /// Replaces the events in the field.
    fn receive(&mut self, _events: &mut dyn Iterator<Item = Event>) {}

    /// Empties the field of its events.
    fn send(&mut self, _to: &mut dyn FnMut(Event)) {}
}

/// An actuator's position in its agent, and the slot of the direct block that holds its value.
#[derive(Clone, Copy)]
pub(crate) struct Binding {
    pub(crate) position: u32,
    pub(crate) slot: u32,
}

/// The most members of a direct block that make one [bundle](super::DirectStep::take_bundle).
pub(crate) const LARGEST_BUNDLE: usize = 64;

/// The bindings of one position in all members of a bundle.
#[derive(Clone)]
pub(crate) struct Column {
    pub(crate) position: u32,
    pub(crate) slots: Box<[u32]>,
}

/// By slot of a direct block: the values that inputs get, and whether a writer gives them.
#[derive(Clone, Copy)]
pub(crate) struct Slots<'a> {
    pub(crate) values: &'a [Value],
    pub(crate) is_written: &'a [bool],
}

/// Gets one of an agent's fields. It binds the field on every use, since the agent may have replaced it.
pub(super) trait Accessor<A>: Send {
    fn get<'a>(&self, agent: &'a mut A, position: usize) -> &'a mut dyn Access;
    fn load(&self, agent: &mut A, position: usize, value: Option<&Value>, written: bool);
    /// Says whether a real has been replaced with a finite one, so that no further check is needed.
    fn store(&self, agent: &mut A, position: usize, slot: &mut Value) -> bool;

    /// Loads from a direct block's array. A field that does not care whether it is written never looks that up.
    #[inline(always)]
    fn load_slot(&self, agent: &mut A, Binding { position, slot }: Binding, slots: &Slots<'_>) {
        let is_written = slots.is_written.get(slot as usize) == Some(&true);
        self.load(agent, position as usize, Some(&slots.values[slot as usize]), is_written);
    }

    /// [`load_slot`](Self::load_slot) for a whole bundle. Only an accessor that captures nothing serves other agents than its own.
    fn load_column(&self, agents: &mut [Option<&mut A>], column: &Column, slots: &Slots<'_>);
    /// [`store`](Self::store), likewise.
    fn store_column(&self, agents: &mut [Option<&mut A>], column: &Column, values: &mut [Value]) -> bool;
}

impl<A, F: Access, G: Fn(&mut A) -> &mut F + Send> Accessor<A> for G {
    fn get<'a>(&self, agent: &'a mut A, position: usize) -> &'a mut dyn Access {
        let field = self(agent);
        field.bind(position);
        field
    }

    #[inline(always)]
    fn load(&self, agent: &mut A, position: usize, value: Option<&Value>, written: bool) {
        let field = self(agent);
        field.bind(position);
        field.load(value, written);
    }

    #[inline(always)]
    fn store(&self, agent: &mut A, position: usize, slot: &mut Value) -> bool {
        let field = self(agent);
        field.bind(position);
        if let (Some(real), Value::Real(old)) = (field.real(), &mut *slot) {
            *old = real;
            return real.is_finite();
        }
        store_other(field, slot)
    }

    // The constant conditions keep these loops from being compiled for accessors that cannot use them.
    fn load_column(&self, agents: &mut [Option<&mut A>], column: &Column, slots: &Slots<'_>) {
        if const { size_of::<G>() == 0 } {
            for (agent, &slot) in agents.iter_mut().map_while(Option::as_deref_mut).zip(&column.slots) {
                self.load_slot(agent, Binding { position: column.position, slot }, slots);
            }
        }
    }

    fn store_column(&self, agents: &mut [Option<&mut A>], column: &Column, values: &mut [Value]) -> bool {
        let mut are_valid = true;
        if const { size_of::<G>() == 0 } {
            for (agent, &slot) in agents.iter_mut().map_while(Option::as_deref_mut).zip(&column.slots) {
                are_valid &= self.store(agent, column.position as usize, &mut values[slot as usize]);
            }
        }
        are_valid
    }
}

/// Out of line, so that storing a real needs no stack frame.
#[inline(never)]
fn store_other(field: &impl Access, slot: &mut Value) -> bool {
    field.store(slot);
    false
}

impl<T: Data> Access for T {
    #[inline(always)]
    fn store(&self, slot: &mut Value) {
        self.put(slot);
    }

    #[inline(always)]
    fn real(&self) -> Option<f64> {
        let any: &dyn Any = self;
        any.downcast_ref().copied().or_else(|| any.downcast_ref::<Value>()?.get())
    }

    #[inline(always)]
    fn load(&mut self, value: Option<&Value>, _: bool) {
        if let Some(value) = value {
            self.take(value);
        }
    }
}

/// A field whose course the agent reads or traces inside a step: see [`Step`](super::Step).
///
/// As an output it is [continuous](super::Terms::continuous) but for the jumps that the agent
/// reports. To serde it is just its value.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Port<T> {
    /// The value, as a plain field would hold it.
    pub value: T,
    #[serde(skip)]
    written: bool,
    #[serde(skip)]
    pub(super) position: Option<usize>,
}

impl<T> Port<T> {
    /// A port with this first value.
    pub const fn new(value: T) -> Self {
        Self { value, written: false, position: None }
    }

    /// Whether a writer is open, at the start of the step or at the settled instant.
    pub fn is_written(&self) -> bool {
        self.written
    }
}

impl<T: Data> Access for Port<T> {
    #[inline]
    fn store(&self, slot: &mut Value) {
        self.value.put(slot);
    }

    #[inline(always)]
    fn real(&self) -> Option<f64> {
        self.value.real()
    }

    #[inline]
    fn load(&mut self, value: Option<&Value>, written: bool) {
        self.value.load(value, written);
        self.written = written;
    }

    fn bind(&mut self, position: usize) {
        self.position = Some(position);
    }

    fn has_course(&self) -> bool {
        true
    }
}

/// A field of timestamped events.
///
/// As an input it holds, during each step, the events that happened by its start and were not
/// delivered before. Unless the agent has a fixed step, a step starts at each event.
/// As an output it takes events for any time; those of the future wait for their cycle.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Events<T>(Vec<Event<T>>);

impl<T> Events<T> {
    /// Sends an event.
    pub fn push(&mut self, time: Time, value: T) {
        self.0.push(Event { time, value });
    }

    /// The events, in order of time.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Event<T>> {
        self.0.iter()
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T> Default for Events<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Data + Default> Access for Events<T> {
    fn store(&self, slot: &mut Value) {
        T::default().put(slot);
    }

    fn load(&mut self, _: Option<&Value>, _: bool) {}

    fn carries_events(&self) -> bool {
        true
    }

    fn receive(&mut self, events: &mut dyn Iterator<Item = Event>) {
        self.0.clear();
        self.0.extend(events.filter_map(|Event { time, value }| Some(Event { time, value: value.get()? })));
    }

    fn send(&mut self, to: &mut dyn FnMut(Event)) {
        self.0.drain(..).for_each(|Event { time, value }| to(Event { time, value: value.to_value() }));
    }
}

/// A state that stands for an actuator inside the agent, which has a steward of its own.
///
/// The agent gets its writers' claims, to [forward](crate::Simulation::forward). Readers always get the agent's value.
#[derive(Clone, Debug, Default)]
pub struct Proxy {
    /// The value, which the agent keeps up to date.
    pub port: Port<Value>,
    claims: Vec<Claim>,
    has_new_claims: bool,
}

impl Proxy {
    /// A proxy with this first value.
    pub fn new(value: Value) -> Self {
        Self { port: Port::new(value), claims: Vec::new(), has_new_claims: false }
    }

    /// The writers that are open, at the start of the step or at the settled instant.
    pub fn claims(&self) -> &[Claim] {
        &self.claims
    }

    /// Like [`claims`](Self::claims), but only if the graph has delivered them since the last call. An
    /// [optional](super::Terms::optional) proxy that the graph does not use gets them only while an outside writer is
    /// open.
    pub fn new_claims(&mut self) -> Option<&[Claim]> {
        std::mem::take(&mut self.has_new_claims).then_some(&self.claims)
    }
}

impl Access for Proxy {
    fn store(&self, slot: &mut Value) {
        self.port.store(slot);
    }

    fn load(&mut self, _: Option<&Value>, _: bool) {}

    fn bind(&mut self, position: usize) {
        self.port.bind(position);
    }

    fn has_course(&self) -> bool {
        true
    }

    fn takes_claims(&self) -> bool {
        true
    }

    fn claims(&mut self) -> Option<&mut Vec<Claim>> {
        self.has_new_claims = true;
        Some(&mut self.claims)
    }
}
