//! What follows where a switch has changed: it may chatter, slide, or have passed through an equality.

use super::run::Run;
use super::trajectory::{History, Switches};
use super::variant::{IN_USE, SolverFrame};
use crate::course::Order;
use crate::error::Error;
use crate::numeric::Bounds;
use crate::tape::{Crossing, Leaf, PARAMETERS, Register, Surface, Switch};
use crate::time::Time;

/// An excursion of at most this many times its tolerance is chatter.
const CHATTER: f64 = 4.0;

/// A switch that has chattered so often, and cannot slide, gets a band of hysteresis as wide as its tolerance.
const CHATTERS_BEFORE_BAND: u32 = 3;

/// A surface of the second order draws the state in at this share of the pace at which its switch has chattered.
const DRAWING_IN: f64 = 0.1;
/// With this rate, only a surface of the first order holds.
const NO_DRAWING_IN: f64 = 0.0;

/// A divisor is kept this many times its tolerance from zero.
const DIVISOR_MARGIN: f64 = 1e3;

/// The switch of an `==`, whose sides have just crossed.
struct Equality {
    index: usize,
    old_mode: f64,
    is_chatter: bool,
    /// Its argument's tolerance, if the rates depend on it and it on the states. They may then hold the sides equal.
    band: Option<f64>,
}

