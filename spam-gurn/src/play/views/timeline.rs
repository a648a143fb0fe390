//! The lanes of the timeline that are in view.

use std::collections::HashMap;

use serde::Serialize;
use spam_agents::network::{Packet, Request};
use spam_agents::timewarp::Report;
use spam_agents::{Keyframes, Meld, Timewarp};
use spam_core::sorting::SharedSort;
use spam_core::{Interval, Role, Simulation, Time, Value};

use super::sources::Sources;
use crate::inputs::{Action, Answer, Input};
use crate::play::catalogue::{Catalogue, Query};
use crate::play::record::{RecordedData, Sample, Series, Subject, WRITERS, thin};
use crate::play::request::{Axis, Rows};
use crate::play::run::Run;
use crate::report::printable;
use crate::syntax::Path;

/// All the lanes, for the query that they were listed for.
#[derive(Default)]
pub(super) struct Lanes(Option<(String, Vec<Lane>)>);

/// Agents go by their groups, and actuators by their stewards.
#[derive(Clone, Copy)]
pub(super) enum Lane {
    Person,
    /// The overlaps of the writers below it.
    Steward(usize),
    /// With its place among that steward's writers.
    Writer(usize, usize),
    Keys(usize),
    Warps(usize),
    Joins(usize),
    Steps(usize),
    Events(usize),
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(in crate::play) struct Timeline<'a> {
    /// The seconds at the left edge, and in a pixel.
    from: f64,
    pixel: f64,
    first: usize,
    total: usize,
    lanes: Vec<Drawn<'a>>,
}

/// All times are [places](Axis::place).
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Lane"))]
struct Drawn<'a> {
    kind: &'static str,
    name: &'a str,
    /// What a click picks.
    actuator: Option<&'a str>,
    spans: Vec<[i32; 2]>,
    /// Where a writer may open, if that depends on the run.
    possible: Vec<[i32; 2]>,
    ticks: Vec<i32>,
    /// Up to this place, only some ticks are left.
    thinned: Option<i32>,
    notes: Vec<(i32, String)>,
    /// If it is recorded, the places between which it is known.
    known: Option<[i32; 2]>,
    /// Where its agent or its link is written.
    source: Option<Path>,
    /// If that is a link or a node whose `during` can be dragged, the seconds at which it opens and closes. None stands for no end.
    window: Option<[Option<f64>; 2]>,
    has_during: bool,
}

impl Lanes {
    /// What can overlap comes first, and writers that are alone last.
    pub(super) fn list(&mut self, simulation: &Simulation, catalogue: &Catalogue, text: &str) -> &[Lane] {
        self.0.take_if(|(listed_for, _)| listed_for != text);
        let list = || {
            let (stewards, groups) = (&catalogue.outline.stewards, || catalogue.groups.iter().enumerate());
            let written = |shared: bool| {
                let chosen =
                    (0..stewards.len()).filter(move |&steward| (stewards[steward].writers.len() > 1) == shared);
                chosen.flat_map(move |steward| {
                    let writers = (0..stewards[steward].writers.len()).map(move |place| Lane::Writer(steward, place));
                    shared.then_some(Lane::Steward(steward)).into_iter().chain(writers)
                })
            };
            let is_host = |name| simulation.agent::<Timewarp>(name).is_ok() || simulation.agent::<Meld>(name).is_ok();
            let hosts = groups().filter(|(_, group)| is_host(&group.name));
            let gives_events = |&steward: &usize| {
                let described = simulation.describe(catalogue.handles[steward]);
                described.is_ok_and(|(_, it)| it.carries_events() && it.role() == Role::Output)
            };
            let lanes = ([Lane::Person].into_iter().chain(written(true)))
                .chain(
                    groups()
                        .filter(|(_, it)| simulation.agent::<Keyframes>(&it.name).is_ok())
                        .map(|(it, _)| Lane::Keys(it)),
                )
                .chain(hosts.flat_map(|(host, _)| [Lane::Warps(host), Lane::Joins(host)]))
                .chain(groups().filter(|(_, group)| group.advances).map(|(agent, _)| Lane::Steps(agent)))
                .chain((0..stewards.len()).filter(gives_events).map(Lane::Events))
                .chain(written(false));
            let query = Query::new(text);
            let matches = |lane: &Lane| {
                let Drawn { kind, name, actuator, .. } = lane.heading(catalogue);
                query.matches(&[if kind == "sole" { "writer" } else { kind }, name, actuator.unwrap_or_default()])
            };
            (text.into(), lanes.filter(matches).collect())
        };
        &self.0.get_or_insert_with(list).1
    }
}

