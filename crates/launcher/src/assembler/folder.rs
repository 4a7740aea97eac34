//! The folders that lead GCC to the stand-in, one for each GCC for Arm.
//!
//! ```text
//! ~/.cache/consthoist/assemblers/KEY/     an entry of COMPILER_PATH
//!   arm-none-eabi/12.2.1/as               a link to our program
//!   driver                                the path of the GCC
//!   real                                  the path of its own assembler
//! ```
//!
//! No other compiler looks in the folder of that target and version. The folders are not temporary,
//! because ccache hashes `COMPILER_PATH`, and a build may keep what `-print-prog-name=as` says.

use std::env::consts::EXE_SUFFIX;
use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use bstr::ByteSlice;

use crate::files;
use crate::program::Name;

/// Where the folders are, within the user's cache.
const PARENT: &str = "consthoist/assemblers";
const DRIVER: &str = "driver";
const REAL: &str = "real";

/// The `compiler_path` with a stand-in for the assembler of each of the `compilers` that is a GCC
/// for Arm. The stand-ins are links to `host`, and come last, so that an assembler of the user's
/// wins. A GCC gets none if the user's cache folder cannot be written.
pub fn with_stand_ins(
    compiler_path: Option<&OsStr>,
    compilers: impl IntoIterator<Item = PathBuf>,
    host: &Path,
) -> Option<OsString> {
    let mut entries = entries(compiler_path);
    let drivers = compilers.into_iter().filter_map(|it| arm_driver(&it));
    for Folder(folder) in drivers.filter_map(|it| Folder::of(&it, host)) {
        if !entries.contains(&folder) {
            entries.push(folder);
        }
    }
    joined(&entries)
}

/// The `compiler_path` without what [`with_stand_ins`] has added. `None` if nothing is left.
pub fn without_stand_ins(compiler_path: Option<&OsStr>) -> Option<OsString> {
    let mut entries = entries(compiler_path);
    entries.retain(|it| Folder::around(it).is_none());
    joined(&entries)
}

fn entries(list: Option<&OsStr>) -> Vec<PathBuf> {
    list.into_iter().flat_map(env::split_paths).collect()
}

/// An empty variable would mean the current folder.
fn joined(entries: &[PathBuf]) -> Option<OsString> {
    env::join_paths(entries).ok().filter(|_| !entries.is_empty())
}

/// The file of the GCC for Arm that `compiler` runs. A link to ccache is passed over.
fn arm_driver(compiler: &Path) -> Option<PathBuf> {
    let is_for_arm = |it: &Path| Name::of(it).is_gcc_for_arm();
    let found = which::which_all(Some(compiler).filter(|it| is_for_arm(it))?).ok()?;
    let by_name = compiler.file_name().into_iter().flat_map(which::which_all).flatten();
    found.chain(by_name).flat_map(dunce::canonicalize).find(|it| is_for_arm(it))
}

pub(super) struct Folder(PathBuf);

impl Folder {
    /// The folder that holds the stand-in `program`, if it is one.
    pub(super) fn holding(program: &Path) -> Option<Folder> {
        Folder::around(program).filter(|_| Name::of(program).is("as"))
    }

    fn around(path: &Path) -> Option<Folder> {
        let is_ours = |it: &&Path| it.parent().is_some_and(|parent| parent.ends_with(PARENT));
        path.ancestors().take(4).find(is_ours).map(|it| Folder(it.to_owned()))
    }

    /// The folder for the GCC `driver`, which is made on first use.
    fn of(driver: &Path, host: &Path) -> Option<Folder> {
        let mut key = DefaultHasher::new();
        (driver, driver.metadata().ok()?.modified().ok()?).hash(&mut key);
        (host, host.metadata().ok()?.len(), env!("CARGO_PKG_VERSION")).hash(&mut key);
        env::var_os("GCC_EXEC_PREFIX").hash(&mut key);
        let folder = Folder(cache()?.join(PARENT).join(format!("{:016x}", key.finish())));
        env::join_paths([&folder.0]).ok()?;
        if !folder.is_usable() {
            folder.create(driver, host);
        }
        folder.is_usable().then_some(folder)
    }

    fn is_usable(&self) -> bool {
        self.read(REAL).is_ok_and(|it| it.is_file())
    }

    /// Fills the folder under another name first, since parallel jobs may make and use it at once.
    fn create(&self, driver: &Path, host: &Path) -> Option<()> {
        let parent = self.0.parent()?;
        fs::create_dir_all(parent).ok()?;
        let draft = tempfile::tempdir_in(parent).ok()?;
        let draft = draft.path();
        let real = assembler_of(driver, None).ok().filter(|it| it.is_absolute())?;
        for (name, path) in [(DRIVER, driver), (REAL, &real)] {
            fs::write(draft.join(name), path.as_os_str().as_encoded_bytes()).ok()?;
        }
        let [target, version] = ["-dumpmachine", "-dumpversion"].map(|it| ask(driver, it, None));
        let searched = draft.join(target.ok()?).join(version.ok()?);
        fs::create_dir_all(&searched).ok()?;
        files::link_program(host, &searched.join(format!("as{EXE_SUFFIX}"))).ok()?;
        fs::rename(draft, &self.0).ok()
    }

    /// The assembler that `gcc` would have run. Another installation of the same version finds
    /// this folder too, and has to be asked.
    pub(super) fn real_assembler(&self, gcc: Option<&Path>) -> io::Result<PathBuf> {
        let is_known = |gcc: &Path| {
            let file = dunce::canonicalize(which::which(gcc).ok()?).ok()?;
            Some(file.parent() == self.read(DRIVER).ok()?.parent())
        };
        match gcc {
            Some(gcc) if is_known(gcc) == Some(false) => {
                assembler_of(gcc, without_stand_ins(env::var_os("COMPILER_PATH").as_deref()))
            }
            _ => self.read(REAL),
        }
    }

    fn read(&self, name: &str) -> io::Result<PathBuf> {
        Ok(fs::read(self.0.join(name))?.to_path_lossy().into_owned())
    }
}

/// The user's folder for caches.
fn cache() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let in_home = || Some(variable("HOME")?.join(".cache"));
    variable("XDG_CACHE_HOME").or_else(|| variable("LOCALAPPDATA")).or_else(in_home)
}

fn assembler_of(gcc: &Path, compiler_path: Option<OsString>) -> io::Result<PathBuf> {
    ask(gcc, "-print-prog-name=as", compiler_path)
}

/// The name that `gcc` prints for `flag`.
fn ask(gcc: &Path, flag: &str, compiler_path: Option<OsString>) -> io::Result<PathBuf> {
    let mut command = Command::new(gcc);
    command.env_remove("COMPILER_PATH").envs(compiler_path.map(|it| ("COMPILER_PATH", it)));
    let answer = command.arg(flag).stdin(Stdio::null()).output()?;
    match answer.stdout.trim_ascii_end() {
        name if answer.status.success() && !name.is_empty() => Ok(name.to_path_lossy().into()),
        _ => Err(io::Error::other(format!("GCC has no answer to {flag}"))),
    }
}
