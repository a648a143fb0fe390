//! Units that convert do so both ways, by a finite factor.
#![no_main]

use spam_gurn::core::Conversion;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (from, to) = text.split_once(';').unwrap_or((text, "m"));
    if let Ok(there) = Conversion::between(from, to) {
        let back = Conversion::between(to, from).unwrap();
        assert!(there.convert(1.0).is_finite() && back.convert(1.0).is_finite());
    }
});
