//! 1,000 figures of 30 joints, each blending two clips. Its argument is the program of `benches/ozz`, with which it takes turns.

mod work;

use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use spam_core::{Handle, Simulation, Value};
use spam_gurn::{Registry, Scene};
use work::{CYCLES, FIGURES, FRAMES, JOINTS, angles, offset, parent, part};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 15;

fn bvh(clip: usize) -> String {
    let joint = |joint: usize| {
        let ([x, y, z], keyword) = (offset(joint), if joint == 0 { "ROOT" } else { "JOINT" });
        let closing = if joint > 1 && parent(joint) == Some(0) { "}".repeat(6) } else { String::new() };
        format!("{closing}\n{keyword} j{joint} {{ OFFSET {x} {y} {z} CHANNELS 2 Zrotation Xrotation")
    };
    let frame = |frame| {
        let numbers = (0..JOINTS).flat_map(|joint| angles(clip, frame, joint));
        numbers.map(|angle| format!("{} ", angle.to_degrees())).collect::<String>() + "\n"
    };
    let (joints, frames): (String, String) = ((0..JOINTS).map(joint).collect(), (0..FRAMES).map(frame).collect());
    let (closing, period) = ("}".repeat((JOINTS - 2) % 6 + 2), 1.0 / (FRAMES - 1) as f64);
    format!("HIERARCHY{joints}{closing}\nMOTION\nFrames: {FRAMES}\nFrame Time: {period}\n{frames}")
}

fn scene() -> Outcome<(Simulation, Vec<Handle<Value>>)> {
    let (folder, mut agents, mut links) = (tempfile::tempdir()?, String::new(), String::new());
    (0..2).try_for_each(|clip| std::fs::write(folder.path().join(format!("{clip}.bvh")), bvh(clip)))?;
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
    let program = std::env::args().nth(1).ok_or("name the program that benches/ozz builds")?;
    let mut peer = Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut asking, answers) = peer.stdin.take().zip(peer.stdout.take()).ok_or("it has no pipes")?;
    let ((mut simulation, handles), mut answers) = (scene()?, BufReader::new(answers).lines());
    let (mut own, mut theirs, mut positions) = (f64::MAX, f64::MAX, Vec::<f64>::new());
    for _ in 0..ROUNDS {
        let began = Instant::now();
        for _ in 0..CYCLES {
            simulation.cycle()?;
            positions.clear();
            for &handle in &handles {
                positions.extend(simulation.read(handle)?.components());
            }
        }
        own = own.min(began.elapsed().as_secs_f64() / CYCLES as f64);
        writeln!(asking)?;
        let answer = answers.next().ok_or("the peer has ended")??;
        let answer = answer.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        theirs = theirs.min(answer[0] / CYCLES as f64);
        // ozz keeps its keys in 16 bits, and blends by a normalised mean.
        let error = positions.iter().zip(&answer[1..]).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        if positions.len() + 1 != answer.len() || error > 5e-3 {
            return Err(format!("the two differ by {error} m").into());
        }
    }
    drop(asking);
    peer.wait()?;
    println!("SPAM: {:.2} ms a cycle, which is {:.0} cycles a second", own * 1e3, 1.0 / own);
    println!("ozz-animation-rs: {:.2} ms, so SPAM takes {:.1} times as long", theirs * 1e3, own / theirs);
    Ok(())
}
