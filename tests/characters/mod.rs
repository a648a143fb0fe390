//! Figures: their files, their poses, and all that moves them.

mod bvh;
mod crowds;
mod example;
mod export;
mod gltf;
mod ik;
mod layers;
mod motions;
mod players;
mod ragdolls;
mod rigid;
mod rotations;
mod travel;

use nalgebra::{Quaternion, UnitQuaternion, Vector3};
use spam_gurn::agents::character::CharacterFile;
use spam_gurn::core::{Rotation, Simulation, Time};
use spam_gurn::{Registry, Scene};

use crate::harness::*;
use crate::truth::*;

type Vector = Vector3<f64>;
type Turn = UnitQuaternion<f64>;

/// A folder with a scene of these fields, and with the examples' clips `walk.bvh` and `run.bvh`.
fn staged(fields: &str) -> Folder {
    let clock = if fields.contains("clock:") { "" } else { "clock: (step: 0.1)," };
    let folder = Folder::with(format!("Scene({clock} {fields})"));
    for clip in ["walk.bvh", "run.bvh"] {
        folder.write(clip, std::fs::read(root().join("examples/parts").join(clip)).unwrap());
    }
    folder
}

/// A run of a scene, whose actuators can be read at any later time.
struct Played(Simulation);

impl Played {
    #[track_caller]
    fn open(path: impl AsRef<std::path::Path>, assignments: &[&str]) -> Self {
        let mut scene = Scene::open(path).unwrap_or_else(|report| panic!("{report}"));
        assignments.iter().for_each(|assignment| scene.set(assignment).unwrap());
        Self(scene.build(&Registry::default()).unwrap_or_else(|report| panic!("{report}")))
    }

    #[track_caller]
    fn of(folder: &Folder, assignments: &[&str]) -> Self {
        Self::open(folder.0.path().join("scene.ron"), assignments)
    }

    #[track_caller]
    fn new(fields: &str) -> Self {
        Self::of(&staged(fields), &[])
    }

    #[track_caller]
    fn example(name: &str, assignments: &[&str]) -> Self {
        Self::open(root().join(format!("examples/{name}.ron")), assignments)
    }

    #[track_caller]
    fn at(&mut self, seconds: f64) -> &mut Self {
        self.0.advance_to(Time::from_secs_f64(seconds).unwrap()).unwrap();
        self
    }

    #[track_caller]
    fn real(&mut self, name: &str) -> f64 {
        self.0.get(name).unwrap()
    }

    #[track_caller]
    fn flag(&mut self, name: &str) -> bool {
        self.0.get(name).unwrap()
    }

    #[track_caller]
    fn vector(&mut self, name: &str) -> Vector {
        self.0.get::<[f64; 3]>(name).unwrap().into()
    }

    #[track_caller]
    fn turn(&mut self, name: &str) -> Turn {
        let [w, x, y, z] = *self.0.get::<Rotation>(name).unwrap().wxyz();
        Turn::new_normalize(Quaternion::new(w, x, y, z))
    }

    /// Where a joint of the skeleton `figure` is.
    #[track_caller]
    fn joint(&mut self, name: &str) -> Vector {
        self.vector(&format!("figure.{name}.position"))
    }

    /// Where all of them are.
    fn joints(&mut self) -> Vec<Vector> {
        let positions = self.0.get::<spam_gurn::core::Value>("figure.positions").unwrap();
        positions.components().chunks(3).map(Vector::from_column_slice).collect()
    }
}

fn about(axis: [f64; 3], angle: f64) -> Turn {
    Turn::from_scaled_axis(Vector::from(axis).normalize() * angle)
}

#[track_caller]
fn assert_at(found: Vector, expected: impl Into<Vector>, tolerance: f64) {
    assert_near(found.as_slice(), expected.into().as_slice(), tolerance);
}

#[track_caller]
fn assert_turned(found: Turn, expected: Turn, tolerance: f64) {
    let angle = 2.0 * (expected.inverse() * found).imag().norm();
    assert!(angle <= tolerance, "{found} is {angle:e} from {expected}");
}

#[track_caller]
fn assert_same_joints(found: &[Vector], expected: &[Vector], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).for_each(|(&found, &expected)| assert_at(found, expected, tolerance));
}

/// A number from `-size` to `size`.
fn within(rng: &mut fastrand::Rng, size: f64) -> f64 {
    (2.0 * rng.f64() - 1.0) * size
}

fn any_vector(rng: &mut fastrand::Rng, size: f64) -> Vector {
    Vector::from_fn(|_, _| within(rng, size))
}
