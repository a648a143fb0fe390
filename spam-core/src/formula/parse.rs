//! From a formula's text to postfix code, by precedence climbing.

use std::f64::consts;
use std::ops::{Range, RangeInclusive};

use unicode_ident::{is_xid_continue, is_xid_start};

use super::FormulaError;
use super::code::{Component, Op};
use super::constants::Constants;
use super::functions::{self, FUNCTIONS};
use super::operators::MOST_ENTRIES;
use super::random::Distribution;
use crate::names;
use crate::value::Value;

const DEEPEST: usize = 200;

const COMPARISON: u8 = 3;
const PREFIX: u8 = 6;

/// Infix operators and how tightly they bind. Each comes before any operator that is its prefix.
const INFIX: [(&str, u8); 14] = [
    ("||", 1),
    ("&&", 2),
    ("==", COMPARISON),
    ("!=", COMPARISON),
    ("<=", COMPARISON),
    (">=", COMPARISON),
    ("<", COMPARISON),
    (">", COMPARISON),
    ("+", 4),
    ("-", 4),
    ("*", 5),
    ("/", 5),
    ("%", 5),
    ("^", 7),
];

const BUILT_IN: [(&str, Op); 7] = [
    ("t", Op::Time),
    ("dt", Op::Length),
    ("pi", Op::Constant(Value::Real(consts::PI))),
    ("tau", Op::Constant(Value::Real(consts::TAU))),
    ("e", Op::Constant(Value::Real(consts::E))),
    ("true", Op::Constant(Value::Flag(true))),
    ("false", Op::Constant(Value::Flag(false))),
];

/// From a variable's name to its index.
type Lookup<'a> = &'a dyn Fn(&str) -> Option<usize>;
type Parsed<T = ()> = Result<T, FormulaError>;

/// With `actuators`, each name that holds a dot is a variable, and is added to them.
pub(super) fn parse(
    text: &str,
    variables: &[&str],
    find: Lookup<'_>,
    constants: &Constants,
    actuators: Option<&mut Vec<String>>,
) -> Parsed<Vec<Op>> {
    let mut parser =
        Parser { text, variables, find, constants, actuators, at: 0, depth: 0, draws: 0, code: Vec::new() };
    parser.expression(0)?;
    if parser.rest().is_empty() { Ok(parser.code) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    text: &'a str,
    variables: &'a [&'a str],
    find: Lookup<'a>,
    constants: &'a Constants,
    actuators: Option<&'a mut Vec<String>>,
    at: usize,
    depth: usize,
    /// How many random numbers with no key there have been.
    draws: u64,
    code: Vec<Op>,
}

