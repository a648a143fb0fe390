//! The agent beside plain Zenoh sessions: a standard router, a reader that blocks, and strangers.

use std::path::Path;
use std::process::Command;
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use spam_agents::network::{Admission, Card, Conductor, Cue, Host, Packet, Request, Socket, Turn, conduct, connect};
use spam_agents::zenoh::Credentials;
use spam_agents::{Timewarp, TimewarpSettings, Variable, Zenoh, ZenohSettings};
use spam_core::{Agent, AgentError, Clock, Declare, Events, Graph, Period, Simulation, Step, Time};
use zenoh::{Session, Wait};

use crate::ports::free_port;

/// It offers no `Host`. It publishes packets of a kilobyte, and keeps the topics of what comes.
#[derive(Default)]
struct Talker {
    subscribes: Vec<&'static str>,
    publishes: Vec<&'static str>,
    heard: Vec<String>,
    send: Events<Request>,
    receive: Events<Packet>,
}

impl Agent for Talker {
    fn declare(&self, d: &mut Declare<Self>) {
        d.output("send", |it| &mut it.send);
        d.input("receive", |it| &mut it.receive);
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.subscribes.drain(..).for_each(|topic| self.send.push(step.start(), Request::Subscribe(topic.into())));
        for topic in &self.publishes {
            self.send.push(step.start(), Request::Publish(Packet::new(*topic, [0; 1000])));
        }
        self.heard.extend(self.receive.iter().map(|event| event.value.topic().into()));
        Ok(())
    }
}

/// A host of an application's own kind, which speaks only after the stop.
#[derive(Default)]
struct LifecycleProbe {
    socket: Socket,
    admissions: Vec<Admission>,
    has_heard: bool,
    has_left: bool,
}

impl Agent for LifecycleProbe {
    fn declare(&self, d: &mut Declare<Self>) {
        Socket::declare(d, |it| &mut it.socket);
        d.save_part(|it| &mut it.socket);
        d.offer::<dyn Host>(|it| it);
    }
}

impl Host for LifecycleProbe {
    fn card(&self) -> Card {
        let mut card = Card::new("wake", 7);
        card.founds = true;
        card
    }

    fn socket(&mut self) -> &mut Socket {
        &mut self.socket
    }

    fn admit(&mut self, admission: &Admission, _: &mut Turn) -> Result<(), AgentError> {
        self.admissions.push(admission.clone());
        Ok(())
    }

    fn wind_up(&mut self, turn: &mut Turn) -> Result<(), AgentError> {
        let now = turn.now();
        self.socket.subscribe(now, "wake");
        self.socket.publish(now, Packet::new("wake", *b"farewell"));
        self.socket.read(|packet, _| {
            self.has_heard |= packet.bytes() == b"farewell";
            Ok(true)
        })?;
        if !self.has_heard {
            turn.stay();
        }
        Ok(())
    }

    fn leave(&mut self, _: &mut Turn) -> Result<(), AgentError> {
        self.has_left = true;
        Ok(())
    }
}

struct Process {
    simulation: Simulation,
    conductor: Box<dyn Conductor>,
}

impl Process {
    fn new(name: &str, host: impl Agent, settings: ZenohSettings) -> Self {
        let mut graph = Graph::new(Clock::new(Period::hertz(100)));
        graph.agent("net", Zenoh::new([name], settings));
        graph.agent(name, host);
        connect(&mut graph, name, "net");
        let mut simulation = graph.build().unwrap();
        Self { conductor: conduct(&mut simulation).unwrap().unwrap(), simulation }
    }

    fn count(&mut self, actuator: &str) -> i64 {
        self.simulation.get(actuator).unwrap()
    }
}

/// Runs them until something has come about. The limit only keeps a failure from hanging.
#[track_caller]
fn run(processes: &mut [Process], mut is_so: impl FnMut(&mut [Process]) -> bool) {
    let began = Instant::now();
    while !is_so(processes) {
        assert!(began.elapsed() < Duration::from_secs(60), "it never came about");
        for Process { simulation, conductor } in &mut *processes {
            match conductor.cue(simulation).unwrap() {
                Cue::RunTo(due) if simulation.clock().cycle_end(simulation.time()) <= due => {
                    _ = simulation.cycle().unwrap()
                }
                _ => std::thread::sleep(Duration::from_millis(1)),
            }
        }
    }
}

fn endpoint(scheme: &str) -> String {
    format!("{scheme}/127.0.0.1:{}", free_port())
}

fn settings(listen: &[&String], connect: &[&String], wait_for: usize) -> ZenohSettings {
    let mut settings = ZenohSettings::default();
    [settings.listen, settings.connect] = [listen, connect].map(|it| it.iter().copied().cloned().collect());
    settings.wait_for = wait_for;
    settings
}

