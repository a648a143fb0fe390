//! An agent that draws itself, has a handle to drag, and brings an editor of its own.
//!
//! `cargo run --example gauge -- play examples/gauge.ron`

use spam_gurn::agents::picture::{Colour, Draw, Picture, Point, Shape};
use spam_gurn::core::{Agent, Declare, Editor, Value};

/// Five buttons for a level from 0 to 1.
const BARS: &str = r#"
export default (host, field, edit) => {
  const bars = [1, 2, 3, 4, 5].map((count) => {
    const bar = host.appendChild(document.createElement("button"));
    return Object.assign(bar, { ariaLabel: `${field.name}: ${count} of 5`, onclick: () => edit(count / 5) });
  });
  return (level) => bars.forEach((bar, index) => (bar.textContent = index < Math.round(5 * level) ? "●" : "○"));
};"#;

#[derive(serde::Deserialize)]
struct Gauge {
    level: f64,
}

impl Agent for Gauge {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("level", |gauge| &mut gauge.level).range(0.0..=1.0).editor(Editor::Custom("bars".into()));
        d.stateless();
    }
}

impl Draw for Gauge {
    fn draw(&self) -> Picture {
        let column = |top| Shape::polygon([[-0.1, 0.0], [0.1, 0.0], [0.1, top], [-0.1, top]]);
        Picture::flat([-0.5, -0.1], [0.5, 1.1])
            .with(column(1.0).colour(Colour::Grid))
            .with(column(self.level).colour(Colour::Blue))
            .with(Shape::label([0.25, self.level], format!("{:.0}%", 100.0 * self.level)))
            .with(Shape::handle([0.0, self.level], "level"))
    }

    fn drag(&self, _: &str, Point([_, y, _]): Point) -> Vec<(String, Value)> {
        vec![("level".into(), Value::Real(y.clamp(0.0, 1.0)))]
    }
}

fn main() -> std::process::ExitCode {
    let mut registry = spam_gurn::Registry::default();
    registry.display::<Gauge>("Gauge").about("Shows a level.").example("Gauge(level: 0.5)");
    registry.editor("bars", BARS);
    spam_gurn::command(&registry)
}
