//! Timing contenders side by side, and a row of the table.

use std::time::Instant;

use spam_core::Simulation;
use spam_gurn::{Registry, Scene};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Does one round of the work, and gives its result.
pub type Contender<'a> = Box<dyn FnMut() -> Outcome<f64> + 'a>;

pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    None,
}

/// Each contender's best time in seconds. They take turns, and in each round their results must be within `tolerance`.
pub fn race<const N: usize>(rounds: usize, tolerance: f64, mut contenders: [Contender<'_>; N]) -> Outcome<[f64; N]> {
    let mut best = [f64::MAX; N];
    for _ in 0..rounds {
        let mut results = Vec::new();
        for (best, contender) in best.iter_mut().zip(&mut contenders) {
            let began = Instant::now();
            results.push(contender()?);
            *best = best.min(began.elapsed().as_secs_f64());
        }
        results.iter().try_for_each(|&result| agree(result, results[0], tolerance))?;
    }
    Ok(best)
}

pub fn agree(result: f64, expected: f64, tolerance: f64) -> Outcome {
    let agrees = (result - expected).abs() <= tolerance;
    if agrees { Ok(()) } else { Err(format!("a result is {result}, and should be {expected}").into()) }
}

/// Takes a simulation through some more cycles, and reads an actuator.
pub fn cycling<'a>(mut simulation: Simulation, cycles: usize, actuator: &'a str) -> Contender<'a> {
    Box::new(move || {
        (0..cycles).try_for_each(|_| simulation.cycle().map(drop))?;
        Ok(simulation.get(actuator)?)
    })
}

pub fn build(scene: &str) -> Outcome<Simulation> {
    Ok(Scene::parse("bench.ron", scene)?.build(&Registry::default())?)
}

pub fn row(work: &str, measured: String, (figure, unit): (f64, &str), target: Target) {
    let (wanted, is_met) = match target {
        Target::AtMost(most) => (format!("at most {most}"), figure <= most),
        Target::AtLeast(least) => (format!("at least {least}"), figure >= least),
        Target::None => (String::new(), true),
    };
    let digits = usize::from(figure < 100.0) + usize::from(figure < 3.0);
    println!("| {work} | {measured} | {figure:.digits$} {unit} | {wanted} | {} |", if is_met { "" } else { "missed" });
}
