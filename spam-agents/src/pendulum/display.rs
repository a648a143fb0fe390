//! The display agent.

use serde::Deserialize;
use spam_core::{Agent, Declare, Port, Time};

use super::mechanics::bobs;
use super::require_positive;

/// The places of a pendulum's two bobs. The pivot is at the origin, and y is up.
pub type Figure = [[f64; 2]; 2];

/// One picture of the pendulum.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Frame {
    /// The instant at which it was drawn.
    pub time: Time,
    /// The pendulum.
    pub figure: Figure,
    /// Fainter ones to compare it with, while they are written.
    pub ghosts: [Option<Figure>; 2],
}

/// Draws a [`Frame`] whenever a new state is written to its actuator and committed.
///
/// It knows no screen. An application takes the [latest frame](Self::frame), or is
/// [called](Self::on_redraw) with each.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PendulumDisplay {
    lengths: [f64; 2],
    #[serde(skip)]
    state: [f64; 4],
    #[serde(skip)]
    ghosts: [Port<[f64; 4]>; 2],
    #[serde(skip)]
    frame: Option<Frame>,
    #[serde(skip)]
    on_redraw: Option<Box<Redraw>>,
}

type Redraw = dyn FnMut(&Frame) + Send;

impl Default for PendulumDisplay {
    fn default() -> Self {
        Self::new([1.0; 2])
    }
}

impl PendulumDisplay {
    /// For arms of these lengths.
    pub fn new(lengths: [f64; 2]) -> Self {
        Self { lengths, state: [0.0; 4], ghosts: Default::default(), frame: None, on_redraw: None }
    }

    /// Has `redraw` called with each new frame.
    pub fn on_redraw(&mut self, redraw: impl FnMut(&Frame) + Send + 'static) {
        self.on_redraw = Some(Box::new(redraw));
    }

    /// The latest frame, once the run has started.
    pub fn frame(&self) -> Option<&Frame> {
        self.frame.as_ref()
    }

    /// How far from the pivot anything can be drawn.
    pub fn reach(&self) -> f64 {
        self.lengths.iter().sum()
    }

    fn redraw(&mut self, time: Time) {
        let draw = |state: [f64; 4]| bobs(self.lengths, [state[0], state[1]]);
        let ghosts = self.ghosts.map(|ghost| ghost.is_written().then(|| draw(ghost.value)));
        let frame = Frame { time, figure: draw(self.state), ghosts };
        if self.frame.is_none_or(|shown| Frame { time, ..shown } != frame) {
            self.on_redraw.iter_mut().for_each(|redraw| redraw(&frame));
            self.frame = Some(frame);
        }
    }
}

impl Agent for PendulumDisplay {
    fn declare(&self, d: &mut Declare<Self>) {
        require_positive(d, "lengths", &self.lengths);
        d.input("state", |display| &mut display.state).about("both angles, then both velocities");
        for index in 0..2 {
            d.input(format!("ghost{}", index + 1), move |display| &mut display.ghosts[index])
                .about("a state to draw faintly");
        }
        d.stateless();
        d.on_commit(|display, time| {
            display.redraw(time);
            Ok(())
        });
    }
}
