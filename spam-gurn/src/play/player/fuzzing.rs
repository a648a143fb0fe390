//! A player with no server and no threads.

use std::sync::atomic::AtomicBool;
use std::time::Instant;

use super::{Arrival, Player, Received, Recipe, Registry, Request, Settings, Tab};
use crate::play::lock;
use crate::play::tab::Slot;

/// Plays an example for one page that says these `messages`, up to the first that is no request.
pub fn converse<'a>(example: &str, registry: &Registry, messages: impl Iterator<Item = &'a str>) {
    static INTERRUPTED: AtomicBool = AtomicBool::new(false);
    let requests: Vec<Request> = messages.map_while(|text| serde_json::from_str(text).ok()).collect();
    if requests.is_empty() {
        return;
    }
    let settings = Settings {
        registry,
        prepare: &|_| Ok(()),
        complain: &|_| {},
        speed: Some(1.0),
        paused: true,
        budget: 1 << 20,
        interrupted: &INTERRUPTED,
    };
    let recipe = Recipe::example(example);
    let (built, simulation) = recipe.build(registry).0.expect("an example builds");
    let (Player { mut desk, .. }, remote) = Player::new(settings, recipe);
    let (mut stage, slot, (outbox, mut sent)) =
        (desk.open(built, simulation, None, true), Slot::default(), tokio::sync::mpsc::channel(8));
    remote.arrivals.send(Arrival::Tab(Tab::new(0, slot.clone(), outbox).into())).expect("the player is there");
    for request in requests {
        // With no request waiting, a turn would sleep.
        let request = match request {
            Request::Watch(watch) => {
                *lock(&slot) = Some(watch);
                Request::Drop
            }
            other => other,
        };
        remote.requests.send(Received { tab: 0, at: Instant::now(), request }).expect("the player is there");
        stage = desk.turn(stage);
        while let Ok(message) = sent.try_recv() {
            serde_json::from_str::<serde_json::Value>(&message).expect("a page gets JSON");
        }
    }
}
