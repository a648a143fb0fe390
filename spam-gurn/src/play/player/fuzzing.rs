//! A player with no server and no threads.

use std::sync::atomic::AtomicBool;
use std::time::Instant;

use super::{Incoming, Player, Received, Registry, Request, SceneSpec, Settings, Tab};
use crate::play::authoring::{Command, Job};
use crate::play::lock;
use crate::play::recorded_inputs::RecordedInputs;
use crate::play::tab::WatchSlot;

/// Plays an example for one page that says these `messages`, up to the first that is not a request.
pub fn converse<'a>(example: &str, registry: &Registry, messages: impl Iterator<Item = &'a str>) {
    static INTERRUPTED: AtomicBool = AtomicBool::new(false);
    let requests: Vec<Request> = messages.map_while(|text| serde_json::from_str(text).ok()).collect();
    if requests.is_empty() {
        return;
    }
    let settings = Settings {
        registry,
        prepare: &|_| Ok(()),
        print_report: &|_| {},
        speed: Some(1.0),
        paused: true,
        budget: 1 << 20,
        interrupted: &INTERRUPTED,
    };
    let spec = SceneSpec::example(example);
    let (built, simulation) = spec.build(registry).0.expect("an example builds");
    let (Player { mut session, jobs, incoming }, handle) = Player::new(settings, spec);
    let mut loader = session.loader(&built, Default::default(), incoming);
    let (mut open_scene, slot, (outbox, mut sent)) = (
        session.open(built, simulation, RecordedInputs::default(), Some(0)),
        WatchSlot::default(),
        tokio::sync::mpsc::channel(8),
    );
    handle.incoming.send(Incoming::Tab(Tab::new(0, slot.clone(), outbox).into())).expect("the player is there");
    for request in requests {
        // With no request waiting, a turn would sleep.
        let request = match request {
            Request::Watch(watch) => {
                *lock(&slot) = Some(watch);
                Request::Drop
            }
            // Nothing is written to the working folder.
            Request::Author(Command::Save(_)) => continue,
            Request::Author(command) => {
                loader.handle(Job::Command(command, Box::new(drop)));
                Request::Drop
            }
            other => other,
        };
        jobs.try_iter().for_each(|job| loader.handle(job));
        loader.catch_up();
        handle.requests.send(Received { tab: 0, at: Instant::now(), request }).expect("the player is there");
        open_scene = session.poll(open_scene);
        while let Ok(message) = sent.try_recv() {
            serde_json::from_str::<serde_json::Value>(&message).expect("a page gets JSON");
        }
    }
}
