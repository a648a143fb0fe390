//! The kinds of agent that host a world, and their networks.

use std::path::Path;

use spam_agents::meld::Cast;
use spam_agents::reckoning::Reckoning;
use spam_agents::{
    DeadReckoning, DeadReckoningSettings, Flaw, Meld, MeldSettings, SimulatedNetwork, Timewarp, TimewarpSettings,
};
use spam_core::sorting::CollectOrdered;
use spam_core::{AgentError, Simulation};

use super::characters::character_file;
use super::zenoh;
use crate::display::DisplayKind;
use crate::{Hosting, Reach, Registry};

/// The newest format of a cast.
const CAST_FORMAT: u32 = 1;

impl Registry {
    pub(super) fn add_shared_worlds(&mut self) {
        let reckoning = r#"(entities: [(owner:, position:, velocity:, also: […])], threshold: 0.1, refresh: 1)"#;
        self.controls::<SimulatedNetwork>();
        self.network("SimulatedNetwork", Reach::Scene, |network: SimulatedNetwork, scene| {
            Ok(network.add_to_seed(scene.seed()).hosts(scene.hosts()))
        })
        .about("Carries packets between the hosts that name it, with seeded faults.")
        .example("SimulatedNetwork(latency: 0.1, jitter: 0.02, loss: 0.05, seed: 1)")
        .parameter("latency", "from sending to arrival (0)")
        .parameter("jitter", "the latency varies evenly by up to this, either way (0)")
        .parameter("loss", "the chance that a packet is lost on its way to one host (0)")
        .parameter("duplicates", "the chance that it comes twice (0)")
        .parameter("reorder", "the chance that it is held back, and overtaken (0)")
        .parameter("seed", "the seed of the random faults, a whole number (0)")
        .parameter("partitions", r#"like [(during: (2, 6), hosts: ["a"])]: those hosts reach only each other"#)
        .parameter("hosts", "further names to have the actuators from.NAME and to.NAME");
        self.network("Zenoh", Reach::Processes, zenoh::agent)
            .about("Carries packets between processes, which then share one time. It needs the cargo feature `zenoh`.")
            .example(r#"Zenoh(listen: ["tcp/127.0.0.1:7447"], wait_for: 1)"#)
            .parameter("listen", "endpoints, as tcp/HOST:PORT or tls/HOST:PORT; it relays for those that connect")
            .parameter("connect", "the endpoints of other processes, or of Zenoh routers")
            .parameter("wait_for", "how many hosts must be there in other processes before time starts (0)")
            .parameter("timeout", "how long time may take to start (30)")
            .parameter("tls", "(authority:, certificate:, key:), which are PEM files")
            .parameter("insecure", "whether it may listen beyond loopback with no TLS (false)")
            .parameter("hosts", "further names to have the actuators from.NAME and to.NAME");
        self.host("Timewarp", timewarp)
            .about("One host of a shared world. It has the world's actuators as predicted, and under `confirmed.`.")
            .example(r#"Timewarp(world: "world.ron", network: "net", lag: 0.05)"#)
            .parameter("founders", "the hosts that are there from the start (those of its group that are there then)")
            .parameter("joins", "when it starts, if later than the world")
            .parameter("observer", "whether it only watches, so that nobody waits for it (false)")
            .parameter(
                "inputs",
                r#"what each host may write, like {"a": ["left.*"]}; all hosts need the same (everything)"#,
            )
            .parameter(
                "smooth",
                "the world's actuators to offer under `smoothed.`, where a warp's correction is spread out",
            )
            .parameter("smoothing", "the time constant of `smooth` (0.1)")
            .parameter("lag", "how long its own events wait before they happen (0)")
            .parameter("max_lag", "if more than `lag`, the lag follows the measured delay up to this")
            .parameter("delivery", "Appended, the default, or Reliable")
            .parameter(
                "horizon",
                "how long a host may be silent before it is dropped (3, or 20 heartbeats if that is longer)",
            )
            .parameter("heartbeat", "the longest that it goes without sending (0.05)")
            .parameter("snapshots", "the time between snapshots (0.2)")
            .parameter("digests", "the time between the confirmed states that are compared (1)")
            .parameter("reckoning", format!("dead reckoning to do as well: {reckoning}"))
            .parameter("check", "with no network: roll back this many cycles in each, and name who differs (0)");
        self.host("DeadReckoning", dead_reckoning)
            .about("One host of a world that is shared by sending states. It has the world's actuators.")
            .example(r#"DeadReckoning(world: "world.ron", network: "net", reckoning: (entities: [(owner: "a", position: "car.x")]))"#)
            .parameter("reckoning", reckoning);
        self.displays.push(DisplayKind::of::<Meld>());
        self.host("Meld", meld)
            .about("One host of a cast of avatars. It runs its own as pilots, and those that it watches as drones.")
            .example(r#"Meld(world: "cast.ron", network: "net", watch: ["town"])"#)
            .parameter("world", "a file that holds a Cast, relative to this one")
            .parameter("watch", "the interest groups that it watches (all, unless it has a region)")
            .parameter("region", "a square that it watches, like (centre: [0, 0], reach: 50)")
            .parameter(
                "crowds",
                r#"actuators of crowds to have, like ["birds.place", "birds[3].*"] (those that the scene names)"#,
            )
            .parameter(
                "draws",
                "whether the page shows its avatars (if they have figures, or are crowds with a position)",
            )
            .parameter("alone", "whether it pilots every avatar and owns every variable (true with no network)")
            .parameter("joins", "when it starts, if later than the scene")
            .parameter("clock_start", "what its own clock reads when it starts (0)")
            .parameter(
                "heartbeat",
                "the longest that it goes without sending to a host that it has business with (0.5)",
            )
            .parameter("horizon", "how long that host may be silent before it is dropped (10 heartbeats, at least 3)")
            .parameter("slack", "a drone that is no more frames behind stays at full detail (3)")
            .parameter("catch_up", "otherwise it picks the finest level that catches up in this time (0.5)")
            .parameter("pace", "the most frames that a drone runs in one host step at full detail (2)");
    }
}

fn timewarp(mut settings: TimewarpSettings, host: &Hosting<'_>) -> Result<Timewarp, AgentError> {
    let world = world(host, settings.reckoning.as_ref())?;
    if settings.check > 0 && host.reach().is_some() {
        return Err(AgentError::parameter("check", "a host that checks its world takes no network"));
    }
    for founder in &settings.founders {
        host.check_peer(founder).map_err(|cause| AgentError::parameter("founders", cause))?;
    }
    for name in settings.inputs.iter().flat_map(|inputs| inputs.keys()) {
        host.check_peer(name).map_err(|cause| AgentError::parameter(format!("inputs.{name}"), cause))?;
    }
    settings.group = host.group().into();
    // Between processes, the founders are those who are there when time starts.
    if !host.is_given("founders") && host.reach() != Some(Reach::Processes) {
        let founds = |it: &TimewarpSettings| !it.observer && it.joins.is_none_or(|time| time <= world.clock().start());
        settings.founders =
            host.fellows().filter(|(_, theirs)| founds(theirs)).map(|(name, _)| name.into()).collect_ordered();
    }
    Ok(Timewarp::new(host.name(), world, settings))
}

fn dead_reckoning(mut settings: DeadReckoningSettings, host: &Hosting<'_>) -> Result<DeadReckoning, AgentError> {
    let world = world(host, Some(&settings.reckoning))?;
    if !host.is_given("group") {
        settings.group = format!("{}-reckoned", host.group());
    }
    Ok(DeadReckoning::new(host.name(), world, settings))
}

fn meld(mut settings: MeldSettings, host: &Hosting<'_>) -> Result<Meld, AgentError> {
    let beside =
        |file: &str| character_file(host.files(), &Path::new(host.world()).with_file_name(file).to_string_lossy());
    let mut loaded = None;
    let written = host.files().ron(host.world(), host.overrides(), CAST_FORMAT, |cast: &Cast| {
        let strangers = cast.hosts().filter_map(|(path, name)| Some(Flaw::error(path, host.check_peer(name).err()?)));
        let flaws = match cast.clone().load(beside) {
            Ok(cast) => loaded.insert(cast).check(),
            Err(flaw) => vec![flaw],
        };
        flaws.into_iter().chain(strangers).collect()
    })?;
    settings.crowds.extend(host.files().named_actuators());
    settings.group = host.group().into();
    settings.alone |= !host.is_given("alone") && host.reach().is_none();
    Ok(Meld::new(host.name(), &loaded.unwrap_or(written), settings))
}

/// Builds a world that is a scene, and checks the owners of its reckoned entities.
fn world(host: &Hosting<'_>, reckoning: Option<&Reckoning>) -> Result<Simulation, AgentError> {
    let world = host.files().scene(host.world(), host.overrides())?;
    for (index, owner) in reckoning.into_iter().flat_map(Reckoning::owners).enumerate() {
        host.check_peer(owner).map_err(|it| AgentError::parameter(format!("reckoning.entities.{index}.owner"), it))?;
    }
    Ok(world)
}
