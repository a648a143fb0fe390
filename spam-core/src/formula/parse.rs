//! From a formula's text to postfix code, by precedence climbing.

use std::f64::consts;
use std::ops::Range;

use unicode_ident::{is_xid_continue, is_xid_start};

use super::FormulaError;
use super::code::{Component, Op};
use super::functions::{self, FUNCTIONS};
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
    (variables, find): (&[&str], Lookup<'_>),
    actuators: Option<&mut Vec<String>>,
) -> Parsed<Vec<Op>> {
    let mut parser = Parser { text, variables, find, actuators, at: 0, depth: 0, code: Vec::new() };
    parser.expression(0)?;
    if parser.rest().is_empty() { Ok(parser.code) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    text: &'a str,
    variables: &'a [&'a str],
    find: Lookup<'a>,
    actuators: Option<&'a mut Vec<String>>,
    at: usize,
    depth: usize,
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
        let number = number.ok_or_else(|| fault(start..self.at, "this is no finite number", None))?;
        self.code.push(Op::Constant(Value::Real(number)));
        Ok(())
    }

    fn name(&mut self, name: &str, span: Range<usize>) -> Parsed {
        if let Some(actuators) = self.actuators.as_mut().filter(|_| name.contains('.')) {
            self.code.push(Op::Variable(actuators.len()));
            actuators.push(name.into());
            return Ok(());
        }
        let variable = (self.find)(name).map(Op::Variable);
        let op = variable.or_else(|| BUILT_IN.into_iter().find(|(known, _)| *known == name).map(|(_, op)| op));
        self.code.push(op.ok_or_else(|| {
            let known = self.variables.iter().copied().chain(["t", "dt", "pi"]);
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
        let function = functions::find(name).ok_or_else(|| {
            let meant = names::closest(name, FUNCTIONS.iter().map(|function| function.name));
            fault(span.clone(), format!("there is no function `{name}`"), meant.map(|f| format!("did you mean `{f}`?")))
        })?;
        let count = self.list(")")?;
        if !function.takes.contains(&count) {
            let more = if function.takes.start() == function.takes.end() { "" } else { " or more" };
            let noun = if *function.takes.end() == 1 { "argument" } else { "arguments" };
            let cause = format!("`{name}` takes {}{more} {noun}, not {count}", function.takes.start());
            return Err(fault(span, cause, None));
        }
        self.code.push(Op::Apply(function, count));
        Ok(())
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
            [Op::Constant(Value::Real(index))] if index.fract() == 0.0 => {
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
