//! FMUs that have only sources.

use std::process::Command;

use super::Spring;
use crate::harness::*;
use crate::truth::*;

/// It needs the standard's header, which it does not bring.
const VERSION: &str = r#"#include "fmiNFunctions.h"
const char *fmiNGetVersion(void) { return fmiNOK == 0 && ANSWER == 42 ? fmiNVersion : NULL; }"#;

fn source_only(version: usize, extra: &str) -> Folder {
    let mut spring = Spring::new(version, "CoSimulation");
    let read = |name: &str| std::fs::read_to_string(root().join("tests/fmu").join(name)).unwrap();
    let mut own = VERSION.replace("fmiN", &format!("fmi{version}")) + extra;
    let build = r#"<fmiBuildDescription fmiVersion="3.0"><BuildConfiguration modelIdentifier="spring"><SourceFileSet>
        <SourceFile name="a.c"/><SourceFile name="more/b.c"/><PreprocessorDefinition name="ANSWER" value="42"/>
        </SourceFileSet></BuildConfiguration></fmiBuildDescription>"#;
    if version == 2 {
        spring = spring.changed(
            r#"Derivative="true"/>"#,
            r#"Derivative="true"><SourceFiles><File name="a.c"/><File name="more/b.c"/></SourceFiles></CoSimulation>"#,
        );
        own = own.replace("ANSWER", "42");
    }
    let folder = spring.alone("stop: 1, step: 0.25", "", &["x"]);
    let mut entries = vec![
        ("modelDescription.xml", spring.description),
        ("sources/a.c", read(&format!("spring{version}.c"))),
        ("sources/spring.h", read("spring.h")),
        ("sources/more/b.c", own),
    ];
    entries.extend((version == 3).then(|| ("sources/buildDescription.xml", build.into())));
    folder.zip("s.fmu", &entries);
    folder
}

/// With a cache in the folder, and a compiler that notes each call there.
fn call(folder: &Folder, verb: &str) -> Outcome {
    let path = folder.0.path();
    let compiler = path.join("noting-cc");
    if !compiler.exists() {
        folder.write(
            "cc.sh",
            "#!/bin/sh\necho call >> \"$HOME/calls\"\nexec cc -Werror=implicit-function-declaration \"$@\"\n",
        );
        // A file that this process has written could still be open in a child that another test is starting.
        assert!(Command::new("install").arg(path.join("cc.sh")).arg(compiler).status().unwrap().success());
    }
    let search = format!("{}:{}", path.display(), std::env::var("PATH").unwrap());
    Outcome::of(
        folder
            .command(verb, &[])
            .env("HOME", path)
            .env("XDG_CACHE_HOME", path.join("cache"))
            .env("PATH", search)
            .env("CC", "noting-cc"),
    )
}

#[test]
fn they_are_compiled_once_and_not_by_a_check() {
    for version in [2, 3] {
        let folder = source_only(version, "");
        call(&folder, "check").succeeded();
        assert!(!folder.names().contains("calls"));
        (0..2).for_each(|_| assert_follow(&quiet_rows(call(&folder, "run")), 1e-12, |t| [libm::cos(t)]));
        assert_eq!(folder.read("calls"), "call\n");

        folder.write("s.fmu", source_only(version, "/* changed */").bytes("s.fmu"));
        call(&folder, "run").succeeded();
        assert_eq!(folder.read("calls"), "call\ncall\n");
    }
}

#[test]
fn one_that_does_not_compile_is_refused_with_the_compiler_s_words() {
    call(&source_only(2, "\n#error it is unfinished\n"), "run")
        .assert_ended(2, &["its sources do not compile", "it is unfinished"]);
}
