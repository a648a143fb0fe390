//! The courses of a system's outputs and states that are read outside it, with their marks.
//!
//! Each is traced on its own, so that it does not depend on what else is read.

use super::equations::Tolerances;
use super::members::Caller;
use super::model::Model;
use super::restart::Change;
use super::run::Run;
use super::variant::{Export, IN_USE, TracerFrame, Variant, load_held, load_modes};
use crate::course::{MOST_PIECES, Order, Track, locate, polynomial};
use crate::error::{AgentError, Error};
use crate::numeric::{NODES, largest};
use crate::tape::{Courses, Leaf, Need, Register, Registers, Switch, pack};
use crate::time::{Interval, Time};
use crate::value::{Type, Value};

/// A piece of this many seconds is not cut further.
const SHORTEST: f64 = 1e-12;
/// Where a piece is checked.
const PROBES: [f64; 2] = [0.29, 0.52];
/// An output is not followed more closely where it is below this share of its size in the same step.
const FLOOR_SHARE: f64 = 1e-3;
const BEST_FIDELITY: f64 = 1e-14;

impl Run<'_, '_, '_> {
    /// Adds `interval` of the solver's last step to the tracks.
    pub(super) fn trace(&mut self, interval: Interval) -> Result<(), Error> {
        let mut exports = std::mem::take(&mut self.work.exports);
        let mut is_loaded = false;
        let outcome = exports.iter_mut().try_for_each(|(index, track)| {
            let (published, tape) = (&self.model.published[*index], &self.variants[IN_USE].tape);
            if tape.roots[published.roots.clone()].iter().all(|&root| tape.state(root).is_some()) {
                self.trace_state(*index, track, interval);
            } else {
                if !std::mem::replace(&mut is_loaded, true) {
                    self.measure_tolerances();
                }
                self.trace_output(*index, track, interval)?;
            }
            let too_many =
                || AgentError::new(format_args!("its course has more than {MOST_PIECES} pieces in one cycle"));
            if track.is_full() {
                Err(self.reader.cx.plan.stewards[published.id].blame(too_many(), interval.start()))
            } else {
                Ok(())
            }
        });
        self.work.exports = exports;
        outcome
    }

    fn trace_state(&self, index: usize, track: &mut Track, interval: Interval) {
        let (published, states) = (&self.model.published[index], self.trajectory.courses().states);
        let (roots, [from, to]) = (
            &self.variants[IN_USE].tape.roots[published.roots.clone()],
            [interval.start(), interval.end()].map(|it| states.fraction(it)),
        );
        let at = |fraction: f64| pack(&published.ty, roots.iter().map(|&root| states.at(root - 1, 0, fraction)), &[]);
        track.latest = at(to);
        let samples = NODES.into_iter().map(|node| Ok(at(if node == 1.0 { to } else { from + node * (to - from) })));
        track.trace(interval, samples).expect("no sample fails");
    }

    fn trace_output(&mut self, index: usize, track: &mut Track, interval: Interval) -> Result<(), Error> {
        let (Variant { tape, tracer, .. }, trajectory, model) =
            (&mut self.variants[IN_USE], &*self.trajectory, self.model);
        let TracerFrame { frame, exports } = tracer
            .get_or_insert_with(|| TracerFrame { frame: Registers::new(tape.clone()), exports: Default::default() });
        let (published, switches) = (&model.published[index], &trajectory.switches);
        let roots = &tape.roots[published.roots.clone()];
        let export = exports.entry(index).or_insert_with(|| Export {
            cone: tape.cone(roots),
            slice: Default::default(),
            finder: Default::default(),
        });
        load_held(
            frame,
            tape,
            model,
            &trajectory.imports.segment.ends,
            &trajectory.imports.boxed,
            &switches.parameters,
        );
        load_modes(frame, switches, &switches.sliding, true);
        let nominal =
            self.reader.cx.plan.stewards[published.id].actuator.declared_nominal().unwrap_or(f64::MIN_POSITIVE.sqrt());
        let (mut caller, courses, tolerances) =
            (model.caller(self.instances, &trajectory.solution), trajectory.courses(), &self.work.tolerances);
        Tracing {
            model,
            frame,
            export,
            caller: &mut caller,
            courses,
            tolerances,
            roots,
            ty: &published.ty,
            floor: nominal,
            track,
        }
        .run(interval)
    }

    /// Marks the tracks at a restart. The solver's frame must be evaluated.
    pub(super) fn mark_exports(&mut self, change: Change) {
        let (Variant { tape, solver, tracer, .. }, time) = (&self.variants[IN_USE], self.trajectory.time);
        for (index, track) in &mut self.work.exports {
            let published = &self.model.published[*index];
            let roots = &tape.roots[published.roots.clone()];
            let is_state = roots.iter().all(|&root| tape.state(root).is_some());
            let is_import = |&(_, leaf): &(Register, Leaf)| matches!(leaf, Leaf::Course(..) | Leaf::Held(_));
            let follows_imports = || match tracer.as_ref().and_then(|tracer| tracer.exports.get(index)) {
                Some(export) => export.cone.leaves.iter().any(is_import),
                None => tape.cone(roots).leaves.iter().any(is_import),
            };
            let value = solver.frame.value(&published.ty, roots);
            let has_jumped = value != track.latest && value.is_finite();
            let mut order = match change.own {
                Order::JUMP if has_jumped => Order::JUMP,
                own if is_state => own.integrated(),
                own => own.max(Order::CORNER),
            };
            order = order.min(change.imports.integrated());
            if change.passed_on < order && !is_state && follows_imports() {
                order = change.passed_on;
            }
            if published.ty.is_of_reals() || has_jumped {
                track.mark(time, if published.ty.is_of_reals() { order } else { Order::JUMP });
            }
            if has_jumped {
                track.latest = value;
            }
        }
    }
}

