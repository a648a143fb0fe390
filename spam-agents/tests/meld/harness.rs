//! Hosts on a network, and an avatar in which every frame and every event leaves a trace for good.

use spam_agents::SimulatedNetwork;
use spam_agents::meld::*;
use spam_agents::network::connect;
use spam_core::*;

pub(crate) const RATE: u32 = 20;

pub(crate) fn frames(count: i64) -> Time {
    Time::from_millis(count * 1000 / i64::from(RATE))
}

pub(crate) fn net(latency: i64) -> SimulatedNetwork {
    SimulatedNetwork::default().latency(frames(latency))
}

pub(crate) fn to(node: &str) -> NetNode {
    NetNode::new(Next::To(node.into()))
}

pub(crate) fn only(node: NetNode) -> PatNet {
    PatNet::new("only").node("only", node)
}

/// The net `mix`, which a coarser level may replace. `shine` is for show: it follows from the rest.
pub(crate) fn mix(shines: bool) -> PatNet {
    let turn = NetNode::new(Next::Weighted(vec![(3.0, "turn".into()), (1.0, "done".into())]))
        .lasts(frames(3))
        .each("turns", "turns + 1")
        .each("sum", "mod(1.7 * sum + push + 5 * poke + turns, 11)");
    let turn = if shines { turn.each("shine", "sin(sum)") } else { turn };
    PatNet::new("turn").variable("turns", 0.0).node("turn", turn).node("done", NetNode::new(Next::End))
}

/// It goes at `speed`, calls out when it is poked, and counts the calls that it hears.
pub(crate) fn mixer() -> Behaviour {
    let manager = PatNet::new("busy")
        .node("busy", to("busy").run("mix").each("place", "place + dt * speed").each("shine", "sin(sum)"))
        .node("call", to("busy").emit("call"))
        .monitor(Monitor::when("hears").set("heard", "heard + 1"))
        .monitor(Monitor::when("poke").to("call"));
    Behaviour::default()
        .pose("place", [0.0, 0.0])
        .pose("sum", 0.0)
        .pose("shine", 0.0)
        .pose("heard", 0.0)
        .pose("caller", [0.0, 0.0])
        .position("place")
        .input("push", 0.0)
        .input("speed", [0.0, 0.0])
        .trigger("poke")
        .sense("hears", Sense::to("call").within(25.0).set("caller", "other_place"))
        .net("manager", manager)
        .net("mix", mix(true))
}

/// With no avatar yet, and the kind `kind`.
pub(crate) fn cast_of(behaviour: Behaviour) -> Cast {
    Cast::new(Period::hertz(RATE)).kind("kind", behaviour)
}

pub(crate) fn on(host: &str) -> Avatar {
    Avatar::new("kind", host)
}

pub(crate) struct Harness(pub(crate) Simulation);

impl Harness {
    /// Each host's clock is set differently.
    pub(crate) fn new(
        network: SimulatedNetwork,
        cast: &Cast,
        hosts: &[&str],
        set: impl Fn(&str, &mut MeldSettings),
    ) -> Self {
        let mut graph = Graph::new(Clock::new(Period::hertz(RATE)));
        graph.agent("net", network.hosts(hosts.iter().copied()));
        for (place, &name) in hosts.iter().enumerate() {
            let mut settings = MeldSettings::default();
            settings.clock_start = Time::from_secs([50, 0, 86_400, 7][place % 4]);
            set(name, &mut settings);
            graph.agent(name, Meld::new(name, cast, settings));
            connect(&mut graph, name, "net");
        }
        Self(graph.build().unwrap())
    }

    /// The host `a`, with the avatar `x`.
    pub(crate) fn alone(behaviour: Behaviour) -> Self {
        Self::new(net(0), &cast_of(behaviour).avatar("x", on("a")), &["a"], |_, _| {})
    }

    /// Runs up to the start of this frame of the scene.
    pub(crate) fn at(&mut self, frame: i64) -> &mut Self {
        self.0.advance_to(frames(frame)).unwrap();
        self
    }

    pub(crate) fn step(&mut self) -> &mut Self {
        self.0.cycle().unwrap();
        self
    }

    pub(crate) fn write(&mut self, actuator: &str, value: impl Data) -> &mut Self {
        self.0.write(self.0.handle(actuator).unwrap(), value).unwrap();
        self
    }

    /// Raises a trigger, and runs two frames.
    pub(crate) fn pull(&mut self, trigger: &str) -> &mut Self {
        self.write(trigger, true).step().write(trigger, false).step()
    }

    pub(crate) fn get<T: Data>(&mut self, actuator: &str) -> T {
        self.0.get(actuator).unwrap()
    }

    pub(crate) fn real(&mut self, actuator: &str) -> f64 {
        self.get(actuator)
    }

    pub(crate) fn count(&mut self, actuator: &str) -> i64 {
        self.get(actuator)
    }

    pub(crate) fn host(&self, name: &str) -> &Meld {
        self.0.agent(name).unwrap()
    }

    pub(crate) fn drones(&self, host: &str) -> Vec<String> {
        let mut names: Vec<_> = self.host(host).avatars().filter(|it| !it.is_pilot()).map(|it| it.name()).collect();
        names.sort();
        names
    }

    /// The host must have these drones, each at full detail and in the very state and frame of its pilot.
    #[track_caller]
    pub(crate) fn assert_follows(&self, host: &str, drones: &[&str]) {
        assert_eq!(self.drones(host), drones, "{host}");
        for name in drones {
            let all = self.0.agents().filter_map(|host| self.0.agent::<Meld>(host).ok()?.avatar(name));
            let pair = [all.into_iter().find(Sighting::is_pilot), self.host(host).avatar(name)];
            let [pilot, drone] = pair.map(Option::unwrap).map(|it| {
                (
                    it.frame(),
                    it.digest(),
                    it.level(),
                    it.doing(),
                    ["sum", "shine", "place", "heard"].map(|name| it.get(name)),
                )
            });
            assert_eq!(pilot, drone, "{name} at {host}");
        }
    }
}
