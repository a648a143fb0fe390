//! The quarter truck as two FMUs, and how close each loop policy brings it to the undivided model.
//!
//! Given a folder, it leaves the FMUs and their scene there.

#[path = "fmus/make.rs"]
mod make;

use std::path::{Path, PathBuf};
use std::time::Instant;

use make::Outcome;
use spam_gurn::{Registry, Scene};

const UNDIVIDED: &str = r#"Scene(
    clock: (stop: 4, step: 0.002),
    agents: {
        "kerb": Keyframes(curve: Step, keys: [(0, 0), (1, 0.1)]),
        "axle": Ode(
            inputs: {"road": 0},
            states: {
                "z": (start: 0, rate: "v"), "v": (start: 0, rate: "(150000 * (road - z) - lift) / 40"),
                "body": (start: 0, rate: "w"), "w": (start: 0, rate: "lift / 400"),
            },
            outputs: {"lift": "15000 * (z - body) + 1000 * (v - w)"},
            solver: Adaptive(tolerance: 1e-13),
        ),
    },
    links: [(from: "kerb.value", to: "axle.road")],
)"#;

/// The axle's height after each cycle, and the number of steps that it has taken.
fn heights(scene: &Scene) -> Outcome<(Vec<f64>, u64)> {
    let (mut simulation, mut heights) = (scene.build(&Registry::default())?, Vec::new());
    while simulation.cycle()? {
        heights.push(simulation.get("axle.z")?);
    }
    Ok((heights, simulation.agent_work().map(|(_, work)| work.steps).max().unwrap_or(0)))
}

fn main() -> Outcome<()> {
    let (sources, temporary) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/fmus"), tempfile::tempdir()?);
    let folder = std::env::args_os().nth(1).map_or(temporary.path().into(), PathBuf::from);
    std::fs::create_dir_all(&folder)?;
    std::fs::copy(sources.join("truck.ron"), folder.join("truck.ron"))?;
    let (truth, _) = heights(&Scene::parse("undivided", UNDIVIDED)?)?;

    println!(
        "| The FMUs | `loops:` | Error of the axle, m | Times closer | Steps of each | Time, ms |\n|---|---|---|---|---|---|"
    );
    let mut held = None;
    for (kind, flags, tolerance) in [("hold their inputs", "", "3e-4"), ("take and give derivatives", FLAGS, "1e-5")] {
        for name in ["body", "axle"] {
            make::model(name, &sources, |description| description.replace(FLAGS, flags), &folder)?;
        }
        let named = ["Adapt", "Iterate"].map(|method| format!("{method}(tolerance: {tolerance})"));
        for policy in ["Forecast", "Auto", &named[0], &named[1]] {
            let mut scene = Scene::open(folder.join("truck.ron"))?;
            scene.set(&format!("loops={policy}"))?;
            let began = Instant::now();
            let (found, steps) = heights(&scene)?;
            let error = found.iter().zip(&truth).map(|(found, truth)| (found - truth).abs()).fold(0.0, f64::max);
            let (gain, time) = (*held.get_or_insert(error) / error, began.elapsed().as_millis());
            println!("| {kind} | `{policy}` | {error:.1e} | {gain:.0} | {steps} | {time} |");
            assert!(policy == "Forecast" || error <= 1e-3 * truth.iter().fold(0.0, |peak: f64, it| peak.max(it.abs())));
            assert!(!policy.contains("tolerance") || gain >= 100.0);
        }
    }
    Ok(())
}

/// Without these, an FMU is as most tools export it.
const FLAGS: &str = r#"canInterpolateInputs="true" maxOutputDerivativeOrder="1""#;
