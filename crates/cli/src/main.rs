//! The `consthoist` command.

/// It takes its memory in huge pages. With the C library's allocator, page faults and `malloc` cost a
/// twentieth more of the pass's time.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    consthoist_cli::main()
}
