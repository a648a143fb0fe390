//! Straight-line code on registers, from simplified expressions.

use std::ops::Range;

use super::expressions::{Callee, Expr, Expressions, Leaf, Op, Target};
use super::functions::{Binary, Logic, Unary};
use super::switch::Switch;
use super::symbol::{is_boxed, width};
use crate::sorting::SharedSort;
use crate::value::Value;

/// The time is in register 0, and the states follow it. Each other register comes after those that it is computed from.
pub(crate) type Register = u32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Code {
    // The commonest have codes of their own, so that one jump dispatches them.
    Add,
    Subtract,
    Multiply,
    Divide,
    Copy,
    Unary(Unary),
    Binary(Binary),
    Remainder,
    Logic(Logic),
    Select,
    /// Its third argument is its number.
    Switch(Switch),
    Unfrozen(Switch),
    /// The first argument of these two is an index of the tape's calls or loops.
    Call,
    Solve,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction {
    pub(super) code: Code,
    pub(super) to: Register,
    pub(super) args: [Register; 3],
}

/// What is known of a register.
#[derive(Clone, Copy)]
pub(super) struct Definition {
    pub(super) source: Source,
    /// Whether it can change while the modes are frozen.
    pub(super) varies: bool,
    pub(super) is_discrete: bool,
    pub(super) origin: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Constant,
    Leaf(Leaf),
    /// With the index of the tape's instruction that does it, which for a part of a loop is the one that solves that.
    /// An unknown counts as a copy of what it stands for.
    Computed(Instruction, u32),
}

pub(super) struct CallSite {
    pub(super) callee: Callee,
    pub(super) args: Vec<Register>,
    pub(super) results: Range<usize>,
}

#[derive(Default)]
pub(super) struct Loop {
    pub(super) body: Vec<Instruction>,
    pub(super) registers: Range<usize>,
    /// Indices of the tape's unknowns. The reals come first.
    pub(super) unknowns: Range<usize>,
    pub(super) real_count: usize,
    pub(super) links: Vec<u32>,
    /// Whether a branch may be taken or not within one step, so that its domain says nothing.
    pub(super) has_unfrozen: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Unknown {
    pub(super) register: Register,
    /// What the loop computes for it.
    pub(super) outcome: Register,
    pub(super) link: u32,
    pub(super) first_guess: f64,
}

#[derive(Default)]
pub(crate) struct Tape {
    pub(super) instructions: Vec<Instruction>,
    pub(super) calls: Vec<CallSite>,
    pub(super) loops: Vec<Loop>,
    pub(super) unknowns: Vec<Unknown>,
    /// By register.
    pub(super) definitions: Vec<Definition>,
    pub(super) initial: Vec<f64>,
    pub(super) boxed: Vec<Value>,
    /// All but the time and the states.
    pub(crate) leaves: Vec<(Register, Leaf)>,
    /// By number, unless nothing needs it.
    pub(super) switches: Vec<Option<Instruction>>,
    /// The numbers of the switches whose modes are compared with zero, as for `==`.
    pub(crate) equalities: Vec<u32>,
    pub(crate) roots: Vec<Register>,
    pub(crate) state_count: usize,
}

impl Code {
    /// As a function of two reals, if it is one.
    #[inline]
    pub(super) fn binary(self) -> Option<Binary> {
        match self {
            Self::Add => Some(Binary::Add),
            Self::Subtract => Some(Binary::Subtract),
            Self::Multiply => Some(Binary::Multiply),
            Self::Divide => Some(Binary::Divide),
            Self::Binary(function) => Some(function),
            _ => None,
        }
    }
}

impl Tape {
    /// From expressions that have been [simplified](Expressions::simplified).
    pub(crate) fn new(graph: &Expressions) -> Self {
        let switches = vec![None; graph.switch_count as usize];
        let mut this = Self { boxed: graph.boxed.clone(), switches, state_count: graph.state_count, ..Self::default() };
        for leaf in [Leaf::Time].into_iter().chain((0..graph.state_count as u32).map(Leaf::State)) {
            this.add_register(
                Definition { source: Source::Leaf(leaf), varies: true, is_discrete: false, origin: 0 },
                0.0,
            );
        }
        let (is_needed, mut registers) = (graph.upstream(&graph.roots), vec![0; graph.nodes.len()]);
        let needed = |range: Range<usize>| range.filter(|&index| is_needed[index]).map(|index| Expr(index as u32));
        let mut done = 0;
        for cycle in &graph.cycles {
            needed(done..cycle.nodes.start).for_each(|expr| this.add(graph, expr, &mut registers));
            this.add_loop(graph, needed(cycle.nodes.clone()), &cycle.links, &mut registers);
            done = cycle.nodes.end;
        }
        needed(done..graph.nodes.len()).for_each(|expr| this.add(graph, expr, &mut registers));
        this.roots = graph.roots.iter().map(|root| registers[root.index()]).collect();
        this.equalities = this.find_equalities();
        this
    }

    fn add_register(&mut self, definition: Definition, initial: f64) -> Register {
        self.definitions.push(definition);
        self.initial.push(initial);
        self.initial.len() as Register - 1
    }

    fn add(&mut self, graph: &Expressions, expr: Expr, registers: &mut [Register]) {
        let node = graph.node(expr);
        let arg = |index: usize| node.args.get(index).or(node.args.first()).map_or(0, |arg| registers[arg.index()]);
        let varies = node.args.iter().any(|arg| self.varies(registers[arg.index()]));
        let given = |source, varies| Definition { source, varies, is_discrete: node.is_discrete, origin: node.origin };
        let code = match node.op {
            Op::Unary(function) => Code::Unary(function),
            Op::Binary(function) => {
                let quick = [Code::Add, Code::Subtract, Code::Multiply, Code::Divide];
                quick.into_iter().find(|code| code.binary() == Some(function)).unwrap_or(Code::Binary(function))
            }
            Op::Remainder => Code::Remainder,
            Op::Logic(logic) => Code::Logic(logic),
            Op::Select => Code::Select,
            Op::Switch(kind, _) => Code::Switch(kind),
            Op::Unfrozen(kind) => Code::Unfrozen(kind),
            op => {
                registers[expr.index()] = match op {
                    Op::Constant(bits) => self.add_register(given(Source::Constant, false), f64::from_bits(bits)),
                    Op::Leaf(Leaf::Time) => 0,
                    Op::Leaf(Leaf::State(index)) => index + 1,
                    Op::Leaf(leaf) => {
                        self.leaves.push((self.initial.len() as Register, leaf));
                        self.add_register(given(Source::Leaf(leaf), matches!(leaf, Leaf::Course(..))), 0.0)
                    }
                    Op::Call(callee) => {
                        let args = node.args.iter().map(|arg| registers[arg.index()]).collect();
                        self.add_call(&graph.callees[callee as usize], args, given(Source::Constant, varies))
                    }
                    Op::Result(part) => arg(0) + part,
                    _ => self.add_register(given(Source::Constant, false), f64::NAN),
                };
                return;
            }
        };
        let mut instruction = Instruction { code, to: self.initial.len() as Register, args: [0, 1, 2].map(arg) };
        if let Op::Switch(_, Some(number)) = node.op {
            instruction.args[2] = number;
            self.switches[number as usize] = Some(instruction);
        }
        let source = Source::Computed(instruction, self.instructions.len() as u32);
        registers[expr.index()] =
            self.add_register(given(source, varies && !matches!(code, Code::Switch(_))), f64::NAN);
        self.instructions.push(instruction);
    }

    /// Gives the first register of its results.
    fn add_call(&mut self, callee: &Callee, args: Vec<Register>, like: Definition) -> Register {
        let first = self.initial.len();
        let instruction =
            Instruction { code: Code::Call, to: first as Register, args: [self.calls.len() as u32, 0, 0] };
        let source = Source::Computed(instruction, self.instructions.len() as u32);
        for ty in callee.outputs.iter().flat_map(|ty| std::iter::repeat_n(ty, width(ty))) {
            self.add_register(Definition { source, is_discrete: !ty.is_of_reals(), ..like }, self.boxed.len() as f64);
            self.boxed.extend(is_boxed(ty).then(|| ty.sample()));
        }
        self.calls.push(CallSite { callee: callee.clone(), args, results: first..self.initial.len() });
        self.instructions.push(instruction);
        first as Register
    }

    fn add_loop(
        &mut self,
        graph: &Expressions,
        members: impl Iterator<Item = Expr> + Clone,
        links: &[u32],
        registers: &mut [Register],
    ) {
        let (first_register, place, first_unknown) = (self.initial.len(), self.instructions.len(), self.unknowns.len());
        members.clone().for_each(|expr| self.add(graph, expr, registers));
        for (expr, node) in members.map(|expr| (expr, graph.node(expr))) {
            let Op::Unknown(link) = node.op else { continue };
            let (register, outcome) = (registers[expr.index()], registers[node.args[0].index()]);
            self.unknowns.push(Unknown { register, outcome, link, first_guess: graph.guesses[link as usize] });
            let copy = Instruction { code: Code::Copy, to: register, args: [outcome; 3] };
            self.definitions[register as usize].source = Source::Computed(copy, 0);
        }
        if self.unknowns.len() == first_unknown {
            return;
        }
        let (body, definitions) = (self.instructions.split_off(place), &self.definitions);
        self.unknowns[first_unknown..].shared_sort_by_key(|unknown| definitions[unknown.register as usize].is_discrete);
        let is_real = |unknown: &&Unknown| !definitions[unknown.register as usize].is_discrete;
        let real_count = self.unknowns[first_unknown..].iter().filter(is_real).count();

        let outcomes = self.unknowns[first_unknown..].iter().map(|unknown| unknown.outcome);
        let varies = body.iter().flat_map(|it| self.args(it)).copied().chain(outcomes).any(|arg| self.varies(arg));
        for register in first_register..self.definitions.len() {
            let Definition { source: Source::Computed(instruction, _), is_discrete, .. } = self.definitions[register]
            else {
                continue;
            };
            let follows = matches!(instruction.code, Code::Unfrozen(_) | Code::Logic(_))
                && self.args(&instruction).iter().any(|&arg| self.varies(arg));
            self.definitions[register].source = Source::Computed(instruction, place as u32);
            self.definitions[register].varies |= follows || (varies && !is_discrete);
        }
        self.instructions.push(Instruction { code: Code::Solve, to: 0, args: [self.loops.len() as u32, 0, 0] });
        let has_unfrozen = body.iter().any(|it| matches!(it.code, Code::Unfrozen(_)));
        let (registers, unknowns) = (first_register..self.initial.len(), first_unknown..self.unknowns.len());
        self.loops.push(Loop { body, registers, unknowns, real_count, links: links.into(), has_unfrozen });
    }

    /// The registers that an instruction reads, unless it solves a loop.
    pub(super) fn args<'a>(&'a self, instruction: &'a Instruction) -> &'a [Register] {
        match instruction.code {
            Code::Call => &self.calls[instruction.args[0] as usize].args,
            Code::Solve => &[],
            Code::Copy | Code::Unary(_) => &instruction.args[..1],
            Code::Remainder | Code::Select => &instruction.args,
            _ => &instruction.args[..2],
        }
    }

    #[inline]
    pub(crate) fn varies(&self, register: Register) -> bool {
        self.definitions[register as usize].varies
    }

    pub(crate) fn reads_time(&self) -> bool {
        let mut all = self.instructions.iter().chain(self.loops.iter().flat_map(|it| &it.body));
        self.roots.contains(&0)
            || self.unknowns.iter().any(|it| it.outcome == 0)
            || all.any(|it| self.args(it).contains(&0))
    }

    /// Whether it calls a transformer with the time, which that sees only in whole ticks.
    pub(crate) fn passes_time_in_ticks(&self) -> bool {
        self.calls.iter().any(|site| matches!(site.callee.target, Target::Transformer(_)) && self.varies(site.args[0]))
    }

    /// The index of the state that a register is, if it is one.
    pub(crate) fn state(&self, register: Register) -> Option<usize> {
        (register as usize).checked_sub(1).filter(|&index| index < self.state_count)
    }

    /// Whether a register is computed in an algebraic loop.
    pub(crate) fn is_in_loop(&self, register: Register) -> bool {
        self.loops.iter().any(|it| it.registers.contains(&(register as usize)))
    }

    pub(crate) fn origin(&self, register: Register) -> u32 {
        self.definitions[register as usize].origin
    }

    pub(crate) fn switch_count(&self) -> usize {
        self.switches.len()
    }

    /// A switch's kind, and the registers of its mode and of its argument.
    pub(crate) fn switch(&self, number: u32) -> Option<(Switch, Register, Register)> {
        let Instruction { code: Code::Switch(kind), to, args } = (*self.switches.get(number as usize)?)? else {
            return None;
        };
        Some((kind, to, args[0]))
    }

    /// By unknown: the number of its link, and its register.
    pub(crate) fn unknowns(&self) -> impl ExactSizeIterator<Item = (u32, Register)> {
        self.unknowns.iter().map(|unknown| (unknown.link, unknown.register))
    }

    /// By unknown.
    pub(crate) fn first_guesses(&self) -> impl Iterator<Item = f64> {
        self.unknowns.iter().map(|unknown| unknown.first_guess)
    }

    /// Tells tapes apart whose registers have other meanings.
    pub(crate) fn digest(&self) -> u64 {
        let all = self.instructions.iter().chain(self.loops.iter().flat_map(|it| &it.body));
        let registers = all.flat_map(|it| it.args).chain(self.roots.iter().copied());
        twox_hash::XxHash3_64::oneshot(&registers.flat_map(Register::to_le_bytes).collect::<Vec<_>>())
    }

    fn find_equalities(&self) -> Vec<u32> {
        let computed = |register: Register| match self.definitions[register as usize].source {
            Source::Computed(instruction, _) => Some(instruction),
            _ => None,
        };
        let all = self.instructions.iter().chain(self.loops.iter().flat_map(|it| &it.body));
        let compared = all.filter(|it| it.code == Code::Logic(Logic::Equal)).filter_map(|it| computed(it.args[0]));
        let modes = compared
            .filter_map(|it| if it.code == Code::Logic(Logic::Difference) { computed(it.args[1]) } else { Some(it) });
        let mut numbers: Vec<_> =
            modes.filter(|it| it.code == Code::Switch(Switch::Sign)).map(|it| it.args[2]).collect();
        numbers.shared_sort();
        numbers.dedup();
        numbers
    }

    /// The instructions that some roots can need under any modes, in order.
    pub(crate) fn cone(&self, roots: &[Register]) -> Cone {
        let (mut seen, mut places, mut unvisited) = (std::collections::HashSet::new(), Vec::new(), roots.to_vec());
        let mut leaves = Vec::new();
        while let Some(register) = unvisited.pop() {
            match self.definitions[register as usize].source {
                _ if !seen.insert(register) => {}
                Source::Computed(instruction, place) => {
                    places.push(place);
                    unvisited.extend_from_slice(self.args(&instruction));
                }
                Source::Leaf(leaf) => leaves.push((register, leaf)),
                Source::Constant => {}
            }
        }
        places.shared_sort();
        places.dedup();
        Cone { instructions: places.into_iter().map(|place| self.instructions[place as usize]).collect(), leaves }
    }
}

/// The part of a tape that some results can need.
pub(crate) struct Cone {
    pub(super) instructions: Vec<Instruction>,
    pub(crate) leaves: Vec<(Register, Leaf)>,
}
