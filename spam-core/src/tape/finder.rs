//! Finding the first instant at which a switch's mode no longer holds, however briefly.
//!
//! Interval arithmetic bounds each switch's argument and its slope over a part of the step. If the argument stays in its mode's
//! range, or only rises or only falls, the part's end decides. Otherwise the part is halved. The results of calls and of
//! algebraic loops have no bounds of their own, so theirs come from samples.

use super::code::{Code, Instruction, Register};
use super::enclosure::{Enclosure, Widening, enclose};
use super::leaves::Courses;
use super::machine::ExternalCalls;
use super::registers::{Need, Registers};
use super::slice::Slice;
use super::switch::Switch;
use crate::numeric::{Bounds, NODES, Polynomial};
use crate::time::{Interval, Time};

/// Bounds cannot decide an argument that runs along the edge of its range, such as the difference of two equal courses. After this
/// many halvings, it is judged by samples.
const PATIENCE: usize = 16;
/// It counts as doing so if its distance from the edge is less than this share of its bounds' width.
const ALONG_THE_EDGE: f64 = 1e-3;
/// An argument is all rounding if it is within this share of its terms from the edge.
const ROUNDING: f64 = 3e-14;

/// A divisor is about to be zero if it is this share of its terms. A product has none that cancel: it is if it shrinks greatly
/// within this many seconds.
const CANCELLED: f64 = 1e-9;
const IMMINENT: f64 = 3e-13;
const MOST_FACTORS: f64 = 8.0;

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Crossing {
    /// The first tick at which the mode does not hold.
    pub(crate) time: Time,
    pub(crate) switch: u32,
    /// Whether the argument has got there through infinity.
    pub(crate) is_pole: bool,
}

#[derive(Default)]
pub(crate) struct Finder {
    guards: Vec<Guard>,
    /// The indices of those that are not yet known to hold throughout this search.
    open: Vec<usize>,
    /// What their arguments need.
    slice: Slice,
    /// By register.
    enclosures: Vec<Enclosure>,
    /// The registers that are bounded by samples, with those.
    samples: Vec<(Register, [f64; 8])>,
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
    /// The width of its argument's bounds over the whole search, and of its rounding where the search has given up.
    width: f64,
    rounding: f64,
}

/// One search.
struct Search<'a, 'c> {
    finder: &'a mut Finder,
    frame: &'a mut Registers,
    host: &'a mut dyn ExternalCalls,
    courses: &'a Courses<'c>,
}

impl Finder {
    /// Watches these switches from now on, but for those whose modes are never updated. It also computes the `extra` registers.
    pub(crate) fn watch(&mut self, frame: &mut Registers, switches: &[u32], extra: impl Iterator<Item = Register>) {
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
                    width: 0.0,
                    rounding: 0.0,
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
    pub(crate) fn evaluate(
        &self,
        frame: &mut Registers,
        host: &mut dyn ExternalCalls,
        courses: &Courses<'_>,
        time: Time,
    ) {
        courses.load(frame, &self.slice.leaves, time);
        self.slice.evaluate(frame, host);
    }

    /// The first crossing after the start of `part`, up to and including its end.
    pub(crate) fn first_crossing(
        &mut self,
        frame: &mut Registers,
        host: &mut dyn ExternalCalls,
        courses: &Courses<'_>,
        part: Interval,
    ) -> Option<Crossing> {
        if self.guards.is_empty() || part.is_empty() {
            return None;
        }
        self.guards.iter_mut().for_each(|guard| guard.excursion = 0.0);
        self.enclosures.resize(frame.memory.registers.len(), Enclosure::default());
        let (mut search, mut ignored) = (Search { finder: self, frame, host, courses }, Vec::new());
        loop {
            let Finder { guards, open, .. } = &mut *search.finder;
            open.clear();
            open.extend((0..guards.len()).filter(|&index| !ignored.contains(&guards[index].number)));
            match search.scan(part)? {
                crossing if search.is_at_zero_of_divisor(crossing, part.start()) => ignored.push(crossing.switch),
                crossing => return Some(crossing),
            }
        }
    }

    /// By switch: how far its argument has been inside its range in the last search, as far as that has seen.
    pub(crate) fn excursions(&self) -> impl Iterator<Item = (u32, f64)> {
        self.guards.iter().map(|guard| (guard.number, guard.excursion))
    }
}

impl Search<'_, '_> {
    fn scan(&mut self, whole: Interval) -> Option<Crossing> {
        self.enclose(whole);
        self.look_at(whole.end());
        self.close_safe_guards(whole);
        if self.finder.open.is_empty() {
            self.note_excursions();
            return None;
        }
        self.look_at(whole.start());
        self.move_near();
        let (mut part, mut halvings, mut next_measure) = (whole, 0, 4 * PATIENCE);
        loop {
            let length = part.end() - part.start();
            if halvings > 0 {
                self.enclose(part);
            }
            if halvings > PATIENCE {
                self.narrow_by_samples(part);
            }
            let holds = self.look_at(part.end());
            if halvings >= next_measure {
                self.measure_rounding();
                next_measure = halvings + 4 * PATIENCE;
            }
            let is_decided =
                |&index: &usize| self.is_decided(&self.finder.guards[index], part, halvings > 4 * PATIENCE);
            part = match (length == Time::TICK || self.finder.open.iter().all(is_decided), holds) {
                (false, _) => {
                    halvings += 1;
                    Interval::new(part.start(), part.start().halfway_to(part.end()))
                }
                (true, false) => {
                    let crossing = self.locate(part);
                    self.finder.open.clear();
                    self.finder.open.extend(0..self.finder.guards.len());
                    self.look_at(whole.start().halfway_to(crossing.time));
                    self.note_excursions();
                    return Some(crossing);
                }
                (true, true) if part.end() == whole.end() => {
                    self.note_excursions();
                    return None;
                }
                (true, true) => {
                    self.move_near();
                    Interval::new(part.end(), (part.end() + length * 2).min(whole.end()))
                }
            };
        }
    }

