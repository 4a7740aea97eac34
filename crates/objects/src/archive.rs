//! Reads selected members of an `ar` archive, and writes an archive of just those members.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use object::read::archive::{ArchiveFile, ArchiveMember};
use object::{ReadCache, ReadRef, archive};
use rustc_hash::FxHashMap;

use crate::FileKind;

/// The members of an archive that matter to one link.
#[derive(Clone, Default)]
pub struct Archive {
    /// In archive order.
    pub members: Vec<Member>,
    /// The archive's symbol table: each name with the index in `members` of the member that defines
    /// it. GNU ld extracts members in this order.
    pub index: Vec<(Vec<u8>, usize)>,
    /// Whether this is a thin archive, which stores only the paths of its members.
    pub is_thin: bool,
}

/// One file of an [`Archive`].
#[derive(Clone)]
pub struct Member {
    /// The member's file name, which need not be unique in the archive.
    pub name: Vec<u8>,
    /// The whole file.
    pub content: Vec<u8>,
}

impl Archive {
    /// Reads the members that `wanted` accepts by name and kind. Of the others, only the first few
    /// bytes are read.
    pub fn read(
        path: &Path,
        mut wanted: impl FnMut(&[u8], FileKind) -> bool,
    ) -> io::Result<Archive> {
        let damaged = |error| io::Error::new(io::ErrorKind::InvalidData, error);
        let opened = ReadCache::new(File::open(path)?);
        let file = ArchiveFile::parse(&opened).map_err(damaged)?;
        let (mut members, mut indices) = (Vec::new(), FxHashMap::default());
        let identity = |member: &ArchiveMember<'_>| (member.name().to_vec(), member.file_range());
        for member in file.members() {
            let member = member.map_err(damaged)?;
            let (name, (offset, size)) = (member.name(), member.file_range());
            let content = if member.is_thin() {
                let own_file = Archive::path_of_thin_member(path, name);
                if !FileKind::of_file(&own_file).is_some_and(|kind| wanted(name, kind)) {
                    continue;
                }
                fs::read(own_file)?
            } else {
                let start = opened.read_bytes_at(offset, size.min(FileKind::BYTES_NEEDED));
                if !start.is_ok_and(|start| wanted(name, FileKind::of(start))) {
                    continue;
                }
                member.data(&opened).map_err(damaged)?.to_vec()
            };
            indices.insert(identity(&member), members.len());
            members.push(Member { name: name.to_vec(), content });
        }

        let mut index = Vec::new();
        let symbols = file.symbols().map_err(damaged)?.filter(|_| !members.is_empty());
        for symbol in symbols.into_iter().flatten() {
            let symbol = symbol.map_err(damaged)?;
            let member = file.member(symbol.offset()).map_err(damaged)?;
            index.extend(indices.get(&identity(&member)).map(|&it| (symbol.name().to_vec(), it)));
        }
        Ok(Archive { members, index, is_thin: file.is_thin() })
    }

    /// The content of the first member of this `kind`. `None` also if the archive cannot be read.
    pub fn first_member(path: &Path, kind: FileKind) -> Option<Vec<u8>> {
        let mut is_found = false;
        let is_first = |_: &[u8], it| it == kind && !std::mem::replace(&mut is_found, true);
        Some(Archive::read(path, is_first).ok()?.members.pop()?.content)
    }

    /// Whether the file at `path` is a thin archive.
    pub fn is_thin_file(path: &Path) -> bool {
        path.is_file()
            && crate::file_kind::start(path).is_some_and(|it| it.starts_with(&archive::THIN_MAGIC))
    }

    /// The file that a member's `name` refers to, in the thin archive at `path`.
    pub fn path_of_thin_member(path: &Path, name: &[u8]) -> PathBuf {
        path.with_file_name("").join(name.to_path_lossy())
    }

    /// Serializes the archive in GNU format, with every member name in the long-name table.
    pub fn to_bytes(&self) -> Vec<u8> {
        const HEADER: usize = size_of::<archive::Header>();
        let stored = |size: usize| HEADER + size.next_multiple_of(2);
        let names = bstr::concat(self.members.iter().flat_map(|it| [&it.name[..], b"/\n"]));
        let symbols = bstr::concat(self.index.iter().flat_map(|(name, _)| [&name[..], b"\0"]));
        let index_size = 4 + 4 * self.index.len() + symbols.len();

        let mut end = archive::MAGIC.len() + stored(index_size) + stored(names.len());
        let mut offsets = Vec::new();
        for member in &self.members {
            offsets.push(end as u32);
            end += stored(if self.is_thin { 0 } else { member.content.len() });
        }
        let mut index = (self.index.len() as u32).to_be_bytes().to_vec();
        let offset = |member: usize| offsets.get(member).copied().unwrap_or_default();
        index.extend(self.index.iter().flat_map(|&(_, member)| offset(member).to_be_bytes()));
        index.extend(symbols);

        let mut bytes = if self.is_thin { archive::THIN_MAGIC } else { archive::MAGIC }.to_vec();
        if self.members.is_empty() {
            return bytes;
        }
        let mut add = |name: &str, size: usize, content: &[u8]| {
            bytes.extend(
                format!("{name:<16}{0:<12}{0:<6}{0:<6}{1:<8}{size:<10}`\n", 0, 644).bytes(),
            );
            bytes.extend(content);
            bytes.resize(bytes.len().next_multiple_of(2), b'\n');
        };
        add("/", index.len(), &index);
        add("//", names.len(), &names);
        let mut name_offset = 0;
        for Member { name, content } in &self.members {
            add(
                &format!("/{name_offset}"),
                content.len(),
                if self.is_thin { &[] } else { content },
            );
            name_offset += name.len() + 2;
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wanted_members_keep_their_order_and_their_part_of_the_index() {
        let member =
            |name: &str, content: &str| Member { name: name.into(), content: content.into() };
        let members = vec![
            member("x.o", "one"),
            member("a rather long name.o", "two"),
            member("x.o", "three"),
        ];
        let index = vec![("c".into(), 2), ("b".into(), 1), ("a".into(), 0)];
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lib.a");
        fs::write(&path, Archive { members, index, is_thin: false }.to_bytes()).unwrap();

        let read = Archive::read(&path, |name, _| name == b"x.o").unwrap();
        assert_eq!(
            read.members.iter().map(|it| &*it.content).collect::<Vec<_>>(),
            [&b"one"[..], b"three"]
        );
        assert_eq!(read.index, [("c".into(), 1), ("a".into(), 0)]);
    }
}
