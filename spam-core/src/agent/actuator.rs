//! What an agent says about each of its actuators.

use std::any::TypeId;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::Editor;
use crate::course::Curve;
use crate::storage::Shared;
use crate::transformer::Transformer;
use crate::value::{Type, Value};

/// Who gives an actuator its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// The graph writes it.
    Input,
    /// The agent does. Only an override can write it.
    Output,
    /// The graph while a writer is open, and the agent otherwise.
    State,
}

/// Where the value comes from while nobody writes it.
#[derive(Clone)]
pub(crate) enum Origin {
    /// The steward keeps or resets it.
    Steward,
    /// The agent's field, as its track recorded it.
    Track,
    Curve(Arc<dyn Curve>),
    /// A function of the actuators that it follows.
    Derived(Arc<dyn Transformer>),
}

/// Curves and functions are equal only to their clones.
impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Curve(this), Self::Curve(other)) => Arc::ptr_eq(this, other),
            (Self::Derived(this), Self::Derived(other)) => Arc::ptr_eq(this, other),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

/// A value, or a stream of events, that an agent has posted to the graph: its name, its type and its [`Terms`].
#[derive(Clone)]
pub struct Actuator {
    pub(crate) initial: Value,
    pub(crate) profile: Shared<Profile>,
}

/// The part of an actuator that equal agents share.
#[derive(Clone, PartialEq)]
pub(crate) struct Profile {
    pub(crate) origin: Origin,
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) ty: Type,
    pub(crate) has_field: bool,
    /// The type of the closure that gets the field, if it captures nothing. Equal types get the same field of the same type of agent.
    pub(crate) accessor: Option<TypeId>,
    pub(crate) events: bool,
    pub(crate) resets: bool,
    pub(crate) continuous: bool,
    pub(crate) is_held: bool,
    pub(crate) delayed: bool,
    prompt: bool,
    pub(crate) pulses: Pulses,
    pub(crate) is_optional: bool,
    /// Whether its agent gets the unresolved claims, and decides the value.
    pub(crate) is_proxy: bool,
    pub(crate) resolved_inside: bool,
    pub(crate) sample: Option<Value>,
    /// Positions among the agent's actuators.
    pub(crate) follows: Vec<usize>,
    pub(crate) aliases: Box<[String]>,
    pub(crate) unit: Option<String>,
    /// Whether it stands for a variable of a nested graph, and whether links pass a variable's value on with no unit.
    stands_for_variable: bool,
    pub(crate) is_passed_on_with_no_unit: bool,
    /// Whether its unit is that of a writer.
    pub(crate) has_inferred_unit: bool,
    pub(crate) radians: Radians,
    /// See [`Terms::written_inside`].
    pub(crate) is_written_inside: bool,
    about: Option<String>,
    range: Option<RangeInclusive<f64>>,
    editor: Option<Arc<Editor>>,
    nominal: Option<f64>,
    /// Whether its agent gets the derivatives of what is written.
    pub(crate) has_slopes: bool,
    is_unsigned: bool,
    is_result: bool,
    is_unrecorded: bool,
    /// See [`Terms::acts_at_once`].
    pub(crate) acts_at_once: bool,
    /// Whether it stands for an input of a nested simulation's system, which reacts to events even at a cycle's very end.
    pub(crate) reacts_inside: bool,
    /// Whether it stands for an actuator of a nested simulation that keeps its last write.
    pub(crate) keeps_inside: bool,
    /// See [`Terms::default_used_for`].
    pub(crate) default_used_for: Option<Box<str>>,
    /// Whether checkpoints know it by its first alias.
    former_name: Option<Box<str>>,
}

/// What an agent with a fixed step gets of the writes that jump between two of its steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Pulses {
    /// It samples its input, and that is its model.
    #[default]
    Missed,
    /// See [`Terms::latches`].
    Latched,
    /// See [`Terms::keeps_impulse`].
    Integrated,
}

/// Whether an agent takes an actuator for an angle in radians.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Radians {
    No,
    Possibly,
    Surely,
}

