//! Warps and bytes against local lag, for three hosts that push one pendulum over a bad network.
//!
//! It prints a table. Nothing is timed, so the figures are the same on every machine.

use std::error::Error;

use spam_agents::network::connect;
use spam_agents::timewarp::Delivery;
use spam_agents::{DoublePendulum, SimulatedNetwork, Timewarp, TimewarpSettings};
use spam_core::{Clock, Graph, Period, Resolve, Time};

const HOSTS: [&str; 3] = ["a", "b", "c"];
const SECONDS: u32 = 60;
const RATE: u32 = 100;

/// For each host and second.
const WRITES: f64 = 5.0;

/// Each count is for one host and one second.
struct Figures {
    warps: f64,
    replayed: f64,
    bytes: f64,
    /// The mean, in seconds.
    lag: f64,
}

fn run(lag: Time, max_lag: Time, delivery: Delivery) -> Result<Figures, Box<dyn Error>> {
    let clock = Clock::new(Period::hertz(RATE));
    let mut graph = Graph::new(clock);
    let network = SimulatedNetwork::default().latency(Time::from_millis(100)).jitter(Time::from_millis(30)).loss(0.05);
    graph.agent("net", network.hosts(HOSTS));
    for name in HOSTS {
        let mut world = Graph::new(clock);
        world.agent("p", DoublePendulum::default());
        world.steward("p.torque1", Resolve::Sum);
        let mut settings = TimewarpSettings::default();
        (settings.lag, settings.max_lag, settings.delivery) = (lag, max_lag, delivery);
        settings.founders = HOSTS.map(String::from).into();
        graph.agent(name, Timewarp::new(name, world.build()?, settings));
        connect(&mut graph, name, "net");
    }
    let (mut simulation, mut rng, mut lags) = (graph.build()?, fastrand::Rng::with_seed(1), 0.0);
    for _ in 0..SECONDS * RATE {
        for host in HOSTS {
            if rng.f64() < WRITES / f64::from(RATE) {
                simulation.write(simulation.handle(&format!("{host}.p.torque1"))?, rng.f64() - 0.5)?;
            }
        }
        simulation.cycle()?;
        lags += simulation.get::<f64>("a.lag")?;
    }
    let mut rate = |count: &str| {
        let total: Result<i64, _> = HOSTS.iter().map(|host| simulation.get::<i64>(&format!("{host}.{count}"))).sum();
        total.map(|total| total as f64 / HOSTS.len() as f64 / f64::from(SECONDS))
    };
    let lag = lags / f64::from(SECONDS * RATE);
    Ok(Figures { warps: rate("warps")?, replayed: rate("replayed")?, bytes: rate("bytes_sent")?, lag })
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("| Local lag | Warps | Cycles replayed | Bytes sent | Warps, `Reliable` | Bytes sent, `Reliable` |");
    println!("|---|---|---|---|---|---|");
    for (lag, max_lag) in [(0, 0), (50, 0), (100, 0), (120, 0), (140, 0), (200, 0), (500, 0), (0, 500)] {
        let figures = |delivery| run(Time::from_millis(lag), Time::from_millis(max_lag), delivery);
        let (Figures { warps, replayed, bytes, lag }, reliable) =
            (figures(Delivery::Appended)?, figures(Delivery::Reliable)?);
        let kind = if max_lag > 0 { "measured, on average " } else { "" };
        let lag = format!("{kind}{:.0} ms", lag * 1e3);
        println!("| {lag} | {warps:.2} | {replayed:.1} | {bytes:.0} | {:.2} | {:.0} |", reliable.warps, reliable.bytes);
    }
    Ok(())
}
