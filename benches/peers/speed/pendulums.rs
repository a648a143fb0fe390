//! The chaotic double pendulum: one beside a bare solver, and many on two threads.

use std::time::Instant;

use ode_solvers::dop_shared::OutputType;
use ode_solvers::{Dop853, System, Vector4};
use spam_agents::DoublePendulum;
use spam_core::{Clock, Graph, Period, Simulation, Time};

use crate::measure::{Contender, Outcome, Target, cycling, race, row, timed};
use crate::rings::in_rust;

const ANGLES: [f64; 2] = [2.0, 2.5];

/// The angles and then the velocities at 5 s, from a Taylor series in 40 digits.
const TRUTH: [f64; 4] =
    [8.191_078_459_414_503, 0.015_016_920_586_249_179, 2.561_275_215_857_095_5, 5.931_712_937_022_135];

/// Unit masses on unit arms.
struct Bare;

impl System<f64, Vector4<f64>> for Bare {
    fn system(&self, _: f64, y: &Vector4<f64>, rate: &mut Vector4<f64>) {
        let (sine, cosine) = libm::sincos(y[0] - y[1]);
        let upper = -sine * y[3] * y[3] - 2.0 * 9.81 * libm::sin(y[0]);
        let lower = sine * y[2] * y[2] - 9.81 * libm::sin(y[1]);
        let determinant = 2.0 - cosine * cosine;
        *rate = Vector4::new(
            y[2],
            y[3],
            (upper - cosine * lower) / determinant,
            (2.0 * lower - cosine * upper) / determinant,
        );
    }
}

/// With the solver's own defaults, and no dense output.
fn bare(tolerance: f64) -> Outcome<[f64; 4]> {
    let (first, most) = (Vector4::new(ANGLES[0], ANGLES[1], 0.0, 0.0), 100_000);
    let mut solver = Dop853::from_param(
        Bare,
        0.0,
        5.0,
        5.0,
        first,
        tolerance,
        tolerance,
        0.9,
        0.0,
        0.333,
        6.0,
        5.0,
        0.0,
        most,
        most,
        OutputType::Sparse,
    );
    solver.integrate()?;
    Ok((*solver.y_out().last().ok_or("it took no step")?).into())
}

fn pendulums(count: usize, hertz: u32, tolerance: f64) -> Outcome<Simulation> {
    let mut graph = Graph::new(Clock::new(Period::hertz(hertz)));
    for index in 0..count {
        let angles = ANGLES.map(|angle| angle + 0.01 * index as f64);
        graph.agent(format!("p{index}"), DoublePendulum::default().angles(angles).tolerance(tolerance));
    }
    let mut simulation = graph.build()?;
    simulation.settle()?;
    Ok(simulation)
}

fn swing(mut simulation: Simulation) -> Outcome<[f64; 4]> {
    simulation.advance_to(Time::from_secs(5))?;
    Ok(simulation.get("p0.state")?)
}

/// The loosest of eight tolerances to a decade at which the error is within 1e-10, and at the next three too.
fn loosest(solve: impl Fn(f64) -> Outcome<[f64; 4]>) -> Outcome<f64> {
    let tolerances: Vec<_> = (72..120).map(|it| libm::pow(10.0, -f64::from(it) / 8.0)).collect();
    let is_close =
        |&it: &f64| solve(it).is_ok_and(|state| state.iter().zip(TRUTH).all(|(a, b)| (a - b).abs() <= 1e-10));
    Ok(tolerances.windows(4).find(|four| four.iter().all(is_close)).ok_or("no tolerance is tight enough")?[0])
}

/// The graph is built before the clock starts.
pub fn accuracy() -> Outcome {
    const ROUNDS: usize = 2000;
    let theirs = loosest(bare)?;
    for hertz in [1, 60] {
        let own = loosest(|tolerance| swing(pendulums(1, hertz, tolerance)?))?;
        let mut built = (0..ROUNDS).map(|_| pendulums(1, hertz, own)).collect::<Outcome<Vec<_>>>()?;
        let alone = Box::new(|| timed(|| Ok(bare(theirs)?.into())));
        let through_graph = Box::new(|| timed(|| Ok(swing(built.pop().expect("there is one for each round"))?.into())));
        let [peer, own] = race(ROUNDS, 2e-10, [alone, through_graph])?.map(|it| it * 1e6);
        let work = format!("The pendulum to 1e-10, in cycles of 1/{hertz} s").replace("1/1 ", "1 ");
        row(&work, format!("{own:.0} µs, against {peer:.0}"), (own / peer, "times Dop853"), Target::AtMost(1.5));
    }
    Ok(())
}

fn on_two_threads(mut simulation: Simulation) -> Outcome<Simulation> {
    let origin = Instant::now();
    simulation.set_threads(2, move || origin.elapsed())?;
    Ok(simulation)
}

/// The most that this machine gives: two simulations of half the size, which never wait for each other.
fn ceiling() -> Outcome<f64> {
    let halves = || Ok::<_, Box<dyn std::error::Error>>([pendulums(32, 1, 1e-11)?, pendulums(32, 1, 1e-11)?]);
    let go = |half: &mut Simulation| {
        half.advance_to(half.time() + Time::from_secs(2))?;
        half.get::<f64>("p31.angle2")
    };
    let ([this, that], [one, other]) = (&mut halves()?, &mut halves()?);
    let in_turn: Contender<'_> = Box::new(|| timed(|| Ok(vec![go(this)?, go(that)?])));
    let side_by_side = Box::new(|| {
        timed(|| {
            let ended =
                std::thread::scope(|scope| [scope.spawn(|| go(one)), scope.spawn(|| go(other))].map(|it| it.join()));
            ended.into_iter().map(|it| Ok(it.map_err(|_| "a thread has panicked")??)).collect()
        })
    });
    race(60, 0.0, [in_turn, side_by_side]).map(|[one, two]| one / two)
}

pub fn threads() -> Outcome {
    row(
        "Two separate simulations on two threads",
        String::new(),
        (ceiling()?, "times as fast as on one"),
        Target::None,
    );
    let compare = |work: &str, make: &dyn Fn() -> Outcome<Simulation>, cycles, actuators, target| {
        let mut pair = [make()?, on_two_threads(make()?)?];
        let pair = pair.each_mut().map(|simulation| cycling(simulation, cycles, actuators));
        let [one, two] = race(60, 0.0, pair)?.map(|time| 1e6 * time / cycles as f64);
        row(work, format!("{two:.1} µs a cycle, against {one:.1}"), (one / two, "times as fast as on one"), target);
        Ok(())
    };
    for (hertz, step) in [(1, "1 s"), (60, "1/60 s")] {
        let work = format!("64 pendulums on two threads, in cycles of {step}");
        compare(&work, &|| pendulums(64, hertz, 1e-11), 2 * hertz as usize, ("p*.state", 64), Target::AtLeast(1.7))?;
    }
    // Two runs of the same code differ by a few percent.
    [10, 1000, 100_000].into_iter().try_for_each(|size| {
        compare(
            &format!("A ring of {size} on two threads"),
            &|| in_rust(size),
            (200_000 / size).max(16),
            ("a*.x", size),
            Target::AtLeast(0.95),
        )
    })
}
