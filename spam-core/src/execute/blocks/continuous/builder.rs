//! The state of building a [`Model`]. Each value gets a link when it is first asked for, and its expression later, so that
//! cycles and long chains need no recursion.

use std::collections::HashMap;

use super::imports::Source;
use super::model::{FormulaSite, Model, NestingLevel, Origin};
use crate::agent::Role;
use crate::plan::{ActuatorId, AgentId, NodeId, Plan, Reading, SystemId};
use crate::tape::{Binary, Expr, Leaf, Symbol, is_boxed, width};
use crate::value::Type;

/// The index of a [scope](super::model::NestingLevel), with something in it.
pub(super) type Scoped<T> = (usize, T);

/// A value, and the flag that it is open or written.
#[derive(Clone)]
pub(super) struct Gated {
    pub(super) value: Symbol,
    pub(super) is_open: Expr,
}

pub(super) enum Pending {
    Node(Scoped<NodeId>, Gated),
    Writes(Scoped<ActuatorId>, Gated),
}

pub(super) struct Builder {
    pub(super) model: Model,
    /// With none, all agents that expose their equations are members.
    pub(super) system: Option<SystemId>,
    /// By actuator of the graph: what is added to it, as an input of a linear model.
    pub(super) offsets: HashMap<ActuatorId, Symbol>,
    /// The links for what the members give their outputs and states.
    pub(super) own: HashMap<Scoped<ActuatorId>, Symbol>,
    pub(super) pending: Vec<Pending>,
    nodes: HashMap<Scoped<NodeId>, Gated>,
    writes: HashMap<Scoped<ActuatorId>, Gated>,
    reads: HashMap<Scoped<ActuatorId>, Symbol>,
    /// By imported input: the index of its first part.
    pub(super) imported_inputs: HashMap<ActuatorId, usize>,
}

impl Builder {
    pub(super) fn new(model: Model, system: Option<SystemId>) -> Self {
        Self {
            model,
            system,
            offsets: HashMap::new(),
            own: HashMap::new(),
            pending: Vec::new(),
            nodes: HashMap::new(),
            writes: HashMap::new(),
            reads: HashMap::new(),
            imported_inputs: HashMap::new(),
        }
    }

    pub(super) fn plan(&self, scope: usize) -> &Plan {
        &self.model.scopes[scope].plan
    }

    pub(super) fn is_member(&self, (scope, agent): Scoped<AgentId>) -> bool {
        let agent = &self.plan(scope).agents[agent];
        if scope == 0 && self.system.is_some() { agent.system == self.system } else { agent.exposed.is_some() }
    }

    /// The actuator of the graph that is, or mirrors, this one.
    pub(super) fn outermost(&self, (scope, id): Scoped<ActuatorId>) -> ActuatorId {
        ActuatorId::new(self.model.scopes[scope].base + id.index())
    }

    /// Whether something outside the graph may write one of its actuators.
    pub(super) fn is_claimed(&self, id: ActuatorId) -> bool {
        self.model.claimed.binary_search(&(id.index() as u32)).is_ok()
    }

    /// Says where the next expressions come from, and gives the index of that.
    pub(super) fn enter(&mut self, scope: usize, site: FormulaSite) -> u32 {
        self.model.graph.origin = self.model.origins.len() as u32;
        self.model.origins.push(Origin { scope, site });
        self.model.graph.origin
    }

    /// Adds roots, and gives the index of the first.
    pub(super) fn add_roots(&mut self, parts: &[Expr]) -> usize {
        self.model.graph.roots.extend_from_slice(parts);
        self.model.graph.roots.len() - parts.len()
    }

    /// An import's value, and its further parts.
    pub(super) fn import(&mut self, source: Source, ty: &Type, has_slopes: bool) -> (Symbol, Vec<Expr>) {
        let Model { graph, imports, scopes, .. } = &mut self.model;
        let index_of_box = is_boxed(ty).then(|| graph.add_box(ty.sample()));
        let import = imports.add(&scopes[0].plan, source, ty, has_slopes, index_of_box);
        let are_discrete =
            std::iter::repeat_n(!ty.is_of_reals(), width(ty)).chain(import.source.extras().iter().copied());
        let leaf = |(is_discrete, part): (bool, u32)| {
            graph
                .leaf(if import.varies && !is_discrete { Leaf::Course(part, 0) } else { Leaf::Held(part) }, is_discrete)
        };
        let mut parts: Vec<_> = are_discrete.zip(import.first as u32..).map(leaf).collect();
        let extras = parts.split_off(width(ty));
        (Symbol { ty: ty.clone(), parts: parts.into() }, extras)
    }

