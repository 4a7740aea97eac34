//! Encodes the items of one section.

use std::collections::BTreeMap;
use std::ops::Range;

use object::elf;

use crate::{Body, Item, Label, Memory, Op, Register, Word, relocate};

const NOP: u16 = 0xbf00;

/// The contents of one section, while it is being assembled.
#[derive(Default)]
pub(crate) struct Draft {
    pub(crate) data: Vec<u8>,
    /// The offset, type and symbol name of each relocation.
    pub(crate) references: Vec<(usize, elf::RelocationType, String)>,
    /// The offset and the name of each mapping symbol and [`Op::Symbol`].
    pub(crate) markers: Vec<(usize, String)>,
    /// The name of the last mapping symbol.
    mapping: &'static str,
    pub(crate) has_aligned_data: bool,
    function: Function,
}

/// What has to be remembered until the end of a function.
#[derive(Default)]
struct Function {
    labels: BTreeMap<Label, usize>,
    /// The fields that lead to labels.
    uses: Vec<(Field, Label)>,
    /// The loads that wait for a pool, with their literals.
    loads: Vec<(Field, Vec<Word>)>,
    end_of_size: Option<usize>,
}

/// The lowest `bits` at `offset`, which hold a distance from `origin` in steps of `unit` bytes.
struct Field {
    offset: usize,
    bits: u32,
    origin: usize,
    unit: isize,
    is_signed: bool,
}

/// The bytes that each of the `ops` takes in a function at the start of a section.
pub fn extents(ops: &[Op]) -> Vec<Range<usize>> {
    let mut draft = Draft::default();
    let extent = |op| {
        let start = draft.data.len();
        draft.op(op);
        start..draft.data.len()
    };
    ops.iter().map(extent).collect()
}

impl Draft {
    /// Appends an `item`, and returns the offsets that its symbol covers.
    pub(crate) fn add(&mut self, item: &Item) -> Range<usize> {
        if let Body::Code(_) = item.body {
            self.align_code(item.align as usize);
        }
        let start = self.data.len();
        match &item.body {
            Body::Code(ops) => ops.iter().chain([&Op::Pool]).for_each(|it| self.op(it)),
            Body::Constants(words) | Body::Variable(words) => {
                words.iter().for_each(|it| self.word(it))
            }
            Body::Zeros(size) => self.data.resize(start + size, 0),
            Body::Mark | Body::Absolute(_) => {}
        }
        let Function { labels, uses, end_of_size, .. } = std::mem::take(&mut self.function);
        uses.iter().for_each(|(field, label)| self.aim(field, labels[label]));
        start..end_of_size.unwrap_or(self.data.len())
    }

    fn op(&mut self, op: &Op) {
        let start = self.data.len();
        let branch =
            |bits| Field { offset: start, bits, origin: start + 4, unit: 2, is_signed: true };
        let narrow = Field { origin: (start + 4) & !3, unit: 4, is_signed: false, ..branch(8) };
        let float = Field { offset: start + 2, ..narrow };
        match *op {
            Op::Work(count) => self.code(&vec![0x3701; count]),
            Op::Load(r, ref word) => self.load(&[0x4800 | r << 8], narrow, vec![word.clone()]),
            Op::LoadWide(r, ref word) => {
                let field = Field { bits: 12, unit: 1, ..float };
                self.load(&[0xf8df, r << 12], field, vec![word.clone()])
            }
            Op::LoadFrom(r, label) => self.refer(0x4800 | r << 8, narrow, label),
            Op::LoadFloat(bits) => self.load(&[0xed9f, 0x0a00], float, vec![Word::Number(bits)]),
            Op::LoadDouble(bits) => {
                let words = [bits, bits >> 32].map(|it| Word::Number(it as u32));
                self.load(&[0xed9f, 0x0b00], float, words.into())
            }
            Op::MoveLow(r, ref word) => self.wide_move(r, word, false),
            Op::MoveHigh(r, ref word) => self.wide_move(r, word, true),
            Op::Set(r, value) => self.code(&[0x2000 | r << 8 | u16::from(value)]),
            Op::PointAt(r, label) => self.refer(0xa000 | r << 8, narrow, label),
            Op::Read(r, memory) => self.code(&access(r, memory, true)),
            Op::Write(r, memory) => self.code(&access(r, memory, false)),
            Op::Store(r) => self.code(&[0x9000 | r << 8]),
            Op::Compare(r) => self.code(&[0x2800 | r << 8]),
            Op::Enter => self.code(&[0xb570]),
            Op::Leave => self.code(&[0xbd70]),
            Op::Call(ref name) => self.call(0xfffe, elf::R_ARM_THM_PC22, name),
            Op::CallRegister(r) => self.code(&[0x4780 | r << 3]),
            Op::TailCall(ref name) => self.call(0xbffe, elf::R_ARM_THM_JUMP24, name),
            Op::Return => self.code(&[0x4770]),
            Op::Maybe(ref skipped) => {
                self.code(&[0xd000]);
                skipped.iter().for_each(|it| self.op(it));
                self.aim(&branch(8), self.data.len());
            }
            Op::IfEqual => self.code(&[0xbf08]),
            Op::Jump(label) => self.refer(0xe000, branch(11), label),
            Op::JumpIfEqual(label) => self.refer(0xd000, branch(8), label),
            Op::Switch(r, size, ref labels) => {
                self.code(&[0xe8df, 0xf000 | u16::from(size == 2) << 4 | r]);
                self.switch_to("$d");
                for (offset, &label) in (start + 4..).step_by(size).zip(labels) {
                    let entry = Field { offset, is_signed: false, ..branch(8 * size as u32) };
                    self.function.uses.push((entry, label));
                }
                self.data.resize((start + 4 + size * labels.len()).next_multiple_of(2), 0);
            }
            Op::Raw(ref halfwords) => self.code(halfwords),
            Op::Label(label) => _ = self.function.labels.insert(label, start),
            Op::Symbol(ref name) => self.markers.push((start, name.clone())),
            Op::Data(label, ref words) => {
                let place = self.aligned_data(words);
                self.function.labels.insert(label, place);
            }
            Op::Pool => self.pool(),
            Op::EndOfSize => self.function.end_of_size = Some(start),
        }
    }

