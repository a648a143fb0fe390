//! The graph as boxes and wires, for the page to lay out. Of a large one, only a neighbourhood is sent.

mod wiring;

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Serialize;
use spam_core::inspect::Outline;
use spam_core::names::is_name;
use spam_core::sorting::CollectOrdered;
use spam_core::{BaseUnits, Role, Simulation};

use super::sources::Sources;
use crate::play::catalogue::{Catalogue, Query};
use crate::play::request::{Unfolding, Watch};
use crate::syntax::{Entry, Path, PathSegment, Shape, steps};
use wiring::{BoxId, End, Wire, agent_boxes, fold_of, neighbourhood, wires};

const MOST_WIRES: usize = 600;

/// A box with so few actuators shows them all. Another shows those that are linked, and if it is selected, so many that the search finds.
const FEW_PORTS: usize = 8;
const MOST_PORTS: usize = 40;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Diagram"))]
pub(in crate::play) struct Graph<'a> {
    boxes: Vec<Drawn<'a>>,
    wires: Vec<DrawnWire<'a>>,
    /// The box to have in view if not all can be.
    centre: usize,
    /// How many boxes and wires are left out.
    hidden: usize,
    loops: usize,
    conflicts: usize,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Box"))]
struct Drawn<'a> {
    kind: &'static str,
    name: &'a str,
    detail: &'a str,
    /// The link or sub-graph that it can be folded into, or that it is.
    fold: Option<&'a str>,
    ports: Vec<Port<'a>>,
    /// How many of its actuators have no port.
    more: usize,
    /// Where it is written, unless that is in another file.
    source: Option<Path>,
    has_error: bool,
    /// Its name in the scene's `layout`, and where that puts it.
    key: Option<&'a str>,
    at: Option<[f64; 2]>,
}

/// A steward.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Port<'a> {
    actuator: &'a str,
    resolver: Option<&'a str>,
    conflict: bool,
    looped: bool,
    /// Whether a link can write it, and whether it is there for that.
    takes: bool,
    is_input: bool,
    #[serde(rename = "type")]
    ty: String,
    unit: Option<String>,
    /// Equal for the units that convert to each other.
    dimension: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Wire"))]
struct DrawnWire<'a> {
    /// A box, and perhaps one of its ports.
    from: (usize, Option<usize>),
    to: (usize, Option<usize>),
    /// As it is written.
    weight: Option<&'a str>,
    looped: bool,
    link: Option<&'a str>,
    source: Option<Path>,
}

impl<'a> Graph<'a> {
    pub(super) fn of(
        simulation: &Simulation,
        catalogue: &'a Catalogue,
        watch: &Watch,
        unfolding: &Unfolding,
        sources: Sources<'a>,
    ) -> Self {
        let outline = &catalogue.outline;
        let hops = hops(simulation, outline);
        let looped: HashSet<_> = hops.iter().map(|&(from, _)| from).collect();
        let conflicts: BTreeSet<_> =
            (0..outline.stewards.len()).filter(|&it| !catalogue.overlaps(it).is_empty()).collect_ordered();

        let (agents, wires) = (agent_boxes(outline, unfolding), wires(outline, unfolding, &hops));
        let named = unfolding.focus.as_ref().and_then(|name| outline.agents.iter().position(|it| it.name == *name));
        let notable =
            conflicts.iter().chain(hops.first().map(|(from, _)| from)).find_map(|&it| outline.stewards[it].agent);
        let centre = agents.get(named.or(notable).unwrap_or(0)).copied().unwrap_or(BoxId::Agent(0));
        let (shown, total) = neighbourhood(&agents, &wires, centre);
        let inside = wires.iter().filter(|wire| shown.contains_key(&wire.from.0) && shown.contains_key(&wire.to.0));
        let inside: Vec<_> = inside.take(MOST_WIRES).collect();

        let mut boxes: Vec<_> = shown.keys().map(|box_id| box_id.draw(outline, sources)).collect();
        let (mut ports, mut owned) = (vec![BTreeSet::new(); shown.len()], vec![Vec::new(); shown.len()]);
        inside.iter().flat_map(|wire| [wire.from, wire.to]).for_each(|(box_id, it)| ports[shown[&box_id]].extend(it));
        for (index, steward) in outline.stewards.iter().enumerate() {
            steward
                .agent
                .and_then(|agent| shown.get(&agents[agent]))
                .into_iter()
                .for_each(|&place| owned[place].push(index));
        }
        let query = Query::new(&watch.query);
        for ((drawn, ports), owned) in boxes.iter_mut().zip(&mut ports).zip(owned) {
            let (has_few, is_selected) =
                (owned.len() <= FEW_PORTS, drawn.source.is_some() && drawn.source == watch.selected);
            let is_wanted = |&&it: &&usize| has_few || (is_selected && query.matches(&[&outline.stewards[it].name]));
            ports.extend(owned.iter().filter(is_wanted).take(MOST_PORTS));
            drawn.more = owned.iter().filter(|it| !ports.contains(it)).count();
            let port =
                |&it: &usize| Port::of(simulation, catalogue, it, [conflicts.contains(&it), looped.contains(&it)]);
            drawn.ports = ports.iter().filter_map(port).collect();
        }
        let end =
            |(box_id, steward): End<'_>| (shown[&box_id], steward.map(|it| ports[shown[&box_id]].range(..it).count()));
        let wire = |it: &&Wire<'_>| {
            let link = it.link.map(|sink| &outline.nodes[sink]);
            let source = link.and_then(|sink| sources.of_part(sink.part));
            let weight =
                source.as_ref().and_then(|path| sources.item(path)?.field("weight")).map(|it| sources.draft.source(it));
            DrawnWire {
                from: end(it.from),
                to: end(it.to),
                weight,
                looped: it.looped,
                link: link.map(|it| &*it.name),
                source,
            }
        };
        boxes.extend(not_running(sources));
        Self {
            boxes,
            wires: inside.iter().map(wire).collect(),
            centre: shown.get(&centre).copied().unwrap_or(0),
            hidden: if total > shown.len() { total - shown.len() } else { wires.len() - inside.len() },
            loops: simulation.loops().len(),
            conflicts: conflicts.len(),
        }
    }
}

