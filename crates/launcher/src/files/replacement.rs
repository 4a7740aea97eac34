//! Replaces files atomically, so that a failed write leaves the old content intact.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::name;

/// Why a file could not be replaced. The file is unchanged.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}", name(path))]
pub struct WriteError {
    path: PathBuf,
    source: io::Error,
}

/// Calls `content` with a buffered writer on `out`, and flushes it.
pub fn buffered(
    out: impl Write,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    content(&mut out)?;
    out.flush()
}

/// New content for a file, which takes the place of the old all at once or not at all.
pub struct Replacement<'p> {
    path: &'p Path,
    /// The temporary file, and the path to rename it to. `None` for a stream, which is written
    /// directly.
    rename: Option<(TempPath, PathBuf)>,
}

impl<'p> Replacement<'p> {
    /// Writes the `content` to a temporary file beside `path`. If `path` is a device or a pipe, the
    /// content goes there at once.
    pub fn new(
        path: &'p Path,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Replacement<'p>, WriteError> {
        let write = || match Destination::of(path)? {
            Destination::Stream(stream) => buffered(stream, content).map(|()| None),
            Destination::File(file) => Ok(Some((write_beside(&file, content)?, file))),
        };
        Ok(Replacement {
            path,
            rename: write().map_err(|source| WriteError { path: path.to_owned(), source })?,
        })
    }

    /// Puts the new content in the place of the old.
    pub fn commit(self) -> Result<(), WriteError> {
        let Some((temporary, file)) = self.rename else { return Ok(()) };
        temporary
            .persist(file)
            .map_err(|failed| WriteError { path: self.path.to_owned(), source: failed.error })
    }
}

/// Writes a temporary file in the folder of `file`, with the same owner and permissions.
fn write_beside(
    file: &Path,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<TempPath> {
    let old = fs::metadata(file).ok();
    let create = |path: &Path| system::create_like(path, old.as_ref());
    // The temporary name is not derived from `file`, whose name may already have the maximum
    // length.
    let mut new = tempfile::Builder::new().prefix(".consthoist").make_in(folder(file), create)?;
    buffered(new.as_file_mut(), content)?;
    if old.is_some() {
        new.as_file().sync_all()?;
    }
    Ok(new.into_temp_path())
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// What a path leads to.
enum Destination {
    /// A descriptor, device or pipe. Others write to it too, so it must not be replaced.
    Stream(File),
    /// A file, which need not exist yet.
    File(PathBuf),
}

impl Destination {
    /// Follows symbolic links one at a time. Resolving `/dev/stdout` fully would pass over the
    /// descriptor and end at the file behind it.
    fn of(path: &Path) -> io::Result<Destination> {
        if let Some(descriptor) = system::descriptor(path) {
            return descriptor.map(Destination::Stream);
        }
        match (fs::metadata(path), fs::read_link(path)) {
            (Err(error), _) if error.kind() != io::ErrorKind::NotFound => Err(error),
            (_, Ok(next)) => Destination::of(&folder(path).join(next)),
            (Ok(existing), _) if !existing.is_file() => {
                File::options().write(true).open(path).map(Destination::Stream)
            }
            _ => Ok(Destination::File(path.to_owned())),
        }
    }
}

#[cfg(unix)]
mod system {
    use std::os::fd::RawFd;
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};

    use filedescriptor::FileDescriptor;

    use super::*;

    /// Creates a file with the owner and permissions of `old`, as far as the user may.
    pub(super) fn create_like(path: &Path, old: Option<&Metadata>) -> io::Result<File> {
        let Some(old) = old else { return File::create_new(path) };
        let file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
        _ = fchown(&file, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(&file, None, Some(old.gid())));
        _ = file.set_permissions(old.permissions());
        Ok(file)
    }

    /// The descriptor that `path` names, if it is `/dev/fd/N` or `/proc/PID/fd/N`.
    pub(super) fn descriptor(path: &Path) -> Option<io::Result<File>> {
        let number: RawFd = path.file_name()?.to_str()?.parse().ok()?;
        let table = fs::canonicalize(folder(path)).ok()?;
        if table == Path::new("/dev/fd") {
            return Some(duplicate(number));
        }
        let process = table.strip_prefix("/proc").ok().filter(|rest| rest.ends_with("fd"))?;
        Some(match fs::read_link("/proc/self") {
            Ok(ours) if process.starts_with(&ours) => duplicate(number),
            _ => File::options().append(true).open(path),
        })
    }

    /// Duplicates a descriptor, so that the file offset is shared. On Linux, opening its path would
    /// give an independent offset.
    fn duplicate(number: RawFd) -> io::Result<File> {
        let copy = FileDescriptor::dup(&number).and_then(|copy| copy.as_file());
        copy.map_err(|_| io::Error::other(format!("descriptor {number} is not open")))
    }
}

#[cfg(not(unix))]
mod system {
    use super::*;

    pub(super) fn create_like(path: &Path, _: Option<&Metadata>) -> io::Result<File> {
        File::create_new(path)
    }

    pub(super) fn descriptor(_: &Path) -> Option<io::Result<File>> {
        None
    }
}
