//! One message to a page.

use std::collections::HashMap;

use serde::Serialize;

/// A JSON object of the sections that differ from what a page has.
pub(crate) struct Frame<'a> {
    text: String,
    known: &'a mut HashMap<&'static str, String>,
}

impl<'a> Frame<'a> {
    /// For a page that has these sections, by name.
    pub(crate) fn new(known: &'a mut HashMap<&'static str, String>) -> Self {
        Self { text: String::new(), known }
    }

    /// None if nothing differs.
    pub(crate) fn finish(self) -> Option<String> {
        self.text.strip_suffix(',').map(|sections| format!("{{\"frame\":{{{sections}}}}}"))
    }

    pub(crate) fn put(&mut self, name: &'static str, section: &impl Serialize) {
        let json = serde_json::to_string(section).expect("every section has a form in JSON");
        if self.known.get(name) != Some(&json) {
            self.text.extend(["\"", name, "\":", &json, ","]);
            self.known.insert(name, json);
        }
    }
}
