//! `--plot`: the recorded columns against time, with a panel for each unit.

use std::error::Error;
use std::path::Path;

use plotters::coord::Shift;
use plotters::prelude::*;
use spam_core::{Cell, Recorder, Simulation};

use super::Failure;

use crate::files::{FileStamps, OutputFile};
use crate::report::{Report, printable};

/// A curve keeps from this many points to twice as many, however long the run.
const POINTS: usize = 4096;
const PANEL: (u32, u32) = (960, 320);
const MOST_PANELS: usize = 12;
const FONT: &str = "sans-serif";

/// Okabe and Ito's colours, which most people can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];

type Point = (f64, f64);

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

fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(ending))
}

impl Plot {
    pub(super) fn new(simulation: &Simulation, path: &Path, read: &FileStamps) -> Result<Self, Failure> {
        let recorder = Recorder::new(simulation);
        let refuse = |fault| Report::plain(format_args!("cannot plot to {}: {fault}", path.display()), None);
        if !has_ending(path, "svg") && !has_ending(path, "png") {
            return Err(refuse("its name must end in .svg or .png").into());
        }
        if recorder.columns().is_empty() {
            return Err(refuse("the scene records nothing").into());
        }
        let curves = recorder.columns().iter().map(|_| Curve::default()).collect();
        Ok(Self { target: OutputFile::to_replace(path, read)?, curves, recorder, rows: 0, rows_per_bucket: 1 })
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
        let written = self.render().and_then(|bytes| Ok(self.target.replace(&bytes)?));
        written.map_err(|cause| Failure::Failed(format!("cannot plot to {}: {cause}", self.target.name().display())))
    }

    fn render(&self) -> Result<Vec<u8>, Box<dyn Error>> {
        // The font comes with the program, so a plot needs none on the machine.
        plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())
            .map_err(|_| "the font is damaged")?;
        let mut panels: Vec<(Option<&str>, Vec<usize>)> = Vec::new();
        for (index, column) in
            self.recorder.columns().iter().enumerate().filter(|&(index, _)| !self.curves[index].points.is_empty())
        {
            match panels.iter().position(|(unit, _)| *unit == column.unit()) {
                Some(panel) => panels[panel].1.push(index),
                None => panels.push((column.unit(), vec![index])),
            }
        }
        if !(1..=MOST_PANELS).contains(&panels.len()) {
            return Err(format!("there must be numbers to draw, in at most {MOST_PANELS} different units").into());
        }
        let size = (PANEL.0, PANEL.1 * panels.len() as u32);
        if has_ending(self.target.name(), "svg") {
            let mut svg = String::new();
            self.draw(&SVGBackend::with_string(&mut svg, size).into_drawing_area(), &panels, 1)?;
            return Ok(svg.into());
        }
        let (width, height) = (2 * size.0, 2 * size.1);
        let mut pixels = vec![0; 3 * width as usize * height as usize];
        self.draw(&BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area(), &panels, 2)?;
        let mut png = Vec::new();
        let mut encoder = png::Encoder::new(&mut png, width, height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.write_header()?.write_image_data(&pixels)?;
        Ok(png)
    }

    fn draw<B: DrawingBackend<ErrorType: 'static>>(
        &self,
        canvas: &DrawingArea<B, Shift>,
        panels: &[(Option<&str>, Vec<usize>)],
        scale: u32,
    ) -> Result<(), Box<dyn Error>> {
        canvas.fill(&WHITE)?;
        let font = (FONT, 15 * scale);
        for (area, (unit, columns)) in canvas.split_evenly((panels.len(), 1)).iter().zip(panels) {
            let points = || columns.iter().flat_map(|&column| &self.curves[column].points);
            let (times, values) =
                (range(points().map(|point| point.0), 0.0), range(points().map(|point| point.1), 0.06));
            let (area, legend) = area.split_horizontally(scale * (PANEL.0 - 190));
            let mut chart = ChartBuilder::on(&area)
                .margin(14 * scale)
                .x_label_area_size(42 * scale)
                .y_label_area_size(78 * scale)
                .build_cartesian_2d(times, values)?;
            let mut mesh = chart.configure_mesh();
            mesh.max_light_lines(0)
                .bold_line_style(BLACK.mix(0.1))
                .y_labels(7)
                .label_style(font)
                .x_label_formatter(&label)
                .y_label_formatter(&label);
            mesh.x_desc("time [s]")
                .y_desc(unit.map_or("value".into(), |unit| format!("value [{}]", printable(unit, 30))))
                .draw()?;
            for (rank, (&column, colour)) in columns.iter().zip(COLOURS.iter().cycle()).enumerate() {
                let (stroke, scale) = (colour.stroke_width(2 * scale), scale as i32);
                chart.draw_series(LineSeries::new(self.curves[column].points.iter().copied(), stroke))?;
                let y = scale * (24 + 20 * rank as i32);
                if rank < 14 {
                    legend.draw(&PathElement::new([(0, y), (20 * scale, y)], stroke))?;
                    legend.draw(&Text::new(
                        printable(self.recorder.columns()[column].name(), 22),
                        (26 * scale, y - 7 * scale),
                        font,
                    ))?;
                }
            }
        }
        Ok(canvas.present()?)
    }
}

/// An axis for these values: wide enough for its ticks to be told apart, and narrow enough to compute with.
fn range(values: impl Iterator<Item = f64>, margin: f64) -> std::ops::Range<f64> {
    let (low, high) = values
        .map(|value| value.clamp(-1e300, 1e300))
        .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    let size = low.abs().max(high.abs());
    let margin = if high - low > 1e-9 * size && high - low > 1e-290 {
        margin * (high - low)
    } else {
        (0.1 * size).max(if size > 1e-290 { 0.0 } else { 1.0 })
    };
    low - margin..high + margin
}

fn label(value: &f64) -> String {
    let rounded: f64 = format!("{value:.10e}").parse().unwrap_or(*value);
    if rounded == 0.0 || (1e-4..1e6).contains(&rounded.abs()) {
        (rounded + 0.0).to_string()
    } else {
        format!("{rounded:e}")
    }
}
