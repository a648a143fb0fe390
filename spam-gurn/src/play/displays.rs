//! Finding the agents that draw, in nested scenes and hosts' worlds too.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::Serialize;
use spam_agents::picture::{Model, Picture, Point};
use spam_agents::{DeadReckoning, Nested, Timewarp};
use spam_core::inspect::Outline;
use spam_core::{Simulation, Value};

use crate::display::{DisplayKind, Writes};

/// No more displays than this are shown with a picture of their own, and in the space that others share.
const MOST: [usize; 2] = [64, 2000];

pub(super) struct Display {
    /// The agents that it lies in, and last its own name.
    path: Vec<String>,
    kind: DisplayKind,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct Drawing {
    name: String,
    /// Which of the shared spaces it is in, if its picture is in one.
    space: String,
    /// None if the agent has panicked.
    picture: Option<Picture>,
}

impl Display {
    pub(super) fn all(simulation: &Simulation, kinds: &[DisplayKind]) -> Vec<Self> {
        let (mut all, mut counts) = (Self::find(simulation, kinds), [0; 2]);
        all.retain(|display| {
            let is_shared = usize::from(display.draw(simulation).picture.is_some_and(|picture| picture.is_shared()));
            counts[is_shared] += 1;
            counts[is_shared] <= MOST[is_shared]
        });
        all
    }

    fn find(simulation: &Simulation, kinds: &[DisplayKind]) -> Vec<Self> {
        let within = |name: &str| match (kinds.iter().find(|kind| (kind.is)(simulation, name)), inner(simulation, name))
        {
            (Some(&kind), _) => vec![Self { path: Vec::new(), kind }],
            (None, inner) => inner.map(|inner| Self::find(inner, kinds)).unwrap_or_default(),
        };
        let named = |name: &str, Self { path, kind }| Self { path: [vec![name.into()], path].concat(), kind };
        simulation
            .agents()
            .flat_map(|name| within(name).into_iter().map(move |it| named(name, it)))
            .take(MOST[0] + MOST[1])
            .collect()
    }

    /// The agent of the outermost scene that is this display, or holds it.
    pub(super) fn outermost(&self) -> &str {
        &self.path[0]
    }

    pub(super) fn draw(&self, simulation: &Simulation) -> Drawing {
        let picture = self.locate(simulation).and_then(|(locate, name)| catch_panic(|| (self.kind.draw)(locate, name)));
        // Each host has a space of its own for its world.
        let is_host = |agent: &&String| simulation.agent::<Nested>(agent).is_err() && self.path.len() > 1;
        Drawing {
            name: self.path.join("."),
            space: self.path.first().filter(is_host).cloned().unwrap_or_default(),
            picture,
        }
    }

    pub(super) fn models(&self, simulation: &Simulation) -> Vec<Model> {
        self.locate(simulation)
            .and_then(|(locate, name)| catch_panic(|| (self.kind.models)(locate, name)))
            .unwrap_or_default()
    }

    /// The overrides that hold a handle at a point. Where a link merely copies to an input, they go to its source.
    pub(super) fn drag(&self, simulation: &Simulation, outline: &Outline, handle: &str, at: Point) -> Writes {
        let Some((locate, name)) = self.locate(simulation) else { return Vec::new() };
        let (around, inside) = (&self.path[..self.path.len() - 1], (self.path.len() > 1).then(|| locate.outline()));
        let write = |(input, value): (String, Value)| {
            let source = source(inside.as_ref().unwrap_or(outline), format!("{name}.{input}"));
            ([around, &[source]].concat().join("."), value)
        };
        catch_panic(|| (self.kind.drag)(locate, name, handle, at)).unwrap_or_default().into_iter().map(write).collect()
    }

    fn locate<'a>(&'a self, simulation: &'a Simulation) -> Option<(&'a Simulation, &'a str)> {
        let (name, around) = self.path.split_last()?;
        Some((around.iter().try_fold(simulation, |outer, agent| inner(outer, agent))?, name))
    }
}

fn inner<'a>(simulation: &'a Simulation, agent: &str) -> Option<&'a Simulation> {
    let host =
        || simulation.agent(agent).map(Timewarp::world).or_else(|_| simulation.agent(agent).map(DeadReckoning::world));
    simulation.agent(agent).map(Nested::inner).or_else(|_| host()).ok()
}

/// What the only writer of an actuator copies to it, or else that actuator itself.
fn source(outline: &Outline, actuator: String) -> String {
    let copied = outline.stewards.iter().find(|steward| steward.name == actuator).and_then(|steward| {
        let &[sink] = &steward.writers[..] else { return None };
        let feeder = &outline.nodes[*outline.nodes[sink].inputs.first()?];
        feeder.reads.first().filter(|_| feeder.kind == "source")
    });
    copied.map_or(actuator, |&source| outline.stewards[source].name.clone())
}

fn catch_panic<T>(call: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(call)).ok().flatten()
}
