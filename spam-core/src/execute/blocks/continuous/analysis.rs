//! All of a graph as one model, at the settled instant, to be linearised.

use std::collections::HashMap;
use std::sync::Arc;

use nalgebra::DMatrix;

use super::build::empty_model;
use super::builder::Builder;
use super::cuts::Cut;
use super::imports::{Horizon, When};
use super::members::{Caller, Instances, Member};
use super::model::Model;
use crate::agent::Form;
use crate::error::Error;
use crate::execute::context::Context;
use crate::execute::state::{Reader, Signals, State};
use crate::linear::{CutGraph, Evaluation, Kind, LinearModel, Linearization, Quantity, Variable};
use crate::plan::{ActuatorId, Plan};
use crate::sorting::SharedSort;
use crate::tape::{Expr, Leaf, Register, Registers, Sensitivity, Symbol, Tape};
use crate::time::Time;

/// The matrices are dense.
const MOST_VARIABLES: usize = 2000;

/// A [`CutGraph`] that is being gathered.
#[derive(Default)]
struct Gathered {
    variables: Vec<Variable>,
    /// By variable.
    leaves: Vec<Leaf>,
    results: Vec<Expr>,
    /// How many leaves it has made for itself.
    parameters: u32,
}

/// The agents' fields must be up to date. Those of agents whose equations are code are left at some trial point.
pub(crate) fn linearize(
    plan: &Arc<Plan>,
    State { signals, agents, scratch }: &mut State,
    cx: &Context<'_>,
    request: &Linearization,
    inputs: &[ActuatorId],
    outputs: &[ActuatorId],
) -> Result<LinearModel, Error> {
    let (mut instances, now) = (Instances { all: &mut agents.instances, first: 0 }, cx.now());
    let CutModel { model, mut variables, leaves, outputs } =
        cut_open(plan, signals, &mut instances, now, inputs, outputs)?;

    let (mut parts, mut boxed) = (model.imports.initial.clone(), model.imports.boxed.clone());
    model.imports.read(
        &mut Reader::new(cx, signals, scratch),
        When::Settled(now),
        Horizon::Cycle,
        &mut parts,
        &mut boxed,
    )?;
    let mut frame = Registers::new(Arc::new(Tape::new(&model.graph)));
    let tape = frame.tape.clone();
    frame.set_time(now.as_secs_f64());
    model.imports.boxes.iter().for_each(|&index| frame.boxed()[index].clone_from(&boxed[index]));
    let mut registers: HashMap<_, Register> =
        (0..tape.state_count as u32).map(|state| (Leaf::State(state), state + 1)).collect();
    for &(register, leaf) in &tape.leaves {
        if let Leaf::Held(part) = as_held(leaf) {
            frame.set(register, parts[part as usize]);
        }
        registers.insert(as_held(leaf), register);
    }
    load_imports(&mut variables, &leaves, &parts);
    let (columns, registers): (Vec<usize>, Vec<Register>) =
        leaves.iter().enumerate().filter_map(|(index, leaf)| Some((index, *registers.get(leaf)?))).unzip();
    let by_register: HashMap<_, _> = registers.iter().copied().zip(columns.iter().copied()).collect();
    let dependencies = tape
        .roots
        .iter()
        .map(|&root| tape.cone(&[root]).leaves.iter().filter_map(|it| by_register.get(&it.0).copied()).collect());
    let system = CutGraph { variables, outputs, dependencies: dependencies.collect() };

    let mut caller = Caller {
        instances: &mut instances,
        members: &model.members,
        calls: &model.calls,
        step_size: 0.0,
        precedes_restart: false,
    };
    request.apply(&system, &mut |values| {
        registers.iter().zip(&columns).for_each(|(&register, &column)| frame.set(register, values[column]));
        frame.update_all(&mut caller);
        if let Some(&lost) = tape.roots.iter().find(|&&root| !frame.get(root).is_finite()) {
            return Err(model.explain(frame.diagnose(lost), now));
        }
        let results = tape.roots.iter().map(|&root| frame.get(root)).collect();
        let Sensitivity { matrix, mut switches } = frame.sensitivity(&mut caller, &registers).ok_or_else(|| {
            Error::refusal("an algebraic loop has the gain 1 at this point, so it has no linear model")
        })?;
        let mut jacobian = DMatrix::zeros(tape.roots.len(), values.len());
        columns.iter().zip(matrix.column_iter()).for_each(|(&column, slopes)| jacobian.set_column(column, &slopes));
        switches.shared_sort();
        switches.dedup();
        let switches = switches
            .into_iter()
            .map(|origin| model.describe(origin))
            .map(|(who, what)| format!("in {who}, {what}"))
            .collect();
        Ok(Evaluation { results, jacobian, switches })
    })
}

