//! Seeded random linear models, cut into agents, against a plain integration of the whole.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;

const SEEDS: u64 = 64;
const STOP: usize = 2;

/// The plain integration's steps in a second. Each delay and period is a whole number of them.
const RATE: usize = 20_000;

/// How a state reaches the sum that drives another. Times are in milliseconds.
#[derive(Clone, Copy)]
enum Route {
    Link,
    /// A map adds this constant.
    Map(f64),
    Variable,
    /// A delayed link reads a variable.
    Delay(usize),
    /// A `Discrete` with a state of its own samples a variable, through a link with this delay.
    Sampled {
        period: usize,
        delay: usize,
    },
}

struct Term {
    from: usize,
    to: usize,
    gain: f64,
    route: Route,
}

/// `x' = u - decay * x`, where `u` is the sum of its terms.
struct State {
    start: f64,
    decay: f64,
    /// Whether it is in the inner scene, if the model is nested.
    is_inner: bool,
}

struct Model {
    states: Vec<State>,
    terms: Vec<Term>,
    cycle: f64,
    inner_cycle: f64,
}

/// The fields of a scene.
#[derive(Default)]
struct Parts {
    agents: String,
    links: String,
    stewards: String,
}

impl Parts {
    fn scene(&self, fields: &str) -> String {
        let Self { agents, links, stewards } = self;
        format!("Scene({fields},\nagents: {{\n{agents}}},\nlinks: [\n{links}],\nstewards: {{{stewards}}})\n")
    }

    fn link(&mut self, from: &str, to: &str, settings: &str) {
        self.links += &format!("(from: \"{from}\", to: \"{to}\", {settings}),\n");
    }

    /// Adds a term's agents and links, between these actuators.
    fn term(&mut self, number: usize, &Term { gain, route, .. }: &Term, from: &str, to: &str) {
        let (variable, weight) = (format!("v{number}.value"), format!("weight: {gain}"));
        if !matches!(route, Route::Link | Route::Map(_)) {
            self.agents += &format!("\"v{number}\": Variable(),\n");
            self.link(from, &variable, "");
        }
        match route {
            Route::Link => self.link(from, to, &weight),
            Route::Map(constant) => self.link(from, to, &format!("map: \"{constant} + x * ({gain})\"")),
            Route::Variable => self.link(&variable, to, &weight),
            Route::Delay(delay) => self.link(&variable, to, &format!("{weight}, delay: \"{delay} ms\"")),
            Route::Sampled { period, delay } => {
                let equations = r#"inputs: {"u": 0}, states: {"s": (next: "s / 2 + u / 4")}, outputs: {"y": "u - s"}"#;
                self.agents += &format!("\"c{number}\": Discrete(step: \"{period} ms\", {equations}),\n");
                self.link(&variable, &format!("c{number}.u"), &format!("delay: \"{delay} ms\""));
                self.link(&format!("c{number}.y"), to, &weight);
            }
        }
    }
}

impl Model {
    /// A ring through all states, and some further terms.
    fn random(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let size = rng.usize(2..5);
        // The first state is outside and the second inside, so the ring crosses into a nested scene.
        let state = |index| State {
            start: 2.0 * rng.f64() - 1.0,
            decay: rng.f64(),
            is_inner: index == 1 || index > 1 && rng.bool(),
        };
        let states = (0..size).map(state).collect();
        let further = rng.usize(..3);
        let term = |index| {
            let (from, to) =
                if index < size { (index, (index + 1) % size) } else { (rng.usize(..size), rng.usize(..size)) };
            let (delay, period) = (rng.choice([40, 130, 250, 610]).unwrap(), rng.choice([70, 100, 330]).unwrap());
            let route = match rng.u8(..6) {
                0 => Route::Link,
                1 => Route::Map(rng.f64()),
                2 => Route::Variable,
                3 => Route::Delay(delay),
                4 => Route::Sampled { period, delay: 0 },
                _ => Route::Sampled { period, delay },
            };
            Term { from, to, gain: 3.0 * rng.f64() - 2.0, route }
        };
        let terms = (0..size + further).map(term).collect();
        let (cycle, inner_cycle) = (rng.choice([0.05, 0.25, 1.0, 2.0]).unwrap(), rng.choice([0.1, 0.45, 3.0]).unwrap());
        Self { states, terms, cycle, inner_cycle }
    }

