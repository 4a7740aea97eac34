//! Follows the registers of the old and the new version of an edited section together.
//!
//! Before each instruction, a [`State`] says which registers may differ between the two programs,
//! and what constant each program is sure to have in each register. Where paths meet, a register
//! differs if it does on either, and a constant is known only if both paths agree. So the states
//! only lose knowledge, and the search ends.
//!
//! | Old instruction | New one | What must hold |
//! |---|---|---|
//! | Builds a constant | Loads one into the same register, is the same, or is deleted | Nothing yet. The register differs unless the two constants correspond |
//! | Accesses memory | Does the same with another base or offset | Both bases are known, and the addresses correspond |
//! | Any | The same | It reads no register that differs, and neither does its callee |

use std::iter;

use object::elf;
use rustc_hash::FxHashMap;

use super::Both;
use super::calls::{Callees, Question};
use super::code::Counterpart;
use super::effects::{Effects, Kind, SP, effects};
use super::fields::Encoding;
use super::listing::{Flow, Listed, Listing, Listings};
use super::pc_use::PcUse;
use super::references::References;
use super::sections::Faults;

#[derive(Clone, Copy, Default, PartialEq)]
struct State {
    /// A bit for each register.
    differs: u16,
    old: [Option<Constant>; 16],
    new: [Option<u32>; 16],
}

/// A constant of the plain program.
#[derive(Clone, Copy, PartialEq)]
struct Constant {
    value: u32,
    /// If it is an address, the index of its symbol and its addend.
    address: Option<(u32, u32)>,
    /// Whether it is only the low half of that address, from a `movw`.
    is_half: bool,
}

/// Adds to `faults` each instruction of the listing `index` that may see another value than before.
pub(super) fn follow(
    listings: &Listings<'_>,
    index: usize,
    pairs: &[Counterpart],
    callees: &mut Callees<'_>,
    references: &mut References<'_>,
    faults: &mut Faults,
) {
    let listing = &listings.all[index];
    let mut follower = Follower { listing, callees, references };
    let flows: Vec<_> = (0..pairs.len()).map(|number| listings.flow((index, number))).collect();
    let if_skipped = |number: usize| {
        listing.instructions[number].is_conditional.then(|| listing.successor(number)).flatten()
    };
    // A state is large, so it is kept only where several paths may meet.
    let mut paths = vec![0_u32; pairs.len()];
    (0..pairs.len())
        .flat_map(|it| flows[it].next.iter().copied().chain(if_skipped(it)))
        .for_each(|it| paths[it] += 1);
    let (mut merged, mut is_reached) =
        (FxHashMap::<usize, State>::default(), vec![false; pairs.len()]);

    // An instruction that no path reaches is taken for an entry too, unless it is padding.
    let entries = listing.entries.iter().filter_map(|&it| Some((listing.index_at(it)?, true)));
    entries.clone().for_each(|(number, _)| paths[number] += 2);
    let others = (0..pairs.len())
        .filter(|&it| listing.instructions[it].effects.kind != Kind::Nop)
        .map(|it| (it, false));
    let mut work = Vec::new();
    for (start, is_entry) in entries.chain(others) {
        if is_entry || !is_reached[start] {
            paths[start] += 2;
            work.push((start, State::default()));
        }
        while let Some((first, mut state)) = work.pop() {
            // Follow one path for as long as it goes, and leave its side branches for later.
            let mut next = Some(first);
            while let Some(number) = next {
                is_reached[number] = true;
                if paths[number] > 1 {
                    state = merged.get(&number).map_or(state, |it| it.meet(state));
                    if merged.insert(number, state) == Some(state) {
                        break;
                    }
                }
                let (listed, flow) = (&listing.instructions[number], &flows[number]);
                work.extend(if_skipped(number).map(|it| (it, state)));
                let outcome = follower.step(listed, &pairs[number], &mut state);
                if outcome.and_then(|()| follower.leave(listed, flow, &mut state)).is_none() {
                    faults.add(&listing.compared, "a value of the instruction", listed.offset);
                    state = State::default();
                }
                next = flow.next.first().copied();
                work.extend(flow.next.iter().skip(1).map(|&it| (it, state)));
            }
        }
    }
}

impl State {
    fn meet(self, other: State) -> State {
        State {
            differs: self.differs | other.differs,
            old: std::array::from_fn(|it| self.old[it].filter(|_| self.old[it] == other.old[it])),
            new: std::array::from_fn(|it| self.new[it].filter(|_| self.new[it] == other.new[it])),
        }
    }

    /// Lets both programs execute an instruction with these `effects` on equal values.
    fn execute(&mut self, effects: &Effects) {
        each_of(effects.may_change).for_each(|it| self.forget(it));
        self.differs &= !effects.overwrites;
    }

    fn forget(&mut self, register: usize) {
        (self.old[register], self.new[register]) = (None, None);
    }
}