/// The whole graph as one model, cut open at each delay and sample.
struct CutModel {
    model: Model,
    variables: Vec<Variable>,
    /// What stands for each variable in the model.
    leaves: Vec<Leaf>,
    outputs: Vec<(Quantity, usize)>,
}

fn cut_open(
    plan: &Arc<Plan>,
    signals: &Signals,
    instances: &mut Instances<'_>,
    now: Time,
    inputs: &[ActuatorId],
    outputs: &[ActuatorId],
) -> Result<CutModel, Error> {
    let claimed =
        plan.actuator_ids().filter(|&id| !signals.stewards[id].extra.outside.is_empty()).map(|id| id.index() as u32);
    let (mut builder, mut gathered) = (Builder::new(empty_model(plan, claimed.collect()), None), Gathered::default());
    for &id in inputs {
        let parts = quantities(plan, id)
            .into_iter()
            .map(|own| gathered.add_parameter(&mut builder, own, Kind::Input, Vec::new()))
            .collect();
        builder.offsets.insert(id, Symbol { ty: plan.stewards[id].actuator.ty().clone(), parts });
    }
    builder
        .add_members(&plan.agent_ids().filter(|&id| plan.agents[id].exposed.is_some()).collect::<Vec<_>>(), instances);
    let mut shown = |ids: &[ActuatorId]| {
        let parts: Vec<_> =
            ids.iter().flat_map(|&id| quantities(plan, id).into_iter().zip(builder.read((0, id)).parts)).collect();
        parts.into_iter().map(|(own, part)| (own, gathered.add_result(part))).collect::<Vec<_>>()
    };
    let (sums, outputs) = (shown(inputs), shown(outputs));
    gathered.variables.iter_mut().zip(sums).for_each(|(input, (_, sum))| input.results.push(sum));
    gathered.add_states(&builder.model, instances);
    for cut in builder.cuts(instances, now) {
        gathered.add_cut(&mut builder, cut);
    }
    let Gathered { variables, leaves, results, .. } = gathered;
    if variables.len() > MOST_VARIABLES {
        return Err(Error::refusal(format_args!(
            "a linear model can have {MOST_VARIABLES} states, inputs and sampled or delayed values at most"
        )));
    }
    builder.model.graph.roots = results;
    Ok(CutModel { model: builder.finish(), variables, leaves, outputs })
}

/// Gives each variable that stands for an import its value, from the imports' `parts`.
fn load_imports(variables: &mut [Variable], leaves: &[Leaf], parts: &[f64]) {
    for (index, &leaf) in leaves.iter().enumerate() {
        let Leaf::Held(part) = leaf else { continue };
        variables[index].quantity.value = parts[part as usize];
        // The delay before a sample comes just before it.
        if index > 0
            && matches!((&variables[index - 1].kind, leaves[index - 1]), (Kind::Delayed(_), Leaf::Parameter(_)))
        {
            variables[index - 1].quantity.value = parts[part as usize];
        }
    }
}

