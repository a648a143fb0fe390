//! What has nothing to do in a cycle.

use spam_core::Time;

use crate::measure::{Outcome, Target, all_agree, build, cycling, race, row, values};
use crate::rings::in_ron;

const BUSY: usize = 100;
const IDLE: usize = 10_000;

/// A ring of busy agents, with and without a hundred times as many idle things that read it.
///
/// Once the timing is over, each of those must take the value that it finds at 5 s.
pub fn cost() -> Outcome {
    let ring = in_ron(BUSY, "");
    let controller = r#"Discrete(step: 5, inputs: {"u": 0}, states: {"value": (next: "u")})"#;
    for (name, agent, input, window, shown_at) in [
        ("agents between their steps", controller, "u", "", 10),
        ("closed gates", "Variable()", "value", "during: (5, 6)", 5),
    ] {
        let agents: String = (0..IDLE).map(|it| format!("\"idle{it}\": {agent},")).collect();
        let link = |it| format!(r#"(from: "a{}.x", to: "idle{it}.{input}", {window}),"#, it % BUSY);
        let links: String = (0..IDLE).map(link).collect();
        let crowded =
            ring.replace("agents: {", &format!("agents: {{{agents}")).replace("links: [", &format!("links: [{links}"));
        let mut pair = [build(&ring)?, build(&crowded)?];
        let contenders = pair.each_mut().map(|simulation| cycling(simulation, 100, ("a*.x", BUSY)));
        let [alone, beside] = race(45, 0.0, contenders)?.map(|time| 1e6 * time / 100.0);
        let [ring, crowded] = &mut pair;
        ring.advance_to(Time::from_secs(5))?;
        crowded.advance_to(Time::from_secs(shown_at))?;
        all_agree(&values(crowded, ("idle*.value", IDLE))?, &values(ring, ("a*.x", BUSY))?.repeat(IDLE / BUSY), 0.0)?;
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
