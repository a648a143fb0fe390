//! Error against work for every loop policy, on an oscillator that is cut in two.
//!
//! It prints a table, and draws `docs/coupling.svg`.

use std::error::Error;
use std::f64::consts::TAU;
use std::time::Instant;

use plotters::prelude::*;
use spam_gurn::{Registry, Scene};

const SCENE: &str = include_str!("../tests/scenes/loop-adapt.ron");
const STOP: f64 = 2.0;

/// One run.
struct Point {
    /// Cycles, or passes through sub-cycles: how often the members exchange values.
    exchanges: f64,
    sub_cycles: u64,
    /// The largest, over all rows.
    error: f64,
    milliseconds: f64,
}

fn run(assignments: &[String]) -> Result<Point, Box<dyn Error>> {
    let mut scene = Scene::parse("loop-adapt.ron", SCENE)?;
    let exact_members = ["left", "right"].map(|member| format!("{member}.solver.tolerance=1e-13"));
    assignments
        .iter()
        .chain(&exact_members)
        .chain([&format!("clock.stop={STOP}")])
        .try_for_each(|assignment| scene.set(assignment))?;
    let mut simulation = scene.build(&Registry::default())?;
    let (left, began, mut cycles, mut error) = (simulation.handle::<f64>("left.x")?, Instant::now(), 0, 0.0f64);
    while simulation.cycle()? {
        // The two modes have frequencies of 1 Hz and 3 Hz.
        let t = simulation.time().as_secs_f64();
        error = error.max((simulation.read(left)? - (libm::cos(TAU * t) + libm::cos(3.0 * TAU * t)) / 2.0).abs());
        cycles += 1;
    }
    let (sub_cycles, exchanges) =
        simulation.loop_work().next().map_or((cycles, cycles), |(_, work)| (work.sub_cycles, work.iterations));
    Ok(Point { exchanges: exchanges as f64, sub_cycles, error, milliseconds: began.elapsed().as_secs_f64() * 1e3 })
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut series = Vec::new();
    println!("| Policy | Setting | Sub-cycles | Exchanges | Largest error | Time |\n|---|---|---|---|---|---|");
    for policy in ["Hold", "Linear", "Cubic", "Adapt", "Iterate"] {
        let mut points = Vec::new();
        for rank in 0..5 {
            let (setting, assignments) = if matches!(policy, "Adapt" | "Iterate") {
                let tolerance = format!("1e-{}", 3 + 2 * rank);
                (
                    format!("tolerance {tolerance}"),
                    vec!["clock.step=0.2".into(), format!("loops={policy}(tolerance: {tolerance})")],
                )
            } else {
                let (step, forecast) =
                    (format!("1/{}", 250 << (2 * rank)), |member| format!("stewards.{member}.x.forecast={policy}"));
                (
                    format!("cycle {step} s"),
                    vec![format!("clock.step={step}"), "loops=Forecast".into(), forecast("left"), forecast("right")],
                )
            };
            let Point { exchanges, sub_cycles, error, milliseconds } = run(&assignments)?;
            println!("| `{policy}` | {setting} | {sub_cycles} | {exchanges} | {error:.1e} | {milliseconds:.0} ms |");
            points.push((exchanges, error));
        }
        series.push((policy, points));
    }
    draw(&series)
}

fn draw(series: &[(&str, Vec<(f64, f64)>)]) -> Result<(), Box<dyn Error>> {
    plotters::style::register_font("sans-serif", FontStyle::Normal, dejavu::sans::regular()).map_err(|_| "no font")?;
    let sheet =
        SVGBackend::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/coupling.svg"), (760, 480)).into_drawing_area();
    sheet.fill(&WHITE)?;
    let mut builder = ChartBuilder::on(&sheet);
    let mut chart = builder
        .margin(24)
        .x_label_area_size(44)
        .y_label_area_size(64)
        .build_cartesian_2d((30.0..1e6).log_scale(), (1e-14..1.0).log_scale())?;
    let (font, power) = (("sans-serif", 16), |value: &f64| format!("{value:.0e}"));
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0)
        .bold_line_style(BLACK.mix(0.1))
        .x_labels(6)
        .label_style(font)
        .x_label_formatter(&power)
        .y_label_formatter(&power);
    mesh.x_desc("exchanges in 2 s").y_desc("largest error").draw()?;
    let colours =
        [(120, 120, 120), (230, 159, 0), (0, 158, 115), (0, 114, 178), (213, 94, 0)].map(|(r, g, b)| RGBColor(r, g, b));
    for ((policy, points), colour) in series.iter().zip(colours) {
        let line = LineSeries::new(points.iter().copied(), colour.filled().stroke_width(2)).point_size(3);
        chart
            .draw_series(line)?
            .label(*policy)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], colour.stroke_width(2)));
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperRight)
        .label_font(font)
        .background_style(WHITE)
        .draw()?;
    Ok(sheet.present()?)
}
