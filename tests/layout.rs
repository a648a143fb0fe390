//! Imports run one way between the modules of a folder. What the folder's own file defines is there for them all.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use syn::visit::Visit;

use crate::harness::root;

type Names = Vec<String>;

/// Every path in a file, whether it is imported or written out, outside its tests and the arguments of macros.
#[derive(Default)]
struct Paths {
    all: Vec<Names>,
    prefix: Names,
}

impl Visit<'_> for Paths {
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.all.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }

    fn visit_use_path(&mut self, path: &syn::UsePath) {
        self.prefix.push(path.ident.to_string());
        self.visit_use_tree(&path.tree);
        self.prefix.pop();
    }

    fn visit_use_name(&mut self, name: &syn::UseName) {
        self.all.push([&self.prefix[..], &[name.ident.to_string()]].concat());
    }

    fn visit_use_rename(&mut self, rename: &syn::UseRename) {
        self.all.push([&self.prefix[..], &[rename.ident.to_string()]].concat());
    }

    fn visit_use_glob(&mut self, _: &syn::UseGlob) {
        self.all.push([&self.prefix[..], &["*".into()]].concat());
    }
}

/// For each module, the paths into its own crate, from the root.
fn read(folder: &Path, within: &[String], modules: &mut BTreeMap<Names, Vec<Names>>) {
    for file in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let stem = file.file_stem().unwrap().to_str().unwrap().to_string();
        let module = if ["mod", "lib"].contains(&&*stem) { within.into() } else { [within, &[stem]].concat() };
        if file.is_dir() {
            read(&file, &module, modules);
        } else if file.extension() == Some("rs".as_ref()) {
            let mut paths = Paths::default();
            paths.visit_file(&syn::parse_file(&std::fs::read_to_string(&file).unwrap()).unwrap());
            let whole = |path: &Names| match path.iter().take_while(|it| *it == "super").count() {
                _ if path[0] == "crate" => path[1..].into(),
                up => [&module[..module.len() - up], &path[up..]].concat(),
            };
            modules.insert(module.clone(), paths.all.iter().map(whole).collect());
        }
    }
}

/// The module that a path leads into, through any that pass the name on.
fn home<'a>(path: &'a [String], modules: &'a BTreeMap<Names, Vec<Names>>) -> &'a [String] {
    let depth = (0..=path.len()).rev().find(|&depth| modules.contains_key(&path[..depth])).unwrap();
    let is_source = |other: &&Names| other.last() == path.get(depth) && modules.contains_key(&other[..other.len() - 1]);
    let source = modules[&path[..depth]].iter().filter(is_source).find(|other| other.len() > depth + 1);
    source.map_or(&path[..depth], |source| home(source, modules))
}

/// The modules that come back to themselves by the imports of their siblings.
fn circular(source: PathBuf) -> Vec<String> {
    let (mut modules, mut imports) = (BTreeMap::new(), BTreeSet::new());
    read(&source, &[], &mut modules);
    for (from, to) in modules.iter().flat_map(|(from, paths)| paths.iter().map(move |to| (from, to))) {
        let to = home(to, &modules);
        let parting = from.iter().zip(to).position(|(a, b)| a != b);
        imports.extend(parting.map(|depth| (from[..=depth].join("/"), to[..=depth].join("/"))));
    }
    loop {
        let before = imports.clone();
        imports.retain(|(from, to)| before.iter().any(|it| it.0 == *to) && before.iter().any(|it| it.1 == *from));
        if imports == before {
            return imports.into_iter().map(|(from, to)| format!("{from} uses {to}")).collect();
        }
    }
}

#[test]
fn imports_run_one_way() {
    for name in ["spam-core", "spam-agents", "spam-gurn"] {
        assert_eq!(circular(root().join(name).join("src")), [""; 0], "in {name}");
    }
}

#[test]
fn a_circle_is_found_through_a_name_that_is_passed_on() {
    let folder = crate::harness::Folder::with("");
    folder.write("lib.rs", "use a::A;");
    folder.write("a/mod.rs", "pub use inner::A;");
    folder.write("a/inner.rs", "pub struct A(super::super::b::B);");
    folder.write("c.rs", "");
    for import in ["use crate::{A, c::C};", "use crate::A as B;", "use crate::a::*;"] {
        folder.write("b.rs", import);
        assert_eq!(circular(folder.0.path().into()), ["a uses b", "b uses a"], "{import}");
    }
}
