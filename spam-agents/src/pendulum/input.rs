//! The input agent: from a person's pointer and keys to angles, accelerations, forces and torques.

use std::f64::consts::TAU;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spam_core::{Agent, AgentError, Custom, Declare, Events, Interval, Port, Step, Time};

use super::mechanics::{Pair, bobs};
use super::require_positive;

/// The keys that turn the upper and the lower arm, clockwise and then anticlockwise.
const TORQUE_KEYS: [[char; 2]; 2] = [['a', 'd'], ['j', 'l']];
const ACCELERATION_KEYS: [[char; 2]; 2] = [['q', 'e'], ['u', 'o']];

/// One thing that a person does. Places are in metres from the pivot, with y up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub enum Gesture {
    // Append only: a checkpoint holds the index of a variant.
    /// Takes hold of a bob, which then follows the pointer.
    #[non_exhaustive]
    Grab {
        /// 1 for the upper, 2 for the lower.
        bob: u8,
        /// Where the pointer is.
        at: [f64; 2],
    },
    /// Ties a bob to the pointer with a spring.
    #[non_exhaustive]
    Pull {
        /// 1 for the upper, 2 for the lower.
        bob: u8,
        /// Where the pointer is.
        at: [f64; 2],
    },
    /// The pointer is now here.
    Move([f64; 2]),
    /// Lets go of the bob.
    #[default]
    Release,
    /// A key goes down: `a` `d` and `j` `l` give torques, `q` `e` and `u` `o` accelerations.
    Press(char),
    /// A key comes up.
    Lift(char),
    /// Moves the slider, from 0 to 1.
    Slide(f64),
}

impl Gesture {
    /// A [`Grab`](Self::Grab) of bob 1 or 2, with the pointer `at` this place.
    pub fn grab(bob: u8, at: [f64; 2]) -> Self {
        Self::Grab { bob, at }
    }

    /// A [`Pull`](Self::Pull) of bob 1 or 2, with the pointer `at` this place.
    pub fn pull(bob: u8, at: [f64; 2]) -> Self {
        Self::Pull { bob, at }
    }
}

impl Custom for Gesture {
    const NAME: &str = "Gesture";
}

