//! A run that is saved and resumed has the bits of an unbroken one, in every actuator.

use serde::{Deserialize, Serialize};
use spam_agents::network::{Host, connect};
use spam_agents::*;
use spam_core::*;

use crate::common::{all_values, resume};
use crate::harness::*;

/// Of two runs, one is saved and made anew before each cycle, in which both `act`.
fn assert_resumes(cycles: u64, make: impl Fn() -> Simulation, act: impl Fn(&mut Simulation, u64)) -> Simulation {
    let (mut whole, mut broken) = (make(), make());
    for cycle in 0..cycles {
        let checkpoint = broken.save().unwrap();
        broken = make();
        resume(&mut broken, &checkpoint).unwrap();
        for simulation in [&mut whole, &mut broken] {
            act(simulation, cycle);
            simulation.cycle().unwrap();
        }
        for (expected, found) in all_values(&mut whole).into_iter().zip(all_values(&mut broken)) {
            assert_eq!(expected, found, "in cycle {cycle}");
        }
    }
    whole
}

fn write(simulation: &mut Simulation, actuator: &str, value: f64) {
    simulation.write(simulation.handle(actuator).unwrap(), value).unwrap();
}

#[test]
fn a_host_goes_on_amid_a_warp_in_every_frame() {
    let make = || Harness::of(net(80), &["a", "b"], |_, _| {}).simulation;
    let mut whole = assert_resumes(100, make, |simulation, cycle| write(simulation, "a.up.last", cycle as f64));
    assert!(whole.get::<i64>("b.warps").unwrap() > 80);
}

#[test]
fn hosts_go_on_and_agree_amid_warps_of_the_whole_world_that_come_in_bursts() {
    let set = |name: &str, settings: &mut TimewarpSettings| {
        (settings.joins, settings.horizon) = ((name == "c").then_some(ms(500)), Some(ms(600)));
        (settings.snapshots, settings.digests) = (ms(30), ms(30));
    };
    let make = || Harness::of(net(90).jitter(ms(8)).loss(0.1), &["a", "b", "c"], set).simulation;
    let mut whole = assert_resumes(200, make, |simulation, cycle| {
        ["a.up.last", "a.apart.sum"]
            .into_iter()
            .for_each(|actuator| write(simulation, actuator, (cycle - cycle % 30 / 25) as f64));
    });
    assert!(whole.get::<i64>("b.warps").unwrap() > 100);
    for host in ["a", "b", "c"] {
        assert_eq!(["peers", "desyncs"].map(|name| whole.get::<i64>(&format!("{host}.{name}")).unwrap()), [2, 0]);
    }
}

#[test]
fn hosts_go_on_amid_joins_losses_and_giving_way() {
    let set = |name: &str, settings: &mut TimewarpSettings| {
        (settings.joins, settings.horizon) = ((name == "c").then_some(ms(300)), Some(ms(600)));
    };
    let network = || net(60).latency(ms(60)).jitter(ms(40)).loss(0.2).partition(cut(&["b"], 1200, 2200));
    let mut whole = assert_resumes(
        350,
        || Harness::of(network(), &["a", "b", "c"], set).simulation,
        |simulation, cycle| {
            write(simulation, "a.up.last", (cycle / 2) as f64);
            if cycle % 7 == 0 {
                simulation.send(simulation.handle("b.down.poke").unwrap(), simulation.time(), cycle as f64).unwrap();
            }
        },
    );
    assert!(whole.get::<i64>("b.lost").unwrap() > 0 && whole.get::<i64>("c.peers").unwrap() == 2);
}

#[test]
fn a_host_goes_on_from_where_its_prediction_has_failed() {
    // It fails at 0.5 s, unless it has been saved by then. Host `b` hears of that late.
    let fuse = Equations::default().input("safe", 0.0).state("x", 0.0, "x + sqrt(safe + 0.495 - t)");
    let world = move |_: &str, world: &mut Graph| _ = world.agent("fuse", Discrete::new(&fuse, Period::hertz(100)));
    let make = || Harness::new(100, net(150), &["a", "b"], |_, _| {}, world.clone()).simulation;
    let mut whole = assert_resumes(90, make, |simulation, cycle| {
        write(simulation, "a.fuse.safe", if cycle < 45 { 0.0 } else { 9.0 });
    });
    assert_eq!(whole.get::<f64>("a.fuse.x").unwrap(), whole.get::<f64>("b.fuse.x").unwrap());
}

/// No actuator shows it, but it is part of a world's identity, as the version of SPAM is.
#[derive(Serialize, Deserialize)]
struct Version(u8);

impl Agent for Version {
    fn declare(&self, d: &mut Declare<Self>) {
        d.save_by_serde();
    }
}

#[test]
fn under_each_later_version_a_host_takes_the_packets_under_way_and_is_known_as_a_fresh_one_is() {
    let make = |version| {
        let clock = Clock::new(Period::hertz(100));
        let world = || {
            let mut world = Graph::new(clock);
            world.agent("version", Version(version));
            world.agent("x", Variable::new(0.0));
            world.build().unwrap()
        };
        let mut graph = Graph::new(clock);
        graph.agent("net", net(50).hosts(["a", "b", "c", "d"]));
        for name in ["a", "b"] {
            let mut settings = TimewarpSettings::default();
            settings.founders = ["a".into(), "b".into()].into();
            graph.agent(name, Timewarp::new(name, world(), settings));
        }
        for name in ["c", "d"] {
            let mut settings = DeadReckoningSettings::default();
            settings.group = "reckoned".into();
            settings.reckoning.entities.push(reckoning::Entity::new("c", "x.value"));
            graph.agent(name, DeadReckoning::new(name, world(), settings));
        }
        ["a", "b", "c", "d"].into_iter().for_each(|name| _ = connect(&mut graph, name, "net"));
        graph.build().unwrap()
    };
    let cards = |simulation: &mut Simulation| {
        simulation.settle().unwrap();
        ["a", "c"].map(|name| simulation.offered::<dyn Host>(name).unwrap().card())
    };
    let cycle = |simulation: &mut Simulation| {
        write(simulation, "c.x.value", 4.0);
        simulation.cycle().unwrap();
        all_values(simulation)
    };
    let (mut whole, mut broken) = (make(0), make(0));
    for version in 1..=30 {
        let (checkpoint, earlier) = (broken.save().unwrap(), cards(&mut broken));
        broken = make(version);
        resume(&mut broken, &checkpoint).unwrap();
        // Packets name their version, so those that it sends are held to an unbroken run under that.
        let mut alike = make(version);
        let sent = (0..version).map(|_| cycle(&mut alike)).last().unwrap();
        for ((found, old), new) in cycle(&mut broken).into_iter().zip(cycle(&mut whole)).zip(sent) {
            match found.0.ends_with(".send") {
                true => assert_eq!(found, new),
                false if found.0.starts_with("net.to.") => assert_eq!(found.1.len(), old.1.len(), "{}", found.0),
                false => assert_eq!(found, old),
            }
        }
        assert_eq!(cards(&mut broken), cards(&mut alike));
        assert!(cards(&mut broken).iter().all(|card| !earlier.contains(card)));
    }
    assert_eq!(broken.get::<f64>("d.x.value").unwrap(), 4.0);
}