    fn code(&mut self, halfwords: &[u16]) {
        if !halfwords.is_empty() {
            self.switch_to("$t");
        }
        self.data.extend(halfwords.iter().flat_map(|it| it.to_le_bytes()));
    }

    fn load(&mut self, halfwords: &[u16], field: Field, literal: Vec<Word>) {
        self.function.loads.push((field, literal));
        self.code(halfwords);
    }

    fn refer(&mut self, halfword: u16, field: Field, label: Label) {
        self.function.uses.push((field, label));
        self.code(&[halfword]);
    }

    fn call(&mut self, second: u16, kind: elf::RelocationType, name: &str) {
        self.references.push((self.data.len(), kind, name.to_owned()));
        self.code(&[0xf7ff, second]);
    }

    fn wide_move(&mut self, register: Register, word: &Word, is_high: bool) {
        let (opcode, kind, shift) = match is_high {
            false => (0xf240, elf::R_ARM_THM_MOVW_ABS_NC, 0),
            true => (0xf2c0, elf::R_ARM_THM_MOVT_ABS, 16),
        };
        let immediate = match word {
            Word::Number(value) => value >> shift,
            Word::Address(name, addend) => {
                self.references.push((self.data.len(), kind, name.clone()));
                *addend
            }
        };
        let encoded = relocate::wide_move(opcode | u32::from(register) << 24, immediate, 0);
        self.code(&[encoded as u16, (encoded >> 16) as u16]);
    }

    /// Appends one copy of each distinct literal that is waiting, and aims the loads at them.
    fn pool(&mut self) {
        let mut places: Vec<(Vec<Word>, usize)> = Vec::new();
        for (field, literal) in std::mem::take(&mut self.function.loads) {
            let known = places.iter().find(|it| it.0 == literal).map(|it| it.1);
            let place = known.unwrap_or_else(|| self.aligned_data(&literal));
            self.aim(&field, place);
            places.push((literal, place));
        }
    }

    /// Appends `words` among code, and returns their offset.
    fn aligned_data(&mut self, words: &[Word]) -> usize {
        self.align_code(4);
        self.switch_to("$d");
        self.has_aligned_data = true;
        words.iter().for_each(|it| self.word(it));
        self.data.len() - 4 * words.len()
    }

    fn align_code(&mut self, align: usize) {
        self.code(&vec![NOP; (self.data.len().next_multiple_of(align) - self.data.len()) / 2]);
    }

    fn switch_to(&mut self, mapping: &'static str) {
        if std::mem::replace(&mut self.mapping, mapping) != mapping {
            self.markers.push((self.data.len(), mapping.to_owned()));
        }
    }

    fn word(&mut self, word: &Word) {
        let (Word::Number(bits) | Word::Address(_, bits)) = word;
        if let Word::Address(name, _) = word {
            self.references.push((self.data.len(), elf::R_ARM_ABS32, name.clone()));
        }
        self.data.extend(bits.to_le_bytes());
    }

    /// Makes a `field` lead to the offset `target`.
    fn aim(&mut self, field: &Field, target: usize) {
        let steps = (target as isize - field.origin as isize) / field.unit;
        let lowest = if field.is_signed { -1 << (field.bits - 1) } else { 0 };
        let reaches = (lowest..lowest + (1 << field.bits)).contains(&steps);
        assert!(reaches, "the field at {} does not reach its target", field.offset);
        let bytes = (steps & ((1 << field.bits) - 1)).to_le_bytes();
        self.data[field.offset..].iter_mut().zip(bytes).for_each(|(old, new)| *old |= new);
    }
}

/// A load or a store of the register `data`.
fn access(data: Register, Memory { base, offset, size }: Memory, is_load: bool) -> Vec<u16> {
    let (is_load, log) = (u16::from(is_load), size.ilog2() as u16);
    if offset % size == 0 && offset / size < 32 {
        let opcode = [0x7000, 0x8000, 0x6000][usize::from(log)];
        vec![opcode | is_load << 11 | (offset / size) << 6 | base << 3 | data]
    } else {
        vec![0xf880 | log << 5 | is_load << 4 | base, data << 12 | offset]
    }
}
