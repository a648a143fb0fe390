//! From a system's members to its [`Model`].

use std::sync::Arc;

use super::builder::{Builder, Gated, Scoped};
use super::members::{Address, Field, HostedCall, Instances, Member, enclosed};
use super::model::{FormulaSite, Model, NestingLevel, Published};
use crate::agent::{DifferentialEquations, Exposed, Form, Role, Wanted};
use crate::integrate::Settings;
use crate::plan::{ActuatorId, AgentId, Plan, SystemId};
use crate::tape::{Callee, Expr, Expressions, Leaf, Logic, Switch, Symbol, Target, width};
use crate::unit::Conversion;
use crate::value::{Type, Value};

/// `claimed` has the indices of the actuators that have outside writers, in order.
pub(super) fn build(plan: &Arc<Plan>, system: SystemId, claimed: Vec<u32>, instances: &mut Instances<'_>) -> Model {
    let (members, mut builder) =
        (&plan.systems[system].members, Builder::new(empty_model(plan, claimed), Some(system)));
    builder.add_members(members, instances);
    for id in members.iter().flat_map(|&member| plan.agents[member].actuators()) {
        if plan.stewards[id].is_integrated {
            let symbol = builder.given((0, id));
            let first = builder.add_roots(&symbol.parts);
            builder.model.published.push(Published { id, roots: first..first + symbol.parts.len(), ty: symbol.ty });
        }
    }
    builder.finish()
}

pub(super) fn empty_model(plan: &Arc<Plan>, claimed: Vec<u32>) -> Model {
    let whole =
        NestingLevel { plan: plan.clone(), address: Address::new(), prefix: String::new(), base: 0, outer: None };
    let settings = Settings {
        tolerance: f64::INFINITY,
        method: None,
        longest_step: f64::MAX,
        nominals: Vec::new(),
        angles: Vec::new(),
    };
    Model {
        graph: Default::default(),
        claimed,
        imports: Default::default(),
        settings,
        members: Default::default(),
        calls: Default::default(),
        published: Default::default(),
        has_written_states: false,
        follows_progress: false,
        has_effects: false,
        scopes: vec![whole],
        origins: Default::default(),
        state_origins: Default::default(),
        links: Default::default(),
    }
}

impl Builder {
    /// Adds these agents of the graph, and those inside them.
    pub(super) fn add_members(&mut self, members: &[AgentId], instances: &mut Instances<'_>) {
        self.model.has_effects = members.iter().any(|&member| self.plan(0).agents[member].has_effects());
        let (mut agents, mut next): (Vec<_>, _) = (members.iter().map(|&agent| (0, agent)).collect(), 0);
        while let Some(&agent) = agents.get(next) {
            agents.extend(self.announce(agent, instances));
            next += 1;
        }
        let count = agents.iter().map(|&agent| self.state_count(agent)).sum();
        let zero = self.model.graph.real(0.0);
        (self.model.graph.state_count, self.model.graph.roots) = (count, vec![zero; 2 * count]);
        self.model.settings.nominals.resize(count, None);
        self.model.state_origins.resize(count, 0);
        for agent in agents {
            self.add_agent(agent);
        }
    }

    pub(super) fn finish(mut self) -> Model {
        self.inline_pending();
        let mut model = self.model;
        model.graph = model.graph.simplified();
        model.imports.boxed = model.graph.boxed_values().into();
        model
    }

    /// Makes the links for an agent's outputs and states. For a nested simulation, it gives the members in there.
    fn announce(&mut self, (scope, agent): Scoped<AgentId>, instances: &mut Instances<'_>) -> Vec<Scoped<AgentId>> {
        let plan = self.model.scopes[scope].plan.clone();
        let own = &plan.agents[agent];
        for (id, actuator) in own.actuators().map(|id| (id, &plan.stewards[id].actuator)) {
            if plan.stewards[id].is_taken() && !actuator.carries_events() {
                self.own.insert((scope, id), self.model.graph.link_symbol(actuator.ty(), None));
            }
        }
        if !matches!(exposed(&plan, agent).form, Form::Nested { .. }) {
            return Vec::new();
        }
        let around = &self.model.scopes[scope];
        let address: Address = around.address.iter().copied().chain([agent]).collect();
        let (inner, number) = (enclosed(instances.agent(&address)).plan(), self.model.scopes.len());
        let (prefix, base) = (format!("{}{}.", around.prefix, own.name), around.base + own.first.index());
        self.model.scopes.push(NestingLevel {
            plan: inner.clone(),
            address,
            prefix,
            base,
            outer: Some((scope, own.first.index())),
        });
        inner.agent_ids().filter(|&id| inner.agents[id].exposed.is_some()).map(|id| (number, id)).collect()
    }

