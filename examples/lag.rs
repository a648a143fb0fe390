//! A new agent, with scenes, the command line and the page: `cargo run --example lag -- run examples/lag.ron`

use spam_core::{Agent, AgentError, Declare, Period, Step};

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
struct Lag {
    rate: f64,
    target: f64,
    value: f64,
}

impl Agent for Lag {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("target", |lag| &mut lag.target);
        d.output("value", |lag| &mut lag.value).continuous();
        d.fixed_step(Period::hertz(100));
        d.save_by_serde();
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.value += (self.target - self.value) * (1.0 - libm::exp(-self.rate * step.seconds()));
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    let mut registry = spam_gurn::Registry::default();
    registry.agent::<Lag>("Lag").about("Approaches its target, at a rate per second.");
    spam_gurn::command(&registry)
}
