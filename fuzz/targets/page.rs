//! Messages of a page, one to a line, to a player of the example that the first byte picks.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let examples = ["pendulum.ron", "hand.ron", "reach.ron", "staged.ron"];
    let Some((first, messages)) = text.split_once('\n') else { return };
    spam_gurn::fuzzing::converse(examples[first.len() % examples.len()], spam_fuzz::registry(), messages.lines());
});
