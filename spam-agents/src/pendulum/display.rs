//! The display agent.

use std::f64::consts::TAU;

use serde::Deserialize;
use spam_core::{Agent, Declare, Port, Time};

use super::mechanics::bobs;
use super::require_positive;
use crate::picture::{Colour, Draw, Picture, Shape, Trail};

const TRAIL_SECONDS: f64 = 5.0;

/// The places of a pendulum's two bobs. The pivot is at the origin, and y is up.
pub type Figure = [[f64; 2]; 2];

/// One picture of the pendulum.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Drawing {
    /// The instant at which it was drawn.
    pub time: Time,
    /// The pendulum.
    pub figure: Figure,
    ghosts: [Option<Figure>; 2],
}

impl Drawing {
    /// The fainter figures to compare it with: those that are written, in order.
    pub fn ghosts(&self) -> impl Iterator<Item = Figure> + use<> {
        self.ghosts.into_iter().flatten()
    }
}

/// Makes a [`Drawing`] whenever a new state is written to its actuator and committed.
///
/// It knows no screen. An application takes its [picture](Draw), or the [latest drawing](Self::drawing).
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PendulumDisplay {
    lengths: [f64; 2],
    #[serde(skip)]
    state: [f64; 4],
    #[serde(skip)]
    ghosts: [Port<[f64; 4]>; 2],
    #[serde(skip)]
    drawing: Option<Drawing>,
    #[serde(skip)]
    trail: Option<(Time, Trail)>,
}

impl Default for PendulumDisplay {
    fn default() -> Self {
        Self::new([1.0; 2])
    }
}

impl PendulumDisplay {
    /// For arms of these lengths.
    pub fn new(lengths: [f64; 2]) -> Self {
        Self { lengths, state: [0.0; 4], ghosts: Default::default(), drawing: None, trail: None }
    }

    /// The latest drawing, once the run has started.
    pub fn drawing(&self) -> Option<&Drawing> {
        self.drawing.as_ref()
    }

    fn redraw(&mut self, time: Time) {
        let draw = |state: [f64; 4]| bobs(self.lengths, [state[0], state[1]]);
        let ghosts = self.ghosts.map(|ghost| ghost.is_written().then(|| draw(ghost.value)));
        let drawing = Drawing { time, figure: draw(self.state), ghosts };
        let (noted, trail) = self.trail.get_or_insert_with(|| (time, Trail::new(TRAIL_SECONDS)));
        trail.note(time, Some(drawing.figure[1].into()));
        *noted = time;
        if self.drawing.is_none_or(|shown| Drawing { time, ..shown } != drawing) {
            self.drawing = Some(drawing);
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

impl Draw for PendulumDisplay {
    /// Ghosts are drawn only while the first ghost differs from the figure. The handles `bob1` and `bob2` are on the
    /// first ghost if there is one.
    fn draw(&self) -> Picture {
        let (pivot, reach) = ([0.0; 2], self.lengths.iter().sum::<f64>());
        let mut picture = Picture::flat([-1.12 * reach; 2], [1.12 * reach; 2]);
        let (Some(Drawing { figure, ghosts, .. }), Some((time, trail))) = (self.drawing, &self.trail) else {
            return picture;
        };
        let tick = |number: i32| {
            let (sin, cos) = libm::sincos(f64::from(number) * TAU / 72.0);
            Shape::line(
                [1.0, if number % 6 == 0 { 1.04 } else { 1.015 }].map(|to| [to * reach * sin, to * reach * cos]),
            )
        };
        let dial = [0.5, 1.0].map(|share| Shape::ring(pivot, share * reach)).into_iter().chain((0..72).map(tick));
        picture.extend(dial.map(|shape| shape.colour(Colour::Grid)).chain([trail.shape(*time).colour(Colour::Orange)]));

        let held = ghosts[0].unwrap_or(figure);
        let differs = held.as_flattened().iter().zip(figure.as_flattened()).any(|(a, b)| (a - b).abs() > 1e-9 * reach);
        let ghosts = ghosts.into_iter().zip([Colour::Green, Colour::Violet]).filter(|_| differs || ghosts[0].is_none());
        for ([upper, lower], colour) in ghosts.filter_map(|(ghost, colour)| Some((ghost?, colour))) {
            let outline = [upper, lower].map(|bob| Shape::ring(bob, 0.035 * reach));
            picture.extend([Shape::line([pivot, upper, lower])].into_iter().chain(outline).map(|it| it.colour(colour)));
        }
        picture.extend([[pivot, figure[0]], figure].map(|[from, to]| Shape::bone(from, to, 0.009 * reach)));
        picture.extend([Shape::disc(pivot, 0.028 * reach)]);
        for (index, colour) in [Colour::Blue, Colour::Orange].into_iter().enumerate() {
            let handle = Shape::handle(held[index], format!("bob{}", index + 1));
            picture.extend([Shape::disc(figure[index], 0.062 * reach), handle].map(|shape| shape.colour(colour)));
        }
        picture
    }
}
