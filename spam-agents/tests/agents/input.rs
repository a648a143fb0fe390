//! The input and display agents, wired to the dynamics as in the paper's §5.

use std::f64::consts::{FRAC_PI_2, TAU};

use spam_agents::pendulum::Gesture::{self, *};
use spam_agents::{Button, DoublePendulum, PendulumDisplay, PendulumInput};
use spam_core::Resolve;

use crate::*;

fn play(cycle: &str, gravity: f64, script: &[(f64, Gesture)]) -> Simulation {
    let mut graph = base_graph(cycle);
    graph.agent("p", DoublePendulum::default().gravity(gravity).tolerance(1e-11));
    graph
        .agent("hand", PendulumInput::default().script(script.iter().map(|&(time, gesture)| (seconds(time), gesture))));
    graph.agent("display", PendulumDisplay::default());
    for n in 1..=2 {
        for load in ["torque", "force"] {
            graph.link(Link::new(format!("hand.{load}{n}"), format!("p.{load}{n}")));
        }
        for (set, weight) in [(format!("angle{n}"), "grip"), (format!("acceleration{n}"), "drive")] {
            graph.link(Link::new(format!("hand.{set}"), format!("p.{set}")).named(&set));
            graph.link(Link::new(format!("hand.{weight}{n}"), format!("{set}.weight")));
            graph.steward(format!("p.{set}"), Resolve::Blend);
        }
    }
    graph.link(Link::new("p.state", "hand.state"));
    graph.link(Link::new("p.state", "display.state"));
    graph.build().unwrap()
}

fn figure(simulation: &mut Simulation, time: f64) -> [[f64; 2]; 2] {
    simulation.advance_to(seconds(time)).unwrap();
    simulation.agent::<PendulumDisplay>("display").unwrap().drawing().unwrap().figure
}

#[test]
fn a_press_and_a_release_inside_one_cycle_act_for_just_that_long() {
    let mut simulation = play("1/60", 0.0, &[]);
    let gestures = simulation.handle("hand.gestures").unwrap();
    simulation.send(gestures, seconds(0.003), Press('d')).unwrap();
    simulation.send(gestures, seconds(0.006), Lift('d')).unwrap();
    // The angular momentum about the pivot is the torque times its duration.
    let [a1, a2, w1, w2] = at(&mut simulation, 1.0, ["p.angle1", "p.angle2", "p.velocity1", "p.velocity2"]);
    assert_within(1e-10, [2.0 * w1 + w2 + (w1 + w2) * libm::cos(a1 - a2)], [8.0 * 0.003]);
}

#[test]
fn a_key_sets_an_acceleration_while_it_is_down() {
    let mut simulation = play("0.1", 9.81, &[(0.25, Press('O')), (0.75, Lift('o'))]);
    assert_within(1e-9, at(&mut simulation, 0.75, ["p.angle2", "p.velocity2"]), [1.0, 4.0]);
    assert!(at(&mut simulation, 0.8, ["p.acceleration2"])[0] < 0.0);
}

#[test]
fn either_bob_goes_where_the_pointer_is() {
    let mut upper = play("1/120", 9.81, &[(0.0, Gesture::grab(1, [0.0, -1.0])), (0.1, Move([3.0, 0.0]))]);
    assert_within(1e-9, figure(&mut upper, 1.0)[0], [1.0, 0.0]);
    assert!(at(&mut upper, 1.0, ["p.velocity2"])[0].abs() > 0.1, "the lower arm swings freely");

    let moves = [(0.0, Gesture::grab(2, [0.0, -2.0])), (0.1, Move([-0.7, 1.1])), (1.0, Move([5.0, 0.0]))];
    let mut lower = play("1/120", 9.81, &moves);
    assert_within(1e-9, figure(&mut lower, 1.0)[1], [-0.7, 1.1]);
    assert_within(1e-9, figure(&mut lower, 2.0)[1], [2.0, 0.0]);
}

#[test]
fn a_bob_that_is_whirled_and_let_go_keeps_the_pointer_s_speed() {
    let whirl = (1..=120)
        .map(|frame| f64::from(frame) / 60.0)
        .map(|t| (t, Move([3.0 * libm::sin(TAU * t), -3.0 * libm::cos(TAU * t)])));
    let script: Vec<_> =
        [(0.0, Gesture::grab(2, [0.0, -3.0]))].into_iter().chain(whirl).chain([(2.004, Release)]).collect();
    let [angle, speeds @ ..] = at(&mut play("1/120", 0.0, &script), 3.0, ["p.angle1", "p.velocity1", "p.velocity2"]);
    assert_within(0.03 * TAU, speeds, [TAU; 2]);
    assert_within(0.1 * TAU, [angle], [3.0 * TAU]);
}

#[test]
fn a_spring_pulls_a_bob_towards_the_pointer() {
    let mut simulation = play("1/120", 0.0, &[(0.0, Gesture::pull(1, [1.0, -1.0])), (0.2, Release)]);
    assert!((0.1..FRAC_PI_2).contains(&at(&mut simulation, 0.2, ["p.angle1"])[0]));
    let energy = at(&mut simulation, 0.25, ["p.energy"]);
    assert_within(1e-8, at(&mut simulation, 2.0, ["p.energy"]), energy);
}

#[test]
fn the_display_redraws_only_when_its_state_is_new() {
    let (mut simulation, mut redraws) = (play("0.1", 9.81, &[(0.45, Press('a'))]), Vec::new());
    while simulation.time() < seconds(0.7) {
        simulation.cycle().unwrap();
        redraws.push(simulation.agent::<PendulumDisplay>("display").unwrap().drawing().unwrap().time);
    }
    assert_eq!(redraws, [0.0, 0.0, 0.0, 0.0, 0.5, 0.6, 0.7].map(seconds));
}

#[test]
fn a_button_is_held_for_a_while_or_toggled() {
    let (mut graph, button) = (base_graph("0.25"), Button::new("Fire").pressed_by('f').script([0.5, 2.0].map(seconds)));
    assert_eq!((button.label(), button.key()), ("Fire", Some('f')));
    graph.agent("held", button.clone().holds(seconds(0.5)));
    graph.agent("toggled", button.toggles(true));
    let mut simulation = graph.build().unwrap();
    for (time, expected) in [(0.25, [false, false]), (0.75, [true, true]), (1.5, [false, true]), (2.25, [true, false])]
    {
        simulation.advance_to(seconds(time)).unwrap();
        assert_eq!(["held.value", "toggled.value"].map(|name| simulation.get::<bool>(name).unwrap()), expected);
    }
}
