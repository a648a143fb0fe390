//! Hosts on a network, and a record of all that they say.

use std::collections::BTreeMap;

use spam_agents::network::{Partition, connect};
use spam_agents::timewarp::{Action, Report, Stamp};
use spam_agents::*;
use spam_core::*;

use crate::world::{self, Plain};

pub(crate) fn ms(milliseconds: i64) -> Time {
    Time::from_millis(milliseconds)
}

pub(crate) fn cut(hosts: &[&str], from: i64, to: i64) -> Partition {
    Partition::new(hosts.iter().copied(), Interval::new(ms(from), ms(to)))
}

pub(crate) fn net(latency: i64) -> SimulatedNetwork {
    SimulatedNetwork::default().latency(ms(latency))
}

pub(crate) struct Harness {
    pub(crate) simulation: Simulation,
    rate: u32,
    world: Box<dyn Fn(&str) -> Simulation>,
    pub(crate) hosts: BTreeMap<String, Record>,
}

pub(crate) struct Record {
    pub(crate) reports: Vec<Report>,
    /// Of `down.ring`.
    pub(crate) predicted: Vec<Event<f64>>,
    pub(crate) confirmed: Vec<Event<f64>>,
    handles: (Handle<Report>, [Handle<f64>; 2]),
}

impl Record {
    pub(crate) fn clear(&mut self) {
        (self.reports, self.predicted, self.confirmed) = Default::default();
    }
}

impl Harness {
    /// At 100 Hz, with all who neither watch nor come late as founders.
    pub(crate) fn of(network: SimulatedNetwork, names: &[&str], set: impl Fn(&str, &mut TimewarpSettings)) -> Self {
        Self::new(100, network, names, set, |_, _| {})
    }

    pub(crate) fn new(
        rate: u32,
        network: SimulatedNetwork,
        names: &[&str],
        set: impl Fn(&str, &mut TimewarpSettings),
        change_world: impl Fn(&str, &mut Graph) + 'static,
    ) -> Self {
        let world = Box::new(move |host: &str| {
            let mut world = world::graph(rate);
            change_world(host, &mut world);
            world.build().unwrap()
        });
        let settings = |name, founders| {
            let mut settings = TimewarpSettings::default();
            settings.founders = founders;
            set(name, &mut settings);
            settings
        };
        let mut graph = Graph::new(Clock::new(Period::hertz(rate)));
        graph.agent("net", network.hosts(names.iter().copied()));
        for &name in names {
            let own = settings(name, Default::default());
            let is_founder = |it: TimewarpSettings| !it.observer && it.joins.is_none() && it.group == own.group;
            let founders = names.iter().filter(|other| is_founder(settings(other, Default::default())));
            let settings = settings(name, founders.map(|name| name.to_string()).collect());
            graph.agent(name, Timewarp::new(name, world(name), settings));
            connect(&mut graph, name, "net");
        }
        let simulation = graph.build().unwrap();
        let record = |name: &&str| {
            let rings = ["", "confirmed."].map(|kind| simulation.handle(&format!("{name}.{kind}down.ring")).unwrap());
            let handles = (simulation.handle(&format!("{name}.reports")).unwrap(), rings);
            (name.to_string(), Record { reports: vec![], predicted: vec![], confirmed: vec![], handles })
        };
        Self { hosts: names.iter().map(record).collect(), simulation, rate, world }
    }

    pub(crate) fn cycle(&mut self) {
        self.simulation.cycle().unwrap();
        for Record { reports, predicted, confirmed, handles } in self.hosts.values_mut() {
            reports.extend(self.simulation.events(handles.0).unwrap().map(|report| report.value));
            predicted.extend(self.simulation.events(handles.1[0]).unwrap());
            confirmed.extend(self.simulation.events(handles.1[1]).unwrap());
        }
    }

    /// Runs up to this many milliseconds.
    pub(crate) fn at(&mut self, time: i64) -> &mut Self {
        while self.simulation.time() < ms(time) {
            self.cycle();
        }
        self
    }

    pub(crate) fn write(&mut self, actuator: &str, value: impl Data) {
        self.simulation.write(self.simulation.handle(actuator).unwrap(), value).unwrap();
    }

    pub(crate) fn release(&mut self, actuator: &str) {
        self.simulation.release(&Outsider::Application, self.simulation.handle::<Value>(actuator).unwrap()).unwrap();
    }

    pub(crate) fn send(&mut self, actuator: &str, value: impl Data) {
        self.simulation.send(self.simulation.handle(actuator).unwrap(), self.simulation.time(), value).unwrap();
    }

    pub(crate) fn real(&mut self, actuator: &str) -> f64 {
        self.simulation.get(actuator).unwrap()
    }

    pub(crate) fn count(&mut self, actuator: &str) -> i64 {
        self.simulation.get(actuator).unwrap()
    }

    pub(crate) fn host(&self, name: &str) -> &Timewarp {
        self.simulation.agent(name).unwrap()
    }

    pub(crate) fn history(&self, host: &str) -> Vec<(Stamp, Action)> {
        self.host(host).history().map(|(stamp, action)| (stamp.clone(), action.clone())).collect()
    }

    /// The values of the events in a host's history, each with its time in milliseconds.
    pub(crate) fn values(&self, host: &str) -> Vec<(u64, f64)> {
        let timed =
            |(stamp, action): (Stamp, Action)| Some((stamp.frame() * 1000 / u64::from(self.rate), value_of(&action)?));
        self.history(host).into_iter().filter_map(timed).collect()
    }

    pub(crate) fn reports(&self, host: &str) -> &[Report] {
        &self.hosts[host].reports
    }

    /// These hosts must have one history, and the states of one machine that had it on time.
    #[track_caller]
    pub(crate) fn assert_agreement(&mut self, hosts: &[&str]) -> Plain {
        let (history, now) = (self.history(hosts[0]), self.simulation.time());
        let mut confirmed: Vec<_> =
            hosts.iter().map(|host| (self.real(&format!("{host}.confirmed_time")), host)).collect();
        confirmed.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut plain = Plain::new((self.world)(hosts[0]), history.clone());
        for (time, host) in confirmed {
            let time = Time::from_secs_f64(time).unwrap();
            assert!(
                self.history(host) == history && now - time < ms(3000),
                "{host} at {time}: {:?}, {history:?}",
                self.history(host)
            );
            assert_eq!(
                world::states(&mut self.simulation, &format!("{host}.confirmed.")),
                plain.states_at(time),
                "{host}"
            );
        }
        for host in hosts {
            assert_eq!(world::states(&mut self.simulation, &format!("{host}.")), plain.states_at(now), "{host}");
            assert_eq!(self.count(&format!("{host}.desyncs")), 0);
        }
        plain
    }
}

pub(crate) fn value_of(action: &Action) -> Option<f64> {
    if let Action::Write { value, .. } | Action::Send { value, .. } = action { value.get() } else { None }
}
