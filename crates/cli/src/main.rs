//! The `consthoist` command.

fn main() -> std::process::ExitCode {
    consthoist_cli::main()
}
