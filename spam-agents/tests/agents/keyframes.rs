//! Keyframes.

use spam_agents::Interpolation::{self, *};
use spam_agents::Keyframes;
use spam_core::{Data, Rotation};

use crate::*;

fn keys<T: Data + Clone>(keys: &[(f64, T)]) -> Keyframes {
    Keyframes::new(keys.iter().map(|(time, value)| (seconds(*time), value.clone())))
}

fn values<T: Data>(keyframes: Keyframes, times: impl IntoIterator<Item = f64>) -> Vec<T> {
    let mut graph = base_graph("100");
    graph.agent("k", keyframes);
    let mut simulation = graph.build().unwrap();
    times
        .into_iter()
        .map(|time| simulation.advance_to(seconds(time)).and_then(|()| simulation.get("k.value")).unwrap())
        .collect()
}

#[test]
fn each_curve_holds_outside_its_keys_and_reaches_the_last() {
    let quarters: [(Interpolation, f64); 6] =
        [(Linear, 4.0), (Step, 0.0), (EaseIn, 1.0), (EaseOut, 7.0), (EaseInOut, 2.5), (Smooth, 2.5)];
    for (curve, quarter) in quarters {
        let got: Vec<f64> = values(keys(&[(1.0, 0.0), (5.0, 16.0)]).curve(curve), [0.0, 1.0, 2.0, 5.0, 9.0]);
        assert_eq!(got, [0.0, 0.0, quarter, 16.0, 16.0], "{curve:?}");
    }
}

#[test]
fn a_repeated_time_is_a_jump_that_has_its_new_value_at_that_time() {
    let jumping = keys(&[(0.0, 0.0), (1.0, 1.0), (1.0, 5.0), (2.0, 6.0)]);
    assert_eq!(values::<f64>(jumping, [0.75, 1.0, 1.5]), [0.75, 5.0, 5.5]);
}

#[test]
fn a_smooth_curve_passes_its_keys_with_no_kink_and_no_overshoot() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..20 {
        let points: Vec<_> = (0..6).map(|index| (f64::from(8 * index + rng.u8(1..8)) / 8.0, rng.f64())).collect();
        for pair in points.windows(2) {
            let [(start, from), (end, to)] = [pair[0], pair[1]];
            let times = [start - 1e-6, start, start + 1e-6]
                .into_iter()
                .chain((1..=16).map(|part| start + (end - start) * f64::from(part) / 16.0));
            let got: Vec<f64> = values(keys(&points).curve(Smooth), times);
            assert_eq!((got[1], got[18]), (from, to));
            assert!((got[2] - 2.0 * got[1] + got[0]).abs() < 1e-9, "a kink at {start}");
            assert!(got[1..].is_sorted_by(|a, b| (b - a) * (to - from) >= 0.0), "an overshoot after {start}");
        }
    }
}

#[test]
fn vectors_and_rotations_are_interpolated_and_other_values_step() {
    assert_eq!(values::<[f64; 2]>(keys(&[(0.0, [0.0, 4.0]), (2.0, [2.0, 0.0])]), [0.5]), [[0.5, 3.0]]);
    assert_eq!(values::<i64>(keys(&[(0.0, 1), (2.0, i64::MAX)]), [1.9, 2.0]), [1, i64::MAX]);
    // From 170° to −170° is 20° the short way.
    let turn = |degrees: f64| Rotation::about([0.0, 0.0, 1.0], degrees.to_radians());
    for (curve, quarter) in [(Linear, 175.0), (Smooth, 173.125)] {
        let got: Vec<Rotation> = values(keys(&[(0.0, turn(170.0)), (4.0, turn(-170.0))]).curve(curve), [1.0]);
        assert_within(1e-12, [(got[0] * turn(quarter).inverse()).angle()], [0.0]);
    }
}

#[test]
fn repeated_keys_start_again_and_a_smooth_curve_keeps_its_speed_at_the_seam() {
    let saw = keys(&[(1.0, 0.0), (3.0, 2.0)]).repeat();
    assert_eq!(values::<f64>(saw, [0.0, 2.5, 3.0, 1001.5]), [0.0, 1.5, 0.0, 0.5]);
    let wave = keys(&[(0.0, 0.0), (1.0, 1.0), (3.0, -1.0), (4.0, 0.0)]).curve(Smooth).repeat();
    let got: Vec<f64> = values(wave, [8.0 - 1e-6, 8.0 + 1e-6]);
    assert_within(1e-11, [got[0], got[1]], [-1e-6, 1e-6]);
}

#[test]
fn bad_keys_are_refused_by_their_place() {
    let cases = [
        (keys::<f64>(&[]), "keys"),
        (keys(&[(0.0, 0.0), (2.0, 0.0), (1.0, 0.0)]), "keys.2"),
        (keys(&[(0.0, 0.0.to_value()), (1.0, true.to_value())]), "keys.1"),
        (keys(&[(0.0, true)]).curve(Linear), "curve"),
        (keys(&[(0.0, 1.0)]).repeat(), "repeat"),
    ];
    for (keyframes, field) in cases {
        let mut graph = base_graph("1");
        graph.agent("k", keyframes);
        let error = graph.build().unwrap_err();
        assert_eq!(error.findings().iter().map(|finding| finding.places()[0].field()).collect::<Vec<_>>(), [field]);
    }
}

#[test]
fn a_key_has_its_own_curve_to_the_next() {
    let keyframes =
        keys(&[(0.0, 0.0), (4.0, 16.0), (8.0, 0.0), (12.0, 8.0)]).curve_after(0, EaseIn).curve_after(1, Step);
    assert_eq!(values::<f64>(keyframes, [1.0, 4.0, 7.0, 8.0, 9.0]), [1.0, 16.0, 16.0, 0.0, 2.0]);
}
