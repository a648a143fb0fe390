//! Panels of curves, one above the other, as an SVG or PNG file.

use std::error::Error;
use std::path::Path;

use plotters::coord::Shift;
use plotters::prelude::*;

use super::Failure;
use super::endings::has_ending;
use crate::files::{FileStamps, OutputFile};
use crate::report::{Report, printable};

const PANEL: (u32, u32) = (960, 320);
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

pub(super) type Point = (f64, f64);

pub(super) struct Panel<'a> {
    /// The titles of its axes.
    pub(super) across: &'a str,
    pub(super) up: String,
    /// Whether the points have the logarithm of what lies across.
    pub(super) is_logarithmic: bool,
    /// Each with its name.
    pub(super) curves: Vec<(&'a str, &'a [Point])>,
}

/// Checks where a chart is to go, and changes no file.
pub(super) fn target(path: &Path, read: &FileStamps) -> Result<OutputFile, Report> {
    match has_ending(path, "svg") || has_ending(path, "png") {
        true => OutputFile::to_replace(path, read),
        false => Err(Report::plain(
            format_args!("cannot plot to {}: its name must end in .svg or .png", path.display()),
            None,
        )),
    }
}

pub(super) fn save(target: &OutputFile, panels: &[Panel<'_>]) -> Result<(), Failure> {
    let written = render(panels, has_ending(target.name(), "svg")).and_then(|bytes| Ok(target.replace(&bytes)?));
    written.map_err(|cause| Failure::Failed(format!("cannot plot to {}: {cause}", target.name().display())))
}

fn render(panels: &[Panel<'_>], is_svg: bool) -> Result<Vec<u8>, Box<dyn Error>> {
    // The font comes with the program, so a plot needs none on the machine.
    plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())
        .map_err(|_| "the font is damaged")?;
    let size = (PANEL.0, PANEL.1 * panels.len() as u32);
    if is_svg {
        let mut svg = String::new();
        draw(&SVGBackend::with_string(&mut svg, size).into_drawing_area(), panels, 1)?;
        return Ok(svg.into());
    }
    let (width, height) = (2 * size.0, 2 * size.1);
    let mut pixels = vec![0; 3 * width as usize * height as usize];
    draw(&BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area(), panels, 2)?;
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(&pixels)?;
    Ok(png)
}

fn draw<B: DrawingBackend<ErrorType: 'static>>(
    canvas: &DrawingArea<B, Shift>,
    panels: &[Panel<'_>],
    scale: u32,
) -> Result<(), Box<dyn Error>> {
    canvas.fill(&WHITE)?;
    let font = (FONT, 15 * scale);
    for (area, panel) in canvas.split_evenly((panels.len(), 1)).iter().zip(panels) {
        let points = || panel.curves.iter().flat_map(|curve| curve.1);
        let (across, up) = (range(points().map(|point| point.0), 0.0), range(points().map(|point| point.1), 0.06));
        let (decades, (area, legend)) = (across.end - across.start, area.split_horizontally(scale * (PANEL.0 - 190)));
        let mut chart = ChartBuilder::on(&area)
            .margin(14 * scale)
            .x_label_area_size(42 * scale)
            .y_label_area_size(78 * scale)
            .build_cartesian_2d(across, up)?;
        let mut mesh = chart.configure_mesh();
        let power = |exponent: &f64| label(&libm::exp10(*exponent));
        mesh.max_light_lines(0)
            .bold_line_style(BLACK.mix(0.1))
            .y_labels(7)
            .label_style(font)
            .x_label_formatter(&label)
            .y_label_formatter(&label);
        if panel.is_logarithmic {
            mesh.x_labels((decades as usize + 1).min(12)).x_label_formatter(&power);
        }
        mesh.x_desc(panel.across).y_desc(&panel.up).draw()?;
        for (rank, (&(name, points), colour)) in panel.curves.iter().zip(COLOURS.iter().cycle()).enumerate() {
            let (stroke, scale) = (colour.stroke_width(2 * scale), scale as i32);
            chart.draw_series(LineSeries::new(points.iter().copied(), stroke))?;
            let y = scale * (24 + 20 * rank as i32);
            if rank < 14 {
                legend.draw(&PathElement::new([(0, y), (20 * scale, y)], stroke))?;
                legend.draw(&Text::new(printable(name, 22), (26 * scale, y - 7 * scale), font))?;
            }
        }
    }
    Ok(canvas.present()?)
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
