//! A time or a period that parses is written so that it reads back the same, and can span a grid.
#![no_main]

use spam_gurn::core::{Clock, Period, Time};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (first, second) = text.split_once(';').unwrap_or((text, "0"));
    if let Ok(time) = first.parse::<Time>() {
        assert_eq!(serde_json::from_value::<Time>(serde_json::to_value(time).unwrap()).unwrap(), time);
    }
    let Ok(period) = first.parse::<Period>() else { return };
    assert_eq!(serde_json::from_value::<Period>(serde_json::to_value(period).unwrap()).unwrap(), period, "{period}");
    if let Some(time) = second.parse::<Time>().ok().filter(|time| time.as_secs_f64().abs() <= 1e14) {
        assert!(Clock::new(period).cycle_end(time) > time);
    }
});
