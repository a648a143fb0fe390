//! Timing contenders side by side, and a row of the table.

use std::time::Instant;

use spam_core::{Simulation, Value};
use spam_gurn::{Registry, Scene};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Does one round of the work, and gives the seconds that it took and all its results.
pub type Contender<'a> = Box<dyn FnMut() -> Outcome<(f64, Vec<f64>)> + 'a>;

pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    None,
}

/// Each contender's best time in seconds. They take turns, and in each round their results must be within `tolerance`.
pub fn race<const N: usize>(rounds: usize, tolerance: f64, mut contenders: [Contender<'_>; N]) -> Outcome<[f64; N]> {
    let mut best = [f64::MAX; N];
    for _ in 0..rounds {
        let mut first = None;
        for (best, contender) in best.iter_mut().zip(&mut contenders) {
            let (seconds, results) = contender()?;
            all_agree(&results, first.get_or_insert_with(|| results.clone()), tolerance)?;
            *best = best.min(seconds);
        }
    }
    Ok(best)
}

pub fn agree(result: f64, expected: f64, tolerance: f64) -> Outcome {
    let agrees = (result - expected).abs() <= tolerance;
    if agrees { Ok(()) } else { Err(format!("a result is {result}, and should be {expected}").into()) }
}

pub fn all_agree(results: &[f64], expected: &[f64], tolerance: f64) -> Outcome {
    if results.len() != expected.len() {
        return Err(format!("there are {} results, and should be {}", results.len(), expected.len()).into());
    }
    results.iter().zip(expected).try_for_each(|(&result, &expected)| agree(result, expected, tolerance))
}

pub fn timed<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<(f64, T)> {
    let (began, done) = (Instant::now(), work()?);
    Ok((began.elapsed().as_secs_f64(), done))
}

/// The seconds that `count` steps take, after one that wins the caches back from the other contenders.
pub fn stepping(count: usize, mut step: impl FnMut() -> Outcome) -> Outcome<f64> {
    step()?;
    timed(|| (0..count).try_for_each(|_| step())).map(|(seconds, ())| seconds)
}

/// The components of `count` actuators, whose names have their numbers for the `*`.
pub fn values(simulation: &mut Simulation, (name, count): (&str, usize)) -> Outcome<Vec<f64>> {
    let mut values = Vec::new();
    for number in 0..count {
        values.extend(simulation.get::<Value>(&name.replace('*', &number.to_string()))?.components());
    }
    Ok(values)
}

/// Takes a simulation through some more cycles, and reads the [values] of some actuators.
pub fn cycling<'a>(simulation: &'a mut Simulation, cycles: usize, actuators: (&'a str, usize)) -> Contender<'a> {
    Box::new(move || Ok((stepping(cycles, || Ok(simulation.cycle().map(drop)?))?, values(simulation, actuators)?)))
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
