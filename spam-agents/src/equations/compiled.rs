//! Equations with their formulas parsed, typed and ordered.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use spam_core::names::suggest;
use spam_core::sorting::CollectOrdered;
use spam_core::{
    AgentError, Call, Declare, DifferentialEquations, Formula, Recurrence, Terms, Time, Transformer, Type, Value,
};

use super::Equations;
use crate::typed::range_fault;

/// What a state's formula is called in an [`Ode`](super::Ode).
pub(super) const RATE: &str = "rate";

/// Every variable has a slot: the inputs first, then the states, the outputs and the parameters.
#[derive(Debug, Default)]
pub(super) struct Compiled {
    /// What it was compiled from, and what a state's formula is called there.
    pub(super) source: Equations,
    pub(super) change: &'static str,
    pub(super) names: Vec<String>,
    slots: HashMap<String, usize>,
    /// By slot: a value of its type, and that type.
    pub(super) samples: Vec<Value>,
    types: Vec<Type>,
    pub(super) inputs: Range<usize>,
    pub(super) states: Range<usize>,
    pub(super) outputs: Range<usize>,
    /// By state: its rate, or its next value.
    pub(super) changes: Vec<Formula>,
    /// The outputs, each after those that it uses, with its slot.
    order: Vec<(usize, Formula)>,
    pub(super) events: Vec<CompiledEvent>,
    pub(super) reactions: Vec<CompiledReaction>,
    /// A fixed step, for the agents that share this to take together.
    recurrence: Arc<Recurrence>,
    pub(super) differential: Arc<DifferentialEquations>,
    /// By slot: the inputs and states that it depends on.
    sources: Vec<BTreeSet<usize>>,
    units: Vec<String>,
    /// The slots that its formulas take for angles, if they have any function of an angle.
    angles: Option<BTreeSet<usize>>,
    nominals: Vec<Option<f64>>,
    ranges: Vec<Option<(f64, f64)>>,
    /// Each with the path of its parameter.
    faults: Vec<(String, String)>,
}

#[derive(Debug)]
pub(super) struct CompiledEvent {
    pub(super) name: String,
    pub(super) when: Formula,
    pub(super) set: Vec<(usize, Formula)>,
    pub(super) at_start: Option<bool>,
}

#[derive(Debug)]
pub(super) struct CompiledReaction {
    pub(super) name: String,
    pub(super) sample: Value,
    /// These formulas see the event's value in one more slot.
    pub(super) set: Vec<(usize, Formula)>,
}

