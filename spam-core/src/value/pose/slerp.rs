//! Spherical interpolation of many rotations by one fraction.

/// For each number of terms, the largest 1 − cos θ at which those that follow are below rounding.
const REACH: [(usize, f64); 3] = [(5, 1.5e-3), (10, 0.055), (TERMS, 0.28)];
const TERMS: usize = 18;

/// The weights of the two ends are sin(tθ) / sin θ, for t = 1 − fraction and for t = fraction. As a power series in cos θ − 1
/// that needs no trigonometry, and its coefficients depend on t alone, so all the joints of a pose share them.
pub(super) struct Slerp {
    fractions: [f64; 2],
    coefficients: [[f64; 2]; TERMS],
}

impl Slerp {
    #[inline]
    pub(super) fn new(fraction: f64) -> Self {
        let fractions = [1.0 - fraction, fraction];
        let mut coefficients = [fractions; TERMS];
        for term in 1..TERMS {
            let (n, before) = (term as f64, coefficients[term - 1]);
            let ratio = fractions.map(|t| (t * t - n * n) * (1.0 / (n * (2.0 * n + 1.0))));
            coefficients[term] = [before[0] * ratio[0], before[1] * ratio[1]];
        }
        Self { fractions, coefficients }
    }

    /// The short way between two unit quaternions.
    #[inline]
    pub(super) fn between(&self, from: [f64; 4], to: [f64; 4]) -> [f64; 4] {
        let cosine = (from[0] * to[0] + from[2] * to[2]) + (from[1] * to[1] + from[3] * to[3]);
        let gap = 1.0 - cosine.abs();
        let [first, second] = match gap {
            _ if from == to => return from,
            _ if gap <= REACH[0].1 => self.series::<{ REACH[0].0 }>(-gap),
            _ if gap <= REACH[1].1 => self.series::<{ REACH[1].0 }>(-gap),
            _ if gap <= REACH[2].1 => self.series::<{ REACH[2].0 }>(-gap),
            _ => self.by_sines(cosine.abs()),
        };
        let second = if cosine < 0.0 { -second } else { second };
        std::array::from_fn(|lane| first * from[lane] + second * to[lane])
    }

    #[inline]
    fn series<const N: usize>(&self, x: f64) -> [f64; 2] {
        let add = |sum: [f64; 2], term: &[f64; 2]| [sum[0] * x + term[0], sum[1] * x + term[1]];
        self.coefficients[..N - 1].iter().rev().fold(self.coefficients[N - 1], add)
    }

    #[cold]
    fn by_sines(&self, cosine: f64) -> [f64; 2] {
        let angle = libm::acos(cosine);
        self.fractions.map(|t| libm::sin(t * angle) / libm::sin(angle))
    }
}

#[cfg(test)]
mod tests {
    use super::Slerp;

    #[test]
    fn it_turns_by_the_fraction_of_any_angle() {
        let about_x = |angle: f64| [libm::cos(angle / 2.0), libm::sin(angle / 2.0), 0.0, 0.0];
        for (angle, fraction) in (0..3100).flat_map(|it| [0.0, 0.03, 0.4, 0.5, 0.9, 1.0].map(|t| (it as f64 / 1e3, t)))
        {
            for to in [about_x(angle), about_x(angle).map(|it| -it)] {
                let got = Slerp::new(fraction).between(about_x(0.0), to);
                let errors = got.iter().zip(about_x(angle * fraction)).map(|(got, wanted)| (got - wanted).abs());
                assert!(errors.fold(0.0, f64::max) < 1e-15, "{angle} by {fraction}: {got:?}");
            }
        }
    }
}
