//! `Ode` and `Discrete` on their own.

use spam_agents::{Discrete, Equations, Ode, OdeSolver};

use crate::*;

fn simulate(cycle: &str, equations: Equations, links: &[Link]) -> Simulation {
    let mut graph = base_graph(cycle);
    graph.agent("a", Ode::new(&equations, OdeSolver::default()));
    graph.agent("sum", Ode::new(&Equations::default().input("u", 0.0).state("area", 0.0, "u"), OdeSolver::default()));
    links.iter().for_each(|link| _ = graph.link(link.clone()));
    graph.build().unwrap()
}

fn ball(floor: f64, restitution: f64) -> Equations {
    let falling = Equations::default()
        .param("floor", floor)
        .param("e", restitution)
        .state("h", floor + 2.0, "v")
        .state("v", 0.0, "-9.81");
    falling.event("hit", "h < floor", [("v", "-e * v")])
}

/// The times of the first events of `a.hit`.
fn hits(mut simulation: Simulation, count: usize) -> Vec<f64> {
    let (hit, mut times) = (simulation.handle::<f64>("a.hit").unwrap(), Vec::new());
    while times.len() < count && simulation.time() < seconds(100.0) {
        simulation.cycle().unwrap();
        times.extend(simulation.events(hit).unwrap().map(|event| event.time.as_secs_f64()));
    }
    times
}

#[test]
fn a_ball_s_first_ten_impacts_match_the_closed_form_at_any_cycle_length() {
    let fall = (2.0 * 2.0 / 9.81f64).sqrt();
    let exact: [f64; 10] = std::array::from_fn(|n| fall * (1.0 + 2.0 * 0.8 * (1.0 - libm::pow(0.8, n as f64)) / 0.2));
    for cycle in ["5.5", "0.37", "1/60", "0.001"] {
        assert_within(1e-8, hits(simulate(cycle, ball(0.0, 0.8), &[]), 10)[..10].try_into().unwrap(), exact);
    }
}

#[test]
fn events_that_pile_up_are_an_error_by_name_at_the_time_of_rest() {
    for (floor, restitution, cycle) in [(0.0, 0.8, "10"), (1.0, 0.5, "0.01"), (0.0, 0.1, "1"), (1.0, 0.001, "1")] {
        let error = simulate(cycle, ball(floor, restitution), &[]).advance_to(seconds(10.0)).unwrap_err();
        assert!(error.to_string().contains("agent `a`") && error.to_string().contains("`hit` piles up"), "{error}");
        assert_within(
            1e-4,
            [error.time().unwrap().as_secs_f64()],
            [(4.0 / 9.81f64).sqrt() * (1.0 + restitution) / (1.0 - restitution)],
        );
    }
}

#[test]
fn a_condition_that_holds_only_briefly_is_found_in_a_long_cycle() {
    let exact: [f64; 5] = std::array::from_fn(|n| (libm::asin(0.999_999) + std::f64::consts::TAU * n as f64) / 10.0);
    for condition in ["sin(10 * t) > 0.999999", "t < 50 && !(sin(10 * t) <= 0.999999)"] {
        let times = hits(simulate("3", Equations::default().event("hit", condition, []), &[]), 5);
        assert_within(1e-9, times.try_into().unwrap(), exact);
    }
}

#[test]
fn outputs_have_their_true_courses_whatever_the_states_do() {
    let equations =
        Equations::default().output("square", "wave^2").output("wave", "sin(40 * t)").output("late", "t >= 0.7");
    let squared = at(&mut simulate("2", equations.clone(), &[Link::new("a.square", "sum.u")]), 2.0, ["sum.area"]);
    assert_within(1e-8, squared, [1.0 - libm::sin(160.0) / 160.0]);
    let switch = Link::new("a.late", "sum.u").map(Formula::parse("if(x, 1, 0)", &["x"]).unwrap());
    assert_within(1e-12, at(&mut simulate("2", equations, &[switch]), 2.0, ["sum.area"]), [1.3]);
}

#[test]
fn a_state_may_be_a_vector_and_follows_a_course_that_is_written() {
    let equations =
        Equations::default().state("p", [1.0, 0.0], "w * [-p.y, p.x]").state("w", 1.0, "0").output("y", "p.y");
    let mut simulation = simulate("1", equations, &[timed("a.w", "2 * t").during(window(0.0, 1.5))]);
    assert_within(1e-8, at(&mut simulation, 2.0, ["a.y", "a.w"]), [libm::sin(2.25 + 1.5), 3.0]);
}

#[test]
fn a_discrete_agent_samples_holds_and_moves_all_its_states_together() {
    let equations =
        Equations::default().input("u", 0.0).state("a", 0.0, "b").state("b", 1.0, "a + b").output("y", "a + u + dt");
    let mut graph = base_graph("0.25");
    graph.agent("d", Discrete::new(&equations, "0.5".parse().unwrap()));
    graph.link(timed("d.u", "100 * t"));
    let mut simulation = graph.build().unwrap();
    assert_eq!(
        [0.0, 0.25, 0.5, 0.75, 3.0, 3.25].map(|time| at(&mut simulation, time, ["d.y"])[0]),
        [0.5, 0.5, 51.5, 51.5, 308.5, 308.5]
    );
}

#[test]
fn mistakes_in_equations_are_refused_by_their_field() {
    let some = || Equations::default().input("u", 0.0);
    let cases = [
        (some().output("a", "b").output("b", "a + u"), "outputs.", "in a circle"),
        (some().state("x", 0.0, "uu"), "states.x.rate", "did you mean `u`"),
        (some().state("x", 0.0, "[u, u]"), "states.x.rate", "must give type real"),
        (some().state("x", true, "true"), "states.x.start", "a real, a vector, a matrix or a rotation"),
        (some().param("u", 1.0), "params.u", "used twice"),
        (some().event("e", "u", []), "events.e.when", "like `x < 0`"),
        (some().event("e", "u < 0", [("u", "1")]), "events.e.set.u", "no `u`"),
        (some().unit("v", "m"), "units.v", "no `v`"),
    ];
    for (equations, field, cause) in cases {
        let mut graph = base_graph("1");
        graph.agent("a", Ode::new(&equations, OdeSolver::default()));
        let error = graph.build().unwrap_err();
        let [finding] = error.findings() else { panic!("{error}") };
        assert!(finding.places()[0].field().starts_with(field) && finding.message().contains(cause), "{finding:?}");
    }
}

#[test]
fn a_checkpoint_brings_states_back_and_leaves_parameters_as_they_are() {
    let [mut first, mut second] = [1.0, 10.0].map(|gain| {
        let mut graph = base_graph("1");
        let sum = Equations::default().param("gain", gain).state("x", 0.0, "x + gain");
        graph.agent("sum", Discrete::new(&sum, "1".parse().unwrap()));
        graph.build().unwrap()
    });
    first.advance_to(seconds(2.0)).unwrap();
    second.restore(&second.read_checkpoint(&first.save().unwrap()).unwrap()).unwrap();
    assert_eq!(at(&mut second, 3.0, ["sum.x"]), [12.0]);
}
