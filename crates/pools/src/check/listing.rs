//! The instructions of the plain image, and where control can go from each.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use consthoist_objects::Placement;
use object::elf;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::effects::{Decoder, Effects, Kind};
use super::fields::signed;
use super::files::{Image, Symbol};
use super::pc_use::PcUse;
use super::sections::ComparedSection;
use super::veneers;

/// Each thread has to decode the common encodings anew, which a few sections would not repay.
const MIN_SECTIONS_PER_DECODER: usize = 1024;

/// An instruction, by the index of its listing and its index there.
pub(super) type Node = (usize, usize);

/// The listing of each code section, sorted by old address.
pub(super) struct Listings<'a> {
    pub(super) all: Vec<Listing<'a>>,
    /// Their old addresses.
    starts: Vec<u32>,
}

/// Offsets count from the start of the section.
pub(super) struct Listing<'a> {
    pub(super) compared: ComparedSection<'a>,
    pub(super) instructions: Vec<Listed>,
    /// The offsets of the function symbols, in ascending order and from 0.
    pub(super) functions: Vec<u32>,
    /// The jump tables of relative offsets, by the index of their jumps.
    pub(super) tables: FxHashMap<usize, Table>,
    /// The offsets of the functions that the object lists as having asked for no alignment.
    pub(super) unaligned: BTreeSet<u32>,
    /// The offset that each load or `adr` refers to, with its index. Sorted.
    pub(super) data_targets: Vec<(u32, usize)>,
    /// The offsets that have a symbol, or where control may arrive from other functions or through a
    /// pointer.
    pub(super) entries: BTreeSet<u32>,
}

pub(super) struct Listed {
    pub(super) offset: u32,
    pub(super) effects: Arc<Effects>,
    pub(super) is_conditional: bool,
    /// The [`Node`] that it branches to or calls, if that is known.
    destination: Option<(u32, u32)>,
}

/// A table whose entries count halfwords from `origin` bytes after its start.
pub(super) struct Table {
    pub(super) bytes: Range<u32>,
    pub(super) entry_size: u32,
    is_signed: bool,
    origin: u32,
}

/// What happens after an instruction is executed.
#[derive(Default)]
pub(super) struct Flow {
    /// The instructions of the same listing that may be executed next.
    pub(super) next: SmallVec<[usize; 2]>,
    /// What is called first, if anything. `Some(None)` stands for unknown code.
    pub(super) callee: Option<Option<Node>>,
    /// Whether the function may return, after that call if there is one.
    pub(super) returns: bool,
    /// Whether control may go on at an unknown place, where any register may be read.
    pub(super) is_lost: bool,
}

impl<'a> Listings<'a> {
    /// `image` is the plain one, and `veneers` are its own.
    pub(super) fn new(
        sections: &[ComparedSection<'a>],
        image: &Image<'_>,
        veneers: &[Placement],
    ) -> Listings<'a> {
        let mut code: Vec<_> =
            sections.iter().filter(|it| it.section.has(elf::SHF_EXECINSTR)).collect();
        code.sort_by_key(|it| it.moved.start.old);
        let starts = code.iter().map(|it| it.moved.start.old).collect();
        let code = code.into_par_iter().with_min_len(MIN_SECTIONS_PER_DECODER);
        let all =
            code.map_init(Decoder::default, |decoder, &it| Listing::new(it, decoder)).collect();
        let mut listings = Listings { all, starts };

        let branches_of = |index: usize| {
            let (listings, numbers) = (&listings, 0..listings.all[index].instructions.len());
            let nodes = numbers.map(move |number| (index, number));
            nodes.filter_map(|node| Some((node, listings.destination(node, image, veneers)?)))
        };
        let branches: Vec<_> =
            (0..listings.all.len()).into_par_iter().flat_map_iter(branches_of).collect();
        let pointers = sections.iter().flat_map(ComparedSection::pointers_into_edits);
        let mut entries: Vec<_> = pointers.filter_map(|it| listings.node_at(None, it)).collect();
        for &((index, number), (home, target)) in &branches {
            listings.all[index].instructions[number].destination =
                Some((home as u32, target as u32));
        }
        let callees = branches.par_iter().filter_map(|&(branch, _)| listings.flow(branch).callee?);
        entries.par_extend(callees);
        for (index, number) in entries {
            let listing = &mut listings.all[index];
            listing.entries.insert(listing.instructions[number].offset);
        }
        listings
    }

