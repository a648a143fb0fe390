//! How the pendulum moves, with each arm free or driven.

use spam_core::{Point, Port, Restart};

use super::mechanics::{Loads, Mechanics, Pair, Pose};

/// All of the pendulum that changes during a run.
#[derive(Clone, Debug, Default)]
pub(super) struct Motion {
    pub(super) arms: [Arm; 2],
    /// Both angles, then both true velocities.
    pub(super) state: [f64; 4],
    pub(super) energy: f64,
    pub(super) step_size: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Arm {
    pub(super) angle: Port<f64>,
    pub(super) velocity: Port<f64>,
    pub(super) acceleration: Port<f64>,
    pub(super) torque: f64,
    pub(super) force: [f64; 2],
    /// The true velocity. The `velocity` port shows a written value instead, even one that does not count.
    pub(super) speed: f64,
    /// A velocity that was written and released at this instant. The next step starts with it.
    pub(super) velocity_jump: Option<f64>,
}

impl Arm {
    /// The velocity that a write gives it, apart from the slope of a written angle.
    fn given_speed(&self) -> Option<f64> {
        match (self.angle.is_written(), self.velocity.is_written()) {
            (false, true) => Some(self.velocity.value),
            (true, _) => Some(self.speed),
            (false, false) => self.velocity_jump.or(self.acceleration.is_written().then_some(self.speed)),
        }
    }

    #[inline(always)]
    fn given_acceleration(&self, point: &Point<'_>) -> Option<f64> {
        match (self.angle.is_written(), self.velocity.is_written()) {
            (true, _) => Some(point.slopes(&self.angle)[1]),
            (false, true) => Some(point.slopes(&self.velocity)[0]),
            (false, false) => self.acceleration.is_written().then_some(self.acceleration.value),
        }
    }
}

impl Motion {
    #[inline]
    pub(super) fn states(&mut self) -> [&mut f64; 4] {
        let [upper, lower] = &mut self.arms;
        [&mut upper.angle.value, &mut lower.angle.value, &mut upper.speed, &mut lower.speed]
    }

    #[inline]
    pub(super) fn rates(&self, mechanics: &Mechanics, point: &Point<'_>) -> [f64; 4] {
        let speeds = self.pair(|arm| arm.speed);
        let accelerations = self.accelerations(&self.pose(mechanics), speeds, point);
        [speeds.x, speeds.y, accelerations.x, accelerations.y]
    }

    /// Computes `state`, `energy`, and the velocities and accelerations that are not written.
    pub(super) fn compute_outputs(&mut self, mechanics: &Mechanics, point: &Point<'_>) {
        let pose = self.pose(mechanics);
        let speeds = self.speeds_for(&pose, self.arms.each_ref().map(Arm::given_speed));
        let accelerations = self.accelerations(&pose, speeds, point);
        self.state = [self.arms[0].angle.value, self.arms[1].angle.value, speeds.x, speeds.y];
        (self.energy, self.step_size) = (pose.energy(speeds), point.step_size());
        for (index, arm) in self.arms.iter_mut().enumerate() {
            for (port, own) in [(&mut arm.velocity, speeds[index]), (&mut arm.acceleration, accelerations[index])] {
                if !port.is_written() {
                    port.value = own;
                }
            }
        }
    }

    /// Gives each driven arm the speed of its course.
    pub(super) fn restart(&mut self, mechanics: &Mechanics, restart: &Restart<'_>) {
        if restart.is_release() {
            for arm in self.arms.iter_mut().filter(|arm| arm.angle.is_written() || arm.velocity.is_written()) {
                arm.velocity_jump = (!arm.angle.is_written()).then_some(arm.velocity.value);
            }
            return;
        }
        let given = |arm: &Arm| {
            if arm.angle.is_written() { Some(restart.point().slopes(&arm.angle)[0]) } else { arm.given_speed() }
        };
        let speeds = self.speeds_for(&self.pose(mechanics), self.arms.each_ref().map(given));
        self.arms.iter_mut().zip(&speeds).for_each(|(arm, &speed)| (arm.speed, arm.velocity_jump) = (speed, None));
    }

    /// An arm whose speed is not `given` keeps its momentum. A jump of an angle gives no impulse, so that is the momentum of the
    /// old speeds in the new `pose`.
    fn speeds_for(&self, pose: &Pose<'_>, given: [Option<f64>; 2]) -> Pair {
        let speeds = self.pair(|arm| arm.speed);
        let is_unchanged = given.iter().zip(&speeds).all(|(given, &speed)| given.is_none_or(|given| given == speed));
        if is_unchanged { speeds } else { pose.solve(pose.momenta(speeds), given) }
    }

    #[inline(always)]
    fn accelerations(&self, pose: &Pose<'_>, speeds: Pair, point: &Point<'_>) -> Pair {
        let [upper, lower] = &self.arms;
        let loads = Loads { torques: [upper.torque, lower.torque], forces: [upper.force, lower.force] };
        pose.accelerations(speeds, &loads, [upper.given_acceleration(point), lower.given_acceleration(point)])
    }

    #[inline]
    fn pose<'a>(&self, mechanics: &'a Mechanics) -> Pose<'a> {
        mechanics.pose(self.pair(|arm| arm.angle.value))
    }

    #[inline]
    fn pair(&self, of: impl Fn(&Arm) -> f64) -> Pair {
        Pair::new(of(&self.arms[0]), of(&self.arms[1]))
    }
}
