//! GCC's LTO, in which the linker's plugin or collect2 runs a program, lto-wrapper, that compiles the IR
//! and prints the names of the objects.
//!
//! A stand-in takes that program's place. In the rehearsal it runs the real one and keeps the objects.
//! In later links it prints the names of ours. So the linker sees the user's link each time, with the same
//! symbols resolved in the same order, and the IR is not compiled again.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use anyhow::Result;
use bstr::{ByteSlice, ByteVec};

use super::arguments::joined;
use super::line::Line;
use super::linker::Linker;
use crate::process;

/// GCC's own flags, each in single quotes.
const OPTIONS: &str = "COLLECT_GCC_OPTIONS";
const DUMP_FOLDER: &str = "'-dumpdir' '";
/// Tells collect2 the path of lto-wrapper. The plugin gets that as an option.
const WRAPPER: &str = "COLLECT_LTO_WRAPPER";
const PLUGIN_OPTION: &str = "-plugin-opt=";
/// Tells the plugin where to list its inputs. `-save-temps` keeps that file beside the output.
const RESOLUTIONS_OPTION: &str = "-plugin-opt=-fresolution=";

/// In the folder of a link: the stand-in, the path of the real program, and the names of the objects.
const STAND_IN: &str = "consthoist-lto-wrapper";
const REAL: &str = "real-lto-wrapper";
const OBJECTS: &str = "lto-objects";

/// Has the link in `folder` keep the objects that LTO makes. `host` is the program to stand in.
pub(super) fn record(host: &Path, linker: &Linker, line: &Line, folder: &Path) -> Result<()> {
    let of_plugin = line.arguments.iter().flat_map(|(it, _)| &it.words).find_map(wrapper_in);
    let Some(real) =
        of_plugin.map(Vec::from).or(linker.variable(WRAPPER).map(OsString::into_encoded_bytes))
    else {
        return Ok(());
    };
    fs::write(folder.join(REAL), real)?;
    Ok(install(host, folder)?)
}

/// What has been kept: each object with the name under which the linker read it.
pub(super) fn recorded(folder: &Path) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let names = fs::read(folder.join(OBJECTS)).unwrap_or_default();
    let read = |(name, index): (&[u8], usize)| {
        Ok((name.to_path()?.to_owned(), fs::read(kept(folder, index))?))
    };
    names.lines().zip(0..).map(read).collect()
}

/// Has the link in `folder` take these `objects` for what LTO makes.
pub(super) fn replay(host: &Path, objects: &[PathBuf], folder: &Path) -> Result<()> {
    let lines = objects.iter().flat_map(|it| [it.as_os_str().as_encoded_bytes(), b"\n"]);
    fs::write(folder.join(OBJECTS), bstr::concat(lines))?;
    Ok(install(host, folder)?)
}

/// Makes a link use the stand-in if its `folder` has one, and write GCC's temporary files and reports
/// there and not beside the user's output.
pub(super) fn redirect(
    linker: &Linker,
    folder: &Path,
    words: &mut [OsString],
    command: &mut Command,
) {
    let stand_in = stand_in(folder);
    if stand_in.exists() {
        words
            .iter_mut()
            .filter(|it| wrapper_in(it).is_some())
            .for_each(|it| *it = joined(PLUGIN_OPTION, &stand_in));
        command.env(WRAPPER, stand_in);
    }
    words
        .iter_mut()
        .filter(|it| it.as_encoded_bytes().starts_with(RESOLUTIONS_OPTION.as_bytes()))
        .for_each(|it| *it = joined(RESOLUTIONS_OPTION, folder.join("resolutions")));
    command.env("TMPDIR", folder);
    let options = linker.variable(OPTIONS).unwrap_or_default();
    let Some((before, rest)) = options.as_encoded_bytes().split_once_str(DUMP_FOLDER) else {
        return;
    };
    let after = rest.find("' '").map_or(&b"'"[..], |end| &rest[end..]);
    let quoted = folder.as_os_str().as_encoded_bytes().replace("'", r"'\''");
    let options = [before, DUMP_FOLDER.as_bytes(), &quoted, b"/", after].concat();
    command.env(OPTIONS, options.into_os_string().unwrap_or_default());
}

/// If a link has started this process in the place of GCC's lto-wrapper, does that job and returns what to
/// print. The program in [`Settings::lto_wrapper_host`](crate::Settings::lto_wrapper_host) calls this first.
pub fn answer_as_lto_wrapper() -> Option<io::Result<Vec<u8>>> {
    let mut arguments = env::args_os();
    let this = PathBuf::from(arguments.next()?);
    let folder = this.parent().filter(|&folder| this == stand_in(folder))?;
    let Ok(real) = fs::read(folder.join(REAL)) else { return Some(fs::read(folder.join(OBJECTS))) };
    let compile = || {
        let mut command = Command::new(real.to_os_str_lossy());
        let output = process::run(command.args(arguments).stdout(Stdio::piped()))
            .map_err(io::Error::other)?;
        if !output.status.success() {
            return Err(io::Error::other("lto-wrapper has failed"));
        }
        // The linker deletes the objects once it has read them.
        for (name, index) in output.stdout.lines().zip(0..) {
            fs::copy(name.to_path_lossy(), kept(folder, index))?;
        }
        fs::write(folder.join(OBJECTS), &output.stdout).map(|()| output.stdout)
    };
    Some(compile())
}

/// The path in a `word` that tells the plugin where lto-wrapper is.
fn wrapper_in(word: &OsString) -> Option<&[u8]> {
    let path = word.as_encoded_bytes().strip_prefix(PLUGIN_OPTION.as_bytes())?;
    (path.to_path().ok()?.file_stem()? == "lto-wrapper").then_some(path)
}

fn stand_in(folder: &Path) -> PathBuf {
    folder.join(STAND_IN).with_extension(env::consts::EXE_EXTENSION)
}

fn kept(folder: &Path, index: usize) -> PathBuf {
    folder.join(format!("{OBJECTS}.{index}"))
}

fn install(host: &Path, folder: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(host, stand_in(folder));
    #[cfg(not(unix))]
    return fs::copy(host, stand_in(folder)).map(drop);
}
