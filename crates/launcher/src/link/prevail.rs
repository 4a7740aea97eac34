//! Makes each definition prevail that did so in the user's link.
//!
//! Of several weak definitions or comdat groups, the first counts. Bitcode may have come first, but its
//! code comes last. So the copies of native objects give up what they had lost to bitcode.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::offset_of;

use anyhow::Result;
use bstr::ByteSlice;
use bytes::Bytes;
use object::read::elf::{ElfFile, FileHeader, SectionHeader, Sym};
use object::{Endianness, File, Object, ObjectSymbol, SectionIndex, SymbolIndex, elf};

pub(super) type Names = BTreeSet<Vec<u8>>;

/// Bytes to write, and where.
type Patches = Vec<(usize, Vec<u8>)>;

/// Works out `$answer` from the `$parts` of an object, whose type depends on its width.
macro_rules! of_elf {
    ($object:expr, |$parts:ident| $answer:expr) => {
        match File::parse(&**$object)? {
            File::Elf32(file) => Parts::new(&file).and_then(|$parts| $answer)?,
            File::Elf64(file) => Parts::new(&file).and_then(|$parts| $answer)?,
            _ => Default::default(),
        }
    };
}

/// The symbols whose definition in bitcode prevailed, from the linker's record: the name of each file,
/// followed by lines `-r=FILE,SYMBOL,FLAGS`.
pub(super) fn of_bitcode(resolutions: &[u8]) -> Names {
    let (mut start, mut names) = (Vec::new(), Names::new());
    for line in resolutions.lines() {
        match line
            .strip_prefix(&*start)
            .filter(|_| !start.is_empty())
            .and_then(|it| it.rsplit_once_str(","))
        {
            Some((name, flags)) => names.extend(flags.contains(&b'p').then(|| name.to_vec())),
            None => start = [b"-r=", line, b","].concat(),
        }
    }
    names
}

/// Takes from an `object` its definitions of the `lost` symbols, and their comdat groups. Returns the
/// signatures of its other groups.
pub(super) fn give_up(object: &mut Bytes, lost: &Names) -> Result<Names> {
    let (patches, kept) = of_elf!(object, |parts| parts.give_up(lost));
    apply(patches, object);
    Ok(kept)
}

/// A linker keeps all groups of the `object` that LTO made, even those with a signature that is `taken`.
pub(super) fn keep_groups(object: &mut Bytes, taken: &Names) -> Result<()> {
    let groups = of_elf!(object, |parts| Ok(parts.groups));
    apply(
        groups.iter().filter(|it| taken.contains(&it.signature)).map(Group::dissolve).collect(),
        object,
    );
    Ok(())
}

/// LTO makes a wrapped function weak. Read from an object, it would get the binding of the references to
/// its `__real_` name. So this makes those `references` in an `object` weak too.
pub(super) fn weaken(object: &mut Bytes, references: &Names) -> Result<()> {
    apply(of_elf!(object, |parts| Ok(parts.weaken(references))), object);
    Ok(())
}

/// Gives the symbols of an `object` the visibility that they have in `image`. GCC's IR can say more of
/// that than its code does.
pub(super) fn adopt_visibility(object: &mut Bytes, image: &File<'_>) -> Result<()> {
    let (File::Elf32(file), File::Elf32(image)) = (File::parse(&**object)?, image) else {
        return Ok(());
    };
    let linked = image.symbols().filter(|it| it.is_global());
    let visibilities: BTreeMap<_, _> =
        linked.filter_map(|it| Some((it.name_bytes().ok()?, it.elf_symbol().st_other))).collect();
    let (parts, field) = (Parts::new(&file)?, offset_of!(elf::Sym32<Endianness>, st_other));
    let patches = file.symbols().filter(|it| it.is_global()).filter_map(|it| {
        let visibility = visibilities.get(it.name_bytes().ok()?)?;
        Some((parts.offset(it.elf_symbol()) + field, vec![visibility.0]))
    });
    apply(patches.collect(), object);
    Ok(())
}

fn apply(patches: Patches, object: &mut Bytes) {
    if patches.is_empty() {
        return;
    }
    let mut patched = object.to_vec();
    for (offset, bytes) in patches {
        patched[offset..][..bytes.len()].copy_from_slice(&bytes);
    }
    *object = patched.into();
}

struct Parts<'a, Elf: FileHeader> {
    file: &'a ElfFile<'a, Elf>,
    groups: Vec<Group>,
}

