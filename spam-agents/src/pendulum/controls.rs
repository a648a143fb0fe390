//! The input agent's keys, handles and slider.

use spam_core::{Data, Value};

use super::input::{Gesture, PendulumInput};
use crate::controls::{Control, Controls, Operation};
use crate::picture::{Point, Shape};

const BOBS: [&str; 2] = ["bob1", "bob2"];

impl Controls for PendulumInput {
    fn controls(&self) -> Vec<Control> {
        vec![
            Control::handles("Drag or throw a bob; with Shift, by a spring", BOBS),
            Control::keys("shoulder torque", [["a", "ArrowLeft"], ["d", "ArrowRight"]]),
            Control::keys("elbow torque", [["j", "ArrowDown"], ["l", "ArrowUp"]]),
            Control::keys("speed the upper arm", [["q"], ["e"]]),
            Control::keys("speed the lower arm", [["u"], ["o"]]),
            Control::editor("Blend with keyframes", "slider"),
        ]
    }

    fn event(&self, operation: &Operation) -> Option<(String, Value)> {
        let gesture = match *operation {
            Operation::Press(ref key) => Gesture::Press(key.parse().ok()?),
            Operation::Lift(ref key) => Gesture::Lift(key.parse().ok()?),
            Operation::Grab { ref handle, at: Point([x, y, _]), shift } => {
                let bob = 1 + BOBS.iter().position(|name| name == handle)? as u8;
                if shift { Gesture::pull(bob, [x, y]) } else { Gesture::grab(bob, [x, y]) }
            }
            Operation::Move(Point([x, y, _])) => Gesture::Move([x, y]),
            Operation::Release => Gesture::Release,
        };
        gesture.fault().is_none().then(|| ("gestures".into(), gesture.to_value()))
    }

    /// The spring, and an arrow around each joint that a key turns.
    fn feedback(&self) -> Vec<Shape> {
        let (bobs, radius) = (self.bobs(), 0.1 * libm::hypot(self.bobs()[0][0], self.bobs()[0][1]));
        let spring = self.spring().map(|(bob, pointer)| Shape::line([bobs[bob], pointer]));
        let turned = [[0.0; 2], bobs[0]].into_iter().zip(self.turns()).filter(|&(_, turn)| turn != 0.0);
        let arrows = turned.flat_map(|([x, y], turn)| {
            let around = |angle: f64| [x + 2.0 * radius * libm::sin(angle * turn), y - 2.0 * radius * libm::cos(angle)];
            [Shape::line((-12..=10).map(|step| around(f64::from(step) / 6.0))), Shape::arrow(around(1.6), around(2.1))]
        });
        spring.into_iter().chain(arrows).collect()
    }
}