    fn state_count(&self, (scope, agent): Scoped<AgentId>) -> usize {
        let plan = self.plan(scope);
        match &exposed(plan, agent).form {
            Form::Formulas { equations, .. } => equations
                .states
                .iter()
                .map(|&(position, _)| width(plan.stewards[plan.agents[agent].actuator(position)].actuator.ty()))
                .sum(),
            Form::Code { state_count, .. } => *state_count,
            Form::Nested { .. } => 0,
        }
    }

    fn add_agent(&mut self, key @ (scope, agent): Scoped<AgentId>) {
        let plan = self.model.scopes[scope].plan.clone();
        let (own, exposed) = (&plan.agents[agent], exposed(&plan, agent));
        let first_state = self.model.members.last().map_or(0, |member| member.states.end);
        let events = |role| {
            own.actuators()
                .map(|id| &plan.stewards[id])
                .filter(move |it| it.actuator.carries_events() && it.actuator.role() == role)
        };
        let mut member = Member {
            address: self.model.scopes[scope].address.iter().copied().chain([agent]).collect(),
            first: self.outermost((scope, own.first)),
            states: first_state..first_state + self.state_count(key),
            is_code: matches!(exposed.form, Form::Code { .. }),
            restarts: exposed.restarts,
            follows_progress: exposed.follows_progress,
            has_jacobian: exposed.has_jacobian,
            fields: Vec::new(),
            constants: Vec::new(),
            state_positions: Vec::new(),
            event_inputs: events(Role::Input).map(|it| it.position as usize).collect(),
            event_outputs: events(Role::Output).map(|it| it.position as usize).collect(),
            flags: 0..0,
            indicator_count: 0,
        };
        match &exposed.form {
            Form::Formulas { equations, first_constant, constants } => {
                self.add_formulas(key, &mut member, equations, *first_constant, constants)
            }
            Form::Code { switch_count, indicator_count, actuators, .. } => {
                member.indicator_count = *indicator_count;
                self.add_code(key, &mut member, *switch_count, actuators)
            }
            Form::Nested { .. } => return self.add_mirrors(key),
        }
        let settings = &mut self.model.settings;
        (settings.tolerance, settings.method) =
            (settings.tolerance.min(exposed.tolerance), settings.method.max(exposed.method));
        settings.longest_step = settings.longest_step.min(exposed.longest_step);
        self.model.imports.needs_cycle |= !member.event_inputs.is_empty();
        self.model.follows_progress |= member.follows_progress;
        self.model.members.push(member);
    }

    fn add_mirrors(&mut self, (scope, agent): Scoped<AgentId>) {
        let own = self.plan(scope).agents[agent].actuators();
        let outer = Some((scope, self.plan(scope).agents[agent].first.index()));
        let inner = self.model.scopes.iter().position(|it| it.outer == outer).expect("it was announced");
        for (position, mirror) in own.enumerate() {
            if let Some(link) = self.own.get(&(scope, mirror)).cloned() {
                let value = self.read((inner, ActuatorId::new(position)));
                self.model.graph.bind_symbol(&link, &value);
            }
        }
    }

    /// Makes an actuator the states from `first` on, which follow what is written to it. Gives its value and its writes.
    fn add_state(&mut self, key @ (scope, id): Scoped<ActuatorId>, first: usize) -> (Symbol, Gated) {
        let actuator = self.plan(scope).stewards[id].actuator.clone();
        let (written, indices) = (self.writes_if_any(key), first..first + width(actuator.ty()));
        self.model.has_written_states |= self.has_writers(key);
        let is_rotation = *actuator.ty() == Type::Rotation;
        self.model.settings.nominals[indices.clone()].fill(actuator.declared_nominal().or(is_rotation.then_some(1.0)));
        let turn = actuator.unit().and_then(|unit| Conversion::between("rev", unit).ok()).map(|it| it.convert(1.0));
        self.model.settings.angles.extend(indices.clone().zip(turn.into_iter().cycle()));
        let graph = &mut self.model.graph;
        let integrated = Symbol {
            ty: actuator.ty().clone(),
            parts: indices.clone().map(|it| graph.leaf(Leaf::State(it as u32), false)).collect(),
        };
        let value = graph.select_symbol(written.is_open, &written.value, &integrated);
        graph.roots[graph.state_count..][indices].copy_from_slice(&value.parts);
        graph.bind_symbol(&self.own[&key], &value);
        (value, written)
    }

    /// Spares the links for a state that nothing writes.
    fn writes_if_any(&mut self, key @ (scope, id): Scoped<ActuatorId>) -> Gated {
        let actuator = &self.plan(scope).stewards[id].actuator;
        if actuator.role() == Role::Input || (actuator.role() == Role::State && self.has_writers(key)) {
            return self.writes(key);
        }
        let initial = actuator.initial.clone();
        Gated { value: self.model.graph.value(&initial), is_open: self.model.graph.flag(false) }
    }

