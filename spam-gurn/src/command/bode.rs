//! A linear model's Bode diagram.

use spam_core::LinearModel;

use super::Failure;
use super::chart::{self, Panel, Point};
use crate::files::OutputFile;

const POINTS: u32 = 600;
const MOST_STATES: usize = 200;
const MOST_CURVES: usize = 14;

#[derive(Default)]
struct Response {
    name: String,
    gains: Vec<Point>,
    phases: Vec<Point>,
}

/// With a curve from each input to each output that it reaches.
pub(super) fn save(model: &LinearModel, target: &OutputFile) -> Result<(), Failure> {
    let refuse = |cause: String| Err(Failure::Failed(format!("cannot plot to {}: {cause}", target.name().display())));
    if model.states.len() > MOST_STATES || model.inputs.len() * model.outputs.len() > MOST_CURVES {
        return refuse(format!(
            "a Bode diagram takes {MOST_STATES} states, and {MOST_CURVES} pairs of an input and an output, at most"
        ));
    }
    let pairs = model.outputs.iter().flat_map(|output| model.inputs.iter().map(move |input| (output, input)));
    let name = |(output, input): (&spam_core::Quantity, &spam_core::Quantity)| match model.inputs.len() {
        1 => output.name.clone(),
        _ => format!("{} / {}", output.name, input.name),
    };
    let mut responses: Vec<_> = pairs.map(|pair| Response { name: name(pair), ..Response::default() }).collect();
    let [low, high] = <[f64; 2]>::from(model.frequencies().into_inner()).map(f64::log10);
    for exponent in (0..=POINTS).map(|index| low + (high - low) * f64::from(index) / f64::from(POINTS)) {
        let gains = model.response(libm::exp10(exponent)).into_iter().flatten().flatten();
        for (response, [real, imaginary]) in
            responses.iter_mut().zip(gains).filter(|(_, [real, imaginary])| libm::hypot(*real, *imaginary).is_normal())
        {
            // The phase goes on past half a turn, and starts as a lag where that is in doubt.
            let (phase, near) =
                (libm::atan2(imaginary, real).to_degrees(), response.phases.last().map_or(-45.0, |last| last.1));
            response.gains.push((exponent, 20.0 * libm::hypot(real, imaginary).log10()));
            response.phases.push((exponent, phase + 360.0 * ((near - phase) / 360.0).round()));
        }
    }
    responses.retain(|it| !it.gains.is_empty());
    if responses.is_empty() {
        return refuse("no input reaches an output at this point".into());
    }
    let panel = |up: &str, points: fn(&Response) -> &[Point]| Panel {
        across: "frequency [rad/s]",
        up: up.into(),
        is_logarithmic: true,
        curves: responses.iter().map(|it| (it.name.as_str(), points(it))).collect(),
    };
    chart::save(target, &[panel("gain [dB]", |it| &it.gains), panel("phase [deg]", |it| &it.phases)])
}
