//! For each line that it reads, does one round of the work. It prints the seconds that took, and then each joint's last position.

mod crowd;
#[path = "../peers/figures/work.rs"]
mod work;

use std::time::Instant;

use work::{CYCLES, FIGURES, part};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn main() -> Outcome {
    let (mut crowd, mut positions) = (crowd::Crowd::new((0..FIGURES).map(part))?, Vec::new());
    for (round, _) in std::io::stdin().lines().enumerate() {
        let began = Instant::now();
        for cycle in 1..=CYCLES {
            positions.clear();
            crowd.pose((round * CYCLES + cycle) as f64 / 60.0, &mut positions)?;
        }
        let numbers = [began.elapsed().as_secs_f64()].into_iter().chain(positions.iter().copied());
        println!("{}", numbers.map(|number| format!("{number} ")).collect::<String>());
    }
    Ok(())
}