struct Group {
    signature: Vec<u8>,
    members: Vec<SectionIndex>,
    /// Where the word is that makes it a comdat.
    flags: usize,
}

impl Group {
    fn dissolve(&self) -> (usize, Vec<u8>) {
        (self.flags, vec![0; 4])
    }
}

impl<'a, Elf: FileHeader<Endian = Endianness>> Parts<'a, Elf> {
    fn new(file: &'a ElfFile<'a, Elf>) -> Result<Self> {
        let (endian, symbols, mut groups) = (file.endian(), file.elf_symbol_table(), Vec::new());
        for section in file.elf_section_table().iter() {
            if let Some((flags, members)) = section.group(endian, file.data())?
                && flags.contains(elf::GRP_COMDAT)
            {
                let symbol = symbols.symbol(SymbolIndex(section.sh_info(endian) as usize))?;
                groups.push(Group {
                    signature: symbols.symbol_name(endian, symbol)?.to_vec(),
                    members: members
                        .iter()
                        .map(|it| SectionIndex(it.get(endian) as usize))
                        .collect(),
                    flags: section.sh_offset(endian).into() as usize,
                });
            }
        }
        Ok(Parts { file, groups })
    }

    fn give_up(&self, lost: &Names) -> Result<(Patches, Names)> {
        let (endian, symbols) = (self.file.endian(), self.file.elf_symbol_table());
        let mut definitions = Vec::new();
        for (index, symbol) in symbols.enumerate().filter(|(_, it)| !it.is_local()) {
            let is_lost = lost.contains(symbols.symbol_name(endian, symbol)?);
            definitions.extend(
                symbols
                    .symbol_section(endian, symbol, index)?
                    .map(|home| (symbol, home.0, is_lost)),
            );
        }
        let homes: BTreeSet<_> =
            definitions.iter().filter_map(|&(_, home, is_lost)| is_lost.then_some(home)).collect();
        let (gone, kept): (Vec<_>, Vec<_>) = self
            .groups
            .iter()
            .partition(|group| group.members.iter().any(|it| homes.contains(&it.0)));
        let sections: BTreeSet<_> =
            gone.iter().flat_map(|group| &group.members).map(|it| it.0).collect();

        let mut patches: Patches = gone.into_iter().map(Group::dissolve).collect();
        for &section in &sections {
            patches
                .push(self.exclude(self.file.elf_section_table().section(SectionIndex(section))?));
        }
        let undefined =
            definitions.iter().filter(|(_, home, is_lost)| *is_lost || sections.contains(home));
        patches.extend(undefined.map(|(symbol, ..)| self.undefine(symbol)));
        Ok((patches, kept.into_iter().map(|group| group.signature.clone()).collect()))
    }

    fn weaken(&self, references: &Names) -> Patches {
        let (endian, symbols) = (self.file.endian(), self.file.elf_symbol_table());
        let field = match Elf::is_type_64_sized() {
            true => offset_of!(elf::Sym64<Endianness>, st_info),
            false => offset_of!(elf::Sym32<Endianness>, st_info),
        };
        let is_listed = |it: &&Elf::Sym| {
            it.is_undefined(endian)
                && symbols.symbol_name(endian, it).is_ok_and(|name| references.contains(name))
        };
        let weak = |it: &Elf::Sym| elf::STB_WEAK.0 << 4 | it.st_type().0;
        symbols
            .iter()
            .filter(is_listed)
            .map(|it| (self.offset(it) + field, vec![weak(it)]))
            .collect()
    }

    fn exclude(&self, section: &Elf::SectionHeader) -> (usize, Vec<u8>) {
        let flags = (section.sh_flags(self.file.endian()) | elf::SHF_EXCLUDE).0;
        let mut bytes = flags.to_le_bytes()[..size_of::<Elf::Word>()].to_vec();
        if self.file.endian() == Endianness::Big {
            bytes.reverse();
        }
        (self.offset(section) + offset_of!(elf::SectionHeader32<Endianness>, sh_flags), bytes)
    }

    fn undefine(&self, symbol: &Elf::Sym) -> (usize, Vec<u8>) {
        let field = match Elf::is_type_64_sized() {
            true => offset_of!(elf::Sym64<Endianness>, st_shndx),
            false => offset_of!(elf::Sym32<Endianness>, st_shndx),
        };
        (self.offset(symbol) + field, vec![0; 2])
    }

    fn offset<T>(&self, part: &T) -> usize {
        std::ptr::from_ref(part).addr() - self.file.data().as_ptr().addr()
    }
}
