//! The dynamics agent: its parameters and actuators.

use serde::Deserialize;
use spam_core::{Agent, Declare, Port};

use super::mechanics::Mechanics;
use super::motion::Motion;
use super::{require_positive, saved};

/// Two point masses on rigid arms, integrated with a variable step and error control.
///
/// Both angles are from the downward vertical, and are never wrapped. An arm is free unless one of
/// these is written, of which the first counts:
///
/// - **Its angle.** The arm follows that course, and the other arm feels it. A jump moves the arm
///   with no impulse. At a corner the free arm keeps its momentum. On release the arm keeps the course's speed.
/// - **Its velocity.** A jump in it is a corner of the angle.
/// - **Its acceleration.**
///
/// `state` and `energy` are those of the true motion, so a write that does not count does not show in them.
///
/// `torque1` acts at the shoulder. `torque2` acts at the elbow, on the lower arm and back on the
/// upper. `force1` and `force2` act on the bobs, with x to the right and y up.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Parameters")]
#[must_use]
pub struct DoublePendulum {
    mechanics: Mechanics,
    tolerance: f64,
    motion: Motion,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Parameters {
    masses: [f64; 2],
    lengths: [f64; 2],
    gravity: f64,
    damping: f64,
    angles: [f64; 2],
    velocities: [f64; 2],
    tolerance: f64,
}

impl Default for Parameters {
    fn default() -> Self {
        let (ones, zeros) = ([1.0; 2], [0.0; 2]);
        Self {
            masses: ones,
            lengths: ones,
            gravity: 9.81,
            damping: 0.0,
            angles: zeros,
            velocities: zeros,
            tolerance: 1e-9,
        }
    }
}

impl From<Parameters> for DoublePendulum {
    fn from(Parameters { masses, lengths, gravity, damping, angles, velocities, tolerance }: Parameters) -> Self {
        let mechanics = Mechanics { masses, lengths, gravity, damping };
        Self { mechanics, tolerance, motion: Motion::default() }.angles(angles).velocities(velocities)
    }
}

/// Hanging at rest, with masses of 1 kg on arms of 1 m.
impl Default for DoublePendulum {
    fn default() -> Self {
        Parameters::default().into()
    }
}

impl DoublePendulum {
    /// The first angles, in radians.
    pub fn angles(mut self, angles: [f64; 2]) -> Self {
        self.motion.arms.iter_mut().zip(angles).for_each(|(arm, angle)| arm.angle = Port::new(angle));
        self
    }

    /// The first angular velocities.
    pub fn velocities(mut self, velocities: [f64; 2]) -> Self {
        for (arm, velocity) in self.motion.arms.iter_mut().zip(velocities) {
            (arm.velocity, arm.speed) = (Port::new(velocity), velocity);
        }
        self
    }

    /// The masses of the bobs, in kilograms.
    pub fn masses(mut self, masses: [f64; 2]) -> Self {
        self.mechanics.masses = masses;
        self
    }

    /// The lengths of the arms, in metres.
    pub fn lengths(mut self, lengths: [f64; 2]) -> Self {
        self.mechanics.lengths = lengths;
        self
    }

    /// The downward acceleration, in place of 9.81 m/s².
    pub fn gravity(mut self, gravity: f64) -> Self {
        self.mechanics.gravity = gravity;
        self
    }

    /// The torque with which each joint resists turning at 1 rad/s.
    pub fn damping(mut self, damping: f64) -> Self {
        self.mechanics.damping = damping;
        self
    }

    /// The error allowed in one step of the solver, in place of 1e-9.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    fn check(&self, d: &mut Declare<Self>) {
        let Mechanics { masses, lengths, gravity, damping } = self.mechanics;
        require_positive(d, "masses", &masses);
        require_positive(d, "lengths", &lengths);
        if !gravity.is_finite() {
            d.refuse("gravity", "it must be finite");
        }
        if !(0.0..f64::INFINITY).contains(&damping) {
            d.refuse("damping", format_args!("it must be zero or more, and is {damping}"));
        }
        if !(1e-15..1.0).contains(&self.tolerance) {
            d.refuse("tolerance", format_args!("it must be at least 1e-15 and below 1, and is {:?}", self.tolerance));
        }
    }
}

impl Agent for DoublePendulum {
    fn declare(&self, d: &mut Declare<Self>) {
        self.check(d);
        let of_both =
            |names: &[&str]| -> Vec<_> { names.iter().flat_map(|name| [1, 2].map(|n| format!("{name}{n}"))).collect() };
        for (index, (arm, joint)) in [("upper", "shoulder"), ("lower", "elbow")].into_iter().enumerate() {
            let (n, other) = (index + 1, 2 - index);
            d.state(format!("angle{n}"), move |p| &mut p.motion.arms[index].angle)
                .unit("rad")
                .with_slopes()
                .range(-std::f64::consts::PI..=std::f64::consts::PI)
                .about(format!("of the {arm} arm, from the downward vertical"));
            d.state(format!("velocity{n}"), move |p| &mut p.motion.arms[index].velocity)
                .unit("rad/s")
                .with_slopes()
                .follows(of_both(&["angle"]))
                .follows([format!("velocity{other}"), format!("acceleration{n}")])
                .about(format!("of the {arm} arm"));
            d.state(format!("acceleration{n}"), move |p| &mut p.motion.arms[index].acceleration)
                .unit("rad/s^2")
                .follows(of_both(&["angle", "velocity", "torque", "force"]))
                .follows([format!("acceleration{other}")])
                .about(format!("of the {arm} arm"));
            d.input(format!("torque{n}"), move |p| &mut p.motion.arms[index].torque)
                .unit("N*m")
                .resets()
                .about(format!("at the {joint}"));
            d.input(format!("force{n}"), move |p| &mut p.motion.arms[index].force)
                .unit("N")
                .resets()
                .about(format!("on the {arm} bob; y is up"));
        }
        // These two cannot be derived from the velocity actuators, which show a write even when it does not count.
        let drives = of_both(&["angle", "velocity", "acceleration"]);
        d.output("energy", |p| &mut p.motion.energy)
            .unit("J")
            .follows(drives.clone())
            .about("kinetic and potential, which is zero at the pivot");
        d.output("state", |p| &mut p.motion.state).follows(drives).about("both angles, then both velocities");
        d.output("step_size", |p| &mut p.motion.step_size).unit("s").about("the step that the solver would take next");
        d.rates(|p| p.motion.states(), |p, point| p.motion.rates(&p.mechanics, point))
            .outputs(|p, point| {
                p.motion.compute_outputs(&p.mechanics, point);
                Ok(())
            })
            .on_restart(|p, restart| {
                p.motion.restart(&p.mechanics, restart);
                Ok(())
            })
            .tolerance(self.tolerance);
        d.rewind_by_clone();
        d.save_with(|p| saved::save(&p.motion), |p, bytes| saved::load(&mut p.motion, bytes));
    }
}
