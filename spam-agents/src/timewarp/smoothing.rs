//! Outputs that glide to where a warp has put the world, for displays.

use serde::{Deserialize, Serialize};
use spam_core::names::suggest;
use spam_core::{Declare, Handle, Simulation, Value};

use super::settings::TimewarpSettings;
use crate::mirror::Mirrors;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Smoothed {
    /// The position of the actuator in the world.
    place: usize,
    shown: Value,
    /// What was shown before the last warp, what that warp made of it, and how much of their difference is left.
    correction: (Value, Value, f64),
}

/// With the cause for each name that cannot be smoothed, by its index.
pub(super) fn select(settings: &TimewarpSettings, world: &Simulation) -> (Vec<Smoothed>, Vec<(usize, String)>) {
    let all: Vec<_> = world.actuators().filter_map(|handle| world.describe(handle).ok()).collect();
    let (mut smoothed, mut faults) = (Vec::new(), Vec::new());
    for (index, name) in settings.smooth.iter().enumerate() {
        match all.iter().position(|(own, _)| own == name).map(|place| (place, all[place].1)) {
            Some((place, actuator)) if actuator.ty().is_continuous() && !actuator.carries_events() => {
                let first = actuator.initial();
                smoothed.push(Smoothed {
                    place,
                    shown: first.clone(),
                    correction: (first.clone(), first.clone(), 0.0),
                });
            }
            Some(_) => faults.push((index, format!("`{name}` has no values between two others"))),
            None => {
                let help = suggest(name, all.iter().map(|(own, _)| *own)).unwrap_or_default();
                faults.push((index, format!("the world has no actuator `{name}`; {help}")));
            }
        }
    }
    (smoothed, faults)
}

impl Smoothed {
    pub(super) fn handle(&self, world: &Simulation) -> Option<Handle> {
        world.actuators().nth(self.place)
    }

    pub(super) fn declare<A: 'static>(
        &self,
        world: &Simulation,
        d: &mut Declare<A>,
        of: impl Fn(&mut A) -> &mut Self + Send + 'static,
    ) {
        if let Some((name, actuator)) = self.handle(world).and_then(|handle| world.describe(handle).ok()) {
            d.output(format!("smoothed.{name}"), move |it| &mut of(it).shown).described_as(actuator);
        }
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.place == other.place
    }

    /// A warp has led to this value.
    pub(super) fn correct(&mut self, value: Option<Value>) {
        if let Some(corrected) = value {
            self.correction = (self.shown.clone(), corrected, 1.0);
        }
    }

    /// Takes the world's new value, and keeps this `share` of what is left of the correction.
    pub(super) fn follow(&mut self, mirrors: &Mirrors, share: f64) {
        let (value, (before, after, left)) = (&mirrors.all[self.place].proxy.port.value, &mut self.correction);
        *left = Some(*left * share).filter(|&left| left > 1e-6).unwrap_or(0.0);
        self.shown = if *left == 0.0 { value.clone() } else { value.shifted([(&*before, *left), (&*after, -*left)]) };
    }
}
