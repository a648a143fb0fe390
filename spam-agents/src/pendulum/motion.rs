//! How the pendulum moves over a step, with each arm free or driven.

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Interval, Mark, Port, Step, Time};

use super::fit::{AngleFit, MIN_FIT_SECONDS};
use super::mechanics::{Loads, Mechanics, Pair};
use crate::solver::{Control, Solver, System};

/// A written angle that needs more tiny parts than this in a row is not differentiable, and the run fails.
const MAX_TINY_PARTS: u32 = 1000;

/// All of the pendulum that changes during a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Motion {
    pub(super) arms: [Arm; 2],
    pub(super) control: Control,
    /// Both angles, then both true velocities. This and `energy` follow from the arms, so they are not saved.
    #[serde(skip)]
    pub(super) state: Port<[f64; 4]>,
    #[serde(skip)]
    pub(super) energy: Port<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Arm {
    pub(super) angle: Port<f64>,
    pub(super) velocity: Port<f64>,
    pub(super) acceleration: Port<f64>,
    pub(super) torque: Port<f64>,
    pub(super) force: Port<[f64; 2]>,
    /// The true velocity. The `velocity` port shows a written value instead, even one that does not count.
    pub(super) speed: f64,
    /// A new velocity that was written at this instant. The next step starts with it.
    velocity_jump: Option<f64>,
    /// The acceleration of the course that last drove the arm.
    driven_acceleration: f64,
}

/// What moves an arm during one step.
#[derive(Clone, Copy)]
#[expect(clippy::large_enum_variant, reason = "a box would allocate in every step")]
enum Drive {
    Free,
    Acceleration,
    Velocity,
    Angle(AngleFit),
}

/// For each arm its angle; then its momentum if it is free, or its velocity if it is accelerated.
/// Momentum is continuous at a corner of the other arm's course, which velocity is not.
type State = [f64; 4];

impl Motion {
    fn pair(&self, of: impl Fn(&Arm) -> f64) -> Pair {
        self.arms.each_ref().map(of).into()
    }

    fn loads(&self) -> Loads {
        let arms = self.arms.each_ref();
        Loads { torques: arms.map(|arm| arm.torque.value), forces: arms.map(|arm| arm.force.value) }
    }

    /// The velocities once a jump in a written one has been passed on to the free arm.
    fn speeds_after_jumps(&self, mechanics: &Mechanics) -> Pair {
        let speeds = self.pair(|arm| arm.speed);
        if self.arms.iter().all(|arm| arm.velocity_jump.is_none()) {
            return speeds;
        }
        let is_held = |arm: &Arm| [&arm.angle, &arm.velocity, &arm.acceleration].into_iter().any(Port::is_written);
        let pose = mechanics.pose(self.pair(|arm| arm.angle.value));
        pose.solve(
            pose.momenta(speeds),
            self.arms.each_ref().map(|arm| arm.velocity_jump.or(is_held(arm).then_some(arm.speed))),
        )
    }

    /// Computes `state`, `energy`, and the velocities and accelerations that are not written.
    pub(super) fn settle(&mut self, mechanics: &Mechanics) {
        for arm in &mut self.arms {
            if arm.angle.is_written() {
                arm.velocity_jump = None;
            } else if arm.velocity.is_written() {
                arm.velocity_jump = Some(arm.velocity.value).filter(|&written| written != arm.speed);
            }
        }
        let angles = self.pair(|arm| arm.angle.value);
        let (pose, speeds) = (mechanics.pose(angles), self.speeds_after_jumps(mechanics));
        (self.state.value, self.energy.value) = (state_of(angles, speeds), pose.energy(speeds));
        let is_driven = |arm: &Arm| arm.angle.is_written() || arm.velocity.is_written();
        let given = self.arms.each_ref().map(|arm| match is_driven(arm) {
            true => Some(arm.driven_acceleration),
            false => arm.acceleration.is_written().then_some(arm.acceleration.value),
        });
        let accelerations = pose.accelerations(speeds, &self.loads(), given);
        for (index, arm) in self.arms.iter_mut().enumerate() {
            for (port, own) in [(&mut arm.velocity, speeds[index]), (&mut arm.acceleration, accelerations[index])] {
                if !port.is_written() {
                    port.value = own;
                }
            }
        }
    }

