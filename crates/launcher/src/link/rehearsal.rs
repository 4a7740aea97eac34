//! The user's link once more, with its symbols, and with the linker's record of how it went.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context as _, Result, ensure};
use bstr::ByteSlice;
use consthoist_objects::{Frames, MeasuredObject, loads_the_same};

use super::arguments::joined;
use super::linker::{self, Family, Image};
use super::loaded::{self, Archives, LoadedObject};
use super::reports::Purpose;
use super::{Context, Link, gcc_lto, reports};

/// Only verifies a module. It leaves that as it is, and the level of code generation as the user set it.
pub(super) const NO_OPTIMIZING: &str = "--lto-newpm-passes=verify";

const OBJECT: &str = "object";
/// The first version of ld.lld that saves only the files that it is asked for, and can keep the order of
/// uses in them.
const SAVES_SELECTIVELY: u32 = 22;

/// What a link makes of its bitcode.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bitcode {
    None,
    /// An object for each module.
    Thin,
    /// One module.
    Full,
}

pub(super) struct Rehearsal {
    pub(super) image: Rc<Image>,
    /// With those that GCC's LTO has made.
    pub(super) objects: Vec<LoadedObject>,
    pub(super) archives: Archives,
    /// What ld.lld has made of bitcode, and linked after all other objects.
    pub(super) generated: Vec<Vec<u8>>,
    /// The names of the files that `--save-temps` leaves start with this.
    stem: PathBuf,
}

impl Rehearsal {
    /// Fails unless that gives what the user's own run has written.
    pub(super) fn run(
        link: &Link,
        family: Family,
        bitcode: Bitcode,
        context: &Context<'_>,
    ) -> Result<Rehearsal> {
        let (line, folder) = (&link.line, tempfile::tempdir_in(context.scratch)?);
        let mut words = own_words(link);
        words.push(reports::map(folder.path()));
        match family {
            Family::Lld(version) => words.extend(recording(version, bitcode, folder.path())),
            // Given twice, it also lists the members of archives.
            Family::Gnu => words.extend(["-t".into(), "-t".into()]),
        }
        if let Some(host) = &context.launch.settings.lto_wrapper_host {
            gcc_lto::record(host, &link.linker, line, folder.path())?;
        }
        let image = link.linker.link(line, words, folder)?;
        ensure!(
            loads_the_same(&image.bytes, &fs::read(&line.output)?)?,
            "the link gives another image when it is repeated"
        );

        let folder = image.folder.path();
        let extractions = fs::read(folder.join("extractions")).unwrap_or_default();
        let (mut objects, archives) = loaded::read(line, family, &image.stdout, &extractions)?;
        for (path, content) in gcc_lto::recorded(folder)? {
            // With `-save-temps` it is still there, and so was read for the trace.
            objects.retain(|it| it.path != path);
            objects.push(LoadedObject::generated(path, content.into()));
        }
        let names =
            (0..).map(|task| if task == 0 { OBJECT.to_owned() } else { format!("{OBJECT}{task}") });
        let generated = names.map_while(|name| fs::read(folder.join(name)).ok());
        let generated = generated.filter(|object| !object.is_empty()).collect();
        Ok(Rehearsal {
            objects,
            archives,
            generated,
            stem: linker::output_in(folder, line),
            image: image.into(),
        })
    }

    /// The whole program as it was just before code generation. `None` if the linker took no bitcode.
    pub(super) fn module(&self) -> Option<PathBuf> {
        Some(self.saved(".0.5.precodegen.bc")).filter(|file| file.exists())
    }

    /// The record of which definitions prevailed, if there is one.
    pub(super) fn resolutions(&self) -> Vec<u8> {
        fs::read(self.saved(".resolution.txt")).unwrap_or_default()
    }

    fn saved(&self, suffix: &str) -> PathBuf {
        [self.stem.as_os_str(), suffix.as_ref()].into_iter().collect::<OsString>().into()
    }
}

