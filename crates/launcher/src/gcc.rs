//! What a program can learn of the GCC that has run it in the place of its linker.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use bstr::ByteSlice;

/// The first name under which GCC's collect2 looks for the linker.
pub const FIRST_LINKER_NAME: &str = "real-ld";

/// The linker that collect2 would have run, by the same search. `None` if GCC has not run this
/// process, or has no linker.
///
/// `find` gets the name of a variable, `COMPILER_PATH` or `PATH`, and of a program. It returns the
/// first such program in those folders that is not a stand-in of the caller's.
pub fn linker(find: impl Fn(&str, &str) -> Option<PathBuf>) -> Option<PathBuf> {
    env::var_os("COLLECT_GCC")?;
    let options = env::var_os("COLLECT_GCC_OPTIONS").unwrap_or_default();
    let options = options.to_string_lossy();
    let choice = options.rsplit_once("'-fuse-ld=").and_then(|(_, rest)| rest.split('\'').next());
    let name = choice.map_or("ld".to_owned(), |it| format!("ld.{it}"));
    let on_path = || {
        if !ask("-dumpspecs")?.contains("*cross_compile:\n1") {
            return find("PATH", &name);
        }
        // These two link for any processor, so they seldom have a prefix.
        let for_any = || find("PATH", &name).filter(|_| matches!(choice, Some("lld" | "mold")));
        find("PATH", &format!("{}-{name}", ask("-dumpmachine")?)).or_else(for_any)
    };
    let mut names = [FIRST_LINKER_NAME, "collect-ld", &name].into_iter();
    names.find_map(|name| find("COMPILER_PATH", name)).or_else(on_path)
}

/// Whether the GCC is for Arm and was configured `--with-ld`, so that it looks for no linker.
pub fn has_fixed_linker_for_arm() -> bool {
    ask("-v").is_some_and(|text| text.contains("\nTarget: arm") && text.contains(" --with-ld="))
}

/// All that the GCC prints for `flag`.
fn ask(flag: &str) -> Option<String> {
    let mut gcc = Command::new(env::var_os("COLLECT_GCC")?);
    let answer = gcc.arg(flag).env("LC_ALL", "C").stdin(Stdio::null()).output().ok()?;
    let text = [answer.stdout, answer.stderr].concat().replace("\r", "");
    Some(text.trim_ascii_end().to_str_lossy().into_owned())
}