/// One output, while it is traced.
struct Tracing<'a, 'c, 'i> {
    model: &'a Model,
    frame: &'a mut Registers,
    export: &'a mut Export,
    caller: &'a mut Caller<'c, 'i>,
    courses: Courses<'a>,
    tolerances: &'a Tolerances,
    roots: &'a [Register],
    ty: &'a Type,
    /// What the tolerance is multiplied with, besides the magnitude of a piece.
    floor: f64,
    track: &'a mut Track,
}

impl Tracing<'_, '_, '_> {
    /// The switches that only this output depends on have ended no step, so they are found here.
    fn run(&mut self, interval: Interval) -> Result<(), Error> {
        let (mut from, mut crossed) = (interval.start(), None::<Switch>);
        loop {
            let Export { cone, slice, finder } = &mut *self.export;
            self.courses.load(self.frame, &cone.leaves, from);
            self.frame.update(self.caller, cone);
            if !slice.is_current(self.frame) {
                slice.collect(self.frame, self.roots.iter().map(|&root| (root, Need::Value)));
                finder.watch(self.frame, &slice.switches, std::iter::empty());
            }
            if crossed.is_some_and(Switch::is_smooth) && self.ty.is_of_reals() {
                self.track.mark(from, Order::APPROACH);
            }
            if let Some(kind) = crossed.filter(|kind| !kind.is_smooth()) {
                let value = self.value(from)?;
                let has_jumped = kind.jumps() && value != self.track.latest;
                if has_jumped || self.ty.is_of_reals() {
                    self.track.mark(from, if has_jumped { Order::JUMP } else { Order::CORNER });
                }
                self.track.latest = value;
            }
            if from == interval.end() || self.track.is_full() {
                return Ok(());
            }
            let crossing = self.export.finder.first_crossing(
                self.frame,
                self.caller,
                &self.courses,
                Interval::new(from, interval.end()),
            );
            let smooth = Interval::new(from, crossing.map_or(interval.end(), |crossing| crossing.time));
            if self.ty.is_of_reals() {
                self.fit(smooth)?
            } else {
                self.hold(smooth)?
            }
            let Some(crossing) = crossing else { return Ok(()) };
            (from, crossed) = (crossing.time, self.frame.tape.switch(crossing.switch).map(|it| it.0));
        }
    }

    /// The output under the frozen modes.
    fn value(&mut self, time: Time) -> Result<Value, Error> {
        let slice = &self.export.slice;
        self.courses.load(self.frame, &slice.leaves, time);
        slice.evaluate(self.frame, self.caller);
        let lost = self.roots.iter().copied().find(|&root| !self.frame.get(root).is_finite());
        match self
            .frame
            .domain_fault(self.caller, slice, self.tolerances.of_domains())
            .or_else(|| Some(self.frame.diagnose(lost?)))
        {
            Some(fault) => Err(self.model.explain(fault, time)),
            None => Ok(self.frame.value(self.ty, self.roots)),
        }
    }

    /// Adds a discrete course. It changes with no switch only where code gives it.
    fn hold(&mut self, smooth: Interval) -> Result<(), Error> {
        let mut changes = Vec::new();
        if self.roots.iter().any(|&root| self.frame.tape.varies(root)) {
            locate(smooth, &mut |time| self.value(time), &mut |time, value: &Value| {
                changes.push((time, value.clone()));
                Ok(())
            })?;
        }
        self.track.latest = self.value(smooth.start())?;
        let mut start = smooth.start();
        for (time, value) in changes.into_iter().skip(1) {
            self.track.extend(Interval::new(std::mem::replace(&mut start, time), time), None);
            self.track.replace_latest(value, Some(time));
        }
        self.track.extend(Interval::new(start, smooth.end()), None);
        Ok(())
    }

    /// Adds a continuous course, in pieces on which it is a polynomial. It can be much livelier than the states.
    fn fit(&mut self, smooth: Interval) -> Result<(), Error> {
        if self.export.slice.leaves.is_empty() {
            self.track.latest = self.value(smooth.start())?;
            self.track.extend(smooth, None);
            return Ok(());
        }
        let (mut start, mut reach, mut noise) = (smooth.start(), smooth.seconds(), None);
        while start < smooth.end() && !self.track.is_full() {
            let is_rest = 1.5 * reach >= (smooth.end() - start).as_secs_f64();
            let piece = Interval::new(start, if is_rest { smooth.end() } else { start.after(reach) });
            match self.sample(piece) {
                Ok((samples, excess))
                    if excess <= 0.0
                        || piece.seconds() < SHORTEST
                        || excess <= *noise.get_or_insert_with(|| self.noise()) =>
                {
                    self.track.latest.clone_from(&samples[7]);
                    self.track.trace(piece, samples.into_iter().map(Ok)).expect("no sample fails");
                    (start, reach) = (piece.end(), 2.0 * piece.seconds());
                }
                Err(failure) if piece.seconds() < SHORTEST => return Err(failure),
                _ => reach = piece.seconds() / 2.0,
            }
        }
        Ok(())
    }

    /// A piece's samples, and by how much their polynomial misses the tolerance.
    fn sample(&mut self, piece: Interval) -> Result<([Value; 8], f64), Error> {
        let mut samples: [Value; 8] = Default::default();
        for (sample, node) in samples.iter_mut().zip(NODES) {
            *sample = self.value(piece.at(node))?;
        }
        let distance = |a: &Value, b: &Value| largest(a.components().iter().zip(b.components()).map(|(a, b)| a - b));
        let size = largest(samples.iter().flat_map(Value::components).copied());
        // The rounding of the samples' times shows in a course that moves.
        let time_rounding = 1e-14 + 8.0 * f64::EPSILON * piece.start().as_secs_f64().abs();
        let jitter =
            largest(samples.iter().map(|sample| distance(sample, &samples[0]))) / piece.seconds() * time_rounding;
        let mut misfit = 0.0f64;
        for time in PROBES.map(|probe| piece.at(probe)) {
            misfit = misfit.max(distance(&self.value(time)?, &polynomial(&samples, piece.fraction(time))));
        }
        self.floor = self.floor.max(FLOOR_SHARE * size);
        Ok((samples, misfit - jitter - self.model.settings.tolerance.max(BEST_FIDELITY) * (self.floor + size)))
    }

    /// How uncertain the output is by the tolerance of the states, and by rounding.
    fn noise(&mut self) -> f64 {
        let bounds = self.frame.widen(self.caller, self.tolerances.widening(1.0));
        Some(largest(self.roots.iter().map(|&root| bounds[root as usize].width())))
            .filter(|it| it.is_finite())
            .unwrap_or(0.0)
    }
}