impl Actuator {
    pub(crate) fn new(name: String, role: Role, origin: Origin, initial: Value) -> Self {
        let profile = Profile {
            name,
            role,
            origin,
            ty: initial.ty(),
            has_field: false,
            accessor: None,
            events: false,
            resets: false,
            continuous: false,
            is_held: false,
            delayed: false,
            prompt: false,
            pulses: Pulses::Missed,
            is_optional: false,
            is_proxy: false,
            resolved_inside: false,
            sample: None,
            follows: Vec::new(),
            aliases: Box::default(),
            unit: None,
            about: None,
            range: None,
            editor: None,
            nominal: None,
            has_slopes: false,
            is_unsigned: false,
            is_result: false,
            is_unrecorded: false,
            acts_at_once: false,
            reacts_inside: false,
            keeps_inside: false,
            default_used_for: None,
            former_name: None,
            stands_for_variable: false,
            is_passed_on_with_no_unit: false,
            has_inferred_unit: false,
            radians: Radians::No,
            is_written_inside: false,
        };
        Self { initial, profile: profile.into() }
    }

    /// Its name within its agent.
    pub fn name(&self) -> &str {
        &self.profile.name
    }

    /// Who gives it its value.
    pub fn role(&self) -> Role {
        self.profile.role
    }

    /// The type of its value, or of its events' values.
    pub fn ty(&self) -> &Type {
        &self.profile.ty
    }

    /// Its declared value. For events, and for what is derived, it only shows the type.
    pub fn initial(&self) -> &Value {
        &self.initial
    }

    /// Whether it carries events. Read as a value, it gives their number in the last cycle.
    pub fn carries_events(&self) -> bool {
        self.profile.events
    }

    /// See [`Terms::unit`].
    pub fn unit(&self) -> Option<&str> {
        self.profile.unit.as_deref()
    }

    /// Whether it is, or stands for, a variable that links pass on in a graph in which it has no unit. They would convert if that
    /// graph [assumed](crate::Graph::assume_unit) one.
    pub fn is_passed_on_with_no_unit(&self) -> bool {
        self.profile.is_passed_on_with_no_unit
    }

    /// See [`Terms::about`].
    pub fn about(&self) -> Option<&str> {
        self.profile.about.as_deref()
    }

    /// See [`Terms::range`].
    pub fn range(&self) -> Option<RangeInclusive<f64>> {
        self.profile.range.clone()
    }

    /// See [`Terms::editor`].
    pub fn editor(&self) -> Option<&Editor> {
        self.profile.editor.as_deref()
    }

    /// See [`Terms::nominal`].
    pub fn nominal(&self) -> f64 {
        self.profile.nominal.unwrap_or(1.0)
    }

    pub(crate) fn declared_nominal(&self) -> Option<f64> {
        self.profile.nominal
    }

    /// See [`Terms::formerly`].
    pub(crate) fn stored_name(&self) -> &str {
        self.profile.former_name.as_deref().unwrap_or(&self.profile.name)
    }

    /// The other names by which links find it.
    pub(crate) fn other_names(&self) -> impl Iterator<Item = &str> {
        self.profile.aliases.iter().map(String::as_str).chain(self.profile.former_name.as_deref())
    }

    pub(crate) fn has_slopes(&self) -> bool {
        self.profile.has_slopes
    }

    /// See [`Terms::unsigned`].
    pub fn is_unsigned(&self) -> bool {
        self.profile.is_unsigned
    }

    pub(crate) fn origin(&self) -> &Origin {
        &self.profile.origin
    }

    pub(crate) fn has_field(&self) -> bool {
        self.profile.has_field
    }

    pub(crate) fn resets(&self) -> bool {
        self.profile.resets
    }

    pub(crate) fn is_continuous(&self) -> bool {
        self.profile.continuous
    }

    pub(crate) fn is_held(&self) -> bool {
        self.profile.is_held
    }

    pub(crate) fn is_delayed(&self) -> bool {
        self.profile.delayed
    }

    pub(crate) fn is_optional(&self) -> bool {
        self.profile.is_optional
    }

    /// Whether it gets its events [on time in a loop](Terms::prompt).
    pub fn is_prompt(&self) -> bool {
        self.profile.prompt
    }

    pub(crate) fn pulses(&self) -> Pulses {
        self.profile.pulses
    }

    pub(crate) fn is_proxy(&self) -> bool {
        self.profile.is_proxy
    }

    pub(crate) fn follows(&self) -> &[usize] {
        &self.profile.follows
    }

    /// Whether it is among its agent's results, unless it is an input: see [`Terms::result`].
    pub fn is_result(&self) -> bool {
        (!self.profile.is_optional || self.profile.is_result) && !self.profile.is_unrecorded
    }

