//! Plain links are compiled to copies, and plain agents take direct steps. That must change no bit.

use fastrand::Rng;
use spam_core::*;

use crate::fixtures::*;

/// Random agents, each with one link to its input. A link that is `gated` takes the general path, though it never closes.
fn graph(rng: &mut Rng, gated: bool) -> (Simulation, Vec<String>) {
    let (mut graph, count) = (graph_with_cycle(100), rng.usize(2..7));
    graph.agent("v", var(0.5));
    let mut outputs = vec!["t.x".to_string(), "v.x".into()];
    for index in 0..count {
        let step = rng.choice([None, None, Some(100), Some(50), Some(130)]).unwrap().map(every);
        let (agent, output): (AnyAgent, _) = match rng.u8(..4) {
            0 => (Double::default().into(), "y"),
            1 => (Simpson::default().into(), "x"),
            _ => (Euler { x: rng.f64(), step, continuous: rng.bool(), ..Euler::default() }.into(), "x"),
        };
        graph.agent(format!("a{index}"), agent);
        outputs.push(format!("a{index}.{output}"));
    }
    let inputs: Vec<_> = (0..count).map(|index| format!("a{index}.u")).collect();
    for input in &inputs {
        let link = Link::new(&outputs[rng.usize(..outputs.len())], input);
        let forecast = rng.choice([Forecast::Hold, Forecast::Hold, Forecast::Linear]).unwrap();
        graph.link(if gated { link.during(window(-1000, 1_000_000)) } else { link });
        graph.steward(input, StewardSettings::default().forecast(forecast));
    }
    (graph.build().unwrap(), [outputs, inputs].concat())
}

/// Every actuator at each instant of a run that is cut in mid-cycle and overridden now and then.
fn rows(seed: u64, gated: bool) -> Vec<Vec<f64>> {
    let mut rng = Rng::with_seed(seed);
    let (mut simulation, names) = graph(&mut rng, gated);
    let row = |_| {
        let handle = simulation.handle(&names[rng.usize(1..names.len())]).unwrap();
        match rng.u8(..10) {
            0 => simulation.write_as(&Outsider::Override, handle, rng.f64()).unwrap(),
            1..=3 => simulation.release(&Outsider::Override, handle).unwrap(),
            4 => simulation.advance_to(simulation.time() + ms(rng.i64(1..150))).unwrap(),
            _ => assert!(simulation.cycle().unwrap()),
        }
        names.iter().map(|name| simulation.get(name).unwrap()).collect()
    };
    (0..30).map(row).collect()
}

#[test]
fn a_plain_link_gives_the_bits_of_one_whose_gate_never_closes() {
    for seed in 0..1500 {
        for (index, (plain, gated)) in rows(seed, false).iter().zip(rows(seed, true)).enumerate() {
            assert_eq!(*plain, gated, "seed {seed}, row {index}");
        }
    }
}
