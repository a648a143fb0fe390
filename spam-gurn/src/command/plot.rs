//! `--plot`: the recorded columns against time, with a panel for each unit.

use std::path::Path;

use spam_core::{Cell, Recorder, Simulation};

use super::Failure;
use super::chart::{self, Panel, Point};
use crate::files::{FileStamps, OutputFile};
use crate::report::{Report, printable};

/// A curve keeps from this many points to twice as many, however long the run.
const POINTS: usize = 4096;
const MOST_PANELS: usize = 12;

#[derive(Default)]
struct Curve {
    points: Vec<Point>,
    /// The lowest and the highest of the rows since the last points were kept.
    extremes: Option<[Point; 2]>,
}

impl Curve {
    fn add(&mut self, point: Point) {
        let [low, high] = self.extremes.unwrap_or([point; 2]);
        self.extremes = Some([if point.1 < low.1 { point } else { low }, if point.1 >= high.1 { point } else { high }]);
    }

    fn keep(&mut self) {
        self.points.extend(self.extremes.take().into_iter().flat_map(|[a, b]| if a.0 < b.0 { [a, b] } else { [b, a] }));
    }

    /// Halves the points. Keeping the extremes hides no spike.
    fn thin(&mut self) {
        for four in std::mem::take(&mut self.points).chunks(4) {
            four.iter().for_each(|&point| self.add(point));
            self.keep();
        }
    }
}

pub(super) struct Plot {
    pub(super) target: OutputFile,
    recorder: Recorder,
    curves: Vec<Curve>,
    rows: u64,
    /// How many rows go into each pair of points.
    rows_per_bucket: u64,
}

impl Plot {
    pub(super) fn new(simulation: &Simulation, path: &Path, read: &FileStamps) -> Result<Self, Failure> {
        let (recorder, target) = (Recorder::new(simulation), chart::target(path, read)?);
        if recorder.columns().is_empty() {
            return Err(Report::plain(
                format_args!("cannot plot to {}: the scene records nothing", path.display()),
                None,
            )
            .into());
        }
        let curves = recorder.columns().iter().map(|_| Curve::default()).collect();
        Ok(Self { target, curves, recorder, rows: 0, rows_per_bucket: 1 })
    }

    pub(super) fn record(&mut self, simulation: &mut Simulation) -> Result<(), Failure> {
        for row in self.recorder.rows(simulation)? {
            let time = row.time().as_secs_f64();
            for (curve, cell) in self.curves.iter_mut().zip(row.cells()) {
                match cell {
                    Cell::Real(real) => curve.add((time, real)),
                    Cell::Whole(whole) => curve.add((time, whole as f64)),
                    Cell::Other(_) => {}
                }
            }
            self.rows += 1;
            if self.rows.is_multiple_of(self.rows_per_bucket) {
                self.curves.iter_mut().for_each(Curve::keep);
            }
            if self.rows == self.rows_per_bucket * POINTS as u64 {
                self.curves.iter_mut().for_each(Curve::thin);
                self.rows_per_bucket *= 2;
            }
        }
        Ok(())
    }

    pub(super) fn save(mut self) -> Result<(), Failure> {
        for curve in &mut self.curves {
            curve.keep();
            curve.points.dedup();
        }
        let mut panels: Vec<Panel<'_>> = Vec::new();
        for (column, curve) in
            self.recorder.columns().iter().zip(&self.curves).filter(|(_, curve)| !curve.points.is_empty())
        {
            let up = column.unit().map_or("value".into(), |unit| format!("value [{}]", printable(unit, 30)));
            match panels.iter_mut().find(|panel| panel.up == up) {
                Some(panel) => panel.curves.push((column.name(), &curve.points)),
                None => panels.push(Panel {
                    across: "time [s]",
                    up,
                    is_logarithmic: false,
                    curves: vec![(column.name(), &curve.points)],
                }),
            }
        }
        if !(1..=MOST_PANELS).contains(&panels.len()) {
            let name = self.target.name().display();
            return Err(Failure::Failed(format!(
                "cannot plot to {name}: there must be numbers to draw, in at most {MOST_PANELS} different units"
            )));
        }
        chart::save(&self.target, &panels)
    }
}
