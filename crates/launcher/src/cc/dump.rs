//! Makes the user's own compile dump its optimized IR, which saves running the front end again.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;

use crate::{llvm, process};

/// The first version of clang that can preserve use-list order in an IR dump.
const FIRST_VERSION: u32 = 22;
/// The last pass before code generation that works on a whole module.
const LAST_PASS: &str = "rel-lookup-table-converter";
/// Prefixes of flags that rule out a dump: they would show our extra flags to the user, or the
/// compile does not go straight from optimized IR to code.
const UNSUPPORTED_FLAGS: [&str; 7] =
    ["-v", "--verbose", "-MJ", "-gen-cdb", "-flto", "-save-temps", "--save-temps"];

/// A folder, and the flags that make a compile write its IR there.
pub(super) struct Dump {
    folder: PathBuf,
    /// The flags as they appear on the `-cc1` command line.
    pub(super) flags: Vec<OsString>,
}

impl Dump {
    /// `None` unless `compiler` is clang itself, at least [`FIRST_VERSION`], and `arguments`
    /// compile an object file. A wrapper may be a cache, which would always miss, since the name of
    /// our temporary folder differs on each run.
    pub(super) fn new(compiler: &OsStr, arguments: &[OsString], scratch: &Path) -> Option<Dump> {
        let is_unsupported = |word: &OsString| {
            let word = word.as_encoded_bytes();
            UNSUPPORTED_FLAGS.iter().any(|start| word.starts_with_str(start))
                || word.contains_str("-print-")
        };
        let is_usual =
            arguments.iter().any(|word| word == "-c") && !arguments.iter().any(is_unsupported);
        (is_usual && version(Path::new(compiler))? >= FIRST_VERSION).then_some(())?;
        let folder = scratch.join("dump");
        let options = [
            format!("-print-after={LAST_PASS}").into(),
            [OsStr::new("-ir-dump-directory="), folder.as_os_str()].into_iter().collect(),
            "-preserve-ll-uselistorder".into(),
        ];
        Some(Dump {
            folder,
            flags: options.into_iter().flat_map(|it| ["-mllvm".into(), it]).collect(),
        })
    }

    /// The dump's flags in the driver's syntax. They are exempt from the warning about unused
    /// arguments, since the driver may have nothing to compile.
    pub(super) fn driver_flags(&self) -> Vec<&OsStr> {
        let passed = self.flags.iter().flat_map(|flag| ["-Xclang".as_ref(), &**flag]);
        let [start, end] =
            ["--start-no-unused-arguments", "--end-no-unused-arguments"].map(OsStr::new);
        [start].into_iter().chain(passed).chain([end]).collect()
    }

    /// Whether `compiler` accepts the flags. A development snapshot of clang may have the right
    /// version number and not yet the flags.
    pub(super) fn is_understood_by(&self, compiler: &OsStr) -> bool {
        let mut probe = Command::new(compiler);
        probe.arg("-cc1").args(&self.flags).args(["-fsyntax-only", "-"]);
        process::filter(&mut probe, b"").is_ok()
    }

    /// The dumped IR, if exactly one module was dumped.
    pub(super) fn read(&self) -> Option<Vec<u8>> {
        let files: Vec<_> = self.folder.read_dir().ok()?.flatten().collect();
        let [file] = &files[..] else { return None };
        fs::read(file.path()).ok()
    }
}

/// The major version of `compiler`, if it is clang. This is read from the name of its resource
/// directory, `lib/clang/VERSION`, since running `clang --version` takes as long as a small
/// compile.
fn version(compiler: &Path) -> Option<u32> {
    let program = llvm::real_path(compiler);
    // A multi-call `llvm` is the tool by whose name it was called.
    let name = if program.file_stem()? == "llvm" { compiler } else { &program }.file_stem()?;
    let is_clang = matches!(name.to_str()?.split('-').next()?, "clang" | "clang++");
    let folders = program.parent()?.with_file_name("lib").join("clang").read_dir().ok()?;
    let versions =
        folders.flatten().map(|it| it.file_name().to_str()?.split('.').next()?.parse().ok());
    versions.min().flatten().filter(|_| is_clang)
}
