//! Finding the first instant at which a switch's mode no longer holds, however briefly.
//!
//! Interval arithmetic bounds each switch's argument and its slope over a part of the step. If the argument stays in its mode's
//! range, or only rises or only falls, the part's end decides. Otherwise the part is halved. The results of calls and of
//! algebraic loops have no bounds of their own, so theirs come from samples.

use super::code::{Code, Instruction, Register};
use super::enclosure::{Enclosure, enclose};
use super::frame::{Frame, Need};
use super::leaves::Courses;
use super::machine::Host;
use super::slice::Slice;
use super::switch::Switch;
use crate::numeric::{Bounds, NODES, Polynomial};
use crate::time::{Interval, Time};

/// After this many halvings, an argument that runs along the edge of its range is judged by its values alone. Bounds cannot
/// decide it, as for the difference of two equal courses.
const PATIENCE: usize = 64;
/// It counts as doing so if its distance from the edge is less than this share of its bounds' width.
const ALONG_THE_EDGE: f64 = 1e-3;

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Crossing {
    /// The first tick at which the mode does not hold.
    pub(crate) time: Time,
    pub(crate) switch: u32,
}

#[derive(Default)]
pub(crate) struct Finder {
    guards: Vec<Guard>,
    /// What their arguments need.
    slice: Slice,
    /// By register.
    enclosures: Vec<Enclosure>,
    samples: Vec<[f64; 8]>,
}

/// A switch that is watched.
struct Guard {
    number: u32,
    kind: Switch,
    mode: Register,
    args: [Register; 2],
    /// Its margins at the last instant at which all modes are known to hold, and at the one that was last looked at.
    near: f64,
    far: f64,
    holds: bool,
    /// Its largest margin in this search.
    excursion: f64,
}

/// One search.
struct Search<'a, 'c> {
    finder: &'a mut Finder,
    frame: &'a mut Frame,
    host: &'a mut dyn Host,
    courses: &'a Courses<'c>,
}

impl Finder {
    /// Watches these switches from now on, but for those whose modes are never updated. It also computes the `extra` registers.
    pub(crate) fn watch(&mut self, frame: &mut Frame, switches: &[u32], extra: impl Iterator<Item = Register>) {
        self.guards.clear();
        for &number in switches.iter().filter(|&&number| frame.memory.bands[number as usize] < f64::INFINITY) {
            if let Some(Instruction { code: Code::Switch(kind), to: mode, args: [x, divisor, _] }) =
                frame.tape.switches[number as usize]
            {
                self.guards.push(Guard {
                    number,
                    kind,
                    mode,
                    args: [x, divisor],
                    near: 0.0,
                    far: 0.0,
                    holds: true,
                    excursion: 0.0,
                });
            }
        }
        self.slice
            .collect(frame, self.guards.iter().flat_map(|guard| guard.args).chain(extra).map(|it| (it, Need::Value)));
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.guards.is_empty()
    }

    /// Computes the switches' arguments at one instant.
    pub(crate) fn evaluate(&self, frame: &mut Frame, host: &mut dyn Host, courses: &Courses<'_>, time: Time) {
        courses.load(frame, &self.slice.leaves, time);
        self.slice.evaluate(frame, host);
    }

    /// The first crossing after the start of `part`, up to and including its end.
    pub(crate) fn first_crossing(
        &mut self,
        frame: &mut Frame,
        host: &mut dyn Host,
        courses: &Courses<'_>,
        part: Interval,
    ) -> Option<Crossing> {
        if self.guards.is_empty() || part.is_empty() {
            return None;
        }
        self.guards.iter_mut().for_each(|guard| guard.excursion = 0.0);
        self.enclosures.resize(frame.memory.registers.len(), Enclosure::default());
        Search { finder: self, frame, host, courses }.scan(part)
    }

