//! The delay to another host and the offset of its clock, from four timestamps (the paper's Figure 4).
//!
//! A packet's *transit* is its arrival by one clock less its sending by the other: the delay, plus or
//! minus the offset. The request to join gives t₀ − t₋₁, and the checkpoint gives t₂ − t₁. Half their sum is
//! the delay, and half their difference the offset. Jitter spoils both, so each later packet is another
//! try, and the quickest in each direction counts.

use serde::{Deserialize, Serialize};

/// A reading of a host's own clock.
pub(super) type Micros = i64;

/// The quickest of n transits is about a spread/n too slow. With this many for each frame in the spread,
/// the chance that the offset is half a frame out is about e⁻¹⁶.
const SAMPLES_PER_FRAME: f64 = 16.0;
const MIN_SAMPLES: f64 = 4.0;
const MAX_SAMPLES: f64 = 4000.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Transits {
    /// The quickest transit of the peer's packets to this host.
    pub(super) quickest: Micros,
    slowest: Micros,
    count: u64,
    /// The quickest transit of this host's packets, as the peer reports it.
    outward: Option<Micros>,
}

impl Transits {
    pub(super) fn new(transit: Micros) -> Self {
        Self { quickest: transit, slowest: transit, count: 0, outward: None }
    }

    pub(super) fn add(&mut self, transit: Micros, outward: Option<Micros>) {
        (self.quickest, self.slowest) = (self.quickest.min(transit), self.slowest.max(transit));
        (self.count, self.outward) = (self.count + 1, outward.into_iter().chain(self.outward).min());
    }

    /// How far the other clock is ahead.
    pub(super) fn offset(&self) -> Option<Micros> {
        Some((self.outward? - self.quickest) / 2)
    }

    /// The paper's δ.
    pub(super) fn delay(&self) -> Option<Micros> {
        Some(((self.outward? + self.quickest) / 2).max(0))
    }

    /// The usual time of a packet and its answer. The spread is capped at `widest`, since it grows without bound while
    /// the peer's clock stands still, as it does after the peer's stop.
    pub(super) fn round_trip(&self, widest: Micros) -> Option<Micros> {
        Some(2 * self.delay()? + (self.slowest - self.quickest).min(widest))
    }

    /// Whether more packets are needed to be sure of the offset in frames of this length.
    pub(super) fn needs_samples(&self, frame: f64) -> bool {
        let needed = MIN_SAMPLES + SAMPLES_PER_FRAME * (self.slowest - self.quickest) as f64 / frame;
        (self.count as f64) < needed.min(MAX_SAMPLES)
    }
}
