//! Worlds that cannot be shared, or do not repeat themselves, are named.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use serde::{Deserialize, Serialize};
use spam_agents::timewarp::Report;
use spam_agents::*;
use spam_core::*;

use crate::harness::*;
use crate::world;

#[derive(Clone, Copy, Default, PartialEq)]
enum Flaw {
    #[default]
    None,
    CannotSave,
    NeverRewinds,
    RewindsInPart,
    SavesInPart,
    ReadsOutside,
    /// It miscounts in the step that starts then.
    SlipsAt(Time),
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Counts {
    steps: i64,
    total: i64,
}

#[derive(Clone, Default)]
struct Counter {
    counts: Counts,
    flaw: Flaw,
    outside: Arc<AtomicI64>,
}

impl Agent for Counter {
    fn declare(&self, d: &mut Declare<Self>) {
        d.output("total", |it| &mut it.counts.total);
        match self.flaw {
            Flaw::RewindsInPart => d.rewind_with(
                |it| Ok(it.counts.total),
                |it, total| {
                    it.counts.total = *total;
                    Ok(())
                },
            ),
            _ => d.rewind_by_clone(),
        }
        match self.flaw {
            Flaw::CannotSave => {}
            Flaw::NeverRewinds => {
                d.save_part(|it| &mut it.counts);
                d.never_rewind();
            }
            Flaw::SavesInPart => d.save_part(|it| &mut it.counts.total),
            _ => d.save_part(|it| &mut it.counts),
        }
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let outside = if self.flaw == Flaw::ReadsOutside { self.outside.fetch_add(1, Ordering::Relaxed) } else { 0 };
        self.counts.steps += 1;
        self.counts.total += self.counts.steps + outside + i64::from(self.flaw == Flaw::SlipsAt(step.start()));
        Ok(())
    }
}

fn lone_host(flaw: Flaw) -> Result<Simulation, BuildError> {
    let (mut world, mut graph) = (world::graph(100), Graph::new(Clock::new(Period::hertz(100))));
    world.agent("counter", Counter { flaw, ..Counter::default() });
    let mut settings = TimewarpSettings::default();
    (settings.check, settings.founders) = (4, ["a".into()].into());
    graph.agent("a", Timewarp::new("a", world.build()?, settings));
    graph.build()
}

#[test]
fn a_world_with_an_agent_that_cannot_save_is_refused_by_name() {
    assert!(lone_host(Flaw::NeverRewinds).unwrap_err().to_string().contains("cannot rewind, so"));
    let refusal = lone_host(Flaw::CannotSave).unwrap_err().to_string();
    assert!(refusal.contains("`counter` cannot save") && !refusal.contains("`up`"), "{refusal}");
}

#[test]
fn the_checking_mode_names_the_agent_whose_replay_differs_and_no_other() {
    for (flaw, source) in
        [(Flaw::RewindsInPart, "a snapshot"), (Flaw::ReadsOutside, "a snapshot"), (Flaw::SavesInPart, "a checkpoint")]
    {
        let failure = lone_host(flaw).unwrap().advance_to(ms(500)).unwrap_err().to_string();
        assert!(failure.contains(&format!("replayed from {source}, `counter` came to another state")), "{failure}");
    }
    let mut sound = lone_host(Flaw::None).unwrap();
    for count in 1..50 {
        sound.write(sound.handle("a.up.sum").unwrap(), f64::from(count)).unwrap();
        sound.send(sound.handle("a.up.poke").unwrap(), sound.time(), 1.0).unwrap();
        sound.cycle().unwrap();
    }
    assert_eq!(sound.get::<i64>("a.counter.total").unwrap(), 49 * 50 / 2);
    assert!(sound.agent::<Timewarp>("a").unwrap().world().agent_work().all(|(_, work)| work.steps > 8 * 45));
}

/// A hundred counters, so that their digests take several packets. On `b`, one of them and then an earlier one slip.
fn counters(digests: i64, slips: Option<i64>) -> Harness {
    let set = |_: &str, settings: &mut TimewarpSettings| (settings.digests, settings.snapshots) = (ms(digests), ms(10));
    Harness::new(
        100,
        net(100).latency(ms(100)).jitter(ms(90)).loss(0.3).reorder(0.2),
        &["a", "b"],
        set,
        move |host, world| {
            for number in 0..100 {
                let time = slips.filter(|_| host == "b" && [5, 77].contains(&number));
                let flaw =
                    time.map_or(Flaw::None, |time| Flaw::SlipsAt(ms(if number == 5 { time + 1000 } else { time })));
                world.agent(format!("c{number:02}"), Counter { flaw, ..Counter::default() });
            }
        },
    )
}

#[test]
fn a_difference_is_reported_once_with_its_time_and_its_first_agent() {
    for (digests, found) in [(10, 1240), (500, 1500)] {
        let mut harness = counters(digests, Some(1230));
        harness.at(6000);
        for (host, other) in [("a", "b"), ("b", "a")] {
            let [Report::Differs { host, time, agent, .. }] = harness.reports(host) else {
                panic!("{:?}", harness.reports(host))
            };
            assert_eq!((host.as_str(), *time, agent.as_str()), (other, ms(found), "c77"));
            assert_eq!(harness.count(&format!("{host}.desyncs")), 1);
        }
        assert_eq!(
            harness
                .simulation
                .take_warnings()
                .filter(|warning| warning.text().contains("first in agent `c77`"))
                .count(),
            2
        );
    }
}

#[test]
fn jitter_and_warps_raise_no_false_alarm() {
    let mut harness = counters(10, None);
    (1..80).for_each(|count| harness.at(30 * count).write(["a.up.sum", "b.up.last"][count as usize % 2], count as f64));
    harness.at(5000).assert_agreement(&["a", "b"]);
    assert!(harness.count("a.warps") > 10 && harness.simulation.take_warnings().count() == 0);
}

#[test]
fn a_host_with_another_world_is_refused_at_the_join_and_the_members_go_on() {
    let set = |name: &str, settings: &mut TimewarpSettings| settings.joins = (name == "c").then_some(ms(1000));
    let change = |host: &str, world: &mut Graph| _ = world.agent("extra", Variable::new(f64::from(host == "c")));
    let mut harness = Harness::new(100, net(50), &["a", "b", "c"], set, change);
    let checkpoint = harness.at(1020).simulation.save().unwrap();
    let failure = harness.simulation.advance_to(ms(2000)).unwrap_err().to_string();
    assert!(failure.contains("agent `c`") && failure.contains("another world"), "{failure}");

    // In a process of its own, the newcomer would have ended alone.
    harness.simulation.restore(&harness.simulation.read_checkpoint(&checkpoint).unwrap()).unwrap();
    harness.write("c.online", false);
    harness.at(3000).assert_agreement(&["a", "b"]);
    assert!(["a", "b"].iter().all(|host| matches!(harness.reports(host), [Report::Refused { version: None, .. }])));
}
