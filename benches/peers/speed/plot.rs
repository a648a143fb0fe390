//! Cost against size.

use plotters::prelude::*;

use crate::measure::Outcome;

/// A name, and nanoseconds by size.
pub type Curve = (&'static str, Vec<(f64, f64)>);

const COLOURS: [RGBColor; 4] =
    [RGBColor(110, 110, 110), RGBColor(0, 114, 178), RGBColor(0, 158, 115), RGBColor(213, 94, 0)];

pub fn draw(path: &str, curves: &[Curve]) -> Outcome {
    let area = SVGBackend::new(path, (720, 400)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .margin(16)
        .margin_right(110)
        .x_label_area_size(44)
        .y_label_area_size(60)
        .build_cartesian_2d((10.0..1e5).log_scale(), (1.0..1e4).log_scale())?;
    let (mut mesh, whole, font) = (chart.configure_mesh(), |it: &f64| format!("{it:.0}"), ("sans-serif", 16));
    mesh.x_desc("Units in the ring").y_desc("ns for a step of one").x_label_formatter(&whole).y_label_formatter(&whole);
    mesh.label_style(font).light_line_style(TRANSPARENT).bold_line_style(BLACK.mix(0.1)).draw()?;
    for ((name, points), colour) in curves.iter().zip(COLOURS) {
        chart.draw_series(LineSeries::new(points.clone(), colour.stroke_width(2)))?;
        let (x, y) = chart.backend_coord(&points[points.len() - 1]);
        area.draw_text(name, &font.into_font().color(&colour), (x + 8, y - 6))?;
    }
    Ok(area.present()?)
}