    /// Whether a divisor has been followed as close to zero as is safe. `sin(x) / x` has no value there, so a step must pass over it.
    fn is_at_zero_of_divisor(&mut self, crossing: Crossing, start: Time) -> bool {
        let Some((Switch::Magnitude, mode, arg)) = self.frame.tape.switch(crossing.switch) else { return false };
        self.finder.evaluate(self.frame, self.host, self.courses, crossing.time);
        let (size, before) = (self.frame.get(arg).abs(), self.frame.get(mode).abs());
        size < before && {
            let width = self.frame.widen(self.host, Widening::relative(CANCELLED))[arg as usize].width();
            let is_product = width < MOST_FACTORS * 2.0 * CANCELLED * size;
            (size..f64::MAX).contains(&width) || (is_product && crossing.time < start.after(IMMINENT))
        }
    }

    /// The `whole` search has been enclosed, and its end has been looked at.
    fn close_safe_guards(&mut self, whole: Interval) {
        let mut open = std::mem::take(&mut self.finder.open);
        open.retain(|&index| {
            !(self.finder.guards[index].holds && self.is_decided(&self.finder.guards[index], whole, false))
        });
        for &index in &open {
            let guard = &mut self.finder.guards[index];
            guard.width = bounds_of(self.frame, &self.finder.enclosures, guard.args[0])[0].width();
        }
        self.finder.open = open;
    }

    fn measure_rounding(&mut self) {
        let bounds = self.frame.widen(self.host, Widening::relative(ROUNDING));
        for guard in &mut self.finder.guards {
            guard.rounding = Some(bounds[guard.args[0] as usize].width()).filter(|it| it.is_finite()).unwrap_or(0.0);
        }
    }

    /// Evaluates the open guards at `time`, and says whether their modes hold there.
    fn look_at(&mut self, time: Time) -> bool {
        self.finder.evaluate(self.frame, self.host, self.courses, time);
        let mut all_hold = true;
        for &index in &self.finder.open {
            let guard = &mut self.finder.guards[index];
            let ([x, divisor], mode) = (guard.args.map(|arg| self.frame.get(arg)), self.frame.get(guard.mode));
            let band = self.frame.memory.bands[guard.number as usize];
            (guard.far, guard.holds) =
                (guard.kind.margin(mode, x, divisor) + band, guard.kind.holds(mode, band, x, divisor));
            all_hold &= guard.holds;
        }
        all_hold
    }

    fn move_near(&mut self) {
        for &index in &self.finder.open {
            let guard = &mut self.finder.guards[index];
            (guard.near, guard.excursion) = (guard.far, guard.excursion.max(guard.far));
        }
    }

    fn note_excursions(&mut self) {
        self.finder.guards.iter_mut().for_each(|guard| guard.excursion = guard.excursion.max(guard.far));
    }

    fn enclose(&mut self, part: Interval) {
        let Finder { slice, samples, .. } = &mut *self.finder;
        samples.clear();
        samples.extend(slice.opaque.iter().map(|&register| (register, [0.0; 8])));
        self.bound_by_samples(part);
        let (Finder { slice, enclosures, .. }, frame) = (&mut *self.finder, &*self.frame);
        self.courses.enclose(&slice.leaves, part, enclosures);
        for instruction in &slice.instructions {
            if let Some(enclosure) = enclose(instruction, |register| bounds_of(frame, enclosures, register)) {
                enclosures[instruction.to as usize] = enclosure;
            }
        }
    }