    /// Where the branch or call at a node leads, through any `veneers` of the plain `image`.
    fn destination(
        &self,
        (index, number): Node,
        image: &Image<'_>,
        veneers: &[Placement],
    ) -> Option<Node> {
        let Listing { compared, instructions, .. } = &self.all[index];
        let Listed { offset, effects, .. } = &instructions[number];
        matches!(effects.pc_use, PcUse::Branch { .. }).then_some(())?;
        let target = effects.pc_use.target(compared.moved.start.old.wrapping_add(*offset))?;
        let is_number =
            compared.section.relocation_at(*offset).is_some_and(|it| compared.is_absolute(it));
        self.node_at(
            Some(index),
            veneers::destination(image, veneers, target).filter(|_| !is_number)?,
        )
    }

    pub(super) fn flow(&self, (index, number): Node) -> Flow {
        let (listing, mut flow) = (&self.all[index], Flow::default());
        let Listed { offset, ref effects, destination, .. } = listing.instructions[number];
        let falls_through = match effects.kind {
            _ if listing.tables.contains_key(&number) => {
                for (_, target) in listing.entries_of(&listing.tables[&number]) {
                    let target = listing.index_at(target);
                    flow.is_lost |= target.is_none();
                    flow.next.extend(target);
                }
                false
            }
            Kind::Branch { .. } | Kind::Call => {
                let target = destination.map(|(home, target)| (home as usize, target as usize));
                // On Thumb-1, a `bl` into the middle of its own function is a long jump.
                let is_jump = |&(home, target): &Node| {
                    home == index && {
                        let (target, start) = (
                            listing.instructions[target].offset,
                            listing.function_at(offset).start,
                        );
                        listing.function_at(target).start == start
                            && (target != start || effects.kind != Kind::Call)
                    }
                };
                match target.filter(is_jump) {
                    Some((_, target)) => flow.next.push(target),
                    None => {
                        (flow.callee, flow.returns) = (Some(target), effects.kind != Kind::Call)
                    }
                }
                effects.kind != Kind::Branch { is_conditional: false }
            }
            Kind::Return | Kind::JumpToPointer => {
                (flow.callee, flow.returns) =
                    ((effects.kind != Kind::Return).then_some(None), true);
                false
            }
            Kind::TableBranch(_) | Kind::JumpToAddress | Kind::UnknownJump => {
                flow.is_lost = true;
                false
            }
            _ => true,
        };
        match falls_through.then(|| listing.successor(number)) {
            Some(Some(next)) => flow.next.push(next),
            Some(None) => flow.is_lost |= listing.runs_off_after(number),
            None => {}
        }
        flow
    }

    /// The instruction at the old `address`. Overlays share addresses, so the listing `near` is
    /// tried first.
    fn node_at(&self, near: Option<usize>, address: u32) -> Option<Node> {
        let within = |index: usize| {
            let listing = &self.all[index];
            Some((index, listing.index_at(address.checked_sub(listing.compared.moved.start.old)?)?))
        };
        near.and_then(within)
            .or_else(|| within(self.starts.partition_point(|&it| it <= address).checked_sub(1)?))
    }
}

