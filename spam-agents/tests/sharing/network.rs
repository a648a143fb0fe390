//! The simulated network, held to the distributions that it promises.

use spam_agents::network::{Packet, Request};
use spam_agents::*;
use spam_core::*;

use crate::harness::{cut, ms};

const COUNT: usize = 4000;

/// Has `a` send its packet's number in each millisecond. Gives, for `b` and for `c`, the numbers and their delays as they arrive.
fn carry(network: SimulatedNetwork, topics: [&str; 2]) -> (Simulation, [Vec<(usize, f64)>; 2]) {
    let mut graph = Graph::new(Clock::new(Period::hertz(1000)));
    graph.agent("net", network.hosts(["a", "b", "c"]));
    let mut simulation = graph.build().unwrap();
    let ask = |simulation: &mut Simulation, host: &str, request: Request| {
        simulation.send(simulation.handle(&format!("net.from.{host}")).unwrap(), simulation.time(), request).unwrap();
    };
    for (host, topic) in ["a", "b", "b", "c"].into_iter().zip(["t", topics[0], topics[0], topics[1]]) {
        ask(&mut simulation, host, Request::Subscribe(topic.into()));
    }
    let mut arrived = [vec![], vec![], vec![]];
    for number in 0..COUNT + 1000 {
        if number < COUNT {
            ask(&mut simulation, "a", Request::Publish(Packet::new("t", number.to_le_bytes())));
        }
        simulation.cycle().unwrap();
        for (host, arrived) in ["a", "b", "c"].iter().zip(&mut arrived) {
            for Event { time, value, .. } in
                simulation.events(simulation.handle(&format!("net.to.{host}")).unwrap()).unwrap()
            {
                let number = usize::from_le_bytes(Packet::bytes(&value).try_into().unwrap());
                arrived.push((number, (time - ms(number as i64)).as_secs_f64()));
            }
        }
    }
    let [own, b, c] = arrived;
    assert!(own.is_empty(), "a host gets its own packets");
    (simulation, [b, c])
}

/// Within four standard deviations of a binomial distribution.
#[track_caller]
fn assert_share(count: usize, chance: f64) {
    let (mean, deviation) = (COUNT as f64 * chance, (COUNT as f64 * chance * (1.0 - chance)).sqrt());
    assert!((count as f64 - mean).abs() <= 4.0 * deviation, "{count} is not about {mean}");
}

fn slow() -> SimulatedNetwork {
    SimulatedNetwork::default().latency(ms(100))
}

#[test]
fn a_sound_network_brings_each_packet_once_in_order_and_only_to_subscribers() {
    let (mut simulation, [b, c]) = carry(slow(), ["t", "other"]);
    assert!(b.iter().enumerate().all(|(place, &(number, delay))| place == number && (delay - 0.1).abs() < 1e-12));
    let counts =
        ["packets", "bytes", "delivered", "lost"].map(|it| simulation.get::<i64>(&format!("net.{it}")).unwrap());
    assert_eq!((b.len(), c.len(), counts.map(|count| count as usize)), (COUNT, 0, [COUNT, 8 * COUNT, COUNT, 0]));
}

#[test]
fn jitter_is_uniform_and_each_copy_has_its_own_luck() {
    let (mut simulation, [b, c]) = carry(slow().latency(ms(100)).jitter(ms(40)).loss(0.25), ["t", "t"]);
    assert!(b.iter().all(|(_, delay)| (0.06..=0.14).contains(delay)));
    for quarter in [0.06, 0.08, 0.10, 0.12] {
        assert_share(b.iter().filter(|(_, delay)| (quarter..quarter + 0.02).contains(delay)).count(), 0.75 / 4.0);
    }
    let at_c: std::collections::BTreeSet<_> = c.iter().map(|(number, _)| number).collect();
    assert_share(b.iter().filter(|(number, _)| at_c.contains(number)).count(), 0.75 * 0.75);
    assert_eq!(simulation.get::<i64>("net.lost").unwrap() as usize, 2 * COUNT - b.len() - c.len());
}

#[test]
fn packets_are_doubled_and_held_back_as_often_as_is_asked() {
    let (_, [doubled, _]) = carry(slow().duplicates(0.2), ["t", "t"]);
    assert_share(doubled.len() - COUNT, 0.2);
    let (_, [reordered, _]) = carry(slow().reorder(0.1), ["t", "t"]);
    assert_share(reordered.iter().filter(|(_, delay)| *delay > 0.1 + 1e-9).count(), 0.1);
    assert!(reordered.len() == COUNT && !reordered.is_sorted_by_key(|(number, _)| *number));
}

#[test]
fn a_partition_stops_what_is_sent_or_would_arrive_in_it_and_only_across_it() {
    let (_, [b, c]) = carry(slow().partition(cut(&["a", "c"], 1000, 2000)), ["t", "t"]);
    assert!(b.iter().map(|(number, _)| *number).eq((0..900).chain(2000..COUNT)));
    assert_eq!(c.len(), COUNT);
}

#[test]
fn the_seed_alone_decides() {
    let run = |seed| carry(slow().latency(ms(50)).jitter(ms(50)).loss(0.3).seed(seed), ["t", "t"]).1;
    assert!(run(7) == run(7) && run(7) != run(8));
}

#[test]
fn a_network_that_is_deserialised_has_its_rates_and_its_ports() {
    use serde::Deserialize;
    use serde::de::value::{Error, MapDeserializer};

    let loss = MapDeserializer::<_, Error>::new([("loss", 0.25)].into_iter());
    let hosts = MapDeserializer::<_, Error>::new([("hosts", vec!["a"])].into_iter());
    let mut graph = Graph::new(Clock::new(Period::hertz(10)));
    graph.agent("lossy", SimulatedNetwork::deserialize(loss).unwrap());
    graph.agent("ported", SimulatedNetwork::deserialize(hosts).unwrap());
    let mut simulation = graph.build().unwrap();
    assert_eq!(simulation.get::<f64>("lossy.loss").unwrap(), 0.25);
    assert!(simulation.handle::<Request>("ported.from.a").is_ok());
}
