//! Agents of any kind that expose their equations, as members of one system.

use spam_agents::{DoublePendulum, Equations, Keyframes, Nested, Ode, OdeSolver, Variable};
use spam_core::inspect::Reason;
use spam_core::{Agent, Clock, Declare, Events, Graph, Link, Outsider, Period, Simulation, Time, Value};

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct Cart {
    force: f64,
    friction: f64,
    x: f64,
    v: f64,
    goes_right: bool,
    power: f64,
    kicks: Events<f64>,
}

impl Agent for Cart {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("force", |cart| &mut cart.force).resets();
        d.input("kicks", |cart| &mut cart.kicks);
        d.state("x", |cart| &mut cart.x);
        d.state("v", |cart| &mut cart.v);
        d.output("power", |cart| &mut cart.power).follows(["force"]);
        let friction = |cart: &Self| if cart.goes_right { cart.friction } else { -cart.friction };
        d.rates(|cart| [&mut cart.x, &mut cart.v], move |cart, _| [cart.v, cart.force - friction(cart)])
            .switch(|cart| &mut cart.goes_right, |cart, _| cart.v)
            .outputs(|cart, _| {
                cart.power = cart.force * cart.v;
                Ok(())
            })
            .on_restart(|cart, _| {
                cart.v += cart.kicks.iter().map(|kick| kick.value).sum::<f64>();
                Ok(())
            });
        d.save_by_serde();
    }
}

use super::seconds;

/// A cart from `x = 1` on a spring of stiffness 4, which may be nested.
fn sprung(friction: f64, hertz: u32, is_nested: bool) -> Graph {
    let new = || Graph::new(Clock::new(Period::hertz(hertz)));
    let (mut graph, mut inner) = (new(), new());
    let spring = Ode::new(
        &Equations::default().input("x", 0.0).input("rest", 0.0).output("force", "4 * (rest - x)"),
        OdeSolver::default(),
    );
    graph.agent("cart", Cart { friction, x: 1.0, ..Cart::default() });
    let name = if is_nested {
        inner.agent("spring", spring);
        graph.agent("box", Nested::new(inner.build().unwrap(), Time::ZERO));
        "box.spring"
    } else {
        graph.agent("spring", spring);
        "spring"
    };
    graph.agent("rest", Variable::new(0.0));
    graph.link(Link::new("rest.value", format!("{name}.rest")));
    graph.link(Link::new("cart.x", format!("{name}.x")));
    graph.link(Link::new(format!("{name}.force"), "cart.force"));
    graph
}

fn each_form(friction: f64) -> impl Iterator<Item = Simulation> {
    [(1, false), (50, false), (4, true)]
        .into_iter()
        .map(move |(hertz, is_nested)| sprung(friction, hertz, is_nested).build().unwrap())
}

#[track_caller]
fn assert_is(simulation: &mut Simulation, name: &str, truth: f64) {
    let found: f64 = simulation.get(name).unwrap();
    assert!((found - truth).abs() < 1e-7, "`{name}` is {found} at {}, and should be {truth}", simulation.time());
}

#[test]
fn code_and_formulas_are_one_system_with_no_sub_cycles() {
    for mut simulation in each_form(0.0) {
        simulation.advance_to(seconds(3.0)).unwrap();
        assert_is(&mut simulation, "cart.x", libm::cos(6.0));
        assert_is(&mut simulation, "cart.power", 4.0 * libm::sin(12.0));
        let field = simulation.agent::<Cart>("cart").unwrap().x;
        assert_eq!(field, simulation.get::<f64>("cart.x").unwrap());
        assert_eq!(simulation.loop_work().count(), 0);
    }
}

#[test]
fn code_sticks_on_its_switch() {
    // Each half swing is 0.3 shorter, until the spring's 0.4 cannot beat the friction.
    for mut simulation in each_form(0.6) {
        simulation.advance_to(seconds(20.0)).unwrap();
        assert_is(&mut simulation, "cart.x", -0.1);
        assert_is(&mut simulation, "cart.v", 0.0);
        assert!(simulation.agent_work().all(|(_, work)| work.steps < 1500));
    }
}

#[test]
fn an_event_reaches_code_once_at_its_instant() {
    for mut simulation in each_form(0.0) {
        simulation.send(simulation.handle("cart.kicks").unwrap(), seconds(0.61), 2.0).unwrap();
        simulation.send(simulation.handle("cart.kicks").unwrap(), seconds(1.0), -4.0).unwrap();
        simulation.advance_to(seconds(3.0)).unwrap();
        assert_is(&mut simulation, "cart.x", libm::cos(6.0) + libm::sin(2.0 * 2.39) - 2.0 * libm::sin(4.0));
    }
}

