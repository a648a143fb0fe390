//! Compiles the one function that Rust cannot define: FMI 2's variadic logger.

const SOURCE: &str = "src/fmi/native/log.c";

fn main() {
    println!("cargo::rerun-if-changed={SOURCE}");
    println!("cargo::rustc-check-cfg=cfg(formats_logs)");
    #[cfg(feature = "fmi")]
    match cc::Build::new().file(SOURCE).try_compile("spam_fmi2_log") {
        Ok(()) => println!("cargo::rustc-cfg=formats_logs"),
        Err(cause) => println!("cargo::warning=FMI 2 log messages will show with their % signs unfilled: {cause}"),
    }
}
