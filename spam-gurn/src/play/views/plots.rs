//! Recorded values, thinned to a page's pixels.

use serde::Serialize;
use spam_core::{Column, Interval};

use super::Shown;
use crate::play::catalogue::find;
use crate::play::record::{Recording, Recordings, Series, Subject, thin};
use crate::play::request::{Axis, MOST_PLOTS, Watch};
use crate::play::run::Run;

/// A view of less than this share of the run is recorded again, more finely.
const CLOSE: f64 = 0.25;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(in crate::play) struct Plots<'a> {
    /// The seconds at the left edge, and in a pixel.
    from: f64,
    pixel: f64,
    curves: Vec<Curve<'a>>,
    /// The labels of the run before, and of the pinned ones.
    previous: Option<&'a str>,
    pinned: Vec<&'a str>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Curve<'a> {
    actuator: &'a str,
    name: String,
    unit: Option<String>,
    #[serde(flatten)]
    line: Line,
    /// The [places](Axis::place) between which it is known.
    known: Option<[i32; 2]>,
    /// The same in the run before, and then in each pinned one.
    earlier: Vec<Line>,
    /// The value at the pointer or else at the present, and whether that is exact or only read from the line.
    readout: Option<(f64, bool)>,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Line {
    /// The least of what is in view.
    low: f64,
    /// Its corners: [places](Axis::place) along the axis, and heights above `low`.
    places: Vec<i32>,
    heights: Vec<f32>,
}

/// What a page's plots need: each of the whole run, and where the run can be gone through again, what is in view and pointed at.
pub(super) fn subjects(run: &Run, watch: &Watch, is_playing: bool) -> Vec<Subject> {
    let (windows, can_rewind) = (windows(run, watch, is_playing), run.history.is_some());
    let of = |name: &String| {
        let closer = windows.into_iter().flatten().map(|window| Subject::Course(name.clone(), window));
        Recordings::for_plot(name, can_rewind).chain(closer).collect::<Vec<_>>()
    };
    watch.plots.iter().take(MOST_PLOTS).flat_map(of).collect()
}

/// Around the view, and the instant that is pointed at. An axis that moves with the run has neither.
fn windows(run: &Run, watch: &Watch, is_playing: bool) -> [Option<Interval>; 2] {
    let (start, now) = (run.simulation.clock().start().as_secs_f64(), run.time().as_secs_f64());
    let axis = watch.axis.at(now, start);
    let moves = is_playing && !run.is_finished() && axis.follows() && now >= axis.to() - axis.pixel();
    let is_close = axis.to() - axis.from < CLOSE * (run.frontier.as_secs_f64() - start);
    let windows = [is_close.then(|| axis.surroundings()), axis.pointed()];
    windows.map(|window| window.filter(|_| watch.shows_plots && run.history.is_some() && !moves))
}

impl<'a> Plots<'a> {
    pub(super) fn of(run: &Run, watch: &'a Watch, axis: Axis, Shown { playback, earlier, .. }: Shown<'a>) -> Self {
        let [closer, pointed] = windows(run, watch, playback.playing);
        let mut curves = Vec::new();
        for actuator in watch.plots.iter().take(MOST_PLOTS) {
            let described = find(&run.simulation, actuator).and_then(|handle| run.simulation.describe(handle).ok());
            let recording = |window: Option<Interval>| run.recordings.get(&Subject::Course(actuator.clone(), window?));
            let complete = |window| recording(window).filter(|it| it.is_complete(run.frontier) && it.known().is_some());
            let (Some((_, described)), Some(whole)) = (described, recording(Some(Interval::ALWAYS))) else { continue };
            let drawn = complete(closer).unwrap_or(whole);
            let time = axis.pointed().map_or(run.time(), |instant| instant.start()).as_secs_f64();
            for (index, column) in Column::all(actuator, described).enumerate().take(whole.data().series.len().max(1)) {
                let line =
                    |series: &[Series]| series.get(index).map(|series| Line::of(series, axis)).unwrap_or_default();
                let runs = [earlier.previous.as_ref()].into_iter().chain(earlier.pinned.iter().map(Some));
                curves.push(Curve {
                    actuator,
                    name: column.name().into(),
                    unit: column.unit().map(String::from),
                    line: line(&drawn.data().series),
                    known: drawn.known().map(|ends| ends.map(|end| axis.place_nearby(end))),
                    earlier: runs
                        .map(|run| run.and_then(|it| it.series.get(actuator)).map(|it| line(it)).unwrap_or_default())
                        .collect(),
                    readout: complete(pointed)
                        .and_then(|it| read(it, index, time))
                        .or_else(|| read(drawn, index, time)),
                });
            }
        }
        let (previous, pinned) =
            (earlier.previous.as_ref().map(|it| &*it.label), earlier.pinned.iter().map(|it| &*it.label));
        Self { from: axis.from, pixel: axis.pixel(), curves, previous, pinned: pinned.collect() }
    }
}

/// Where the line is level, it is exact unless samples are missing there.
fn read(recording: &Recording, component: usize, time: f64) -> Option<(f64, bool)> {
    let series = recording.data().series.get(component)?;
    let ((value, is_sample), around) = (series.at(time)?, series.between(time, time, 1));
    let is_whole = !recording.data().is_coarse && series.thinned.is_none_or(|thinned| thinned < time);
    Some((value, is_sample || (is_whole && around.iter().all(|sample| sample.value == value))))
}

impl Line {
    /// A piece that leaves the view is cut at its edge, so that what lies outside does not set the scale.
    fn of(series: &Series, axis: Axis) -> Self {
        let inside = thin(series.between(axis.from, axis.to(), 0), 2.0 * axis.pixel());
        let edge = |time: f64| series.at(time).filter(|(_, is_sample)| !is_sample).map(|(value, _)| (time, value));
        let all = edge(axis.from).into_iter().chain(inside.iter().map(|it| (it.time, it.value))).chain(edge(axis.to()));
        let mut corners: Vec<_> = all.map(|(time, value)| (axis.place(time), value)).collect();
        corners.dedup();
        let low = corners.iter().map(|&(_, value)| value).reduce(f64::min).unwrap_or(0.0);
        let (places, heights) = corners.into_iter().map(|(place, value)| (place, (value - low) as f32)).unzip();
        Self { low, places, heights }
    }
}
