//! Prices each use on its own, and finds the distinct constants that may move. That takes neither
//! liveness nor frequencies.

use consthoist_target::{Access, Cost, Derivation, Role};
use typed_index_collections::TiVec;

use super::Subject;
use super::ids::{ConstantId, UseId};
use super::sharing::Request;
use crate::kind::{LiteralCost, Need, Term};
use crate::{Point, Reason, Use};

/// What is known of one use.
pub(super) struct PricedUse {
    /// `None` if it cannot move.
    pub(super) constant: Option<ConstantId>,
    /// What its literal costs when nothing is shared.
    pub(super) cost: Cost,
    /// The part of that which its own instruction pays.
    pub(super) own: Cost,
    /// Where its first register is filled.
    pub(super) filled_at: Option<Point>,
    /// Why it stays if no base serves it.
    pub(super) reason: Reason,
}

/// A constant with uses that may move.
pub(super) struct Distinct {
    pub(super) term: Term,
    /// Whether any of them is the address of a load or store.
    pub(super) is_address: bool,
    /// If all are addresses, of accesses of one size.
    pub(super) only_access: Option<Access>,
    /// The bytes of data that the first base to serve it has to pay for.
    pub(super) data_cost: f64,
    /// The most bytes that its uses can save, however little the back end shares.
    pub(super) most_saved: f64,
    /// How many candidates have tried to serve it.
    pub(super) tries: u8,
}

pub(super) struct Constants {
    pub(super) uses: TiVec<UseId, PricedUse>,
    pub(super) requests: Vec<Request>,
    /// In increasing order.
    pub(super) distinct: TiVec<ConstantId, Distinct>,
}

/// A use that may move.
struct Movable {
    /// The constant that it goes under.
    term: Term,
    user: UseId,
    role: Role,
    most_bytes: u32,
}

impl Constants {
    pub(super) fn new(subject: &Subject<'_>) -> Constants {
        let count = subject.uses.len();
        let mut constants = Constants {
            uses: TiVec::with_capacity(count),
            requests: Vec::with_capacity(count),
            distinct: TiVec::with_capacity(count),
        };
        let mut movable = Vec::with_capacity(count);
        movable.extend(subject.uses.iter().filter_map(|item| constants.price(subject, item)));
        constants.choose_leaders(subject, &mut movable);

        let mut sorted: Vec<&Movable> = movable.iter().collect();
        sorted.sort_unstable_by_key(|&it| &it.term);
        for equal in sorted.chunk_by(|a, b| a.term == b.term) {
            let id = constants.distinct.push_and_get_key(Distinct::new(subject, equal));
            equal.iter().for_each(|it| constants.uses[it.user].constant = Some(id));
        }
        constants
    }

    /// Adds a use, and the registers that it asks for.
    fn price(&mut self, subject: &Subject<'_>, item: &Use) -> Option<Movable> {
        let (&Subject { target, backend, graph, .. }, term) = (subject, item.term());
        let literal = term.literal(target, item.role.unwrap_or(Role::Other));
        let user = self.uses.push_and_get_key(PricedUse {
            constant: None,
            cost: literal.as_ref().map_or(Cost::FREE, LiteralCost::total),
            own: Cost::FREE,
            filled_at: None,
            reason: Reason::MustStayLiteral,
        });
        let (literal, role) = (literal.as_ref()?, item.role?);
        (graph.is_open(item.at) && graph.has_root(&term, item.at)).then_some(())?;
        let is_movable = item.movable_role().is_some();
        if is_movable {
            let (is_cheap, priced) =
                (backend.is_cheap(term.root, role, literal), &mut self.uses[user]);
            priced.reason =
                if is_cheap || literal.is_inline() { Reason::CheapInPlace } else { Reason::NoGain };
            (!is_cheap || term.kind().moves_as_one()).then_some(())?;
            priced.own = literal.extra;
        }
        let is_copied = target.copies(role);
        let request = |&need| Request { need, user, at: item.at, is_copied };
        self.requests.extend(literal.needs().map(request));
        let most_bytes = most_bytes(subject, &term, literal, is_copied.then_some(item.at));
        is_movable.then_some(Movable { term, user, role, most_bytes })
    }

    /// The uses that move as one go under the highest of their terms that costs anything.
    fn choose_leaders(&self, subject: &Subject<'_>, movable: &mut [Movable]) {
        let place = |it: &Movable| (subject.uses[it.user].at, it.term.root);
        let mut bound: Vec<_> =
            movable.iter_mut().filter(|it| it.term.kind().moves_as_one()).collect();
        bound.sort_by_key(|it| place(it));
        for together in bound.chunk_by_mut(|a, b| place(a) == place(b)) {
            let ranks = together.iter().map(|it| (self.uses[it.user].cost != Cost::FREE, it.term));
            if let Some((_, leader)) = ranks.max() {
                together.iter_mut().for_each(|it| it.term = leader);
            }
        }
    }
}

impl Distinct {
    fn new(subject: &Subject<'_>, uses: &[&Movable]) -> Distinct {
        let term = uses[0].term;
        let unmerged = subject.data_costs.get(&term).unwrap_or(&0.0);
        let data_cost = f64::from(term.kind().data_bytes(term.offset)) + unmerged;
        let most_bytes: f64 = uses.iter().map(|it| f64::from(it.most_bytes)).sum();
        let doubts = uses.iter().map(|it| subject.backend.doubt(term.root, it.role, 0.0));
        Distinct {
            term,
            is_address: uses.iter().any(|it| matches!(it.role, Role::Address(_))),
            only_access: match uses[0].role {
                role @ Role::Address(access) if uses.iter().all(|it| it.role == role) => {
                    Some(access)
                }
                _ => None,
            },
            data_cost,
            tries: 0,
            most_saved: (most_bytes - data_cost - doubts.fold(f64::MAX, f64::min)).max(0.0),
        }
    }
}

/// The most that the planner can ever charge for one use of `term`. A value that is `copied_at` some
/// point costs a copy where it is shared, and that on top of its own sequence where it leaves a loop.
fn most_bytes(
    &Subject { target, graph, .. }: &Subject<'_>,
    term: &Term,
    literal: &LiteralCost,
    copied_at: Option<Point>,
) -> u32 {
    let copy = |bits| target.derive(Derivation::Same, bits).unwrap_or_default();
    let need = |&Need { build, .. }: &Need| {
        let stage = build.via.map_or(Cost::FREE.into(), |via| target.build(via));
        let sequence = build.cost.max(stage.cost);
        let pools = Cost::longer(build.pool) + Cost::longer(stage.pool);
        match copied_at {
            Some(at) if graph.header(at).is_some() => pools + sequence + copy(32),
            Some(_) => pools + sequence.max(copy(32)),
            None => pools + sequence,
        }
    };
    // A base that the back end sees through still charges the copy, which a later base could then save.
    let copied_base = || {
        let kind = term.kind();
        let rebuilt = kind.build(target, term.offset).map_or(Cost::FREE, |build| build.cost);
        rebuilt.max(copy(kind.bits().min(target.registers().bits)) * kind.registers(target))
    };
    let inline =
        if copied_at.is_some() && literal.is_inline() { copied_base() } else { Cost::FREE };
    (literal.extra + inline + literal.needs().map(need).sum()).bytes
}
