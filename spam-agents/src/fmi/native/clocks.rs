//! The calls for FMI 3's clocks, one clock at a time.

use super::Instance;
use crate::fmi::error::FmuResult;

/// Of `fmi3IntervalQualifier`.
const CHANGED: std::ffi::c_int = 2;

impl Instance {
    pub(in crate::fmi) fn fire(&self, mut clock: u32) -> FmuResult<()> {
        self.run(&mut clock, |component, clock| {
            // SAFETY: there is one reference, and one value.
            component.call(&component.fmi3()?.set_clock, |f, c| unsafe { f(c, clock, 1, &true) })
        })
    }

    pub(in crate::fmi) fn is_firing(&self, mut clock: u32) -> FmuResult<bool> {
        self.run(&mut clock, |component, clock| {
            let mut is_active = false;
            // SAFETY: there is one reference, and room for one value.
            component
                .call(&component.fmi3()?.get_clock, |f, c| unsafe { f(c, clock, 1, &mut is_active) })
                .map(|()| is_active)
        })
    }

    /// A clock's interval, if that has changed since it was last asked for.
    pub(in crate::fmi) fn new_interval(&self, mut clock: u32) -> FmuResult<Option<f64>> {
        let interval = self.run(&mut clock, |component, clock| {
            let (mut interval, mut qualifier) = (0.0, 0);
            // SAFETY: there is one reference, and room for one of each result.
            component.call(&component.fmi3()?.get_interval, |f, c| unsafe {
                f(c, clock, 1, &mut interval, &mut qualifier)
            })?;
            Ok((qualifier == CHANGED).then_some(interval))
        });
        Ok(interval?.map(|interval| interval * self.time_unit))
    }

    /// The time from the start to a clock's first firing.
    pub(in crate::fmi) fn shift(&self, mut clock: u32) -> FmuResult<f64> {
        let shift = self.run(&mut clock, |component, clock| {
            let mut shift = 0.0;
            // SAFETY: there is one reference, and room for one value.
            component.call(&component.fmi3()?.get_shift, |f, c| unsafe { f(c, clock, 1, &mut shift) }).map(|()| shift)
        });
        Ok(shift? * self.time_unit)
    }

    pub(in crate::fmi) fn set_interval(&self, clock: u32, seconds: f64) -> FmuResult<()> {
        self.run(&mut (clock, seconds / self.time_unit), |component, (clock, interval)| {
            // SAFETY: there is one reference, and one value.
            component.call(&component.fmi3()?.set_interval, |f, c| unsafe { f(c, clock, 1, interval) })
        })
    }
}
