//! MELD's figures: beside dead reckoning, at each level of detail, and with 100,000 avatars. It prints three tables.

use std::error::Error;
use std::time::{Duration, Instant};

use spam_gurn::agents::Meld;
use spam_gurn::core::Simulation;
use spam_gurn::{Registry, Scene};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");
const RATE: usize = 30;
const HOSTS: usize = 16;

/// The distance between neighbours in the crowd, and how often each of them is turned, in frames.
const SPACING: f64 = 4.0;
const TURNS: usize = 5 * RATE;

/// A scene in the examples' folder, with these agents and a network, whose agents are timed.
fn timed(latency: f64, agents: &str) -> Outcome<Simulation> {
    let text =
        format!(r#"Scene(clock: (step: "1/30"), agents: {{"net": SimulatedNetwork(latency: {latency}), {agents}}})"#);
    let (mut simulation, origin) =
        (Scene::parse(format!("{EXAMPLES}/bench.ron"), text)?.build(&Registry::default())?, Instant::now());
    simulation.measure(move || origin.elapsed());
    Ok(simulation)
}

/// Runs a cycle, and gives the time that one host took in it.
fn cycle(simulation: &mut Simulation, host: &str) -> Outcome<Duration> {
    let spent =
        |simulation: &Simulation| simulation.agent_work().find(|(name, _)| *name == host).map(|(_, work)| work.time);
    let before = spent(simulation).ok_or("there is no such host")?;
    simulation.cycle()?;
    Ok(spent(simulation).unwrap_or_default() - before)
}

fn beside_dead_reckoning() -> Outcome {
    println!("| Way | Packets | Bytes | Mean error | Largest error | Exact frames |\n|---|---|---|---|---|---|");
    for threshold in [None, Some(0.01), Some(0.02), Some(0.05), Some(0.1), Some(0.2), Some(0.5)] {
        let mut scene = Scene::open(format!("{EXAMPLES}/shoot-out-reckoned.ron"))?;
        scene.set(&format!("saloon.threshold={}", threshold.unwrap_or(1.0)))?;
        let (mut simulation, mut errors) = (scene.build(&Registry::default())?, Vec::new());
        let (network, spectator) = threshold.map_or(("events", "drone"), |_| ("states", "reckoner/host.men"));
        while simulation.cycle()? {
            for man in ["sheriff", "outlaw"] {
                let truth: Vec<f64> = simulation.get(&format!("pilot.{man}.joints"))?;
                let seen: Vec<f64> = simulation.get(&format!("{spectator}.{man}.joints"))?;
                errors.push(truth.iter().zip(seen).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt() * 1e3);
            }
        }
        let (count, packets) = (errors.len() as f64, simulation.get::<i64>(&format!("{network}.packets"))?);
        println!(
            "| {} | {packets} | {} | {:.1} mm | {:.0} mm | {:.0}% |",
            threshold.map_or("MELD".into(), |threshold| format!("dead reckoning, threshold {:.0} mm", threshold * 1e3)),
            simulation.get::<i64>(&format!("{network}.bytes"))?,
            errors.iter().sum::<f64>() / count,
            errors.iter().copied().fold(0.0, f64::max),
            100.0 * errors.iter().filter(|error| **error == 0.0).count() as f64 / count,
        );
    }
    Ok(())
}

/// 256 gunmen are joined over a slow network. The watcher's time in a host step is divided by the frames that they run in it.
fn levels() -> Outcome {
    println!("\n| Level | ns per frame of a gunman | Times as fast |\n|---|---|---|");
    let world = r#"world: "worlds/gunmen.ron", network: "net", set: ["avatars={\"men\": (kind: \"gunman\", pilot: \"a\", count: 256)}"]"#;
    let mut costs = [f64::MAX; 3];
    for catch_up in [60, 0].repeat(5) {
        let mut simulation = timed(2.0, &format!(r#""a": Meld({world}), "b": Meld({world}, catch_up: {catch_up})"#))?;
        for _ in 0..15 * RATE {
            let (before, spent) = (simulation.get::<i64>("b.frame")?, cycle(&mut simulation, "b")?);
            let (frames, level) =
                (simulation.get::<i64>("b.frame")? - before, simulation.get::<i64>("b.level")? as usize);
            if frames == 1 << level {
                costs[level] = costs[level].min(spent.as_secs_f64() * 1e9 / 256.0 / frames as f64);
            }
        }
    }
    costs.iter().enumerate().for_each(|(level, cost)| println!("| {level} | {cost:.0} | {:.1} |", costs[0] / cost));
    Ok(())
}

/// Each host pilots a square district of a world of four by four, and watches a square in the middle of the next one.
fn crowd(total: usize, reach: f64) -> Outcome<Simulation> {
    let (count, side) = (total / HOSTS, (total as f64 / HOSTS as f64).sqrt().ceil());
    let corner = |host: usize| [host % 4, host / 4].map(|place| place as f64 * side * SPACING);
    let district = |host| {
        let place = format!("{:?} + {SPACING} * [mod(i, {side}), floor(i / {side})]", corner(host));
        format!(r#""d{host}": (kind: "wanderer", pilot: "h{host}", count: {count}, set: {{"place": "{place}"}}),"#)
    };
    let avatars = format!("avatars={{{}}}", (0..HOSTS).map(district).collect::<String>());
    let host = |host| {
        let centre = corner((host + 1) % HOSTS).map(|start| start + side * SPACING / 2.0);
        let region = format!("region: (centre: {centre:?}, reach: {reach})");
        format!(r#""h{host}": Meld(world: "worlds/wanderer.ron", set: [{avatars:?}], network: "net", {region}),"#)
    };
    timed(0.1, &(0..HOSTS).map(host).collect::<String>())
}

/// Runs for some seconds, in which each avatar is turned now and then. Gives one host's time in each frame.
fn wander(
    simulation: &mut Simulation,
    total: usize,
    seconds: usize,
    rng: &mut fastrand::Rng,
) -> Outcome<Vec<Duration>> {
    let mut times = Vec::new();
    for frame in 0..seconds * RATE {
        times.push(cycle(simulation, "h5")?);
        for host in 0..HOSTS {
            let meld = simulation.agent_mut::<Meld>(&format!("h{host}"))?;
            for member in (frame % TURNS..total / HOSTS).step_by(TURNS) {
                let turned = meld.order(&format!("d{host}[{member}]"), "heading", rng.f64() * std::f64::consts::TAU);
                turned.map_err(|error| error.to_string())?;
            }
        }
    }
    Ok(times)
}

fn crowds() -> Outcome {
    println!(
        "\n| Avatars | Reach | One host's pilots | Its drones | Mean step | Longest step | Bytes an avatar | Bytes a second, in | And out |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    for (total, reach) in [(10_000, 25.0), (100_000, 25.0), (100_000, 150.0)] {
        let (mut rng, mut started) = (fastrand::Rng::with_seed(1), Err("it has not run".into()));
        let memory = allocation_counter::measure(|| {
            started = crowd(total, reach).and_then(|mut it| Ok((wander(&mut it, total, 5, &mut rng)?, it)));
        });
        let (joining, mut simulation) = started?;
        let mut sum =
            |count| (0..HOSTS).map(|host| simulation.get::<i64>(&format!("h{host}.{count}"))).sum::<Result<i64, _>>();
        let each = memory.bytes_current / (sum("pilots")? + sum("drones")?);
        let traffic = |simulation: &mut Simulation| {
            ["h5.bytes_received", "h5.bytes_sent"].map(|it| simulation.get::<i64>(it).unwrap_or(0))
        };
        let (before, times, after) =
            (traffic(&mut simulation), wander(&mut simulation, total, 10, &mut rng)?, traffic(&mut simulation));
        println!(
            "| {total} | {reach} m | {} | {} | {:.1} ms | {:.1} ms | {each} | {} | {} |",
            simulation.get::<i64>("h5.pilots")?,
            simulation.get::<i64>("h5.drones")?,
            times.iter().sum::<Duration>().as_secs_f64() * 1e3 / times.len() as f64,
            times.iter().chain(&joining).max().copied().unwrap_or_default().as_secs_f64() * 1e3,
            (after[0] - before[0]) / 10,
            (after[1] - before[1]) / 10,
        );
    }
    Ok(())
}

fn main() -> Outcome {
    beside_dead_reckoning()?;
    levels()?;
    crowds()
}
