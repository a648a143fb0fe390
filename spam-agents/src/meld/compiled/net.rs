//! A PaT-Net with all its names resolved.

use spam_core::sorting::SharedSort;
use spam_core::{Clock, Time, Type, Value};

use super::code::{Code, CompiledAssignments, Scope};
use super::flaws::Flaws;
use crate::meld::cast::{self, Lasts, Next, PatNet};
use crate::network::{Frame, frames};

/// A net's index among its kind's nets in order of name, and so the same at every level.
pub(crate) type ActionId = usize;

#[derive(Clone, Debug)]
pub(crate) struct Net {
    /// Its avatar's variables, and then its own.
    pub(super) scope: Scope,
    pub(crate) locals: Vec<Value>,
    pub(crate) first: usize,
    /// In order of name.
    pub(crate) nodes: Vec<Node>,
    pub(crate) monitors: Vec<Monitor>,
    /// What it can start: its branches in the static behaviour tree, in order.
    pub(crate) sub_actions: Vec<ActionId>,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) name: String,
    pub(crate) enter: CompiledAssignments,
    pub(crate) each: CompiledAssignments,
    pub(crate) emit: Vec<usize>,
    pub(crate) start: Vec<ActionId>,
    pub(crate) stop: Vec<ActionId>,
    pub(crate) wait: Vec<ActionId>,
    /// The clip to play, and the seconds of its fade.
    pub(crate) play: Option<(usize, f64)>,
    pub(crate) lasts: Frame,
    /// Where that is a formula: its assignment to the net's variable [`LASTS`].
    pub(crate) lasts_for: CompiledAssignments,
    pub(crate) transition: Transition,
}

#[derive(Clone, Debug)]
pub(crate) enum Transition {
    End,
    /// Each node with the cumulative chance up to it. With only one node, no random number is drawn.
    Chance(Vec<(f64, usize)>),
    First(Vec<(Code, usize)>),
}

#[derive(Clone, Debug)]
pub(crate) struct Monitor {
    pub(crate) when: Code,
    pub(crate) at: Vec<usize>,
    pub(crate) set: CompiledAssignments,
    pub(crate) to: Option<usize>,
}

/// What the nets of one kind of avatar have in common.
pub(super) struct Setup<'a> {
    pub(super) clock: Clock,
    pub(super) body: &'a Scope,
    pub(super) actions: &'a [String],
    pub(super) signals: &'a [String],
    pub(super) clips: &'a [String],
}

struct Compiler<'a> {
    setup: &'a Setup<'a>,
    written: &'a PatNet,
    scope: Scope,
    flaws: &'a mut Flaws,
}

pub(crate) const MANAGER: &str = "manager";
/// The variable in which a net keeps the seconds that a formula has given its node.
pub(super) const LASTS: &str = "(lasts)";
const FADE: f64 = 0.2;

impl Net {
    pub(super) fn compile(setup: &Setup<'_>, written: &PatNet, path: &str, flaws: &mut Flaws) -> Self {
        let errors = flaws.errors();
        let mut variables = written.variables.clone();
        if written.nodes.values().any(|node| matches!(node.lasts, Lasts::Seconds(_))) {
            variables.insert(LASTS.into(), Value::default());
        }
        let scope = setup.body.with(&variables, &format!("{path}.variables"), flaws);
        let mut compiler = Compiler { setup, written, scope, flaws };
        let first = match &written.first {
            Some(name) => compiler.node_id(format!("{path}.first"), name),
            None => {
                let cause = "it must have one node, or say which is `first`";
                compiler.flaws.require(written.nodes.len() == 1, path, cause);
                0
            }
        };
        let nodes = written.nodes.iter().map(|(name, node)| compiler.node(name, node, &format!("{path}.nodes.{name}")));
        let nodes: Vec<_> = nodes.collect();
        let monitors = written.monitors.iter().enumerate();
        let monitors = monitors.map(|(index, it)| compiler.monitor(it, &format!("{path}.monitors.{index}"))).collect();
        let mut sub_actions: Vec<_> = nodes.iter().flat_map(|node| &node.start).copied().collect();
        sub_actions.shared_sort();
        sub_actions.dedup();
        let locals = variables.into_values().collect();
        let net = Self { scope: compiler.scope, locals, first, nodes, monitors, sub_actions };
        if flaws.errors() == errors {
            net.check(setup, path, flaws);
        }
        net
    }

    /// The cost of a frame at the net's most expensive node.
    pub(super) fn weight(&self) -> usize {
        let conditions = |node: &Node| match &node.transition {
            Transition::First(branches) => branches.iter().map(|(when, _)| when.weight).sum(),
            _ => 0,
        };
        let costliest = self.nodes.iter().map(|node| node.each.weight() + conditions(node)).max();
        costliest.unwrap_or(0) + self.monitors.iter().map(|monitor| monitor.when.weight).sum::<usize>()
    }

    fn check(&self, setup: &Setup<'_>, path: &str, flaws: &mut Flaws) {
        let (mut is_reached, mut unvisited) = (vec![false; self.nodes.len()], vec![self.first]);
        while let Some(id) = unvisited.pop() {
            if std::mem::replace(&mut is_reached[id], true) {
                continue;
            }
            match &self.nodes[id].transition {
                Transition::End => {}
                Transition::Chance(branches) => unvisited.extend(branches.iter().map(|(_, to)| to)),
                Transition::First(branches) => unvisited.extend(branches.iter().map(|(_, to)| to)),
            }
            unvisited.extend(self.monitors.iter().filter(|it| it.watches(id)).filter_map(|monitor| monitor.to));
        }
        for (Node { name, stop, wait, .. }, is_reached) in self.nodes.iter().zip(is_reached) {
            if !is_reached {
                flaws.warn(format_args!("{path}.nodes.{name}"), format_args!("nothing leads to the node `{name}`"));
            }
            for (field, actions) in [("stop", stop), ("wait", wait)] {
                for action in actions.iter().filter(|action| !self.sub_actions.contains(action)) {
                    let cause = format_args!("this net never starts `{}`", setup.actions[*action]);
                    flaws.refuse(format_args!("{path}.nodes.{name}.{field}"), cause);
                }
            }
        }
    }
}

