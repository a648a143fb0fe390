//! Work against precision.

use super::models::{self, Model};
use super::peers::{self, Run};
use crate::measure::{Outcome, Target, build, race, row, timed};
use crate::plot::{Curve, Panel};

/// The error at which solvers are compared: the largest of the recorded state in any row, as a share of its peak.
const ERROR: f64 = 1e-7;
const PEERS: [&str; 3] = ["CVODE", "SciPy", "PathSim"];

/// The scene is built and settled before the clock starts.
fn run(scene: &str) -> Outcome<(f64, Vec<f64>)> {
    let mut simulation = build(scene)?;
    let recorded = simulation.recorded().next().ok_or("nothing is recorded")?;
    simulation.settle()?;
    timed(|| {
        let mut rows = Vec::new();
        while simulation.cycle()? {
            rows.extend(simulation.read(recorded)?.components());
        }
        Ok(rows)
    })
}

fn own_runs(model: &Model) -> Outcome<Vec<Run>> {
    let best_of_seven = |halves: i32| {
        let scene = model.scene(true, libm::pow(10.0, -f64::from(halves) / 2.0));
        let [seconds] = race(7, 0.0, [Box::new(|| run(&scene))])?;
        Ok(Run { solver: "SPAM".into(), seconds, rows: run(&scene)?.1 })
    };
    (6..=24).map(best_of_seven).collect()
}

/// A solver's errors with their milliseconds, the loosest first, without the runs that another beats in both.
fn frontier(runs: &[Run], solver: &str, truth: &[f64]) -> Vec<(f64, f64)> {
    let largest = |values: &mut dyn Iterator<Item = f64>| values.map(f64::abs).fold(0.0, f64::max);
    let error =
        |run: &Run| largest(&mut run.rows.iter().zip(truth).map(|(a, b)| a - b)) / largest(&mut truth.iter().copied());
    let own = runs.iter().filter(|it| it.solver == solver && it.rows.len() == truth.len());
    let (mut points, mut least): (Vec<_>, _) = (own.map(|it| (error(it), 1e3 * it.seconds)).collect(), f64::INFINITY);
    points.sort_by(|a, b| a.1.total_cmp(&b.1));
    points.retain(|&(error, _)| {
        let is_better = error < least;
        least = least.min(error);
        is_better
    });
    points
}

/// The milliseconds at which a frontier reaches the error, along a straight line in the logarithms.
fn cost(frontier: &[(f64, f64)]) -> Option<f64> {
    let place = frontier.iter().position(|&(error, _)| error <= ERROR)?;
    let ((loose, quick), (tight, slow)) = (frontier[place.saturating_sub(1)], frontier[place]);
    Some(if place == 0 {
        slow
    } else {
        quick * libm::pow(slow / quick, libm::log(loose / ERROR) / libm::log(loose / tight))
    })
}

/// Gives a panel for each model.
pub fn beside_peers() -> Outcome<Vec<Panel>> {
    let (mut panels, mut product) = (Vec::new(), 1.0);
    for model in models::all() {
        let runs: Vec<_> =
            [own_runs(&model)?, peers::cvode(&model)?, peers::python(&model)?].into_iter().flatten().collect();
        // CVODE is held to it below: it has no cost unless it comes within the error.
        let truth = run(&model.scene(false, 1e-13))?.1;
        let curves: Vec<Curve> =
            ["SPAM"].into_iter().chain(PEERS).map(|name| (name, frontier(&runs, name, &truth))).collect();
        let costs: Vec<_> = curves.iter().map(|(_, frontier)| cost(frontier)).collect();
        let (own, cvode) = costs[0].zip(costs[1]).ok_or(format!("{}: SPAM and CVODE do not agree", model.name))?;
        let peers = PEERS.iter().zip(&costs[1..]).filter_map(|(name, cost)| Some(format!("{name} {:.2}", (*cost)?)));
        let measured = format!("{own:.2} ms, against {}", peers.collect::<Vec<_>>().join(", "));
        row(
            &format!("{}, split, to {ERROR:e}", model.name),
            measured,
            (own / cvode, "times CVODE"),
            Target::AtMost(2.0),
        );
        product *= own / cvode;

        let [split, whole] = [true, false].map(|is_split| model.scene(is_split, 1e-9));
        let [split, whole] = race(30, 1e-5, [Box::new(|| run(&split)), Box::new(|| run(&whole))])?;
        row(
            &format!("{}, split", model.name),
            format!("{:.2} ms", 1e3 * split),
            (split / whole, "times one `Ode`"),
            Target::AtMost(1.2),
        );
        panels.push(Panel { title: model.name, curves });
    }
    row(
        "The geometric mean",
        String::new(),
        (libm::pow(product, 1.0 / panels.len() as f64), "times CVODE"),
        Target::AtMost(1.0),
    );
    Ok(panels)
}
