//! A user's own kinds of host and of network get all that the built-in ones do.

use std::collections::BTreeMap;

use serde::Deserialize;
use spam_agents::Flaw;
use spam_agents::network::{Conductor, Cue, Gateway, Packet, Request, Socket, conduct};
use spam_core::*;
use spam_gurn::{Hosting, Networking, Reach, Registry, Report, Scene};

use crate::harness::Folder;

/// A world of its own format.
#[derive(Deserialize)]
struct Choir {
    leader: String,
    note: u8,
}

#[derive(Deserialize)]
struct Voice {
    #[serde(default)]
    octave: u8,
}

/// The leader sings once, and the others keep what they hear.
#[derive(Default)]
struct Singer {
    socket: Socket,
    group: String,
    sings: Option<u8>,
    heard: i64,
    octaves: i64,
}

impl Agent for Singer {
    fn declare(&self, d: &mut Declare<Self>) {
        Socket::declare(d, |it| &mut it.socket);
        d.output("heard", |it| &mut it.heard);
        d.output("octaves", |it| &mut it.octaves);
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.socket.subscribe(step.start(), &self.group);
        if let Some(note) = self.sings.take() {
            self.socket.publish(step.start(), Packet::new(&*self.group, [note]));
        }
        self.socket.read(|packet, _| {
            self.heard += i64::from(packet.bytes()[0]);
            Ok(true)
        })
    }
}

fn singer(voice: Voice, host: &Hosting<'_>) -> Result<Singer, AgentError> {
    let choir = host.files().ron(host.world(), host.overrides(), 2, |choir: &Choir| {
        let stranger = host.check_peer(&choir.leader).err().map(|cause| Flaw::error("leader", cause));
        stranger.into_iter().chain((choir.note == 0).then(|| Flaw::warning("note", "nobody hears that"))).collect()
    })?;
    Ok(Singer {
        group: host.group().into(),
        sings: (choir.leader == host.name()).then_some(choir.note + 12 * voice.octave),
        octaves: host.fellows().map(|(_, voice): (_, Voice)| i64::from(voice.octave)).sum(),
        ..Singer::default()
    })
}

/// It gives each packet to all, its sender too.
struct Hall(BTreeMap<String, (Events<Request>, Events<Packet>)>);

impl Agent for Hall {
    fn declare(&self, d: &mut Declare<Self>) {
        for host in self.0.keys() {
            let [from, to] = [host.clone(), host.clone()];
            d.input(format!("from.{host}"), move |hall| &mut hall.0.get_mut(&from).unwrap().0);
            d.output(format!("to.{host}"), move |hall| &mut hall.0.get_mut(&to).unwrap().1).delayed();
        }
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let requests: Vec<_> = self.0.values().flat_map(|(from, _)| from.iter().map(|it| it.value.clone())).collect();
        for request in requests {
            let Request::Publish(packet) = request else { continue };
            self.0.values_mut().for_each(|(_, to)| to.push(step.start(), packet.clone()));
        }
        Ok(())
    }
}

#[derive(Deserialize)]
struct Street {
    #[serde(rename = "number")]
    _number: u32,
}

const CHOIR: &str = r#"Choir(format: 2, leader: "ann", note: 60)"#;

fn build(network: &str, choir: &str, settings: &[&str]) -> Result<(Simulation, Report), Report> {
    let hall = |scene: &Networking<'_>| Ok(Hall(scene.hosts().map(|host| (host.into(), Default::default())).collect()));
    let mut registry = Registry::default();
    registry.host("Singer", singer);
    registry.network("Hall", Reach::Scene, move |(), scene| hall(scene));
    registry.network("Street", Reach::Processes, move |_: Street, scene| hall(scene));
    let folder = Folder::with(format!(
        r#"Scene(clock: (stop: 4, step: 1), agents: {{
            "net": {network},
            "ann": Singer(world: "choir.ron", network: "net", octave: 1),
            "bob": Singer(world: "choir.ron", network: "net", octave: 2),
            "cat": Singer(world: "choir.ron", network: "net", octave: 4, group: "other"),
        }})"#
    ));
    folder.write("choir.ron", choir);
    let mut scene = Scene::open(folder.0.path().join("scene.ron")).unwrap();
    settings.iter().for_each(|setting| scene.set(setting).unwrap());
    scene.build_with(&registry, |_| {})
}

