//! What coordination costs, beside a plain loop and beside peers. Each ratio is of one run, whose results agree.
//!
//! `speed [PART]... [--plots FOLDER]` runs the named parts, or all. It needs Linux, for a process's peak memory.
//! It fails if results differ. A missed target is only marked, since that depends on the machine.

mod chain;
mod child;
mod equations;
mod idle;
mod measure;
mod pendulums;
mod plot;
mod rings;
mod sizes;

use std::process::ExitCode;

use measure::Outcome;

type Part = (&'static str, fn() -> Outcome);

const PARTS: [Part; 10] = [
    ("chain", chain::features),
    ("memory", rings::memory),
    ("loading", sizes::loading),
    ("sizes", sizes::proportion),
    ("systems", equations::proportion),
    ("threads", pendulums::threads),
    ("pendulum", pendulums::accuracy),
    ("idle", idle::cost),
    ("csv", sizes::csv),
    ("long", sizes::long_run),
];

fn main() -> ExitCode {
    if let Some(status) = child::act() {
        return status;
    }
    run().map_or_else(|cause| (eprintln!("{cause}"), ExitCode::FAILURE).1, |()| ExitCode::SUCCESS)
}

fn run() -> Outcome {
    let mut wanted: Vec<_> = std::env::args().skip(1).collect();
    let plot = match wanted.iter().position(|it| it == "--plots") {
        Some(place) if place + 1 < wanted.len() => wanted.drain(place..place + 2).nth(1),
        Some(_) => return Err("`--plots` needs a folder".into()),
        None => None,
    };
    let names: Vec<_> = ["rings", "solvers"].into_iter().chain(PARTS.map(|(name, _)| name)).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(format!("there is no part `{unknown}`; there are {}", names.join(", ")).into());
    }
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|it| it == name);
    println!("| Work | Measured | Figure | Target | |\n|---|---|---|---|---|");
    if is_wanted("rings") {
        let curves = rings::speed()?;
        plot.iter().try_for_each(|folder| plot::cost(&format!("{folder}/cost.svg"), &curves))?;
    }
    if is_wanted("solvers") {
        let panels = equations::beside_peers()?;
        plot.iter().try_for_each(|folder| plot::precision(&format!("{folder}/precision.svg"), &panels))?;
    }
    PARTS.into_iter().filter(|(name, _)| is_wanted(name)).try_for_each(|(_, part)| part())
}
