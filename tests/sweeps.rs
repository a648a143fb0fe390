//! `spam sweep`, and scenes that are changed and written again.

use spam_gurn::{Registry, Scene};

use crate::harness::*;
use crate::truth::*;

const DECAY: &str = r#"// It decays.
Scene(
    params: {"k": 1, "first": 1}, // two of them
    clock: (stop: 1, step: 1),
    agents: {
        "a": Ode(states: {"x": (start: "first", rate: "-sqrt(k) * x")}), // the plant
    },
)"#;

fn sweep(flags: &str) -> Outcome {
    Folder::with(DECAY).call("sweep", &Vec::from_iter(flags.split(' ')))
}

/// Without the last column, which is empty.
fn rows(outcome: Outcome) -> Vec<Vec<f64>> {
    Outcome { out: outcome.out.replace(",\n", "\n"), ..outcome }.succeeded().rows()
}

#[test]
fn a_grid_gives_each_run_s_rows_with_its_parameters_in_order() {
    let outcome = sweep("--vary k=1,4,9 --vary first=-1:1:3");
    assert!(outcome.out.starts_with("time,run,k,first,a.x,error\n0,0,1,-1,-1,\n"), "{}", outcome.out);
    let points = [1.0, 4.0, 9.0].into_iter().flat_map(|k| [-1.0, 0.0, 1.0].map(|first| (k, first)));
    let expected = points.zip(0..).flat_map(|((k, first), run)| {
        [0.0, 1.0].map(|t| [t, f64::from(run), k, first, first * libm::exp(-f64::sqrt(k) * t)])
    });
    assert_near(&rows(outcome).concat(), &expected.flatten().collect::<Vec<_>>(), 1e-8);
    assert_eq!(column(&rows(sweep("--vary k=1,4 --vary first=5,6 --zip")), 3), [5.0, 5.0, 6.0, 6.0]);
}

#[test]
fn samples_follow_from_the_seed_and_from_no_thread_or_other_draw() {
    let drawn = |flags| column(&rows(sweep(&format!("--draw first=10+2*normal() --samples 400 {flags}"))), 2);
    let values = drawn("--threads 1");
    let mean = values.iter().sum::<f64>() / 800.0;
    let deviation = (values.iter().map(|it| (it - mean) * (it - mean)).sum::<f64>() / 800.0).sqrt();
    assert_near(&[mean, deviation], &[10.0, 2.0], 0.4);
    assert!(values == drawn("--threads 5 --draw k=random()") && values != drawn("--seed 1"));
}

#[test]
fn a_failed_run_is_reported_beside_the_others() {
    let outcome = sweep("--vary k=-1,1,[1,2]");
    outcome.assert_ended(1, &["run 0: ", "run 2: ", "2 of 3 runs failed"]);
    let lines: Vec<_> = outcome.out.lines().collect();
    assert!(lines[1].contains("sqrt") && lines[lines.len() - 2].starts_with("1,1,1,0.367879"), "{lines:?}");
    assert!(lines[lines.len() - 1].starts_with(",2,\"[1,2]\",,\"scene.ron:6: "), "{lines:?}");
}

#[test]
fn a_bad_sweep_is_refused_before_it_writes() {
    for (flags, says) in [
        ("--vary kk=1,2", "`kk`"),
        ("--vary k=1,2 --vary k=3", "twice"),
        ("--vary k=1,2 --vary first=1 --zip", "equally long"),
        ("--vary k=0:1:0.1", "FROM:TO:COUNT"),
        ("--vary k=0:1:4000 --vary first=0:1:4000", "10000000 runs"),
        ("--draw k=norml() --samples 2", "norml"),
        ("--vary k=1 --set clock.stop=inf", "must stop"),
        ("--vary k=1 --out scene.ron", "scene.ron"),
    ] {
        let outcome = sweep(flags);
        outcome.assert_ended(2, &[says]);
        assert_eq!(outcome.out, "");
    }
}

#[test]
fn a_changed_scene_is_written_with_its_comments_and_is_the_same_scene() {
    let mut scene = Scene::parse("decay.ron", DECAY).unwrap();
    assert_eq!(scene.to_ron(&|_| None), DECAY);
    ["k=4", "clock.step=1/8", "a.units={\"x\": \"m\"}", "seed=3"].into_iter().for_each(|it| scene.set(it).unwrap());
    scene.add(r#"(agents: {"v": Variable}, links: [(from: "a.x", to: "v.value")])"#).unwrap();
    scene.set("v.value=2").unwrap();
    let text = scene.to_ron(&|_| None);
    let expected = r#"// It decays.
Scene(
    params: {"k": 4, "first": 1}, // two of them
    clock: (stop: 1, step: "1/8"),
    agents: {
        "a": Ode(states: {"x": (start: "first", rate: "-sqrt(k) * x")}, units: {"x": "m"}), // the plant
        "v": Variable(value: 2),
    },
    seed: 3,
    links: [(from: "a.x", to: "v.value")],
)"#;
    assert_eq!(text, expected);
    let edition = |scene: &Scene| scene.build(&Registry::default()).unwrap().edition();
    assert_eq!(edition(&scene), edition(&Scene::parse("again.ron", text).unwrap()));
}
