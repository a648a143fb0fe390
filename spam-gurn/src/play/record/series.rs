//! A number against time, in bounded memory.

/// When a series is full, its oldest three quarters are thinned to this many buckets.
const CAPACITY: usize = 1 << 15;
const BUCKETS: f64 = 2048.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::play) struct Sample {
    pub(in crate::play) time: f64,
    pub(in crate::play) value: f64,
}

#[derive(Clone, Default)]
pub(in crate::play) struct Series {
    /// In order of time. An instant has two if the value jumps there, or an input has changed it.
    samples: Vec<Sample>,
    /// Up to this time, some samples have been dropped.
    pub(in crate::play) thinned: Option<f64>,
    /// The least and the greatest value so far.
    extremes: Option<[f64; 2]>,
}

impl Series {
    pub(super) fn push(&mut self, time: f64, value: f64) {
        if self.samples.len() == CAPACITY {
            let old = &self.samples[..CAPACITY / 4 * 3];
            let (from, to) = (old[0].time, old[old.len() - 1].time);
            let kept = thin(old, (to - from) / BUCKETS);
            self.samples.splice(..old.len(), kept);
            self.thinned = Some(to);
        }
        // An event may carry a time that has passed.
        let time = self.samples.last().map_or(time, |last| last.time.max(time));
        self.samples.push(Sample { time, value });
        self.extremes = Some(self.extremes_with(&[value]));
    }

    /// Goes on to a point of a course. Where pieces join to within rounding, the later value stands for both.
    pub(super) fn trace(&mut self, time: f64, value: f64) {
        match self.samples.last_mut() {
            Some(last) if last.time == time && (last.value - value).abs() <= 1e-10 * value.abs() => last.value = value,
            _ => self.push(time, value),
        }
    }

    /// Runs level to the instant of a `jump`, and then straight to this `value`.
    pub(super) fn jump(&mut self, jump: f64, value: f64) {
        if let Some(before) = self.samples.last().map(|last| last.value).filter(|&before| before != value) {
            for level in [before, value] {
                self.trace(jump, level);
            }
        }
    }

    pub(super) fn extremes_with(&self, values: &[f64]) -> [f64; 2] {
        let all = self.extremes.iter().flatten().chain(values);
        all.fold([f64::MAX, f64::MIN], |[low, high], &value| [low.min(value), high.max(value)])
    }

    pub(super) fn append(&mut self, later: Self) {
        later.samples.iter().for_each(|sample| self.push(sample.time, sample.value));
        self.thinned = [self.thinned, later.thinned].into_iter().flatten().reduce(f64::max);
    }

    /// Gives the instant `time` another value, and keeps the value from before the input too.
    pub(super) fn amend(&mut self, time: f64, value: f64) {
        match &mut self.samples[..] {
            [.., reached, amended] if reached.time == time => amended.value = value,
            [.., last] if last.value == value => {}
            _ => self.push(time, value),
        }
    }

    pub(super) fn cut(&mut self, time: f64) {
        self.samples.truncate(self.samples.partition_point(|sample| sample.time <= time));
        self.thinned = self.thinned.map(|thinned| thinned.min(time));
    }

    /// The samples from `from` to `to`, and with a `margin` that many more on each side.
    pub(in crate::play) fn between(&self, from: f64, to: f64, margin: usize) -> &[Sample] {
        let first = self.samples.partition_point(|sample| sample.time < from);
        let end = self.samples.partition_point(|sample| sample.time <= to).max(first);
        &self.samples[first.saturating_sub(margin)..self.samples.len().min(end + margin)]
    }

    /// The value on the line through the samples, and whether that is a sample's own. None beyond them.
    pub(in crate::play) fn at(&self, time: f64) -> Option<(f64, bool)> {
        let next = self.samples.partition_point(|sample| sample.time <= time);
        let before = self.samples.get(next.checked_sub(1)?)?;
        let after = if before.time == time { return Some((before.value, true)) } else { self.samples.get(next)? };
        Some((before.value + (after.value - before.value) * (time - before.time) / (after.time - before.time), false))
    }
}

/// Of each bucket of about this `width`, the first, the lowest, the highest and the last. So no spike is lost.
///
/// A bucket's width is a power of two, so that its edges stay where they are as a plot moves.
pub(in crate::play) fn thin(samples: &[Sample], width: f64) -> Vec<Sample> {
    let per_second = 1.0 / f64::from_bits(width.max(1e-300).to_bits() & (0x7ff << 52));
    let (mut kept, mut rest) = (Vec::new(), samples);
    while let [first, others @ ..] = rest {
        let end = ((first.time * per_second).floor() + 1.0) / per_second;
        let (mut low, mut high, mut last) = (0, 0, 0);
        for (place, sample) in (1..).zip(others).take_while(|(_, it)| it.time < end || it.time == first.time) {
            low = if sample.value < rest[low].value { place } else { low };
            high = if sample.value > rest[high].value { place } else { high };
            last = place;
        }
        let mut places = vec![0, low.min(high), low.max(high), last];
        places.dedup();
        kept.extend(places.into_iter().map(|place| rest[place]));
        rest = &rest[last + 1..];
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_series_keeps_its_size_and_every_spike() {
        let (mut series, mut random) = (Series::default(), fastrand::Rng::with_seed(7));
        let spikes: Vec<_> = (0..40).map(|index| index * 50_000 + random.usize(..20_000)).collect();
        for index in 0..2_000_000 {
            let spike = spikes.binary_search(&index).map_or(0.0, |number| if number % 2 == 0 { 9.0 } else { -9.0 });
            series.push(index as f64 / 60.0, random.f64() + spike);
        }
        assert!(series.samples.capacity() <= CAPACITY && series.samples.is_sorted_by_key(|it| it.time));
        for samples in [series.samples.clone(), thin(&series.samples, 40.0)] {
            let found = samples.iter().filter(|it| it.value.abs() > 5.0).map(|it| (it.time * 60.0).round() as usize);
            assert_eq!(found.collect::<Vec<_>>(), spikes);
        }
    }
}
