//! The fast path for a formula that holds only reals and flags. It gives the same bits as the general path.

use super::code::Op;
use super::operators::{greater, lesser, raise};
use crate::time::Time;
use crate::transformer::Call;
use crate::value::Value;

pub(super) const STACK: usize = 16;

/// Postfix code on a stack of `f64`, where a flag is 0 or 1.
#[derive(Clone, Debug)]
pub(super) struct Reals {
    pub(super) code: Vec<Real>,
    pub(super) gives_flag: bool,
}

/// The top of the stack stays in a register, and an operand that needs no computing is not pushed, if it is the right one
/// or may change places with it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Real {
    Push(Operand),
    Unary(fn(f64) -> f64),
    Binary(Operator),
    With(Operator, Operand),
    Choose,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Operand {
    Constant(f64),
    Variable(usize),
    Time,
    Length,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Other(fn(f64, f64) -> f64),
}

impl Reals {
    /// `None` if the formula needs anything else, even when all its variables are reals.
    pub(super) fn compile(ops: &[Op]) -> Option<Self> {
        // For each value on the stack: whether it is a flag, and where its code starts.
        let (mut code, mut flags, mut starts) = (Vec::new(), Vec::new(), Vec::new());
        for op in ops {
            let (real, taken, is_flag) = match *op {
                Op::Constant(Value::Real(real)) => (Real::Push(Operand::Constant(real)), 0, false),
                Op::Variable(index) => (Real::Push(Operand::Variable(index)), 0, false),
                Op::Time => (Real::Push(Operand::Time), 0, false),
                Op::Length => (Real::Push(Operand::Length), 0, false),
                Op::Apply(function, count) => {
                    let (real, is_flag) = match (function.name, &flags[flags.len() - count..], function.of_one_real()) {
                        (_, [false], Some(f)) => (Real::Unary(f), false),
                        (name, arguments, _) => operator(name, arguments)?,
                    };
                    (real, count, is_flag)
                }
                _ => return None,
            };
            let kept = flags.len() - taken;
            let start = starts.get(kept).copied().unwrap_or(code.len());
            match (&code[start..], real) {
                (&[.., Real::Push(right)], Real::Binary(operator)) => {
                    code.pop();
                    code.push(Real::With(operator, right));
                }
                (&[Real::Push(left), ..], Real::Binary(operator @ (Operator::Add | Operator::Multiply)))
                    if starts[kept + 1] == start + 1 =>
                {
                    code.remove(start);
                    code.push(Real::With(operator, left));
                }
                _ => code.push(real),
            }
            starts.truncate(kept);
            starts.push(start);
            flags.truncate(kept);
            flags.push(is_flag);
            (flags.len() < STACK).then_some(())?;
        }
        Some(Self { code, gives_flag: flags[0] })
    }

    /// `None` if a variable is not a real.
    #[inline(always)]
    pub(super) fn run(&self, call: &Call<'_>) -> Option<Value> {
        // With one operator or none, setting up the stack would be most of the work.
        let top = match self.code[..] {
            [Real::Push(only)] => only.get(call)?,
            [Real::Push(left), Real::With(operator, right)] => operator.apply(left.get(call)?, right.get(call)?),
            _ => self.top(call)?,
        };
        Some(if self.gives_flag { Value::Flag(top == 1.0) } else { Value::Real(top) })
    }

    fn top(&self, call: &Call<'_>) -> Option<f64> {
        let (mut below, mut depth, mut top) = ([0.0; STACK], 0, 0.0);
        for op in &self.code {
            top = match *op {
                Real::Push(operand) => {
                    (below[depth % STACK], depth) = (top, depth + 1);
                    operand.get(call)?
                }
                Real::Unary(f) => f(top),
                Real::With(operator, right) => operator.apply(top, right.get(call)?),
                Real::Binary(operator) => {
                    depth -= 1;
                    operator.apply(below[depth % STACK], top)
                }
                Real::Choose => {
                    depth -= 2;
                    if below[depth % STACK] == 1.0 { below[(depth + 1) % STACK] } else { top }
                }
            };
        }
        Some(top)
    }
}