impl<'a> Parser<'a> {
    /// Parses an operand and all that follows it with operators that bind at least this tightly.
    fn expression(&mut self, binding: u8) -> Parsed {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(fault(self.at..self.at, format!("a formula may nest {DEEPEST} deep at most"), None));
        }
        self.operand()?;
        let mut compared = false;
        loop {
            let rest = self.rest();
            let Some(&(symbol, power)) = INFIX.iter().find(|(symbol, _)| rest.starts_with(symbol)) else { break };
            if power < binding {
                break;
            }
            if rest.starts_with("**") {
                return Err(fault(self.at..self.at + 2, "there is no operator `**`", Some("a power is `x^2`".into())));
            }
            if power == COMPARISON && compared {
                let help = Some("write `a < b && b < c`".into());
                return Err(fault(self.at..self.at + symbol.len(), "comparisons cannot be chained", help));
            }
            compared = power == COMPARISON;
            self.at += symbol.len();
            self.expression(if symbol == "^" { power } else { power + 1 })?;
            self.emit(symbol, 2);
        }
        self.depth -= 1;
        Ok(())
    }

    fn operand(&mut self) -> Parsed {
        for symbol in ["-", "+", "!"] {
            if self.eat(symbol) {
                self.expression(PREFIX)?;
                self.emit(symbol, 1);
                return Ok(());
            }
        }
        self.atom()?;
        loop {
            if self.eat("[") {
                self.index()?;
            } else if self.eat(".") {
                let letter = ["x", "y", "z", "w"].into_iter().find(|letter| self.eat(letter));
                let letter = letter.and_then(|letter| letter.chars().next());
                let letter = letter.ok_or_else(|| self.expected("a component: `x`, `y`, `z` or `w`"))?;
                self.code.push(Op::Component(Component::Letter(letter)));
            } else {
                return Ok(());
            }
        }
    }

    fn atom(&mut self) -> Parsed {
        match self.rest().chars().next() {
            Some('(') => {
                self.at += 1;
                self.expression(0)?;
                self.expect(")")
            }
            Some('[') => {
                self.at += 1;
                let count = self.list("]")?;
                self.emit("[…]", count);
                Ok(())
            }
            Some(quote @ ('\'' | '"')) => {
                let text = self.quoted(quote)?;
                self.code.push(Op::Constant(Value::Text(text.into())));
                Ok(())
            }
            Some('`') => {
                let (start, name) = (self.at, self.quoted('`')?);
                self.name(name, start..self.at)
            }
            Some('0'..='9' | '.') => self.number(),
            Some(first) if first == '_' || is_xid_start(first) => {
                let takes_dots = self.actuators.is_some();
                let (start, name) = (self.at, self.take_while(|c| is_xid_continue(c) || (takes_dots && c == '.')));
                let span = start..self.at;
                if self.eat("(") { self.call(name, span) } else { self.name(name, span) }
            }
            _ => Err(self.expected("a number, a name or `(`")),
        }
    }

    fn number(&mut self) -> Parsed {
        let start = self.at;
        self.take_while(|c| c.is_ascii_digit() || c == '.');
        let exponent = self.text[self.at..].strip_prefix(['e', 'E']).map(|e| e.strip_prefix(['+', '-']).unwrap_or(e));
        if let Some(digits) = exponent.filter(|digits| digits.starts_with(|c: char| c.is_ascii_digit())) {
            self.at = self.text.len() - digits.len();
            self.take_while(|c| c.is_ascii_digit());
        }
        let number = self.text[start..self.at].parse().ok().filter(|real: &f64| real.is_finite());
        let number = number.ok_or_else(|| fault(start..self.at, "this is not a finite number", None))?;
        self.code.push(Op::Constant(Value::Real(number)));
        Ok(())
    }

    fn name(&mut self, name: &str, span: Range<usize>) -> Parsed {
        if let Some(actuators) = self.actuators.as_mut().filter(|_| name.contains('.')) {
            self.code.push(Op::Variable(actuators.len()));
            actuators.push(name.into());
            return Ok(());
        }
        let variable =
            (self.find)(name).map(Op::Variable).or_else(|| self.constants.get(name).cloned().map(Op::Constant));
        let op = variable.or_else(|| BUILT_IN.into_iter().find(|(known, _)| *known == name).map(|(_, op)| op));
        self.code.push(op.ok_or_else(|| {
            let known =
                self.variables.iter().copied().chain(self.constants.values().map(|it| it.0)).chain(["t", "dt", "pi"]);
            fault(span, format!("the formula knows no `{name}`"), names::suggest(name, known))
        })?);
        Ok(())
    }

    fn call(&mut self, name: &str, span: Range<usize>) -> Parsed {
        if matches!(name, "Int" | "int")
            && let Some(integer) = self.integer_literal()
        {
            self.code.push(Op::Constant(Value::Integer(integer)));
            return Ok(());
        }
        if let Some(table) = self.constants.tables.get(name) {
            self.arguments(name, span, table.dimensions()..=table.dimensions())?;
            self.code.push(Op::Lookup(table.clone()));
            return Ok(());
        }
        match name {
            "random" | "normal" | "noise" => return self.random(name, span),
            "identity" => return self.identity(span),
            _ => {}
        }
        let function = functions::find(name).ok_or_else(|| {
            let known =
                FUNCTIONS.iter().map(|function| function.name).chain(self.constants.tables.keys().map(String::as_str));
            let meant = names::closest(name, known);
            fault(span.clone(), format!("there is no function `{name}`"), meant.map(|f| format!("did you mean `{f}`?")))
        })?;
        let count = self.arguments(name, span, function.takes.clone())?;
        self.code.push(Op::Apply(function, count));
        Ok(())
    }

    /// Parses the rest of a call, and counts its arguments.
    fn arguments(&mut self, name: &str, span: Range<usize>, takes: RangeInclusive<usize>) -> Parsed<usize> {
        let count = self.list(")")?;
        let wanted = match (*takes.start(), *takes.end()) {
            _ if takes.contains(&count) => return Ok(count),
            (1, 1) => "1 argument".into(),
            (least, most) if least == most => format!("{least} arguments"),
            (least, usize::MAX) => format!("{least} or more arguments"),
            (least, most) => format!("{least} or {most} arguments"),
        };
        Err(fault(span, format!("`{name}` takes {wanted}, not {count}"), None))
    }

    fn random(&mut self, name: &str, span: Range<usize>) -> Parsed {
        let seed = self.constants.seed();
        if name != "noise" && self.eat(")") {
            let distribution = if name == "normal" { Distribution::Normal } else { Distribution::Uniform };
            self.draws += 1;
            self.code.push(Op::Draw { distribution, seed: seed.derive(self.draws.to_le_bytes()), is_placed: false });
            return Ok(());
        }
        if self.arguments(name, span, 1..=2)? == 1 {
            self.code.push(Op::Constant(Value::Real(0.0)));
        }
        self.code.push(Op::Constant(Value::Integer(seed.0 as i64)));
        self.emit(name, 3);
        Ok(())
    }

    /// Its type depends on its argument, which must therefore be known here.
    fn identity(&mut self, span: Range<usize>) -> Parsed {
        let (first, largest) = (self.code.len(), MOST_ENTRIES.isqrt());
        self.arguments("identity", span.clone(), 1..=1)?;
        match self.code[first..] {
            [Op::Constant(Value::Real(size))] if size.fract() == 0.0 && (1.0..=largest as f64).contains(&size) => {
                self.code[first] = Op::Constant(Value::Vector(std::iter::repeat_n(1.0, size as usize).collect()));
                self.emit("diag", 1);
                Ok(())
            }
            _ => Err(fault(span, format!("`identity` takes a whole number from 1 to {largest}"), None)),
        }
    }

    /// The integer in `int(123)`, parsed directly since a real would lose the last digits of a large one.
    fn integer_literal(&mut self) -> Option<i64> {
        let (digits, _) = self.text[self.at..].split_once(')')?;
        let integer = digits.trim().parse().ok()?;
        self.at += digits.len() + 1;
        Some(integer)
    }

    fn index(&mut self) -> Parsed {
        let first = self.code.len();
        self.expression(0)?;
        match self.code[first..] {
            [Op::Constant(Value::Real(index))] if index.fract() == 0.0 && index >= 0.0 => {
                self.code[first] = Op::Component(Component::Index(index as usize));
            }
            _ => self.emit("[]", 2),
        }
        self.expect("]")
    }

    /// Parses one or more expressions up to `close`, and counts them.
    fn list(&mut self, close: &str) -> Parsed<usize> {
        let mut count = 0;
        loop {
            self.expression(0)?;
            count += 1;
            if !self.eat(",") {
                return self.expect(close).map(|()| count);
            }
        }
    }

    fn emit(&mut self, symbol: &str, count: usize) {
        self.code.push(Op::Apply(functions::find(symbol).expect("every operator is in the table"), count));
    }

    /// What is left, after any space.
    fn rest(&mut self) -> &'a str {
        self.take_while(char::is_whitespace);
        &self.text[self.at..]
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = &self.text[self.at..];
        let taken = &rest[..rest.find(|c| !wanted(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn quoted(&mut self, quote: char) -> Parsed<&'a str> {
        self.at += 1;
        let inside = self.take_while(|c| c != quote);
        self.expect(&quote.to_string()).map(|()| inside)
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let found = self.rest().starts_with(symbol);
        self.at += if found { symbol.len() } else { 0 };
        found
    }

    fn expect(&mut self, symbol: &str) -> Parsed {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn expected(&mut self, wanted: &str) -> FormulaError {
        let Some(found) = self.rest().chars().next() else {
            return fault(self.at..self.at, format!("the formula ends where it needs {wanted}"), None);
        };
        let help = match found {
            ',' => Some("a decimal number has a point: `1.5`"),
            '−' | '–' | '—' => Some("a minus is the plain `-`"),
            '×' | '·' | '÷' | '²' | '³' => Some("write `*`, `/` and `^`"),
            '“' | '”' | '‘' | '’' => Some("this is a curly quote, and text goes between straight ones"),
            '=' => Some("a comparison is `a == b`"),
            _ if found == '(' || is_xid_start(found) => Some("a product needs its sign: `2 * x`"),
            _ => None,
        };
        let span = self.at..self.at + found.len_utf8();
        fault(span, format!("the formula needs {wanted} here, not `{found}`"), help.map(Into::into))
    }
}

fn fault(span: Range<usize>, cause: impl Into<String>, help: Option<String>) -> FormulaError {
    FormulaError { cause: cause.into(), help, span }
}