/// It has Zenoh's defaults, but for scouting.
fn plain(mode: &str, listen: &[&String], connect: &[&String], tls: Value) -> zenoh::Result<Session> {
    let config = json!({
        "mode": mode,
        "listen": {"endpoints": listen},
        "connect": {"endpoints": connect},
        "scouting": {"multicast": {"enabled": false}, "gossip": {"enabled": false}},
        "transport": {"link": {"tls": tls}},
    });
    zenoh::open(zenoh::Config::from_json5(&config.to_string())?).wait()
}

fn timewarp(name: &str, group: &str, edition: u64) -> Timewarp {
    let (mut world, mut settings) = (Graph::new(Clock::new(Period::hertz(100))), TimewarpSettings::default());
    world.agent("score", Variable::new(0.0));
    world.edition(edition);
    settings.group = group.into();
    Timewarp::new(name, world.build().unwrap(), settings)
}

#[test]
fn worlds_that_share_a_standard_router_stay_apart() {
    let at = endpoint("tcp");
    let _router = plain("router", &[&at], &[], json!({})).unwrap();
    let worlds = [("one", 0), ("*", 0), ("one", 1)];
    let pair = |(group, edition)| {
        ["a", "b"].map(|it| Process::new(it, timewarp(it, group, edition), settings(&[], &[&at], 1)))
    };
    let mut all: Vec<_> = worlds.into_iter().flat_map(pair).collect();
    for (score, Process { simulation, .. }) in (1..).zip(all.iter_mut().step_by(2)) {
        simulation.write(simulation.handle("a.score.value").unwrap(), f64::from(score)).unwrap();
    }
    run(&mut all, |all| {
        all.iter_mut().skip(1).step_by(2).all(|b| b.simulation.get::<f64>("b.confirmed_time").unwrap() > 1.0)
    });
    for (score, b) in (1..).zip(all.iter_mut().skip(1).step_by(2)) {
        assert_eq!(b.simulation.get::<f64>("b.confirmed.score.value").unwrap(), f64::from(score));
        assert_eq!(["net.peers", "b.peers", "b.packets_dropped"].map(|it| b.count(it)), [1, 1, 0]);
    }
}

#[test]
fn processes_whose_random_numbers_are_equal_find_each_other() {
    let at = endpoint("tcp");
    let mut both = [("a", settings(&[&at], &[], 1)), ("b", settings(&[], &[&at], 1))].map(|(name, settings)| {
        fastrand::seed(1);
        Process::new(name, LifecycleProbe::default(), settings)
    });
    run(&mut both, |both| both.iter().all(|it| it.simulation.time() > Time::ZERO));
    assert_eq!(both.each_mut().map(|it| it.count("net.peers")), [1, 1]);
}

#[test]
fn an_application_s_own_host_is_admitted_wound_up_and_let_go() {
    let at = endpoint("tcp");
    let mut both = [("a", settings(&[&at], &[], 1)), ("b", settings(&[], &[&at], 1))]
        .map(|(name, settings)| Process::new(name, LifecycleProbe::default(), settings));
    run(&mut both, |both| both.iter().all(|it| it.simulation.time() > Time::ZERO));
    std::thread::scope(|scope| {
        for (name, Process { simulation, conductor }) in ["a", "b"].into_iter().zip(&mut both) {
            scope.spawn(move || {
                conductor.finish(simulation, Duration::from_secs(60)).unwrap();
                let host: &LifecycleProbe = simulation.agent(name).unwrap();
                assert_eq!(host.admissions, [Admission::AtStart(["a".into(), "b".into()].into())]);
                assert!(host.has_heard && host.has_left);
                assert!(simulation.save().unwrap_err().to_string().contains("before the conductor finishes"));
            });
        }
    });
}

#[test]
fn shared_time_can_be_saved_but_not_taken_back() {
    let mut a = [Process::new("a", LifecycleProbe::default(), settings(&[&endpoint("tcp")], &[], 0))];
    run(&mut a, |a| a[0].simulation.time() > Time::ZERO);
    let simulation = &mut a[0].simulation;
    assert!(simulation.snapshot().unwrap_err().to_string().contains("`net` cannot rewind"));
    let checkpoint = simulation.save().unwrap();
    let refusal = simulation.restore(&simulation.read_checkpoint(&checkpoint).unwrap()).unwrap_err();
    assert!(refusal.to_string().contains("before the conductor is made"));
}