#[test]
fn an_override_cuts_the_system_where_it_stands_and_says_so() {
    for mut simulation in each_form(0.0) {
        let force = simulation.handle::<f64>("cart.force").unwrap();
        simulation.advance_to(seconds(1.0)).unwrap();
        let explanation = simulation.explain(force).unwrap();
        assert_eq!(
            (explanation.reason, explanation.writers[0].value.clone()),
            (Reason::Written, Some(Value::Real(simulation.read(force).unwrap())))
        );
        simulation.write_as(&Outsider::Override, force, 0.0).unwrap();
        simulation.advance_to(seconds(2.0)).unwrap();
        assert_eq!(simulation.explain(force).unwrap().reason, Reason::Overridden);
        let (x, v) = (libm::cos(2.0) - 2.0 * libm::sin(2.0), -2.0 * libm::sin(2.0));
        assert_is(&mut simulation, "cart.x", x);
        simulation.release(&Outsider::Override, force).unwrap();
        simulation.advance_to(seconds(3.0)).unwrap();
        assert_is(&mut simulation, "cart.x", x * libm::cos(2.0) + v / 2.0 * libm::sin(2.0));
    }
}

#[test]
fn an_output_can_be_overridden_and_a_state_or_a_field_be_set() {
    let mut simulation = sprung(0.0, 10, false).build().unwrap();
    let [force, x] = ["spring.force", "cart.x"].map(|name| simulation.handle::<f64>(name).unwrap());
    simulation.write_as(&Outsider::Override, force, 2.0).unwrap();
    simulation.advance_to(seconds(1.0)).unwrap();
    assert_is(&mut simulation, "cart.x", 2.0);
    simulation.release(&Outsider::Override, force).unwrap();
    simulation.write(x, 3.0).unwrap();
    simulation.release(&Outsider::Application, x).unwrap();
    simulation.agent_mut::<Cart>("cart").unwrap().v = 0.0;
    assert_is(&mut simulation, "spring.force", -12.0);
    simulation.advance_to(seconds(2.0)).unwrap();
    assert_is(&mut simulation, "cart.x", 3.0 * libm::cos(2.0));
}

/// Moves the place of rest in each second up to the sixth, and gives the bits of the last state.
fn finish(simulation: &mut Simulation) -> [u64; 2] {
    for second in (1..6).filter(|&second| seconds(second.into()) > simulation.time()).collect::<Vec<u8>>() {
        simulation.advance_to(seconds(second.into())).unwrap();
        simulation.write(simulation.handle("rest.value").unwrap(), f64::from(second % 2)).unwrap();
    }
    simulation.advance_to(seconds(6.0)).unwrap();
    ["cart.x", "cart.v"].map(|name| simulation.get::<f64>(name).unwrap().to_bits())
}

#[test]
fn rewinding_saving_and_watching_change_no_bit() {
    for is_nested in [false, true] {
        let new = || sprung(0.6, 8, is_nested).build().unwrap();
        let (unbroken, mut simulation) = (finish(&mut new()), new());
        simulation.watch_steps("cart").unwrap();
        simulation.advance_to(seconds(0.625)).unwrap();
        let (snapshot, checkpoint) = (simulation.snapshot().unwrap(), simulation.save().unwrap());
        assert_eq!(finish(&mut simulation), unbroken);
        simulation.restore(&snapshot).unwrap();
        assert_eq!(finish(&mut simulation), unbroken);
        let mut other = new();
        other.restore(&other.read_checkpoint(&checkpoint).unwrap()).unwrap();
        assert_eq!(finish(&mut other), unbroken);
    }
}

#[test]
fn the_cycle_s_length_changes_no_bit_of_a_system_that_imports_nothing_but_curves() {
    let last = |hertz| {
        let mut graph = Graph::new(Clock::new(Period::hertz(hertz)));
        graph.agent("p", DoublePendulum::default().angles([2.0, 2.5]));
        graph.agent(
            "motor",
            Ode::new(
                &Equations::default().input("u", 0.0).input("w", 0.0).state(
                    "torque",
                    0.0,
                    "50 * (u - 0.1 * w - torque)",
                ),
                OdeSolver::default(),
            ),
        );
        graph.agent("keys", Keyframes::new([(seconds(0.3), 0.0), (seconds(1.7), 5.0)]));
        [("keys.value", "motor.u"), ("p.velocity1", "motor.w"), ("motor.torque", "p.torque1")]
            .into_iter()
            .for_each(|(from, to)| _ = graph.link(Link::new(from, to)));
        let mut simulation = graph.build().unwrap();
        simulation.advance_to(seconds(3.0)).unwrap();
        simulation.get::<[f64; 4]>("p.state").unwrap()
    };
    assert_eq!([last(7), last(1000)], [last(1); 2]);
}

#[test]
fn a_replay_of_another_reader_of_its_variable_leaves_a_system_alone() {
    let new = || {
        let mut graph = sprung(0.0, 8, false);
        graph
            .agent("other", Ode::new(&Equations::default().input("u", 0.0).state("x", 0.0, "u"), OdeSolver::default()));
        graph.link(Link::new("rest.value", "other.u"));
        graph.build().unwrap()
    };
    let (unbroken, mut simulation) = (finish(&mut new()), new());
    let snapshot = simulation.snapshot().unwrap();
    simulation.advance_to(seconds(0.5)).unwrap();
    simulation.replay(&snapshot, &simulation.subset(["other"]).unwrap()).unwrap();
    assert_eq!(finish(&mut simulation), unbroken);
}