/// The numbers of the `registers` in a set.
fn each_of(registers: u16) -> impl Iterator<Item = usize> {
    let sets = iter::successors(Some(registers), |set| Some(set & set.checked_sub(1)?));
    sets.take_while(|&set| set != 0).map(|set| set.trailing_zeros() as usize)
}

struct Follower<'f, 'a, 'c, 'r> {
    listing: &'f Listing<'a>,
    callees: &'f mut Callees<'c>,
    references: &'f mut References<'r>,
}

impl Follower<'_, '_, '_, '_> {
    /// Applies an instruction and its `counterpart` to the `state`. `None` if they may do different things.
    fn step(
        &mut self,
        listed: &Listed,
        counterpart: &Counterpart,
        state: &mut State,
    ) -> Option<()> {
        let old = &listed.effects;
        match (counterpart, old.kind, old.pc_use) {
            (Counterpart::Same | Counterpart::Deleted, Kind::Nop, _) => Some(()),
            (Counterpart::Replaced(new, address), _, PcUse::Load { .. }) if old.overwrites == 0 => {
                self.verify_float_load(listed, new.pc_use, *address)
            }
            (_, Kind::Move(_) | Kind::MoveTop(_), _) => self.build(listed, counterpart, state),
            (_, _, PcUse::Load { size: 4, .. })
                if old.overwrites.is_power_of_two() && old.kind == Kind::Other =>
            {
                self.build(listed, counterpart, state)
            }
            (Counterpart::Same, Kind::Access { .. }, _) => self.access(listed, old, state),
            (Counterpart::Replaced(new, _), Kind::Access { .. }, _) => {
                self.access(listed, new, state)
            }
            (Counterpart::Same, ..) => {
                let is_same =
                    old.reads & state.differs == 0 && !self.adds_stale_distance(listed, state);
                is_same.then(|| state.execute(old))
            }
            _ => None,
        }
    }

    /// Verifies that the `new` load at `address` gives a floating-point register the same value as
    /// the instruction that it replaces.
    fn verify_float_load(&mut self, listed: &Listed, new: PcUse, address: u32) -> Option<()> {
        let (compared, source) = (&self.listing.compared, self.listing.target(listed)?);
        let found = compared.new_literal(new, address)?;
        let size = found.len() as u32;
        let is_same = match found.try_into() {
            Ok(word) => self.corresponds(listed, self.literal(source)?, u32::from_le_bytes(word)),
            Err(_) => {
                compared.section.at(source, size) == Some(found)
                    && !compared.section.has_relocation_in(source..source + size)
            }
        };
        (is_same && listed.effects.pc_use.differs_only_in_offset(new)).then_some(())
    }

    /// Whether the instruction adds `pc` to a distance that the edits have changed. Position-
    /// independent code does that, and has no relocation for a distance within its section.
    fn adds_stale_distance(&self, listed: &Listed, state: &State) -> bool {
        let compared = &self.listing.compared;
        let Some(code) =
            compared.section.number(listed.offset, 2).filter(|it| it & 0xff78 == 0x4478)
        else {
            return false;
        };
        state.old[(code >> 4 & 8 | code & 7) as usize].is_some_and(|constant| {
            let distance = constant.value.wrapping_add(4) & !1;
            let target = compared.moved.label(listed.offset.wrapping_add(distance));
            target != compared.moved.label(listed.offset).plus(distance)
        })
    }

    /// [`Follower::step`] for an instruction that builds a constant, or half of one.
    fn build(
        &mut self,
        listed: &Listed,
        counterpart: &Counterpart,
        state: &mut State,
    ) -> Option<()> {
        let (compared, old) = (self.listing.compared, &listed.effects);
        let register = old.overwrites.trailing_zeros() as usize;
        let constant = self.constant(listed, *state.old.get(register)?);
        let new_value = |effects: &Effects, address: u32| match (effects.kind, effects.pc_use) {
            (Kind::Move(value), _) => Some(value),
            (Kind::MoveTop(half), _) => Some(half << 16 | state.new[register]? & 0xffff),
            (Kind::Other, load) => {
                Some(u32::from_le_bytes(compared.new_literal(load, address)?.try_into().ok()?))
            }
            _ => None,
        };
        let (value, is_same) = match counterpart {
            // Its relocated field, or the data that it loads, has been compared already.
            Counterpart::Same => {
                let address = compared.moved.label(listed.offset).new;
                let new = effects(compared.outputs.new.at(address, old.length)?);
                (new_value(&new, address), old.reads & state.differs == 0)
            }
            _ if register == SP => return None,
            Counterpart::Replaced(..) if compared.section.is_execute_only() => return None,
            Counterpart::Replaced(new, address) => {
                let is_load =
                    matches!(new.pc_use, PcUse::Load { .. }) && new.overwrites == old.overwrites;
                (Some(new_value(new, *address).filter(|_| is_load)?), false)
            }
            Counterpart::Deleted => (state.new[register], false),
        };
        // A register that a deleted instruction has left with an old value says nothing of a symbol.
        let is_meant =
            !matches!((counterpart, old.kind), (Counterpart::Deleted, Kind::Other | Kind::Move(_)));
        let is_same = is_same
            || is_meant
                && constant.zip(value).is_some_and(|(old, new)| self.corresponds(listed, old, new));
        (state.old[register], state.new[register]) = (constant, value);
        state.differs = state.differs & !old.overwrites | if is_same { 0 } else { old.overwrites };
        Some(())
    }

