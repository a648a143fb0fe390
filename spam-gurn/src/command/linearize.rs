//! `spam linearize`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use serde_json::{Value as Json, json};
use spam_core::{LinearModel, Linearization, Quantity, Simulation, Time};

use super::endings::refuse_other_format;
use super::scene_args::SceneArgs;
use super::supervised::{is_stdout, supervised};
use super::{Failure, bode, chart, refuse_parameter};
use crate::files::{FileStamps, OutputFile};
use crate::report::Report;
use crate::terminal::{print_report, warn};
use crate::{Registry, Scene};

#[derive(Args)]
pub(super) struct Options {
    #[command(flatten)]
    source: SceneArgs,
    /// The actuators that the inputs are added to. Loops through them stay closed
    #[arg(long, value_name = "ACTUATOR", num_args = 1.., required = true)]
    inputs: Vec<String>,
    /// The actuators that are the outputs [default: those that the scene records]
    #[arg(long, value_name = "ACTUATOR", num_args = 1..)]
    outputs: Vec<String>,
    /// Run up to this time first [default: the start]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    at: Option<Time>,
    /// From there, find a steady state, with all sources held
    #[arg(long)]
    steady: bool,
    /// The order of the Padé approximant of a delay
    #[arg(long, value_name = "ORDER", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=10))]
    pade: u8,
    /// Write the JSON to this file, and not to standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Draw the Bode diagram to this SVG or PNG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

pub(super) fn linearize(options: &Options, registry: &Registry) -> Result<(), Failure> {
    let (prepared, read) = FileStamps::collect(|| prepare(&options.source.spec().open()?, options, registry));
    let (mut simulation, request) = prepared?;
    let out = options.out.as_deref().filter(|path| !is_stdout(path));
    let out = out
        .map(|path| OutputFile::to_replace(path, &read).and_then(|it| refuse_other_format(path, "json").map(|()| it)))
        .transpose()?;
    let plot = options.plot.as_deref().map(|path| chart::target(path, &read)).transpose()?;
    supervised(None, |runner| {
        simulation.settle().or_else(refuse_parameter)?;
        let time = options.at.unwrap_or(simulation.time());
        simulation.advance_to(time)?;
        simulation.take_warnings().for_each(|warning| warn(&warning.to_string()));
        if simulation.time() < time {
            return Err(Failure::Failed(format!("the run has ended at {}, before {time}", simulation.time())));
        }
        let model = simulation.linearize(&request)?;
        model.notes.iter().for_each(|note| warn(note));
        let text = as_json(&model, time);
        match &out {
            Some(target) => target.replace(text.as_bytes())?,
            None => runner.rows(None).and_then(|mut out| out.write_all(text.as_bytes()).and_then(|()| out.flush()))?,
        }
        plot.iter().try_for_each(|target| bode::save(&model, target))
    })
}

fn prepare(scene: &Scene, options: &Options, registry: &Registry) -> Result<(Simulation, Linearization), Report> {
    let [inputs, outputs] = [&options.inputs, &options.outputs].map(|names| scene.full_names(names));
    let (simulation, request, report) = scene.build_to_linearize(registry, inputs, outputs)?;
    print_report(&report.without_notes());
    if let Some(at) = options.at.filter(|at| !(simulation.time()..Time::FOREVER).contains(at)) {
        let cause = format!("{at} is not an instant of the run, which starts at {}", simulation.time());
        return Err(Report::plain(cause, None));
    }
    Ok((simulation, request.steady(options.steady).pade_order(options.pade.into())))
}

/// With a line for each row and each quantity.
fn as_json(model: &LinearModel, time: Time) -> String {
    let lines = |items: Vec<Json>| {
        format!("[{}\n  ]", items.iter().map(|it| format!("\n    {it}")).collect::<Vec<_>>().join(","))
    };
    let rows = |matrix: &[Vec<f64>]| lines(matrix.iter().map(|row| json!(row)).collect());
    let named = |all: &[Quantity]| {
        lines(all.iter().map(|it| json!({"name": it.name, "unit": it.unit, "value": it.value})).collect())
    };
    let fields = [
        ("time", json!(time.as_secs_f64()).to_string()),
        ("dt", json!(model.step.map_or(0.0, |step| step.length().as_secs_f64())).to_string()),
        ("states", named(&model.states)),
        ("inputs", named(&model.inputs)),
        ("outputs", named(&model.outputs)),
        ("A", rows(&model.a)),
        ("B", rows(&model.b)),
        ("C", rows(&model.c)),
        ("D", rows(&model.d)),
    ];
    format!("{{\n{}\n}}\n", fields.map(|(name, value)| format!("  \"{name}\": {value}")).join(",\n"))
}
