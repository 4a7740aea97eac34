//! Collects the constants of a function, and how far from each a base may lie.
//!
//! A constant is built by a literal load, by a wide move, or by `movw` and `movt`. If its register is
//! only used to address memory, any base will do from which the offsets still reach. And if some
//! register already holds such a base, the constant need not be built at all:
//!
//! ```text
//! ldr r3, =0x40001400        ldr r3, =0x40001400
//! str r0, [r3]               str r0, [r3]
//! ldr r2, =0x40001404
//! str r1, [r2]               str r1, [r3, #4]
//! ```
//!
//! A register that a debugger may read keeps its value, as does one that is set in an IT block.

use std::ops::Range;

use consthoist_objects::thumb::{self, Access, LoadForm, Operation, Registers, Width};
use object::elf;

use crate::analysis::{Analysis, Freedom};
use crate::bases::Bases;
use crate::decode::{Code, LocatedInstruction};
use crate::flow::{self, BASE_REGISTERS, Held};
use crate::literal::{Address, Literal};
use crate::program::Function;

/// How many instructions after a `movw` its `movt` is looked for.
const MAX_PAIR_DISTANCE: usize = 32;

pub(crate) struct Constant {
    /// The bytes of the instruction that builds it, or of the `movw`.
    pub(crate) first: Range<usize>,
    pub(crate) source: Source,
    /// `None` for `vldr`.
    pub(crate) register: Option<u16>,
    pub(crate) literal: Literal,
    /// The offsets from the literal's origin that can serve in its place.
    pub(crate) bases: Bases,
    /// Whether its register is used for more than addressing, and so must get this very value.
    is_pinned: bool,
    /// The accesses whose offsets have to follow the base.
    pub(crate) users: Vec<User>,
    /// The bytes of the instructions that built other constants, which this one now serves for.
    pub(crate) redundant: Vec<Range<usize>>,
    /// Whether an earlier layout has found no room for its word within reach.
    pub(crate) has_fallen_short: bool,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Source {
    Load(LoadForm),
    Move,
    /// With the bytes of the `movt`.
    MovePair(Range<usize>),
}

#[derive(Clone)]
pub(crate) struct User {
    pub(crate) bytes: Range<usize>,
    pub(crate) access: Access,
    /// The offset of the accessed address from the constant's origin.
    pub(crate) address: i64,
    /// The widest encoding that it may get.
    width: Width,
}

/// The constants of the function `index`, in the order of their instructions. Only loads from
/// within `gaps` count, since other literals stay where they are.
pub(crate) fn constants(
    analysis: &Analysis<'_>,
    index: usize,
    freedom: Freedom,
    gaps: &[Range<usize>],
) -> Option<Vec<Constant>> {
    let (program, function) = (analysis.program, &analysis.program.functions[index]);
    let collector = Collector {
        analysis,
        index,
        function,
        code: program.code(function.id)?,
        instructions: program.instructions(function),
        bytes: program.section(function.id).data,
    };
    let mut found = Vec::new();
    let is_label = analysis.may_add_loads(index, freedom).then(|| collector.labels());
    for (number, located) in collector.instructions.iter().enumerate() {
        match (located.operation(), &is_label) {
            (Operation::Load(form, _), _) => {
                let target = located.data_target()?;
                if gaps
                    .get(gaps.partition_point(|it| it.end <= target))
                    .is_some_and(|it| it.contains(&target))
                {
                    let literal = analysis.facts.literals.at(program, function, target, form)?;
                    found.push((number, Constant::new(located, Source::Load(form), literal)));
                }
            }
            (Operation::MoveWide(value), Some(is_label)) => {
                found.extend(collector.moved(number, value, is_label))
            }
            _ => {}
        }
    }
    if freedom > Freedom::Rigid {
        collector.find_bases(&mut found, analysis.may_widen(index, freedom));
    }
    Some(found.into_iter().map(|it| it.1).collect())
}

struct Collector<'a> {
    analysis: &'a Analysis<'a>,
    index: usize,
    function: &'a Function<'a>,
    code: &'a Code,
    instructions: &'a [LocatedInstruction],
    /// The contents of the function's section.
    bytes: &'a [u8],
}

/// A constant, with the number of the instruction that completes it.
type Numbered = (usize, Constant);

