//! A constant that a function builds, and the accesses to memory that it is the base of.

use std::ops::Range;

use consthoist_objects::thumb::{Access, LoadForm, Width};
use smallvec::SmallVec;

use super::Bases;
use crate::decode::LocatedInstruction;
use crate::literal::Literal;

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
    pub(crate) users: Users,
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

/// Most constants have one.
pub(crate) type Users = SmallVec<[User; 1]>;

#[derive(Clone)]
pub(crate) struct User {
    pub(crate) bytes: Range<usize>,
    pub(crate) access: Access,
    /// The offset of the accessed address from the constant's origin.
    pub(crate) address: i64,
    /// The widest encoding that it may get.
    width: Width,
}

impl Constant {
    pub(super) fn new(first: &LocatedInstruction, source: Source, literal: Literal) -> Constant {
        let writes = first.instruction.writes;
        Constant {
            first: first.bytes(),
            source,
            register: (writes != 0).then_some(writes.trailing_zeros() as u16),
            literal,
            bases: Bases::only(literal.offset),
            is_pinned: true,
            users: Users::new(),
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
    pub(super) fn serve(
        &mut self,
        other: &Constant,
        users: &[User],
        register: u16,
        may_widen: bool,
    ) -> bool {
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

    /// Lets any base serve that reaches its `users`, which are all that read its register.
    pub(super) fn unpin(&mut self, users: Users) {
        self.is_pinned = self.add_users(Bases::ANY, users).is_none();
    }

    /// Adds `users`, if some of the `bases` can serve them all.
    fn add_users(&mut self, bases: Bases, users: Users) -> Option<()> {
        // A move may stay as it is, so its own value has to remain a base.
        let is_possible =
            |it: &Bases| matches!(self.source, Source::Load(_)) || it.contains(self.literal.offset);
        self.bases = common_bases(bases, users.iter().cloned()).filter(is_possible)?;
        self.users.extend(users);
        Some(())
    }
}

impl User {
    pub(super) fn new(located: &LocatedInstruction, access: Access, base: Literal) -> User {
        let address = base.offset + i64::from(access.offset);
        User { bytes: located.bytes(), access, address, width: located.instruction.width }
    }
}

/// Those of the `bases` from which each of the `users` reaches its address.
fn common_bases(bases: Bases, mut users: impl Iterator<Item = User>) -> Option<Bases> {
    users.try_fold(bases, |bases, it| {
        bases.intersect(Bases::reaching(it.address, it.access.offsets(it.width)?))
    })
}
