//! One kind of avatar, compiled: its variables, its static behaviour tree at each level, and its senses.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};
use spam_core::sorting::CollectOrdered;
use spam_core::{Clock, Type, Value};

use super::code::{Code, CompiledAssignments, Scope};
use super::detail::Level;
use super::figure::Figure;
use super::flaws::Flaws;
use super::net::{ActionId, MANAGER, Net, Setup};
use crate::meld::cast::{self, Behaviour};
use crate::network::Frame;

/// The most nets that can be active in one avatar, and the most that a kind can have.
pub(crate) const MAX_ACTIVE: usize = 64;
const MAX_NETS: usize = 1000;

/// The signal that an avatar gives in every frame, if a sense listens to no other.
pub(crate) const PRESENCE: usize = u16::MAX as usize;

/// An avatar has actuators of these names besides its variables.
const RESERVED: [&str; 5] = ["frame", "digest", "level", "stage", "doing"];

#[derive(Debug)]
pub(crate) struct Kind {
    pub(crate) name: String,
    /// `random`, the pose, the inputs, the triggers, the senses, their sums and what its figure plays, in that order.
    pub(crate) body: Scope,
    pub(crate) pose: Range<usize>,
    /// With the triggers.
    pub(crate) inputs: Range<usize>,
    /// The triggers, the senses and their sums, which last for one frame.
    pub(crate) pulses: Range<usize>,
    /// The body's values, as they are sent.
    pub(crate) parts: Vec<Range<usize>>,
    pub(crate) position: Option<usize>,
    pub(crate) figure: Option<Figure>,
    /// Whether it gives the signal [`PRESENCE`].
    pub(crate) is_neighbour: bool,
    /// The names of its nets, in order.
    pub(crate) actions: Vec<String>,
    pub(crate) manager: ActionId,
    pub(crate) senses: Vec<Sense>,
    /// The first is full detail.
    pub(crate) levels: Vec<Level>,
    /// The paper's λ.
    pub(crate) switching: Frame,
}

/// Its code sees the body, and after that the other's pose.
#[derive(Debug)]
pub(crate) struct Sense {
    pub(crate) slot: usize,
    /// The other's kind, and the signal.
    pub(crate) source: (usize, usize),
    pub(crate) within: Option<f64>,
    pub(crate) when: Code,
    pub(crate) set: CompiledAssignments,
    pub(crate) sum: CompiledAssignments,
    pub(crate) is_confirmed: bool,
}

