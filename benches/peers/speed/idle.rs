//! What has nothing to do in a cycle.

use crate::measure::{Outcome, Target, build, cycling, race, row};
use crate::rings::in_ron;

const BUSY: usize = 100;
const IDLE: usize = 10_000;

/// A ring of busy agents, with and without a hundred times as many idle things that read it.
pub fn cost() -> Outcome {
    let ring = in_ron(BUSY, "");
    let controller = r#"Discrete(step: 1000, inputs: {"u": 0}, states: {"sum": (next: "sum + u")})"#;
    for (name, agent, input, window) in [
        ("agents between their steps", controller, "u", ""),
        ("closed gates", "Variable()", "value", "during: (1000, 1001)"),
    ] {
        let agents: String = (0..IDLE).map(|it| format!("\"idle{it}\": {agent},")).collect();
        let link = |it| format!(r#"(from: "a{}.x", to: "idle{it}.{input}", {window}),"#, it % BUSY);
        let links: String = (0..IDLE).map(link).collect();
        let crowded =
            ring.replace("agents: {", &format!("agents: {{{agents}")).replace("links: [", &format!("links: [{links}"));
        let pair = [build(&ring)?, build(&crowded)?].map(|simulation| cycling(simulation, 500, "a0.x"));
        let [alone, beside] = race(9, 0.0, pair)?.map(|time| 1e6 * time / 500.0);
        let measured = format!("{beside:.1} µs a cycle, against {alone:.1}");
        row(
            &format!("{IDLE} {name}, beside {BUSY} busy agents"),
            measured,
            (beside / alone, "times those alone"),
            Target::AtMost(1.1),
        );
    }
    Ok(())
}
