//! Many agents of one type, which a direct block steps in bundles.

use spam_core::*;

use crate::fixtures::*;

const SIZE: usize = 75;

/// What a unit does in its third step.
#[derive(Clone, Copy, PartialEq)]
enum Mishap {
    None,
    Warns,
    EndsRun,
    Fails,
    Panics,
    Overflows,
}

/// `x` moves towards `u - w`. If `is_crossed`, the inputs of those names have each other's fields.
struct Unit {
    u: f64,
    w: Port<f64>,
    x: f64,
    is_crossed: bool,
    mishap: Mishap,
}

impl Agent for Unit {
    fn declare(&self, d: &mut Declare<Self>) {
        if self.is_crossed {
            d.input("u", |unit| &mut unit.w.value);
            d.input("w", |unit| &mut unit.u);
        } else {
            d.input("u", |unit| &mut unit.u);
            d.input("w", |unit| &mut unit.w);
        }
        d.output("x", |unit| &mut unit.x);
        d.even_step();
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let w = if self.is_crossed { self.w.value } else { step.read(&self.w, step.start())? };
        self.x += step.seconds() * (self.u - w - self.x);
        match if step.start() == ms(200) { self.mishap } else { Mishap::None } {
            Mishap::None => {}
            Mishap::Warns => step.warn("take care"),
            Mishap::EndsRun => step.end_run(),
            Mishap::Fails => return Err(AgentError::new("it gave up")),
            Mishap::Panics => panic!("it gave up"),
            Mishap::Overflows => self.x = f64::INFINITY,
        }
        Ok(())
    }
}

fn is_crossed(index: usize) -> bool {
    (20..37).contains(&index)
}

/// Each unit reads the two before it. Their names do not sort in that order.
fn ring(odd_one: usize, mishap: Mishap) -> Simulation {
    let mut graph = Graph::new(Clock::new(every(100)));
    for index in 0..SIZE {
        let mishap = if index == odd_one { mishap } else { Mishap::None };
        let unit =
            Unit { u: 0.0, w: Port::new(0.0), x: (index * index % 11) as f64, is_crossed: is_crossed(index), mishap };
        graph.agent(format!("a{index}"), unit);
        graph.link(Link::new(format!("a{}.x", (index + SIZE - 1) % SIZE), format!("a{index}.u")));
        graph.link(Link::new(format!("a{}.x", (index + SIZE - 2) % SIZE), format!("a{index}.w")));
    }
    graph.build().unwrap()
}

#[track_caller]
fn assert_follows_plain_loop(simulation: &mut Simulation, steps: usize) {
    let mut x: Vec<_> = (0..SIZE).map(|index| (index * index % 11) as f64).collect();
    for _ in 0..steps {
        let next = |index: usize| {
            let (u, w) = (x[(index + SIZE - 1) % SIZE], x[(index + SIZE - 2) % SIZE]);
            x[index] + 0.1 * (if is_crossed(index) { w - u } else { u - w } - x[index])
        };
        x = (0..SIZE).map(next).collect();
    }
    let got: Vec<f64> = (0..SIZE).map(|index| simulation.get(&format!("a{index}.x")).unwrap()).collect();
    assert_eq!(got, x);
}

#[test]
fn each_has_its_own_fields_and_values() {
    let mut simulation = ring(0, Mishap::None);
    simulation.advance_to(ms(2000)).unwrap();
    assert_follows_plain_loop(&mut simulation, 20);
}

#[test]
fn an_irregular_step_of_any_of_them_leaves_each_stepped_once() {
    for odd_one in 0..SIZE {
        let mut simulation = ring(odd_one, Mishap::Warns);
        simulation.advance_to(ms(600)).unwrap();
        assert_follows_plain_loop(&mut simulation, 6);
        let warnings: Vec<_> = simulation.take_warnings().collect();
        assert_eq!(warnings.len(), 1);
        assert_says(&warnings[0], &[&format!("`a{odd_one}`"), "take care"]);

        let mut simulation = ring(odd_one, Mishap::EndsRun);
        simulation.advance_to(ms(600)).unwrap();
        assert_follows_plain_loop(&mut simulation, 3);
    }
}

#[test]
fn the_one_that_fails_is_named() {
    for odd_one in (0..SIZE).step_by(4) {
        for (mishap, cause) in [(Mishap::Fails, "gave up"), (Mishap::Panics, "gave up"), (Mishap::Overflows, "`x`")] {
            let failure = ring(odd_one, mishap).advance_to(ms(600)).unwrap_err();
            assert_says(failure, &[&format!("`a{odd_one}`"), cause]);
        }
    }
}
