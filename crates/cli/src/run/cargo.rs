//! Catches the link of a Cargo build, by wrapping rustc.
//!
//! Cargo's own setting for the linker is part of each fingerprint, so it would rebuild every
//! dependency, and it would replace the project's linker. The wrapper is in no fingerprint, and
//! sees which linker the project has chosen.

use std::env::consts::EXE_SUFFIX;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use super::environment::Environment;
use super::folder::{RunFolder, Shelf};
use super::role::{Role, tool_name};

/// The name of the stand-in that wraps rustc.
pub(super) const WRAPPER: &str = "consthoist-rustc";
/// The variable that tells the stand-in for rustc's linker which one it stands for.
pub(super) const REAL_LINKER: &str = "CONSTHOIST_RUN_LINKER";
const RUSTC_WRAPPER: &str = "RUSTC_WRAPPER";
/// What [`RUSTC_WRAPPER`] was before us, if it was set.
const USERS_WRAPPER: &str = "CONSTHOIST_RUN_RUSTC_WRAPPER";
/// The folder that Cargo was started in, which decides what configuration it reads.
const CARGO_FOLDER: &str = "CONSTHOIST_RUN_CARGO_FOLDER";

pub(super) fn wrap_rustc(folder: &RunFolder, environment: &mut Environment) {
    unwrap_rustc(environment);
    environment.replace(USERS_WRAPPER, environment.get(RUSTC_WRAPPER));
    environment.replace(CARGO_FOLDER, env::current_dir().ok().map(Into::into));
    environment
        .set(RUSTC_WRAPPER, folder.shelf(Shelf::Rust).join(format!("{WRAPPER}{EXE_SUFFIX}")));
}

pub(super) fn unwrap_rustc(environment: &mut Environment) {
    if environment.get(RUSTC_WRAPPER).is_some_and(|it| RunFolder::holding(it.as_ref()).is_some()) {
        environment.replace(RUSTC_WRAPPER, environment.get(USERS_WRAPPER));
    }
}

/// The command that the wrapper runs for its `words`, which are rustc and its arguments.
pub(super) fn rustc_command(folder: &RunFolder, words: &[OsString]) -> Result<Command> {
    let rustc = Rustc::new(words);
    // Most calls make a library or a build script, and need nothing of us.
    let mut environment = Environment::without_stand_ins();
    let mut more = Vec::new();
    if rustc.links_program() {
        environment = Environment::default();
        if matches!(rustc.codegen_option("opt-level"), Some("s" | "z")) {
            environment.set("CONSTHOIST_FOR_SIZE", "1");
        }
        if let Some(linker) = rustc.direct_linker() {
            // rustc tells by the name what kind of linker it is, so the stand-in has the same.
            let name = format!("{}{EXE_SUFFIX}", tool_name(linker).unwrap_or_default());
            let stand_in = folder
                .install(Shelf::Rust, name.as_ref())
                .context("cannot make a stand-in for the linker")?;
            more.push([OsStr::new("-Clinker="), stand_in.as_ref()].into_iter().collect());
            environment.set(REAL_LINKER, linker);
        }
    }
    let mut words = users_wrapper().into_iter().chain(words.iter().cloned()).chain(more);
    let mut command = environment.command(words.next().context("there is no rustc to run")?);
    command.args(words);
    Ok(command)
}

