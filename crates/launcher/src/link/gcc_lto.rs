//! Records and replays the objects of GCC's LTO.
//!
//! The linker plugin or collect2 runs `lto-wrapper`, which compiles the IR and prints the names of
//! the resulting objects. We put a stand-in in its place. The first time, the stand-in runs the
//! real program and saves the objects. That is in the user's link if we run the linker, and else in
//! the rehearsal. In later links it just prints the names of our copies. So the linker sees the
//! user's link each time, with the same symbols resolved in the same order, and the IR is not
//! compiled again.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::{env, fs, io};

use anyhow::Result;
use bstr::{ByteSlice, ByteVec};

use super::arguments::joined;
use super::line::LinkLine;
use super::linker::Linker;
use super::mirror;
use crate::{files, process, temporary};

/// The environment variable in which GCC's driver passes on its flags, each in single quotes.
const OPTIONS: &str = "COLLECT_GCC_OPTIONS";
const DUMP_FOLDER: &str = "'-dumpdir' '";
/// The environment variable that tells collect2 the path of lto-wrapper. The plugin gets the path
/// as an option.
const WRAPPER: &str = "COLLECT_LTO_WRAPPER";
const PLUGIN_OPTION: &str = "-plugin-opt=";
/// Tells the plugin where to list its inputs. `-save-temps` keeps that file beside the output.
const RESOLUTIONS_OPTION: &str = "-plugin-opt=-fresolution=";

/// Files in the scratch folder of one link: the stand-in, a file with the path of the real
/// lto-wrapper (only when recording), and a file with the names of the objects.
const STAND_IN: &str = "consthoist-lto-wrapper";
const REAL: &str = "real-lto-wrapper";
const OBJECTS: &str = "lto-objects";
/// The folder, within our scratch folder, of what is saved from the user's own link.
const USERS_LINK: &str = "users-link";

/// The user's `command` for a linker, changed to save in `scratch` the objects that LTO generates.
/// `None` if it does not load GCC's plugin. `host` is the program that acts as the stand-in.
pub(super) fn recording(host: &Path, command: &Command, scratch: &Path) -> Option<Command> {
    let folder = scratch.join(USERS_LINK);
    let mut words: Vec<_> = command.get_args().map(OsString::from).collect();
    let real = words.iter().find_map(wrapper_in)?;
    fs::create_dir(&folder).ok()?;
    record(host, real, &folder).ok()?;
    name_stand_in(&mut words, &folder);
    let mut recording = Command::new(command.get_program());
    recording.args(words);
    Some(recording)
}

/// Sets up the rehearsal in `folder` to use the objects that the user's link has saved in `scratch`,
/// or else to generate them. Either way, they can then be read by [`recorded`].
pub(super) fn rehearse(
    host: &Path,
    linker: &Linker,
    line: &LinkLine,
    scratch: &Path,
    folder: &Path,
) -> Result<()> {
    // The linker deletes the copies that it is given, so each object is written twice.
    let mut copies = Vec::new();
    for ((path, content), index) in recorded(&scratch.join(USERS_LINK))?.into_iter().zip(0..) {
        copies.push(mirror::write(folder, &path, &content)?);
        fs::write(kept(folder, index), content)?;
    }
    if !copies.is_empty() {
        return replay(host, &copies, folder);
    }
    let of_plugin = line.arguments.iter().flat_map(|(it, _)| &it.words).find_map(wrapper_in);
    let of_collect2 = linker.variable(WRAPPER);
    let real = of_plugin.or(of_collect2.as_deref().map(OsStr::as_encoded_bytes));
    Ok(real.map_or(Ok(()), |real| record(host, real, folder))?)
}

/// Sets up the link in `folder` to run the `real` lto-wrapper, and save its objects.
fn record(host: &Path, real: &[u8], folder: &Path) -> io::Result<()> {
    fs::write(folder.join(REAL), real)?;
    install(host, folder)
}

/// The objects that the link in `folder` saved, each with the path by which the linker read it.
pub(super) fn recorded(folder: &Path) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let names = fs::read(folder.join(OBJECTS)).unwrap_or_default();
    let read = |(name, index): (&[u8], usize)| {
        Ok((name.to_path()?.to_owned(), fs::read(kept(folder, index))?))
    };
    names.lines().zip(0..).map(read).collect()
}

/// Sets up the link in `folder` to use these `objects` instead of running LTO.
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
    if stand_in(folder).exists() {
        name_stand_in(words, folder);
        command.env(WRAPPER, stand_in(folder));
    }
    words
        .iter_mut()
        .filter(|it| it.as_encoded_bytes().starts_with(RESOLUTIONS_OPTION.as_bytes()))
        .for_each(|it| *it = joined(RESOLUTIONS_OPTION, folder.join("resolutions")));
    temporary::redirect(command, folder);
    let options = linker.variable(OPTIONS).unwrap_or_default();
    let Some((before, rest)) = options.as_encoded_bytes().split_once_str(DUMP_FOLDER) else {
        return;
    };
    let after = rest.find("' '").map_or(&b"'"[..], |end| &rest[end..]);
    let quoted = folder.as_os_str().as_encoded_bytes().replace("'", r"'\''");
    let options = [before, DUMP_FOLDER.as_bytes(), &quoted, b"/", after].concat();
    command.env(OPTIONS, options.into_os_string().unwrap_or_default());
}

/// If a link has started this process in the place of GCC's lto-wrapper, does that job and returns
/// what to print and the status to end with. The program in
/// [`Settings::lto_wrapper_host`](crate::Settings::lto_wrapper_host) calls this first.
pub fn answer_as_lto_wrapper() -> Option<io::Result<Output>> {
    let mut arguments = env::args_os();
    let this = PathBuf::from(arguments.next()?);
    let folder = this.parent().filter(|&folder| this == stand_in(folder))?;
    let Ok(real) = fs::read(folder.join(REAL)) else {
        let success = |stdout| Output { status: ExitStatus::default(), stdout, stderr: Vec::new() };
        return Some(fs::read(folder.join(OBJECTS)).map(success));
    };
    let mut command = Command::new(real.to_os_str_lossy());
    let output = process::run(command.args(arguments).stdout(Stdio::piped()));
    // This may be the user's link, which must not fail because the objects cannot be saved.
    if let Some(output) = output.as_ref().ok().filter(|it| it.status.success()) {
        _ = save(&output.stdout, folder);
    }
    Some(output.map_err(io::Error::other))
}

/// Copies the objects with these `names` into `folder`, since the linker deletes them once it has
/// read them.
fn save(names: &[u8], folder: &Path) -> io::Result<()> {
    for (name, index) in names.lines().zip(0..) {
        fs::copy(name.to_path_lossy(), kept(folder, index))?;
    }
    fs::write(folder.join(OBJECTS), names)
}

/// Makes the plugin run the stand-in in `folder`.
fn name_stand_in(words: &mut [OsString], folder: &Path) {
    for word in words.iter_mut().filter(|it| wrapper_in(it).is_some()) {
        *word = joined(PLUGIN_OPTION, stand_in(folder));
    }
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
    files::link_program(host, &stand_in(folder))
}
