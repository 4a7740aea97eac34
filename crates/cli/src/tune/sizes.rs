//! Compiles a module and reads the size of each function from the object file.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::process::Command;

use anyhow::{Context, Result, ensure};
pub(super) use consthoist::Size;
use consthoist::ir::{FunctionId, Module};
use object::{
    BinaryFormat, File, Object, ObjectSection, ObjectSymbol, Relocation, RelocationTarget, Section,
    SectionKind, SymbolKind,
};

use crate::process;

/// The bytes of one object file.
#[derive(Default)]
pub(crate) struct Sizes {
    /// All code and constant pools.
    pub(crate) total: u64,
    /// Code in sections that hold no function. On SystemZ, these are the instructions that `exrl` runs.
    pub(super) stray: u64,
    pub(super) by_symbol: BTreeMap<String, Size>,
}

/// Measures what `compiler` makes of `ir`. It reads standard input and prints an object file.
pub(crate) fn compile(compiler: &mut Command, ir: &[u8]) -> Result<Sizes> {
    let output = process::filter(compiler, ir)?;
    let (name, messages) = (compiler.get_program().display(), &output.stderr);
    ensure!(
        output.status.success(),
        "{name} failed ({}): {}",
        output.status,
        String::from_utf8_lossy(messages).lines().take(5).collect::<Vec<_>>().join("\n")
    );
    Sizes::read(&output.stdout).with_context(|| format!("cannot read what {name} wrote"))
}

impl Sizes {
    /// `None` for a function that leaves no symbol.
    pub(super) fn of(&self, module: &Module, function: FunctionId) -> Option<Size> {
        let name = module.symbol_name(module[function].symbol);
        // This mark tells LLVM not to mangle a name.
        self.by_symbol.get(name.trim_start_matches('\x01')).copied()
    }

    fn read(bytes: &[u8]) -> Result<Sizes> {
        let file = File::parse(bytes)?;
        let mut sizes = Sizes::default();
        // For each section and offset in it, the pool entry that the code there refers to.
        let mut references = BTreeMap::new();
        for section in file.sections() {
            if section.kind() == SectionKind::Text {
                let entries = section.relocations().filter_map(|(offset, relocation)| {
                    Some(((section.index().0, offset), pool_entry(&file, &relocation)?))
                });
                references.extend(entries);
            } else if entry_size(&section).is_none() {
                continue;
            }
            sizes.total += section.size();
        }
        let functions = functions(&file)?;
        let homes: BTreeSet<usize> = functions.iter().map(|&(_, section, _)| section).collect();
        let code = file.sections().filter(|section| section.kind() == SectionKind::Text);
        sizes.stray = code
            .filter(|section| !homes.contains(&section.index().0))
            .map(|section| section.size())
            .sum();
        for (name, section, range) in functions {
            let used = references.range((section, range.start)..(section, range.end));
            let entries: BTreeSet<&PoolEntry> = used.map(|(_, entry)| entry).collect();
            let pool = entries.iter().map(|entry| entry.size).sum();
            sizes.by_symbol.insert(name, Size { code: range.end - range.start, pool });
        }
        Ok(sizes)
    }
}

/// The name, section and addresses of each function.
fn functions(file: &File<'_>) -> Result<Vec<(String, usize, Range<u64>)>> {
    let symbols = || {
        let code = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
        code.filter_map(|symbol| Some((symbol.section_index()?, symbol)))
    };
    let starts: BTreeSet<_> =
        symbols().map(|(section, symbol)| (section.0, symbol.address())).collect();
    let prefix: &[u8] = if file.format() == BinaryFormat::MachO { b"_" } else { b"" };
    let mut functions = Vec::new();
    for (index, symbol) in symbols() {
        let (section, start) = (file.section_by_index(index)?, symbol.address());
        // Only ELF records a size. Elsewhere a function ends where the next one starts.
        let end = match starts.range((index.0, start + 1)..(index.0 + 1, 0)).next() {
            _ if file.format() == BinaryFormat::Elf => start + symbol.size(),
            Some(&(_, next)) => next,
            None => start.max(section.address() + section.size()),
        };
        if let Some(name) = symbol.name_bytes()?.strip_prefix(prefix) {
            functions.push((String::from_utf8_lossy(name).into_owned(), index.0, start..end));
        }
    }
    Ok(functions)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PoolEntry {
    section: usize,
    index: u64,
    size: u64,
}

fn pool_entry(file: &File<'_>, relocation: &Relocation) -> Option<PoolEntry> {
    let RelocationTarget::Symbol(symbol) = relocation.target() else { return None };
    let symbol = file.symbol_by_index(symbol).ok()?;
    let section = symbol.section_index()?;
    let size = entry_size(&file.section_by_index(section).ok()?)?;
    // Beside a label, an addend only makes up for the length of the instruction.
    let is_label = symbol.kind() != SymbolKind::Section;
    let offset = if is_label { symbol.address() } else { relocation.addend() as u64 };
    Some(PoolEntry { section: section.0, index: offset.checked_div(size)?, size })
}

/// 8 for `.rodata.cst8` or `.srodata.cst8`, and `None` for a section that is no constant pool.
fn entry_size(section: &Section<'_, '_>) -> Option<u64> {
    let (_, suffix) = section.name().ok()?.split_once("rodata.cst")?;
    suffix.split('.').next()?.parse().ok()
}
