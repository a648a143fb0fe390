//! Events at the start, at one instant, and in great numbers.

use super::*;

const SOLVERS: [&str; 2] = ["a.solver=Adaptive()", "a.solver=Euler(step: 0.25)"];

#[test]
fn a_condition_that_is_true_at_the_start_is_warned_of_unless_the_event_says() {
    for solver in SOLVERS {
        let outcome = |says: &str| {
            let fields = format!(
                r#"states: {{"n": (rate: "0")}}, events: {{"early": (when: "t < 0.5", set: {{"n": "n + 1"}}, {says})}}"#
            );
            run_in(&ode(1.0, &fields, &["n"]), &[solver])
        };
        let unsaid = outcome("");
        unsaid.assert_ended(0, &["warning", "agent `a`", "`early`", "at_start"]);
        assert_eq!(unsaid.rows()[1], [1.0, 0.0]);
        assert_eq!([outcome("at_start: false"), outcome("at_start: true")].map(|it| quiet_rows(it)[1][1]), [0.0, 1.0]);
    }
}

#[test]
fn events_of_one_instant_all_set_their_state_or_are_refused_by_name() {
    for solver in SOLVERS {
        let outcome = |[first, second]: [&str; 2]| {
            let events = format!(
                r#""first": (when: "t >= 0.5", set: {{"n": "{first}"}}), "second": (when: "2 * t >= 1", set: {{"n": "{second}"}})"#
            );
            run_in(
                &ode(
                    1.0,
                    &format!(
                        r#"states: {{"n": (start: 1, rate: "0")}}, outputs: {{"same": "n"}}, events: {{{events}}}"#
                    ),
                    &["n"],
                ),
                &[solver],
            )
        };
        for (sets, result) in
            [(["n + 1", "n + 10"], 12.0), (["same + 1", "same + 1"], 3.0), (["2 * n", "3 * n"], 6.0), (["5", "5"], 5.0)]
        {
            assert_eq!(quiet_rows(outcome(sets))[1], [1.0, result]);
        }
        for sets in [["0", "7"], ["n + 1", "2 * n"]] {
            outcome(sets).assert_ended(1, &["`first`", "`second`", "`n`", "0.5 s"]);
        }
    }
}

#[test]
fn finitely_many_events_are_no_pile_up() {
    let counted = |stop, when: &str, states: &str, set: &str| {
        let events = format!(r#""hit": (when: "{when}", set: {{"n": "n + 1", {set}}})"#);
        ode(stop, &format!(r#"states: {{"n": (rate: "0"), {states}}}, events: {{{events}}}"#), &["n"])
    };
    // Gaps that halve from 0.5 s to 1 ns, and 20,000 gaps of 50 ns.
    assert_ends(
        &counted(2.0, "t > next && n < 30", r#""next": (start: 0.5, rate: "0")"#, r#""next": "(1 + next) / 2""#),
        2.0,
        &[1, 7],
        0.0,
        &[30.0],
    );
    assert_ends(
        &counted(2.0, "t > next && n < 20000", r#""next": (start: 1, rate: "0")"#, r#""next": "next + 5e-8""#),
        2.0,
        &[1],
        0.0,
        &[20000.0],
    );
    // A ball that is caught once it is slower than this.
    for least in [1e-2, 1e-6] {
        let states = r#""h": (start: 1, rate: "v"), "v": (rate: "-g"), "g": (start: 2, rate: "0")"#;
        let set = format!(r#""v": "if(v < -{least}, -0.5 * v, 0)", "g": "if(v < -{least}, g, 0)""#);
        assert_ends(&counted(5.0, "h < 0", states, &set), 5.0, &[1, 50], 0.0, &[libm::log2(2.0 / least).ceil() + 1.0]);
    }
}

#[test]
fn events_that_cause_each_other_for_ever_are_named() {
    let events = r#""up": (when: "t > 0.5 && n < 0.5", set: {"n": "1"}), "down": (when: "n > 0.5", set: {"n": "0"})"#;
    for solver in SOLVERS {
        run_in(&ode(1.0, &format!(r#"states: {{"n": (rate: "0")}}, events: {{{events}}}"#), &["n"]), &[solver])
            .assert_ended(1, &["`up` piles up"]);
    }
}

#[test]
fn an_equality_fires_once_at_each_crossing() {
    for (when, count) in [
        ("mod(t, 0.1) == 0", 100.0),
        ("mod(angle, 2 * pi) == 0", 11.0),
        ("1 / (t - 1.3) == 50", 1.0),
        ("tan(t) == 5", 3.0),
        ("abs(cos(t)) == 0", 3.0),
        ("sin(t) == 0.5", 4.0),
    ] {
        // Both events cross at one tick.
        let events = ["n", "k"].map(|state| {
            format!(r#""on_{state}": (when: "{when}", set: {{"{state}": "{state} + 1"}}, at_start: false)"#)
        });
        let fields = format!(
            r#"states: {{"angle": (rate: "7"), "n": (rate: "0"), "k": (rate: "0")}}, events: {{{}}}"#,
            events.join(", ")
        );
        assert_ends(&ode(10.05, &fields, &["n", "k"]), 10.05, &[1, 5], 0.0, &[count; 2]);
    }
}
