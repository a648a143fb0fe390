//! Seeded noise.

use super::*;

fn noisy(agents: &str, recorded: &[&str]) -> Folder {
    Folder::with(scene(agents, &[], recorded).replace("step: 0.5", "step: 0.5, record_every: 0.001"))
}

fn mean(values: impl Iterator<Item = f64> + Clone) -> f64 {
    values.clone().sum::<f64>() / values.count() as f64
}

#[test]
fn noise_has_its_mean_and_deviation_and_no_correlation() {
    let agents = r#""a": Noise(step: 0.001, mean: 3, deviation: 2), "b": Noise(step: 0.001, distribution: Uniform),
        "c": Ode(outputs: {"y": "normal(1000 * t)", "z": "sqrt(12) * (random(1000 * t) - 0.5)"}),
        "d": Discrete(step: 0.001, outputs: {"y": "normal()", "z": "normal()"})"#;
    let mut rows = quiet_rows(run_in(&noisy(agents, &["a.value", "b.y", "c.y", "c.z", "d.y", "d.z"]), &[]));
    rows.iter_mut().for_each(|row| row[1] = (row[1] - 3.0) / 2.0);
    // Four standard errors of 4,000 samples.
    for (own, kurtosis) in [(1, 3.0), (2, 1.8), (3, 3.0), (4, 1.8), (5, 3.0), (6, 3.0)] {
        assert_near(&[mean(rows.iter().map(|row| row[own]))], &[0.0], 0.064);
        assert_near(&[mean(rows.iter().map(|row| libm::pow(row[own], 4.0)))], &[kurtosis], 0.62);
        assert_near(&[mean(rows.windows(2).map(|two| two[0][own] * two[1][own]))], &[0.0], 0.064);
        for other in 1..=own {
            assert_near(&[mean(rows.iter().map(|row| row[own] * row[other]))], &[f64::from(own == other)], 0.09);
        }
    }
}

#[test]
fn noise_depends_on_the_seed_and_on_no_cycle_save_or_other_agent() {
    let agents = r#""a": Noise(step: 0.07), "b": Noise(step: 0.07, curve: Smooth), "c": Ode(outputs: {"y": "noise(3 * t)"}),
        "d": Discrete(step: 0.07, states: {"y": (start: "random()", next: "y + normal()")})"#;
    let folder = noisy(agents, &["a.value", "b.value", "c.y", "d.y"]);
    let rows = quiet_rows(run_in(&folder, &[]));
    for change in ["clock.step=0.013", "clock.step=4", "one=Noise(step: 0.07)"] {
        assert_near(&quiet_rows(run_in(&folder, &[change])).concat(), &rows.concat(), 1e-11);
    }
    folder.call("run", &["--set", "clock.stop=1.5", "--save", "early.spam"]).succeeded();
    assert_eq!(folder.call("run", &["--resume", "early.spam"]).rows(), rows[1500..]);
    let reseeded = quiet_rows(run_in(&folder, &["seed=1"]));
    assert!((1..=4).all(|column| reseeded[2000][column] != rows[2000][column]));
}

#[test]
fn a_key_that_rounding_leaves_short_of_a_whole_number_reaches_it() {
    let agent = r#""a": Discrete(step: 0.01, states: {"k": (start: -200, next: "k + 1")}, outputs: {"y": "normal(100 * t) - normal(k)"})"#;
    let rows = quiet_rows(run_in(&noisy(agent, &["a.y"]), &["clock.start=-2"]));
    assert!(rows.len() > 5000 && rows.iter().all(|row| row[1] == 0.0));
}

#[test]
fn the_values_of_a_seed_never_change() {
    let rows = quiet_rows(run_in(&noisy(r#""a": Noise(step: 1)"#, &["a.value"]), &["seed=7"]));
    assert_eq!([rows[0][1], rows[1000][1]], [0.40745318722334395, 0.504913785625623]);
}

#[test]
fn smooth_noise_has_no_corner_and_stays_within_one() {
    let values = column(&quiet_rows(run_in(&noisy(r#""a": Ode(outputs: {"y": "noise(10 * t)"})"#, &["a.y"]), &[])), 1);
    assert!(values.iter().all(|it| it.abs() <= 1.0) && values.iter().any(|it| it.abs() > 0.5));
    // The second derivative of such a spline is 4 at most.
    assert!(values.windows(3).all(|it| (it[0] - 2.0 * it[1] + it[2]).abs() <= 4.0 * 0.01 * 0.01));
}

#[test]
fn an_integrator_sums_each_value_of_the_noise() {
    let agents = r#""n": Noise(step: 0.01), "sum": TransferFunction(numerator: [1], denominator: [1, 0])"#;
    let rows = quiet_rows(run(&scene(agents, &[("n.y", "sum.u")], &["n.y", "sum.y"]), &["clock.record_every=0.01"]));
    assert_near(&rows[400][2..], &[rows[..400].iter().map(|row| 0.01 * row[1]).sum()], 1e-12);
}

#[test]
fn a_random_number_with_no_key_is_refused_where_it_would_be_drawn_at_every_instant() {
    assert_one_error(&scene(r#""a": Ode(states: {"x": (rate: "normal()")})"#, &[], &[]), &["`random(100 * t)`"]);
}