    /// A state that is written stands still meanwhile.
    fn set_rate(&mut self, index: usize, rate: Expr, is_written: Expr) {
        let zero = self.model.graph.real(0.0);
        self.model.graph.roots[index] = self.model.graph.select(is_written, zero, rate);
        self.model.state_origins[index] = self.model.graph.origin;
    }

    fn add_field(&mut self, position: usize, ty: &Type, parts: &[Expr], is_own_while_unwritten: bool) -> Field {
        let (root, has_slopes) = (self.add_roots(parts), parts.len() > width(ty) + 1);
        Field { position, ty: ty.clone(), root, has_slopes, is_own_while_unwritten }
    }

    fn add_formulas(
        &mut self,
        (scope, agent): Scoped<AgentId>,
        member: &mut Member,
        equations: &DifferentialEquations,
        count: usize,
        constants: &[Value],
    ) {
        let plan = self.model.scopes[scope].plan.clone();
        let key = |position: usize| (scope, plan.agents[agent].actuator(position));
        self.enter(scope, FormulaSite::Code(agent));
        let variable = |this: &mut Self, position| match this.own.get(&key(position)).cloned() {
            Some(value) => Gated { value, is_open: this.model.graph.flag(false) },
            None => this.writes(key(position)),
        };
        let mut variables: Vec<_> = (0..count).map(|position| variable(self, position)).collect();
        let mut first = member.states.start;
        for &(position, _) in &equations.states {
            variables[position].is_open = self.add_state(key(position), first).1.is_open;
            first += variables[position].value.parts.len();
            member.state_positions.push(position);
        }
        let lower = |this: &mut Self, site: FormulaSite, formula: &crate::formula::Formula| {
            this.enter(scope, site);
            formula.lower(&mut this.model.graph, |graph: &mut Expressions, index| match variables.get(index) {
                Some(variable) => variable.value.clone(),
                None => graph.value(&constants[index - count]),
            })
        };
        let mut states = member.states.clone();
        for (index, (position, formula)) in equations.states.iter().enumerate() {
            let (mut rates, state) =
                (lower(self, FormulaSite::Rate(agent, index), formula).parts, &variables[*position].value);
            if state.ty == Type::Rotation {
                rates = self.model.graph.quaternion_rate(&state.parts, &rates).into();
            }
            rates
                .into_iter()
                .zip(states.by_ref())
                .for_each(|(rate, state)| self.set_rate(state, rate, variables[*position].is_open));
        }
        for (index, (position, formula)) in equations.outputs.iter().enumerate() {
            let value = lower(self, FormulaSite::Output(agent, index), formula);
            self.model.graph.bind_symbol(&variables[*position].value, &value);
        }
        let conditions = equations.conditions.iter().enumerate();
        let conditions: Vec<_> = conditions
            .map(|(index, (_, formula))| lower(self, FormulaSite::Condition(agent, index), formula).parts[0])
            .collect();
        let first = self.add_roots(&conditions);
        member.flags = first..first + conditions.len();
        for (position, Gated { value, is_open }) in variables.iter().enumerate() {
            member.fields.push(self.add_field(position, &value.ty, &[&value.parts[..], &[*is_open]].concat(), false));
        }
    }