impl Compiled {
    pub(super) fn new(equations: &Equations, change: &'static str) -> Self {
        let Equations { params, inputs, states, outputs, events, reactions, units, nominals, ranges, .. } = equations;
        let valued = |section, (name, value): (&String, &Value)| (section, name.clone(), value.clone());
        let slots: Vec<_> = (inputs.iter().map(|input| valued("inputs", input)))
            .chain(states.iter().map(|(name, (start, _))| valued("states", (name, start))))
            .chain(outputs.keys().map(|name| valued("outputs", (name, &Value::default()))))
            .chain(params.iter().map(|param| valued("params", param)))
            .collect();
        let [a, b, c] = [inputs.len(), inputs.len() + states.len(), inputs.len() + states.len() + outputs.len()];
        let names: Vec<_> = slots.iter().map(|(_, name, _)| name.clone()).collect();
        let by_name: HashMap<_, _> = names.iter().cloned().enumerate().rev().map(|(slot, name)| (name, slot)).collect();
        let mut this = Self {
            slots: by_name.clone(),
            types: slots.iter().map(|(.., value)| value.ty()).collect(),
            samples: slots.iter().map(|(.., value)| value.clone()).collect(),
            sources: (0..names.len()).map(|slot| (slot < b).then_some(slot).into_iter().collect_ordered()).collect(),
            units: names.iter().map(|name| units.get(name).cloned().unwrap_or_default()).collect(),
            nominals: names.iter().map(|name| nominals.get(name).copied()).collect(),
            ranges: names.iter().map(|name| ranges.get(name).copied()).collect(),
            inputs: 0..a,
            states: a..b,
            outputs: b..c,
            names: names.clone(),
            source: equations.clone(),
            change,
            faults: equations.faults.clone(),
            ..Self::default()
        };
        let mut seen = BTreeSet::new();
        let of_events = events.keys().map(|name| ("events", name)).chain(reactions.keys().map(|name| ("on", name)));
        for (section, name) in slots.iter().map(|(section, name, _)| (*section, name)).chain(of_events) {
            this.require(seen.insert(name), format!("{section}.{name}"), || format!("the name `{name}` is used twice"));
        }
        let described = units.keys().map(|name| ("units", name)).chain(nominals.keys().map(|name| ("nominals", name)));
        for (section, name) in described.chain(ranges.keys().map(|name| ("ranges", name))) {
            this.find(name, 0..c, format!("{section}.{name}"));
        }
        for (name, cause) in ranges.iter().filter_map(|(name, &range)| Some((name, range_fault(range)?))) {
            this.require(false, format!("ranges.{name}"), || cause.into());
        }
        for (name, nominal) in nominals {
            this.require(*nominal > 0.0, format!("nominals.{name}"), || "it must be above zero".into());
        }

        let variables: Vec<_> = names.iter().map(String::as_str).collect();
        let constants = equations.constants.clone().unwrap_or_default();
        let mut parse_for = |event: Option<&str>, text: &str, path: String| {
            let find = |name: &str| by_name.get(name).copied().or((event == Some(name)).then_some(names.len()));
            let parsed = Formula::parse_in(text, &variables, &find, &constants);
            let formula =
                parsed.map_err(|error| this.faults.push((path.clone(), error.with_help().to_string()))).ok()?;
            Some((
                if change == RATE { formula } else { formula.drawing_as(&format!("{}.{path}", equations.name)) },
                path,
            ))
        };
        let mut responses = Vec::new();
        for (name, reaction) in reactions {
            let set = reaction.set.iter().filter_map(|(state, text)| {
                Some((state, parse_for(Some(name), text, format!("on.{name}.set.{state}"))?))
            });
            responses.push((name, &reaction.value, set.collect::<Vec<_>>()));
        }
        let mut parse = |text: &str, path: String| parse_for(None, text, path);
        let outputs: Vec<_> = outputs.iter().map(|(name, text)| parse(text, format!("outputs.{name}"))).collect();
        let changes: Vec<_> =
            states.iter().map(|(name, (_, text))| parse(text, format!("states.{name}.{change}"))).collect();
        let mut triggers = Vec::new();
        for (name, trigger) in events {
            let set: Vec<_> = trigger
                .set
                .iter()
                .map(|(state, text)| Some((state, parse(text, format!("events.{name}.set.{state}"))?)))
                .collect();
            triggers.push((name, parse(&trigger.when, format!("events.{name}.when")), set));
        }
        // Types mean nothing until every output has one.
        if this.faults.is_empty() {
            this.order_outputs(outputs.into_iter().flatten().collect());
        }
        if !this.faults.is_empty() {
            return this;
        }
        for (slot, (formula, path)) in this.states.clone().zip(changes.into_iter().flatten()) {
            let ty = this.samples[slot].ty();
            this.expect(&formula, path, &ty.rate().filter(|_| change == RATE).unwrap_or(ty));
            this.changes.push(formula);
        }
        for (name, (when, path), set) in triggers.into_iter().filter_map(|(name, when, set)| Some((name, when?, set))) {
            this.expect(&when, path, &Type::Flag);
            let set = this.assignments(set.into_iter().flatten());
            this.events.push(CompiledEvent { name: name.clone(), when, set, at_start: events[name].at_start });
        }
        for (name, sample, set) in responses {
            this.types.push(sample.ty());
            let set = this.assignments(set.into_iter());
            this.types.pop();
            this.reactions.push(CompiledReaction { name: name.clone(), sample: sample.clone(), set });
        }
        let angles: Vec<_> = this.formulas().filter_map(Formula::angles).collect();
        this.angles = (!angles.is_empty()).then(|| angles.into_iter().flatten().collect_ordered());
        this.recurrence = Arc::new(this.as_recurrence());
        if change == RATE {
            this.differential = Arc::new(this.as_differential_equations());
        }
        this
    }