    pub(super) fn advance(
        &mut self,
        mechanics: &Mechanics,
        tolerance: f64,
        step: &mut Step<'_>,
    ) -> Result<(), AgentError> {
        let speeds = self.speeds_after_jumps(mechanics);
        self.arms.iter_mut().zip(&speeds).for_each(|(arm, &speed)| (arm.speed, arm.velocity_jump) = (speed, None));
        let (mut time, mut reach, mut tiny_parts) = (step.start(), step.seconds(), 0);
        while time < step.end() {
            let (part, drives) = self.next_part(step, time, reach, tolerance)?;
            tiny_parts = if part.seconds() < 8.0 * MIN_FIT_SECONDS { tiny_parts + 1 } else { 0 };
            if tiny_parts > MAX_TINY_PARTS {
                return Err(AgentError::new("its step has collapsed: a written angle is too rough to follow").at(time));
            }
            self.integrate(mechanics, tolerance, step, part, drives)?;
            (time, reach) = (part.end(), 2.0 * part.seconds());
        }
        Ok(())
    }

    /// The longest part of the step, up to `reach` seconds, over which each written angle can be fitted.
    fn next_part(
        &self,
        step: &mut Step<'_>,
        start: Time,
        mut reach: f64,
        tolerance: f64,
    ) -> Result<(Interval, [Drive; 2]), AgentError> {
        'shorter: loop {
            let is_rest = reach * 1.5 >= (step.end() - start).as_secs_f64();
            let part = Interval::new(start, if is_rest { step.end() } else { start.after(reach) });
            let mut drives = [Drive::Free; 2];
            for (drive, arm) in drives.iter_mut().zip(&self.arms) {
                *drive = if arm.angle.is_written() {
                    if part.seconds() < MIN_FIT_SECONDS {
                        Drive::Angle(AngleFit::linear(part, step.read(&arm.angle, start)?, arm.speed))
                    } else if let Some(fit) = AngleFit::fit(part, tolerance, |time| step.written(&arm.angle, time))? {
                        Drive::Angle(fit)
                    } else {
                        reach = part.seconds() / 2.0;
                        continue 'shorter;
                    }
                } else if arm.velocity.is_written() {
                    Drive::Velocity
                } else if arm.acceleration.is_written() {
                    Drive::Acceleration
                } else {
                    Drive::Free
                };
            }
            return Ok((part, drives));
        }
    }

    fn integrate(
        &mut self,
        mechanics: &Mechanics,
        tolerance: f64,
        step: &mut Step<'_>,
        part: Interval,
        drives: [Drive; 2],
    ) -> Result<(), AgentError> {
        let varies = self.arms.iter().any(|arm| arm.torque.is_written() || arm.force.is_written());
        let constant_loads = (!varies).then(|| self.loads());
        let Self { arms, state, energy, .. } = self;
        let mut equations = Equations { mechanics, arms, state, energy, drives, constant_loads, step };
        let mut solver = Solver::new(part.start(), equations.first_state(part.start())?, tolerance);
        while solver.time() < part.end() {
            let taken = solver.step(&mut equations, &mut self.control, part.end())?;
            equations.step.count_step(taken.end());
            equations.trace(&mut solver, taken)?;
        }
        let (angles, velocities) = equations.kinematics(part.end(), solver.state())?;
        let driven = equations.given_accelerations(part.end(), part)?;
        let pose = mechanics.pose(angles);
        let accelerations = pose.accelerations(velocities, &equations.loads(part.end())?, driven);
        (self.state.value, self.energy.value) = (state_of(angles, velocities), pose.energy(velocities));
        for (index, arm) in self.arms.iter_mut().enumerate() {
            (arm.angle.value, arm.velocity.value, arm.speed) = (angles[index], velocities[index], velocities[index]);
            (arm.acceleration.value, arm.driven_acceleration) = (accelerations[index], driven[index].unwrap_or(0.0));
        }
        Ok(())
    }
}