impl Run<'_, '_, '_> {
    /// Gives the crossing's mark.
    pub(super) fn cross(&mut self, crossing: Crossing) -> Result<Order, Error> {
        let (tape, number, index) = (self.variants[IN_USE].tape.clone(), crossing.switch, crossing.switch as usize);
        let Some((kind, mode, arg)) = tape.switch(number).filter(|_| index < self.model.graph.switch_count()) else {
            return Ok(Order::JUMP);
        };
        let order = match kind {
            Switch::Corner => Order::CORNER,
            _ if kind.is_smooth() => Order::APPROACH,
            _ => Order::JUMP,
        };
        let (is_in_rates, crossed) = (
            self.variants[IN_USE].solver.rates.switches.binary_search(&number).is_ok(),
            self.crossed_equalities(crossing),
        );
        if kind == Switch::Magnitude && is_in_rates {
            self.resolve_divisor(arg);
        }
        let may_chatter = is_in_rates || tape.is_in_loop(mode);
        if crossed.is_empty() && (kind == Switch::Magnitude || (kind.jumps() && !may_chatter)) {
            return Ok(order);
        }

        self.measure_tolerances();
        self.load_solver();
        let (SolverFrame { frame, rates, .. }, switches) =
            (&mut self.variants[IN_USE].solver, &mut self.trajectory.switches);
        let mut caller = self.model.caller(self.instances, &self.trajectory.solution);
        frame.update_all(&mut caller);
        let (old, new) = (switches.modes[index], frame.get(mode));
        if let Some(overdue) = frame.overdue_mode(number, 0.0).filter(|_| old == new && crossed.is_empty()) {
            // It has ended the step from inside its band.
            switches.modes[index] = overdue;
            return Ok(Order::CORNER);
        }
        let bounds = frame.widen(&mut caller, self.work.tolerances.widening(1.0));
        let has_states =
            |arg: Register| tape.cone(&[arg]).leaves.iter().any(|(_, leaf)| matches!(leaf, Leaf::State(_)));
        let equality = |(number, arg): (u32, Register)| {
            let (index, band) = (number as usize, tolerance(bounds, arg));
            Equality {
                index,
                old_mode: switches.modes[index],
                is_chatter: switches.is_chatter(index, band),
                band: (rates.switches.binary_search(&number).is_ok() && has_states(arg)).then_some(band),
            }
        };
        let mut equalities: Vec<_> = crossed.into_iter().map(equality).collect();
        let (History { crossed_at, chatters, .. }, band) = (switches.histories[index], tolerance(bounds, arg));
        let is_chatter = switches.is_chatter(index, band);
        switches.histories[index].chatters = if is_chatter { chatters.saturating_add(1) } else { 0 };

        if is_chatter && !kind.jumps() {
            // A corner that is crossed by noise says the same of the others.
            for (band, number) in switches.bands.iter_mut().zip(0..) {
                if let Some((Switch::Corner | Switch::Approach, _, arg)) = tape.switch(number) {
                    *band = tolerance(bounds, arg);
                }
            }
        } else if is_chatter && may_chatter {
            if chatters >= CHATTERS_BEFORE_BAND {
                switches.bands[index] = band;
            }
            let (low, high) = if kind == Switch::Sign { (-1.0, 1.0) } else { (old.min(new), old.max(new)) };
            let rate = DRAWING_IN / (crossing.time - crossed_at).max(Time::TICK).as_secs_f64();
            let may_slide = is_in_rates && has_states(arg) && (kind == Switch::Sign || high - low == 1.0);
            if may_slide && self.try_sliding(Surface { switch: number, low, high }, new, [band, rate]) {
                return Ok(Order::JUMP);
            }
        }
        if equalities.is_empty() {
            return Ok(order);
        }
        equalities.retain(|equality| !self.try_staying_equal(equality));
        self.pass_through_zero(&equalities)?;
        Ok(Order::JUMP)
    }

    /// Slides from an equality's first crossing on, if the state can. Static friction that is written with `v == 0` never chatters.
    fn try_staying_equal(&mut self, equality: &Equality) -> bool {
        let surface = Surface { switch: equality.index as u32, low: -1.0, high: 1.0 };
        equality.band.is_some_and(|band| self.try_sliding(surface, -equality.old_mode, [band, NO_DRAWING_IN]))
    }

    /// Tightens the tolerances of the states that a divisor depends on, if those could carry it through zero.
    fn resolve_divisor(&mut self, divisor: Register) {
        self.measure_tolerances();
        self.load_solver();
        let (variant, solution) = (&mut self.variants[IN_USE], &mut self.trajectory.solution);
        let (frame, mut caller) = (&mut variant.solver.frame, self.model.caller(self.instances, solution));
        frame.evaluate_all(&mut caller);
        if frame.widen(&mut caller, self.work.tolerances.widening(DIVISOR_MARGIN))[divisor as usize].contains(0.0) {
            for (_, leaf) in variant.tape.cone(&[divisor]).leaves {
                if let Leaf::State(state) = leaf {
                    solution.lower_floor(state as usize);
                }
            }
        }
    }

    /// The switches of each `==` whose sides have crossed in the last tick, with their arguments.
    fn crossed_equalities(&mut self, crossing: Crossing) -> Vec<(u32, Register)> {
        if self.variants[IN_USE].tape.equalities.is_empty() {
            return Vec::new();
        }
        self.load_solver();
        let (variant, switches) = (&mut self.variants[IN_USE], &self.trajectory.switches);
        let (solver, tape) = (&mut variant.solver, &variant.tape);
        solver.frame.evaluate_all(&mut self.model.caller(self.instances, &self.trajectory.solution));
        let has_crossed = |&number: &u32| {
            solver.watched.switches.binary_search(&number).is_ok()
                && !(crossing.is_pole && number == crossing.switch)
                && switches.sliding.iter().all(|surface| surface.switch != number)
                && switches.modes[number as usize] != 0.0
                && solver.frame.overdue_mode(number, switches.bands[number as usize]).is_some()
        };
        tape.equalities
            .iter()
            .copied()
            .filter(has_crossed)
            .filter_map(|number| Some((number, tape.switch(number)?.2)))
            .collect()
    }

    /// Adds a surface, whose switch has just got this `mode`, if the state can slide along that. Others may have to be left for it.
    fn try_sliding(&mut self, surface: Surface, mode: f64, parameters: [f64; PARAMETERS]) -> bool {
        let (before, index) = (self.trajectory.switches.clone(), surface.switch as usize);
        if !self
            .slide_along(&[&before.sliding[..], &[surface]].concat(), &[&before.parameters[..], &parameters].concat())
        {
            return false;
        }
        self.trajectory.switches.modes[index] = mode;
        self.trajectory.switches.histories[index] =
            History { crossed_at: self.trajectory.time, excursion: 0.0, chatters: 0 };
        self.update_modes();
        let is_sliding = self.trajectory.switches.sliding.contains(&surface);
        if !is_sliding {
            self.slide_along(&before.sliding, &before.parameters);
            self.trajectory.switches = before;
        }
        is_sliding
    }

    /// Lets the members see equalities at their crossing. One that is crossed back at once, as after a bounce, is not seen again.
    fn pass_through_zero(&mut self, equalities: &[Equality]) -> Result<(), Error> {
        let (switches, mut bands) = (&mut self.trajectory.switches, Vec::new());
        for &Equality { index, old_mode, is_chatter, .. } in equalities {
            let band = std::mem::replace(&mut switches.bands[index], f64::INFINITY);
            bands.extend((!is_chatter).then_some((index, band)));
            switches.modes[index] = if is_chatter { -old_mode } else { 0.0 };
            (switches.histories[index].crossed_at, switches.histories[index].excursion) = (self.trajectory.time, 0.0);
        }
        if !bands.is_empty() {
            self.update_modes();
            self.run_events(false)?;
            for (index, band) in bands {
                self.trajectory.switches.bands[index] = band;
            }
        }
        Ok(())
    }
}

impl Switches {
    /// Whether a switch's argument has stayed at its edge since it last crossed that, give or take this `tolerance`.
    fn is_chatter(&self, index: usize, tolerance: f64) -> bool {
        self.histories[index].excursion <= CHATTER * tolerance + 2.0 * self.bands[index]
    }
}

fn tolerance(bounds: &[Bounds], register: Register) -> f64 {
    Some(bounds[register as usize].width() / 2.0).filter(|it| it.is_finite()).unwrap_or(0.0)
}