    /// Each formula with the slot of its state.
    fn assignments<'a>(&mut self, set: impl Iterator<Item = (&'a String, (Formula, String))>) -> Vec<(usize, Formula)> {
        let assignment = |(state, (formula, path)): (&String, (Formula, String))| {
            let slot = self.find(state, self.states.clone(), path.clone())?;
            self.expect(&formula, path, &self.samples[slot].ty());
            Some((slot, formula))
        };
        set.filter_map(assignment).collect()
    }

    fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let assignments = self.events.iter().map(|it| &it.set).chain(self.reactions.iter().map(|it| &it.set));
        let assigned = assignments.chain([&self.order]).flatten().map(|(_, formula)| formula);
        self.changes.iter().chain(assigned).chain(self.events.iter().map(|event| &event.when))
    }

    fn as_recurrence(&self) -> Recurrence {
        let empty = if self.change == RATE { Recurrence::euler() } else { Recurrence::difference() };
        let states = self.states.clone().zip(&self.changes).fold(empty, |all, (slot, it)| all.state(slot, it.clone()));
        self.order.iter().fold(states, |all, (slot, it)| all.output(*slot, it.clone()))
    }

    fn as_differential_equations(&self) -> DifferentialEquations {
        let states = self
            .states
            .clone()
            .zip(&self.changes)
            .fold(DifferentialEquations::default(), |all, (slot, it)| all.state(slot, it.clone()));
        let outputs = self.order.iter().fold(states, |all, (slot, it)| all.output(*slot, it.clone()));
        self.events.iter().fold(outputs, |all, event| all.condition(&event.name, event.when.clone()))
    }

    fn order_outputs(&mut self, outputs: Vec<(Formula, String)>) {
        let first = self.outputs.start;
        let used = |formula: &Formula| {
            formula.uses().filter(|slot| self.outputs.contains(slot)).map(|slot| slot - first).collect::<Vec<_>>()
        };
        let mut graph = DiGraph::<(), ()>::new();
        let vertices: Vec<_> = outputs.iter().map(|_| graph.add_node(())).collect();
        for ((formula, _), &vertex) in outputs.iter().zip(&vertices) {
            graph.extend_with_edges(used(formula).into_iter().map(|other| (vertex, vertices[other])));
        }
        for circle in kosaraju_scc(&graph) {
            let (index, (formula, path)) = (circle[0].index(), &outputs[circle[0].index()]);
            if circle.len() > 1 || graph.contains_edge(circle[0], circle[0]) {
                let names: Vec<_> = circle.iter().map(|vertex| self.names[first + vertex.index()].as_str()).collect();
                return self
                    .faults
                    .push((path.clone(), format!("the outputs `{}` use each other in a circle", names.join("`, `"))));
            }
            let Some(ty) = self.type_of(formula, path) else { return };
            (self.samples[first + index], self.types[first + index]) = (ty.sample(), ty);
            self.sources[first + index] =
                formula.uses().flat_map(|slot| self.sources[slot].iter().copied()).collect_ordered();
            self.order.push((first + index, formula.clone()));
        }
    }

    fn type_of(&mut self, formula: &Formula, path: &str) -> Option<Type> {
        formula.output_type(&self.types).map_err(|cause| self.faults.push((path.into(), cause.to_string()))).ok()
    }

    fn expect(&mut self, formula: &Formula, path: String, wanted: &Type) {
        if let Some(ty) = self.type_of(formula, &path) {
            let hint = if *wanted == Type::Flag { ", like `x < 0`" } else { "" };
            self.require(ty == *wanted, path, || format!("it gives type {ty}, and must give type {wanted}{hint}"));
        }
    }

    fn find(&mut self, name: &str, among: Range<usize>, path: String) -> Option<usize> {
        let found = self.slots.get(name).copied().filter(|slot| among.contains(slot));
        if found.is_none() {
            let help = suggest(name, self.names[among].iter().map(String::as_str)).map(|help| format!("; {help}"));
            self.faults.push((path, format!("there is no `{name}` for this{}", help.unwrap_or_default())));
        }
        found
    }

    fn require(&mut self, holds: bool, path: String, cause: impl FnOnce() -> String) {
        self.faults.extend((!holds).then(|| (path, cause())));
    }

    /// The inputs and states that a formula depends on, at once or through the states' formulas.
    pub(super) fn influences(&self, formula: &Formula) -> BTreeSet<usize> {
        let (mut found, mut unvisited) = (BTreeSet::new(), vec![formula]);
        while let Some(formula) = unvisited.pop() {
            let new = formula.uses().flat_map(|slot| &self.sources[slot]).filter(|&&source| found.insert(source));
            unvisited.extend(new.filter_map(|source| self.changes.get(source.checked_sub(self.states.start)?)));
        }
        found
    }

    /// Says whether the equations are valid, and refuses them if not.
    pub(super) fn check<A: 'static>(&self, d: &mut Declare<A>) -> bool {
        self.faults.iter().for_each(|(path, cause)| d.refuse(path, cause));
        self.faults.is_empty()
    }

    /// Says that a fixed step follows these formulas, with the parameters in `slots`.
    pub(super) fn declare_recurrence<A>(&self, slots: &[Value], d: &mut Declare<A>) {
        d.recurrence(&self.recurrence, &slots[self.outputs.end..]);
    }

    /// Adds what is known of a slot to the terms of its actuator.
    pub(super) fn describe(&self, slot: usize, terms: Terms<'_>) {
        let terms = self.nominals[slot].into_iter().fold(terms.unit(&self.units[slot]), Terms::nominal);
        let terms = self.ranges[slot].into_iter().fold(terms, |terms, (low, high)| terms.range(low..=high));
        let terms = match &self.angles {
            Some(angles) if angles.contains(&slot) => terms.angle(),
            Some(_) => terms.possible_angle(),
            None => terms,
        };
        if self.inputs.contains(&slot) {
            let terms = terms.resets();
            if let Some(path) = self.source.default_users.get(&self.names[slot]) {
                terms.default_used_for(path);
            }
        } else if self.outputs.contains(&slot) {
            terms.follows(self.sources[slot].iter().map(|&source| &self.names[source]));
        }
    }

    /// Computes the outputs in `slots`.
    #[inline]
    pub(super) fn evaluate(&self, slots: &mut [Value], time: Time, length: Time) -> Result<(), AgentError> {
        for (slot, formula) in &self.order {
            slots[*slot] = formula.apply(&Call::new(slots, time, length))?;
        }
        Ok(())
    }
}
