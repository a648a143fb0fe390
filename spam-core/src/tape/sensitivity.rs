//! The derivatives of all roots of a tape by any of its leaves, through its algebraic loops. Unlike a solver's Jacobian, they are
//! dense, hide no infinite slope, and take central differences of calls.

use nalgebra::DMatrix;

use super::code::{Code, Instruction, Register};
use super::functions::OnReals;
use super::machine::{ExternalCalls, Machine};
use super::registers::Registers;
use super::switch::Switch;

/// The step of a difference quotient, relative to its argument, and the size of an argument that is smaller.
const PERTURBATION: f64 = 1.0 / (1 << 17) as f64;
const LEAST_SIZE: f64 = 0.01;

/// A result's derivative by one of its arguments.
struct Partial {
    result: Register,
    arg: Register,
    slope: f64,
}

pub(crate) struct Sensitivity {
    /// By root, and by variable.
    pub(crate) matrix: DMatrix<f64>,
    /// The origins of the jumps and corners that lie just at this point.
    pub(crate) switches: Vec<u32>,
}

impl Registers {
    /// Where the registers stand, under the frozen modes. `None` if an algebraic loop is singular there.
    pub(crate) fn sensitivity(&mut self, host: &mut dyn ExternalCalls, variables: &[Register]) -> Option<Sensitivity> {
        let (tape, mut partials) = (&*self.tape, Vec::new());
        let mut machine = Machine { tape, memory: &mut self.memory, host };
        for instruction in &tape.instructions {
            let body = match instruction.code {
                Code::Solve => &tape.loops[instruction.args[0] as usize].body,
                _ => std::slice::from_ref(instruction),
            };
            body.iter().for_each(|it| differentiate(&mut machine, it, &mut partials));
        }
        let is_on_edge = |it: &&Instruction| {
            matches!(it.code, Code::Switch(Switch::Sign | Switch::Corner)) && machine.get(it.args[0]) == 0.0
        };
        let (mut edges, mut switches): (Vec<_>, _) =
            (tape.switches.iter().flatten().filter(is_on_edge).collect(), Vec::new());

        // Each unknown of a loop is a further variable, and what the loop computes for it a further root.
        let unknowns = || tape.loops.iter().flat_map(|it| &tape.unknowns[it.unknowns.clone()][..it.real_count]);
        let roots: Vec<_> = tape.roots.iter().copied().chain(unknowns().map(|it| it.outcome)).collect();
        let (rows, columns, count) = (tape.roots.len(), variables.len(), unknowns().count());
        let (mut all, mut tangents) = (DMatrix::zeros(roots.len(), columns + count), vec![0.0; tape.initial.len()]);
        for (column, variable) in variables.iter().copied().chain(unknowns().map(|it| it.register)).enumerate() {
            tangents.fill(0.0);
            tangents[variable as usize] = 1.0;
            for &Partial { result, arg, slope } in &partials {
                if tangents[arg as usize] != 0.0 {
                    tangents[result as usize] += slope * tangents[arg as usize];
                }
            }
            roots.iter().enumerate().for_each(|(row, &root)| all[(row, column)] = tangents[root as usize]);
            switches
                .extend(edges.extract_if(.., |it| tangents[it.args[0] as usize] != 0.0).map(|it| tape.origin(it.to)));
        }
        let part = |start, shape| all.view(start, shape).into_owned();
        let mut matrix = part((0, 0), (rows, columns));
        if count > 0 {
            let closed = DMatrix::identity(count, count) - part((rows, columns), (count, count));
            matrix += part((0, columns), (rows, count)) * closed.lu().solve(&part((rows, 0), (count, columns)))?;
        }
        Some(Sensitivity { matrix, switches })
    }
}

fn differentiate(machine: &mut Machine<'_>, instruction: &Instruction, partials: &mut Vec<Partial>) {
    let [x, y, z] = [instruction.args[0], instruction.args[1], instruction.to]
        .map(|it| machine.memory.registers.get(it as usize).copied().unwrap_or(0.0));
    let slopes = match (instruction.code, instruction.code.binary()) {
        (Code::Call, _) => return differentiate_call(machine, instruction.args[0] as usize, partials),
        (_, Some(function)) => {
            [function.slope(&mut OnReals, false, [x, y, z]), function.slope(&mut OnReals, true, [x, y, z]), 0.0]
        }
        (Code::Unary(function), _) => [function.slope(&mut OnReals, x, z), 0.0, 0.0],
        (Code::Copy, _) => [1.0, 0.0, 0.0],
        (Code::Remainder, _) => [1.0, 0.0, -y],
        (Code::Select, _) => [0.0, (x == 1.0).into(), (x == 0.0).into()],
        _ => return,
    };
    let each = instruction.args.into_iter().zip(slopes).filter(|&(_, slope)| slope != 0.0);
    partials.extend(each.map(|(arg, slope)| Partial { result: instruction.to, arg, slope }));
}

fn differentiate_call(machine: &mut Machine<'_>, index: usize, partials: &mut Vec<Partial>) {
    let (tape, site) = (machine.tape, &machine.tape.calls[index]);
    for (place, &arg) in site.args.iter().enumerate().skip(1) {
        // A register that is passed twice is moved in both places at once.
        if tape.definitions[arg as usize].is_discrete || site.args[..place].contains(&arg) {
            continue;
        }
        let x = machine.get(arg);
        let ends = [-PERTURBATION, PERTURBATION].map(|change| x + change * x.abs().max(LEAST_SIZE));
        let [below, above] = ends.map(|moved| {
            machine.set(arg, moved);
            machine.call(index);
            machine.memory.registers[site.results.clone()].to_vec()
        });
        machine.set(arg, x);
        let changes = site.results.clone().zip(below.into_iter().zip(above));
        for (result, (below, above)) in
            changes.filter(|(result, (below, above))| below != above && !tape.definitions[*result].is_discrete)
        {
            partials.push(Partial { result: result as Register, arg, slope: (above - below) / (ends[1] - ends[0]) });
        }
    }
    machine.call(index);
}
