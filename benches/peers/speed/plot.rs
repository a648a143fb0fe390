//! Cost against size, and against precision.

use plotters::prelude::*;

use crate::measure::Outcome;

/// A name, and its points.
pub type Curve = (&'static str, Vec<(f64, f64)>);

const COLOURS: [RGBColor; 4] =
    [RGBColor(110, 110, 110), RGBColor(0, 114, 178), RGBColor(0, 158, 115), RGBColor(213, 94, 0)];

const SOLVER_COLOURS: [RGBColor; 4] = [COLOURS[1], COLOURS[0], COLOURS[2], COLOURS[3]];

/// One model's curves of milliseconds by error.
pub struct Panel {
    pub title: &'static str,
    pub curves: Vec<Curve>,
}

/// The curves have nanoseconds by size.
pub fn cost(path: &str, curves: &[Curve]) -> Outcome {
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

pub fn precision(path: &str, panels: &[Panel]) -> Outcome {
    let (area, font) = (SVGBackend::new(path, (900, 620)).into_drawing_area(), ("sans-serif", 15));
    area.fill(&WHITE)?;
    let (legend, grid) = area.split_vertically(30);
    for (place, ((name, _), colour)) in (0..).zip(panels[0].curves.iter().zip(SOLVER_COLOURS)) {
        legend.draw_text(name, &("sans-serif", 18).into_font().color(&colour), (280 + 100 * place, 8))?;
    }
    for (Panel { title, curves }, part) in panels.iter().zip(grid.split_evenly((2, 3))) {
        let mut builder = ChartBuilder::on(&part);
        // A caption would need a font file, to be measured.
        part.draw_text(title, &font.into_font().color(&BLACK), (70, 6))?;
        builder.margin(10).margin_top(26).x_label_area_size(40).y_label_area_size(52);
        let mut chart = builder.build_cartesian_2d((1e-11..1e-3).log_scale(), (1e-2..1e4).log_scale())?;
        let (mut mesh, power) = (chart.configure_mesh(), |it: &f64| format!("{it:.0e}"));
        mesh.x_desc("Error").y_desc("ms").x_labels(5).x_label_formatter(&power).y_label_formatter(&power);
        mesh.label_style(font).light_line_style(TRANSPARENT).bold_line_style(BLACK.mix(0.1)).draw()?;
        for ((_, points), colour) in curves.iter().zip(SOLVER_COLOURS) {
            let shown = points.iter().copied().filter(|(error, _)| (1e-11..1e-3).contains(error));
            chart.draw_series(LineSeries::new(shown, colour.stroke_width(2)))?;
        }
    }
    Ok(area.present()?)
}
