//! Where both sides of a switch push into it, the state slides along it.

use super::*;

#[track_caller]
fn assert_slides<const N: usize>(stop: f64, fields: &str, recorded: [&str; N], truth: impl Fn(f64) -> [f64; N]) {
    let folder = ode(stop, fields, &recorded);
    assert_solved(&folder, &[stop, stop / 37.0], 1e-6, truth);
    assert!(steps(&folder, &[]).iter().sum::<u64>() < 2000);
}

#[test]
fn dry_friction_sticks_and_breaks_free() {
    // It stops at 2 − √2 s, and breaks free at 2 s.
    let speed = |t: f64| {
        if (2.0 - 2f64.sqrt()..2.0).contains(&t) {
            0.0
        } else if t < 1.0 {
            1.0 - 2.0 * t + t * t / 2.0
        } else {
            (t - 2.0) * (t - 2.0) / 2.0
        }
    };
    for friction in ["2 * sign(v)", "if(v > 0, 2, -2)", "if(v >= 0, 2, 0) - if(0 > v, 2, 0)", "2 * v / abs(v)"] {
        assert_slides(4.0, &format!(r#"states: {{"v": (start: 1, rate: "t - ({friction})")}}"#), ["v"], |t| [speed(t)]);
    }
}

#[test]
fn a_relay_holds_a_moving_line_with_the_mean_of_its_output() {
    let fields = r#"states: {"x": (start: 0, rate: "u"), "work": (rate: "u")}, outputs: {"u": "if(x < 1 + 0.5 * sin(t), 2, -2)"}"#;
    let course = |t: f64| (2.0 * t).min(1.0 + 0.5 * libm::sin(t));
    assert_slides(10.0, fields, ["x", "work", "u"], |t| {
        [course(t), course(t), if course(t) == 2.0 * t { 2.0 } else { 0.5 * libm::cos(t) }]
    });
}

#[test]
fn two_surfaces_hold_at_once_and_let_go_one_by_one() {
    // A block lies on another, which lies on the floor. The force on the upper one is the time.
    let fields = r#"states: {"upper": (rate: "t - between"), "lower": (rate: "between - sign(lower)")}, outputs: {"between": "2 * sign(upper - lower)"}"#;
    assert_slides(5.0, fields, ["upper", "lower"], |t| match t {
        ..1.0 => [0.0; 2],
        ..3.0 => [(t - 1.0) * (t - 1.0) / 4.0; 2],
        _ => [1.0 + (t * t - 9.0) / 2.0 - 2.0 * (t - 3.0), t - 2.0],
    });
}

#[test]
fn ten_blocks_stick_each_in_its_time() {
    let states: String =
        (1..=10).map(|n| format!(r#""v{n}": (start: {n}, rate: "0.5 * cos(t) - 3 * sign(v{n})"),"#)).collect();
    let speed = |n: f64, t: f64| (n + 0.5 * libm::sin(t) - 3.0 * t).max(0.0);
    assert_slides(5.0, &format!("states: {{{states}}}"), ["v1", "v5", "v10"], |t| {
        [1.0, 5.0, 10.0].map(|n| speed(n, t))
    });
}

#[test]
fn a_relay_in_a_link_between_agents_holds_its_line() {
    let folder = Folder::with(
        r#"Scene(
            clock: (stop: 6, step: 1),
            agents: {"room": Ode(inputs: {"heat": 0}, states: {"x": (start: 10, rate: "heat - x")})},
            links: [(from: "room.x", to: "room.heat", map: "if(x < 20, 30, 0)")],
            record: ["room.x"],
        )"#,
    );
    assert_solved(&folder, &[0.1, 6.0], 1e-6, |t| [(30.0 - 20.0 * libm::exp(-t)).min(20.0)]);
}

#[test]
fn a_relay_that_acts_through_a_lag_comes_to_rest() {
    let folder = ode(60.0, r#"states: {"x": (start: 1, rate: "v"), "v": (rate: "-sign(x) - v")}"#, &["x", "v"]);
    assert_ends(&folder, 60.0, &[1, 60], 1e-3, &[0.0, 0.0]);
}

#[test]
fn what_cannot_go_on_fails_and_names_its_formula() {
    for rate in ["-1 / x", "-sign(x) / sqrt(abs(x))^3"] {
        run_in(&ode(2.0, &format!(r#"states: {{"x": (start: 1, rate: "{rate}")}}"#), &["x"]), &[])
            .assert_ended(1, &["agent `a`", rate]);
    }
}

#[test]
fn a_block_that_has_never_moved_breaks_free_in_a_few_steps() {
    let fields = r#"states: {"x": (rate: "v"), "v": (rate: "0.1 * (t - x) - sign(v)")}"#;
    let (pace, slipped) = (0.1f64.sqrt(), |t: f64| (t - 10.0).max(0.0));
    assert_slides(25.0, fields, ["x"], |t| [slipped(t) - libm::sin(pace * slipped(t)) / pace]);
}

/// A block that starts at 1 m/s against a friction of 2, under a load of `t`. It stops at 2 − √2 s, and breaks free at this load.
fn block(breakaway: f64, t: f64) -> [f64; 2] {
    let stop = 2.0 - 2f64.sqrt();
    let slip = |t: f64| t * t / 2.0 - 2.0 * t;
    [if t < stop { 1.0 + slip(t) } else { slip(t.max(breakaway)) - slip(breakaway) }, t.clamp(stop, breakaway) - stop]
}

#[test]
fn a_stuck_block_has_a_speed_of_zero() {
    for friction in ["2 * sign(v)", "if(v == 0, 0, 2 * v / abs(v))", "if(v > 0, 2, -2)"] {
        for timer in ["if(v == 0, 1, 0)", "if(0 != v, 0, 1)"] {
            let fields =
                format!(r#"states: {{"v": (start: 1, rate: "t - ({friction})"), "stuck": (rate: "{timer}")}}"#);
            assert_slides(4.0, &fields, ["v", "stuck"], |t| block(2.0, t));
        }
    }
}

#[test]
fn static_friction_holds_more_than_kinetic() {
    for friction in [
        "if(v == 0, clamp(t, -3, 3), 2 * sign(v))",
        "if(v == 0, 3, 2) * sign(v)",
        "if(v == 0 && abs(t) <= 3, t, 2 * sign(v))",
        "if(v != 0, 2 * sign(v), min(t, 3))",
    ] {
        let fields = format!(
            r#"states: {{"v": (start: 1, rate: "(0.7 * t) / 0.7 - ({friction})"), "stuck": (rate: "if(v == 0, 1, 0)")}}"#
        );
        assert_slides(4.0, &fields, ["v", "stuck"], |t| block(3.0, t));
    }
}

#[test]
fn static_friction_holds_a_block_that_starts_at_rest() {
    for friction in ["if(v == 0, clamp(t, -3, 3), 2 * sign(v))", "if(v == 0, 3, 2) * sign(v)"] {
        let fields = format!(r#"states: {{"v": (rate: "(0.7 * t) / 0.7 - ({friction})")}}"#);
        assert_slides(4.0, &fields, ["v"], |t| [block(3.0, t.max(1.0))[0]]);
    }
}

#[test]
fn a_stop_is_one_event_and_a_reversal_is_another() {
    // Under a load of −5, the block reverses at 1/7 s and never sticks.
    for (load, stop) in [("t", 2.0 - 2f64.sqrt()), ("-5", 1.0 / 7.0)] {
        let fields = format!(
            r#"states: {{"v": (start: 1, rate: "{load} - 2 * sign(v) - 0 * abs(v)"), "stops": (rate: "0"), "last": (rate: "0")}},
               events: {{"stop": (when: "v == 0", set: {{"stops": "stops + 1", "last": "t"}})}}"#
        );
        assert_ends(&ode(4.0, &fields, &["stops", "last"]), 4.0, &[1, 37], 1e-6, &[1.0, stop]);
    }
}

#[test]
fn a_state_stays_where_its_rate_says_so_whatever_the_rates_beside_that() {
    for below in [-2.0, -1.0, -0.5, 1.0] {
        let fields = format!(r#"states: {{"h": (start: 1, rate: "if(h == 0, 0, if(h > 0, -1, {below}))")}}"#);
        assert_slides(3.0, &fields, ["h"], |t| [(1.0 - t).max(0.0)]);
    }
}
