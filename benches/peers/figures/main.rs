//! 1,000 figures of 30 joints, each blending two clips, beside ozz-animation-rs. That crate needs an unstable feature of Rust:
//!
//!     RUSTC_BOOTSTRAP=ozz_animation_rs,glam,glam_ext cargo run --release --manifest-path benches/peers/Cargo.toml --features ozz --bin figures

mod motion;
mod ozz;

use std::fmt::Write;
use std::time::Instant;

use spam_core::{Handle, Simulation, Value};
use spam_gurn::{Registry, Scene};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const FIGURES: usize = 1000;
const ROUNDS: usize = 15;
const CYCLES: usize = 60;

/// How far into its clips a figure starts, in seconds, and the share of its second clip.
fn part(figure: usize) -> (f64, f64) {
    ((figure * 37 % 100) as f64 / 100.0, (figure % 9 + 1) as f64 / 10.0)
}

fn scene() -> Outcome<(Simulation, Vec<Handle>)> {
    let (folder, mut agents, mut links) = (tempfile::tempdir()?, String::new(), String::new());
    (0..2).try_for_each(|clip| std::fs::write(folder.path().join(format!("{clip}.bvh")), motion::bvh(clip)))?;
    for figure in 0..FIGURES {
        let (lead, share) = part(figure);
        write!(agents, r#""f{figure}": Skeleton(file: "0.bvh"),"#)?;
        for (clip, weight) in [1.0 - share, share].into_iter().enumerate() {
            write!(agents, r#""c{clip}-{figure}": Clip(file: "{clip}.bvh", repeat: true, start: -{lead}),"#)?;
            write!(links, r#"(from: "c{clip}-{figure}.pose", to: "f{figure}.pose", weight: {weight}),"#)?;
        }
    }
    let (path, rest) = (folder.path().join("scene.ron"), r#"stewards: {"f*.pose": (resolve: Blend)}, record: []"#);
    std::fs::write(&path, format!(r#"Scene(clock: (step: "1/60"), agents: {{{agents}}}, links: [{links}], {rest})"#))?;
    let simulation = Scene::open(path)?.build(&Registry::default())?;
    let handles =
        (0..FIGURES).map(|figure| simulation.handle(&format!("f{figure}.positions"))).collect::<Result<_, _>>()?;
    Ok((simulation, handles))
}

fn main() -> Outcome {
    let ((mut simulation, handles), mut crowd) = (scene()?, ozz::Crowd::new((0..FIGURES).map(part))?);
    let (mut best, mut positions) = ([f64::MAX; 2], [Vec::new(), Vec::new()]);
    for round in 0..ROUNDS {
        let began = Instant::now();
        for _ in 0..CYCLES {
            simulation.cycle()?;
            positions[0].clear();
            for &handle in &handles {
                positions[0].extend(simulation.read::<Value>(handle)?.components());
            }
        }
        let between = Instant::now();
        for cycle in 1..=CYCLES {
            positions[1].clear();
            crowd.pose((round * CYCLES + cycle) as f64 / 60.0, &mut positions[1])?;
        }
        for (best, time) in best.iter_mut().zip([between - began, between.elapsed()]) {
            *best = best.min(time.as_secs_f64() / CYCLES as f64);
        }
        // ozz keeps its keys in 16 bits, and blends by a normalised mean.
        let error = positions[0].iter().zip(&positions[1]).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        if positions[0].len() != positions[1].len() || error > 5e-3 {
            return Err(format!("the two differ by {error} m").into());
        }
    }
    let [own, theirs] = best;
    println!("SPAM: {:.2} ms a cycle, which is {:.0} cycles a second", own * 1e3, 1.0 / own);
    println!("ozz-animation-rs: {:.2} ms, so SPAM takes {:.1} times as long", theirs * 1e3, own / theirs);
    Ok(())
}
