//! Checks the structure of an edited section: that each edit is of an allowed kind, and that control
//! flows as it did. What the edited instructions do to registers is left to `values.rs`.

use std::ops::Range;

use object::elf;

use super::Both;
use super::effects::{Effects, Kind, PC, effects};
use super::listing::{Listed, Listing};
use super::pc_use::PcUse;
use super::sections::{ComparedSection, Faults};

/// `SHF_ARM_PURECODE`: the section may be mapped so that it cannot be read.
const EXECUTE_ONLY: elf::SectionFlags = elf::SectionFlags(0x2000_0000);
/// What is reached by `adr` is taken to be at least this long, unless its data ends sooner.
const ADDRESSED_BYTES: u32 = 8;

/// What has become of an instruction.
#[derive(Clone, Copy)]
pub(super) enum Counterpart {
    /// It is unchanged, but for a relocated field or a distance to the corresponding place.
    Same,
    /// With the new instruction, and its address.
    Replaced(Effects, u32),
    Deleted,
}

/// The counterpart of each instruction of an edited section. Adds to `faults` what is wrong with its
/// structure.
pub(super) fn pair_instructions(listing: &Listing<'_>, faults: &mut Faults) -> Vec<Counterpart> {
    let compared = &listing.compared;
    let relocated = compared.relocated_bits().unwrap_or_default();
    let checker = Checker { listing, compared, relocated: &relocated };
    let mut fail = |what, offset| faults.add(compared, what, offset);

    let mut pairs = Vec::with_capacity(listing.instructions.len());
    for listed in &listing.instructions {
        pairs.push(checker.counterpart(listed).unwrap_or_else(|| {
            fail("the instruction", listed.offset);
            Counterpart::Same
        }));
    }
    let ends = [0].into_iter().chain(listing.instructions.iter().map(Listed::end));
    let starts = listing.instructions.iter().map(|it| it.offset).chain([compared.section.size]);
    for (number, data) in
        ends.zip(starts).map(|(start, end)| start..end).enumerate().filter(|it| !it.1.is_empty())
    {
        checker
            .compare_data(data.clone(), number.checked_sub(1))
            .unwrap_or_else(|| fail("the data", data.start));
    }
    for edit in compared.moved.edits.iter().flat_map(|it| &it.0).filter(|it| !it.new.is_empty()) {
        checker
            .verify_addition(edit)
            .unwrap_or_else(|| fail("what is inserted", edit.old.start.saturating_sub(1)));
    }
    for &start in &listing.functions {
        checker
            .verify_function(listing.function_at(start))
            .unwrap_or_else(|| fail("the function", start));
    }
    pairs
}

struct Checker<'a> {
    listing: &'a Listing<'a>,
    compared: &'a ComparedSection<'a>,
    /// For each byte, the bits that a relocation fills in.
    relocated: &'a [u8],
}

