//! Action levels of detail, and the two constraints on them (the paper's §3.5).

use spam_core::Type;

use super::code::{Code, CompiledAssignments};
use super::flaws::Flaws;
use super::net::{LASTS, Net, Setup};
use crate::meld::cast::{self, Mapping};

/// The most frames that a drone runs in one host step.
const MAX_SPEEDUP: f64 = 1000.0;

#[derive(Clone, Debug)]
pub(crate) struct Level {
    /// The paper's ρ.
    pub(crate) speedup: f64,
    /// By action.
    pub(crate) nets: Vec<Net>,
    /// By action: down from full detail, and back up. None where the net is that of full detail.
    pub(crate) level_maps: Vec<Option<[LevelMap; 2]>>,
}

/// From the state of one net to that of another.
#[derive(Clone, Debug)]
pub(crate) struct LevelMap {
    /// By node of the net that is left.
    pub(crate) nodes: Vec<usize>,
    /// Runs in the scope of the net that is left, and gives each variable of the other in order.
    pub(crate) locals: CompiledAssignments,
    /// The new time in the node, if that changes.
    pub(crate) t: Option<Code>,
}

impl Level {
    pub(super) fn full(nets: Vec<Net>) -> Self {
        Self { speedup: 1.0, level_maps: vec![None; nets.len()], nets }
    }

    /// The level after all the `finer` ones.
    pub(super) fn compile(
        setup: &Setup<'_>,
        written: &cast::Level,
        finer: &[Self],
        path: &str,
        flaws: &mut Flaws,
    ) -> Self {
        let (full, before) = (&finer[0], &finer[finer.len() - 1]);
        let cause = format_args!("it must be above {}, and {MAX_SPEEDUP} at most", before.speedup);
        flaws.require(
            before.speedup < written.speedup && written.speedup <= MAX_SPEEDUP,
            format_args!("{path}.speedup"),
            cause,
        );
        let (mut level, errors) = (Self { speedup: written.speedup, ..before.clone() }, flaws.errors());
        for (name, net) in &written.nets {
            let (path, errors) = (format!("{path}.nets.{name}"), flaws.errors());
            let Some(action) = flaws.find(&path, "action at full detail", name, setup.actions) else { continue };
            let (fine, coarse) = (&full.nets[action], Net::compile(setup, net, &path, flaws));
            if flaws.errors() == errors {
                check_tree(setup, fine, &coarse, &path, flaws);
                level.level_maps[action] = Some(level_maps(net, fine, &coarse, &path, flaws));
            }
            level.nets[action] = coarse;
        }
        let weight = |level: &Self| level.nets.iter().map(Net::weight).sum::<usize>();
        if flaws.errors() == errors && weight(&level) >= weight(before) {
            flaws.warn(path, "this level computes no less in a frame than the one before");
        }
        level
    }
}

/// The first constraint: every level has the same static behaviour tree.
fn check_tree(setup: &Setup<'_>, fine: &Net, coarse: &Net, path: &str, flaws: &mut Flaws) {
    for (action, name) in setup.actions.iter().enumerate() {
        let verb = match [fine, coarse].map(|net| net.sub_actions.contains(&action)) {
            [true, false] => "at full detail this starts",
            [false, true] => "at full detail this never starts",
            _ => continue,
        };
        flaws.refuse(path, format_args!("{verb} `{name}`, and all levels must have the same sub-actions"));
    }
}

/// The second constraint: nodes and variables are mapped both ways.
fn level_maps(written: &cast::PatNet, fine: &Net, coarse: &Net, path: &str, flaws: &mut Flaws) -> [LevelMap; 2] {
    let (none, errors) = (Mapping::default(), flaws.errors());
    let down = level_map(written.down.as_ref().unwrap_or(&none), fine, coarse, None, &format!("{path}.down"), flaws);
    let up = level_map(written.up.as_ref().unwrap_or(&none), coarse, fine, Some(&down), &format!("{path}.up"), flaws);
    for (node, &above) in up.nodes.iter().enumerate() {
        let [start, middle, end] = [&coarse.nodes[node], &fine.nodes[above], &coarse.nodes[down.nodes[above]]];
        if flaws.errors() == errors && start.name != end.name {
            let cause =
                format_args!("`{}` maps up to `{}`, but that maps down to `{}`", start.name, middle.name, end.name);
            flaws.refuse(format_args!("{path}.up.nodes.{}", start.name), cause);
        }
    }
    [down, up]
}

/// A node that the mapping does not name goes to the only node that `inverse` maps to it, or else to the node of the
/// same name.
fn level_map(
    mapping: &Mapping,
    from: &Net,
    to: &Net,
    inverse: Option<&LevelMap>,
    path: &str,
    flaws: &mut Flaws,
) -> LevelMap {
    let [sources, targets] = [from, to].map(|net| net.nodes.iter().map(|node| node.name.clone()).collect::<Vec<_>>());
    mapping.nodes.keys().for_each(|name| _ = flaws.find(format_args!("{path}.nodes.{name}"), "node", name, &sources));
    let node = |(id, name): (usize, &String)| {
        if let Some(target) = mapping.nodes.get(name) {
            return flaws.find(format_args!("{path}.nodes.{name}"), "node", target, &targets).unwrap_or(0);
        }
        let origins: Vec<_> =
            (0..targets.len()).filter(|&it| inverse.is_some_and(|back| back.nodes[it] == id)).collect();
        let found = if let [only] = origins[..] { Some(only) } else { targets.iter().position(|it| it == name) };
        flaws.require(found.is_some(), format_args!("{path}.nodes"), format_args!("the node `{name}` is not mapped"));
        found.unwrap_or(0)
    };
    let nodes = sources.iter().enumerate().map(node).collect();

    let variables = &to.scope.names[to.scope.names.len() - to.locals.len()..];
    for name in mapping.set.keys().filter(|name| *name != "t") {
        flaws.find(format_args!("{path}.set.{name}"), "variable", name, variables);
    }
    let local = |(index, name): (usize, &String)| {
        let same_name = from.scope.names.contains(name).then(|| format!("`{name}`").as_str().into());
        let same_name = same_name.or((name == LASTS).then(|| 0.0.into()));
        let Some(expression) = mapping.set.get(name).or(same_name.as_ref()) else {
            flaws.refuse(format_args!("{path}.set"), format_args!("the variable `{name}` is not mapped"));
            return None;
        };
        let code = from.scope.code(expression, &to.locals[index].ty(), &format!("{path}.set.{name}"), flaws);
        Some((index, name.clone(), code))
    };
    let locals = CompiledAssignments(variables.iter().enumerate().filter_map(local).collect());
    let t = mapping.set.get("t").map(|t| from.scope.code(t, &Type::Real, &format!("{path}.set.t"), flaws));
    LevelMap { nodes, locals, t }
}