/// Here, no import moves.
fn as_held(leaf: Leaf) -> Leaf {
    if let Leaf::Course(part, 0) = leaf { Leaf::Held(part) } else { leaf }
}

/// One for each component of an actuator.
fn quantities(plan: &Plan, id: ActuatorId) -> Vec<Quantity> {
    let (name, actuator) = (&plan.stewards[id].name, &plan.stewards[id].actuator);
    let quantity =
        |suffix| Quantity { name: format!("{name}{suffix}"), unit: actuator.unit().map(Into::into), value: 0.0 };
    actuator.ty().suffixes().into_iter().map(quantity).collect()
}

impl Gathered {
    fn add_result(&mut self, result: Expr) -> usize {
        self.results.push(result);
        self.results.len() - 1
    }

    fn add(&mut self, leaf: Leaf, quantity: Quantity, kind: Kind, results: Vec<usize>) {
        self.leaves.push(leaf);
        self.variables.push(Variable { quantity, kind, results });
    }

    /// A variable that the model has no leaf for.
    fn add_parameter(&mut self, builder: &mut Builder, quantity: Quantity, kind: Kind, results: Vec<usize>) -> Expr {
        let leaf = Leaf::Parameter(self.parameters);
        self.parameters += 1;
        self.add(leaf, quantity, kind, results);
        builder.model.graph.leaf(leaf, false)
    }

    fn add_states(&mut self, model: &Model, instances: &mut Instances<'_>) {
        let mut values = vec![0.0; model.graph.state_count];
        for (number, member) in model.members.iter().enumerate() {
            member.read_states(instances.agent(&member.address), &model.scopes[0].plan, &mut values);
            for (state, own) in member.states.clone().zip(state_quantities(model, member)) {
                let rate = self.add_result(model.graph.roots[state]);
                self.add(
                    Leaf::State(state as u32),
                    Quantity { value: values[state], ..own },
                    Kind::State(number),
                    vec![rate],
                );
            }
        }
    }

    fn add_cut(&mut self, builder: &mut Builder, Cut { first, width, actuator, kind, delay, sources }: Cut) {
        let named = actuator.map(|id| quantities(builder.plan(0), id)).unwrap_or_default();
        let sources: Vec<_> = sources.into_iter().map(|source| self.add_result(source)).collect();
        for part in 0..width {
            let own = named.get(part).cloned().unwrap_or(Quantity { name: String::new(), unit: None, value: 0.0 });
            let results = match kind {
                Kind::Opaque(_) => sources.clone(),
                Kind::Held(_) if delay > Time::ZERO => {
                    let delayed = self.add_parameter(builder, own.clone(), Kind::Delayed(delay), vec![sources[part]]);
                    vec![self.add_result(delayed)]
                }
                _ => vec![sources[part]],
            };
            self.add(Leaf::Held((first + part) as u32), own, kind.clone(), results);
        }
    }
}

/// A state that is not an actuator goes by its number in its agent.
fn state_quantities(model: &Model, member: &Member) -> Vec<Quantity> {
    let (plan, (&agent, around)) =
        (&model.scopes[0].plan, member.address.split_last().expect("an address ends in an agent"));
    let scope = model.scopes.iter().find(|scope| scope.address[..] == *around).expect("its scope was announced");
    let own = &scope.plan.agents[agent];
    let Some(Form::Code { actuators, .. }) = own.exposed.as_ref().map(|it| &it.form) else {
        return member
            .state_positions
            .iter()
            .flat_map(|&position| quantities(plan, member.actuator(position)))
            .collect();
    };
    let numbered =
        |index| Quantity { name: format!("{}{} (state {index})", scope.prefix, own.name), unit: None, value: 0.0 };
    let mut all: Vec<_> = (0..member.states.len()).map(numbered).collect();
    for &(position, first) in actuators {
        all[first..].iter_mut().zip(quantities(plan, member.actuator(position))).for_each(|(own, named)| *own = named);
    }
    all
}