    /// By switch: how far its argument has been inside its range in the last search, as far as that has seen.
    pub(crate) fn excursions(&self) -> impl Iterator<Item = (u32, f64)> {
        self.guards.iter().map(|guard| (guard.number, guard.excursion))
    }
}

impl Search<'_, '_> {
    fn scan(&mut self, whole: Interval) -> Option<Crossing> {
        let (mut part, mut halvings, mut knows_near) = (whole, 0, false);
        loop {
            let length = part.end() - part.start();
            self.enclose(part);
            let holds = self.look_at(part.end());
            let is_decided = length == Time::TICK || self.is_decided(part, halvings > PATIENCE);
            if !knows_near && !(holds && is_decided) {
                self.look_at(part.start());
                self.move_near();
                self.look_at(part.end());
                knows_near = true;
            }
            part = match (is_decided, holds) {
                (false, _) => {
                    halvings += 1;
                    Interval::new(part.start(), part.start().halfway_to(part.end()))
                }
                (true, false) => {
                    let crossing = self.locate(part);
                    self.look_at(whole.start().halfway_to(crossing.time));
                    self.move_near();
                    return Some(crossing);
                }
                (true, true) => {
                    self.move_near();
                    if part.end() == whole.end() {
                        return None;
                    }
                    Interval::new(part.end(), (part.end() + length * 2).min(whole.end()))
                }
            };
        }
    }

    /// Evaluates all guards at `time`, and says whether their modes hold there.
    fn look_at(&mut self, time: Time) -> bool {
        self.finder.evaluate(self.frame, self.host, self.courses, time);
        let mut all_hold = true;
        for guard in &mut self.finder.guards {
            let ([x, divisor], mode) = (guard.args.map(|arg| self.frame.get(arg)), self.frame.get(guard.mode));
            let band = self.frame.memory.bands[guard.number as usize];
            (guard.far, guard.holds) =
                (guard.kind.margin(mode, x, divisor) + band, guard.kind.holds(mode, band, x, divisor));
            all_hold &= guard.holds;
        }
        all_hold
    }

    fn move_near(&mut self) {
        for guard in &mut self.finder.guards {
            (guard.near, guard.excursion) = (guard.far, guard.excursion.max(guard.far));
        }
    }

    fn enclose(&mut self, part: Interval) {
        if !self.finder.slice.opaque.is_empty() {
            self.sample(part);
        }
        let (Finder { slice, enclosures, .. }, frame) = (&mut *self.finder, &*self.frame);
        self.courses.enclose(&slice.leaves, part, enclosures);
        for instruction in &slice.instructions {
            if let Some(enclosure) = enclose(instruction, |register| bounds_of(frame, enclosures, register)) {
                enclosures[instruction.to as usize] = enclosure;
            }
        }
    }

    /// Bounds each opaque result by the polynomial through its samples, widened by that's highest terms.
    fn sample(&mut self, part: Interval) {
        self.finder.samples.resize(self.finder.slice.opaque.len(), [0.0; 8]);
        for (node, fraction) in NODES.into_iter().enumerate() {
            self.finder.evaluate(self.frame, self.host, self.courses, part.at(fraction));
            let Finder { slice, samples, .. } = &mut *self.finder;
            slice.opaque.iter().zip(samples).for_each(|(&register, samples)| samples[node] = self.frame.get(register));
        }
        let Finder { slice, samples, enclosures, .. } = &mut *self.finder;
        for (&register, samples) in slice.opaque.iter().zip(&*samples) {
            let polynomial = Polynomial::through(&NODES, *samples);
            let ([.., sixth, seventh], [value, slope]) = (polynomial.0, polynomial.enclose(0.0, 1.0));
            // Four times the last two coefficients of its Chebyshev series.
            let doubt = (sixth + 3.5 * seventh).abs() / 512.0 + seventh.abs() / 2048.0;
            let slope = (slope + Bounds::around(0.0, 100.0 * doubt)) * Bounds::point(part.seconds().recip());
            enclosures[register as usize] = [value + Bounds::around(0.0, doubt), slope];
        }
    }