fn state_of(angles: Pair, velocities: Pair) -> [f64; 4] {
    [angles.x, angles.y, velocities.x, velocities.y]
}

struct Equations<'a, 's> {
    mechanics: &'a Mechanics,
    arms: &'a [Arm; 2],
    state: &'a Port<[f64; 4]>,
    energy: &'a Port<f64>,
    drives: [Drive; 2],
    constant_loads: Option<Loads>,
    step: &'a mut Step<'s>,
}

impl Equations<'_, '_> {
    /// A jump in a written angle gives no impulse: the momenta are those of the old speeds in the new pose.
    fn first_state(&mut self, time: Time) -> Result<State, AgentError> {
        let (angles, speeds) =
            (self.arms.each_ref().map(|arm| arm.angle.value), self.arms.each_ref().map(|arm| arm.speed));
        let angles = self.angles(time, &[angles[0], angles[1], 0.0, 0.0]);
        let momenta = self.mechanics.pose(angles).momenta(speeds.into());
        let second = |arm: usize| if let Drive::Free = self.drives[arm] { momenta[arm] } else { speeds[arm] };
        let state = [angles.x, angles.y, second(0), second(1)];
        let (_, velocities) = self.kinematics(time, &state)?;
        if (velocities - Pair::from(speeds)).amax() > 1e-6 {
            for port in self.arms.iter().flat_map(|arm| [&arm.velocity, &arm.acceleration]).chain([self.energy]) {
                self.step.mark(port, time, Mark::Jump)?;
            }
            self.step.mark(self.state, time, Mark::Jump)?;
        }
        Ok(state)
    }

    fn angles(&self, time: Time, state: &State) -> Pair {
        [0, 1].map(|arm| if let Drive::Angle(fit) = &self.drives[arm] { fit.at(time)[0] } else { state[arm] }).into()
    }

    fn given_velocities(&mut self, time: Time, state: &State) -> Result<[Option<f64>; 2], AgentError> {
        let mut given = |arm: usize| match &self.drives[arm] {
            Drive::Free => Ok(None),
            Drive::Acceleration => Ok(Some(state[2 + arm])),
            Drive::Velocity => self.step.read(&self.arms[arm].velocity, time).map(Some),
            Drive::Angle(fit) => Ok(Some(fit.at(time)[1])),
        };
        Ok([given(0)?, given(1)?])
    }

    /// A written velocity's slope is only reported, never integrated, so a difference within `part` serves.
    fn given_accelerations(&mut self, time: Time, part: Interval) -> Result<[Option<f64>; 2], AgentError> {
        let mut given = |arm: usize| match &self.drives[arm] {
            Drive::Free => Ok(None),
            Drive::Acceleration => self.step.read(&self.arms[arm].acceleration, time).map(Some),
            Drive::Angle(fit) => Ok(Some(fit.at(time)[2])),
            Drive::Velocity => {
                let around = Interval::new(time.after(-1e-7).max(part.start()), time.after(1e-7).min(part.end()));
                let port = &self.arms[arm].velocity;
                Ok(Some(
                    (self.step.read(port, around.end())? - self.step.read(port, around.start())?) / around.seconds(),
                ))
            }
        };
        Ok([given(0)?, given(1)?])
    }

    fn kinematics(&mut self, time: Time, state: &State) -> Result<(Pair, Pair), AgentError> {
        let angles = self.angles(time, state);
        Ok((
            angles,
            self.mechanics.pose(angles).solve(Pair::new(state[2], state[3]), self.given_velocities(time, state)?),
        ))
    }

