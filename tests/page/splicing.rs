//! Saving changes only what was edited, however the file is laid out.

use fastrand::Rng;
use serde_json::{Value, json};

use super::tab::{Tab, set};
use crate::harness::*;

/// What a scene says: `Variable`s by name, and links from one's number to another's with a factor.
#[derive(Default)]
struct Model {
    values: Vec<(String, u32)>,
    links: Vec<(String, String, u32)>,
    /// Every number and name is made from it, so that each is found just once in the text.
    count: u32,
}

impl Model {
    fn fresh(&mut self) -> u32 {
        self.count += 1;
        1000 + self.count
    }

    fn add_value(&mut self) -> (String, u32) {
        let added = (format!("v{}é", self.fresh()), self.fresh());
        self.values.push(added.clone());
        added
    }

    /// To the last value, which has no link yet.
    fn add_link(&mut self, random: &mut Rng) -> String {
        let (factor, last) = (self.fresh(), self.values.len() - 1);
        let (from, to) = (self.values[random.usize(..last)].0.clone(), self.values[last].0.clone());
        let text = format!(r#"(from: "{from}.value", to: "{to}.value", map: "x + {factor}")"#);
        self.links.push((from, to, factor));
        text
    }

    fn value_of(&self, name: &str) -> u32 {
        let own = self.values.iter().find(|it| it.0 == name).unwrap().1;
        self.links.iter().find(|link| link.1 == name).map_or(own, |(from, _, added)| self.value_of(from) + added)
    }
}

/// Lays out the `entries` of a list or a map as one of many people might.
fn laid_out(entries: &[String], random: &mut Rng) -> String {
    let indent = ["\n    ", "\n\t", "\n  ", " ", ""][random.usize(..5)];
    let mut text = String::new();
    for (index, entry) in entries.iter().enumerate() {
        let (is_last, has_lines) = (index + 1 == entries.len(), indent.starts_with('\n'));
        let before = match random.u8(..6) {
            0 if has_lines => format!("\n{indent}// above, with \"quotes\" and a ) ]{indent}"),
            1 => format!("{indent}/* in front, /* nested */ */ "),
            _ => indent.into(),
        };
        let comma = if is_last && random.bool() { "" } else { [",", ",", " ,"][random.usize(..3)] };
        let after = if has_lines && random.u8(..4) == 0 { "  // beside, with a comma," } else { "" };
        text += &format!("{before}{entry}{comma}{after}{}", if is_last && has_lines { "\n" } else { "" });
    }
    text
}

fn scene(model: &mut Model, random: &mut Rng) -> String {
    let (mut agents, mut links) = (Vec::new(), Vec::new());
    for index in 0..random.usize(2..6) {
        let (name, value) = model.add_value();
        let fields = laid_out(&[format!("value:{}{value}", [" ", "", "   "][random.usize(..3)])], random);
        agents.push(format!("\"{name}\": Variable({fields})"));
        links.extend((index > 0 && random.bool()).then(|| model.add_link(random)));
    }
    let mut sections = vec!["clock: (stop: 0, step: 1)".into(), r#"record: ["*.value"]"#.into()];
    sections.push(format!("agents: {{{}}}", laid_out(&agents, random)));
    sections.extend((!links.is_empty()).then(|| format!("links: [{}]", laid_out(&links, random))));
    random.shuffle(&mut sections);
    let text = format!("// A heading.\nScene({}){}", laid_out(&sections, random), ["\n", ""][random.usize(..2)]);
    if random.bool() { text.replace('\n', "\r\n") } else { text }
}

fn is_subsequence(short: &str, long: &str) -> bool {
    let mut rest = long.chars();
    short.chars().all(|wanted| rest.any(|it| it == wanted))
}

/// The characters that are neither spacing nor commas.
fn substance(text: &str) -> usize {
    text.chars().filter(|it| !it.is_whitespace() && *it != ',').count()
}

/// Makes one edit in both, and gives what must hold of the new text.
fn edit(model: &mut Model, tab: &mut Tab, old: String, random: &mut Rng) -> Box<dyn Fn(&str) -> bool> {
    let index = random.usize(..model.values.len());
    let (name, value) = model.values[index].clone();
    let mut change = |edits: Value| assert_eq!(tab.author(json!({"Edit": {"edits": edits}})), None, "{edits} in {old}");
    match random.u8(..4) {
        0 => {
            model.values[index].1 = model.fresh();
            change(json!([set(json!(["agents", name, "value"]), model.values[index].1)]));
            let expected = old.replace(&value.to_string(), &model.values[index].1.to_string());
            Box::new(move |new| new == expected)
        }
        1 => {
            let to = format!("w{}", model.fresh());
            change(json!([{"Rename": {"path": ["agents", name], "to": to}}]));
            let ends = model.links.iter_mut().flat_map(|link| [&mut link.0, &mut link.1]);
            ends.chain([&mut model.values[index].0]).filter(|it| **it == name).for_each(|it| it.clone_from(&to));
            Box::new(move |new| new == old.replace(&name, &to))
        }
        2 if model.values.len() > 1 => {
            change(json!([{"Remove": ["agents", name]}]));
            let removed = 1 + model.links.extract_if(.., |link| link.0 == name || link.1 == name).count();
            model.values.remove(index);
            // A comment on the line of an entry goes with it. So does one inside it.
            let keeps = move |old: &str, new: &str, comment| {
                new.matches(comment).count() + removed + 1 >= old.matches(comment).count()
            };
            Box::new(move |new| {
                is_subsequence(new, &old)
                    && new.starts_with("// A heading.")
                    && ["above", "in front", "beside"].into_iter().all(|it| keeps(&old, new, it))
            })
        }
        _ => {
            let ((name, value), link) = (model.add_value(), model.add_link(random));
            let agent = format!("Variable(value: {value})");
            change(json!([set(json!(["agents", name]), &agent), {"Insert": {"path": ["links"], "values": [link]}}]));
            let added =
                substance(&format!("\"{name}\":{agent}{link}{}", if old.contains("links") { "" } else { "links:[]" }));
            Box::new(move |new| is_subsequence(&old, new) && substance(new) == substance(&old) + added)
        }
    }
}

#[test]
fn the_diff_is_the_change_alone_and_undo_brings_back_every_byte() {
    for seed in 0..40 {
        let (mut random, mut model) = (Rng::with_seed(seed), Model::default());
        let first = scene(&mut model, &mut random);
        let folder = Folder::with(&first);
        let (_running, mut tab) = Tab::on(&folder, &[]);
        for _ in 0..10 {
            let old = folder.read("scene.ron");
            let holds = edit(&mut model, &mut tab, old.clone(), &mut random);
            tab.save();
            let new = folder.read("scene.ron");
            assert!(holds(&new), "seed {seed}:\n{old}\nbecame\n{new}");
            assert!(!first.contains('\r') || new.matches("\r\n").count() == new.matches('\n').count(), "{new:?}");
        }
        let (last, outcome) = (folder.read("scene.ron"), folder.call("run", &[]).succeeded());
        let names = outcome.out.lines().next().unwrap().split(',').skip(1);
        let expected: Vec<_> = names.map(|name| f64::from(model.value_of(name.trim_end_matches(".value")))).collect();
        assert_eq!(
            (&outcome.rows()[0][1..], expected.len()),
            (&expected[..], model.values.len()),
            "seed {seed}: {last}"
        );
        for (command, text) in [("Undo", &first), ("Redo", &last)] {
            (0..10).for_each(|_| assert_eq!(tab.author(json!(command)), None));
            tab.save();
            assert_eq!(folder.read("scene.ron"), *text, "seed {seed}");
        }
    }
}

#[test]
fn a_file_keeps_its_encoding_and_its_line_ends() {
    let text = "// Größe\nScene(\n  clock: (step: 1),\n  agents: {\"v\": Variable(value: 17)},\n)\n";
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let folder = Folder::with(encode(text));
        let (_running, mut tab) = Tab::on(&folder, &[]);
        tab.change(set(json!(["agents", "v", "value"]), 4));
        tab.save();
        assert_eq!(folder.bytes("scene.ron"), encode(&text.replace("17", "4")));
    }
}