impl Kind {
    pub(super) fn compile(name: &str, kinds: &BTreeMap<String, Behaviour>, clock: Clock, flaws: &mut Flaws) -> Self {
        let (written, path, mut body) = (&kinds[name], format!("kinds.{name}"), Scope::new());
        let pose = body.add(&written.pose, true, &format!("{path}.pose"), flaws);
        let inputs = body.add(&written.inputs, false, &format!("{path}.inputs"), flaws);
        let lowered = Value::Flag(false);
        let triggers = body.add(
            written.triggers.iter().zip(std::iter::repeat(&lowered)),
            false,
            &format!("{path}.triggers"),
            flaws,
        );
        let senses =
            body.add(written.senses.keys().zip(std::iter::repeat(&lowered)), false, &format!("{path}.senses"), flaws);
        for (sense, written) in &written.senses {
            let scope = with_other(&body, kinds.get(written.of.as_deref().unwrap_or(name)), "", &mut Flaws::default());
            let zero = |term| scope.type_of(term).filter(Type::is_linear).unwrap_or(Type::Real).sample();
            let zeros: Vec<_> = written.sum.values().map(zero).collect();
            body.add(written.sum.keys().zip(&zeros), false, &format!("{path}.senses.{sense}.sum"), flaws);
        }
        let pulses = triggers.start..body.names.len();
        for name in body.names[..triggers.end].iter().filter(|name| RESERVED.contains(&name.as_str())) {
            flaws.refuse(
                format_args!("{path}.pose.{name}"),
                format_args!("every avatar has an actuator `{name}` already"),
            );
        }
        let position = written.position.as_ref().and_then(|name| {
            let slot =
                pose.start + flaws.find(format_args!("{path}.position"), "variable", name, written.pose.keys())?;
            let is_place = matches!(body.initial[slot].ty(), Type::Vector(2..));
            flaws.require(is_place, format_args!("{path}.position"), "it must be a vector of two or more");
            Some(slot)
        });
        let figure = written.figure.as_ref().and_then(|figure| {
            flaws.require(
                !body.names.iter().any(|name| name == "pose"),
                format_args!("{path}.pose.pose"),
                "a figure has an actuator `pose` already",
            );
            Figure::compile(
                figure,
                &mut body,
                ([pose.clone(), pose.start..inputs.end], position),
                &format!("{path}.figure"),
                flaws,
            )
        });
        let clips: Vec<_> = written.figure.iter().flat_map(|figure| figure.clips.keys().cloned()).collect();
        let listens = |(listener, kind): (&String, &Behaviour)| {
            kind.senses.values().any(|it| it.signal.is_none() && it.of.as_ref().unwrap_or(listener) == name)
        };
        let (actions, signals): (Vec<_>, _) = (written.nets.keys().cloned().collect(), signals_of(written));
        let manager = actions.iter().position(|name| name == MANAGER);
        flaws.require(manager.is_some(), format_args!("{path}.nets"), "one of the nets must be the `manager`");
        flaws.require(
            actions.len() <= MAX_NETS,
            format_args!("{path}.nets"),
            format_args!("there can be {MAX_NETS} at most"),
        );
        let levels = levels(
            &Setup { clock, body: &body, actions: &actions, signals: &signals, clips: &clips },
            written,
            &path,
            flaws,
        );
        let mut kind = Self {
            name: name.into(),
            inputs: inputs.start..triggers.end,
            parts: body.parts(&format!("{path}.pose"), flaws),
            is_neighbour: kinds.iter().any(listens),
            pulses,
            figure,
            manager: manager.unwrap_or(0),
            senses: Vec::new(),
            switching: written.switching.into(),
            body,
            pose,
            position,
            actions,
            levels,
        };
        let sense = |(slot, (name, sense))| kind.sense(slot, sense, kinds, &format!("{path}.senses.{name}"), flaws);
        kind.senses = senses.zip(&written.senses).filter_map(sense).collect();
        if manager.is_some() {
            kind.check_tree(&path, flaws);
        }
        kind
    }

    /// How many slots the body takes.
    pub(crate) fn width(&self) -> usize {
        self.body.names.len()
    }

    fn sense(
        &self,
        slot: usize,
        written: &cast::Sense,
        kinds: &BTreeMap<String, Behaviour>,
        path: &str,
        flaws: &mut Flaws,
    ) -> Option<Sense> {
        let of = written.of.as_ref().unwrap_or(&self.name);
        let (kind, other) = (flaws.find(format_args!("{path}.of"), "kind", of, kinds.keys())?, &kinds[of]);
        let find = |signal: &String| flaws.find(format_args!("{path}.signal"), "signal", signal, &signals_of(other));
        let signal = written.signal.as_ref().map_or(Some(PRESENCE), find)?;
        let can_measure = |within| within >= 0.0 && self.position.is_some() && other.position.is_some();
        let cause = "it must be zero or more, and both kinds must have a `position`";
        flaws.require(written.within.is_none_or(can_measure), format_args!("{path}.within"), cause);
        let scope = with_other(&self.body, Some(other), path, flaws);
        let when =
            scope.code(written.when.as_ref().unwrap_or(&true.into()), &Type::Flag, &format!("{path}.when"), flaws);
        let set = scope.assignments(&written.set, &format!("{path}.set"), flaws);
        let term = |(name, term): (&String, _)| {
            let slot = self.body.names.iter().rposition(|own| own == name)?;
            Some((
                slot,
                name.clone(),
                scope.code(term, &self.body.initial[slot].ty(), &format!("{path}.sum.{name}"), flaws),
            ))
        };
        let sum = CompiledAssignments(written.sum.iter().filter_map(term).collect());
        Some(Sense {
            slot,
            source: (kind, signal),
            within: written.within,
            when,
            set,
            sum,
            is_confirmed: written.confirmed,
        })
    }