    fn loads(&mut self, time: Time) -> Result<Loads, AgentError> {
        if let Some(loads) = self.constant_loads {
            return Ok(loads);
        }
        let mut loads = Loads::default();
        for (index, arm) in self.arms.iter().enumerate() {
            (loads.torques[index], loads.forces[index]) =
                (self.step.read(&arm.torque, time)?, self.step.read(&arm.force, time)?);
        }
        Ok(loads)
    }

    /// Gives the courses of the outputs that are read. If none is, the dense output is never computed.
    fn trace(&mut self, solver: &mut Solver<State>, taken: Interval) -> Result<(), AgentError> {
        let ports = self.arms.each_ref().map(|arm| [&arm.angle, &arm.velocity, &arm.acceleration]);
        let (reads_state, reads_energy) = (self.step.is_read(self.state), self.step.is_read(self.energy));
        let is_needed = |order: usize| {
            ports.iter().any(|arm| self.step.is_read(arm[order])) || (order == 1 && (reads_state || reads_energy))
        };
        // The highest derivative of the angles that any reader needs.
        let Some(order) = (0..3).rfind(|&order| is_needed(order)) else { return Ok(()) };
        solver.densify(self)?;
        let mut samples = [[Pair::zeros(); 3]; Step::TRACED.len()];
        for (sample, fraction) in samples.iter_mut().zip(Step::TRACED) {
            let (time, mut state) = (taken.at(fraction), State::default());
            solver.dense(fraction, &mut state);
            (sample[0], sample[1]) =
                if order == 0 { (self.angles(time, &state), sample[1]) } else { self.kinematics(time, &state)? };
            if order == 2 {
                let (loads, given) = (self.loads(time)?, self.given_accelerations(time, taken)?);
                sample[2] = self.mechanics.pose(sample[0]).accelerations(sample[1], &loads, given);
            }
        }
        for (arm, ports) in ports.into_iter().enumerate() {
            for (order, port) in ports.into_iter().enumerate() {
                self.step.trace_samples(port, taken, samples.map(|sample| sample[order][arm]))?;
            }
        }
        if reads_state {
            let states = samples.map(|[angles, velocities, _]| state_of(angles, velocities));
            self.step.trace_samples(self.state, taken, states)?;
        }
        if reads_energy {
            let energies = samples.map(|[angles, velocities, _]| self.mechanics.pose(angles).energy(velocities));
            self.step.trace_samples(self.energy, taken, energies)?;
        }
        Ok(())
    }
}

impl System<State> for Equations<'_, '_> {
    fn rate(&mut self, time: Time, state: &State, rate: &mut State) -> Result<(), AgentError> {
        let pose = self.mechanics.pose(self.angles(time, state));
        let velocities = pose.solve(Pair::new(state[2], state[3]), self.given_velocities(time, state)?);
        let momentum_rates = pose.momentum_rates(velocities, &self.loads(time)?);
        for arm in 0..2 {
            rate[arm] = velocities[arm];
            rate[2 + arm] = match self.drives[arm] {
                Drive::Free => momentum_rates[arm],
                Drive::Acceleration => self.step.read(&self.arms[arm].acceleration, time)?,
                Drive::Velocity | Drive::Angle(_) => 0.0,
            };
        }
        Ok(())
    }

    /// An angle's tolerance does not grow with its turns, and a momentum's is scaled by its arm's inertia.
    fn scale(&self, component: usize, size: f64) -> f64 {
        let Mechanics { masses, lengths, .. } = self.mechanics;
        match component.checked_sub(2) {
            None => 1.0,
            Some(arm) if matches!(self.drives[arm], Drive::Free) => masses[arm] * lengths[arm] * lengths[arm] + size,
            Some(_) => 1.0 + size,
        }
    }
}
