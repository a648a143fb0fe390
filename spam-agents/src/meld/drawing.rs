//! What a host has of its world, as a picture.

use super::Meld;
use super::checkpoint::DroneStage;
use super::compiled::place;
use super::sighting::Sighting;
use crate::picture::{Colour, Draw, Model, Picture, Shape};

/// No more figures than this are drawn, and no more dots. Up to the last number, each avatar is labelled.
const MOST_FIGURES: usize = 1000;
const MOST_DOTS: usize = 20_000;
const MOST_LABELS: usize = 8;

const COLOURS: [Colour; 4] = [Colour::Blue, Colour::Green, Colour::Orange, Colour::Faint];

impl Sighting<'_> {
    /// Blue for a pilot, and for a drone green at full detail, orange while it catches up, and faint before it is active.
    fn colour(&self) -> Colour {
        match self.stage() {
            _ if self.is_pilot() => Colour::Blue,
            DroneStage::Active if self.level() == 0 => Colour::Green,
            DroneStage::Active => Colour::Orange,
            _ => Colour::Faint,
        }
    }

    fn label(&self) -> String {
        match (self.stage(), self.level()) {
            (DroneStage::Active, 0) => self.name(),
            (DroneStage::Active, level) => format!("{}, level {level}", self.name()),
            _ => format!("{} joins", self.name()),
        }
    }
}

impl Draw for Meld {
    fn is_visible(&self) -> bool {
        let compiled = &self.host.compiled;
        let kinds = compiled.specs.iter().map(|spec| (spec.is_crowd, &compiled.kinds[spec.kind]));
        self.settings.draws.unwrap_or_else(|| {
            kinds.into_iter().any(|(is_crowd, kind)| kind.figure.is_some() || (is_crowd && kind.position.is_some()))
        })
    }

    fn models(&self) -> Vec<Model> {
        self.host.compiled.kinds.iter().filter_map(|kind| kind.figure.as_ref()?.clip_set.rig.model().cloned()).collect()
    }

    fn draw(&self) -> Picture {
        let compiled = &self.host.compiled;
        let size = compiled.kinds.iter().filter_map(|kind| Some(kind.figure.as_ref()?.clip_set.size)).reduce(f64::max);
        let placed = self.avatars().filter_map(|avatar| {
            let kind = compiled.kind_of(avatar.avatar);
            let at =
                (kind.position.is_some() || kind.figure.is_some()).then_some(place(avatar.body?, kind.position))?;
            Some((avatar, kind.figure.as_ref(), if size.is_some() { at } else { [at[0], at[2], 0.0] }))
        });
        let placed: Vec<_> = placed.take(MOST_DOTS).collect();
        let mut picture = match size {
            Some(size) => Picture::shared(placed.iter().map(|&(.., [x, y, z])| [x, y + size / 2.0, z]), 0.6 * size)
                .floor(0.0)
                .apart([0.2, 0.35, 1.0]),
            None => {
                // Whole cells keep the view still while the crowd moves a little.
                let cells = |axis: usize| placed.iter().map(move |(.., at)| (at[axis] / compiled.cell).floor());
                let edges = |pick: fn(f64, f64) -> f64, more: f64| {
                    [0, 1].map(|axis| (cells(axis).reduce(pick).unwrap_or(0.0) + more) * compiled.cell)
                };
                Picture::flat(edges(f64::min, 0.0), edges(f64::max, 1.0))
            }
        };
        let mut dots = Vec::new();
        for (index, (avatar, figure, at)) in placed.iter().enumerate() {
            match figure.filter(|_| index < MOST_FIGURES).zip(avatar.pose()) {
                Some((figure, pose)) => {
                    let is_bare = !matches!(avatar.colour(), Colour::Blue | Colour::Green);
                    picture.extend([figure.clip_set.rig.shape(&pose, figure.clip_set.size, avatar.colour(), is_bare)]);
                }
                None => dots.push((avatar.colour(), *at)),
            }
            if placed.len() <= MOST_LABELS {
                picture.extend([Shape::label([at[0], at[1] + 1.15 * size.unwrap_or(0.0), at[2]], avatar.label())
                    .colour(avatar.colour())]);
            }
        }
        picture
            .extend(COLOURS.map(|colour| {
                Shape::points(dots.iter().filter(|dot| dot.0 == colour).map(|dot| dot.1)).colour(colour)
            }));
        picture
    }
}