impl Operand {
    #[inline(always)]
    fn get(self, call: &Call<'_>) -> Option<f64> {
        /// If it were inlined, it would be hoisted out of the loop, and every formula would pay for it.
        #[inline(never)]
        fn seconds(time: Time) -> f64 {
            time.as_secs_f64()
        }
        match self {
            Self::Constant(real) => Some(real),
            Self::Variable(index) => call.inputs().get(index)?.get(),
            Self::Time => Some(seconds(call.time())),
            Self::Length => Some(seconds(call.length())),
        }
    }
}

impl Operator {
    #[inline(always)]
    fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Other(f) => f(left, right),
        }
    }
}

/// The operation for `name`, given which of its arguments are flags, and whether its result is a flag.
fn operator(name: &str, flags: &[bool]) -> Option<(Real, bool)> {
    let real = |op| Some((op, false));
    let flag = |f: fn(f64, f64) -> f64| Some((Real::Binary(Operator::Other(f)), true));
    let binary = |operator| real(Real::Binary(operator));
    match (name, flags) {
        ("+", [false, false]) => binary(Operator::Add),
        ("-", [false, false]) => binary(Operator::Subtract),
        ("*", [false, false]) => binary(Operator::Multiply),
        ("/", [false, false]) => binary(Operator::Divide),
        ("-", [false]) => real(Real::Unary(|x| -x)),
        ("abs", [false]) => real(Real::Unary(f64::abs)),
        ("^" | "pow", [false, false]) => binary(Operator::Other(raise)),
        ("min", [false, false]) => binary(Operator::Other(lesser)),
        ("max", [false, false]) => binary(Operator::Other(greater)),
        ("atan2", [false, false]) => binary(Operator::Other(libm::atan2)),
        ("if", [true, false, false]) => real(Real::Choose),
        ("<", [false, false]) => flag(|a, b| (a < b).into()),
        ("<=", [false, false]) => flag(|a, b| (a <= b).into()),
        (">", [false, false]) => flag(|a, b| (a > b).into()),
        (">=", [false, false]) => flag(|a, b| (a >= b).into()),
        ("&&", [true, true]) => flag(f64::min),
        ("||", [true, true]) => flag(f64::max),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::{Call, Formula, Time, Value};

    fn random(rng: &mut fastrand::Rng, depth: u8) -> String {
        let shapes = [
            "x",
            "y",
            "t",
            "2",
            "0.3",
            "(A+B)",
            "(A-B)",
            "A*B",
            "A/B",
            "-A",
            "A^B",
            "min(A,B)",
            "max(A,B)",
            "abs(A)",
            "sin(A)",
            "sqrt(A)",
            "atan2(A,B)",
            "if(A<B||x>=y&&t<=1,A,B)",
        ];
        let shape = shapes[rng.usize(..if depth == 0 { 5 } else { shapes.len() })];
        if depth == 0 {
            shape.into()
        } else {
            shape.replace('A', &random(rng, depth - 1)).replace('B', &random(rng, depth - 1))
        }
    }

    #[test]
    fn the_quick_way_gives_the_general_one_s_bits() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..3000 {
            let formula = Formula::parse(&random(&mut rng, 3), &["x", "y"]).unwrap();
            let inputs = [(); 2].map(|()| Value::Real(4.0 * rng.f64() - 2.0));
            let call = Call::new(&inputs, Time::from_millis(rng.i64(0..2000)), Time::ZERO);
            let quick = formula.reals.as_ref().and_then(|reals| reals.run(&call)).unwrap();
            assert_eq!(
                format!("{quick:?}"),
                format!("{:?}", Formula::run(&formula.code, &call, None).unwrap()),
                "{}",
                formula.text
            );
        }
    }
}
