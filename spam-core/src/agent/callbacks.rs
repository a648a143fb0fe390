//! The code that an agent has handed over in its declaration.

use std::any::Any;

use smallvec::SmallVec;

use super::dynamics::Code;
use super::{Accessor, Reals, Start};
use crate::error::AgentError;
use crate::time::Time;

type Outcome<T = ()> = Result<T, AgentError>;
type Callback<A> = Box<dyn Fn(&mut A, Time) -> Outcome + Send>;
type Starter<A> = Box<dyn Fn(&mut A, &Start<'_>) -> Outcome + Send>;
type Fetcher<A> = Box<dyn Fn(&mut A, &str) -> Outcome + Send>;
/// From an agent to what it [offers](super::Declare::offer) as an `I`.
pub(super) type Offer<I> = Box<dyn Fn(&mut dyn Any) -> Option<&mut I> + Send>;
pub(super) type RealStepper<A> = fn(&mut A, &mut Reals<'_>) -> Outcome<bool>;
type OptionalAccessor<A> = Option<Box<dyn Accessor<A>>>;
type Rewinder<A> = Box<dyn Codec<A, Box<dyn Any + Send>, dyn Any>>;
type Saver<A> = Box<dyn Codec<A, Vec<u8>, [u8]>>;

pub(super) struct Callbacks<A> {
    /// By the actuator's position.
    pub(super) fields: SmallVec<[OptionalAccessor<A>; 2]>,
    pub(super) step_reals: Option<RealStepper<A>>,
    pub(super) hooks: Option<Box<Hooks<A>>>,
    codecs: Option<Box<Codecs<A>>>,
}

/// Which callbacks an agent has given.
pub(super) struct Provided {
    /// By [`Hook`](super::Hook).
    pub(super) hooks: [bool; 3],
    pub(super) fetches: bool,
    pub(super) rewinds: bool,
    pub(super) saves: bool,
    /// If its equations are code: how many switches they have, and how many of those are event indicators.
    pub(super) switch_counts: Option<(usize, usize)>,
}

/// What runs between steps.
pub(super) struct Hooks<A> {
    /// By [`Hook`](super::Hook).
    pub(super) timed: [Option<Callback<A>>; 3],
    pub(super) start: Option<Starter<A>>,
    pub(super) fetch: Option<Fetcher<A>>,
    /// Each is an [`Offer`].
    pub(super) offers: Vec<Box<dyn Any + Send>>,
    pub(super) equations: Option<Box<Code<A>>>,
}

/// How its state is captured for rewinding and for saving.
pub(super) struct Codecs<A> {
    pub(super) rewind: Option<Rewinder<A>>,
    /// Whether what that captures is a clone of the whole agent.
    pub(super) is_clone: bool,
    pub(super) save: Option<Saver<A>>,
}

/// Takes an agent's state out as an `Out`, perhaps reusing an old one, and puts it back from a borrowed `In`.
pub(super) trait Codec<A, Out, In: ?Sized>: Send {
    fn take(&self, agent: &mut A, old: Option<Out>) -> Outcome<Out>;
    fn put(&self, agent: &mut A, state: &In) -> Outcome;
}

impl<A, Out, In: ?Sized, Take, Put> Codec<A, Out, In> for (Take, Put)
where
    Take: Fn(&mut A, Option<Out>) -> Outcome<Out> + Send,
    Put: Fn(&mut A, &In) -> Outcome + Send,
{
    fn take(&self, agent: &mut A, old: Option<Out>) -> Outcome<Out> {
        self.0(agent, old)
    }

    fn put(&self, agent: &mut A, state: &In) -> Outcome {
        self.1(agent, state)
    }
}

impl<A> Default for Callbacks<A> {
    fn default() -> Self {
        Self { fields: SmallVec::new(), step_reals: None, hooks: None, codecs: None }
    }
}

impl<A> Callbacks<A> {
    #[inline(always)]
    pub(super) fn accessor(&self, position: usize) -> &dyn Accessor<A> {
        self.fields[position].as_deref().expect("the actuator has a field")
    }

    pub(super) fn provided(&self) -> Provided {
        Provided {
            hooks: self.hooks.as_ref().map(|it| it.timed.each_ref().map(Option::is_some)).unwrap_or_default(),
            fetches: self.hooks.as_ref().is_some_and(|it| it.fetch.is_some()),
            rewinds: self.rewinder().is_some(),
            saves: self.saver().is_some(),
            switch_counts: self.equations().map(Code::switch_counts),
        }
    }

    pub(super) fn hooks_mut(&mut self) -> &mut Hooks<A> {
        let none =
            || Hooks { timed: [None, None, None], start: None, fetch: None, offers: Vec::new(), equations: None };
        self.hooks.get_or_insert_with(|| Box::new(none()))
    }

    pub(super) fn codecs_mut(&mut self) -> &mut Codecs<A> {
        self.codecs.get_or_insert_with(|| Box::new(Codecs { rewind: None, is_clone: false, save: None }))
    }

    #[inline]
    pub(super) fn equations(&self) -> Option<&Code<A>> {
        self.hooks.as_ref()?.equations.as_deref()
    }

    pub(super) fn offers(&self) -> &[Box<dyn Any + Send>] {
        self.hooks.as_ref().map_or(&[], |hooks| &hooks.offers)
    }

    pub(super) fn rewinder(&self) -> Option<&Rewinder<A>> {
        self.codecs.as_ref()?.rewind.as_ref()
    }

    pub(super) fn rewinds_by_clone(&self) -> bool {
        self.codecs.as_ref().is_some_and(|codecs| codecs.is_clone)
    }

    pub(super) fn saver(&self) -> Option<&Saver<A>> {
        self.codecs.as_ref()?.save.as_ref()
    }
}
