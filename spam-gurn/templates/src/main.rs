//! An agent of your own, and a command that knows it. It has all that `spam` has: try `cargo run -- --help`.

use serde::{Deserialize, Serialize};
use spam_gurn::Registry;
use spam_gurn::core::{Agent, AgentError, Declare, Period, Step};

/// Its fields are its parameters in a scene, as in `Lag(rate: 2)`.
#[derive(Serialize, Deserialize)]
struct Lag {
    rate: f64,
    #[serde(default)]
    target: f64,
    #[serde(default)]
    value: f64,
}

impl Agent for Lag {
    fn declare(&self, d: &mut Declare<Self>) {
        if self.rate <= 0.0 {
            d.refuse("rate", "it must be above zero");
        }
        d.input("target", |lag| &mut lag.target);
        d.output("value", |lag| &mut lag.value).continuous();
        d.fixed_step(Period::hertz(100));
        // With this line it can be scrubbed, iterated in a loop, saved, and shared between hosts.
        d.save_by_serde();
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        // `libm` gives the same bits on every platform.
        self.value += (self.target - self.value) * (1.0 - libm::exp(-self.rate * step.seconds()));
        Ok(())
    }
}

fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.agent::<Lag>("Lag").about("Approaches its target.").parameter("rate", "how quickly, per second");
    registry
}

fn main() -> std::process::ExitCode {
    spam_gurn::command(&registry())
}

#[test]
fn the_lag_follows_its_closed_form() -> Result<(), Box<dyn std::error::Error>> {
    let scene = spam_gurn::Scene::parse("scene.ron", include_str!("../scene.ron"))?;
    let mut simulation = scene.build(&registry())?;
    while simulation.cycle()? {
        let since_the_step = (simulation.time().as_secs_f64() - 1.0).max(0.0);
        assert!((simulation.get::<f64>("lag.value")? - (1.0 - libm::exp(-2.0 * since_the_step))).abs() < 1e-12);
    }
    Ok(())
}