    /// Whether the end of `part`, which was last looked at, tells of each guard whether its mode holds throughout.
    fn is_decided(&self, part: Interval, is_impatient: bool) -> bool {
        let (frame, Finder { guards, enclosures, .. }) = (&*self.frame, &*self.finder);
        let back = Bounds::between(-part.seconds(), 0.0);
        guards.iter().all(|guard| {
            let ([value, slope], mode) = (bounds_of(frame, enclosures, guard.args[0]), frame.get(guard.mode));
            let (mut range, at_end) = (guard.kind.range(mode), frame.get(guard.args[0]));
            let mut is_monotonic = slope.low >= 0.0 || slope.high <= 0.0;
            if guard.kind == Switch::Quotient {
                let [divisor, its_slope] = bounds_of(frame, enclosures, guard.args[1]);
                let [low, high] = [range.low, range.high].map(Bounds::point);
                is_monotonic = [low, high].iter().all(|&multiple| !(slope - multiple * its_slope).contains(0.0));
                range = Bounds { low: (low * divisor).high, high: (high * divisor).low };
            }
            let (value, band) =
                (value.within(Bounds::point(at_end) + slope * back), frame.memory.bands[guard.number as usize]);
            let is_inside = value.low >= range.low - band && value.high <= range.high + band;
            let is_along_the_edge = || guard.near.abs().max(guard.far.abs()) <= ALONG_THE_EDGE * value.width();
            mode.is_nan() || (is_inside && guard.holds) || is_monotonic || (is_impatient && is_along_the_edge())
        })
    }

    /// The first tick of `part` at which a mode does not hold, as one does not at its end: the Illinois method, with
    /// bisection where that stalls.
    fn locate(&mut self, part: Interval) -> Crossing {
        let (mut near, mut far, mut far_weight, mut near_weight) = (part.start(), part.end(), 1.0, 1.0);
        let (mut first, mut far_margin) = self.first_broken();
        let (mut was_far, mut checkpoint) = (None, far - near);
        for round in 1.. {
            if far - near <= Time::TICK {
                break;
            }
            let inside = near_weight * self.finder.guards[first].near;
            let mut share = inside / (inside - far_weight * far_margin);
            if round % 3 == 0 && (far - near) * 4 > std::mem::replace(&mut checkpoint, far - near)
                || !(0.0..=1.0).contains(&share)
            {
                share = 0.5;
            }
            let time = Interval::new(near, far).at(share).clamp(near + Time::TICK, far - Time::TICK);
            let is_far = !self.look_at(time);
            let weight = if was_far.replace(is_far) == Some(is_far) { 0.5 } else { 1.0 };
            if is_far {
                ((first, far_margin), far) = (self.first_broken(), time);
                (far_weight, near_weight) = (1.0, near_weight * weight);
            } else {
                self.move_near();
                (near, near_weight, far_weight) = (time, 1.0, far_weight * weight);
            }
        }
        Crossing { time: far, switch: self.finder.guards[first].number }
    }

    /// Of the guards that do not hold, the one that seems to have crossed first, and its margin.
    fn first_broken(&self) -> (usize, f64) {
        let broken = self.finder.guards.iter().enumerate().filter(|(_, guard)| !guard.holds);
        let share = |guard: &Guard| (guard.near / (guard.near - guard.far)).abs();
        let first = broken.min_by(|a, b| share(a.1).total_cmp(&share(b.1)));
        first.map_or((0, f64::NAN), |(index, guard)| (index, guard.far))
    }
}

#[inline]
fn bounds_of(frame: &Frame, enclosures: &[Enclosure], register: Register) -> Enclosure {
    match frame.tape.varies(register) {
        true => enclosures[register as usize],
        false => [Bounds::point(frame.get(register)), Bounds::ZERO],
    }
}