/// The options that make ld.lld list what it loads, and leave in `folder` what it makes of bitcode.
fn recording(version: u32, bitcode: Bitcode, folder: &Path) -> Vec<OsString> {
    let mut words = vec![
        "--trace".into(),
        "--no-demangle".into(),
        joined("--why-extract=", folder.join("extractions")),
    ];
    let saving: &[&str] = match (bitcode, version >= SAVES_SELECTIVELY) {
        // The back end breaks ties by the order of uses.
        (Bitcode::Full, true) => &[
            "--save-temps=precodegen",
            "--save-temps=resolution",
            "-mllvm",
            "-preserve-bc-uselistorder",
        ],
        (Bitcode::Full, false) => &["--save-temps"],
        (Bitcode::Thin, true) => &["--save-temps=resolution"],
        // It would write beside each thin module.
        (Bitcode::Thin, false) | (Bitcode::None, _) => &[],
    };
    words.extend(saving.iter().map(OsString::from));
    match bitcode {
        Bitcode::None => {}
        Bitcode::Thin => words.push(joined("--lto-obj-path=", folder.join(OBJECT))),
        Bitcode::Full => words.extend(leaving_object(folder)),
    }
    words
}

/// The user's arguments, without those that write or print.
pub(super) fn own_words(link: &Link) -> Vec<OsString> {
    let arguments =
        link.line.arguments.iter().map(|(it, _)| it).filter(|it| Purpose::Inspect.needs(it));
    arguments.flat_map(|it| it.words.clone()).collect()
}

impl Bitcode {
    /// Asks the linker for a list of the thin modules, and to stop before it optimizes anything.
    pub(super) fn of(link: &Link, scratch: &Path) -> Result<Bitcode> {
        if !link.has_bitcode() {
            return Ok(Bitcode::None);
        }
        let folder = tempfile::tempdir_in(scratch)?;
        let (folder, list) = (folder.path(), folder.path().join("thin"));
        // The linker leaves an index for each module, at the module's own path from here, which may start with `..`.
        let deep = folder.join(["up"; 32].join("/") + "/");
        let mut words = own_words(link);
        words.extend([
            joined("--thinlto-index-only=", &list),
            joined("--thinlto-prefix-replace=;", &deep),
        ]);
        words.extend(["--plugin-opt=emit-llvm", NO_OPTIMIZING].map(OsString::from));
        link.linker.run(&link.line, words, folder)?;
        Ok(if fs::metadata(list).is_ok_and(|list| list.len() > 0) {
            Bitcode::Thin
        } else {
            Bitcode::Full
        })
    }
}

/// The options that make LTO leave its object in `folder`, with a remark on each function's frame.
pub(super) fn leaving_object(folder: &Path) -> [OsString; 5] {
    [
        joined("--lto-obj-path=", folder.join(OBJECT)),
        "--opt-remarks-filename".into(),
        folder.join("remarks").into(),
        "--opt-remarks-passes".into(),
        "prologepilog".into(),
    ]
}

/// What those options have left.
pub(super) fn generated(folder: &Path) -> Result<MeasuredObject> {
    let read = |name| fs::read(folder.join(name)).context("the linker has generated no code");
    Ok(MeasuredObject::read(read(OBJECT)?)?.with_frames(&frames(&read("remarks")?)))
}

/// Each remark has a line `Function: NAME`, and a later one `- NumStackBytes: 'BYTES'`.
fn frames(remarks: &[u8]) -> Frames {
    fn field<'a>(remark: &'a [u8], key: &str) -> Option<&'a [u8]> {
        Some(remark.split_once_str(key)?.1.lines().next()?.trim_with(|it| " '\"".contains(it)))
    }
    let frame = |remark| {
        let bytes = field(remark, "NumStackBytes:")?.to_str().ok()?.parse().ok()?;
        Some((field(remark, "\nFunction:")?.into(), bytes))
    };
    remarks.split_str("\n--- ").filter_map(frame).collect()
}
