//! Nodes and stewards as expressions.

use super::builder::{Builder, Gated, Pending, Scoped};
use super::imports::Source;
use super::model::FormulaSite;

use crate::node::{Constant, Gate, Op, Payload, Transform};
use crate::plan::{ActuatorId, Attribute, NodeId, NodePlan};
use crate::steward::Resolve;
use crate::tape::{Binary, Callee, Expr, Expressions, Logic, Switch, Symbol, Target};
use crate::time::Windows;
use crate::unit::Conversion;
use crate::value::{Type, Value};

/// Added to each weight of a blend, so that it has a value at the instant at which all of them have faded to zero.
const LEAST_WEIGHT: f64 = 1e-200;

/// One writer's bid.
struct Claim {
    write: Gated,
    weight: Expr,
    /// Its priority or the time at which it has opened, whichever the resolver goes by.
    rank: Expr,
    overrides: Expr,
}

impl Builder {
    /// Binds all links that have been asked for.
    pub(super) fn inline_pending(&mut self) {
        while let Some(pending) = self.pending.pop() {
            let (links, found) = match pending {
                Pending::Node(key, links) => (links, self.inline_node(key)),
                Pending::Writes(key, links) => (links, self.inline_writes(key)),
            };
            self.model.graph.bind_symbol(&links.value, &found.value);
            self.model.graph.bind(links.is_open, found.is_open);
        }
    }

    fn inline_node(&mut self, (scope, id): Scoped<NodeId>) -> Gated {
        self.enter(scope, FormulaSite::Node(id));
        let plan = self.model.scopes[scope].plan.clone();
        let node = &plan.nodes[id];
        if plan.is_imported(id, |agent| self.is_member((scope, agent))) {
            let mut import = self.import_gated(Source::Node(id), &node.ty, false);
            if node.is_certain && node.windows.cover(plan.clock.span()) {
                import.is_open = self.model.graph.flag(true);
            }
            return import;
        }
        let inputs: Vec<_> = node.inputs.iter().map(|&input| self.node((scope, input))).collect();
        let graph = &mut self.model.graph;
        let are_open = inputs.iter().fold(graph.flag(true), |all, input| graph.logic(Logic::And, all, input.is_open));
        let (value, condition) = match &*node.op {
            Op::Starter => (graph.value(&Value::Flag(true)), None),
            Op::Gate(Gate(during))
                if during.start() > plan.clock.start() || during.end() < crate::time::Time::FOREVER =>
            {
                (
                    inputs[0].value.clone(),
                    Some(self.import(Source::Open(Windows::of(*during)), &Type::Flag, false).0.parts[0]),
                )
            }
            Op::While => (inputs[0].value.clone(), Some(inputs[1].value.parts[0])),
            Op::Source(_) => (self.read((scope, node.read())), None),
            Op::Constant(Constant(value)) => (graph.value(value), None),
            Op::Transform(transform) => (transformed(graph, node, transform, &inputs), None),
            Op::Or => {
                return inputs
                    .into_iter()
                    .reduce(|covered, later| cover(graph, &covered, &later))
                    .expect("it has inputs");
            }
            _ => (inputs[0].value.clone(), None),
        };
        Gated { value, is_open: condition.map_or(are_open, |flag| self.model.graph.logic(Logic::And, are_open, flag)) }
    }

    /// For a state, the value means nothing while it is not written.
    fn inline_writes(&mut self, key @ (scope, id): Scoped<ActuatorId>) -> Gated {
        self.enter(scope, FormulaSite::Steward(id));
        let plan = self.model.scopes[scope].plan.clone();
        let (steward, actuator) = (&plan.stewards[id], &plan.stewards[id].actuator);
        if self.is_constant(key) {
            return self.import_gated(Source::Constant(id), actuator.ty(), false);
        }
        let resolver = steward.settings.resolve.as_ref();
        let claims = self.claims(key, resolver);
        let unwritten = match steward.keeps() && steward.writers.is_empty() {
            true => self.import(Source::Constant(self.outermost(key)), actuator.ty(), false).0,
            false => self.model.graph.value(&actuator.initial),
        };
        let graph = &mut self.model.graph;
        let written = resolve(graph, resolver, &claims, &actuator.initial);
        Gated { value: graph.select_symbol(written.is_open, &written.value, &unwritten), ..written }
    }