/// The pairs of stewards that follow each other on a loop's way.
fn hops(simulation: &Simulation, outline: &Outline) -> BTreeSet<(usize, usize)> {
    let places: HashMap<_, _> =
        outline.stewards.iter().enumerate().map(|(place, it)| (it.name.as_str(), place)).collect();
    let mut hops = BTreeSet::new();
    for found in simulation.loops() {
        let way = found.actuators().iter().filter_map(|name| places.get(&**name).copied());
        hops.extend(way.clone().zip(way.cycle().skip(1)));
    }
    hops
}

/// The agents, nodes and links that the text has and the run has not, because of an error.
fn not_running(sources: Sources<'_>) -> impl Iterator<Item = Drawn<'_>> {
    let root = sources.draft.root().filter(|_| sources.draft.has_errors);
    let all = ["agents", "nodes", "links"].into_iter().flat_map(move |field| {
        let entries = root.into_iter().flat_map(move |root| root.section(field)).enumerate();
        entries.map(move |(index, entry)| (steps![field, PathSegment::of(index, entry)], entry))
    });
    let is_missing = move |(path, entry): &(Path, &Entry)| match entry.name() {
        Some(_) => sources.built.scene.root.at(path).is_none(),
        None => sources.draft.faults_in(entry.span()).any(|fault| fault.is_error()),
    };
    all.filter(is_missing).take(FEW_PORTS).map(move |(path, entry)| {
        let detail = entry.value.name().or_else(|| entry.value.field("to")?.text()).unwrap_or_default();
        Drawn { kind: "missing", name: entry.name().unwrap_or("link"), detail, key: entry.name(), ..Drawn::default() }
            .written_at(Some(path), sources)
    })
}

impl<'a> BoxId<'a> {
    fn draw(self, outline: &'a Outline, sources: Sources<'a>) -> Drawn<'a> {
        let around = |name: &'a str| name.rsplit_once('/').map(|(outer, _)| outer);
        let (drawn, source) = match self {
            Self::Agent(agent) => {
                let (name, source) = (&*outline.agents[agent].name, sources.of_name(&outline.agents[agent].name));
                let kind = source.as_ref().and_then(|path| sources.item(path)?.name());
                let detail = kind.unwrap_or(outline.agents[agent].type_name);
                (Drawn { kind: "agent", name, detail, fold: around(name), key: Some(name), ..Drawn::default() }, source)
            }
            Self::Link(sink) => {
                let name = &*outline.nodes[sink].name;
                let key = Some(name).filter(|name| is_name(name));
                (
                    Drawn { kind: "folded", name, detail: "link", fold: Some(name), key, ..Drawn::default() },
                    sources.of_part(outline.nodes[sink].part),
                )
            }
            Self::SubGraph(name) => {
                let source = sources.of_name(name);
                let detail = source.as_ref().and_then(|path| sources.item(path)?.name()).unwrap_or("sub-graph");
                (Drawn { kind: "folded", name, detail, fold: Some(name), key: Some(name), ..Drawn::default() }, source)
            }
            Self::Node(index) => {
                let node = &outline.nodes[index];
                let detail = if node.detail.is_empty() && !node.in_link { &node.name } else { &node.detail };
                let key = Some(&*node.name).filter(|_| !node.in_link);
                (
                    Drawn { kind: "node", name: node.kind, detail, fold: fold_of(node), key, ..Drawn::default() },
                    sources.of_part(node.part),
                )
            }
        };
        drawn.written_at(source, sources)
    }
}

impl<'a> Drawn<'a> {
    fn written_at(self, source: Option<Path>, sources: Sources<'a>) -> Self {
        let item = source.as_ref().and_then(|path| sources.item(path));
        let number =
            |entry: &Entry| if let Shape::Number(digits) = &entry.value.shape { digits.parse().ok() } else { None };
        let at = self.key.and_then(|key| {
            sources.item(&steps!["layout", key])?.entries().iter().map(number).collect::<Option<Vec<f64>>>()
        });
        let has_error = item.is_some_and(|item| sources.draft.faults_in(item.span).any(|fault| fault.is_error()));
        Self {
            source,
            has_error,
            at: at
                .and_then(|at: Vec<f64>| <[f64; 2]>::try_from(at).ok())
                .filter(|at| at.iter().all(|it| it.abs() < 1e6)),
            ..self
        }
    }
}

impl<'a> Port<'a> {
    fn of(
        simulation: &Simulation,
        catalogue: &'a Catalogue,
        steward: usize,
        [conflict, looped]: [bool; 2],
    ) -> Option<Self> {
        let (actuator, outlined) =
            (simulation.describe(catalogue.handles[steward]).ok()?.1, &catalogue.outline.stewards[steward]);
        Some(Self {
            actuator: &outlined.name,
            resolver: outlined.resolver.as_deref(),
            conflict,
            looped,
            takes: actuator.role() != Role::Output,
            is_input: actuator.role() == Role::Input,
            ty: format!("{}{}", actuator.ty(), if actuator.carries_events() { " events" } else { "" }),
            unit: actuator.unit().map(String::from),
            dimension: actuator.unit().map(|unit| {
                BaseUnits::of(unit).map_or(unit.into(), |base| format!("{:?}", base.powers.map(|it| it.1)))
            }),
        })
    }
}
