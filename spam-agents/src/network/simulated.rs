//! A network with faults on demand.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use spam_core::names::suggest;
use spam_core::sorting::CollectOrdered;
use spam_core::{Agent, AgentError, Declare, Interval, Step, Time};

use super::{Broker, Packet, Request};
use crate::controls::{Control, Controls};
use crate::saved;

/// Carries packets between hosts with seeded latency, jitter, loss, duplication, reordering and partitions.
///
/// Each copy of a packet, to each subscriber, draws its own faults. The rates are actuators too, so a scene can vary
/// them.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Settings")]
#[must_use]
pub struct SimulatedNetwork {
    settings: Settings,
    state: State,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    latency: Time,
    jitter: Time,
    loss: f64,
    duplicates: f64,
    reorder: f64,
    seed: u64,
    partitions: Vec<Partition>,
    hosts: BTreeSet<String>,
}

/// For a while, some hosts can reach only each other.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Partition {
    during: (Time, Time),
    hosts: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct State {
    broker: Broker,
    /// The random generator's state, minus the seed.
    rng_offset: u64,
    /// What the actuators say, in place of the parameters: seconds of latency and of jitter, and the three chances.
    rates: [f64; 5],
    packets: i64,
    bytes: i64,
    delivered: i64,
    lost: i64,
}

const RATES: [(&str, &str, &str); 5] = [
    ("latency", "s", "from sending to arrival"),
    ("jitter", "s", "the most by which that varies, either way"),
    ("loss", "", "the chance that a copy is lost"),
    ("duplicates", "", "the chance that a copy comes twice"),
    ("reorder", "", "the chance that a copy is held back, and overtaken"),
];

impl Partition {
    /// Nothing passes between these hosts and the rest that is sent, or would arrive, `during` this interval.
    pub fn new<S: Into<String>>(hosts: impl IntoIterator<Item = S>, during: Interval) -> Self {
        Self { during: (during.start(), during.end()), hosts: hosts.into_iter().map(Into::into).collect_ordered() }
    }

    fn stops(&self, from: &str, to: &str, times: [Time; 2]) -> bool {
        let during = Interval::new(self.during.0, self.during.1);
        times.into_iter().any(|time| during.contains(time)) && self.hosts.contains(from) != self.hosts.contains(to)
    }
}

impl From<Settings> for SimulatedNetwork {
    fn from(settings: Settings) -> Self {
        let Settings { latency, jitter, loss, duplicates, reorder, .. } = settings;
        let rates = [latency.as_secs_f64(), jitter.as_secs_f64(), loss, duplicates, reorder];
        Self { state: State { broker: Broker::new(settings.hosts.len()), rates, ..State::default() }, settings }
    }
}

impl SimulatedNetwork {
    /// Gives each of these hosts the actuators `from.HOST` and `to.HOST`.
    pub fn hosts<S: Into<String>>(mut self, hosts: impl IntoIterator<Item = S>) -> Self {
        self.settings.hosts.extend(hosts.into_iter().map(Into::into));
        self.settings.into()
    }

    /// How long a packet takes.
    pub fn latency(self, latency: Time) -> Self {
        Settings { latency, ..self.settings }.into()
    }

    /// The most by which that varies, either way. No packet takes less than nothing.
    pub fn jitter(self, jitter: Time) -> Self {
        Settings { jitter, ..self.settings }.into()
    }

    /// The chance that a packet is lost on its way to one host.
    pub fn loss(self, loss: f64) -> Self {
        Settings { loss, ..self.settings }.into()
    }

    /// The chance that it arrives twice.
    pub fn duplicates(self, duplicates: f64) -> Self {
        Settings { duplicates, ..self.settings }.into()
    }

    /// The chance that it is held back for up to its latency again and 50 ms, so that later ones overtake it.
    pub fn reorder(self, reorder: f64) -> Self {
        Settings { reorder, ..self.settings }.into()
    }

    /// Seeds the random faults.
    pub fn seed(self, seed: u64) -> Self {
        Settings { seed, ..self.settings }.into()
    }

    /// Adds to its seed, as a scene does with its own.
    pub fn add_to_seed(self, offset: u64) -> Self {
        let seed = self.settings.seed.wrapping_add(offset);
        self.seed(seed)
    }

    /// Adds a partition.
    pub fn partition(mut self, partition: Partition) -> Self {
        self.settings.partitions.push(partition);
        self
    }

