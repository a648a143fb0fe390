//! Which boxes a graph has as it is folded, and the wires between them.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use spam_core::inspect::{Outline, OutlineNode};
use spam_core::sorting::{CollectOrdered, SharedSort};

use crate::play::request::Unfolding;

const MOST_BOXES: usize = 80;

/// What a box stands for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum BoxId<'a> {
    Agent(usize),
    /// A link, by the index of its sink.
    Link(usize),
    SubGraph(&'a str),
    Node(usize),
}

/// A box, and perhaps a steward on it.
pub(super) type End<'a> = (BoxId<'a>, Option<usize>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Wire<'a> {
    pub(super) from: End<'a>,
    pub(super) to: End<'a>,
    pub(super) looped: bool,
    /// The sink of a link that is drawn as this wire alone.
    pub(super) link: Option<usize>,
}

/// The name of the link or the sub-graph that a node belongs to.
pub(super) fn fold_of(node: &OutlineNode) -> Option<&str> {
    if node.in_link { Some(&node.name) } else { Some(node.name.rsplit_once('/')?.0) }
}

impl Unfolding {
    fn folds(&self, name: &str) -> bool {
        self.all == self.except.iter().any(|it| it == name)
    }

    /// The outermost sub-graph around a part that is folded.
    fn folded_around<'a>(&self, name: &'a str) -> Option<&'a str> {
        name.match_indices('/').map(|(slash, _)| &name[..slash]).find(|outer| self.folds(outer))
    }
}

/// The box of each agent.
pub(super) fn agent_boxes<'a>(outline: &'a Outline, unfolding: &Unfolding) -> Vec<BoxId<'a>> {
    let agents = outline.agents.iter().enumerate();
    agents.map(|(index, it)| unfolding.folded_around(&it.name).map_or(BoxId::Agent(index), BoxId::SubGraph)).collect()
}

/// The box of each node. A link's nodes come in a row, and its sink last.
fn box_ids<'a>(outline: &'a Outline, unfolding: &Unfolding) -> Vec<BoxId<'a>> {
    let sub_graphs: HashSet<_> = outline.nodes.iter().filter(|node| !node.in_link).filter_map(fold_of).collect();
    let mut sink = 0;
    let box_id = |(index, node): (usize, &'a OutlineNode)| {
        sink = if node.writes.is_some() { index } else { sink };
        // A sub-graph's output has its name.
        let own = Some(&*node.name).filter(|name| sub_graphs.contains(name) && unfolding.folds(name));
        match unfolding.folded_around(&node.name).or(own) {
            _ if node.in_link && unfolding.folds(&node.name) => BoxId::Link(sink),
            Some(name) if !node.in_link => BoxId::SubGraph(name),
            _ => BoxId::Node(index),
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

pub(super) fn wires<'a>(
    outline: &'a Outline,
    unfolding: &Unfolding,
    hops: &BTreeSet<(usize, usize)>,
) -> BTreeSet<Wire<'a>> {
    let (box_ids, looped) = (box_ids(outline, unfolding), looped_nodes(outline, hops));
    // A weight or a priority sits on the first box that reads it.
    let agents = agent_boxes(outline, unfolding);
    let mut port_boxes: Vec<_> = outline.stewards.iter().map(|steward| steward.agent.map(|it| agents[it])).collect();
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
    let is_outside = |wire: &Wire<'_>| wire.from.0 != wire.to.0 || !matches!(wire.to.0, BoxId::SubGraph(_));
    wires
        .iter()
        .filter_map(|&wire| join(wire).map(|(link, from)| Wire { from, link, ..wire }))
        .filter(is_outside)
        .collect()
}

/// The boxes that are nearest to the `focus`, each with its place among them, and how many there are in all.
pub(super) fn neighbourhood<'a>(
    agents: &[BoxId<'a>],
    wires: &BTreeSet<Wire<'a>>,
    focus: BoxId<'a>,
) -> (BTreeMap<BoxId<'a>, usize>, usize) {
    let mut neighbours: BTreeMap<_, Vec<_>> = agents.iter().map(|&it| (it, Vec::new())).collect_ordered();
    for (a, b) in wires.iter().flat_map(|wire| [(wire.from.0, wire.to.0), (wire.to.0, wire.from.0)]) {
        neighbours.entry(a).or_default().push(b);
    }
    let (mut found, mut next) = (Vec::new(), 0);
    let mut seeds = neighbours.range(focus..).chain(&neighbours).map(|(&box_id, _)| box_id);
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
    found.shared_sort();
    (found.into_iter().zip(0..).collect_ordered(), neighbours.len())
}