    /// Whether an input or a variable is just what the outside last wrote.
    pub(super) fn is_constant(&self, (scope, id): Scoped<ActuatorId>) -> bool {
        scope == 0 && self.plan(scope).stewards[id].is_only_written_from_outside()
    }

    /// Whether anything may write an actuator.
    pub(super) fn has_writers(&self, (scope, id): Scoped<ActuatorId>) -> bool {
        let is_written_outside = match self.model.scopes[scope].outer {
            Some((outer, first)) => self.has_writers((outer, ActuatorId::new(first + id.index()))),
            None => self.is_claimed(id),
        };
        is_written_outside || !self.plan(scope).stewards[id].writers.is_empty()
    }

    /// The claims on an actuator for this `resolver`, those from further out last.
    fn claims(&mut self, (scope, id): Scoped<ActuatorId>, resolver: Option<&Resolve>) -> Vec<Claim> {
        let (plan, mut claims) = (self.model.scopes[scope].plan.clone(), Vec::new());
        for &sink in &plan.stewards[id].writers {
            let (node, [one, zero]) = (&plan.nodes[sink], [1.0, 0.0].map(|value| self.model.graph.real(value)));
            let (weight, rank) = match resolver {
                Some(Resolve::Sum | Resolve::Blend) => (self.attribute(scope, node.weight()), zero),
                Some(Resolve::Priority) => (one, self.attribute(scope, node.priority())),
                Some(Resolve::Latest) => {
                    (one, self.import(Source::Opened(node.windows.clone()), &Type::Real, false).0.parts[0])
                }
                _ => (one, zero),
            };
            claims.push(Claim {
                write: self.node((scope, sink)),
                weight,
                rank,
                overrides: self.model.graph.flag(false),
            });
        }
        match self.model.scopes[scope].outer {
            Some((outer, first)) => {
                claims.extend(self.forwarded((outer, ActuatorId::new(first + id.index())), resolver))
            }
            None if self.is_claimed(id) => claims.push(self.imported_claim(id, resolver, false)),
            None => {}
        }
        claims
    }

    /// What a proxy passes on to the inner steward, which has this `resolver`.
    fn forwarded(&mut self, key @ (scope, id): Scoped<ActuatorId>, resolver: Option<&Resolve>) -> Vec<Claim> {
        let plan = self.model.scopes[scope].plan.clone();
        let steward = &plan.stewards[id];
        if !steward.is_inlined {
            return vec![self.imported_claim(id, resolver, true)];
        }
        if steward.forwards {
            return self.claims(key, resolver);
        }
        let claims = self.claims(key, steward.settings.resolve.as_ref());
        let graph = &mut self.model.graph;
        let write = resolve(graph, steward.settings.resolve.as_ref(), &claims, &steward.actuator.initial);
        let overrides =
            claims.iter().fold(graph.flag(false), |any, claim| graph.logic(Logic::Or, any, claim.overrides));
        let rank = graph.real(if resolver == Some(&Resolve::Latest) { f64::MAX } else { 0.0 });
        vec![Claim { write, weight: graph.real(1.0), rank, overrides }]
    }

    fn imported_claim(&mut self, id: ActuatorId, resolver: Option<&Resolve>, is_whole: bool) -> Claim {
        let steward = &self.plan(0).stewards[id];
        let (ty, has_slopes) = (steward.actuator.ty().clone(), steward.actuator.has_slopes() && steward.is_linked());
        if has_slopes {
            self.imported_inputs.insert(id, self.model.imports.initial.len());
        }
        let (value, extras) =
            self.import(Source::Claims { id, resolver: resolver.cloned(), is_whole }, &ty, has_slopes);
        let rank = extras[if resolver == Some(&Resolve::Latest) { 3 } else { 2 }];
        Claim { write: Gated { value, is_open: extras[0] }, weight: extras[1], rank, overrides: extras[4] }
    }

    fn attribute(&mut self, scope: usize, attribute: Attribute) -> Expr {
        match attribute.actuator {
            Some(id) => self.read((scope, id)).parts[0],
            None => self.model.graph.real(attribute.first),
        }
    }
}

