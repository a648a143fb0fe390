//! A model's code for one set of sliding surfaces, with the frames that evaluate it.

use std::collections::HashMap;
use std::sync::Arc;

use super::model::Model;
use super::trajectory::Switches;
use crate::tape::{Cone, Finder, Jacobian, Leaf, Need, Register, Registers, Slice, Surface, Tape};
use crate::value::Value;

/// Compiled models and their variants are kept in order of last use, so this is the index of the one in use.
pub(super) const IN_USE: usize = 0;

pub(super) struct Variant {
    pub(super) surfaces: Vec<Surface>,
    pub(super) tape: Arc<Tape>,
    pub(super) digest: u64,
    /// The time, the states, and the imports that vary.
    pub(super) leaves: Vec<(Register, Leaf)>,
    pub(super) solver: SolverFrame,
    pub(super) instant: InstantFrame,
    /// For the courses that are read. It is apart, so that reading them changes no bit.
    pub(super) tracer: Option<TracerFrame>,
}

pub(super) struct SolverFrame {
    pub(super) frame: Registers,
    /// What the rates need, and the imports among that's leaves.
    pub(super) rates: Slice,
    pub(super) courses: Vec<(Register, u32, u8)>,
    /// All that the solver has to stop for.
    pub(super) watched: Slice,
    pub(super) finder: Finder,
    /// The unknowns that vary, each with its index.
    pub(super) unknowns: Vec<(usize, Register)>,
    pub(super) jacobian: Option<Jacobian>,
}

pub(super) struct InstantFrame {
    pub(super) frame: Registers,
    /// What the published values need.
    pub(super) cone: Cone,
    pub(super) slice: Slice,
}

pub(super) struct TracerFrame {
    pub(super) frame: Registers,
    /// By the index of what is published.
    pub(super) exports: HashMap<usize, Export>,
}

pub(super) struct Export {
    pub(super) cone: Cone,
    pub(super) slice: Slice,
    pub(super) finder: Finder,
}

impl Variant {
    /// `None` if the state cannot slide along these `surfaces`.
    pub(super) fn new(model: &Model, surfaces: &[Surface]) -> Option<Self> {
        let tape = Arc::new(if surfaces.is_empty() {
            Tape::new(&model.graph)
        } else {
            Tape::new(&model.graph.sliding(surfaces)?)
        });
        let states = (1..).zip((0..tape.state_count as u32).map(Leaf::State));
        let leaves = tape
            .reads_time()
            .then_some((0, Leaf::Time))
            .into_iter()
            .chain(states)
            .chain(tape.leaves.iter().copied().filter(|it| tape.varies(it.0)));
        let unknowns =
            tape.unknowns().map(|(_, register)| register).enumerate().filter(|it| tape.varies(it.1)).collect();
        let shown =
            model.published.iter().flat_map(|it| it.roots.clone()).chain(tape.state_count..2 * tape.state_count);
        let shown: Vec<_> =
            shown.chain(model.graph.roots.len()..tape.roots.len()).map(|root| tape.roots[root]).collect();
        Some(Self {
            surfaces: surfaces.into(),
            leaves: leaves.collect(),
            solver: SolverFrame {
                frame: Registers::new(tape.clone()),
                rates: Slice::default(),
                courses: Vec::new(),
                watched: Slice::default(),
                finder: Finder::default(),
                unknowns,
                jacobian: None,
            },
            instant: InstantFrame {
                frame: Registers::new(tape.clone()),
                cone: tape.cone(&shown),
                slice: Slice::default(),
            },
            tracer: None,
            digest: tape.digest(),
            tape,
        })
    }

    /// The index of the first surface along which the state cannot go on sliding, as a `frame` of this variant has it.
    pub(super) fn first_lost(&self, frame: &Registers) -> Option<usize> {
        self.tape.roots[self.tape.roots.len() - self.surfaces.len()..].iter().position(|&holds| frame.get(holds) != 1.0)
    }

    /// Fits the solver's slices to the modes of its frame.
    pub(super) fn follow_modes(&mut self, model: &Model) {
        let (tape, SolverFrame { frame, rates, courses, watched, finder, unknowns, .. }) =
            (&*self.tape, &mut self.solver);
        if watched.is_current(frame) {
            return;
        }
        rates.collect(frame, tape.roots[..tape.state_count].iter().map(|&root| (root, Need::Value)));
        courses.clear();
        courses.extend(rates.leaves.iter().filter_map(|&(register, leaf)| match leaf {
            Leaf::Course(index, order) => Some((register, index, order)),
            _ => None,
        }));
        let flags = model.members.iter().flat_map(|member| member.flags.clone());
        let roots = (0..2 * tape.state_count).chain(flags).chain(model.graph.roots.len()..tape.roots.len());
        let loops = tape.unknowns().map(|(_, register)| register);
        watched.collect(frame, roots.map(|root| tape.roots[root]).chain(loops).map(|register| (register, Need::Modes)));
        finder.watch(frame, &watched.switches, unknowns.iter().map(|it| it.1));
    }
}

/// Gives a frame the imports that do not vary, which are among these `parts` and `boxed` values.
#[inline]
pub(super) fn load_held(
    frame: &mut Registers,
    tape: &Tape,
    model: &Model,
    parts: &[f64],
    boxed: &[Value],
    parameters: &[f64],
) {
    for &(register, leaf) in &tape.leaves {
        match leaf {
            Leaf::Held(index) => frame.set(register, parts[index as usize]),
            Leaf::Parameter(index) => frame.set(register, parameters[index as usize]),
            _ => {}
        }
    }
    model.imports.boxes.iter().for_each(|&index| frame.boxed()[index].clone_from(&boxed[index]));
}

/// Gives a frame the modes, which may overrun their ranges if it `has_bands`. Those of the `sliding` surfaces stay as they are.
#[inline]
pub(super) fn load_modes(frame: &mut Registers, switches: &Switches, sliding: &[Surface], has_bands: bool) {
    if frame.bands().is_empty() {
        return;
    }
    frame.set_modes(&switches.modes);
    let bands = switches.bands.iter().copied().take_while(|_| has_bands).chain(std::iter::repeat(0.0));
    frame.bands().iter_mut().zip(bands).for_each(|(own, band)| *own = band);
    sliding.iter().for_each(|surface| frame.bands()[surface.switch as usize] = f64::INFINITY);
}
