//! Finds the pool at the end of a section, if all of it may move.
//!
//! It may if loads of whole literals are the only way to it. So all data in the section has to be
//! accounted for, and each instruction that reads `pc` understood.

use std::collections::BTreeMap;
use std::ops::Range;

use object::LittleEndian;
use object::elf::{self, Rel32};

use crate::Packing;
use crate::elf::{Elf, LE, Mapping, offset_of};
use crate::literal::Literals;
use crate::order::{Order, Placed};
use crate::place::{self, Load};
use crate::thumb::{self, Form, Instruction};

/// Thumb-1 adds `pc` to an index at most so many bytes before it branches through a table.
const TABLE_SEQUENCE: usize = 8;
/// GCC's routines that branch through a table behind their call.
const TABLE_HELPERS: &[u8] = b"__gnu_thumb1_case_";

pub(crate) struct Pool {
    /// Where its mapping symbol stands.
    pub(crate) data: usize,
    /// How much of the section stays.
    pub(crate) cut: usize,
    /// The alignment that the section still needs.
    pub(crate) align: usize,
    pub(crate) loads: Vec<Load>,
}

/// For each section in `order`.
pub(crate) fn find_all(
    objects: &[Elf<'_>],
    order: &Order<'_>,
    literals: &mut Literals<'_>,
    packing: Packing,
) -> Vec<Option<Pool>> {
    let find = |home: &Placed| find(&objects[home.object], home, literals, packing);
    order.sections.iter().map(find).collect()
}

fn find(
    object: &Elf<'_>,
    home: &Placed,
    literals: &mut Literals<'_>,
    packing: Packing,
) -> Option<Pool> {
    let section = &object.sections[home.section];
    (!home.is_named && home.align >= 4).then_some(())?;
    let mut spans = spans(object, home.section)?;
    let (tail, _) = spans.pop().filter(|(_, mapping)| *mapping == Mapping::Data)?;
    let relocations: BTreeMap<_, _> =
        section.relocations.iter().map(|it| (offset_of(it), it)).collect();
    let code = Code::scan(object, section.data, &spans, &relocations)?;

    // The pool is that of the last function, and has no label.
    let symbols = || object.symbols_in(home.section).filter(|it| it.mapping().is_none());
    let owners = symbols().filter(|it| it.is_function() && it.end() == tail.end);
    let function = owners.map(|it| it.start()).min()?;
    let cut = if packing == Packing::Tight { code.end } else { tail.start.next_multiple_of(4) };
    (cut <= tail.end && symbols().all(|it| it.start() < code.end)).then_some(())?;

    let (moving, staying): (Vec<_>, Vec<_>) =
        code.loads.iter().partition(|it| it.target >= tail.start);
    let mut loads = Vec::new();
    for &&LiteralLoad { offset, form, target } in &moving {
        let mut own = relocations.range(target.saturating_sub(3)..target + form.size());
        let relocation = own.next().map(|(_, it)| *it);
        let is_whole = own.next().is_none() && relocation.is_none_or(|it| offset_of(it) == target);
        (is_whole && offset >= function && target % 4 == 0).then_some(())?;
        loads.push(Load {
            offset,
            form,
            literal: literals.add(home, target, form.size(), relocation)?,
        });
    }
    let is_accounted = only_literals(section.data, tail.clone(), &moving)
        && relocations
            .range(code.end..)
            .all(|(offset, _)| moving.iter().any(|it| it.target == *offset))
        && code.addresses.iter().all(|target| is_data(&spans, *target))
        && staying.iter().all(|it| is_data(&spans, it.target));
    (is_accounted && code.explains_data(&spans)).then_some(())?;

    // An alignment that the pool does not explain is the user's wish.
    let widest = moving.iter().map(|it| it.form.size()).max()?;
    let is_free =
        packing == Packing::Tight && spans.len() == 1 && function == 0 && home.align <= widest;
    let aligns = [if is_free { 2 } else { home.align }, home.align];
    let align = aligns.into_iter().find(|&align| place::stands_alone(cut, align, &loads))?;
    Some(Pool { data: tail.start, cut, align, loads })
}

type Span = (Range<usize>, Mapping);

/// The section as stretches of Thumb code and of data, in turn.
fn spans(object: &Elf<'_>, section: usize) -> Option<Vec<Span>> {
    let starts = object.symbols_in(section).filter_map(|it| Some((it.start(), it.mapping()?)));
    let mut starts: Vec<_> = starts.collect();
    starts.sort_by_key(|&(start, _)| start);
    starts.dedup_by_key(|&mut (_, mapping)| mapping);
    let ends =
        starts.iter().skip(1).map(|&(start, _)| start).chain([object.sections[section].data.len()]);
    let spans: Vec<Span> =
        starts.iter().zip(ends).map(|(&(start, mapping), end)| (start..end, mapping)).collect();
    let is_sound = |(range, mapping): &Span| !range.is_empty() && *mapping != Mapping::Arm;
    (starts.first() == Some(&(0, Mapping::Thumb)) && spans.iter().all(is_sound)).then_some(spans)
}

fn is_data(spans: &[Span], offset: usize) -> bool {
    let index = spans.partition_point(|(range, _)| range.end <= offset);
    spans.get(index).is_some_and(|(_, mapping)| *mapping == Mapping::Data)
}

/// Whether the `loads` read all of the `tail` but the padding that aligns a literal.
fn only_literals(data: &[u8], tail: Range<usize>, loads: &[&LiteralLoad]) -> bool {
    let mut literals: Vec<_> = loads.iter().map(|it| (it.target, it.form.size())).collect();
    literals.sort_unstable();
    let mut end = tail.start;
    for (start, size) in literals {
        let gap = data.get(end..start).unwrap_or_default();
        if gap.len() >= size || gap.iter().any(|&byte| byte != 0) {
            return false;
        }
        end = end.max(start + size);
    }
    end == tail.end
}

struct LiteralLoad {
    offset: usize,
    form: Form,
    target: usize,
}

/// What the instructions of a section do with `pc`.
#[derive(Default)]
struct Code {
    loads: Vec<LiteralLoad>,
    /// What `adr` and the other kinds of load lead to.
    addresses: Vec<usize>,
    /// Where each branch through a table ends.
    tables: Vec<usize>,
    /// Where the last instruction ends that is not padding.
    end: usize,
}

impl Code {
    /// `None` if it does something that is not understood.
    fn scan(
        object: &Elf<'_>,
        data: &[u8],
        spans: &[Span],
        relocations: &BTreeMap<usize, &Rel32<LittleEndian>>,
    ) -> Option<Code> {
        let (mut code, mut pc_reads) = (Code::default(), Vec::new());
        for (span, _) in spans.iter().filter(|(_, mapping)| *mapping == Mapping::Thumb) {
            let mut offset = span.start;
            while offset < span.end {
                let (instruction, length) = thumb::decode(data.get(offset..span.end)?)?;
                let target = |distance| {
                    thumb::base(offset)
                        .checked_add_signed(distance)
                        .filter(|_| !relocations.contains_key(&offset))
                };
                match instruction {
                    Instruction::Load(form, distance) => {
                        code.loads.push(LiteralLoad { offset, form, target: target(distance)? });
                    }
                    Instruction::Address(distance) => code.addresses.push(target(distance)?),
                    Instruction::TableBranch => code.tables.push(offset + length),
                    Instruction::ReadsPc => pc_reads.push(offset),
                    Instruction::Nop | Instruction::Other => {}
                }
                // A span keeps an instruction, so that its mapping symbol stays within the section.
                if instruction != Instruction::Nop || offset == span.start {
                    code.end = offset + length;
                }
                offset += length;
            }
        }
        let calls = relocations.iter().filter(|(_, it)| it.r_type(LE) == elf::R_ARM_THM_PC22);
        let helped = calls.filter(|(_, it)| object.target(it).name.starts_with(TABLE_HELPERS));
        code.tables.extend(helped.map(|(offset, _)| offset + 4));
        code.tables.sort_unstable();
        pc_reads
            .iter()
            .all(|&read| has_within(&code.tables, read..read + TABLE_SEQUENCE + 1))
            .then_some(code)
    }

    /// Whether each stretch of data follows a branch through a table, or starts with something that is loaded.
    fn explains_data(&self, spans: &[Span]) -> bool {
        let mut targets: Vec<_> =
            self.loads.iter().map(|it| it.target).chain(self.addresses.clone()).collect();
        targets.sort_unstable();
        spans.iter().filter(|(_, mapping)| *mapping == Mapping::Data).all(|(span, _)| {
            has_within(&self.tables, span.start.saturating_sub(2)..span.start + 1)
                || has_within(&targets, span.start..span.end.min(span.start + 8))
        })
    }
}

fn has_within(sorted: &[usize], range: Range<usize>) -> bool {
    sorted.get(sorted.partition_point(|&it| it < range.start)).is_some_and(|it| range.contains(it))
}
