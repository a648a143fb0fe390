//! A link's delay, sampling, patterns and units.

use spam_core::*;

use crate::fixtures::*;

#[test]
fn a_delay_gives_the_course_earlier_with_its_jumps_and_the_first_value_before_the_start() {
    for cycle in [2000, 300, 70] {
        let mut graph = graph_with_cycle(cycle);
        graph.agent("v", var(0.0));
        graph.agent("sum", Simpson::default());
        graph.link(link("t.x", "v.x", "1 + x^2").during(window(0, 1000)));
        graph.link(link("t.x", "v.x", "5").during(window(1000, 9000)));
        graph.link(Link::new("v.x", "sum.u").delay(ms(300)));
        assert_near(&[value_at(graph, "sum.x", 2000)], &[0.3 + 4.0 / 3.0 + 0.7 * 5.0]);
    }
}

#[test]
fn sampling_keeps_its_grid_and_comes_after_the_delay_and_before_the_map() {
    for cycle in [1000, 250, 30] {
        let mut graph = graph_with_cycle(cycle);
        graph.agent("sum", Simpson::default());
        graph.link(link("t.x", "sum.u", "x + t").delay(ms(100)).every(every(400)).during(window(500, 9000)));
        assert_near(&[value_at(graph, "sum.x", 1000)], &[0.3 * 0.3 + 0.2 * 0.7 + 0.375]);
    }
}

#[test]
fn a_delay_of_a_cycle_breaks_a_loop_and_a_shorter_one_does_not() {
    let build = |delay| {
        let mut graph = graph_with_cycle(100);
        graph.agent("v", var(0.0));
        graph.link(link("v.x", "v.x", "x + 1").delay(ms(delay)));
        graph.build().unwrap()
    };
    assert_eq!([build(100).loops().len(), build(99).loops().len()], [0, 1]);
    assert_eq!(rows(&mut build(200), "v.x", 4), [1.0, 1.0, 2.0, 2.0, 3.0]);
}

#[test]
fn events_are_delayed_and_none_is_lost() {
    for delay in [30, 250] {
        let (mut graph, got) = (graph_with_cycle(100), Log::default());
        graph.agent("a", Relay::default());
        graph.agent("b", Relay { got: Some(got.clone()), ..Relay::default() });
        graph.link(Link::new("a.out", "b.in").delay(ms(delay)));
        let mut simulation = graph.build().unwrap();
        [10, 90].into_iter().for_each(|time| simulation.send(simulation.handle("a.in").unwrap(), ms(time), 0).unwrap());
        simulation.advance_to(ms(1000)).unwrap();
        assert_eq!(got.take(), [10, 90].map(|time| (ms(time + delay), ms(time + delay), 1)));
    }
}

#[test]
fn a_long_delay_costs_no_more_memory_as_the_run_goes_on() {
    let mut graph = graph_with_cycle(10);
    graph.agent("v", var(0.0));
    graph.link(link("t.x", "v.x", "sin(x)").delay(ms(500)));
    let mut simulation = graph.build().unwrap();
    simulation.advance_to(ms(5000)).unwrap();
    assert_eq!(allocation_counter::measure(|| simulation.advance_to(ms(50_000)).unwrap()).count_total, 0);
}

#[test]
fn a_delay_keeps_a_value_that_stays_once_and_still_gives_each_change_on_time() {
    let run = |delay: i64| {
        let mut graph = graph_with_cycle(10);
        graph.agent("early", var(1.0));
        graph.agent("late", var(0.0));
        graph.link(Link::new("early.x", "late.x").delay(ms(delay)));
        let mut simulation = graph.build().unwrap();
        let (early, writes) =
            (simulation.handle("early.x").unwrap(), [(0, 1.0), (3000, 0.0), (3010, -0.0), (4000, 2.0)]);
        for now in (0..10_000).step_by(10) {
            for &(_, value) in writes.iter().filter(|&&(time, _)| time == now) {
                simulation.write::<f64>(early, value).unwrap();
            }
            let &(_, expected) = writes.iter().rfind(|&&(time, _)| time <= (now - delay).max(0)).unwrap();
            assert_eq!(simulation.get::<f64>("late.x").unwrap().to_bits(), expected.to_bits(), "at {now} ms");
            simulation.cycle().unwrap();
        }
        simulation.save().unwrap().len()
    };
    let (short, long) = (run(25), run(5005));
    assert!(long < 2 * short, "{long} bytes against {short}");
}

struct Rig(&'static [(&'static str, f64, &'static str)]);

impl Agent for Rig {
    fn declare(&self, d: &mut Declare<Self>) {
        self.0.iter().for_each(|&(joint, value, unit)| _ = d.variable(joint, value).unit(unit));
        d.stateless();
    }
}

fn rigs(link: Link) -> Result<Vec<f64>, BuildError> {
    let mut graph = graph_with_cycle(100);
    graph.agent("a", Rig(&[("left.knee", 180.0, "deg"), ("left.hip", 2.0, ""), ("tail", 3.0, "kg")]));
    graph.agent("b", Rig(&[("right.hip", 0.0, "m"), ("right.knee", 0.0, "rad"), ("tail", 0.0, "s")]));
    graph.link(link);
    graph.record("b.*");
    let mut simulation = graph.build()?;
    Ok(simulation
        .recorded()
        .collect::<Vec<_>>()
        .into_iter()
        .map(|handle| simulation.read(handle).unwrap().get().unwrap())
        .collect())
}

#[test]
fn one_link_joins_two_rigs_joint_by_joint_and_converts_units() {
    assert_eq!(rigs(Link::new("a.left.*", "b.right.*")).unwrap(), [2.0, std::f64::consts::PI, 0.0]);
    assert_eq!(rigs(Link::new("a.left.hip", "b.*")).unwrap(), [2.0; 3]);
    assert_eq!(rigs(link("a.tail", "b.tail", "2 * x")).unwrap(), [0.0, 0.0, 6.0]);
    assert_says(rigs(Link::new("a.*", "b.*")).unwrap_err(), &["`a.tail` is in kg", "dimensions differ"]);
    assert_says(rigs(Link::new("a.left.*", "b.left.*")).unwrap_err(), &["match no actuator"]);
}

#[test]
fn units_convert_by_their_definitions() {
    let cases = [
        (212.0, "°F", "K", 373.15),
        (-40.0, "degC", "°F", -40.0),
        (300.0, "K", "°C", 26.85),
        (9.0, "°F/s", "K/min", 300.0),
        (5.0, "mK", "K", 0.005),
        (36.0, "km/h", "m/s", 10.0),
        (60.0, "rpm", "deg/s", 360.0),
        (2.0, "kN*m/s", "kW", 2.0),
        (1.0, "kWh", "MJ", 3.6),
        (1.0, "kg.m2", "g cm^2", 1e7),
        (1.0, "W/(m²·K)", "mW*cm^-2/K", 0.1),
        (1.0, "bar", "psi", 14.503_773_773_020_92),
        (6.0, "L/min", "m^3/h", 0.36),
        (50.0, "%", "1", 0.5),
    ];
    for (number, from, to, expected) in cases {
        assert_near(&[Conversion::between(from, to).expect(from).convert(number) / expected], &[1.0]);
    }
    for (from, to) in [("m", "s"), ("N*m", "W"), ("furlong", "m"), ("m^", "m"), ("(m", "m"), ("kkg", "kg"), ("", "m")] {
        assert!(Conversion::between(from, to).is_err(), "{from}");
    }
}
