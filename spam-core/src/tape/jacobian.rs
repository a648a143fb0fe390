//! Exact, sparse derivatives of a tape: one backward sweep for each row. A call's are difference quotients, unless its host knows them.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::code::{Code, Instruction, Register, Source, Tape};
use super::functions::OnReals;
use super::machine::Machine;
use crate::numeric::Pattern;
use crate::sorting::SharedSort;

/// A result that has several users and takes more operations than this is a variable of its own. So a sum of all states that
/// each rate uses makes one full row and one full column, and not a full matrix.
const LARGEST_SHARED: usize = 32;
/// The step of a difference quotient, relative to its argument. A power of two adds no rounding.
const PERTURBATION: f64 = 1.0 / (1 << 26) as f64;
/// The size of an argument that is smaller, and has no scale of its own.
const LEAST_SIZE: f64 = 1e-3;

/// The derivatives of some results by as many variables.
pub(crate) struct Jacobian {
    pub(crate) pattern: Arc<Pattern>,
    /// The instructions that depend on a variable, in order, each with the index of its first partial derivative.
    active: Vec<(Instruction, usize)>,
    rows: Vec<Row>,
    /// The edges of each row, results before their arguments.
    edges: Vec<Edge>,
    /// Each variable that a row depends on, with the index of that entry.
    entries: Vec<(Register, usize)>,
    partials: Vec<f64>,
    /// By register, from `first_register` on. All are zero between sweeps.
    adjoints: Vec<f64>,
    first_register: usize,
}

struct Row {
    result: Register,
    edges: Range<usize>,
    entries: Range<usize>,
}

#[derive(Clone, Copy)]
struct Edge {
    result: Register,
    arg: Register,
    partial: usize,
}

impl Jacobian {
    /// The Jacobian of the rates by the states. Further variables follow, each with a row for its own value: the unknowns of algebraic
    /// loops, and large results that are shared.
    pub(crate) fn of_rates(tape: &Tape) -> Self {
        let (rates, mut is_needed) = (&tape.roots[..tape.state_count], vec![false; tape.initial.len()]);
        let (mut users, mut unvisited) = (vec![0u32; is_needed.len()], rates.to_vec());
        while let Some(register) = unvisited.pop() {
            users[register as usize] += 1;
            if is_smooth(tape, register) && !std::mem::replace(&mut is_needed[register as usize], true) {
                unvisited.extend(computed(tape, register).iter().flat_map(|it| tape.args(it)));
            }
        }
        let mut rows: Vec<_> = (1..).zip(rates.iter().copied()).collect();
        let reals = tape.loops.iter().flat_map(|it| &tape.unknowns[it.unknowns.clone()][..it.real_count]);
        rows.extend(reals.filter(|it| is_needed[it.register as usize]).map(|it| (it.register, it.outcome)));
        let mut sizes = vec![0; is_needed.len()];
        for register in (0..is_needed.len() as Register).filter(|&register| is_needed[register as usize]) {
            let Some(instruction) = computed(tape, register).filter(|it| it.code != Code::Copy) else { continue };
            let size =
                tape.args(&instruction).iter().fold(1usize, |size, &arg| size.saturating_add(sizes[arg as usize]));
            match size > LARGEST_SHARED && users[register as usize] > 1 && instruction.code != Code::Call {
                true => rows.push((register, register)),
                false => sizes[register as usize] = size,
            }
        }
        Self::new(tape, &rows, 0..is_needed.len(), |register| is_needed[register as usize])
    }

    /// The Jacobian of an algebraic loop's outcomes by its guesses.
    pub(super) fn of_loop(tape: &Tape, index: usize) -> Self {
        let own = &tape.loops[index];
        let rows: Vec<_> =
            tape.unknowns[own.unknowns.clone()][..own.real_count].iter().map(|it| (it.register, it.outcome)).collect();
        Self::new(tape, &rows, own.registers.clone(), |register| !tape.definitions[register as usize].is_discrete)
    }

