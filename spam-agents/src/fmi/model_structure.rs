//! What a description says of its equations: which variables follow which at once, and which are states.

use std::collections::HashMap;

use super::error::FmuResult;
use super::standard::{Interface, Standard};
use super::variable::{Causality, Context, FmuVariable, Variability};
use super::xml::Element;

/// What model exchange integrates. All lists are of variables' indices.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Unknowns {
    /// Each derivative with its state, in the order of the vector of states.
    pub(super) derivatives: Vec<[usize; 2]>,
    pub(super) indicators: Vec<usize>,
    /// The states and the event indicators that are only counted, as in the older standards.
    pub(super) unnamed_states: usize,
    pub(super) unnamed_indicators: usize,
}

/// A count above this is refused, since memory is set aside for it.
const MOST_UNNAMED: usize = 1 << 21;

/// Notes in each of the `variables` what it follows.
pub(super) fn read(
    context: &Context<'_>,
    root: Element<'_>,
    interface: Interface,
    variables: &mut [FmuVariable],
) -> FmuResult<Unknowns> {
    let inputs: Vec<_> = (0..variables.len()).filter(|&index| variables[index].causality == Causality::Input).collect();
    let is_known = |it: &FmuVariable| {
        it.causality == Causality::Input
            || (it.causality, it.variability) == (Causality::Parameter, Variability::Tunable)
    };
    let are_known: Vec<_> = variables.iter().map(|it| is_known(it) && !it.is_clocked()).collect();
    let mut stated = stated_dependencies(context, root, variables)?;
    let found = match interface {
        Interface::ModelExchange => unknowns(context, root)?,
        Interface::CoSimulation => Unknowns::default(),
    };
    found.derivatives.iter().for_each(|&[_, state]| _ = stated[state].get_or_insert_default());

    // The older standards give a variable a further name by repeating its reference.
    let identity = |it: &FmuVariable| (it.scalar.carrier(context.standard) as usize, it.reference);
    let mut by_identity = HashMap::new();
    for (index, variable) in variables.iter().enumerate().filter(|_| context.standard != Standard::Fmi3) {
        if are_known[index] {
            by_identity.insert(identity(variable), Some(vec![index]));
        } else if variable.causality == Causality::Output || stated[index].is_some() {
            by_identity.entry(identity(variable)).or_insert(stated[index].clone());
        }
    }
    for (variable, stated) in variables.iter_mut().zip(stated).filter(|(it, _)| !it.is_clocked()) {
        let can_change = matches!(variable.variability, Variability::Discrete | Variability::Continuous);
        let knowns = match (variable.causality, by_identity.get(&identity(variable))) {
            (Causality::Output, _) => stated,
            (Causality::Local, Some(shared)) if can_change => shared.clone(),
            (Causality::Local, None) if can_change && interface == Interface::ModelExchange => stated,
            _ => continue,
        };
        variable.states_dependencies = knowns.is_some();
        variable.follows = knowns.unwrap_or_else(|| inputs.clone());
        variable.follows.retain(|&known| are_known[known]);
    }
    Ok(found)
}

/// Whether a model that is offered for model exchange shows no sign of a state.
///
/// Its continuous states must be listed. Discrete states need not be, so each variable that it computes has to be an output
/// that is stated to follow inputs. One that changes only at events must follow no continuous input, which it would sample.
pub(super) fn is_memoryless(standard: Standard, root: Element<'_>, variables: &[FmuVariable]) -> bool {
    let is_computed = |it: &&FmuVariable| {
        matches!(it.causality, Causality::Output | Causality::Local)
            && matches!(it.variability, Variability::Discrete | Variability::Continuous)
    };
    let only_follows_inputs = |it: &FmuVariable| {
        let samples = !it.is_continuous() && it.follows.iter().any(|&input| variables[input].is_continuous());
        it.states_dependencies && !it.follows.is_empty() && !samples
    };
    !lists_states(standard, root) && variables.iter().filter(is_computed).all(only_follows_inputs)
}

/// Whether a description of FMI 2 or 3 has continuous states or event indicators.
fn lists_states(standard: Standard, root: Element<'_>) -> bool {
    let Some(structure) = root.child("ModelStructure") else { return false };
    match standard {
        Standard::Fmi3 => structure.child("ContinuousStateDerivative").or(structure.child("EventIndicator")).is_some(),
        _ => {
            structure.list("Derivatives").next().is_some()
                || root.text("numberOfEventIndicators").is_some_and(|it| it != "0")
        }
    }
}

/// By variable. An output for which the description is silent follows every input.
fn stated_dependencies(
    context: &Context<'_>,
    root: Element<'_>,
    variables: &[FmuVariable],
) -> FmuResult<Vec<Option<Vec<usize>>>> {
    if context.standard == Standard::Fmi1 {
        let indices: HashMap<_, _> = variables.iter().map(|it| it.name.as_str()).zip(0..).collect();
        let named =
            |list: Element<'_>| list.named("Name").filter_map(|it| indices.get(it.0.text()?.trim()).copied()).collect();
        return Ok(root.list("ModelVariables").map(|entry| entry.child("DirectDependency").map(named)).collect());
    }
    let mut stated = vec![None; variables.len()];
    for (index, output) in listed(context, root, ["Outputs", "Output"])? {
        let knowns = |list: &str| list.split_whitespace().map(|it| context.index(output, "dependencies", it)).collect();
        stated[index] = output.text("dependencies").map(knowns).transpose()?;
    }
    Ok(stated)
}

/// The entries of one list of the model structure, which has these `names` in FMI 2 and 3, each with its variable's index.
fn listed<'a>(context: &Context<'_>, root: Element<'a>, names: [&'a str; 2]) -> FmuResult<Vec<(usize, Element<'a>)>> {
    let structure = root.child("ModelStructure").into_iter();
    let (entries, attribute): (Vec<_>, _) = match context.standard {
        Standard::Fmi3 => (structure.flat_map(|it| it.named(names[1])).collect(), "valueReference"),
        _ => (structure.flat_map(|it| it.list(names[0])).collect(), "index"),
    };
    entries.into_iter().map(|entry| Ok((context.index(entry, attribute, entry.required(attribute)?)?, entry))).collect()
}

fn unknowns(context: &Context<'_>, root: Element<'_>) -> FmuResult<Unknowns> {
    let entries: Vec<_> = root.list("ModelVariables").collect();
    let with_state = |(index, _): (usize, Element<'_>)| {
        let holder = entries[index].child("Real").unwrap_or(entries[index]);
        Ok([index, context.index(holder, "derivative", holder.required("derivative")?)?])
    };
    let count = |attribute, is_counted: bool| match root.number(attribute)?.filter(|_| is_counted).unwrap_or(0) {
        count @ ..=MOST_UNNAMED => Ok(count),
        _ => Err(root.fault(format_args!("`{attribute}` can be {MOST_UNNAMED} at most"))),
    };
    Ok(Unknowns {
        derivatives: listed(context, root, ["Derivatives", "ContinuousStateDerivative"])?
            .into_iter()
            .map(with_state)
            .collect::<FmuResult<_>>()?,
        indicators: listed(context, root, ["", "EventIndicator"])?.into_iter().map(|(index, _)| index).collect(),
        unnamed_states: count("numberOfContinuousStates", context.standard == Standard::Fmi1)?,
        unnamed_indicators: count("numberOfEventIndicators", context.standard != Standard::Fmi3)?,
    })
}
