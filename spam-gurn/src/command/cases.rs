//! The sets of parameters that `spam sweep` runs.

use clap::Args;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use spam_core::{Constants, Definition, Seed};

use crate::report::Report;

const MOST_RUNS: usize = 10_000_000;

#[derive(Args)]
pub(super) struct Cases {
    /// Take each of these values, like k=1,2,5, or k=0:1:11 for so many from one to the other. Several make a grid
    #[arg(long, value_name = "PATH=VALUES", value_parser = Axis::parse, required_unless_present = "draw")]
    vary: Vec<Axis>,
    /// Take the lists of --vary side by side, and not as a grid
    #[arg(long)]
    zip: bool,
    /// Draw a value for each sample, like "k=10 + 2 * normal()" or "k=random()"
    #[arg(long, value_name = "PATH=FORMULA", value_parser = Draw::parse, requires = "samples")]
    draw: Vec<Draw>,
    /// How many samples to draw. Each point of a grid gets the same ones
    #[arg(long, value_name = "N", requires = "draw", value_parser = clap::value_parser!(u32).range(1..))]
    samples: Option<u32>,
    /// Chooses the samples
    #[arg(long, value_name = "N", default_value_t = 0, requires = "draw")]
    seed: u64,
}

#[derive(Clone)]
struct Axis {
    path: String,
    values: Vec<String>,
}

#[derive(Clone)]
struct Draw {
    path: String,
    formula: Definition,
}

impl Cases {
    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.vary.iter().map(|it| &*it.path).chain(self.draw.iter().map(|it| &*it.path))
    }

    /// Refuses what gives no cases, or too many.
    pub(super) fn count(&self) -> Result<usize, Report> {
        let refuse = |cause: String| Err(Report::plain(cause, None));
        let mut lengths = self.vary.iter().map(|it| it.values.len());
        if let Some((_, path)) =
            self.paths().enumerate().find(|&(index, path)| self.paths().take(index).any(|it| it == path))
        {
            return refuse(format!("`{path}` is varied twice"));
        }
        let points = match (self.zip, lengths.clone().min(), lengths.clone().max()) {
            (true, least, most) if least != most => {
                return refuse("with `--zip`, all lists must be equally long".into());
            }
            (true, least, _) => least.or(Some(1)),
            (false, ..) => lengths.try_fold(1usize, usize::checked_mul),
        };
        match points.and_then(|it| it.checked_mul(self.samples())).filter(|&count| count <= MOST_RUNS) {
            Some(count) => Ok(count),
            None => refuse(format!("a sweep can have {MOST_RUNS} runs at most")),
        }
    }

    /// The values of one run, by path. The last path changes fastest.
    pub(super) fn values(&self, run: usize) -> Result<Vec<String>, String> {
        let (mut point, sample) = (run / self.samples(), run % self.samples());
        let mut values = Vec::new();
        for axis in self.vary.iter().rev() {
            values.insert(0, axis.values[point % axis.values.len()].clone());
            point /= if self.zip { 1 } else { axis.values.len() };
        }
        let seed = Seed::from(self.seed).derive((sample as u64).to_le_bytes());
        for draw in &self.draw {
            values.push(draw.value(seed)?);
        }
        Ok(values)
    }

    fn samples(&self) -> usize {
        self.samples.unwrap_or(1) as usize
    }
}

fn split_path(text: &str) -> Result<(String, &str), String> {
    let (path, rest) =
        text.split_once('=').filter(|(_, rest)| !rest.trim().is_empty()).ok_or("it needs a value after `=`")?;
    Ok((path.trim().into(), rest))
}

impl Axis {
    fn parse(text: &str) -> Result<Self, String> {
        let (path, rest) = split_path(text)?;
        let numbers: Result<Vec<f64>, _> = rest.split(':').map(|it| it.trim().parse()).collect();
        let values = match numbers.as_deref() {
            Ok(&[from, to, count]) if count.fract() == 0.0 && (2.0..=MOST_RUNS as f64).contains(&count) => {
                // Rounded, so that each is the decimal number that it looks like.
                let value =
                    |index: u32| (from * (count - 1.0 - f64::from(index)) + to * f64::from(index)) / (count - 1.0);
                let rounded = |index| format!("{:.14e}", value(index)).parse().unwrap_or(f64::NAN).to_string();
                (0..count as u32).map(rounded).collect()
            }
            Ok([_, _, ..]) => {
                return Err(format!("a range is FROM:TO:COUNT, with a whole count from 2 to {MOST_RUNS}"));
            }
            _ => split_list(rest),
        };
        if values.is_empty() {
            return Err("it needs a value after `=`".into());
        }
        Ok(Self { path, values })
    }
}

/// At the commas that are in no brackets or quotes.
fn split_list(text: &str) -> Vec<String> {
    let (mut depth, mut is_quoted) = (0, false);
    let separates = |letter| {
        match letter {
            '"' => is_quoted = !is_quoted,
            '(' | '[' | '{' if !is_quoted => depth += 1,
            ')' | ']' | '}' if !is_quoted => depth -= 1,
            _ => {}
        }
        letter == ',' && depth == 0 && !is_quoted
    };
    text.split(separates).map(str::trim).filter(|value| !value.is_empty()).map(String::from).collect()
}

impl Draw {
    fn parse(text: &str) -> Result<Self, String> {
        let (path, formula) = split_path(text)?;
        let formula = Definition::deserialize(StrDeserializer::<Error>::new(formula)).map_err(|it| it.to_string())?;
        let draw = Self { path, formula: formula.numeric() };
        draw.value(Seed::default()).map(|_| draw)
    }

    fn value(&self, seed: Seed) -> Result<String, String> {
        let drawn = Constants::new(seed).define(&[(&self.path, &self.formula)], "");
        drawn.map(|values| values[0].to_string()).map_err(|faults| faults[0].1.to_string())
    }
}