impl Lane {
    pub(super) fn subject(self, Catalogue { outline, groups, .. }: &Catalogue) -> Option<Subject> {
        Some(match self {
            Self::Person | Self::Keys(_) => return None,
            Self::Steward(steward) | Self::Writer(steward, _) => {
                let steward = &outline.stewards[steward];
                let depends_on_run = steward.writers.iter().any(|&sink| !outline.nodes[sink].is_certain);
                (depends_on_run && steward.writers.len() <= WRITERS).then(|| Subject::Writers(steward.name.clone()))?
            }
            Self::Warps(host) => Subject::Warps(groups[host].name.clone()),
            Self::Joins(host) => Subject::Joins(groups[host].name.clone()),
            Self::Steps(agent) => Subject::Steps(groups[agent].name.clone()),
            Self::Events(steward) => Subject::Events(outline.stewards[steward].name.clone()),
        })
    }

    fn heading(self, Catalogue { outline, groups, .. }: &Catalogue) -> Drawn<'_> {
        let actuator = |steward: usize| outline.stewards[steward].name.as_str();
        let (kind, name, actuator) = match self {
            Self::Person => ("inputs", "You", None),
            Self::Steward(steward) => ("overlaps", actuator(steward), Some(actuator(steward))),
            Self::Writer(steward, place) => {
                let writers = &outline.stewards[steward].writers;
                let kind = if writers.len() > 1 { "writer" } else { "sole" };
                (kind, &*outline.nodes[writers[place]].name, Some(actuator(steward)))
            }
            Self::Keys(agent) => ("keys", &*groups[agent].name, None),
            Self::Warps(host) => ("warps", &*groups[host].name, None),
            Self::Joins(host) => ("joins", &*groups[host].name, None),
            Self::Steps(agent) => ("steps", &*groups[agent].name, None),
            Self::Events(steward) => ("events", actuator(steward), Some(actuator(steward))),
        };
        Drawn { kind, name, actuator, ..Drawn::default() }
    }

    fn draw<'a>(self, run: &Run, catalogue: &'a Catalogue, sources: Sources<'_>, axis: Axis) -> Drawn<'a> {
        let (mut drawn, stewards) = (self.heading(catalogue), &catalogue.outline.stewards);
        let recording = self.subject(catalogue).map(|subject| run.recordings.get(&subject));
        let data = recording.flatten().map(|recording| recording.data());
        drawn.known = recording
            .map(|it| it.and_then(|it| it.known()).map_or([0; 2], |ends| ends.map(|end| axis.place_nearby(end))));
        let series = |index: usize| data.and_then(|data| data.series.get(index));
        let mut windows = |windows: &[Interval], recorded: Option<&Series>| {
            let known = spans(windows.iter().map(|it| [it.start(), it.end()].map(|time| time.as_secs_f64())), axis);
            match recorded {
                Some(series) => (drawn.possible, drawn.spans) = (known, spans(high_spans(series, axis), axis)),
                None => drawn.spans = known,
            }
        };
        match self {
            Self::Person => drawn.add_inputs(run, axis),
            Self::Steward(steward) => windows(&catalogue.overlaps(steward), series(stewards[steward].writers.len())),
            Self::Writer(steward, place) => {
                let sink = &catalogue.outline.nodes[stewards[steward].writers[place]];
                windows(&sink.windows, series(place).filter(|_| !sink.is_certain));
                drawn.source = sources.of_part(sink.part);
                let item = drawn.source.as_ref().and_then(|path| sources.item(path));
                drawn.has_during = item.is_some_and(|it| it.field("during").is_some());
                let is_gated = drawn.has_during || item.is_some_and(|link| link.name().is_none());
                let end = |time: Time| (-Time::FOREVER < time && time < Time::FOREVER).then(|| time.as_secs_f64());
                drawn.window = sink
                    .windows
                    .first()
                    .zip(sink.windows.last())
                    .filter(|_| is_gated)
                    .map(|(a, b)| [end(a.start()), end(b.end())]);
            }
            Self::Keys(_) => {
                let keys = run.simulation.agent(drawn.name).map(Keyframes::keys).unwrap_or_default().iter();
                drawn.set_ticks(
                    keys.map(|key| key.0.as_secs_f64()).filter(|time| (axis.from..=axis.to()).contains(time)),
                    axis,
                );
                drawn.source = sources.of_name(drawn.name);
            }
            _ => {
                if let Some((data, series)) = data.zip(series(0)) {
                    drawn.add_marks(data, series, axis);
                }
            }
        }
        drawn
    }
}

impl<'a> Timeline<'a> {
    pub(super) fn of(
        run: &Run,
        catalogue: &'a Catalogue,
        sources: Sources<'_>,
        lanes: &[Lane],
        rows: Rows,
        axis: Axis,
    ) -> Self {
        let drawn = rows.of(lanes).iter().map(|lane| lane.draw(run, catalogue, sources, axis)).collect();
        Self { from: axis.from, pixel: axis.pixel(), first: rows.first, total: lanes.len(), lanes: drawn }
    }
}