impl Collector<'_> {
    /// The instructions that tables of absolute addresses lead to.
    fn table_targets(&self) -> Vec<usize> {
        let offsets = self.analysis.restrictions[self.index].table_targets.iter();
        offsets
            .filter_map(|offset| {
                self.instructions.binary_search_by_key(offset, |it| it.offset).ok()
            })
            .collect()
    }

    /// For each instruction, whether a branch or a table leads to it.
    fn labels(&self) -> Vec<bool> {
        let (graph, mut is_label) =
            (&self.analysis.facts.flow.graphs[self.index], vec![false; self.instructions.len()]);
        let targets = graph.nodes.iter().flat_map(|it| graph.targets(it)).copied();
        targets.chain(self.table_targets()).for_each(|it| is_label[it] = true);
        is_label
    }

    /// The constant that the wide move `number` builds from `value`, alone or with a `movt`.
    fn moved(&self, number: usize, value: u32, is_label: &[bool]) -> Option<Numbered> {
        let (low, nodes) =
            (&self.instructions[number], &self.analysis.facts.flow.graphs[self.index].nodes);
        let register = low.instruction.writes;
        (register.trailing_zeros() <= BASE_REGISTERS.into() || register == 1 << 14).then_some(())?;
        let later = (number + 1..self.instructions.len()).take(MAX_PAIR_DISTANCE);
        let mut same_block = later.take_while(|&it| nodes[it - 1].is_straight() && !is_label[it]);
        let next_use = same_block.find(|&it| {
            (nodes[it].reads | self.instructions[it].instruction.writes) & register != 0
        });
        let is_top = |&it: &usize| {
            let top = &self.instructions[it];
            top.operation() == Operation::MoveTop && !top.is_conditional && !low.is_conditional
        };
        let low_relocation = self.code.relocation_at(low.offset);
        let Some(last) = next_use.filter(is_top) else {
            let lone = Constant::new(low, Source::Move, Literal::number(value));
            return low_relocation.is_none().then_some((number, lone));
        };

        let top = &self.instructions[last];
        let section = self.analysis.program.section(self.function.id);
        let half = |word: Option<u32>| word.map(thumb::move_immediate);
        let join = |low: u32, top: i16| (top as u32) << 16 | low & 0xffff;
        let literal = match (low_relocation, self.code.relocation_at(top.offset)) {
            (None, None) => Literal::number(join(value, half(section.word(top.offset))?)),
            (Some(a), Some(b))
                if (a.r_type, b.r_type, a.r_sym)
                    == (elf::R_ARM_THM_MOVW_ABS_NC, elf::R_ARM_THM_MOVT_ABS, b.r_sym)
                    && half(section.word(top.offset)) == Some(value as i16) =>
            {
                let address = Address {
                    object: self.function.id.object,
                    symbol: a.r_sym as usize,
                    addend: value as i16 as u32,
                };
                self.analysis.facts.literals.of_address(address)?
            }
            _ => return None,
        };
        Some((last, Constant::new(low, Source::MovePair(top.bytes()), literal)))
    }

    /// Widens the set of bases of each constant that is only used as an address, and removes from
    /// `found` those that an earlier one can serve for.
    fn find_bases(&self, found: &mut Vec<Numbered>, may_widen: bool) {
        let mut defined = vec![None; self.instructions.len()];
        for (position, (number, constant)) in found.iter().enumerate() {
            let is_base = |&register: &u16| {
                register < BASE_REGISTERS
                    && !self.instructions[*number].is_conditional
                    && self.analysis.facts.literals.has_neighbours(constant.literal)
            };
            defined[*number] =
                constant.register.filter(is_base).map(|register| (position, register));
        }
        if defined.iter().all(Option::is_none) {
            return;
        }
        let decode = |it: &LocatedInstruction| Access::decode(&self.bytes[it.bytes()]);
        let accesses: Vec<_> = self.instructions.iter().map(decode).collect();
        let held = flow::held_constants(
            &self.analysis.facts.flow,
            self.index,
            &self.table_targets(),
            |number| self.instructions[number].operation() == Operation::Nop,
            |number| defined[number].map(|it| it.1),
            |number| accesses[number].map_or(0, |it| 1 << it.base | it.stored()),
        );
        // The position in `found` of the constant that a register holds before an instruction.
        let holder = |held: &Held, register: u16| {
            Some(defined[(*held.get(usize::from(register))?)? as usize]?.0)
        };

        let mut users = vec![Vec::new(); found.len()];
        let mut based = vec![0; self.instructions.len()];
        for (number, access) in accesses.iter().enumerate() {
            let Some((access, position)) =
                access.and_then(|it| Some((it, holder(&held[number], it.base)?)))
            else {
                continue;
            };
            users[position].push((
                number,
                User::new(&self.instructions[number], access, found[position].1.literal),
            ));
            based[number] = 1 << access.base & !access.stored();
        }
        let live = self.live_apart_from(&based);

        // For each constant: the position of the one that builds its base, and whether its own
        // register gets that base.
        let mut leaders: Vec<_> = (0..found.len()).map(|position| (position, true)).collect();
        for (position, users) in users.into_iter().enumerate() {
            let (number, (earlier, rest)) = (found[position].0, found.split_at_mut(position));
            let constant = &mut rest[0].1;
            let is_dead =
                |register: u16| live.get(number + 1).is_some_and(|it| it >> register & 1 == 0);
            let Some(own) = constant.register.filter(|&it| !users.is_empty() && is_dead(it)) else {
                continue;
            };

            // Its own register must hold the base where the constant was built, and another one
            // must hold it at each access.
            let holder_at_users = |register: u16| {
                let is_free = |(number, user): &(usize, User)| {
                    (self.instructions[*number].instruction.writes | user.access.stored())
                        >> register
                        & 1
                        == 0
                };
                let first = holder(&held[users[0].0], register)?;
                users
                    .iter()
                    .all(|it| is_free(it) && holder(&held[it.0], register) == Some(first))
                    .then_some(first)
            };
            let others =
                (0..BASE_REGISTERS).filter(|&it| it != own).map(|it| (it, holder_at_users(it)));
            let mut candidates = [(own, holder(&held[number], own))].into_iter().chain(others);
            let users: Vec<_> = users.iter().map(|it| it.1.clone()).collect();
            let served = candidates.find_map(|(register, holder)| {
                let holder = holder.filter(|&it| it < position && leaders[it].1)?;
                let leader = leaders[holder].0;
                earlier[leader]
                    .1
                    .serve(constant, &users, register, may_widen)
                    .then_some((leader, register == own))
            });
            match served {
                Some(leader) => leaders[position] = leader,
                None => constant.is_pinned = constant.add_users(Bases::ANY, users).is_none(),
            }
        }
        let mut leaders = leaders.into_iter().enumerate();
        found.retain(|_| leaders.next().is_some_and(|(position, (leader, _))| leader == position));
    }

    /// The registers that are live before each instruction, if its use of the registers in `based` as
    /// a base is not counted. What a debugger may read counts as live, as does all that is pushed.
    fn live_apart_from(&self, based: &[Registers]) -> Vec<Registers> {
        let watched = self.analysis.watched_registers(self.index);
        self.analysis.facts.flow.live_before(self.index, |number, node| {
            (node.reads | self.instructions[number].instruction.reads) & !based[number]
                | watched[number]
        })
    }
}

