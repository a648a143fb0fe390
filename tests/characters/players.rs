//! Buttons, hosts' own inputs and smoothing, and pong.

use super::*;

impl Played {
    fn press(&mut self, button: &str, is_down: bool) {
        self.0.send(self.0.handle(&format!("{button}.press")).unwrap(), self.0.time(), is_down).unwrap();
    }
}

/// `count.n` is how often a sampler with this step has seen the button's flag rise.
fn counting(button: &str, step: f64) -> Played {
    Played::new(&format!(
        r#"agents: {{
            "b": Button({button}),
            "count": Discrete(step: {step}, inputs: {{"up": false}}, states: {{
                "n": (next: "n + (up && !was)"), "was": (start: false, next: "up"),
            }}),
        }},
        links: [(from: "b.value", to: "count.up")],"#
    ))
}

#[test]
fn a_momentary_button_is_up_while_it_is_held() {
    let mut played = counting("momentary: true", 0.1);
    played.at(1.0).press("b", true);
    played.at(2.0).press("b", true);
    assert!(played.at(5.0).flag("b.value"));
    played.press("b", false);
    assert!(!played.at(5.1).flag("b.value"));
    assert_eq!(played.at(6.0).real("count.n"), 1.0);
}

#[test]
fn no_tap_is_lost_however_short_it_is_and_however_slow_its_reader() {
    for step in [0.01, 0.1, 0.7] {
        let mut played = counting("momentary: true", step);
        [true, false, true, false].into_iter().for_each(|is_down| played.at(0.8).press("b", is_down));
        assert_eq!(played.at(9.0).real("count.n"), 2.0, "{step}");
        assert_eq!(counting("script: [0.75, 3.01]", step).at(9.0).real("count.n"), 2.0, "{step}");
    }
}

#[test]
fn both_hosts_of_pong_come_to_the_same_game() {
    let mut played = Played::example("pong", &[]);
    played.at(3.0).press("one/1-up", true);
    played.at(3.2).press("one/1-up", false);
    played.at(20.0);
    let [left, right] = ["left", "right"].map(|host| {
        let score: Vec<f64> = played.0.get(&format!("{host}.ball.score")).unwrap();
        (score, played.real(&format!("{host}.left/paddle.y")), played.real(&format!("{host}.right/paddle.y")))
    });
    assert!(left == right && left.0.iter().sum::<f64>() > 0.0 && left.1 > left.2 && left.2 > 0.0, "{left:?} {right:?}");
}

#[test]
fn a_host_can_write_only_its_own_inputs() {
    let stray = r#"links=[(from: "one/1-up.value", to: "left.right/paddle.up")]"#;
    Outcome::of(&mut spam(&["check", "examples/pong.ron", "--set", stray]))
        .assert_ended(2, &["`left.right/paddle.up`"]);
    let misspelt = r#"left.inputs={"left": ["left/padle.up"]}"#;
    let outcome = Outcome::of(&mut spam(&["check", "examples/pong.ron", "--set", misspelt]));
    outcome.assert_ended(2, &["did you mean `left/paddle.up`"]);
}

#[test]
fn smoothing_spreads_a_warp_s_jump_and_ends_at_the_true_value() {
    let rows = quiet_rows(Outcome::of(&mut spam(&[
        "run",
        "examples/pong.ron",
        "--set",
        "clock.stop=3",
        "--set",
        "net.latency=0.2",
    ])));
    let jump =
        |column: usize| rows.windows(2).map(|pair| (pair[1][column] - pair[0][column]).abs()).fold(0.0, f64::max);
    assert!(jump(1) > 4.0 * jump(3) && jump(2) < jump(1) / 3.0, "{:?}", [1, 2, 3].map(jump));
    let last = rows.last().unwrap();
    assert_near(&last[1..3], &[last[3]; 2], 1e-6);
}