    /// `states` has the position of each actuator that is one, with the index of its first component.
    fn add_code(
        &mut self,
        (scope, agent): Scoped<AgentId>,
        member: &mut Member,
        switch_count: usize,
        states: &[(usize, usize)],
    ) {
        let plan = self.model.scopes[scope].plan.clone();
        let (own, count) = (&plan.agents[agent], self.model.graph.state_count);
        let actuator = |position: usize| &plan.stewards[own.actuator(position)].actuator;
        let valued = || {
            (0..own.layout.count)
                .filter(|&position| actuator(position).has_field() && !actuator(position).carries_events())
        };
        self.enter(scope, FormulaSite::Code(agent));

        let mut are_written = vec![self.model.graph.flag(false); member.states.len()];
        for index in member.states.clone() {
            self.model.graph.roots[count + index] = self.model.graph.leaf(Leaf::State(index as u32), false);
        }
        for &(position, first) in states {
            let (value, written) = self.add_state((scope, own.actuator(position)), member.states.start + first);
            are_written[first..][..value.parts.len()].fill(written.is_open);
        }
        for position in valued().filter(|&position| actuator(position).is_loaded()) {
            let key = (scope, own.actuator(position));
            match actuator(position).is_tracked() {
                true if !self.has_writers(key) => member.constants.push(position),
                false if self.is_constant(key) && !self.offsets.contains_key(&key.1) => member.constants.push(position),
                is_state => {
                    let parts = self.loaded_parts(key, actuator(position).has_slopes());
                    member.fields.push(self.add_field(position, actuator(position).ty(), &parts, is_state));
                }
            }
        }

        let all = member.fields.clone();
        let switches = self.call(member, Wanted::Switches, &all, vec![(0, Value::Real(0.0)); switch_count]);
        let zero = self.model.graph.real(0.0);
        let sides: Vec<_> =
            switches.iter().map(|it| self.model.graph.compare(Switch::Sign, Logic::Less, zero, it.parts[0])).collect();
        let first = self.add_roots(&sides);
        member.flags = first..first + sides.len();
        let rates = self.call(member, Wanted::Rates, &all, vec![(0, Value::Real(0.0)); member.states.len()]);
        for ((index, rate), is_written) in member.states.clone().zip(rates).zip(are_written) {
            self.set_rate(index, rate.parts[0], is_written);
        }

        // Outputs that follow the same fields share a call.
        let followed = |position: usize| {
            all.iter().filter(move |it| it.position == position || actuator(position).follows().contains(&it.position))
        };
        let mut outputs: Vec<_> = valued()
            .filter(|&it| plan.stewards[own.actuator(it)].is_taken() && states.iter().all(|state| state.0 != it))
            .collect();
        let positions = |position: usize| followed(position).map(|field| field.position).collect::<Vec<_>>();
        outputs.sort_by_cached_key(|&position| positions(position));
        for together in outputs.chunk_by(|&a, &b| positions(a) == positions(b)) {
            let (fields, samples): (Vec<_>, _) = (
                followed(together[0]).cloned().collect(),
                together.iter().map(|&it| (it, actuator(it).initial.clone())),
            );
            for (&position, result) in
                together.iter().zip(self.call(member, Wanted::Outputs, &fields, samples.collect()))
            {
                let key = (scope, own.actuator(position));
                let (written, result) = (self.writes_if_any(key), self.model.graph.frozen(result));
                let value = self.model.graph.select_symbol(written.is_open, &written.value, &result);
                self.model.graph.bind_symbol(&self.own[&key], &value);
            }
        }
    }

    /// The parts of a [`Field`].
    fn loaded_parts(&mut self, key: Scoped<ActuatorId>, has_slopes: bool) -> Vec<Expr> {
        let Gated { value, is_open } = self.writes(key);
        let mut parts = [&value.parts[..], &[is_open]].concat();
        if has_slopes {
            // Links to such an actuator are imported, so that their course is a polynomial. An outer graph's come as a claim.
            let (id, origin) = (self.outermost(key), self.model.graph.origin);
            if self.plan(0).stewards[id].is_linked() && !self.imported_inputs.contains_key(&id) {
                self.inline_pending();
                self.model.graph.origin = origin;
            }
            let (first, graph) = (self.imported_inputs.get(&id), &mut self.model.graph);
            parts.extend([1, 2].map(|order| match first {
                Some(&first) => graph.leaf(Leaf::Course(first as u32, order), false),
                None => graph.real(0.0),
            }));
        }
        parts
    }

    /// Calls the code of the `member` that is being added, with its sides if those are known yet.
    fn call(&mut self, member: &Member, wanted: Wanted, fields: &[Field], outputs: Vec<(usize, Value)>) -> Vec<Symbol> {
        let Model { graph, calls, members, .. } = &mut self.model;
        let types = outputs.iter().map(|(_, sample)| sample.ty()).collect();
        let callee = Callee { target: Target::Hosted(calls.len() as u32), inputs: Vec::new(), outputs: types };
        let outputs = if wanted == Wanted::Outputs { outputs } else { Vec::new() };
        // No output branches on an event indicator. Else it would seem to follow all the inputs that the indicator does.
        let sides =
            member.flags.start..member.flags.end - if wanted == Wanted::Outputs { member.indicator_count } else { 0 };
        calls.push(HostedCall {
            member: members.len(),
            wanted,
            side_count: sides.len(),
            fields: fields.into(),
            outputs,
        });
        let states = graph.state_count + member.states.start..graph.state_count + member.states.end;
        let loaded = fields.iter().flat_map(|field| field.root..field.root + field.part_count());
        let args: Vec<_> = states.chain(sides).chain(loaded).map(|root| graph.roots[root]).collect();
        graph.call(callee, true, args.into_iter())
    }
}

fn exposed(plan: &Plan, agent: AgentId) -> &Exposed {
    plan.agents[agent].exposed.as_ref().expect("a member exposes its equations")
}
