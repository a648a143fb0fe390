//! A rate limit gives the same motion in any cycle.

use super::*;

#[test]
fn a_target_that_is_too_fast_is_followed_as_by_very_fine_steps() {
    let scene = r#"Scene(
        clock: (stop: 10, step: 1),
        agents: {"k": Ode(outputs: {"y": "sin(5 * t)"}), "v": Variable},
        nodes: {"n": RateLimit(from: "k.y", to: "v.value", rate: 2)},
        record: ["v.value"],
    )"#;
    let (mut value, mut each_second) = (0.0, vec![0.0]);
    for step in 1..=10_000_000 {
        value += (libm::sin(5e-6 * f64::from(step)) - value).clamp(-2e-6, 2e-6);
        each_second.extend((step % 1_000_000 == 0).then_some(value));
    }
    assert_solved(&Folder::with(scene), &[1.0, 2.0, 10.0], 1e-5, |t| [each_second[t as usize]]);
}
