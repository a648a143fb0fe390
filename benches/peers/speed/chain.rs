//! A feature costs only where it is used: a chain of `Ode` agents with `Euler`, bare and with each of some features.

use std::time::Instant;

use spam_core::Simulation;
use spam_gurn::{Registry, Scene};

use crate::measure::{Outcome, Target, agree, build, cycling, race, row};
use crate::rings::in_ron;

const SIZE: usize = 500;
const ROUNDS: usize = 40;
const CYCLES: usize = 400;

/// Agents and links that have nothing to do with the chain.
struct Unrelated {
    agents: &'static str,
    links: &'static str,
}

const DELAY: Unrelated = Unrelated {
    agents: r#""early": Variable(value: 1), "late": Variable(),"#,
    links: r#"(from: "early.value", to: "late.value", delay: 0.0105),"#,
};

/// An oscillator, whose `place.x` is the cosine of the time.
const LOOP: Unrelated = Unrelated {
    agents: r#"
        "place": Ode(inputs: {"v": 0}, states: {"x": (start: 1, rate: "v")}),
        "speed": Ode(inputs: {"x": 0}, states: {"v": (start: 0, rate: "-x")}),"#,
    links: r#"(from: "place.x", to: "speed.x"), (from: "speed.v", to: "place.v"),"#,
};

impl Unrelated {
    fn beside(&self, scene: &str) -> Outcome<Simulation> {
        let scene = scene.replace("agents: {", &format!("agents: {{{}", self.agents));
        build(&scene.replace("links: [", &format!("links: [{}", self.links)))
    }
}

/// The ring, less the link to its first agent.
fn chain() -> String {
    in_ron(SIZE, "").split_inclusive('\n').filter(|line| !line.contains(r#"to: "a0.u""#)).collect()
}

fn nested(scene: &str) -> Outcome<Simulation> {
    let folder = tempfile::tempdir()?;
    let outer = folder.path().join("outer.ron");
    std::fs::write(folder.path().join("chain.ron"), scene)?;
    std::fs::write(&outer, r#"Scene(clock: (step: 0.001), agents: {"inner": Scene(file: "chain.ron")})"#)?;
    Ok(Scene::open(outer)?.build(&Registry::default())?)
}

/// With each agent timed, as under `--stats`.
fn measured(scene: &str) -> Outcome<Simulation> {
    let (mut simulation, began) = (build(scene)?, Instant::now());
    simulation.measure(move || began.elapsed());
    Ok(simulation)
}

pub fn features() -> Outcome {
    let chain = chain();
    // This map changes no bit.
    let with_maps = chain.replace(r#".u")"#, r#".u", map: "0.5 * (x + x)")"#);
    let mut flat = [build(&chain)?, DELAY.beside(&chain)?, LOOP.beside(&chain)?, measured(&chain)?, build(&with_maps)?];
    let mut outer = nested(&chain)?;
    let [bare, delayed, looped, timed, mapped] = flat.each_mut().map(|it| cycling(it, CYCLES, ("a*.x", SIZE)));
    let contenders = [bare, delayed, looped, timed, mapped, cycling(&mut outer, CYCLES, ("inner.a*.x", SIZE))];
    let microseconds = |seconds: f64| 1e6 * seconds / CYCLES as f64;
    let [bare, delayed, looped, timed, mapped, nested] = race(ROUNDS, 0.0, contenders)?.map(microseconds);

    let mut only_the_loop = LOOP.beside("Scene(clock: (step: 0.001), agents: {}, links: [])")?;
    let [alone] = race(ROUNDS, 0.0, [cycling(&mut only_the_loop, CYCLES, ("place.x", 1))])?.map(microseconds);
    let [_, with_delay, with_loop, ..] = &mut flat;
    agree(with_delay.get("late.value")?, 1.0, 0.0)?;
    for simulation in [with_loop, &mut only_the_loop] {
        agree(simulation.get("place.x")?, libm::cos(simulation.time().as_secs_f64()), 1e-5)?;
    }

    let show = |work: &str, cost: f64, target| {
        row(work, format!("{cost:.2} µs a cycle, against {bare:.2}"), (cost / bare, "times the bare chain"), target);
    };
    for (feature, cost, most) in [
        ("with an unrelated delay", delayed, 1.2),
        ("with `--stats`", timed, 1.2),
        ("nested", nested, 1.2),
        ("with a `map` on each link", mapped, 2.0),
        ("with a solved loop elsewhere", looped, 1.2),
    ] {
        show(&format!("A chain of {SIZE} `Ode` agents, {feature}"), cost, Target::AtMost(most));
    }
    show("The same, less the work of that loop alone", looped - alone, Target::None);
    Ok(())
}
