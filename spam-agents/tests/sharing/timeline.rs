//! Snapshots and warps, with no network.

use fastrand::Rng;
use spam_agents::timewarp::{Action, Stamp, Timeline};
use spam_agents::*;
use spam_core::*;

use crate::world::{self, Plain, WRITTEN};

fn timeline(period: u64) -> Timeline {
    Timeline::new(world::graph(100).build().unwrap(), period).unwrap()
}

fn write(timeline: &Timeline, frame: u64, actuator: &str, value: f64) -> (Stamp, Action) {
    (Stamp::new(frame, "a", value as u64), Action::write(timeline.place_of(actuator).unwrap(), Value::Real(value)))
}

fn run_to(timeline: &mut Timeline, head: u64) {
    (timeline.head()..head).for_each(|_| timeline.advance().unwrap());
}

fn insert(timeline: &mut Timeline, events: &[(Stamp, Action)]) {
    events.iter().for_each(|(stamp, action)| timeline.insert(stamp.clone(), action.clone()).unwrap());
}

#[track_caller]
fn assert_as_on_time(timeline: &mut Timeline, events: &[(Stamp, Action)]) {
    let now = timeline.world().time();
    assert_eq!(
        world::states(timeline.world_mut(), ""),
        Plain::new(world::graph(100).build().unwrap(), events.to_vec()).states_at(now)
    );
}

/// Of `apart`, `down` and `up`.
fn steps(timeline: &mut Timeline) -> Vec<u64> {
    timeline.world().agent_work().map(|(_, work)| work.steps).collect()
}

#[test]
fn several_late_events_cost_one_warp_from_the_last_snapshot_before_the_first() {
    let mut timeline = timeline(10);
    run_to(&mut timeline, 50);
    let late = [(41, 1.0), (27, 2.0), (33, 3.0)].map(|(frame, value)| write(&timeline, frame, "up.last", value));
    insert(&mut timeline, &late);
    assert_eq!([timeline.warp().unwrap(), timeline.warp().unwrap()], [30, 0]);
    assert_as_on_time(&mut timeline, &late);
}

#[test]
fn a_warp_replays_only_what_the_event_can_reach_and_what_feeds_that() {
    let mut timeline = timeline(10);
    run_to(&mut timeline, 50);
    let late = [write(&timeline, 45, "apart.sum", 1.0), write(&timeline, 35, "up.last", 2.0)];
    for (count, expected) in [(1, [60, 50, 50]), (2, [60, 70, 70])] {
        insert(&mut timeline, &late[count - 1..count]);
        timeline.warp().unwrap();
        assert_eq!(steps(&mut timeline), expected);
        assert_as_on_time(&mut timeline, &late[..count]);
    }
}

#[test]
fn a_second_and_deeper_warp_keeps_the_first_one_s_event_and_those_still_to_come() {
    let mut timeline = timeline(4);
    let events = [(70, 1.0), (40, 2.0), (11, 3.0), (45, 4.0)].map(|(at, value)| write(&timeline, at, "up.sum", value));
    for (count, head) in [(1, 50), (2, 55), (3, 60), (4, 80)] {
        insert(&mut timeline, &events[count - 1..count]);
        run_to(&mut timeline, head);
        assert_as_on_time(&mut timeline, &events[..count]);
    }
}

#[test]
fn a_stream_of_late_events_replays_no_frame_before_each() {
    let (mut timeline, mut events) = (timeline(30), Vec::new());
    run_to(&mut timeline, 8);
    for frame in 0..100 {
        events.push(write(&timeline, frame, "up.last", 1.0 + frame as f64));
        insert(&mut timeline, &events[frame as usize..]);
        assert!(timeline.warp().unwrap() == 8 || frame < 2);
        timeline.advance().unwrap();
    }
    assert_as_on_time(&mut timeline, &events);
}

