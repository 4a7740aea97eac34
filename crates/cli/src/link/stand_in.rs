//! `consthoist-ld`: stands in for ld.lld.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use clap::Parser;
use clap::builder::FalseyValueParser;

use super::Link;
use super::arguments::split_flavor;
use super::contents::{self, Kind};
use super::line::Line;
use crate::launch::{self, LaunchArgs};
use crate::{link, llvm, process};

const NONE_FOUND: &str = "there is no ld.lld or ld.lld-NN on the PATH; install it (`apt install lld`, \
    `dnf install lld`, `brew install lld`), or name one in CONSTHOIST_LINKER";

/// All arguments are the linker's, so these come from the environment.
#[derive(Parser)]
struct Settings {
    #[command(flatten)]
    launch: LaunchArgs,
    #[arg(long, env = "CONSTHOIST_LINKER")]
    linker: Option<PathBuf>,
    /// A linker is not told of `-mno-global-merge`, so it merges no more variables unless it is asked.
    #[arg(long, env = "CONSTHOIST_MERGE", value_parser = FalseyValueParser::new())]
    merge: bool,
}

/// Runs `consthoist-ld` with the arguments of this process.
pub fn main() -> ExitCode {
    let Settings { launch, linker, merge } = Settings::parse_from(["consthoist-ld"]);
    let args: Vec<OsString> = env::args_os().skip(1).collect();
    let (_, args) = split_flavor(&args);
    let line = Line::new(args);
    let bitcode = line.first_bitcode();
    let linker =
        match linker.map_or_else(|| find_linker(bitcode.as_deref().unwrap_or_default()), Ok) {
            Ok(linker) => linker,
            Err(error) => return launch::not_started(&error),
        };
    let original = || {
        let mut command = Command::new(&linker);
        // Under a name without `ld.lld` in it, LLD has to be told which linker to be.
        if linker.file_stem().is_some_and(|name| name == "rust-lld" || name == "lld") {
            command.args(["-flavor", "gnu"]);
        }
        command.args(args);
        command
    };
    let first_object = line.inputs().into_iter().find(|it| it.kind == Kind::Object);
    let is_of_interest = bitcode.is_some()
        || launch.has_log()
        || first_object.is_none_or(|it| contents::is_for_arm(&it.path));
    let Some(scratch) = is_of_interest.then(|| launch.excuse(process::scratch())).flatten() else {
        return launch::pass_through(&mut original());
    };
    let context = link::Context { launch: &launch, may_merge: &|| merge, scratch: scratch.path() };
    launch.run(
        || launch::attempt(&mut original()),
        |stdout| Link::new(&original()).improve(&context, stdout),
    )
}

/// The linker that is likeliest to read `bitcode`, which may be empty.
fn find_linker(bitcode: &[u8]) -> Result<PathBuf> {
    // rustc puts its own linker on the PATH of the programs that it runs.
    let for_rust = || {
        which::which("rust-lld")
            .ok()
            .or_else(|| bitcode.contains_str("rustc version").then(rustup_linker)?)
    };
    let this = env::current_exe().map(|path| llvm::real_path(&path)).ok();
    let is_another = |linker: &PathBuf| Some(llvm::real_path(linker)) != this;
    let for_clang =
        || llvm::installed("ld.lld", llvm::clang_version(bitcode)).into_iter().find(is_another);
    for_rust().or_else(for_clang).or_else(rustup_linker).context(NONE_FOUND)
}

fn rustup_linker() -> Option<PathBuf> {
    let answer = process::succeed(Command::new("rustc").args(["--print", "target-libdir"])).ok()?;
    let libraries: &Path = answer.stdout.trim_ascii_end().to_path().ok()?;
    which::which(libraries.with_file_name("bin").join("rust-lld")).ok()
}
