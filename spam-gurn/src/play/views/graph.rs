//! The graph as boxes and wires, for the page to lay out. Of a large one, only a neighbourhood is sent.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Serialize;
use spam_core::Simulation;
use spam_core::inspect::{Outline, OutlineNode};

use crate::play::catalogue::Catalogue;
use crate::play::request::Unfolding;

const MOST_BOXES: usize = 80;
const MOST_WIRES: usize = 600;

#[derive(Serialize)]
pub(super) struct Graph<'a> {
    boxes: Vec<Drawn<'a>>,
    wires: Vec<DrawnWire<'a>>,
    /// The box to have in view if not all can be.
    centre: usize,
    /// How many boxes and wires are left out.
    hidden: usize,
    loops: usize,
    conflicts: usize,
}

#[derive(Serialize)]
struct Drawn<'a> {
    kind: &'static str,
    name: &'a str,
    detail: &'a str,
    /// The link or sub-graph that a click folds or unfolds.
    fold: Option<&'a str>,
    ports: Vec<Port<'a>>,
}

/// A steward.
#[derive(Serialize)]
struct Port<'a> {
    actuator: &'a str,
    resolver: Option<&'a str>,
    conflict: bool,
    looped: bool,
}

#[derive(Serialize)]
struct DrawnWire<'a> {
    /// A box, and perhaps one of its ports.
    from: (usize, Option<usize>),
    to: (usize, Option<usize>),
    looped: bool,
    link: Option<&'a str>,
}

/// What a box stands for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum BoxId<'a> {
    Agent(usize),
    /// A link, by the index of its sink.
    Link(usize),
    SubGraph(&'a str),
    Node(usize),
}

/// A box, and perhaps a steward on it.
type End<'a> = (BoxId<'a>, Option<usize>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Wire<'a> {
    from: End<'a>,
    to: End<'a>,
    looped: bool,
    /// The sink of a link that is drawn as this wire alone.
    link: Option<usize>,
}

impl<'a> Graph<'a> {
    pub(super) fn of(simulation: &Simulation, catalogue: &'a Catalogue, unfolding: &Unfolding) -> Self {
        let outline = &catalogue.outline;
        let places: HashMap<_, _> =
            outline.stewards.iter().enumerate().map(|(place, it)| (it.name.as_str(), place)).collect();
        let mut hops = BTreeSet::new();
        for found in simulation.loops() {
            let way = found.actuators().iter().filter_map(|name| places.get(&**name).copied());
            hops.extend(way.clone().zip(way.cycle().skip(1)));
        }
        let looped: HashSet<_> = hops.iter().map(|&(from, _)| from).collect();
        let conflicts: BTreeSet<_> =
            (0..outline.stewards.len()).filter(|&it| !catalogue.overlaps(it).is_empty()).collect();

        let wires = wires(outline, unfolding, &hops);
        let named = unfolding.focus.as_ref().and_then(|name| outline.agents.iter().position(|it| it.name == *name));
        let notable =
            conflicts.iter().chain(hops.first().map(|(from, _)| from)).find_map(|&it| outline.stewards[it].agent);
        let centre = named.or(notable).unwrap_or(0);
        let (shown, total) = neighbourhood(outline, &wires, centre);
        let inside = wires.iter().filter(|wire| shown.contains_key(&wire.from.0) && shown.contains_key(&wire.to.0));
        let inside: Vec<_> = inside.take(MOST_WIRES).collect();

        let mut ports = vec![BTreeSet::new(); shown.len()];
        inside.iter().flat_map(|wire| [wire.from, wire.to]).for_each(|(box_id, it)| ports[shown[&box_id]].extend(it));
        let end =
            |(box_id, steward): End<'_>| (shown[&box_id], steward.map(|it| ports[shown[&box_id]].range(..it).count()));
        let wire = |it: &&Wire<'_>| {
            let link = it.link.map(|sink| outline.nodes[sink].name.as_str());
            DrawnWire { from: end(it.from), to: end(it.to), looped: it.looped, link }
        };
        let port = |&steward: &usize| Port {
            actuator: &outline.stewards[steward].name,
            resolver: outline.stewards[steward].resolver.as_deref(),
            conflict: conflicts.contains(&steward),
            looped: looped.contains(&steward),
        };
        let drawn =
            |(box_id, &place): (&BoxId<'a>, &usize)| box_id.draw(outline, ports[place].iter().map(port).collect());
        Self {
            boxes: shown.iter().map(drawn).collect(),
            wires: inside.iter().map(wire).collect(),
            centre: shown.get(&BoxId::Agent(centre)).copied().unwrap_or(0),
            hidden: if total > shown.len() { total - shown.len() } else { wires.len() - inside.len() },
            loops: simulation.loops().len(),
            conflicts: conflicts.len(),
        }
    }
}

