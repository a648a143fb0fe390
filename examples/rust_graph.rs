//! A graph built in Rust alone. Two motions share a pendulum's upper arm, cross-fade, and let go.

use spam_agents::{DoublePendulum, Interpolation, Keyframes};
use spam_core::{Clock, Graph, Interval, Link, Period, Resolve, Time, map_fn};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let s = Time::from_secs;
    let mut graph = Graph::new(Clock::new(Period::hertz(2)).until(s(4)));
    graph.agent("p", DoublePendulum::default().tolerance(1e-11));
    graph.agent("raise", Keyframes::new([(s(0), 0.0), (s(1), 1.0)]).curve(Interpolation::EaseInOut));
    graph.agent("sweep", Keyframes::new([(s(1), 0.0), (s(3), -2.0)]));
    graph.agent("fade", Keyframes::new([(s(1), 0.0), (s(2), 1.0)]));

    let guided = Interval::new(s(0), s(3));
    graph.link(Link::new("raise.value", "p.angle1").named("raising").during(guided));
    graph.link(Link::new("sweep.value", "p.angle1").named("sweeping").during(guided));
    graph.link(Link::new("fade.value", "raising.weight").map(map_fn(|fade: f64| 1.0 - fade)));
    graph.link(Link::new("fade.value", "sweeping.weight"));
    graph.steward("p.angle1", Resolve::Blend);
    let mut simulation = graph.build()?;

    // Half way through the fade, the arm is half way between the two motions.
    simulation.advance_to(Time::from_millis(1500))?;
    assert_eq!(simulation.get::<f64>("p.angle1")?, (1.0 - 0.5) / 2.0);

    // It is let go with the sweep's speed, and from then on keeps its energy.
    simulation.advance_to(s(3))?;
    let (speed, energy): (f64, f64) = (simulation.get("p.velocity1")?, simulation.get("p.energy")?);
    simulation.advance_to(s(4))?;
    assert!((speed + 1.0).abs() < 1e-9 && (simulation.get::<f64>("p.energy")? - energy).abs() < 1e-8);
    println!("let go at {speed:.3} rad/s with {energy:.3} J");
    Ok(())
}
