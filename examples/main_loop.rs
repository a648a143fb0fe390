//! An application that owns its main loop. It brakes a scene's pendulum, draws it, and rewinds.

use spam_agents::PendulumDisplay;
use spam_core::{Simulation, Time};
use spam_gurn::{Registry, Scene};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// Runs 300 frames, at the application's own rate, and gives the energy after them.
fn brake(simulation: &mut Simulation) -> Outcome<f64> {
    let (speed, torque) = (simulation.handle::<f64>("p.velocity1")?, simulation.handle::<f64>("p.torque1")?);
    for frame in 1..=300 {
        let braking = -2.0 * simulation.read(speed)?;
        simulation.write(torque, braking)?;
        simulation.advance_to(simulation.time() + Time::from_millis(20))?;

        let display = simulation.agent::<PendulumDisplay>("display")?;
        if let Some([_, [x, y]]) = display.drawing().map(|drawn| drawn.figure).filter(|_| frame % 100 == 0) {
            println!("at {}, the lower bob is at ({x:+.3}, {y:+.3})", simulation.time());
        }
    }
    Ok(simulation.get("p.energy")?)
}

fn main() -> Outcome<()> {
    let mut simulation = Scene::parse("pendulum.ron", include_str!("pendulum.ron"))?.build(&Registry::default())?;
    let (start, first_energy) = (simulation.snapshot()?, simulation.get::<f64>("p.energy")?);

    let energy = brake(&mut simulation)?;
    assert!(energy < first_energy - 10.0);

    simulation.restore(&start)?;
    assert_eq!(brake(&mut simulation)?, energy, "the same inputs give the same bits");
    Ok(())
}