impl<'a> BoxId<'a> {
    fn draw(self, outline: &'a Outline, ports: Vec<Port<'a>>) -> Drawn<'a> {
        let (kind, name, detail, fold) = match self {
            Self::Agent(agent) => ("agent", &*outline.agents[agent].name, outline.agents[agent].type_name, None),
            Self::Link(sink) => ("folded", &*outline.nodes[sink].name, "link", Some(&*outline.nodes[sink].name)),
            Self::SubGraph(name) => ("folded", name, "sub-graph", Some(name)),
            Self::Node(index) => {
                let node = &outline.nodes[index];
                let detail = if node.detail.is_empty() && !node.in_link { &node.name } else { &node.detail };
                ("node", node.kind, &**detail, fold_of(node))
            }
        };
        Drawn { kind, name, detail, fold, ports }
    }
}

/// The name of the link or the sub-graph that a node belongs to.
fn fold_of(node: &OutlineNode) -> Option<&str> {
    if node.in_link { Some(&node.name) } else { Some(node.name.rsplit_once('/')?.0) }
}

/// The box of each node. A link's nodes come in a row, and its sink last.
fn box_ids<'a>(outline: &'a Outline, Unfolding { all, except, .. }: &Unfolding) -> Vec<BoxId<'a>> {
    let sub_graphs: HashSet<_> = outline.nodes.iter().filter(|node| !node.in_link).filter_map(fold_of).collect();
    let mut sink = 0;
    let box_id = |(index, node): (usize, &'a OutlineNode)| {
        sink = if node.writes.is_some() { index } else { sink };
        // A sub-graph's output has its name.
        let fold = Some(node.name.as_str()).filter(|name| sub_graphs.contains(name)).or(fold_of(node));
        match fold.filter(|&fold| *all == except.iter().any(|name| name == fold)) {
            Some(_) if node.in_link => BoxId::Link(sink),
            Some(name) => BoxId::SubGraph(name),
            None => BoxId::Node(index),
        }
    };
    outline.nodes.iter().enumerate().rev().map(box_id).collect::<Vec<_>>().into_iter().rev().collect()
}

/// For each node, whether a loop's way leads through it. The `hops` of loops are pairs of stewards.
fn looped_nodes(outline: &Outline, hops: &BTreeSet<(usize, usize)>) -> Vec<bool> {
    let mut looped = vec![false; outline.nodes.len()];
    for &(from, to) in hops {
        let (mut waiting, mut parents) = (outline.stewards[to].writers.clone(), HashMap::new());
        while let Some(node) = waiting.pop() {
            if outline.nodes[node].reads.contains(&from) {
                let way = std::iter::successors(Some(node), |node| parents.get(node).copied());
                way.for_each(|node| looped[node] = true);
            }
            for &input in &outline.nodes[node].inputs {
                if let Entry::Vacant(parent) = parents.entry(input) {
                    parent.insert(node);
                    waiting.push(input);
                }
            }
        }
    }
    looped
}