    /// An import whose first further part says whether it is open.
    pub(super) fn import_gated(&mut self, source: Source, ty: &Type, has_slopes: bool) -> Gated {
        let (value, extras) = self.import(source, ty, has_slopes);
        Gated { value, is_open: extras[0] }
    }

    pub(super) fn node(&mut self, key @ (scope, id): Scoped<NodeId>) -> Gated {
        if let Some(known) = self.nodes.get(&key) {
            return known.clone();
        }
        let ty = self.plan(scope).nodes[id].ty.clone();
        let links =
            Gated { value: self.model.graph.link_symbol(&ty, None), is_open: self.model.graph.link(None, true) };
        self.pending.push(Pending::Node(key, links.clone()));
        self.nodes.entry(key).or_insert(links).clone()
    }

    /// What an actuator's steward delivers, and whether that is written. Every cycle passes here.
    pub(super) fn writes(&mut self, key @ (scope, id): Scoped<ActuatorId>) -> Gated {
        let Gated { value, is_open } = self.writes_alone(key);
        Gated {
            value: if self.plan(scope).stewards[id].actuator.is_tracked() {
                value
            } else {
                self.with_offset(key, value)
            },
            is_open,
        }
    }

    fn writes_alone(&mut self, key @ (scope, id): Scoped<ActuatorId>) -> Gated {
        if let Some(known) = self.writes.get(&key) {
            return known.clone();
        }
        let plan = self.model.scopes[scope].plan.clone();
        let steward = &plan.stewards[id];
        if !steward.is_inlined {
            self.imported_inputs.insert(id, self.model.imports.initial.len());
            let import = self.import_gated(Source::Input(id), steward.actuator.ty(), steward.actuator.has_slopes());
            return self.writes.entry(key).or_insert(import).clone();
        }
        let (initial, outermost) = (steward.actuator.initial.clone(), self.outermost(key));
        let value = self.model.graph.link_symbol(&initial.ty(), Some(&initial));
        let links = Gated { value, is_open: self.model.graph.link(Some(1.0), true) };
        self.model.links.extend((0..=width(&initial.ty())).map(|part| (outermost, part)));
        self.pending.push(Pending::Writes(key, links.clone()));
        self.writes.entry(key).or_insert(links).clone()
    }

    /// What a member or a curve gives, unless an override stands in for that.
    pub(super) fn given(&mut self, key @ (scope, id): Scoped<ActuatorId>) -> Symbol {
        let plan = self.model.scopes[scope].plan.clone();
        let actuator = &plan.stewards[id].actuator;
        match self.own.get(&key) {
            _ if scope == 0 && actuator.role() == Role::Output && self.is_claimed(id) => {
                self.import(Source::Constant(id), actuator.ty(), false).0
            }
            Some(own) => own.clone(),
            None => self.import(Source::Curve(plan.clone(), id), actuator.ty(), false).0,
        }
    }

    /// What readers of an actuator see.
    pub(super) fn read(&mut self, key: Scoped<ActuatorId>) -> Symbol {
        let value = self.read_alone(key);
        self.with_offset(key, value)
    }

    /// The offset of an actuator that is mirrored is added only in the innermost scope.
    fn with_offset(&mut self, key @ (scope, id): Scoped<ActuatorId>, mut value: Symbol) -> Symbol {
        let mirrors = |inner: &NestingLevel| {
            inner.outer.is_some_and(|(outer, first)| {
                outer == scope && (first..first + inner.plan.stewards.len()).contains(&id.index())
            })
        };
        if let Some(offset) = self.offsets.get(&self.outermost(key)).filter(|_| !self.model.scopes.iter().any(mirrors))
        {
            value
                .parts
                .iter_mut()
                .zip(&offset.parts)
                .for_each(|(part, &offset)| *part = self.model.graph.binary(Binary::Add, *part, offset));
        }
        value
    }

    /// The same with no offset.
    pub(super) fn read_alone(&mut self, key @ (scope, id): Scoped<ActuatorId>) -> Symbol {
        if let Some(known) = self.reads.get(&key) {
            return known.clone();
        }
        let plan = self.model.scopes[scope].plan.clone();
        let actuator = &plan.stewards[id].actuator;
        let symbol = match plan.reading(id, |agent| self.is_member((scope, agent))) {
            Reading::Import => self.import(Source::Actuator(id), actuator.ty(), false).0,
            Reading::Steward => self.writes_alone(key).value,
            Reading::Own | Reading::Curve => self.given(key),
        };
        self.reads.entry(key).or_insert(symbol).clone()
    }
}
