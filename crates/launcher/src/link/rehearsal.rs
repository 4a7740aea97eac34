//! The rehearsal: repeats the user's link in a scratch folder, unstripped and with tracing on.
//!
//! The input is the link line. The output is the plain image with its symbols and map, the objects
//! that the linker loaded and, with LTO, the generated objects, the symbol resolutions and the
//! module just before code generation.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context as _, Result, ensure};
use bstr::ByteSlice;
use consthoist_objects::{Frames, MeasuredObject, loads_the_same};
use filebuffer::FileBuffer;

use super::arguments::joined;
use super::linker::{self, Family, Image};
use super::loaded::{self, Archives, LoadedObject};
use super::reports::Purpose;
use super::{Context, Link, gcc_lto, reports};

/// Replaces LTO's optimization pipeline by the verifier. The module stays unchanged, and the code
/// generator keeps the user's optimization level.
pub(super) const NO_OPTIMIZING: &str = "--lto-newpm-passes=verify";

const OBJECT: &str = "object";
/// The first version of ld.lld in which we can both limit `--save-temps` to the files that we need,
/// and preserve use-list order in them.
const FIRST_LLD_WITH_SELECTIVE_SAVE: u32 = 22;

/// Which kind of LTO a link does with LLVM bitcode.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LtoKind {
    None,
    /// ThinLTO, which generates an object for each module.
    Thin,
    /// Full LTO, which merges all bitcode into one module.
    Full,
}

pub(super) struct Rehearsal {
    pub(super) image: Rc<Image>,
    /// The native objects in load order, followed by any that GCC's LTO generated.
    pub(super) objects: Vec<LoadedObject>,
    pub(super) archives: Archives,
    /// The objects that ld.lld's LTO generated, which it links after all others.
    pub(super) generated: Vec<Vec<u8>>,
    /// The common prefix of the paths of the files that `--save-temps` leaves.
    stem: PathBuf,
}

impl Rehearsal {
    /// Repeats the link. Fails unless the image loads the same bytes as the user's output.
    pub(super) fn run(
        link: &Link,
        family: Family,
        lto: LtoKind,
        context: &Context<'_>,
    ) -> Result<Rehearsal> {
        let (line, folder) = (&link.line, tempfile::tempdir_in(context.scratch)?);
        let mut words = user_arguments(link);
        words.push(reports::map(folder.path()));
        match family {
            Family::Lld(version) => words.extend(recording_options(version, lto, folder.path())),
            // Given twice, `-t` also lists the members of archives.
            Family::Gnu => words.extend(["-t".into(), "-t".into()]),
        }
        if let Some(host) = &context.launch.settings.lto_wrapper_host {
            gcc_lto::rehearse(host, &link.linker, line, context.scratch, folder.path())?;
        }
        let image = link.linker.link(line, words, folder)?;
        ensure!(
            loads_the_same(&image.bytes, &FileBuffer::open(&link.image)?)?,
            "the link gives another image when it is repeated"
        );

        let folder = image.folder.path();
        let extractions = fs::read(folder.join("extractions")).unwrap_or_default();
        let (mut objects, archives) = loaded::read(line, family, &image.stdout, &extractions)?;
        for (path, content) in gcc_lto::recorded(folder)? {
            // If the linker has not deleted the file, the trace has already added it.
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

    /// ld.lld's record of how the symbols of the bitcode were resolved. Empty if none was saved.
    pub(super) fn resolutions(&self) -> Vec<u8> {
        fs::read(self.saved(".resolution.txt")).unwrap_or_default()
    }

    fn saved(&self, suffix: &str) -> PathBuf {
        [self.stem.as_os_str(), suffix.as_ref()].into_iter().collect::<OsString>().into()
    }
}

/// The options that make ld.lld list what it loads, and save LTO's intermediate files in `folder`.
fn recording_options(version: u32, lto: LtoKind, folder: &Path) -> Vec<OsString> {
    let mut words = vec![
        "--trace".into(),
        "--no-demangle".into(),
        joined("--why-extract=", folder.join("extractions")),
    ];
    let saving: &[&str] = match (lto, version >= FIRST_LLD_WITH_SELECTIVE_SAVE) {
        // The back end breaks ties by use-list order, so the saved module has to preserve it.
        (LtoKind::Full, true) => &[
            "--save-temps=precodegen",
            "--save-temps=resolution",
            "-mllvm",
            "-preserve-bc-uselistorder",
        ],
        (LtoKind::Full, false) => &["--save-temps"],
        (LtoKind::Thin, true) => &["--save-temps=resolution"],
        // A bare `--save-temps` would write files beside each of the user's ThinLTO modules.
        (LtoKind::Thin, false) | (LtoKind::None, _) => &[],
    };
    words.extend(saving.iter().map(OsString::from));
    match lto {
        LtoKind::None => {}
        LtoKind::Thin => words.push(joined("--lto-obj-path=", folder.join(OBJECT))),
        LtoKind::Full => words.extend(save_object_options(folder)),
    }
    words
}

/// The user's arguments, without those that name outputs, strip symbols or ask for reports.
pub(super) fn user_arguments(link: &Link) -> Vec<OsString> {
    let arguments =
        link.line.arguments.iter().map(|(it, _)| it).filter(|it| Purpose::Inspect.needs(it));
    arguments.flat_map(|it| it.words.clone()).collect()
}

impl LtoKind {
    /// Tells ThinLTO from full LTO, by having the linker list the ThinLTO modules and stop before
    /// it optimizes anything.
    pub(super) fn of(link: &Link, scratch: &Path) -> Result<LtoKind> {
        if !link.has_bitcode() {
            return Ok(LtoKind::None);
        }
        let folder = tempfile::tempdir_in(scratch)?;
        let (folder, list) = (folder.path(), folder.path().join("thin"));
        // The linker writes an index for each module at this prefix plus the module's path. That
        // path may start with `..`, so the prefix is deep enough to stay inside `folder`.
        let deep = folder.join(["up"; 32].join("/") + "/");
        let mut words = user_arguments(link);
        words.extend([
            joined("--thinlto-index-only=", &list),
            joined("--thinlto-prefix-replace=;", &deep),
        ]);
        words.extend(["--plugin-opt=emit-llvm", NO_OPTIMIZING].map(OsString::from));
        link.linker.run(&link.line, words, folder)?;
        Ok(if fs::metadata(list).is_ok_and(|list| list.len() > 0) {
            LtoKind::Thin
        } else {
            LtoKind::Full
        })
    }
}

/// The options that make LTO save its object in `folder`, along with optimization remarks that give
/// each function's frame size.
pub(super) fn save_object_options(folder: &Path) -> [OsString; 5] {
    [
        joined("--lto-obj-path=", folder.join(OBJECT)),
        "--opt-remarks-filename".into(),
        folder.join("remarks").into(),
        "--opt-remarks-passes".into(),
        "prologepilog".into(),
    ]
}

/// Reads the object and the frame sizes that [`save_object_options`] left in `folder`.
pub(super) fn read_generated(folder: &Path) -> Result<MeasuredObject> {
    let read = |name| fs::read(folder.join(name)).context("the linker has generated no code");
    Ok(MeasuredObject::read(read(OBJECT)?)?.with_frames(&frames(&read("remarks")?)))
}

/// Parses frame sizes from optimization remarks. Each remark has a line `Function: NAME`, and a
/// later one `- NumStackBytes: 'BYTES'`.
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