    /// Replaces the bounds of the arguments that run along their edges.
    fn narrow_by_samples(&mut self, part: Interval) {
        let Finder { guards, open, samples, .. } = &mut *self.finder;
        let along =
            open.iter().map(|&index| &guards[index]).filter(|guard| guard.near.abs() <= ALONG_THE_EDGE * guard.width);
        samples.clear();
        samples.extend(along.filter(|guard| guard.width.is_finite()).map(|guard| (guard.args[0], [0.0; 8])));
        self.bound_by_samples(part);
    }

    /// Bounds each register that is to be sampled by the polynomial through its samples, widened by that's highest terms.
    fn bound_by_samples(&mut self, part: Interval) {
        if self.finder.samples.is_empty() {
            return;
        }
        for (node, fraction) in NODES.into_iter().enumerate() {
            self.finder.evaluate(self.frame, self.host, self.courses, part.at(fraction));
            self.finder.samples.iter_mut().for_each(|(register, samples)| samples[node] = self.frame.get(*register));
        }
        for &(register, samples) in &self.finder.samples {
            let polynomial = Polynomial::through(&NODES, samples);
            let ([.., sixth, seventh], [value, slope]) = (polynomial.0, polynomial.enclose(0.0, 1.0));
            // Four times the last two coefficients of its Chebyshev series.
            let doubt = (sixth + 3.5 * seventh).abs() / 512.0 + seventh.abs() / 2048.0;
            let slope = (slope + Bounds::around(0.0, 100.0 * doubt)) * Bounds::point(part.seconds().recip());
            self.finder.enclosures[register as usize] = [value + Bounds::around(0.0, doubt), slope];
        }
    }

    /// Whether the end of `part`, which was last looked at, tells if a guard's mode holds throughout. In the end, one that stays
    /// within rounding of its edge `is_trusted`.
    #[inline]
    fn is_decided(&self, guard: &Guard, part: Interval, is_trusted: bool) -> bool {
        let (frame, enclosures) = (&*self.frame, &self.finder.enclosures);
        let ([value, slope], mode) = (bounds_of(frame, enclosures, guard.args[0]), frame.get(guard.mode));
        let is_monotonic = match guard.kind {
            Switch::Quotient => false,
            _ => slope.low >= 0.0 || slope.high <= 0.0,
        };
        if is_monotonic || mode.is_nan() {
            return true;
        }
        let mut range = guard.kind.range(mode);
        if guard.kind == Switch::Quotient {
            let [divisor, its_slope] = bounds_of(frame, enclosures, guard.args[1]);
            let [low, high] = [range.low, range.high].map(Bounds::point);
            if [low, high].iter().all(|&multiple| !(slope - multiple * its_slope).contains(0.0)) {
                return true;
            }
            range = Bounds { low: (low * divisor).high, high: (high * divisor).low };
        }
        let reach = Bounds::point(frame.get(guard.args[0])) + slope * Bounds::between(-part.seconds(), 0.0);
        let (value, band) = (value.within(reach), frame.memory.bands[guard.number as usize]);
        let is_inside = value.low >= range.low - band && value.high <= range.high + band;
        let is_rounding =
            || guard.near.abs().max(guard.far.abs()) <= (ALONG_THE_EDGE * value.width()).max(guard.rounding);
        (is_inside && guard.holds) || (is_trusted && is_rounding())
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
        let is_pole = far_margin.is_infinite() || self.is_unbounded_at(first, far);
        Crossing { time: far, switch: self.finder.guards[first].number, is_pole }
    }

    /// Whether a guard's argument has no bounds within the rounding of `time`.
    fn is_unbounded_at(&mut self, guard: usize, time: Time) -> bool {
        let Guard { width, args: [arg, _], .. } = self.finder.guards[guard];
        width.is_infinite() && {
            self.enclose(Interval::new(time.after(-time.rounding()), time.after(time.rounding())));
            bounds_of(self.frame, &self.finder.enclosures, arg)[0].width().is_infinite()
        }
    }

    /// Of the guards that do not hold, the one that seems to have crossed first, and its margin.
    fn first_broken(&self) -> (usize, f64) {
        let broken =
            self.finder.open.iter().map(|&index| (index, &self.finder.guards[index])).filter(|(_, guard)| !guard.holds);
        let share = |guard: &Guard| (guard.near / (guard.near - guard.far)).abs();
        let first =
            broken.min_by(|a, b| share(a.1).total_cmp(&share(b.1)).then(b.1.kind.jumps().cmp(&a.1.kind.jumps())));
        first.map_or((0, f64::NAN), |(index, guard)| (index, guard.far))
    }
}

#[inline]
fn bounds_of(frame: &Registers, enclosures: &[Enclosure], register: Register) -> Enclosure {
    match frame.tape.varies(register) {
        true => enclosures[register as usize],
        false => [Bounds::point(frame.get(register)), Bounds::ZERO],
    }
}
