//! Generates the page's types for all that passes over its socket, so that `tsc` holds the page to the Rust.

use std::collections::BTreeMap;

use ts_rs::{Config, TS, TypeVisitor};

use super::message::ToPage;
use super::request::{Request, Watch};
use super::views::Section;

/// The types that no Rust type stands for as it is.
const HEAD: &str = "\
// Generated from the Rust types by the test in `src/play/protocol.rs`.

/** An integer is its digits, and a rotation its axis and angle. */
export type Value = number | boolean | string | number[];
/** To an item of the scene's text. */
export type Path = PathSegment[];
/** Places on the time axis count tenths of such a pixel from `from`. */
export type Scale = Pick<Plots, \"from\" | \"pixel\">;
/** Only the sections that have changed are sent. */
export type Frame = { [S in Section as keyof S]?: S[keyof S] };
export type Message = ToPage | { frame: Frame };
";

struct Declarations {
    config: Config,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + ?Sized + 'static>(&mut self) {
        // Only derived types have a file, and so a declaration.
        if T::output_path().is_some() && self.by_name.insert(T::ident(&self.config), T::decl(&self.config)).is_none() {
            T::visit_dependencies(self);
        }
    }
}

#[test]
fn the_page_has_the_types_that_rust_sends_and_takes() {
    let mut all = Declarations { config: Config::new().with_large_int("number"), by_name: BTreeMap::new() };
    all.visit::<ToPage<'_>>();
    all.visit::<Section<'_>>();
    all.visit::<Request>();
    all.visit::<Watch>();
    let generated = all.by_name.values().fold(HEAD.to_string(), |text, it| format!("{text}\nexport {it}\n"));
    let generated: String = generated.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();

    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/page/base/protocol.d.ts");
    if std::fs::read_to_string(file).unwrap_or_default().replace('\r', "") != generated {
        std::fs::write(file, generated).unwrap();
        panic!("{file} was out of date, and has been written again");
    }
}