impl<'a> Listing<'a> {
    fn new(compared: ComparedSection<'a>, decoder: &mut Decoder) -> Listing<'a> {
        let ComparedSection { object, section, .. } = compared;
        let symbols = section
            .symbols
            .iter()
            .map(|&index| &object.symbols[index])
            .filter(|it| it.is_program_symbol());
        let starts = symbols.clone().filter(|it| it.kind == elf::STT_FUNC).map(|it| it.start());
        let mut functions: Vec<_> = starts.chain([0]).collect();
        functions.sort_unstable();
        functions.dedup();
        let is_listed = |it: &&Symbol<'_>| object.unaligned.contains(it.name);
        let mut unaligned: BTreeSet<_> =
            symbols.clone().filter(is_listed).map(|it| it.start()).collect();
        symbols
            .clone()
            .filter(|it| !is_listed(it))
            .for_each(|it| _ = unaligned.remove(&it.start()));
        let mut listing = Listing {
            compared,
            instructions: decode(&compared, decoder),
            functions,
            unaligned,
            tables: FxHashMap::default(),
            data_targets: Vec::new(),
            entries: symbols.map(|it| it.start()).chain([0]).collect(),
        };
        let references = listing
            .instructions
            .iter()
            .zip(0..)
            .filter(|it| !matches!(it.0.effects.pc_use, PcUse::Branch { .. }));
        listing.data_targets =
            references.filter_map(|(it, index)| Some((listing.target(it)?, index))).collect();
        listing.data_targets.sort_unstable();
        listing.tables = (0..listing.instructions.len())
            .filter_map(|it| Some((it, listing.table_after(it)?)))
            .collect();
        // A switch helper takes its index in `r0`.
        for &jump in listing.tables.keys() {
            let effects = Arc::make_mut(&mut listing.instructions[jump].effects);
            effects.reads |= u16::from(effects.kind == Kind::Call);
        }
        listing
    }

    pub(super) fn index_at(&self, offset: u32) -> Option<usize> {
        self.instructions.binary_search_by_key(&offset, |it| it.offset).ok()
    }

    /// The offsets from the last function symbol at or before `offset` to the next.
    pub(super) fn function_at(&self, offset: u32) -> Range<u32> {
        let next = self.functions.partition_point(|&it| it <= offset);
        self.functions[next - 1]
            ..self.functions.get(next).copied().unwrap_or(self.compared.section.size)
    }

    /// The offset that an instruction without a relocation branches to, loads from or computes.
    pub(super) fn target(&self, listed: &Listed) -> Option<u32> {
        let start = self.compared.moved.start.old;
        let target = listed.effects.pc_use.target(start.wrapping_add(listed.offset))?;
        self.compared
            .section
            .relocation_at(listed.offset)
            .is_none()
            .then_some(target.wrapping_sub(start))
    }

    /// The instruction that control falls through to from the instruction `number`. A call or a trap
    /// at the end of a function does not return.
    pub(super) fn successor(&self, number: usize) -> Option<usize> {
        let listed = &self.instructions[number];
        self.instructions.get(number + 1).filter(|it| it.offset == listed.end())?;
        let is_last = || {
            let next =
                self.instructions[number + 1..].iter().find(|it| it.effects.kind != Kind::Nop);
            next.is_none_or(|it| it.offset >= self.function_at(listed.offset).end)
        };
        (!(matches!(listed.effects.kind, Kind::Call | Kind::Trap) && is_last()))
            .then_some(number + 1)
    }

    /// Whether control that falls through from the instruction `number` gets to bytes that are not
    /// listed: the next section, or instructions that were written as `.word`. It never gets to a pool,
    /// nor past a call or a trap that no instruction follows.
    fn runs_off_after(&self, number: usize) -> bool {
        let end = self.instructions[number].end();
        let last = || self.instructions[..=number].iter().rfind(|it| it.effects.kind != Kind::Nop);
        self.instructions.get(number + 1).is_none_or(|it| it.offset != end)
            && !self.has_pool_at(end)
            && !last().is_some_and(|it| matches!(it.effects.kind, Kind::Call | Kind::Trap))
    }

    /// Whether data starts at `offset` that a load or `adr` refers to, or the zeros that align it or
    /// the next function.
    pub(super) fn has_pool_at(&self, offset: u32) -> bool {
        let (section, data) = (self.compared.section, self.unread_data_at(offset));
        let is_padding = |bytes: &[u8]| bytes.iter().all(|&it| it == 0);
        offset < section.size
            && self.index_at(offset).is_none()
            && section.at(offset, data.len() as u32).is_some_and(is_padding)
    }

    /// The bytes from `offset` up to the next instruction, or to what a load or `adr` refers to.
    fn unread_data_at(&self, offset: u32) -> Range<u32> {
        let code =
            self.instructions.get(self.instructions.partition_point(|it| it.offset < offset));
        let target = self.data_targets.get(self.data_targets.partition_point(|it| it.0 < offset));
        let end = code.map_or(self.compared.section.size, |it| it.offset);
        offset..end.min(target.map_or(u32::MAX, |it| it.0))
    }

    /// Whether exceptions may land in the function at `offset`, in places that no branch leads to.
    pub(super) fn has_landing_pads(&self, offset: u32) -> bool {
        let function = (self.compared.id.section, self.function_at(offset).start);
        self.compared.object.with_landing_pads.contains(&function)
    }

    /// The offset of each entry of a `table` in the plain image, with the offset that it leads to.
    /// An entry that leads into the table itself is padding.
    pub(super) fn entries_of(&self, table: &Table) -> impl Iterator<Item = (u32, u32)> {
        let entries = table.bytes.clone().step_by(table.entry_size as usize);
        let target = |offset| {
            Some((
                offset,
                table.target(
                    table.bytes.start,
                    self.compared.section.number(offset, table.entry_size)?,
                ),
            ))
        };
        entries.filter_map(target).filter(|it| !table.bytes.contains(&it.1))
    }

    /// If the instruction calls one of GCC's switch helpers, the suffix that gives the format of its table.
    pub(super) fn switch_helper(&self, call: &Listed) -> Option<&[u8]> {
        let ComparedSection { object, section, .. } = self.compared;
        object
            .symbols
            .get(section.relocation_at(call.offset)?.symbol)?
            .name
            .strip_prefix(b"__gnu_thumb1_case_")
    }

    /// The table that follows the instruction `number`, if that is `tbb` or `tbh`, a call of one of
    /// GCC's switch helpers, or the end of LLVM's sequence for Thumb-1.
    fn table_after(&self, number: usize) -> Option<Table> {
        let (section, listed) = (self.compared.section, &self.instructions[number]);
        let (entry_size, is_signed, origin) = match listed.effects.kind {
            Kind::TableBranch(size) => (size, false, 0),
            Kind::Call => match self.switch_helper(listed)? {
                b"uqi" => (1, false, 0),
                b"sqi" => (1, true, 0),
                b"uhi" => (2, false, 0),
                b"shi" => (2, true, 0),
                _ => return None,
            },
            // add r, pc;  ldrb or ldrh r, [r, #4];  lsls r, r, #1;  add pc, r
            Kind::UnknownJump => {
                let halfword = |back: u32| section.number(listed.offset.checked_sub(back)?, 2);
                let r = halfword(0)? >> 3 & 7;
                let sequence =
                    |load: u32| [0x4478 + r, load + 9 * r, 0x40 + 9 * r, 0x4487 + 8 * r].map(Some);
                let size = [0x7900, 0x8880]
                    .into_iter()
                    .position(|load| [6, 4, 2, 0].map(halfword) == sequence(load))?;
                (size as u32 + 1, false, 2)
            }
            _ => return None,
        };
        let bytes = self.unread_data_at(listed.end());
        (!bytes.is_empty()).then_some(Table { bytes, entry_size, is_signed, origin })
    }
}

/// The instructions of a section, as the plain image has them: with the real targets of branches.
fn decode(compared: &ComparedSection<'_>, decoder: &mut Decoder) -> Vec<Listed> {
    let ComparedSection { id, object, moved, outputs, .. } = *compared;
    let (mut instructions, mut left_in_it_block) =
        (Vec::with_capacity(compared.section.bytes.len() / 2), 0_u32);
    for span in object.code_spans(id.section) {
        let bytes_at = |offset: u32| {
            let address = moved.start.old.checked_add(offset)?;
            let length = if outputs.old.number(address, 2)? >> 11 >= 0b11101 { 4 } else { 2 };
            outputs.old.at(address, length).filter(|_| length <= span.end.saturating_sub(offset))
        };
        let mut offset = span.start;
        while let Some(bytes) = bytes_at(offset) {
            let (effects, is_conditional) = (decoder.decode(bytes), left_in_it_block > 0);
            instructions.push(Listed {
                offset,
                effects: Arc::clone(effects),
                is_conditional,
                destination: None,
            });
            left_in_it_block = match effects.kind {
                Kind::IfThen(count) => count,
                _ => left_in_it_block.saturating_sub(1),
            };
            offset += effects.length;
        }
    }
    instructions.shrink_to_fit();
    instructions
}

impl Listed {
    pub(super) fn end(&self) -> u32 {
        self.offset + self.effects.length
    }
}

impl Table {
    /// Where an `entry` leads, if the table is at `start`.
    pub(super) fn target(&self, start: u32, entry: u32) -> u32 {
        let halfwords = if self.is_signed { signed(entry, 8 * self.entry_size) } else { entry };
        start.wrapping_add(self.origin).wrapping_add(halfwords.wrapping_mul(2))
    }
}