/// The wrapper that Cargo would have run without us.
fn users_wrapper() -> Option<OsString> {
    let configured = || {
        let start = PathBuf::from(env::var_os(CARGO_FOLDER)?);
        let home = env::var_os("CARGO_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(env::home_dir()?.join(".cargo")));
        start
            .ancestors()
            .map(|it| it.join(".cargo"))
            .chain(home)
            .find_map(|it| configured_wrapper(&it))
    };
    let wrapper = env::var_os(USERS_WRAPPER).or_else(|| env::var_os("CARGO_BUILD_RUSTC_WRAPPER"));
    let from_start = |it| relative_to(env::var_os(CARGO_FOLDER).unwrap_or_default().as_ref(), it);
    wrapper.map(from_start).or_else(configured).filter(|it| !it.is_empty())
}

/// The `build.rustc-wrapper` of the configuration in a `.cargo` folder.
fn configured_wrapper(folder: &Path) -> Option<OsString> {
    let text = ["config", "config.toml"]
        .iter()
        .find_map(|name| fs::read_to_string(folder.join(name)).ok())?;
    let table: toml::Table = text.parse().ok()?;
    let wrapper = table.get("build")?.get("rustc-wrapper")?.as_str()?;
    Some(relative_to(folder.parent()?, wrapper.into()))
}

/// Cargo takes a bare name from the `PATH`, and any other relative path from the `base` of the setting.
fn relative_to(base: &Path, program: OsString) -> OsString {
    match Path::new(&program).components().count() > 1 {
        true => base.join(program).into(),
        false => program,
    }
}

/// The arguments of rustc.
struct Rustc(Vec<String>);

impl Rustc {
    /// Cargo moves a long line into an `@FILE`, which has one argument on each line.
    fn new(words: &[OsString]) -> Rustc {
        let expand = |word: &OsString| {
            let word = word.to_string_lossy();
            match word.strip_prefix('@').and_then(|file| fs::read_to_string(file).ok()) {
                Some(text) => text.lines().map(str::to_owned).collect(),
                None => vec![word.into_owned()],
            }
        };
        Rustc(words.iter().flat_map(expand).collect())
    }

    /// The values of `option`, in each of its forms: `-Cx`, `-C x`, `--target=x` and `--target x`.
    fn values<'a>(&'a self, option: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
        self.0.iter().enumerate().filter_map(move |(at, word)| {
            let value = match word.strip_prefix(option)? {
                "" => self.0.get(at + 1)?,
                rest if option.starts_with("--") => rest.strip_prefix('=')?,
                rest => rest,
            };
            Some((at, value))
        })
    }

    fn value<'a>(&'a self, option: &'a str) -> Option<&'a str> {
        self.values(option).last().map(|(_, value)| value)
    }

    fn codegen_option(&self, name: &str) -> Option<&str> {
        let options = self.values("-C").chain(self.values("--codegen"));
        let values =
            options.filter_map(|(at, it)| Some((at, it.strip_prefix(name)?.strip_prefix('=')?)));
        values.max().map(|(_, value)| value)
    }

    fn links_program(&self) -> bool {
        let is_program = self.values("--crate-type").any(|(_, it)| matches!(it, "bin" | "cdylib"))
            || self.0.iter().any(|it| it == "--test" || it == "test");
        is_program
            && self.value("--emit").is_some_and(|it| it.contains("link"))
            && self.value("--crate-name").is_some_and(|it| !it.starts_with("build_script_"))
    }

    /// The linker of a program for bare metal, unless that is a C compiler, whose link is caught
    /// as in any other build, or is `consthoist-ld`.
    fn direct_linker(&self) -> Option<&Path> {
        let target = tool_name(self.value("--target")?.as_ref())?;
        let uses_lld = ["thumb", "arm", "aarch64", "riscv"].iter().any(|it| target.starts_with(it));
        let is_bare = target.contains("-none") || target.ends_with(".json");
        let default = (uses_lld && target.contains("-none")).then_some("rust-lld");
        let linker = Path::new(self.codegen_option("linker").or(default).filter(|_| is_bare)?);
        let name = tool_name(linker)?;
        let is_compiler = ["cc", "g++", "c++"].iter().any(|end| name.ends_with(end))
            || Role::on_path(linker) == Some(Role::Clang);
        (!is_compiler && name != "consthoist-ld").then_some(linker)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rustc(line: &str) -> Rustc {
        Rustc::new(&line.split(' ').map(Into::into).collect::<Vec<_>>())
    }

    #[test]
    fn only_a_linker_that_rustc_runs_itself_for_bare_metal_gets_a_stand_in() {
        for (line, linker) in [
            ("--target thumbv6m-none-eabi", Some("rust-lld")),
            ("--target=riscv32imac-unknown-none-elf", Some("rust-lld")),
            (
                "--target thumbv6m-none-eabi -C linker=ld --codegen linker=x -Clinker=flip-link",
                Some("flip-link"),
            ),
            (
                "--target boards/mine.json -C linker-plugin-lto -C linker=/a/ld.lld",
                Some("/a/ld.lld"),
            ),
            ("--target thumbv6m-none-eabi -C linker=arm-none-eabi-gcc", None),
            ("--target thumbv6m-none-eabi -C linker=/bin/consthoist-ld", None),
            ("--target xtensa-esp32-none-elf", None),
            ("--target armv7-unknown-linux-gnueabihf", None),
            ("-C linker=ld.lld", None),
        ] {
            assert_eq!(rustc(line).direct_linker(), linker.map(Path::new), "{line}");
        }
    }

    #[test]
    fn libraries_build_scripts_and_checks_link_no_program() {
        for (line, links) in [
            ("app --crate-type bin --emit=dep-info,link", true),
            ("app --test --emit=dep-info,link", true),
            ("app --crate-type bin --emit=dep-info,metadata", false),
            ("app --crate-type lib --emit=dep-info,metadata,link", false),
            ("build_script_build --crate-type bin --emit=dep-info,link", false),
        ] {
            assert_eq!(rustc(&format!("--crate-name {line}")).links_program(), links, "{line}");
        }
    }
}