/// Turns timestamped [`Gesture`]s into what a [`DoublePendulum`](super::DoublePendulum) takes.
///
/// Pointer samples are joined into a course with a continuous speed, so a bob can be thrown.
/// An angle or an acceleration is meant only while its `grip` or `drive` is 1: use that as the
/// link's weight, and have the pendulum's steward `Blend`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct PendulumInput {
    lengths: [f64; 2],
    torque: f64,
    acceleration: f64,
    stiffness: f64,
    response: f64,
    script: Arc<[(Time, Gesture)]>,
    #[serde(skip)]
    current: InputState,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct InputState {
    gestures: Events<Gesture>,
    /// The pendulum at the start of the cycle.
    state: [f64; 4],
    /// The last `state`, and the time at which it changed.
    seen: ([f64; 4], Time),
    hold: Option<Hold>,
    /// By pair of keys: those for torques, then those for accelerations.
    keys: [[bool; 2]; 4],
    /// How many gestures of the script have been made.
    scripted: usize,
    joints: [Joint; 2],
    slider: Port<f64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Hold {
    /// The index of the bob.
    bob: usize,
    pointer: [f64; 2],
    by_spring: bool,
    /// Which way the elbow bends: 1 or −1.
    bend: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Joint {
    angle: Port<f64>,
    speed: f64,
    target: f64,
    grip: Port<f64>,
    acceleration: Port<f64>,
    drive: Port<f64>,
    torque: Port<f64>,
    force: Port<[f64; 2]>,
}

impl Default for PendulumInput {
    fn default() -> Self {
        let (script, current) = (Arc::default(), InputState::default());
        Self { lengths: [1.0; 2], torque: 8.0, acceleration: 8.0, stiffness: 30.0, response: 0.025, script, current }
    }
}

impl PendulumInput {
    /// For arms of these lengths.
    pub fn new(lengths: [f64; 2]) -> Self {
        Self { lengths, ..Self::default() }
    }

    /// Gestures to make at these times, in order, besides those that are sent.
    pub fn script(self, script: impl IntoIterator<Item = (Time, Gesture)>) -> Self {
        Self { script: script.into_iter().collect(), ..self }
    }

    pub(super) fn bobs(&self) -> [[f64; 2]; 2] {
        bobs(self.lengths, [self.current.state[0], self.current.state[1]])
    }

    /// The index of the bob that the spring pulls, and where to.
    pub(super) fn spring(&self) -> Option<(usize, [f64; 2])> {
        self.current.hold.filter(|hold| hold.by_spring).map(|hold| (hold.bob, hold.pointer))
    }

    /// By joint: 1 if keys turn it anticlockwise, −1 if clockwise, and else 0.
    pub(super) fn turns(&self) -> [f64; 2] {
        let is_down =
            |joint: usize, way: usize| f64::from(self.current.keys[joint][way] || self.current.keys[2 + joint][way]);
        [0, 1].map(|joint| is_down(joint, 1) - is_down(joint, 0))
    }
}

impl Gesture {
    /// Why this gesture is invalid, if it is. The input agent ignores an invalid gesture.
    pub fn fault(&self) -> Option<&'static str> {
        match self {
            Self::Grab { bob, .. } | Self::Pull { bob, .. } if !(1..=2).contains(bob) => Some("the bobs are 1 and 2"),
            Self::Grab { at, .. } | Self::Pull { at, .. } | Self::Move(at) if !at.iter().all(|x| x.abs() < 1e9) => {
                Some("the pointer must be within 1e9 m of the pivot")
            }
            Self::Slide(level) if !(0.0..=1.0).contains(level) => Some("the slider goes from 0 to 1"),
            _ => None,
        }
    }
}

impl Agent for PendulumInput {
    fn declare(&self, d: &mut Declare<Self>) {
        require_positive(d, "lengths", &self.lengths);
        for (name, value) in
            [("torque", self.torque), ("acceleration", self.acceleration), ("stiffness", self.stiffness)]
        {
            require_positive(d, name, &[value]);
        }
        if !(1e-3..=1e3).contains(&self.response) {
            d.refuse("response", "it must be from 0.001 to 1000 seconds");
        }
        for (index, (time, gesture)) in self.script.iter().enumerate() {
            let is_early = *time < self.script[index.saturating_sub(1)].0;
            let fault = gesture.fault().or(is_early.then_some("a script must be in order of time"));
            if let Some(fault) = fault {
                d.refuse(format!("script.{index}"), fault);
            }
        }
        d.input("gestures", |input| &mut input.current.gestures).about("what the person does");
        d.input("state", |input| &mut input.current.state)
            .delayed()
            .about("the pendulum's, so that a grab starts from there");
        for (i, n) in [(0, 1), (1, 2)] {
            d.output(format!("angle{n}"), move |input| &mut input.current.joints[i].angle)
                .unit("rad")
                .about("where the pointer leads the arm");
            d.output(format!("grip{n}"), move |input| &mut input.current.joints[i].grip)
                .about("1 while that angle is meant, else 0");
            d.output(format!("acceleration{n}"), move |input| &mut input.current.joints[i].acceleration)
                .unit("rad/s^2")
                .about("from the keys");
            d.output(format!("drive{n}"), move |input| &mut input.current.joints[i].drive)
                .about("1 while that acceleration is meant, else 0");
            d.output(format!("torque{n}"), move |input| &mut input.current.joints[i].torque)
                .unit("N*m")
                .about("from the keys");
            d.output(format!("force{n}"), move |input| &mut input.current.joints[i].force)
                .unit("N")
                .about("of the spring to the pointer");
        }
        d.output("slider", |input| &mut input.current.slider).range(0.0..=1.0).about("from 0 to 1");
        d.variable_step();
        d.rewind_by_clone();
        d.save_part(|input| &mut input.current);
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        if self.current.seen.0 != self.current.state {
            self.current.seen = (self.current.state, step.start());
        }
        let sent = std::mem::take(&mut self.current.gestures);
        sent.iter().for_each(|event| self.make(event.value, step.start()));
        self.current.gestures = sent;
        while let Some(&(_, gesture)) = self.script.get(self.current.scripted).filter(|(time, _)| *time <= step.start())
        {
            self.make(gesture, step.start());
            self.current.scripted += 1;
        }
        if let Some(&(time, _)) = self.script.get(self.current.scripted) {
            step.end_at(time);
        }
        self.set_levels(step)?;
        self.follow(step)
    }
}

impl PendulumInput {
    fn make(&mut self, gesture: Gesture, time: Time) {
        let current = &mut self.current;
        match gesture {
            _ if gesture.fault().is_some() => {}
            Gesture::Grab { bob, at } | Gesture::Pull { bob, at } => {
                let (state, elapsed) = (current.seen.0, (time - current.seen.1).as_secs_f64());
                for (index, joint) in current.joints.iter_mut().enumerate() {
                    joint.speed = state[2 + index];
                    joint.target = state[index] + joint.speed * elapsed;
                    joint.angle.value = joint.target;
                }
                let (by_spring, bend) =
                    (matches!(gesture, Gesture::Pull { .. }), libm::sin(state[1] - state[0]).signum());
                current.hold = Some(Hold { bob: usize::from(bob) - 1, pointer: at, by_spring, bend });
            }
            Gesture::Move(at) => current.hold.iter_mut().for_each(|hold| hold.pointer = at),
            Gesture::Release => current.hold = None,
            Gesture::Press(key) | Gesture::Lift(key) => {
                let keys =
                    TORQUE_KEYS.iter().chain(&ACCELERATION_KEYS).flatten().zip(current.keys.iter_mut().flatten());
                keys.filter(|(known, _)| known.eq_ignore_ascii_case(&key))
                    .for_each(|(_, down)| *down = gesture == Gesture::Press(key));
            }
            Gesture::Slide(level) => current.slider.value = level,
        }
        self.aim();
    }

    /// Sets the angles at which the held bob is as near to the pointer as it can be.
    fn aim(&mut self) {
        let (Some(Hold { bob, pointer: [x, y], bend, .. }), [l1, l2]) = (self.current.hold, self.lengths) else {
            return;
        };
        let (bearing, distance) = (libm::atan2(x, -y), libm::hypot(x, y).max(1e-9));
        let opening = |near: f64, far: f64| {
            libm::acos(((near * near + distance * distance - far * far) / (2.0 * near * distance)).clamp(-1.0, 1.0))
        };
        let targets =
            if bob == 0 { [bearing; 2] } else { [bearing - bend * opening(l1, l2), bearing + bend * opening(l2, l1)] };
        for (joint, target) in self.current.joints.iter_mut().zip(targets) {
            joint.target = target + TAU * ((joint.target - target) / TAU).round();
        }
    }

    fn set_levels(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let current = &mut self.current;
        let level = |[clockwise, anticlockwise]: [bool; 2]| f64::from(anticlockwise) - f64::from(clockwise);
        let bobs = bobs(self.lengths, [current.state[0], current.state[1]]);
        for (index, joint) in current.joints.iter_mut().enumerate() {
            let spring = current.hold.filter(|hold| hold.by_spring && hold.bob == index);
            joint.force.value = spring.map_or([0.0; 2], |hold| {
                (self.stiffness * (Pair::from(hold.pointer) - Pair::from(bobs[index]))).into()
            });
            joint.grip.value = current.hold.is_some_and(|hold| !hold.by_spring && index <= hold.bob).into();
            joint.torque.value = self.torque * level(current.keys[index]);
            joint.acceleration.value = self.acceleration * level(current.keys[2 + index]);
            joint.drive.value = current.keys[2 + index].contains(&true).into();
            step.jump(&joint.force)?;
            [&joint.angle, &joint.grip, &joint.torque, &joint.acceleration, &joint.drive]
                .into_iter()
                .try_for_each(|port| step.jump(port))?;
        }
        step.jump(&current.slider)
    }

    /// Each gripped angle follows its target as a critically damped spring does.
    fn follow(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        for joint in self.current.joints.iter_mut().filter(|joint| joint.grip.value > 0.0) {
            let mut time = step.start();
            while time < step.end() {
                // Over so short a part, the trace's polynomial is exact to rounding.
                let part = Interval::new(time, time.after(self.response / 2.0).min(step.end()));
                let offset = joint.angle.value - joint.target;
                let drift = joint.speed + offset / self.response;
                let offset_at = |seconds: f64| (offset + drift * seconds) * libm::exp(-seconds / self.response);
                step.trace(&joint.angle, part, |fraction| joint.target + offset_at(fraction * part.seconds()))?;
                joint.speed =
                    drift * libm::exp(-part.seconds() / self.response) - offset_at(part.seconds()) / self.response;
                (joint.angle.value, time) = (joint.target + offset_at(part.seconds()), part.end());
            }
        }
        Ok(())
    }
}