#[test]
fn events_in_any_order_and_however_late_give_the_bits_of_one_run() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let (mut timeline, mut events, depth) = (timeline(rng.u64(1..12)), Vec::new(), rng.u64(1..30));
        let actuators = &WRITTEN[..rng.usize(1..=WRITTEN.len())];
        for number in 0..150 {
            let frame = (timeline.head() + 3).saturating_sub(rng.u64(depth / 2..=depth));
            let place = timeline.place_of(rng.choice(actuators).unwrap()).unwrap();
            let action = match rng.u8(..12) {
                0 => Action::Leave,
                1 | 2 => Action::release(place),
                3 => Action::send(timeline.place_of("up.poke").unwrap(), Time::ZERO, Value::Real(rng.f64())),
                _ => Action::write(place, Value::Real(rng.f64())),
            };
            events.push((Stamp::new(frame, *rng.choice(&["a", "b", "c"]).unwrap(), number), action));
            insert(&mut timeline, &events[number as usize..]);
            (0..rng.u8(..3)).for_each(|_| timeline.advance().unwrap());
            timeline.prune(timeline.head().saturating_sub(depth));
        }
        timeline.warp().unwrap();
        assert_as_on_time(&mut timeline, &events);
    }
}

#[test]
fn so_do_streams_that_reach_the_whole_world_and_break_off() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let (mut timeline, mut events, depth) = (timeline(rng.u64(2..12)), Vec::new(), rng.u64(2..25));
        run_to(&mut timeline, depth);
        for number in 0..120 {
            let frame = timeline.head() - if rng.u8(..8) == 0 { rng.u64(1..=depth) } else { depth };
            let actuators: &[_] = match rng.u8(..12) {
                0 => &[],
                1 => &["apart.sum"],
                _ => &["up.last", "apart.sum"],
            };
            for (host, actuator) in ["a", "b"].into_iter().zip(actuators) {
                let action = Action::write(timeline.place_of(actuator).unwrap(), Value::Real(rng.f64()));
                events.push((Stamp::new(frame, host, number), action));
                insert(&mut timeline, &events[events.len() - 1..]);
            }
            assert!(timeline.warp().unwrap() < depth + 12);
            timeline.advance().unwrap();
            timeline.prune(timeline.head() - depth);
        }
        assert_as_on_time(&mut timeline, &events);
    }
}

#[test]
fn an_event_that_is_pruned_away_or_does_not_fit_is_refused() {
    let mut timeline = timeline(10);
    run_to(&mut timeline, 50);
    timeline.prune(29);
    let (output, poke) = (timeline.place_of("up.state").unwrap(), timeline.place_of("up.poke").unwrap());
    let input = timeline.place_of("up.last").unwrap();
    let misfits = [
        Action::write(output, Value::Integer(1)),
        Action::write(poke, Value::Real(1.0)),
        Action::write(input, Value::Flag(true)),
        Action::write(input, Value::Real(f64::NAN)),
        Action::send(poke, Time::from_secs(9), Value::Real(1.0)),
        Action::release(1000),
    ];
    let events = misfits.map(|action| (Stamp::new(40, "a", 1), action));
    for (stamp, action) in events.into_iter().chain([write(&timeline, 19, "up.last", 1.0)]) {
        assert!(timeline.insert(stamp, action).is_err());
    }
    let oldest = [write(&timeline, 20, "up.last", 1.0)];
    insert(&mut timeline, &oldest);
    timeline.warp().unwrap();
    assert_as_on_time(&mut timeline, &oldest);
}

#[test]
fn a_world_that_fails_stands_until_a_late_event_mends_it() {
    let mut graph = Graph::new(Clock::new(Period::hertz(10)));
    let fuse = Equations::default().input("safe", 0.0).state("x", 0.0, "sqrt(safe + 0.45 - t)");
    graph.agent("fuse", Discrete::new(&fuse, Period::hertz(10)));
    let mut timeline = Timeline::new(graph.build().unwrap(), 4).unwrap();
    run_to(&mut timeline, 9);
    assert!(timeline.head() == 5 && timeline.failure().unwrap().to_string().contains("`fuse`"));
    let mending = [write(&timeline, 3, "fuse.safe", 1.0)];
    insert(&mut timeline, &mending);
    run_to(&mut timeline, 9);
    assert!(timeline.head() == 9 && timeline.failure().is_none());
}
