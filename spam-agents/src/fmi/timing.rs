//! When a clock of FMI 3 fires, as far as its description says.

use super::error::FmuResult;
use super::xml::Element;

/// What a description says of an input clock that fires by an interval. Times are in the FMU's unit.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Timing {
    pub(super) interval_variability: IntervalVariability,
    pub(super) interval: Option<f64>,
    pub(super) shift: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum IntervalVariability {
    Constant,
    Fixed,
    Tunable,
    Changing,
    Countdown,
}

impl Timing {
    /// `holder` gives the element that has an attribute. `None` for a clock that is triggered.
    pub(super) fn read<'a>(holder: impl Fn(&'static str) -> Option<Element<'a>>) -> FmuResult<Option<Box<Self>>> {
        use IntervalVariability::{Changing, Constant, Countdown, Fixed, Tunable};
        let kinds = [
            ("constant", Some(Constant)),
            ("fixed", Some(Fixed)),
            ("tunable", Some(Tunable)),
            ("changing", Some(Changing)),
            ("countdown", Some(Countdown)),
            ("triggered", None),
        ];
        let kind = holder("intervalVariability").map(|it| it.choice("intervalVariability", &kinds)).transpose()?;
        let number = |name| holder(name).map(|it| it.number::<f64>(name)).transpose().map(Option::flatten);
        let time = |decimal, counter| -> FmuResult<_> {
            Ok(number(counter)?
                .zip(number("resolution")?)
                .map(|(counter, resolution)| counter / resolution)
                .or(number(decimal)?))
        };
        let (interval, shift) = (time("intervalDecimal", "intervalCounter")?, time("shiftDecimal", "shiftCounter")?);
        Ok(kind.flatten().flatten().map(|interval_variability| Self { interval_variability, interval, shift }.into()))
    }
}