impl Drawn<'_> {
    /// A mark's value is how far back it reaches.
    fn add_marks(&mut self, data: &RecordedData, series: &Series, axis: Axis) {
        let marks = thin(series.between(axis.from, axis.to(), 0), 2.0 * axis.pixel());
        self.set_ticks(marks.iter().map(|mark| mark.time), axis);
        self.spans = spans(marks.iter().filter(|it| it.value > 0.0).map(|it| [it.time - it.value, it.time]), axis);
        self.thinned = series.thinned.map(|time| axis.place(time));
        let notes = data.notes.iter().filter(|(time, _)| self.kind == "joins" || is_pointed_at(*time, axis));
        let notes = notes.filter(|(time, _)| (axis.from..=axis.to()).contains(time)).take(32);
        self.notes = notes.map(|(time, note)| (axis.place(*time), printable(&describe(note), 160))).collect();
        let is_pointed = |mark: &&Sample| {
            axis.pointer.is_some_and(|it| (mark.time - mark.value..=mark.time).contains(&it))
                || is_pointed_at(mark.time, axis)
        };
        if let Some(warp) = marks.iter().filter(|_| self.kind == "warps").find(is_pointed) {
            let back =
                if warp.value > 0.0 { format!(", back to {:.4} s", warp.time - warp.value) } else { String::new() };
            self.notes = vec![(axis.place(warp.time), format!("a warp at {:.4} s{back}", warp.time))];
        }
    }

    fn add_inputs(&mut self, run: &Run, axis: Axis) {
        let (mut open, mut held, mut times) = (HashMap::new(), Vec::new(), Vec::new());
        for (time, Input { actuator, action }) in run.script.entries() {
            let time = time.as_secs_f64();
            let verb = match action {
                Action::Override(_) => {
                    open.entry(actuator).or_insert(time);
                    "overrode"
                }
                Action::Release => {
                    held.extend(open.remove(actuator).map(|since| [since, time]));
                    "released"
                }
                Action::Send(..) => "sent an event to",
            };
            times.push(time);
            if is_pointed_at(time, axis) {
                self.notes = vec![(axis.place(time), format!("{verb} {actuator}"))];
            }
        }
        for Answer { to, .. } in run.answers() {
            let time = to.cycle.as_secs_f64();
            times.insert(times.partition_point(|&earlier| earlier <= time), time);
            if is_pointed_at(time, axis) {
                self.notes = vec![(axis.place(time), format!("answered for {}", to.actuator))];
            }
        }
        held.extend(open.into_values().map(|since| [since, run.frontier.as_secs_f64()]));
        held.shared_sort_by(|a, b| a[0].total_cmp(&b[0]));
        self.spans = spans(held, axis);
        self.set_ticks(times.into_iter().filter(|time| (axis.from..=axis.to()).contains(time)), axis);
    }

    /// Keeps one tick in each pixel at most.
    fn set_ticks(&mut self, times: impl Iterator<Item = f64>, axis: Axis) {
        self.ticks = times.map(|time| axis.place(time)).collect();
        self.ticks.dedup_by_key(|place| *place / 10);
    }
}

/// An event in words.
fn describe(event: &Value) -> String {
    let packet = |it: Packet| format!("a packet of {} bytes for {}", it.bytes().len(), it.topic());
    let request = |it: Request| match it {
        Request::Publish(sent) => Some(packet(sent)),
        Request::Subscribe(topic) => Some(format!("subscribes to {topic}")),
        Request::Unsubscribe(topic) => Some(format!("unsubscribes from {topic}")),
        _ => None,
    };
    let of_network = || event.get().map(packet).or_else(|| event.get().and_then(request));
    let known = event.get::<String>().or_else(|| event.get::<Report>().map(|it| it.to_string())).or_else(of_network);
    known.unwrap_or_else(|| event.to_string())
}

fn is_pointed_at(time: f64, axis: Axis) -> bool {
    axis.pointer.is_some_and(|pointer| (time - pointer).abs() < 4.0 * axis.pixel())
}

/// Where a series of 0 and 1 is 1. Its last sample is the latest instant that is known.
fn high_spans(series: &Series, axis: Axis) -> impl Iterator<Item = [f64; 2]> {
    let samples = series.between(axis.from, axis.to(), 1);
    samples.windows(2).filter(|pair| pair[0].value > 0.0).map(|pair| [pair[0].time, pair[1].time])
}

/// The spans that are in view. Neighbours that touch on the screen are merged.
fn spans(seconds: impl IntoIterator<Item = [f64; 2]>, axis: Axis) -> Vec<[i32; 2]> {
    let in_view = seconds.into_iter().filter(|&[from, to]| to >= axis.from && from <= axis.to());
    let mut spans = Vec::<[i32; 2]>::new();
    for [from, to] in in_view.map(|ends| ends.map(|end| axis.place_nearby(end))) {
        match spans.last_mut() {
            Some(last) if from <= last[1] + 5 => *last = [last[0].min(from), last[1].max(to)],
            _ => spans.push([from, to]),
        }
    }
    spans
}
