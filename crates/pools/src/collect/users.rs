//! Finds the accesses that each constant is the base of, and which constants an earlier one makes
//! redundant.
//!
//! An access is a *user* of a constant if its base register holds that constant on every path. If
//! users are all that read the register, the constant may give way to any base that they reach.

use consthoist_objects::thumb::{Access, Operation, Registers};
use smallvec::SmallVec;

use super::constant::{User, Users};
use super::{Collector, Numbered};
use crate::decode::LocatedInstruction;
use crate::flow::{self, BASE_REGISTERS, ConstantId, Held};

/// Widens the set of bases of each constant that is only used as an address, and removes from `found`
/// those that an earlier one can serve for. Constants are known by their positions in `found`.
pub(super) fn find_bases(collector: &Collector<'_>, found: &mut Vec<Numbered>, may_widen: bool) {
    let Some(dataflow) = Dataflow::new(collector, found) else { return };
    // For each constant: the one that builds its base, and whether its own register gets that base.
    let mut leaders: Vec<_> = (0..found.len()).map(|position| (position, true)).collect();
    for position in 0..found.len() {
        let (earlier, rest) = found.split_at_mut(position);
        let (number, constant) = (rest[0].0, &mut rest[0].1);
        let Some(own) =
            constant.register.filter(|&it| dataflow.is_only_a_base(position, number, it))
        else {
            continue;
        };
        let users: Users = dataflow.users[position].iter().map(|it| it.1.clone()).collect();

        // Its own register must hold a base where the constant was built, and any other at each user.
        let others = (0..BASE_REGISTERS)
            .filter(|&it| it != own)
            .map(|it| (it, dataflow.holder_at_users(position, it)));
        let mut candidates = [(own, dataflow.holder(number, own))].into_iter().chain(others);
        let served = candidates.find_map(|(register, holder)| {
            let (leader, _) = leaders[holder.filter(|&it| it < position && leaders[it].1)?];
            earlier[leader]
                .1
                .serve(constant, &users, register, may_widen)
                .then_some((leader, register == own))
        });
        match served {
            Some(leader) => leaders[position] = leader,
            None => constant.unpin(users),
        }
    }
    let mut is_leader =
        leaders.into_iter().enumerate().map(|(position, (leader, _))| leader == position);
    found.retain(|_| is_leader.next() == Some(true));
}

/// Where the constants of a function go. Each list but `users` has an entry for each instruction.
struct Dataflow<'a> {
    instructions: &'a [LocatedInstruction],
    held: Vec<Held>,
    /// The users of each constant, with the numbers of their instructions.
    users: Vec<SmallVec<[(usize, User); 1]>>,
    /// The registers whose values something other than a user may read. A debugger counts too.
    live: Vec<Registers>,
}

impl<'a> Dataflow<'a> {
    /// `None` if none of the constants can be a base.
    fn new(collector: &Collector<'a>, found: &[Numbered]) -> Option<Dataflow<'a>> {
        let Collector { analysis, index, instructions, bytes, .. } = *collector;
        // The constant that each instruction completes, and its register, if that can be a base.
        let mut defined = vec![None; instructions.len()];
        for (position, (number, constant)) in found.iter().enumerate() {
            let may_be_base = !instructions[*number].is_conditional
                && analysis.facts.literals.has_neighbours(constant.literal);
            let id = u16::try_from(position + 1).ok().and_then(ConstantId::new);
            defined[*number] =
                id.zip(constant.register.filter(|&it| may_be_base && it < BASE_REGISTERS));
        }
        defined.iter().any(Option::is_some).then_some(())?;

        let accesses: Vec<_> =
            instructions.iter().map(|it| Access::decode(&bytes[it.bytes()])).collect();
        let held = flow::held_constants(
            &analysis.facts.flow,
            index,
            &collector.table_targets(),
            |number| instructions[number].operation() == Operation::Nop,
            |number| defined[number],
            |number| accesses[number].map_or(0, |it| 1 << it.base | it.stored()),
        );
        let mut dataflow = Dataflow {
            instructions,
            held,
            users: vec![SmallVec::new(); found.len()],
            live: Vec::new(),
        };

        let mut only_as_base = vec![0; instructions.len()];
        for (number, access) in
            accesses.into_iter().enumerate().filter_map(|(number, it)| Some((number, it?)))
        {
            let Some(position) = dataflow.holder(number, access.base) else { continue };
            dataflow.users[position].push((
                number,
                User::new(&instructions[number], access, found[position].1.literal),
            ));
            only_as_base[number] = 1 << access.base & !access.stored();
        }
        // A node leaves out what a push saves for the caller, but here that is the constant itself.
        let watched = analysis.watched_registers(index);
        dataflow.live = analysis.facts.flow.live_before(index, |number, node| {
            (node.reads | instructions[number].instruction.reads) & !only_as_base[number]
                | watched[number]
        });
        Some(dataflow)
    }

    /// The constant that a `register` holds before the instruction `number`.
    fn holder(&self, number: usize, register: u16) -> Option<usize> {
        Some(usize::from((*self.held[number].get(usize::from(register))?)?.get()) - 1)
    }

    /// The constant that a `register` holds at every user of the constant at `position`, if none of
    /// those loads or stores that register.
    fn holder_at_users(&self, position: usize, register: u16) -> Option<usize> {
        let holder = |(number, user): &(usize, User)| {
            let transferred = self.instructions[*number].instruction.writes | user.access.stored();
            self.holder(*number, register).filter(|_| transferred & 1 << register == 0)
        };
        self.users[position].iter().map(holder).reduce(|a, b| a.filter(|_| a == b))?
    }

    /// Whether the constant at `position`, which the instruction `number` completes in a `register`,
    /// has users and no other readers.
    fn is_only_a_base(&self, position: usize, number: usize, register: u16) -> bool {
        !self.users[position].is_empty()
            && self.live.get(number + 1).is_some_and(|it| it & 1 << register == 0)
    }
}
