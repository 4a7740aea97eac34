//! Turns items into an object, as a compiler would with `-ffunction-sections` and `-fdata-sections`.

use consthoist_objects::elf::{Rel, SectionHeader, Sym};
use object::elf;

use crate::write::{self, Section, symbol};
use crate::{Body, Item, Op, Word};

const NOP: u16 = 0xbf00;
/// An undefined symbol whose name has this prefix is made weak, and so may stay undefined.
pub(crate) const OPTIONAL: &str = "optional";

/// Assembles `items` into an ELF object. Panics if a load or a branch is out of range.
pub fn assemble(items: &[Item]) -> Vec<u8> {
    let drafts: Vec<_> = items.iter().map(|it| Draft::new(&it.body)).collect();
    let mut symbols: Vec<(&[u8], Sym)> = Vec::new();
    for ((item, draft), index) in items.iter().zip(&drafts).zip(1..) {
        let mapping = |offset| symbol(elf::STB_LOCAL, elf::STT_NOTYPE, Some(index), offset);
        let (kind, value) = match item.body {
            Body::Code(_) => (elf::STT_FUNC, 1),
            Body::Mark => (elf::STT_NOTYPE, 0),
            _ => (elf::STT_OBJECT, 0),
        };
        symbols.extend((kind == elf::STT_FUNC).then(|| (&b"$t"[..], mapping(0))));
        symbols.extend(draft.pool.map(|start| (&b"$d"[..], mapping(start))));
        let own = symbol(item.binding, kind, Some(index), value);
        symbols.push((item.name.as_bytes(), Sym { st_size: draft.data.len() as u64, ..own }));
    }
    symbols.sort_by_key(|it| it.1.st_info.st_bind() != elf::STB_LOCAL);

    let mut sections = Vec::new();
    for (item, draft) in items.iter().zip(&drafts) {
        let mut relocations = Vec::new();
        for &(offset, r_type, ref name) in &draft.references {
            let index =
                symbols.iter().position(|it| it.0 == name.as_bytes()).unwrap_or_else(|| {
                    let binding =
                        if name.starts_with(OPTIONAL) { elf::STB_WEAK } else { elf::STB_GLOBAL };
                    symbols.push((name.as_bytes(), symbol(binding, elf::STT_NOTYPE, None, 0)));
                    symbols.len() - 1
                });
            let (r_offset, r_sym) = (offset as u64, index as u32 + 1);
            relocations.push(Rel { r_offset, r_sym, r_type, r_addend: 0 });
        }
        let (sh_type, sh_flags) = match item.body {
            Body::Code(_) | Body::Mark => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
            Body::Constants(_) => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
            Body::Variable(_) => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            Body::Zeros(_) => (elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
        };
        let sh_addralign = draft.pool.map_or(item.align, |_| item.align.max(4));
        let header = SectionHeader { sh_type, sh_flags, sh_addralign, ..Default::default() };
        let (name, data) = (item.section.clone(), draft.data.clone());
        sections.push(Section { name, header, data, relocations });
    }
    write::file(None, sections, &symbols)
}

/// The contents of one section, while it is being assembled.
#[derive(Default)]
struct Draft<'a> {
    data: Vec<u8>,
    /// The offset, type and symbol name of each relocation.
    references: Vec<(usize, elf::RelocationType, String)>,
    /// Each load with its offset.
    loads: Vec<(usize, &'a Op)>,
    /// Where the pool starts, if there is one.
    pool: Option<usize>,
}

impl<'a> Draft<'a> {
    fn new(body: &'a Body) -> Draft<'a> {
        let mut draft = Draft::default();
        match body {
            Body::Code(ops) => ops.iter().for_each(|it| draft.op(it)),
            Body::Constants(words) | Body::Variable(words) => {
                words.iter().for_each(|it| draft.word(it))
            }
            Body::Zeros(size) => draft.data.resize(*size, 0),
            Body::Mark => {}
        }
        draft.add_pool();
        draft
    }

    fn op(&mut self, op: &'a Op) {
        let start = self.data.len();
        let mut refer = |offset, kind, name: &str| {
            self.references.push((start + offset, kind, name.to_owned()))
        };
        let halfwords = match op {
            Op::Work(count) => vec![0x3701; *count],
            Op::Load(register, _) => vec![0x4800 | register << 8],
            Op::LoadWide(register, _) => vec![0xf8df, register << 12],
            Op::LoadFloat(_) => vec![0xed9f, 0x0a00],
            Op::LoadDouble(_) => vec![0xed9f, 0x0b00],
            Op::Build(register, name) => {
                refer(0, elf::R_ARM_THM_MOVW_ABS_NC, name);
                refer(4, elf::R_ARM_THM_MOVT_ABS, name);
                vec![0xf240, register << 8, 0xf2c0, register << 8]
            }
            Op::Store(register) => vec![0x9000 | register << 8],
            Op::Compare(register) => vec![0x42b8 | register],
            Op::Call(name) => {
                refer(0, elf::R_ARM_THM_PC22, name);
                vec![0xf7ff, 0xfffe]
            }
            Op::CallRegister(register) => vec![0x4780 | register << 3],
            Op::TailCall(name) => {
                refer(0, elf::R_ARM_THM_JUMP24, name);
                vec![0xf7ff, 0xbffe]
            }
            Op::Maybe(_) => vec![0xd000],
            Op::Return => vec![0x4770],
        };
        self.data.extend(halfwords.into_iter().flat_map(u16::to_le_bytes));
        match op {
            Op::Load(..) | Op::LoadWide(..) | Op::LoadFloat(_) | Op::LoadDouble(_) => {
                self.loads.push((start, op))
            }
            Op::Maybe(skipped) => {
                skipped.iter().for_each(|it| self.op(it));
                self.set_field(start, 7, (self.data.len() - start - 4) / 2);
            }
            _ => {}
        }
    }

    /// Appends the pool, with one copy of each distinct literal, and patches the loads' offsets.
    fn add_pool(&mut self) {
        let mut places: Vec<(Vec<Word>, usize)> = Vec::new();
        for (offset, load) in std::mem::take(&mut self.loads) {
            if !self.data.len().is_multiple_of(4) {
                self.data.extend(NOP.to_le_bytes());
            }
            let end = self.data.len();
            self.pool.get_or_insert(end);
            let literal = match *load {
                Op::Load(_, ref word) | Op::LoadWide(_, ref word) => vec![word.clone()],
                Op::LoadFloat(bits) => vec![Word::Number(bits)],
                Op::LoadDouble(bits) => [bits, bits >> 32].map(|it| Word::Number(it as u32)).into(),
                _ => unreachable!("only loads are listed"),
            };
            let known = places.iter().find(|it| it.0 == literal).map(|it| it.1);
            if known.is_none() {
                literal.iter().for_each(|it| self.word(it));
                places.push((literal, end));
            }
            let distance = known.unwrap_or(end) - ((offset + 4) & !3);
            match load {
                Op::Load(..) => self.set_field(offset, 8, distance / 4),
                Op::LoadWide(..) => self.set_field(offset + 2, 12, distance),
                _ => self.set_field(offset + 2, 8, distance / 4),
            }
        }
    }

    fn word(&mut self, word: &Word) {
        let (Word::Number(bits) | Word::Address(_, bits)) = word;
        if let Word::Address(name, _) = word {
            self.references.push((self.data.len(), elf::R_ARM_ABS32, name.clone()));
        }
        self.data.extend(bits.to_le_bytes());
    }

    /// Fills in the lowest `bits` of the halfword at `offset`.
    fn set_field(&mut self, offset: usize, bits: u32, value: usize) {
        assert!(value >> bits == 0, "the instruction at {offset} does not reach its target");
        self.data[offset] |= value as u8;
        self.data[offset + 1] |= (value >> 8) as u8;
    }
}