    /// Whether it only keeps what is written, so that with no unit of its own it takes its writers'.
    pub(crate) fn is_variable(&self) -> bool {
        self.role() == Role::State && (*self.origin() == Origin::Steward || self.profile.stands_for_variable)
    }

    /// Whether the graph's writes reach a field of the agent.
    pub(crate) fn is_loaded(&self) -> bool {
        self.profile.has_field && self.profile.role != Role::Output
    }

    /// Whether the graph's writes can bring its agent a course that varies continuously.
    pub(crate) fn takes_course(&self) -> bool {
        self.is_loaded() && self.ty().is_continuous() && !self.carries_events()
    }

    /// Whether it is continuous with direct feedthrough, so it jumps only when an input does. Any other change at an
    /// instant is rounding.
    pub(crate) fn follows_smoothly(&self) -> bool {
        self.profile.continuous && !self.profile.follows.is_empty()
    }

    /// Whether a field of the agent gives its value or its events.
    pub(crate) fn is_tracked(&self) -> bool {
        matches!(self.profile.origin, Origin::Track)
    }
}

/// Further terms of an actuator that was just declared.
pub struct Terms<'a> {
    pub(super) actuator: &'a mut Profile,
    pub(super) follows: &'a mut Vec<String>,
}

impl Terms<'_> {
    /// Its unit, such as `rad` or `N*m`. An empty text is not a unit.
    pub fn unit(self, unit: impl Into<String>) -> Self {
        self.actuator.unit = Some(unit.into()).filter(|unit| !unit.is_empty());
        self
    }

    /// Further names by which the graph finds it. An alias that another actuator already has is ignored.
    pub fn aliases(self, names: impl IntoIterator<Item = String>) -> Self {
        self.actuator.aliases = names.into_iter().collect();
        self
    }

    /// The name that it has had before. Links still find it by that, and checkpoints from then still open.
    pub fn formerly(self, name: impl Into<String>) -> Self {
        self.actuator.former_name = Some(name.into().into());
        self
    }

    /// A line of help.
    pub fn about(self, text: impl Into<String>) -> Self {
        self.actuator.about = Some(text.into());
        self
    }

    /// Its usual range. This is a hint for editors, and never clamps.
    pub fn range(self, range: RangeInclusive<f64>) -> Self {
        self.actuator.range = Some(range);
        self
    }

    /// How a person is to edit it, if not as its type and its range suggest.
    pub fn editor(self, editor: Editor) -> Self {
        self.actuator.editor = Some(Arc::new(editor));
        self
    }

    /// Copies the unit, the nominal and all descriptive terms of `other`, which this actuator stands for.
    pub fn described_as(self, other: &Actuator) -> Self {
        let this = &mut *self.actuator;
        (this.unit, this.about, this.range) = (other.profile.unit.clone(), other.profile.about.clone(), other.range());
        (this.editor, this.nominal, this.is_unsigned) =
            (other.profile.editor.clone(), other.declared_nominal(), other.is_unsigned());
        (this.stands_for_variable, this.is_passed_on_with_no_unit) =
            (other.is_variable(), other.profile.is_passed_on_with_no_unit);
        (this.has_inferred_unit, this.radians) = (other.profile.has_inferred_unit, other.profile.radians);
        this.default_used_for.clone_from(&other.profile.default_used_for);
        self
    }

    /// The agent takes it for an angle in radians. If it has no unit, a link that would pass degrees unconverted is refused.
    pub fn angle(self) -> Self {
        self.actuator.radians = Radians::Surely;
        self
    }

    /// The agent works with angles in radians, and this may be one or its rate. Such a link then gets a warning.
    pub fn possible_angle(self) -> Self {
        self.actuator.radians = Radians::Possibly;
        self
    }

    /// Its usual size, against which tolerances are taken. Unless it is declared, it is 1 in a loop, and a state's comes from its history.
    pub fn nominal(self, nominal: f64) -> Self {
        self.actuator.nominal = Some(nominal);
        self
    }

    /// The agent's equations get the [slopes](super::Point::slopes) of what is written to this `Port<f64>`, as when an angle that is
    /// written decides a speed.
    pub fn with_slopes(self) -> Self {
        self.actuator.has_slopes = true;
        self
    }

    /// This integer's 64 bits stand for a number from 0 to 2⁶⁴ − 1, and are shown as that. To a formula, those from 2⁶³ on are negative.
    pub fn unsigned(self) -> Self {
        self.actuator.is_unsigned = true;
        self
    }

    /// Marks it as one of many, which costs nothing unless the graph [uses](super::Start::is_used) it.
    ///
    /// An output that is not used need not be kept up to date: [`Declare::on_demand`](super::Declare::on_demand) does
    /// that when the application reads it. An input need be loaded only when it changes, so the agent must leave its field alone.
    pub fn optional(self) -> Self {
        self.actuator.is_optional = true;
        self
    }

    /// Though it is [optional](Self::optional), it is one of the agent's results, which are
    /// [recorded by default](crate::Graph::record_outputs_by_default).
    pub fn result(self) -> Self {
        self.actuator.is_result = true;
        self
    }

    /// It is not [recorded by default](crate::Graph::record_outputs_by_default), since it repeats other outputs or only serves them.
    pub fn unrecorded(self) -> Self {
        self.actuator.is_unrecorded = true;
        self
    }

    /// While no writer is open, this input falls back to its declared value, as a force does.
    pub fn resets(self) -> Self {
        self.actuator.resets = true;
        self
    }

    /// For a fixed step: a value that comes and goes between two steps, as a quick click does, is held for the next step.
    pub fn latches(self) -> Self {
        self.actuator.pulses = Pulses::Latched;
        self
    }

    /// For a fixed step: where this input jumps inside a step, the next step makes up for what was missed. So a force gives its
    /// whole impulse, however brief it is. The input must be a real, a vector or a matrix.
    pub fn keeps_impulse(self) -> Self {
        self.actuator.pulses = Pulses::Integrated;
        self
    }

    /// Readers get straight lines between this output's steps, where they would get held values.
    pub fn continuous(self) -> Self {
        self.actuator.continuous = true;
        self
    }

    /// Readers get held values between this output's steps, though its field is a [`Port`](super::Port). For an input:
    /// the model takes it to be piecewise constant, so outside a loop no step is shortened to follow it.
    pub fn held(self) -> Self {
        self.actuator.is_held = true;
        self
    }

    /// Only the value at the start of each cycle passes, which breaks any loop through here.
    /// Events arrive in the next cycle, with their timestamps.
    pub fn delayed(self) -> Self {
        self.actuator.delayed = true;
        self
    }

    /// This input gets its events on time in a loop too, where others get theirs in the next cycle. For that the whole run is
    /// rewound, so every agent must be able to rewind.
    pub fn prompt(self) -> Self {
        self.actuator.prompt = true;
        self
    }

    /// This input's events make outputs [jump](super::Step::jump) at the start of the step that takes them. So a row at that
    /// instant counts them.
    pub fn acts_at_once(self) -> Self {
        self.actuator.acts_at_once = true;
        self
    }

    /// A value with this `name` has been computed from this input's default. A link that writes the input at the start is refused,
    /// since that value would ignore it.
    pub fn default_used_for(self, name: &str) -> Self {
        self.actuator.default_used_for = Some(name.into());
        self
    }

    /// The agent behind this [`Proxy`](super::Proxy) can resolve conflicts, so overlapping writers are not refused.
    pub fn resolved_inside(self) -> Self {
        self.actuator.resolved_inside = true;
        self
    }

    /// Links inside the agent bring this input events too, which the graph does not see. So reading it gets a warning.
    pub fn written_inside(self) -> Self {
        self.actuator.is_written_inside = true;
        self
    }

    /// The graph may write this curve or derived output, which then has its own value only while no writer is open.
    pub fn writable(self) -> Self {
        if matches!(self.actuator.origin, Origin::Curve(_) | Origin::Derived(_)) {
            self.actuator.role = Role::State;
        }
        self
    }

    /// These `Events<Value>` are of the type of `sample`. For a derived pose, it shows the joints, so that links can be checked.
    pub fn like(self, sample: Value) -> Self {
        self.actuator.sample = Some(sample);
        self
    }

    /// This output has direct feedthrough from these inputs: it follows them at once, with no state in between (the
    /// paper's §4.3). [`Declare::on_settle`](super::Declare::on_settle) must compute it.
    #[doc(alias = "direct feedthrough")]
    pub fn follows<S: Into<String>>(self, inputs: impl IntoIterator<Item = S>) -> Self {
        self.follows.extend(inputs.into_iter().map(Into::into));
        self
    }
}

impl fmt::Debug for Actuator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Actuator")
            .field("name", &self.name())
            .field("role", &self.role())
            .field("ty", self.ty())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Terms<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Terms").field("name", &self.actuator.name).finish_non_exhaustive()
    }
}