fn transformed(
    graph: &mut Expressions,
    node: &NodePlan,
    Transform(transformer): &Transform,
    inputs: &[Gated],
) -> Symbol {
    if let Some(formula) = node.formula() {
        return formula.lower(graph, |_, index| inputs[index].value.clone());
    }
    if let Some(conversion) = (&**transformer as &dyn std::any::Any).downcast_ref::<Conversion>() {
        let parts = inputs[0].value.parts.iter().map(|&part| conversion.lower(graph, part));
        return Symbol { ty: node.ty.clone(), parts: parts.collect() };
    }
    let types = inputs.iter().map(|input| input.value.ty.clone()).collect();
    let callee =
        Callee { target: Target::Transformer(transformer.clone()), inputs: types, outputs: vec![node.ty.clone()] };
    // On a course, a call's time is the instant that is read, whether or not the transformer says that it looks at that.
    let reads_time = node.payload == Payload::Course || transformer.reads_time();
    let result = graph.call(callee, reads_time, inputs.iter().flat_map(|it| it.value.parts.iter().copied())).remove(0);
    graph.frozen(result)
}

/// `later` while that is open, and else `covered`.
fn cover(graph: &mut Expressions, covered: &Gated, later: &Gated) -> Gated {
    let value = graph.select_symbol(later.is_open, &later.value, &covered.value);
    Gated { value, is_open: graph.logic(Logic::Or, covered.is_open, later.is_open) }
}

/// One write for all `claims`. `sample` is a value of their type.
fn resolve(graph: &mut Expressions, resolver: Option<&Resolve>, claims: &[Claim], sample: &Value) -> Gated {
    let nothing = Gated { value: graph.value(sample), is_open: graph.flag(false) };
    let resolved = match resolver {
        Some(resolver @ (Resolve::Sum | Resolve::Blend)) => {
            weighted(graph, claims, &sample.ty(), *resolver == Resolve::Blend)
        }
        Some(Resolve::Priority | Resolve::Latest) => {
            let lowest = graph.real(f64::MIN);
            let best = claims.iter().fold((nothing, lowest), |(best, best_rank), claim| {
                let is_no_lower = graph.compare(Switch::Sign, Logic::LessOrEqual, best_rank, claim.rank);
                let wins = graph.logic(Logic::And, claim.write.is_open, is_no_lower);
                let winner = cover(graph, &best, &Gated { is_open: wins, ..claim.write.clone() });
                (winner, graph.select(wins, claim.rank, best_rank))
            });
            best.0
        }
        _ => claims.iter().fold(nothing, |covered, claim| cover(graph, &covered, &claim.write)),
    };
    claims
        .iter()
        .fold(resolved, |all, claim| cover(graph, &all, &Gated { is_open: claim.overrides, ..claim.write.clone() }))
}

/// The sum of the open claims with their weights, or for a blend their mean.
fn weighted(graph: &mut Expressions, claims: &[Claim], ty: &Type, is_blend: bool) -> Gated {
    let [zero, least] = [0.0, if is_blend { LEAST_WEIGHT } else { 0.0 }].map(|value| graph.real(value));
    let sum = |graph: &mut Expressions, term: &dyn Fn(&mut Expressions, &Claim) -> Expr| {
        claims.iter().fold(zero, |sum, claim| {
            let term = term(graph, claim);
            let open_term = graph.select(claim.write.is_open, term, zero);
            graph.binary(Binary::Add, sum, open_term)
        })
    };
    let weight = |graph: &mut Expressions, claim: &Claim| graph.binary(Binary::Add, claim.weight, least);
    let divisor = if is_blend { sum(graph, &weight) } else { graph.real(1.0) };
    let component = |index: usize| {
        let total = sum(graph, &|graph, claim| {
            let weight = weight(graph, claim);
            graph.binary(Binary::Multiply, weight, claim.write.value.parts[index])
        });
        graph.binary(Binary::Divide, total, divisor)
    };
    let value = Symbol { ty: ty.clone(), parts: (0..crate::tape::width(ty)).map(component).collect() };
    if !is_blend {
        return Gated {
            value,
            is_open: claims.iter().fold(graph.flag(false), |any, it| graph.logic(Logic::Or, any, it.write.is_open)),
        };
    }
    let total = sum(graph, &|_, claim| claim.weight);
    let is_zero = graph.compare(Switch::Sign, Logic::Equal, total, zero);
    Gated { value, is_open: graph.not(is_zero) }
}
