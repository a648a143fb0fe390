//! A formula that parses and has a type gives that type or an error.
#![no_main]

use spam_gurn::core::{Call, Formula, Rotation, Time, Transformer, Value};

libfuzzer_sys::fuzz_target!(|text: &str| {
    Formula::of_actuators(text).ok();
    let formula = match Formula::parse(text, &["x", "n", "v", "q", "b"]) {
        Ok(formula) => formula,
        Err(error) => return assert!(text.get(error.span()).is_some()),
    };
    let (v, q) = (Value::Vector([1.0, -2.0, 0.5].into_iter().collect()), Rotation::about([0.0, 1.0, 1.0], 0.7));
    let inputs = [Value::Real(-1.5), Value::Integer(i64::MIN), v, Value::Rotation(q), Value::Flag(true)];
    let Ok(ty) = formula.output_type(&inputs.each_ref().map(Value::ty)) else { return };
    let call = Call::new(&inputs, Time::from_secs(2), Time::from_millis(10));
    assert!(formula.apply(&call).ok().is_none_or(|value| value.is(&ty)));
});
