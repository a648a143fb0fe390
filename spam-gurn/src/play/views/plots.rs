//! Recorded values, thinned to a page's pixels, and as CSV.

use csv::ByteRecord;
use serde::Serialize;
use spam_core::Column;

use crate::cells::{self, push_real, push_text};
use crate::play::catalogue::find;
use crate::play::record::{Sample, Series, Subject, thin};
use crate::play::request::{Axis, MOST_PLOTS};
use crate::play::run::Run;

#[derive(Serialize)]
pub(super) struct Plots<'a> {
    /// The seconds at the left edge, and in a pixel.
    from: f64,
    pixel: f64,
    curves: Vec<Curve<'a>>,
}

#[derive(Serialize)]
struct Curve<'a> {
    actuator: &'a str,
    name: String,
    unit: Option<String>,
    /// The extremes of what is in view.
    low: f64,
    high: f64,
    /// The corners of a line: [places](Axis::place) along the axis, and heights above `low`.
    places: Vec<i32>,
    heights: Vec<f32>,
    /// The sample that is nearest to the pointer or else the present, as its time and its value.
    readout: Option<(f64, f64)>,
}

impl<'a> Plots<'a> {
    pub(super) fn of(run: &'a Run, actuators: &'a [String], axis: Axis) -> Self {
        let curve = |(actuator, column, series): (&'a str, Column, &Series)| {
            let corners = corners(&thin(series.between(axis.from, axis.to(), 1), 2.0 * axis.pixel()), axis);
            let values = || corners.iter().map(|&(_, value)| value);
            let (low, high) = (values().reduce(f64::min).unwrap_or(0.0), values().reduce(f64::max).unwrap_or(0.0));
            let sample = series.nearest(axis.pointer.unwrap_or(run.time().as_secs_f64()));
            Curve {
                actuator,
                name: column.name().into(),
                unit: column.unit().map(String::from),
                low,
                high,
                places: corners.iter().map(|&(place, _)| place).collect(),
                heights: values().map(|value| (value - low) as f32).collect(),
                readout: sample.map(|sample| (sample.time, sample.value)),
            }
        };
        Self { from: axis.from, pixel: axis.pixel(), curves: columns(run, actuators).map(curve).collect() }
    }
}

/// The line through samples. Where one has jumped it runs level to the jump, and then straight up or down.
fn corners(samples: &[Sample], axis: Axis) -> Vec<(i32, f64)> {
    let (mut corners, mut before) = (Vec::with_capacity(samples.len()), None);
    for &Sample { time, value, jump } in samples {
        if let Some(before) = before.replace(value).filter(|&before| before != value && !jump.is_nan()) {
            corners.extend([(axis.place(jump), before), (axis.place(jump), value)]);
        }
        corners.push((axis.place(time), value));
    }
    corners.dedup();
    corners
}

/// A row for each instant from `from` to `to`. Where a long series has been thinned, it has empty cells.
pub(in crate::play) fn export(run: &Run, actuators: &[String], from: f64, to: f64) -> String {
    let (columns, mut rests): (Vec<_>, Vec<_>) =
        columns(run, actuators).map(|(_, column, series)| (column, series.between(from, to, 0))).unzip();
    let (mut writer, mut row) = (cells::writer(Vec::new()), ByteRecord::new());
    ["time"].into_iter().chain(columns.iter().map(Column::name)).for_each(|name| push_text(&mut row, name));
    loop {
        writer.write_byte_record(&row).expect("the rows are of one length, and go to memory");
        let Some(time) = rests.iter().filter_map(|rest| Some(rest.first()?.time)).reduce(f64::min) else { break };
        row.clear();
        push_real(&mut row, time);
        for rest in &mut rests {
            let here = rest.split_off(..rest.partition_point(|sample| sample.time <= time)).unwrap_or_default();
            match here.last() {
                Some(sample) => push_real(&mut row, sample.value),
                None => row.push_field(b""),
            }
        }
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into()
}

fn columns<'a>(run: &'a Run, actuators: &'a [String]) -> impl Iterator<Item = (&'a str, Column, &'a Series)> {
    let of = move |name: &'a String| {
        let (name, actuator) = (name.as_str(), run.simulation.describe(find(&run.simulation, name)?).ok()?.1);
        let series = &run.recordings.data(&Subject::Value(name.into()))?.series;
        Some(Column::all(name, actuator).zip(series).map(move |(column, series)| (name, column, series)))
    };
    actuators.iter().take(MOST_PLOTS).filter_map(of).flatten()
}