impl Checker<'_> {
    /// `None` if the instruction has changed in a way that no edit may.
    fn counterpart(&self, listed: &Listed) -> Option<Counterpart> {
        let (moved, new) = (self.compared.moved, self.compared.outputs.new);
        let (length, address) = (listed.effects.length, moved.label(listed.offset).new);
        let Some(edit) = moved.edits.as_ref()?.covering(listed.offset) else {
            (moved.place(listed.end() - 1)?.new == address.wrapping_add(length - 1))
                .then_some(())?;
            let Some(target) = self.listing.target(listed) else {
                return self.is_unchanged(listed.offset..listed.end()).then_some(Counterpart::Same);
            };
            let new_use = effects(new.at(address, length)?).pc_use;
            let expected = match listed.effects.pc_use {
                PcUse::Branch { .. } => {
                    Some(moved.label(target)).filter(|_| target <= moved.size.old)?
                }
                PcUse::Load { size, .. } => self.kept_data(target, size)?,
                _ => self.kept_data(target, 1)?,
            };
            let is_same = listed.effects.pc_use.differs_only_in_offset(new_use)
                && new_use.target(address) == Some(expected.new);
            return is_same.then_some(Counterpart::Same);
        };
        (edit.old.start <= listed.offset && listed.end() <= edit.old.end).then_some(())?;
        if edit.new.is_empty() {
            // An IT block counts instructions.
            return (!listed.is_conditional).then_some(Counterpart::Deleted);
        }
        let bytes = new.at(address, edit.new.end - edit.new.start)?;
        let is_one_instruction = bytes.len() == if *bytes.get(1)? >> 3 >= 0b11101 { 4 } else { 2 };
        (is_one_instruction && edit.old == (listed.offset..listed.end()))
            .then(|| Counterpart::Replaced(effects(bytes), address))
    }

    /// Where the `size` bytes at `offset` are, if they all remain in one piece and are aligned as before.
    fn kept_data(&self, offset: u32, size: u32) -> Option<Both<u32>> {
        let place = self.compared.moved.place(offset)?;
        let last = self.compared.moved.place(offset.checked_add(size - 1)?)?;
        (last == place.plus(size - 1) && place.old % 4 == place.new % 4).then_some(place)
    }

    /// Whether these bytes all remain as they are in the object, but for their relocated bits.
    fn is_unchanged(&self, offsets: Range<u32>) -> bool {
        let ComparedSection { section, moved, outputs, .. } = *self.compared;
        let length = offsets.end - offsets.start;
        let new = moved.place(offsets.start).and_then(|it| outputs.new.at(it.new, length));
        let relocated = self.relocated.get(offsets.start as usize..offsets.end as usize);
        let Some(((old, new), relocated)) =
            section.at(offsets.start, length).zip(new).zip(relocated)
        else {
            return false;
        };
        old.iter()
            .zip(new)
            .zip(relocated)
            .all(|((old, new), relocated)| (old ^ new) & !relocated == 0)
    }

    /// Compares the `data` that follows the instruction `previous`. A jump table must lead where it
    /// did. Of the rest, only literals and zeros may be removed, and only from its two ends.
    fn compare_data(&self, mut data: Range<u32>, previous: Option<usize>) -> Option<()> {
        let (listing, ComparedSection { section, moved, outputs, .. }) =
            (self.listing, *self.compared);
        if let Some((number, table)) = previous.and_then(|it| Some((it, listing.tables.get(&it)?)))
        {
            let (jump, start) =
                (&listing.instructions[number], moved.place(table.bytes.start)?.new);
            let last = moved.place(table.bytes.end - 1)?.new;
            (start == moved.place(jump.offset)?.new + jump.effects.length
                && last - start == table.bytes.len() as u32 - 1)
                .then_some(())?;
            for (entry, target) in listing.entries_of(table) {
                let new = outputs.new.number(moved.place(entry)?.new, table.entry_size)?;
                (target <= moved.size.old && table.target(start, new) == moved.label(target).new)
                    .then_some(())?;
            }
            data.start = table.bytes.end;
        }

        let kept: Vec<_> = data.clone().filter(|&it| moved.place(it).is_some()).collect();
        let kept = kept
            .first()
            .zip(kept.last())
            .map_or(data.end..data.end, |(&first, &last)| first..last + 1);
        (kept.is_empty()
            || self.kept_data(kept.start, kept.len() as u32).is_some()
                && self.is_unchanged(kept.clone()))
        .then_some(())?;
        let mut loaded_to = 0;
        for offset in data.clone() {
            for reader in self.readers_of(offset) {
                match reader {
                    PcUse::Load { size, .. } => loaded_to = loaded_to.max(offset + size),
                    _ => (kept.contains(&offset)
                        && kept.end >= data.end.min(offset + ADDRESSED_BYTES))
                    .then_some(())?,
                }
            }
            let is_padding = || {
                section.number(offset, 1) == Some(0)
                    && self.relocated.get(offset as usize) == Some(&0)
            };
            (kept.contains(&offset) || offset < loaded_to || is_padding()).then_some(())?;
        }
        Some(())
    }

    fn readers_of(&self, offset: u32) -> impl Iterator<Item = PcUse> {
        let targets = &self.listing.data_targets;
        let readers = targets[targets.partition_point(|it| it.0 < offset)..]
            .iter()
            .take_while(move |it| it.0 == offset);
        readers.map(|it| self.listing.instructions[it.1].effects.pc_use)
    }

    /// Verifies an `edit` that adds bytes. It replaces one instruction, or it inserts `nop`s between
    /// two, or it inserts anything where control cannot get.
    fn verify_addition(&self, edit: &Both<Range<u32>>) -> Option<()> {
        let (listing, ComparedSection { section, moved, outputs, .. }) =
            (self.listing, *self.compared);
        if !edit.old.is_empty() {
            return listing.index_at(edit.old.start).map(drop);
        }
        let added =
            outputs.new.at(moved.start.new + edit.new.start, edit.new.end - edit.new.start)?;
        let next = listing.instructions.partition_point(|it| it.offset < edit.old.start);
        let previous = listing.instructions[..next].last()?;
        let is_between = previous.end() <= edit.old.start
            && !listing.instructions.get(next).is_some_and(|it| it.is_conditional);
        (is_between && added.len() % 2 == 0).then_some(())?;
        if previous.end() == edit.old.start && added.chunks(2).all(|it| it == [0x00, 0xbf]) {
            return Some(());
        }
        // Control has never got past data, and so never past the `nop`s that lead up to it.
        let (mut end, mut rest) = (edit.old.start, listing.instructions[next..].iter().peekable());
        while let Some(nop) = rest.next_if(|it| it.offset == end && it.effects.kind == Kind::Nop) {
            end = nop.end();
        }
        let precedes_data = end < section.size && rest.peek().is_none_or(|it| it.offset != end);
        let stops = matches!(
            previous.effects.kind,
            Kind::Branch { is_conditional: false }
                | Kind::Return
                | Kind::JumpToPointer
                | Kind::JumpToAddress
        ) || matches!(previous.effects.kind, Kind::Call | Kind::Trap)
            && previous.end() == edit.old.start
            && listing.function_at(previous.offset).end == edit.old.start;
        let is_unreachable =
            previous.end() < edit.old.start || precedes_data || stops && !previous.is_conditional;
        (is_unreachable && !section.has(EXECUTE_ONLY)).then_some(())
    }

    /// Verifies that the function at these `offsets` is aligned as it may have asked, and keeps the
    /// distances within it if anything unknown may depend on them.
    fn verify_function(&self, offsets: Range<u32>) -> Option<()> {
        let (listing, ComparedSection { object, section, moved, .. }) =
            (self.listing, *self.compared);
        let entry = moved.label(offsets.start);
        let align = if listing.unaligned.contains(&offsets.start) {
            2
        } else {
            section.align.min(1 << entry.old.trailing_zeros().min(31))
        };
        (entry.new % align.max(2) == 0).then_some(())?;

        let [first, end] = [offsets.start, offsets.end]
            .map(|offset| listing.instructions.partition_point(|it| it.offset < offset));
        let own = &listing.instructions[first..end.max(first)];
        let has_plain_address = own.iter().any(|it| {
            matches!(it.effects.pc_use, PcUse::Address { .. })
                && listing.target(it).is_some_and(|it| section.relocation_at(it).is_none())
        });
        let counts_bytes = |(number, listed): (usize, &Listed)| match listed.effects.kind {
            _ if listing.tables.contains_key(&number) => false,
            Kind::UnknownJump | Kind::TableBranch(_) => true,
            Kind::JumpToAddress => has_plain_address,
            Kind::Call => listing.switch_helper(listed).is_some(),
            _ if listed.effects.reads == !0 => false,
            // The start of LLVM's table jump for Thumb-1 reads `pc`, and must stay three instructions before its end.
            _ if listed.effects.reads >> PC == 1 => {
                !listing.tables.contains_key(&(number + 3))
                    || moved.label(listed.offset + 6) != moved.label(listed.offset).plus(6)
            }
            _ => false,
        };
        let must_be_rigid = (first..).zip(own).any(counts_bytes)
            || object.with_landing_pads.contains(&(self.compared.id.section, offsets.start));
        let last = own.iter().rfind(|it| it.effects.kind != Kind::Nop);
        let keeps_distance =
            |it: &Listed| moved.label(it.offset) == entry.plus(it.offset - offsets.start);
        (!must_be_rigid
            || own
                .iter()
                .filter(|it| last.is_some_and(|last| it.offset <= last.offset))
                .all(keeps_distance))
        .then_some(())
    }
}
