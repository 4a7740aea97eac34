//! Checks the structure of an edited section: that each edit is of an allowed kind, and that control
//! flows as it did. What the edited instructions do to registers is left to `values.rs`.

use std::ops::Range;
use std::sync::Arc;

use super::Both;
use super::effects::{Decoder, Effects, Kind, PC};
use super::listing::{Listed, Listing, Table};
use super::pc_use::{self, PcUse};
use super::sections::{ComparedSection, Faults};

/// What is reached by `adr` is taken to be at least this long, unless its data ends sooner.
const ADDRESSED_BYTES: u32 = 8;

/// What has become of an instruction.
pub(super) enum Counterpart {
    /// It is unchanged, but for a relocated field or a distance to the corresponding place.
    Same,
    /// With the new instruction, and its address.
    Replaced(Arc<Effects>, u32),
    Deleted,
}

/// The counterpart of each instruction of an edited section. Adds to `faults` what is wrong with its
/// structure.
pub(super) fn pair_instructions(
    listing: &Listing<'_>,
    decoder: &mut Decoder,
    faults: &mut Faults,
) -> Vec<Counterpart> {
    let compared = &listing.compared;
    let relocated = compared.relocated_bits().unwrap_or_default();
    let checker = Checker { listing, compared, relocated: &relocated };
    let mut fail = |what, offset| faults.add(compared, what, offset);

    let mut pairs = Vec::with_capacity(listing.instructions.len());
    for listed in &listing.instructions {
        pairs.push(checker.counterpart(listed, decoder).unwrap_or_else(|| {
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
    fn counterpart(&self, listed: &Listed, decoder: &mut Decoder) -> Option<Counterpart> {
        let moved = self.compared.moved;
        let new = moved.edits.as_ref()?.follow(listed.offset);
        let address = moved.start.new.wrapping_add(new.unwrap_or_else(|edit| edit.new.start));
        let Err(edit) = new else {
            return self.verify_same(listed, address).map(|()| Counterpart::Same);
        };
        (listed.end() <= edit.old.end).then_some(())?;
        if edit.new.is_empty() {
            // An IT block counts instructions.
            return (!listed.is_conditional).then_some(Counterpart::Deleted);
        }
        let bytes = self.compared.outputs.new.at(address, edit.new.end - edit.new.start)?;
        let is_one_for_one = edit.old == (listed.offset..listed.end())
            && bytes.len() == if *bytes.get(1)? >> 3 >= 0b11101 { 4 } else { 2 };
        // A `nop` that seems to be padding is not followed, so nothing would check its replacement.
        (is_one_for_one && address.is_multiple_of(2) && listed.effects.kind != Kind::Nop)
            .then(|| Counterpart::Replaced(Arc::clone(decoder.decode(bytes)), address))
    }

    /// Verifies that an instruction is at the new `address`, and refers to the same place as before.
    fn verify_same(&self, listed: &Listed, address: u32) -> Option<()> {
        let (moved, Effects { length, pc_use, .. }) = (self.compared.moved, *listed.effects);
        let is_whole = moved.place(listed.end() - 1)?.new == address.wrapping_add(length - 1);
        (is_whole && address.is_multiple_of(2)).then_some(())?;
        let Some(target) = self.listing.target(listed) else {
            return self.is_unchanged(listed.offset..listed.end(), address).then_some(());
        };
        let expected = match pc_use {
            PcUse::Branch { .. } => (target <= moved.size.old).then(|| moved.label(target))?,
            PcUse::Load { size, .. } => self.kept_data(target, size)?,
            _ => self.kept_data(target, 1)?,
        };
        let new_use = pc_use::pc_use(self.compared.outputs.new.at(address, length)?);
        (pc_use.differs_only_in_offset(new_use) && new_use.target(address) == Some(expected.new))
            .then_some(())
    }

    /// Where the `size` bytes at `offset` are, if they all remain in one piece and are aligned as before.
    fn kept_data(&self, offset: u32, size: u32) -> Option<Both<u32>> {
        let place = self.compared.moved.place(offset)?;
        let last = self.compared.moved.place(offset.checked_add(size - 1)?)?;
        (last == place.plus(size - 1) && place.old % 4 == place.new % 4).then_some(place)
    }

    /// Whether the bytes at these `offsets` of the object are at the new `address`, but for their
    /// relocated bits.
    fn is_unchanged(&self, offsets: Range<u32>, address: u32) -> bool {
        let ComparedSection { section, outputs, .. } = *self.compared;
        let length = offsets.end - offsets.start;
        let new = outputs.new.at(address, length);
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

    /// Verifies that the `table` after a `jump` is still there, and leads where it did.
    fn compare_table(&self, jump: &Listed, table: &Table) -> Option<()> {
        let ComparedSection { moved, outputs, .. } = *self.compared;
        let start = moved.place(table.bytes.start)?;
        let is_in_place = start == moved.place(jump.offset)?.plus(jump.effects.length)
            && moved.place(table.bytes.end - 1)? == start.plus(table.bytes.len() as u32 - 1);
        is_in_place.then_some(())?;
        self.listing.entries_of(table).try_for_each(|(entry, target)| {
            let new = outputs.new.number(moved.place(entry)?.new, table.entry_size)?;
            (target <= moved.size.old && table.target(start.new, new) == moved.label(target).new)
                .then_some(())
        })
    }

    /// Compares the `data` that follows the instruction `previous`. Only literals and zeros may be
    /// removed, only from its two ends, and only if no symbol names them.
    fn compare_data(&self, mut data: Range<u32>, previous: Option<usize>) -> Option<()> {
        let (listing, ComparedSection { section, moved, .. }) = (self.listing, *self.compared);
        if let Some((jump, table)) = previous.and_then(|it| listing.tables.get_key_value(&it)) {
            self.compare_table(&listing.instructions[*jump], table)?;
            data.start = table.bytes.end;
        }

        let is_kept = |&offset: &u32| moved.place(offset).is_some();
        let start = data.clone().find(is_kept).unwrap_or(data.end);
        let kept = start..(start..data.end).find(|it| !is_kept(it)).unwrap_or(data.end);
        if !kept.is_empty() {
            let place = self.kept_data(kept.start, kept.len() as u32)?;
            (self.is_unchanged(kept.clone(), place.new)
                && !(kept.end..data.end).any(|it| is_kept(&it)))
            .then_some(())?;
        }

        let mut loaded_to = 0;
        for offset in data.clone() {
            for reader in self.readers_of(offset) {
                if let PcUse::Load { size, .. } = reader {
                    loaded_to = loaded_to.max(offset.saturating_add(size));
                } else {
                    let end = data.end.min(offset.saturating_add(ADDRESSED_BYTES));
                    (kept.start <= offset && end <= kept.end).then_some(())?;
                }
            }
            let is_padding = || {
                section.number(offset, 1) == Some(0)
                    && self.relocated.get(offset as usize) == Some(&0)
            };
            let may_go =
                || !listing.entries.contains(&offset) && (offset < loaded_to || is_padding());
            (kept.contains(&offset) || may_go()).then_some(())?;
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
        // Control has never got to a pool, and so never to the `nop`s that lead up to it.
        let (mut end, mut rest) = (edit.old.start, listing.instructions[next..].iter().peekable());
        while let Some(nop) = rest.next_if(|it| it.offset == end && it.effects.kind == Kind::Nop) {
            end = nop.end();
        }
        let stops = matches!(
            previous.effects.kind,
            Kind::Branch { is_conditional: false }
                | Kind::Return
                | Kind::JumpToPointer
                | Kind::JumpToAddress
        );
        // A call or a trap at the end of a function does not return.
        let ends_function = matches!(previous.effects.kind, Kind::Call | Kind::Trap)
            && listing.function_at(previous.offset).end == edit.old.start;
        let is_unreachable = previous.end() < edit.old.start
            || listing.has_pool_at(end)
            || (stops || ends_function) && !previous.is_conditional;
        (is_unreachable && !section.is_execute_only()).then_some(())
    }

    /// Verifies that the function at these `offsets` is aligned as it may have asked, and keeps the
    /// distances within it if anything unknown may depend on them.
    fn verify_function(&self, offsets: Range<u32>) -> Option<()> {
        let (listing, ComparedSection { section, moved, .. }) = (self.listing, *self.compared);
        let entry = moved.label(offsets.start);
        let align = if listing.unaligned.contains(&offsets.start) {
            2
        } else {
            section.align.min(1 << entry.old.trailing_zeros().min(31))
        };
        (entry.new % align.max(2) == 0).then_some(())?;

        let [first, end] = [offsets.start, offsets.end]
            .map(|offset| listing.instructions.partition_point(|it| it.offset < offset));
        let numbers = first..end.max(first);
        if !listing.has_landing_pads(offsets.start) && !self.counts_bytes(numbers.clone()) {
            return Some(());
        }
        // Only what follows the last instruction may go.
        let last = listing.instructions[numbers].iter().rfind(|it| it.effects.kind != Kind::Nop);
        let matters = |&offset: &u32| {
            moved.place(offset).is_some()
                || last.is_some_and(|it| offset <= it.offset) && listing.index_at(offset).is_some()
        };
        let keeps_distance = |offset| moved.label(offset) == entry.plus(offset - offsets.start);
        (offsets.start..offsets.end.min(section.size))
            .filter(matters)
            .all(keeps_distance)
            .then_some(())
    }

    /// Whether the function whose instructions have these `numbers` computes an address within itself
    /// in a way that is not understood.
    fn counts_bytes(&self, mut numbers: Range<usize>) -> bool {
        let (listing, ComparedSection { section, moved, .. }) = (self.listing, *self.compared);
        let has_plain_address = listing.instructions[numbers.clone()].iter().any(|it| {
            matches!(it.effects.pc_use, PcUse::Address { .. })
                && listing.target(it).is_some_and(|it| section.relocation_at(it).is_none())
        });
        numbers.any(|number| {
            let listed = &listing.instructions[number];
            match listed.effects.kind {
                _ if listing.tables.contains_key(&number) => false,
                Kind::UnknownJump | Kind::TableBranch(_) => true,
                Kind::JumpToAddress => has_plain_address,
                Kind::Call => listing.switch_helper(listed).is_some(),
                _ if listed.effects.reads == !0 || listed.effects.reads >> PC == 0 => false,
                // LLVM's table jump for Thumb-1 reads `pc` three instructions before its end.
                _ => {
                    !listing.tables.contains_key(&(number + 3))
                        || moved.label(listed.offset + 6) != moved.label(listed.offset).plus(6)
                }
            }
        })
    }
}