impl Monitor {
    pub(crate) fn watches(&self, node: usize) -> bool {
        self.at.is_empty() || self.at.contains(&node)
    }
}

impl Compiler<'_> {
    fn node_id(&mut self, path: String, name: &str) -> usize {
        self.flaws.find(path, "node", name, self.written.nodes.keys()).unwrap_or(0)
    }

    fn actions(&mut self, path: &str, field: &str, names: &[String]) -> Vec<ActionId> {
        let find = |(index, name): (_, &String)| {
            let path = format!("{path}.{field}.{index}");
            self.flaws.require(name != MANAGER, &path, "the manager is not an action");
            self.flaws.find(path, "action", name, self.setup.actions)
        };
        names.iter().enumerate().filter_map(find).collect()
    }

    fn node(&mut self, name: &str, written: &cast::NetNode, path: &str) -> Node {
        let (lasts, lasts_for) = match &written.lasts {
            Lasts::Time(time) => (*time, None),
            Lasts::Seconds(seconds) => {
                let code = self.scope.code(seconds, &Type::Real, &format!("{path}.lasts"), self.flaws);
                (
                    Time::ZERO,
                    self.scope.names.iter().position(|name| name == LASTS).map(|slot| (slot, "lasts".into(), code)),
                )
            }
        };
        for (field, time) in [("lasts", lasts), ("fade", written.fade.unwrap_or_default())] {
            self.flaws.require(
                (Time::ZERO..Time::FOREVER).contains(&time),
                format_args!("{path}.{field}"),
                "it must be zero or more, and finite",
            );
        }
        let clip = written
            .play
            .as_ref()
            .and_then(|clip| self.flaws.find(format_args!("{path}.play"), "clip", clip, self.setup.clips));
        let (run, signals) = (self.actions(path, "run", &written.run), self.setup.signals);
        Node {
            name: name.into(),
            enter: self.scope.assignments(&written.enter, &format!("{path}.enter"), self.flaws),
            each: self.scope.assignments(&written.each, &format!("{path}.each"), self.flaws),
            emit: written
                .emit
                .iter()
                .filter_map(|it| self.flaws.find(format!("{path}.emit"), "signal", it, signals))
                .collect(),
            start: [self.actions(path, "start", &written.start), run.clone()].concat(),
            stop: self.actions(path, "stop", &written.stop),
            wait: [self.actions(path, "wait", &written.wait), run].concat(),
            play: clip.map(|clip| (clip, written.fade.map_or(FADE, Time::as_secs_f64))),
            lasts: frames(self.setup.clock, lasts),
            lasts_for: CompiledAssignments(lasts_for.into_iter().collect()),
            transition: self.transition(&written.next, &format!("{path}.next")),
        }
    }

    fn transition(&mut self, next: &Next, path: &str) -> Transition {
        let (weights, to): (Vec<_>, _) = match next {
            Next::End => return Transition::End,
            Next::Stay => return Transition::First(Vec::new()),
            Next::First(branches) => {
                let transition = |(index, (when, to)): (_, &(_, String))| {
                    let when = self.scope.code(when, &Type::Flag, &format!("{path}.0.{index}.0"), self.flaws);
                    (when, self.node_id(format!("{path}.0.{index}.1"), to))
                };
                return Transition::First(branches.iter().enumerate().map(transition).collect());
            }
            Next::To(to) => (vec![1.0], vec![self.node_id(format!("{path}.0"), to)]),
            Next::Random(branches) => branches
                .iter()
                .enumerate()
                .map(|(index, to)| (1.0, self.node_id(format!("{path}.0.{index}"), to)))
                .unzip(),
            Next::Weighted(branches) => {
                let transition = |(index, (weight, to)): (_, &(_, String))| {
                    (*weight, self.node_id(format!("{path}.0.{index}.1"), to))
                };
                branches.iter().enumerate().map(transition).unzip()
            }
        };
        let (total, mut sum): (f64, _) = (weights.iter().sum(), 0.0);
        let is_valid = weights.iter().all(|weight| *weight >= 0.0) && total > 0.0 && total.is_finite();
        self.flaws.require(is_valid, path, "the weights must be zero or more, and their sum finite and above zero");
        let chance = |(weight, to): (f64, usize)| {
            sum += weight;
            (sum / total, to)
        };
        Transition::Chance(weights.into_iter().zip(to).filter(|(weight, _)| *weight > 0.0).map(chance).collect())
    }

    fn monitor(&mut self, written: &cast::Monitor, path: &str) -> Monitor {
        Monitor {
            when: self.scope.code(&written.when, &Type::Flag, &format!("{path}.when"), self.flaws),
            at: written
                .at
                .iter()
                .enumerate()
                .map(|(index, it)| self.node_id(format!("{path}.at.{index}"), it))
                .collect(),
            set: self.scope.assignments(&written.set, &format!("{path}.set"), self.flaws),
            to: written.to.as_ref().map(|to| self.node_id(format!("{path}.to"), to)),
        }
    }
}
