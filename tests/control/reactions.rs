//! Equations that react to another agent's events.

use super::*;

const TIMER: &str = r#""timer": Ode(states: {"x": (rate: "1")}, events: {"tick": (when: "x > 0.7", set: {"x": "0"})})"#;

#[test]
fn an_ode_is_kicked_at_the_instant_of_each_event() {
    let agents =
        format!(r#"{TIMER}, "a": Ode(states: {{"v": (rate: "-v")}}, on: {{"kick": (set: {{"v": "v + 1"}})}})"#);
    let folder = Folder::with(scene(&agents, &[("timer.tick", "a.kick")], &["a.v"]));
    assert_solved(&folder, &[0.013, 0.6, 4.0], 1e-8, |t| {
        [(1..=5).map(|count| t - 0.7 * f64::from(count)).filter(|&age| age >= 0.0).map(|age| libm::exp(-age)).sum()]
    });
}

#[test]
fn a_discrete_agent_samples_events_as_it_does_inputs_and_loses_none() {
    let agents = format!(
        r#"{TIMER}, "a": Discrete(
            step: 1,
            states: {{"sum": (next: "sum")}},
            on: {{"tick": (set: {{"sum": "sum + real(tick)"}})}},
        )"#
    );
    let scene = scene(&agents, &[("timer.tick", "a.tick")], &["a.sum"]);
    for cycle in ["clock.step=0.5", "clock.step=0.013", "clock.step=4"] {
        assert_eq!(column(&quiet_rows(run(&scene, &[cycle, "clock.record_every=1"])), 1), [0.0, 0.0, 1.0, 3.0, 10.0]);
    }
}

#[test]
fn a_reaction_sets_only_states() {
    assert_one_error(
        &scene(r#""a": Ode(inputs: {"u": 0}, on: {"kick": (set: {"u": "1"})})"#, &[], &[]),
        &["`a.on.kick.set.u`"],
    );
}