fn wires<'a>(outline: &'a Outline, unfolding: &Unfolding, hops: &BTreeSet<(usize, usize)>) -> BTreeSet<Wire<'a>> {
    let (box_ids, looped) = (box_ids(outline, unfolding), looped_nodes(outline, hops));
    // A weight or a priority sits on the first box that reads it.
    let mut port_boxes: Vec<_> = outline.stewards.iter().map(|steward| steward.agent.map(BoxId::Agent)).collect();
    for (node, &box_id) in outline.nodes.iter().zip(&box_ids) {
        node.reads.iter().for_each(|&read| _ = port_boxes[read].get_or_insert(box_id));
    }
    let port_of = |steward: usize| Some((port_boxes[steward]?, Some(steward)));
    let mut wires = Vec::new();
    for (index, (node, &box_id)) in outline.nodes.iter().zip(&box_ids).enumerate() {
        let (here, is_link) = ((box_id, None), matches!(box_id, BoxId::Link(_)));
        let inputs = node.inputs.iter().filter(|_| !is_link).map(|&it| ((box_ids[it], None), here, looped[it]));
        let reads = node.reads.iter().filter_map(|&read| Some((port_of(read)?, here, true)));
        let writes = node.writes.and_then(|written| Some((here, port_of(written)?, true)));
        let all = inputs.chain(reads).chain(writes).filter(|(from, to, _)| from.0 != to.0);
        wires.extend(all.map(|(from, to, may_loop)| Wire { from, to, looped: may_loop && looped[index], link: None }));
    }
    join_links(wires)
}

/// A folded link with only a way in and a way out needs no box.
fn join_links<'a>(wires: Vec<Wire<'a>>) -> BTreeSet<Wire<'a>> {
    let mut touching: HashMap<usize, Vec<Wire<'_>>> = HashMap::new();
    for &wire in &wires {
        let links = [wire.from.0, wire.to.0]
            .into_iter()
            .filter_map(|it| if let BoxId::Link(sink) = it { Some(sink) } else { None });
        links.for_each(|sink| touching.entry(sink).or_default().push(wire));
    }
    let is_plain = |sink: usize| touching[&sink].len() == 2 && touching[&sink][0].to == (BoxId::Link(sink), None);
    let join = |wire: Wire<'a>| match (wire.from, wire.to) {
        (_, (BoxId::Link(sink), None)) if is_plain(sink) => None,
        ((BoxId::Link(sink), None), _) if is_plain(sink) => Some((Some(sink), touching[&sink][0].from)),
        _ => Some((None, wire.from)),
    };
    wires.iter().filter_map(|&wire| join(wire).map(|(link, from)| Wire { from, link, ..wire })).collect()
}

/// The boxes that are nearest to an agent, each with its place among them, and how many there are in all.
fn neighbourhood<'a>(
    outline: &Outline,
    wires: &BTreeSet<Wire<'a>>,
    focus: usize,
) -> (BTreeMap<BoxId<'a>, usize>, usize) {
    let mut neighbours: BTreeMap<_, Vec<_>> =
        (0..outline.agents.len()).map(|it| (BoxId::Agent(it), Vec::new())).collect();
    for (a, b) in wires.iter().flat_map(|wire| [(wire.from.0, wire.to.0), (wire.to.0, wire.from.0)]) {
        neighbours.entry(a).or_default().push(b);
    }
    let (mut found, mut next) = (Vec::new(), 0);
    let mut seeds = neighbours.range(BoxId::Agent(focus)..).chain(&neighbours).map(|(&box_id, _)| box_id);
    while found.len() < MOST_BOXES {
        let new: Vec<_> = match found.get(next) {
            Some(box_id) => {
                next += 1;
                neighbours[box_id].clone()
            }
            None => match seeds.next() {
                Some(seed) => vec![seed],
                None => break,
            },
        };
        for box_id in new {
            if found.len() < MOST_BOXES && !found.contains(&box_id) {
                found.push(box_id);
            }
        }
    }
    found.sort();
    (found.into_iter().zip(0..).collect(), neighbours.len())
}
