//! Agents of equal equations are stepped in batches, which must change no bit.

use fastrand::Rng;
use spam_core::{Graph, Outsider, Simulation, Time};
use spam_gurn::{Registry, Scene};

/// A ring or a chain of one or two kinds of agent, with the names of its actuators.
fn random_scene(rng: &mut Rng) -> (String, Vec<String>) {
    let step = rng.choice(["0.1", "0.05", "0.2", "0.07"]).unwrap();
    let output = rng.choice(["x", "k * x + sin(t)", "0.5 * u + x", "if(x > 0.5, v, -v)"]).unwrap();
    let map = rng.choice(["", r#"map: "0.1 - 0.9 * x""#, r#"map: "x * cos(t)""#]).unwrap();
    let (size, is_ring, share_of_discrete) = (rng.usize(1..12), rng.bool(), rng.choice([0.0, 0.5, 1.0]).unwrap());
    let agent = |index| {
        let (k, start) = (rng.f64(), rng.f64());
        let common = format!(r#"params: {{"k": {k}}}, inputs: {{"u": 0.3}}, outputs: {{"y": "{output}"}}"#);
        let states = |key, [x, v]: [&str; 2]| {
            format!(r#"states: {{"x": (start: {start}, {key}: "{x}"), "v": (start: 0, {key}: "{v}")}}"#)
        };
        match rng.f64() < share_of_discrete {
            true => format!(
                r#""a{index}": Discrete(step: {step}, {common}, {}),"#,
                states("next", ["k * u + dt * v", "x - t"])
            ),
            false => format!(
                r#""a{index}": Ode(solver: Euler(step: {step}), {common}, {}),"#,
                states("rate", ["v", "u - k * x"])
            ),
        }
    };
    let agents: String = (0..size).map(agent).collect();
    let link = |index| format!(r#"(from: "a{index}.y", to: "a{}.u", {map}),"#, (index + 1) % size);
    let links: String = (0..size - usize::from(!is_ring)).map(link).collect();
    let names = (0..size).flat_map(|index| ["u", "x", "v", "y"].map(|name| format!("a{index}.{name}")));
    (format!("Scene(clock: (step: 0.1), agents: {{{agents}}}, links: [{links}])"), names.collect())
}

/// All values after each of some random cycles, pauses, overrides and resumes.
fn observations(build: impl Fn() -> Simulation, names: &[String], mut rng: Rng) -> Vec<Vec<u64>> {
    let mut simulation = build();
    let act = |_| {
        let any = simulation.handle::<f64>(rng.choice(names).unwrap()).unwrap();
        match rng.u8(..24) {
            0 => simulation.write_as(&Outsider::Override, any, rng.f64()).unwrap(),
            1..=3 => simulation.release(&Outsider::Override, any).unwrap(),
            4 => simulation.advance_to(simulation.time() + Time::from_millis(rng.i64(1..150))).unwrap(),
            5 => {
                let checkpoint = simulation.save().unwrap();
                simulation = build();
                simulation.restore(&simulation.read_checkpoint(&checkpoint).unwrap()).unwrap();
            }
            _ => assert!(simulation.cycle().unwrap()),
        }
        names.iter().map(|name| simulation.get::<f64>(name).unwrap().to_bits()).collect()
    };
    (0..30).map(act).collect()
}

#[test]
fn a_batch_gives_the_bits_of_its_agents_stepped_one_by_one() {
    let registry = Registry::default();
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let (text, names) = random_scene(&mut rng);
        let scene = Scene::parse("scene.ron", &*text).unwrap();
        let [batched, single] = [(|_| {}) as fn(&mut Graph), Graph::demand_everything]
            .map(|extend| observations(|| scene.build_with(&registry, extend).unwrap().0, &names, rng.clone()));
        let first = batched.iter().zip(&single).position(|(batched, single)| batched != single);
        assert_eq!(first, None, "seed {seed}: {text}");
    }
}