    fn load(&mut self, bytes: &[u8]) -> Result<(), AgentError> {
        let state: State = saved::read(bytes)?;
        saved::require(state.broker.fits(self.settings.hosts.len()))?;
        self.state = state;
        Ok(())
    }

    fn invalid_rate(&self) -> Option<(&'static str, &'static str)> {
        let faults = RATES.iter().zip(self.state.rates).filter_map(|(&(name, unit, _), rate)| match unit {
            "" => (!(0.0..=1.0).contains(&rate)).then_some((name, "it must be from 0 to 1")),
            _ => (!(0.0..=1e9).contains(&rate)).then_some((name, "it must be zero or more, and finite")),
        });
        faults.into_iter().next()
    }

    fn transmit(&mut self, from: usize, packet: &Packet, now: Time) {
        let (state, names) = (&mut self.state, self.settings.hosts.iter().map(String::as_str).collect::<Vec<_>>());
        let [latency, jitter, loss, duplicates, reorder] = state.rates;
        let mut rng = fastrand::Rng::with_seed(self.settings.seed.wrapping_add(state.rng_offset));
        (state.packets, state.bytes) = (state.packets + 1, state.bytes + packet.bytes.len() as i64);
        for &to in state.broker.subscribers.get(&packet.topic).into_iter().flatten().filter(|&&to| to != from) {
            for _ in 0..1 + u8::from(rng.f64() < duplicates) {
                let held = if rng.f64() < reorder { rng.f64() * (latency + 0.05) } else { 0.0 };
                let arrival = now.after((latency + jitter * (2.0 * rng.f64() - 1.0) + held).max(0.0));
                let is_cut =
                    self.settings.partitions.iter().any(|cut| cut.stops(names[from], names[to], [now, arrival]));
                if rng.f64() < loss || is_cut {
                    state.lost += 1;
                } else {
                    state.delivered += 1;
                    state.broker.ports[to].to.push(arrival, packet.clone());
                }
            }
        }
        state.rng_offset = rng.get_seed().wrapping_sub(self.settings.seed);
    }
}

impl Controls for SimulatedNetwork {
    fn controls(&self) -> Vec<Control> {
        ["latency", "loss"].map(|actuator| Control::editor("", actuator)).into()
    }
}

impl Agent for SimulatedNetwork {
    fn declare(&self, d: &mut Declare<Self>) {
        if let Some((name, cause)) = self.invalid_rate() {
            d.refuse(name, cause);
        }
        for (index, Partition { during, hosts }) in self.settings.partitions.iter().enumerate() {
            if during.1 < during.0 {
                d.refuse(format!("partitions.{index}.during"), "it ends before it starts");
            }
            for name in hosts.difference(&self.settings.hosts) {
                let help =
                    suggest(name, self.settings.hosts.iter().map(String::as_str)).map(|help| format!("; {help}"));
                let cause = format!("no host `{name}` is on this network{}", help.unwrap_or_default());
                d.refuse(format!("partitions.{index}.hosts"), cause);
            }
        }
        for (index, (name, unit, about)) in RATES.into_iter().enumerate() {
            d.input(name, move |net| &mut net.state.rates[index]).unit(unit).about(about).range(0.0..=1.0).resets();
        }
        d.output("packets", |net| &mut net.state.packets).about("sent so far");
        d.output("bytes", |net| &mut net.state.bytes).about("sent so far");
        d.output("delivered", |net| &mut net.state.delivered).about("copies that have got through or are on their way");
        d.output("lost", |net| &mut net.state.lost).about("copies that were lost, or stopped by a partition");
        Broker::declare(&self.settings.hosts, d, |net| &mut net.state.broker);
        d.variable_step();
        d.rewind_by_clone();
        d.save_with(|net| Ok(postcard::to_stdvec(&net.state)?), Self::load);
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        if let Some((name, cause)) = self.invalid_rate() {
            return Err(AgentError::new(format_args!("`{name}`: {cause}")));
        }
        for (host, request) in self.state.broker.take_requests() {
            match request {
                Request::Subscribe(topic) => self.state.broker.set_subscribed(host, topic, true),
                Request::Unsubscribe(topic) => self.state.broker.set_subscribed(host, topic, false),
                Request::Publish(packet) => self.transmit(host, &packet, step.start()),
            }
        }
        Ok(())
    }
}