#[test]
fn a_user_s_hosts_meet_on_a_built_in_network_and_on_a_user_s() {
    for (network, settings, heard) in [
        ("SimulatedNetwork()", &[][..], [0, 72, 0]),
        ("SimulatedNetwork()", &[r#"ann.set=["note=7"]"#], [0, 19, 0]),
        ("Hall()", &[], [72; 3]),
    ] {
        let (mut simulation, _) = build(network, CHOIR, settings).unwrap();
        while simulation.cycle().unwrap() {}
        let mut read =
            |output| ["ann", "bob", "cat"].map(|it| simulation.get::<i64>(&format!("{it}.{output}")).unwrap());
        assert_eq!([read("heard"), read("octaves")], [heard, [3, 3, 4]]);
    }
}

#[test]
fn a_socket_hands_each_packet_over_once_and_none_that_is_too_large() {
    let (mut socket, mut arrivals, mut sizes) = (Socket::default(), Events::default(), Vec::new());
    [1201, 1200, 1].into_iter().for_each(|size| arrivals.push(Time::ZERO, Packet::new("", vec![0; size])));
    socket.hand_in(arrivals);
    for _ in 0..2 {
        let read = |packet: &Packet, _| {
            sizes.push(packet.bytes().len());
            Ok(true)
        };
        socket.read(read).unwrap();
    }
    let mut graph = Graph::new(Clock::new(Period::hertz(1)));
    graph.agent("ann", Singer { socket, ..Singer::default() });
    let mut simulation = graph.build().unwrap();
    let counts = ["received", "dropped"].map(|it| simulation.get::<i64>(&format!("ann.packets_{it}")).unwrap());
    assert_eq!((sizes, counts), (vec![1200, 1], [3, 1]));
}

#[test]
fn their_mistakes_are_shown_at_their_places_all_at_once() {
    let says = |network, choir: String, settings: &[&str], all: &[&str]| {
        let report = build(network, &choir, settings).map_or_else(|errors| errors, |(_, rest)| rest).to_string();
        assert!(all.iter().all(|it| report.contains(it)), "{report}");
    };
    says("Hall()", CHOIR.replace("ann", "anne"), &[], &["choir.ron:1:26", "did you mean `ann`"]);
    says("Hall()", CHOIR.replace("60", "0"), &[], &["warning: nobody hears that", "choir.ron:1:39"]);
    says("Hall()", CHOIR.replace(": 2", ": 3"), &[], &["the choir is from a newer version", "reads format 2"]);
    says("Hall()", CHOIR.replace("Choir", "Cast"), &[], &["expected `Choir(…)`"]);
    says("Variable()", CHOIR.into(), &[], &["`net` is not a network", "`Hall`"]);
    says("Hall()", CHOIR.into(), &["ann.sett=[]"], &["did you mean `set`"]);
    says("Hall()", CHOIR.replace(": 2", ": two"), &[], &["choir.ron:1:15", "a whole number"]);
    let misspelt = ["ann.octav=1", "bob.octav=1", "cat.octav=1"];
    says("Hall()", CHOIR.replace("note", "not"), &misspelt, &["did you mean `octave`", "did you mean `note`"]);
}

#[test]
fn a_network_between_processes_is_alone_may_hide_peers_and_is_no_part_of_the_edition() {
    let edition = |network, choir: &str| build(network, choir, &[]).unwrap().0.edition();
    assert_eq!(edition("Street(number: 1)", CHOIR), edition("Street(number: 2)", CHOIR));
    assert_ne!(edition("Street(number: 1)", CHOIR), edition("Street(number: 1)", &CHOIR.replace("ann", "far")));
    assert_ne!(edition("SimulatedNetwork(seed: 1)", CHOIR), edition("SimulatedNetwork(seed: 2)", CHOIR));
    assert_eq!(edition("Hall()", CHOIR), edition("Hall()", &CHOIR.replace("format: 2,", "")));
    let two = build(r#"Street(number: 1), "other": Street(number: 2)"#, CHOIR, &[]);
    assert!(two.unwrap_err().to_string().contains("only one `Street`"));
}

#[test]
fn a_user_s_gateway_is_found_and_conducts() {
    struct Bell;
    impl Agent for Bell {
        fn declare(&self, d: &mut Declare<Self>) {
            d.offer::<dyn Gateway>(|bell| bell);
        }
    }
    struct Ringer(String);
    impl Gateway for Bell {
        fn conductor(&mut self, name: &str) -> Result<Box<dyn Conductor>, AgentError> {
            Ok(Box::new(Ringer(name.into())))
        }
    }
    impl Conductor for Ringer {
        fn begin(&mut self, _: &mut Simulation) -> Result<(), AgentError> {
            self.0 += " has begun";
            Ok(())
        }

        fn cue(&mut self, _: &mut Simulation) -> Result<Cue, AgentError> {
            Ok(Cue::Wait(self.0.clone()))
        }

        fn finish(&mut self, _: &mut Simulation, _: std::time::Duration) -> Result<(), AgentError> {
            Ok(())
        }
    }
    let with = |bells: &[&str]| {
        let mut graph = Graph::new(Clock::new(Period::hertz(1)));
        graph.agent("ann", Singer::default());
        bells.iter().for_each(|&name| _ = graph.agent(name, Bell));
        let mut simulation = graph.build().unwrap();
        let conductor = conduct(&mut simulation).map_err(|cause| cause.to_string());
        conductor.map(|it| it.map(|mut it| it.cue(&mut simulation).unwrap()))
    };
    assert_eq!([with(&[]), with(&["tom"])], [Ok(None), Ok(Some(Cue::Wait("tom has begun".into())))]);
    assert!(with(&["tom", "ben"]).unwrap_err().contains("only one network"));
}