impl Constant {
    fn new(first: &LocatedInstruction, source: Source, literal: Literal) -> Constant {
        let writes = first.instruction.writes;
        Constant {
            first: first.bytes(),
            source,
            register: (writes != 0).then_some(writes.trailing_zeros() as u16),
            literal,
            bases: Bases::only(literal.offset),
            is_pinned: true,
            users: Vec::new(),
            redundant: Vec::new(),
            has_fallen_short: false,
        }
    }

    /// The bytes of the instructions that build it.
    pub(crate) fn instructions(&self) -> impl Iterator<Item = Range<usize>> {
        let top = if let Source::MovePair(top) = &self.source { Some(top.clone()) } else { None };
        [self.first.clone()].into_iter().chain(top)
    }

    pub(crate) fn size(&self) -> usize {
        self.instructions().map(|it| it.len()).sum()
    }

    /// The bases that can serve if one access is widened by two bytes. `None` unless that gives more.
    pub(crate) fn bases_with_wide_access(&self) -> Option<Bases> {
        let narrow = self.users.iter().filter(|it| it.width == Width::Narrow).count();
        let wide = self.users.iter().map(|it| User { width: Width::Wide, ..it.clone() });
        common_bases(Bases::ANY, wide).filter(|_| narrow == 1 && !self.is_pinned)
    }

    /// Takes over the `users` of the `other` constant, with `register` as their base, if one value
    /// can serve for both. Narrow accesses may be widened, as far as deleting `other` pays for that.
    fn serve(&mut self, other: &Constant, users: &[User], register: u16, may_widen: bool) -> bool {
        let is_related = self.literal.origin == other.literal.origin;
        let growth = 2 * users.iter().filter(|it| it.width == Width::Narrow).count();
        let least_widths =
            [Some(Width::Narrow), (may_widen && growth <= other.size()).then_some(Width::Wide)];
        let takes = |least: Width| {
            let adopt = |it: &User| {
                let mut user = User { width: it.width.max(least), ..it.clone() };
                user.access.base = register;
                user
            };
            self.add_users(self.bases, users.iter().map(adopt).collect()).is_some()
        };
        let is_served = is_related && least_widths.into_iter().flatten().any(takes);
        self.redundant.extend(other.instructions().filter(|_| is_served));
        is_served
    }

    /// Adds `users`, if some of the `bases` can serve them all.
    fn add_users(&mut self, bases: Bases, users: Vec<User>) -> Option<()> {
        // A move may stay as it is, so its own value has to remain a base.
        let is_possible =
            |it: &Bases| matches!(self.source, Source::Load(_)) || it.contains(self.literal.offset);
        self.bases = common_bases(bases, users.iter().cloned()).filter(is_possible)?;
        self.users.extend(users);
        Some(())
    }
}

impl User {
    fn new(located: &LocatedInstruction, access: Access, base: Literal) -> User {
        let width = if located.instruction.length == 2 { Width::Narrow } else { Width::Wide };
        let address = base.offset + i64::from(access.offset);
        User { bytes: located.bytes(), access, address, width }
    }
}

/// Those of the `bases` from which each of the `users` reaches its address.
fn common_bases(bases: Bases, mut users: impl Iterator<Item = User>) -> Option<Bases> {
    users.try_fold(bases, |bases, it| {
        bases.intersect(Bases::reaching(it.address, it.access.offsets(it.width)?))
    })
}
