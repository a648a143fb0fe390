//! Finding a zero of a function of one real, however steep, flat or kinked that is.

/// The most evaluations for closing in on a change of sign.
const REFINEMENTS: usize = 200;
/// A search goes this many times as far in each of its rounds.
const WIDENING: f64 = 4.0;
const ROUNDS: usize = 90;

#[derive(Clone, Copy)]
struct Point {
    x: f64,
    y: f64,
}

/// An `x` at which `f` has at most `share` of the magnitude that it has at 0, where it is `at_zero`.
///
/// It looks at 1 first, and then ever further out on both sides until the sign changes. `f` is NaN where it has no value.
/// If the sign changes too steeply to get that close, the result is the nearest real past the change.
pub(crate) fn find_root(at_zero: f64, share: f64, mut f: impl FnMut(f64) -> f64) -> Option<f64> {
    let origin = Point { x: 0.0, y: at_zero };
    let (mut sides, mut reach) = ([Some(origin); 2], 1.0);
    for _ in 0..ROUNDS {
        for (side, direction) in sides.iter_mut().zip([1.0, -1.0]) {
            let Some(near) = *side else { continue };
            let far = Point { x: direction * reach, y: f(direction * reach) };
            if far.y.abs() <= share * at_zero.abs() {
                return Some(far.x);
            }
            *side = (far.y * at_zero.signum() > 0.0).then_some(far);
            if side.is_none()
                && let Some(root) = refine(near, far, share * at_zero.abs(), &mut f)
            {
                return Some(root);
            }
        }
        reach *= WIDENING;
    }
    None
}

/// Closes in on where `f` stops having the sign that it has at `near`. `None` if it only stops having a value.
fn refine(mut near: Point, mut far: Point, enough: f64, f: &mut impl FnMut(f64) -> f64) -> Option<f64> {
    let (mut before, mut last) = (near, far);
    for round in 0..REFINEMENTS {
        // Beside a kink, two points on one side give the zero exactly.
        let secant = |a: Point, b: Point| a.x + (b.x - a.x) * (a.y / (a.y - b.y));
        let is_inside = |x: f64| near.x.min(far.x) < x && x < near.x.max(far.x);
        let mut secants = [secant(before, last), secant(near, far)].into_iter().filter(|_| round % 2 == 0);
        let x = secants.find(|&x| is_inside(x)).unwrap_or(near.x.midpoint(far.x));
        if !is_inside(x) {
            break;
        }
        let middle = Point { x, y: f(x) };
        if middle.y.abs() <= enough {
            return Some(x);
        }
        let side = if middle.y * near.y.signum() > 0.0 { &mut near } else { &mut far };
        (before, last) = (std::mem::replace(side, middle), middle);
    }
    (!far.y.is_nan()).then_some(far.x)
}
