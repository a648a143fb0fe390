//! The `spam` command, with the built-in agents.

fn main() -> std::process::ExitCode {
    spam_gurn::command(&spam_gurn::Registry::default())
}