    /// The constant that an instruction of the plain program builds in a register that `held` this.
    fn constant(&self, listed: &Listed, held: Option<Constant>) -> Option<Constant> {
        let section = self.listing.compared.section;
        let address = |kind| match section.relocation_at(listed.offset) {
            None => Some(None),
            Some(it) if it.kind == kind && it.addend.is_none() => Some(Some((
                it.symbol as u32,
                Encoding::WideMove.addend(section.number(listed.offset, 4)?),
            ))),
            Some(_) => None,
        };
        match listed.effects.kind {
            Kind::Move(value) => {
                let address = address(elf::R_ARM_THM_MOVW_ABS_NC)?;
                Some(Constant { value, address, is_half: address.is_some() })
            }
            Kind::MoveTop(half) => {
                let (low, address) = (held?, address(elf::R_ARM_THM_MOVT_ABS)?);
                let value = half << 16 | low.value & 0xffff;
                (low.address == address && low.is_half == address.is_some()).then_some(Constant {
                    value,
                    address,
                    is_half: false,
                })
            }
            _ => self.literal(self.listing.target(listed)?),
        }
    }

    /// The word at `offset` in the section. `None` if it has a symbol, since the program or a later
    /// tool may then change it.
    fn literal(&self, offset: u32) -> Option<Constant> {
        (!self.listing.entries.contains(&offset)).then_some(())?;
        let compared = self.listing.compared;
        let (section, word) = (compared.section, compared.section.number(offset, 4)?);
        let value =
            compared.outputs.old.number(compared.moved.start.old.wrapping_add(offset), 4)?;
        let address = match section.relocation_at(offset) {
            Some(it) if it.kind == elf::R_ARM_ABS32 => {
                Some((it.symbol as u32, it.addend.unwrap_or(word)))
            }
            _ if section.has_relocation_in(offset..offset + 4) => return None,
            _ => None,
        };
        Some(Constant { value, address, is_half: false })
    }

    /// [`Follower::step`] for a load or store, and the `new` instruction in its place.
    fn access(&mut self, listed: &Listed, new: &Effects, state: &mut State) -> Option<()> {
        let parts = |it: &Effects| match it.kind {
            Kind::Access { form, base, offset, stored } => Some(((form, stored), base, offset)),
            _ => None,
        };
        let Both { old: (form, old_base, old_offset), new: (new_form, new_base, new_offset) } =
            Both { old: &*listed.effects, new }.try_map(parts)?;
        let is_untouched =
            (old_base, old_offset) == (new_base, new_offset) && state.differs >> old_base & 1 == 0;
        // What the old base would have to be in the new program, for the old offset to do the same.
        let implied =
            state.new[new_base].map(|it| it.wrapping_add(new_offset).wrapping_sub(old_offset));
        let has_same_address = is_untouched
            || state.old[old_base]
                .zip(implied)
                .is_some_and(|(old, new)| self.corresponds(listed, old, new));
        (form == new_form && form.1 & state.differs == 0 && has_same_address)
            .then(|| state.execute(&listed.effects))
    }

    /// Applies what an instruction calls. `None` if a register that differs may be read there,
    /// or wherever the function returns, jumps or unwinds to.
    fn leave(&mut self, listed: &Listed, flow: &Flow, state: &mut State) -> Option<()> {
        let may_unwind = || flow.callee.is_some() && self.listing.has_landing_pads(listed.offset);
        (state.differs == 0 || !(flow.returns || flow.is_lost || may_unwind())).then_some(())?;
        for register in (0..16).filter(|_| flow.callee.is_some()) {
            let mut ask = |question| self.callees.ask(question, register, flow.callee.flatten());
            (state.differs >> register & 1 == 0 || !ask(Question::MayRead)).then_some(())?;
            if (state.old[register].is_some() || state.new[register].is_some())
                && ask(Question::MayChange)
            {
                state.forget(register);
            }
        }
        Some(())
    }

    /// Whether the value `new` means in the new program what the constant `old` meant.
    fn corresponds(&mut self, listed: &Listed, old: Constant, new: u32) -> bool {
        let compared = self.listing.compared;
        let place = compared.moved.start.old.wrapping_add(listed.offset);
        match old.address {
            None => old.value == new,
            Some((symbol, addend)) => {
                let address = (symbol as usize, addend);
                !old.is_half
                    && self.references.is_address(
                        compared.id.object,
                        address,
                        Both { old: old.value, new },
                        place,
                    )
            }
        }
    }
}
