//! Tells whether two files hold the same program, byte for byte.

use object::{
    File, FileFlags, Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationFlags,
    RelocationTarget, Section, SectionFlags, elf,
};

use crate::error::Result;
use crate::layout::load_addresses;
use crate::sections::is_loaded;

/// The build ID hashes the whole file, including symbols and debug information, so its bytes are
/// not compared.
const BUILD_ID: &[u8] = b".note.gnu.build-id";

#[derive(PartialEq)]
struct Contents<'data> {
    name: &'data [u8],
    address: u64,
    size: u64,
    align: u64,
    flags: SectionFlags,
    data: &'data [u8],
    relocations: Vec<Relocation<'data>>,
}

#[derive(PartialEq)]
struct Relocation<'data> {
    offset: u64,
    flags: RelocationFlags,
    addend: i64,
    /// The name and address of the target. For a local symbol, the name is that of its section.
    target: Option<(&'data [u8], u64)>,
}

/// Whether two images load the same bytes to the same addresses. Two object files must agree in all
/// sections but DWARF, whose locations depend on an order that textual LLVM IR does not preserve.
pub fn loads_the_same(a: &[u8], b: &[u8]) -> Result<bool> {
    let (a, b) = (File::parse(a)?, File::parse(b)?);
    Ok(header(&a) == header(&b) && contents(&a)? == contents(&b)?)
}

fn header(file: &File<'_>) -> (ObjectKind, FileFlags, u64, Vec<(std::ops::Range<u64>, u64)>) {
    let flags = match file.flags() {
        // The linker copies the OS/ABI field from its first object, and no program can observe it.
        FileFlags::Elf { e_flags, .. } => {
            FileFlags::Elf { os_abi: elf::ELFOSABI_NONE, abi_version: 0, e_flags }
        }
        other => other,
    };
    (file.kind(), flags, file.entry(), load_addresses(file))
}

fn contents<'data>(file: &File<'data>) -> Result<Vec<Contents<'data>>> {
    let is_object = file.kind() == ObjectKind::Relocatable;
    let sections =
        file.sections().filter(|it| if is_object { !depends_on_dwarf(it) } else { is_loaded(it) });
    let read = |section: Section<'data, '_>| {
        let name = section.name_bytes()?;
        let relocations = section.relocations().filter(|_| is_object).map(|(offset, it)| {
            Ok(Relocation {
                offset,
                flags: it.flags(),
                addend: it.addend(),
                target: target(file, it.target())?,
            })
        });
        Ok(Contents {
            name,
            address: section.address(),
            size: section.size(),
            align: section.align(),
            flags: section.flags(),
            data: if name == BUILD_ID { &[] } else { section.data()? },
            relocations: relocations.collect::<Result<_>>()?,
        })
    };
    sections.map(read).collect()
}

/// Whether `section` is DWARF, or a symbol, string or relocation table, whose numbering changes
/// with the DWARF.
fn depends_on_dwarf(section: &Section<'_, '_>) -> bool {
    const STARTS: [&str; 6] = [".debug_", ".rel", ".crel", ".symtab", ".strtab", ".llvm_addrsig"];
    let is_listed = section.name().is_ok_and(|name| STARTS.iter().any(|it| name.starts_with(it)));
    is_listed && !is_loaded(section) || section.segment_name() == Ok(Some("__DWARF"))
}

fn target<'data>(
    file: &File<'data>,
    target: RelocationTarget,
) -> Result<Option<(&'data [u8], u64)>> {
    Ok(match target {
        RelocationTarget::Symbol(index) => {
            let symbol = file.symbol_by_index(index)?;
            let home = symbol.section_index().filter(|_| symbol.is_local());
            let name = match home {
                Some(section) => file.section_by_index(section)?.name_bytes()?,
                None => symbol.name_bytes()?,
            };
            Some((name, symbol.address()))
        }
        RelocationTarget::Section(index) => Some((file.section_by_index(index)?.name_bytes()?, 0)),
        _ => None,
    })
}
