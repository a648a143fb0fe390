//! Any bytes as a table. One that is read has a finite value at any time.
#![no_main]

use spam_gurn::agents::table::{Table, TableFormat};
use spam_gurn::core::{Clock, Graph, Period};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let table = match Table::parse(bytes, &TableFormat::default()) {
        Ok(table) => table,
        Err(error) => return assert!(error.to_string().chars().count() < 600, "{error}"),
    };
    let mut graph = Graph::new(Clock::new(Period::hertz(3)));
    graph.agent("table", table);
    graph.record("table.*");
    if let Ok(mut simulation) = graph.build() {
        (0..4).for_each(|_| assert!(simulation.cycle().unwrap()));
    }
});