    /// Each row is a variable and a result. Only `registers` that are `wanted` can depend on the variables.
    fn new(
        tape: &Tape,
        rows: &[(Register, Register)],
        registers: Range<usize>,
        wanted: impl Fn(Register) -> bool,
    ) -> Self {
        let local = |register: Register| (register as usize).checked_sub(registers.start);
        let mut columns = vec![None; registers.len()];
        rows.iter().zip(0..).for_each(|(row, column)| columns[row.0 as usize - registers.start] = Some(column));
        let column = |register| columns[local(register)?];

        // By register: the index of its first partial derivative, if it depends on a variable.
        let (mut firsts, mut active, mut count) = (vec![None; registers.len()], Vec::<(Instruction, usize)>::new(), 0);
        for register in (registers.start as Register..registers.end as Register).filter(|&register| wanted(register)) {
            let Some(instruction) = computed(tape, register).filter(|it| it.code != Code::Copy) else { continue };
            let args = tape.args(&instruction);
            if args.iter().any(|&arg| column(arg).is_some() || local(arg).is_some_and(|at| firsts[at].is_some())) {
                if active.last().is_none_or(|(last, _)| last.to != instruction.to) {
                    active.push((instruction, count));
                    count += args.len() * results(tape, &instruction).len();
                }
                let first = active[active.len() - 1].1 + (register - instruction.to) as usize * args.len();
                firsts[register as usize - registers.start] = Some(first);
            }
        }

        let (mut edges, mut reached, mut swept) = (Vec::new(), Vec::new(), Vec::new());
        for (row, &(variable, result)) in rows.iter().enumerate() {
            let (first_edge, first_entry) = (edges.len(), reached.len());
            let (mut seen, mut unvisited) = (HashSet::new(), vec![result]);
            while let Some(register) = unvisited.pop() {
                let is_own = register == variable && variable == result && tape.state(variable).is_none();
                let is_unknown = computed(tape, register).is_some_and(|it| it.code == Code::Copy);
                match (column(register), local(register).and_then(|at| firsts[at]).zip(computed(tape, register))) {
                    _ if !seen.insert(register) => {}
                    (Some(column), _) if !is_own || is_unknown => reached.push((register, row, column)),
                    (_, Some((first, instruction))) => {
                        let is_active =
                            |arg| column(arg).is_some() || local(arg).is_some_and(|at| firsts[at].is_some());
                        for (&arg, partial) in tape.args(&instruction).iter().zip(first..).filter(|it| is_active(*it.0))
                        {
                            edges.push(Edge { result: register, arg, partial });
                            unvisited.push(arg);
                        }
                    }
                    _ => {}
                }
            }
            edges[first_edge..].shared_sort_by_key(|edge| std::cmp::Reverse(edge.result));
            swept.push(Row { result, edges: first_edge..edges.len(), entries: first_entry..reached.len() });
        }
        let pattern = Pattern::new(rows.len(), reached.iter().map(|&(_, row, column)| (row, column)));
        let entries =
            reached.iter().filter_map(|&(register, row, column)| Some((register, pattern.find(row, column)?)));
        Self {
            entries: entries.collect(),
            pattern: Arc::new(pattern),
            active,
            rows: swept,
            edges,
            partials: vec![0.0; count],
            adjoints: vec![0.0; registers.len()],
            first_register: registers.start,
        }
    }

    /// Its `values`, where the registers stand. `scales` are those of the states. Each row's `rounding` error is estimated too.
    pub(super) fn evaluate(
        &mut self,
        machine: &mut Machine<'_>,
        scales: &[f64],
        values: &mut Vec<f64>,
        rounding: &mut Vec<f64>,
    ) {
        for (instruction, first) in &self.active {
            differentiate(machine, instruction, scales, &mut self.partials[*first..]);
        }
        values.clear();
        values.resize(self.pattern.len(), 0.0);
        rounding.clear();
        let local = |register: Register| register as usize - self.first_register;
        for row in &self.rows {
            let (edges, entries) = (&self.edges[row.edges.clone()], &self.entries[row.entries.clone()]);
            let mut size = machine.get(row.result).abs();
            if !entries.is_empty() {
                self.adjoints[local(row.result)] = 1.0;
                for edge in edges {
                    let (adjoint, partial) = (self.adjoints[local(edge.result)], self.partials[edge.partial]);
                    // A branch that is not taken may hold anything.
                    if adjoint != 0.0 && partial != 0.0 {
                        self.adjoints[local(edge.arg)] += adjoint * partial;
                        size += (adjoint * partial * machine.get(edge.arg)).abs();
                    }
                }
                entries.iter().for_each(|&(variable, index)| values[index] = finite(self.adjoints[local(variable)]));
                edges.iter().for_each(|edge| self.adjoints[local(edge.arg)] = 0.0);
                self.adjoints[local(row.result)] = 0.0;
            }
            rounding.push(f64::EPSILON * finite(size));
        }
    }

