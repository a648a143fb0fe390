//! What `python_speed.py` holds `run()` to: building a scene and gathering its rows. It prints the best time, and the last cell.

use std::time::Instant;

use spam_gurn::core::{Cell, Recorder};
use spam_gurn::{Registry, Scene};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut arguments, registry) = (std::env::args().skip(1), Registry::default());
    let mut scene = Scene::open(arguments.next().ok_or("it needs a scene")?)?;
    arguments.try_for_each(|assignment| scene.set(&assignment))?;
    let (mut best, mut last) = (f64::INFINITY, 0.0);
    for _ in 0..7 {
        let began = Instant::now();
        let (mut simulation, _) = scene.build_to_record(&registry, |_| {})?;
        let (mut recorder, mut cells) = (Recorder::new(&simulation), Vec::new());
        loop {
            for row in recorder.rows(&mut simulation)? {
                cells.push(row.time().as_secs_f64());
                row.cells().for_each(|cell| cells.push(if let Cell::Real(real) = cell { real } else { 0.0 }));
            }
            if !simulation.cycle()? {
                break;
            }
        }
        (best, last) = (best.min(began.elapsed().as_secs_f64()), cells[cells.len() - 1]);
    }
    println!("{best} {last:?}");
    Ok(())
}
