//! The `consthoist-ld` command.

fn main() -> std::process::ExitCode {
    consthoist_cli::linker_main()
}