    /// A net runs at most one instance of each sub-action. So if the static tree has no cycle, the dynamic tree is
    /// bounded.
    fn check_tree(&self, path: &str, flaws: &mut Flaws) {
        let (nets, mut tree) = (&self.levels[0].nets, DiGraph::<(), ()>::new());
        nets.iter().for_each(|_| _ = tree.add_node(()));
        for (action, net) in nets.iter().enumerate() {
            tree.extend_with_edges(net.sub_actions.iter().map(|&sub| (NodeIndex::new(action), NodeIndex::new(sub))));
        }
        let order = match toposort(&tree, None) {
            Ok(order) => order,
            Err(circle) => {
                let name = &self.actions[circle.node_id().index()];
                return flaws
                    .refuse(format_args!("{path}.nets.{name}"), format_args!("`{name}` is a sub-action of itself"));
            }
        };
        // By action: how many of its nets can be active.
        let mut counts = vec![0usize; nets.len()];
        counts[self.manager] = 1;
        for action in order.into_iter().map(NodeIndex::index) {
            nets[action].sub_actions.iter().for_each(|&sub| counts[sub] = counts[sub].saturating_add(counts[action]));
        }
        let is_small = counts.iter().fold(0usize, |sum, count| sum.saturating_add(*count)) <= MAX_ACTIVE;
        let cause = format_args!("the tree of actions and their sub-actions can have {MAX_ACTIVE} nets at most");
        flaws.require(is_small, format_args!("{path}.nets"), cause);
        for (name, _) in self.actions.iter().zip(counts).filter(|&(_, count)| count == 0) {
            flaws.warn(format_args!("{path}.nets.{name}"), format_args!("nothing starts the action `{name}`"));
        }
    }
}

/// A `body`, and after it the pose of an `other` avatar.
fn with_other(body: &Scope, other: Option<&Behaviour>, path: &str, flaws: &mut Flaws) -> Scope {
    let (pose, mut scope) = (other.into_iter().flat_map(|other| &other.pose), body.clone());
    let names: Vec<_> = pose.clone().map(|(name, _)| format!("other_{name}")).collect();
    scope.add(names.iter().zip(pose.map(|(_, first)| first)), false, path, flaws);
    scope
}

fn signals_of(written: &Behaviour) -> Vec<String> {
    let emitted = written.nets.values().flat_map(|net| net.nodes.values()).flat_map(|node| node.emit.iter().cloned());
    emitted.collect_ordered::<BTreeSet<_>>().into_iter().collect()
}

fn levels(setup: &Setup<'_>, written: &Behaviour, path: &str, flaws: &mut Flaws) -> Vec<Level> {
    let errors = flaws.errors();
    let net = |(name, net): (&String, &cast::PatNet)| {
        let path = format!("{path}.nets.{name}");
        flaws.require(net.down.is_none() && net.up.is_none(), &path, "only the nets of a coarser level are mapped");
        Net::compile(setup, net, &path, flaws)
    };
    let mut levels = vec![Level::full(written.nets.iter().map(net).collect())];
    // What is wrong at full detail would be wrong again in each mapping.
    if flaws.errors() == errors {
        for (index, level) in written.levels.iter().enumerate() {
            levels.push(Level::compile(setup, level, &levels, &format!("{path}.levels.{index}"), flaws));
        }
    }
    let coarser =
        written.levels.iter().enumerate().map(|(index, level)| (format!("{path}.levels.{index}"), &level.nets));
    for (path, nets) in [(path.to_string(), &written.nets)].into_iter().chain(coarser) {
        for (name, node) in nets.get(MANAGER).into_iter().flat_map(|manager| &manager.nodes) {
            let ends = matches!(node.next, cast::Next::End);
            flaws.require(!ends, format_args!("{path}.nets.{MANAGER}.nodes.{name}.next"), "the manager never ends");
        }
    }
    levels
}