    /// Moves all registers as far as these changes of the variables would, to first order. That resolves changes below the
    /// variables' last bits, which a high gain makes large.
    pub(super) fn nudge(&mut self, machine: &mut Machine<'_>, changes: impl Iterator<Item = (Register, f64)>) {
        let (tape, local) = (machine.tape, |register: Register| (register as usize).checked_sub(self.first_register));
        changes.for_each(|(variable, change)| self.adjoints[variable as usize - self.first_register] = change);
        for (instruction, first) in &self.active {
            let args = tape.args(instruction);
            for (result, partials) in results(tape, instruction).zip(self.partials[*first..].chunks(args.len())) {
                let terms =
                    args.iter().zip(partials).filter_map(|(&arg, partial)| Some(partial * self.adjoints[local(arg)?]));
                self.adjoints[result - self.first_register] = terms.map(finite).sum();
            }
        }
        let registers = &mut machine.memory.registers[self.first_register..];
        registers.iter_mut().zip(&mut self.adjoints).for_each(|(value, change)| *value += std::mem::take(change));
    }
}

fn computed(tape: &Tape, register: Register) -> Option<Instruction> {
    if let Source::Computed(instruction, _) = tape.definitions[register as usize].source {
        Some(instruction)
    } else {
        None
    }
}

fn is_smooth(tape: &Tape, register: Register) -> bool {
    tape.varies(register) && !tape.definitions[register as usize].is_discrete
}

fn results(tape: &Tape, instruction: &Instruction) -> Range<usize> {
    match instruction.code {
        Code::Call => tape.calls[instruction.args[0] as usize].results.clone(),
        _ => instruction.to as usize..instruction.to as usize + 1,
    }
}

/// An infinite slope, as of a root at zero, says nothing of any step that a solver can take.
fn finite(value: f64) -> f64 {
    if value.is_finite() { value } else { 0.0 }
}

/// The partial derivatives of each of an instruction's results by each of its arguments.
fn differentiate(machine: &mut Machine<'_>, instruction: &Instruction, scales: &[f64], partials: &mut [f64]) {
    if instruction.code == Code::Call {
        return differentiate_call(machine, instruction.args[0] as usize, scales, partials);
    }
    let [x, y, result] = [instruction.args[0], instruction.args[1], instruction.to].map(|it| machine.get(it));
    match (instruction.code, instruction.code.binary()) {
        (_, Some(function)) => {
            partials[0] = finite(function.slope(&mut OnReals, false, [x, y, result]));
            partials[1] = finite(function.slope(&mut OnReals, true, [x, y, result]));
        }
        (Code::Unary(function), _) => partials[0] = finite(function.slope(&mut OnReals, x, result)),
        (Code::Remainder, _) => partials[..3].copy_from_slice(&[1.0, 0.0, -y]),
        (Code::Select, _) => partials[..3].copy_from_slice(&[0.0, (x == 1.0).into(), (x == 0.0).into()]),
        _ => {}
    }
}

fn differentiate_call(machine: &mut Machine<'_>, index: usize, scales: &[f64], partials: &mut [f64]) {
    let (tape, site) = (machine.tape, &machine.tape.calls[index]);
    let results: smallvec::SmallVec<[f64; 16]> = machine.memory.registers[site.results.clone()].into();
    let mut exact = results.clone();
    partials[..results.len() * site.args.len()].fill(0.0);
    for (place, &arg) in site.args.iter().enumerate().skip(1) {
        // A register that is passed twice is moved in both places at once.
        if tape.definitions[arg as usize].is_discrete || site.args[..place].contains(&arg) {
            continue;
        }
        if !site.args[place + 1..].contains(&arg) && machine.differentiate_call(index, place, &mut exact) {
            partials[place..]
                .iter_mut()
                .step_by(site.args.len())
                .zip(&exact)
                .for_each(|(partial, exact)| *partial = *exact);
            continue;
        }
        let scale = tape.state(arg).and_then(|state| scales.get(state)).filter(|&&scale| scale > 0.0);
        let (x, size) = (machine.get(arg), scale.copied().unwrap_or(LEAST_SIZE));
        // At the edge of a domain, only one side has values.
        for direction in [PERTURBATION, -PERTURBATION] {
            let moved = x + direction * x.abs().max(size);
            machine.set(arg, moved);
            machine.call(index);
            let changes =
                machine.memory.registers[site.results.clone()].iter().zip(&results).map(|(new, old)| new - old);
            let column = partials[place..].iter_mut().step_by(site.args.len());
            column.zip(changes.clone()).for_each(|(partial, change)| *partial = finite(change / (moved - x)));
            if changes.sum::<f64>().is_finite() {
                break;
            }
        }
        machine.set(arg, x);
    }
    machine.call(index);
}
