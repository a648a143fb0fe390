//! Exact time, and the faults that other masters' users report about it.

use std::collections::BTreeSet;

use spam_core::*;

use crate::fixtures::*;

/// The steps that an agent with this period takes in a run.
fn steps(clock: Clock, period: Period) -> Vec<Interval> {
    let (mut graph, log) = (Graph::new(clock), Log::default());
    graph.agent("a", Euler { step: Some(period), steps: Some(log.clone()), ..Euler::default() });
    graph.build().unwrap().advance_to(Time::FOREVER).unwrap();
    log.take()
}

fn clock(step: &str, stop: &str) -> Clock {
    Clock::new(step.parse().unwrap()).until(stop.parse().unwrap())
}

#[test]
fn rates_of_200_and_60_hertz_make_240_instants_a_second() {
    let both = [200, 60].into_iter().flat_map(|rate| steps(clock("0.1", "1"), Period::hertz(rate)));
    assert_eq!(both.map(Interval::start).collect::<BTreeSet<_>>().len(), 240);
}

#[test]
fn a_period_of_15_milliseconds_makes_1000_ticks_in_15_seconds() {
    let steps = steps(clock("1/60", "15"), "0.015".parse().unwrap());
    assert_eq!((steps.len(), steps[999].end()), (1000, Time::from_secs(15)));
}

#[test]
fn a_decimal_is_never_a_nanosecond_short() {
    assert_eq!("1.001".parse(), Ok(Time::from_nanos(1_001_000_000)));
    assert_eq!(Time::from_secs_f64(1.001), Ok(Time::from_nanos(1_001_000_000)));
}

#[test]
fn the_last_cycle_never_passes_the_stop() {
    let (mut graph, log) = (Graph::new(clock("0.3", "1")), Log::default());
    graph.agent("a", Euler { steps: Some(log.clone()), ..Euler::default() });
    let mut simulation = graph.build().unwrap();
    simulation.advance_to(Time::from_secs(5)).unwrap();
    assert_eq!(log.take(), [window(0, 300), window(300, 600), window(600, 900), window(900, 1000)]);
    assert!(simulation.is_finished() && !simulation.cycle().unwrap());
}

#[test]
fn a_step_that_is_no_multiple_of_the_cycle_is_not_rounded() {
    let expected: Vec<_> = (0..15).map(|index| window(70 * index, 70 * index + 70)).collect();
    assert_eq!(steps(clock("0.1", "1"), every(70)), expected);
}

#[test]
fn a_slow_agent_s_stepped_output_never_shows_early() {
    let mut graph = graph_with_cycle(100);
    graph.agent("slow", Euler { u: 4.0, step: Some(every(250)), ..Euler::default() });
    assert_eq!(rows(&mut graph.build().unwrap(), "slow.x", 6), [0.0, 0.0, 0.0, 1.0, 1.0, 2.0, 2.0]);
}

#[test]
fn grids_are_anchored_at_the_clock_s_start_and_never_drift() {
    let start: Time = "365 d".parse().unwrap();
    let steps =
        steps(Clock::new(Period::hertz(7)).starting_at(start).until(start + Time::from_secs(100)), Period::hertz(11));
    assert_eq!((steps.len(), steps[0].start(), steps[1099].end()), (1100, start, start + Time::from_secs(100)));
}

#[test]
fn a_time_converts_to_the_nearest_f64() {
    // Rust's parser rounds correctly, so it is the truth for a decimal.
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let whole = rng.i64(-40_000_000..40_000_000) >> rng.u32(..26);
        let text = format!("{whole}.{:012}", rng.u64(..1_000_000_000_000));
        assert_eq!(text.parse::<Time>().unwrap().as_secs_f64(), text.parse::<f64>().unwrap(), "{text}");
    }
}

#[test]
fn times_are_read_as_people_write_them() {
    for (text, count, seconds) in [
        ("1/24", 24, 1),
        ("1/44100", 44_100, 1),
        ("1/48000", 48_000, 1),
        ("10 ms", 100, 1),
        ("2 h", 1, 7200),
        ("1e-3", 1000, 1),
        ("1ps", 1_000_000_000_000, 1),
        ("-1.5 min", 2, -180),
    ] {
        assert_eq!(text.parse::<Time>().unwrap() * count, Time::from_secs(seconds), "{text}");
    }
    for text in ["", "soon", "1/0", "1e400", "NaN", "1,5", "3 weeks"] {
        assert!(text.parse::<Time>().is_err(), "{text}");
    }
    for text in ["0", "-1", "1e-20", "inf"] {
        assert!(text.parse::<Period>().is_err(), "{text}");
    }
}

#[test]
fn a_period_is_written_so_that_it_reads_back_the_same() {
    for text in ["1/441e12", "1/60", "1/11", "7/3 ms", "3111111111111111111111111111.1/1e16", "0.25"] {
        let period: Period = text.parse().unwrap();
        assert_eq!(serde_json::from_value::<Period>(serde_json::to_value(period).unwrap()).unwrap(), period);
    }
}