    /// The states after each of Heun's steps.
    fn integrate(&self) -> Vec<Vec<f64>> {
        let mut course: Vec<Vec<f64>> = vec![self.states.iter().map(|state| state.start).collect()];
        let (mut held, mut memories) = (vec![0.0; self.terms.len()], vec![0.0; self.terms.len()]);
        let (h, steps) = (1.0 / RATE as f64, |milliseconds: usize| milliseconds * RATE / 1000);
        for step in 0..STOP * RATE {
            let past = |step: usize, delay: usize, state: usize| course[step.saturating_sub(steps(delay))][state];
            for (index, term) in self.terms.iter().enumerate() {
                if let Route::Sampled { period, delay } = term.route
                    && step % steps(period) == 0
                {
                    let u = past(step, delay, term.from);
                    (held[index], memories[index]) = (u - memories[index], memories[index] / 2.0 + u / 4.0);
                }
            }
            let rates = |step: usize, x: &[f64]| {
                let mut rates: Vec<_> = self.states.iter().zip(x).map(|(state, x)| -state.decay * x).collect();
                for (term, held) in self.terms.iter().zip(&held) {
                    rates[term.to] += match term.route {
                        Route::Link | Route::Variable => term.gain * x[term.from],
                        Route::Map(constant) => constant + term.gain * x[term.from],
                        Route::Delay(delay) => term.gain * past(step, delay, term.from),
                        Route::Sampled { .. } => term.gain * held,
                    };
                }
                rates
            };
            let along = |x: &[f64], rates: &[f64], h: f64| {
                x.iter().zip(rates).map(|(x, rate)| x + h * rate).collect::<Vec<_>>()
            };
            let first = rates(step, &course[step]);
            let second = rates(step + 1, &along(&course[step], &first, h));
            course.push(along(&along(&course[step], &first, h / 2.0), &second, h / 2.0));
        }
        course
    }

    fn folder(&self, nests: bool) -> Folder {
        let [mut outer, mut inner] = [(); 2].map(|()| Parts::default());
        let is_inner = |index: usize| nests && self.states[index].is_inner;
        let from_outside = |index: usize| format!("{}a{index}", if is_inner(index) { "inner." } else { "" });
        for (index, State { start, decay, .. }) in self.states.iter().enumerate() {
            let parts = if is_inner(index) { &mut inner } else { &mut outer };
            let state = format!(r#""x": (start: {start}, rate: "u - {decay} * x")"#);
            parts.agents += &format!("\"a{index}\": Ode(inputs: {{\"u\": 0}}, states: {{{state}}}),\n");
            parts.stewards += &format!("\"a{index}.u\": (resolve: Sum), ");
        }
        for (number, term @ &Term { from, to, .. }) in self.terms.iter().enumerate() {
            if is_inner(from) && is_inner(to) {
                inner.term(number, term, &format!("a{from}.x"), &format!("a{to}.u"));
            } else {
                outer.term(number, term, &format!("{}.x", from_outside(from)), &format!("{}.u", from_outside(to)));
            }
        }
        if nests {
            outer.agents += "\"inner\": Scene(file: \"inner.ron\"),\n";
        }
        let record: Vec<_> = (0..self.states.len()).map(|index| format!("{}.x", from_outside(index))).collect();
        let folder =
            Folder::with(outer.scene(&format!("clock: (stop: {STOP}, step: {}), record: {record:?}", self.cycle)));
        folder.write("inner.ron", inner.scene(&format!("clock: (step: {})", self.inner_cycle)));
        folder
    }
}

fn assert_undivided(nests: bool) {
    for seed in 0..SEEDS {
        let model = Model::random(seed);
        let (course, folder) = (model.integrate(), model.folder(nests));
        let outcome = run_in(&folder, &[]);
        let is_right = |row: &Vec<f64>| {
            let expected = &course[(row[0] * RATE as f64).round() as usize];
            row[1..].iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-6 * (1.0 + b.abs()))
        };
        let rows = outcome.rows();
        assert!(
            outcome.err.is_empty() && rows.last().is_some_and(|row| row[0] == STOP as f64) && rows.iter().all(is_right),
            "seed {seed} should end with {:?}:\n{}{}{}{}",
            course[STOP * RATE],
            folder.read("scene.ron"),
            if nests { folder.read("inner.ron") } else { String::new() },
            outcome.err,
            outcome.out,
        );
    }
}

#[test]
fn a_random_linear_scene_gives_the_undivided_answer() {
    assert_undivided(false);
}

#[test]
fn so_does_one_that_is_cut_across_a_nested_scene() {
    assert_undivided(true);
}

#[test]
fn the_random_models_have_each_route_outside_inside_and_across() {
    let mut seen = BTreeSet::new();
    for model in (0..SEEDS).map(Model::random) {
        for term in &model.terms {
            let route = match term.route {
                Route::Link => "link",
                Route::Map(_) => "map",
                Route::Variable => "variable",
                Route::Delay(delay) if (delay as f64) < 1e3 * model.cycle => "short delay",
                Route::Delay(_) => "long delay",
                Route::Sampled { delay: 0, .. } => "sampled",
                Route::Sampled { .. } => "delayed and sampled",
            };
            seen.insert((route, [term.from, term.to].into_iter().filter(|&end| model.states[end].is_inner).count()));
        }
    }
    assert_eq!(seen.len(), 7 * 3, "{seen:?}");
}