#[test]
fn a_topic_that_a_process_does_not_want_never_reaches_it() {
    let at = endpoint("tcp");
    let talker = Talker { publishes: vec!["town/1", "town/2", "town", "town/*"], ..Talker::default() };
    let listener = Talker { subscribes: vec!["town/*"], ..Talker::default() };
    let mut both =
        [Process::new("a", talker, settings(&[&at], &[], 1)), Process::new("b", listener, settings(&[], &[&at], 1))];
    run(&mut both, |both| both[1].count("net.received") >= 50);
    both[0].simulation.agent_mut::<Talker>("a").unwrap().publishes.clear();
    let later = both[0].simulation.time() + Time::from_millis(500);
    run(&mut both, |both| both[1].simulation.time() > later);
    let (sent, received) = (both[0].count("net.packets"), both[1].count("net.received"));
    let heard = &both[1].simulation.agent::<Talker>("b").unwrap().heard;
    assert!(
        4 * received <= sent && heard.iter().all(|topic| topic == "town/*") && !heard.is_empty(),
        "{sent} {received}"
    );
}

#[test]
fn readers_that_take_nothing_stall_no_cycle_and_their_queues_are_bounded() {
    let at = endpoint("tcp");
    let talker = Talker { publishes: vec!["news"; 100], ..Talker::default() };
    let listener = Talker { subscribes: vec!["news"], ..Talker::default() };
    let mut both =
        [Process::new("a", talker, settings(&[&at], &[], 1)), Process::new("b", listener, settings(&[], &[&at], 1))];
    run(&mut both, |both| both[1].count("net.received") > 0);

    // One reader blocks in its callback until the end of the test, and the other runs no cycle.
    let ((release, released), blocked) = (channel::<()>(), plain("client", &[], &[&at], json!({})).unwrap());
    let released = Mutex::new(released);
    let block = move |_| tokio::task::block_in_place(|| _ = released.lock().unwrap().recv());
    blocked.declare_subscriber("spam/world/**").callback(block).background().wait().unwrap();
    run(&mut both[..1], |a| a[0].count("net.bytes") > 30 << 20);
    drop(release);
    both[1].simulation.cycle().unwrap();
    let (received, dropped) = (both[1].count("net.received"), both[1].count("net.dropped"));
    assert!(dropped > 0 && received - dropped < 5000, "{received} {dropped}");
}

#[test]
fn a_stranger_can_neither_read_nor_write() {
    let (folder, at) = (tempfile::tempdir().unwrap(), endpoint("tls"));
    for (authority, name) in [("ours", "a"), ("ours", "friend"), ("theirs", "stranger")] {
        let mut script = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/zenoh/certificates.sh"));
        assert!(script.args([authority, name, "127.0.0.1"]).current_dir(&folder).status().unwrap().success());
    }
    let (path, mut secure) = (|file: &str| folder.path().join(file), settings(&[&at], &[], 0));
    let [authority, certificate, key] =
        ["authority.pem", "a.pem", "a.key"].map(|it| std::fs::read(path("ours").join(it)).unwrap());
    secure.tls = Some(Credentials::new(authority, certificate, key));
    let mut a = [Process::new("a", timewarp("a", "one", 0), secure)];
    let visit = |name: Option<&str>| {
        let mut tls = json!({"root_ca_certificate": path("ours/authority.pem"), "enable_mtls": name.is_some()});
        if let Some(name) = name {
            tls["connect_certificate"] = json!(path(&format!("{name}.pem")));
            tls["connect_private_key"] = json!(path(&format!("{name}.key")));
        }
        plain("client", &[], &[&at], tls)
    };
    assert!(visit(None).is_err() && visit(Some("theirs/stranger")).is_err());

    // With a certificate of the authority the same session does both.
    let (friend, key) = (visit(Some("ours/friend")).unwrap(), Arc::new(Mutex::new(None)));
    let seen = key.clone();
    let read = move |sample: zenoh::sample::Sample| *seen.lock().unwrap() = Some(sample.key_expr().clone());
    friend.declare_subscriber("spam/world/**").callback(read).background().wait().unwrap();
    run(&mut a, |_| key.lock().unwrap().is_some());
    let key = key.lock().unwrap().clone().unwrap();
    friend.put(key, "no packet").wait().unwrap();
    run(&mut a, |a| a[0].count("a.packets_dropped") == 1);
}

#[test]
fn with_no_conductor_it_says_so() {
    let mut graph = Graph::new(Clock::new(Period::hertz(100)));
    graph.agent("net", Zenoh::new(["a"], settings(&[&endpoint("tcp")], &[], 0)));
    assert!(graph.build().unwrap().cycle().unwrap_err().to_string().contains("`Conductor`"));
}
