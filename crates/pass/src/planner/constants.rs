//! Pricing: the first phase, which needs neither liveness nor block frequencies.
//!
//! Input: the uses. Output: what each use's literal costs if nothing is shared, and the sorted list of
//! distinct constants that a base could serve. A use that is cheap, or must stay a literal, has none.
//!
//! ```text
//! use 0: add 5              free: an immediate
//! use 1: xor 0x12345678     8 bytes  ┐ constant 0 = 0x12345678
//! use 2: and 0x12345678     8 bytes  ┘
//! use 3: xor 0x12345680     8 bytes    constant 1 = 0x12345680
//! ```

use std::ops::Range;

use consthoist_target::{Cost, Role};
use typed_index_collections::{TiSlice, TiVec};

use super::cost_model::CostModel;
use super::ids::{ConstantId, LiteralId, UseId};
use crate::kind::{self, DataCosts, LiteralCost};
use crate::term::Term;
use crate::{Point, Reason, Use};

/// What the planner knows of one use.
#[derive(Clone, Copy)]
pub(super) struct PricedUse {
    /// What its literal costs when nothing is shared. [`Plan::costs`](crate::Plan::costs) reports this.
    pub(super) cost: Cost,
    /// The details of that cost. `None` if the use is left out of the baseline, because it is cheap,
    /// has no role, or stands where no code can be inserted.
    pub(super) literal: Option<LiteralId>,
    /// Whether a base may serve the use.
    pub(super) is_movable: bool,
    /// What the use's own instruction pays in the baseline: for a long immediate, or for a copy.
    pub(super) instruction_cost: Cost,
    /// Where the baseline materializes the first register that the use needs.
    pub(super) materialized_at: Option<Point>,
    /// Why the use stays a literal if no base serves it.
    pub(super) reason: Reason,
}

/// One value, which one or more movable uses have. All cases of a switch count as one.
pub(super) struct DistinctConstant {
    pub(super) term: Term,
    /// Its uses, as a range of [`Constants::by_constant`].
    uses: Range<usize>,
    /// The role of its uses, if they all have the same.
    pub(super) only_role: Option<Role>,
    /// Whether any of its uses is the address of a load or store.
    pub(super) is_address: bool,
    /// The bytes of data that hoisting it adds, such as a table entry or a string that no longer merges. The first base that serves it pays them.
    pub(super) data_cost: f64,
    /// For how many groups with this constant a placement has been sought.
    pub(super) tries: u8,
    /// Whether all its webs are hoisted, or it has had all its tries. Only a base of its own value may
    /// then still serve it.
    pub(super) is_settled: bool,
}

#[derive(Default)]
pub(super) struct Constants {
    pub(super) uses: TiVec<UseId, PricedUse>,
    /// Neighbouring uses of one constant in one role share an entry.
    pub(super) literals: TiVec<LiteralId, LiteralCost>,
    /// In increasing order, so the constants of one root are adjacent.
    pub(super) distinct: TiVec<ConstantId, DistinctConstant>,
    /// The movable uses, sorted by the term of their distinct constant.
    by_constant: Vec<(Term, UseId)>,
}

impl PricedUse {
    const LITERAL: PricedUse = PricedUse {
        cost: Cost::FREE,
        literal: None,
        is_movable: false,
        instruction_cost: Cost::FREE,
        materialized_at: None,
        reason: Reason::MustStayLiteral,
    };

    /// The price of a use at a point where a base could serve it.
    fn new(
        model: CostModel<'_>,
        item: &Use,
        term: &Term,
        literal: (LiteralId, &LiteralCost),
    ) -> Self {
        let (id, literal) = literal;
        let unmoved = PricedUse { cost: literal.total(), ..PricedUse::LITERAL };
        let Some(role) = item.movable_role() else {
            return PricedUse { literal: item.role.and(Some(id)), ..unmoved };
        };
        let is_cheap = model.backend.is_cheap(term.root, role, literal);
        // The cheap cases of a switch have to move together with its costly ones.
        let is_movable = !is_cheap || term.root.moves_as_one();
        PricedUse {
            literal: is_movable.then_some(id),
            is_movable,
            instruction_cost: literal.extra,
            reason: if is_cheap || literal.is_immediate() {
                Reason::CheapInPlace
            } else {
                Reason::NoGain
            },
            ..unmoved
        }
    }
}

impl Constants {
    pub(super) fn price(
        &mut self,
        model: CostModel<'_>,
        uses: &TiSlice<UseId, Use>,
        data_costs: &DataCosts,
        may_move: impl Fn(&Term, Point) -> bool,
    ) {
        self.by_constant.clear();
        self.by_constant.extend(uses.iter_enumerated().map(|(id, item)| (Term::of(item), id)));
        self.by_constant.sort_unstable();
        self.price_uses(model, uses, may_move);
        self.by_constant.retain(|&(_, id)| self.uses[id].is_movable);
        self.unite_switch_cases(uses);
        self.list_distinct(uses, data_costs);
    }

    /// The movable uses of a constant, by increasing id.
    pub(super) fn uses_of(&self, constant: &DistinctConstant) -> impl Iterator<Item = UseId> {
        self.by_constant[constant.uses.clone()].iter().map(|&(_, id)| id)
    }

    fn price_uses(
        &mut self,
        model: CostModel<'_>,
        uses: &TiSlice<UseId, Use>,
        may_move: impl Fn(&Term, Point) -> bool,
    ) {
        self.literals.clear();
        self.uses.clear();
        self.uses.resize(uses.len(), PricedUse::LITERAL);
        for alike in
            self.by_constant.chunk_by(|a, b| uses[a.1].role == uses[b.1].role && a.0 == b.0)
        {
            let (term, item) = (&alike[0].0, &uses[alike[0].1]);
            let role = item.role.unwrap_or(Role::Other);
            let Some(literal) = kind::literal_cost(model.target, term, role) else { continue };
            let priced = PricedUse::new(model, item, term, (self.literals.next_key(), &literal));
            let unmoved = PricedUse { cost: priced.cost, ..PricedUse::LITERAL };
            self.literals.push(literal);
            for &(_, id) in alike {
                self.uses[id] = if may_move(term, uses[id].at) { priced } else { unmoved };
            }
        }
    }

    /// Files all cases of a switch under one term, so that they become one web: the highest term
    /// whose literal costs anything.
    fn unite_switch_cases(&mut self, uses: &TiSlice<UseId, Use>) {
        let roots =
            self.by_constant.chunk_by_mut(|a, b| a.0.root.moves_as_one() && a.0.root == b.0.root);
        for cases in roots.filter(|cases| cases.len() > 1) {
            cases.sort_unstable_by_key(|&(_, id)| uses[id].at);
            for switch in cases.chunk_by_mut(|a, b| uses[a.1].at == uses[b.1].at) {
                let ranks =
                    switch.iter().map(|&(term, id)| (self.uses[id].cost != Cost::FREE, term));
                if let Some((_, highest)) = ranks.max() {
                    switch.iter_mut().for_each(|(term, _)| *term = highest);
                }
            }
            cases.sort_unstable();
        }
    }

    fn list_distinct(&mut self, uses: &TiSlice<UseId, Use>, data_costs: &DataCosts) {
        self.distinct.clear();
        for equal in self.by_constant.chunk_by(|a, b| a.0 == b.0) {
            let ((term, first), start) =
                (equal[0], self.distinct.last().map_or(0, |it| it.uses.end));
            let mut roles = equal.iter().map(|&(_, id)| uses[id].role);
            let added = self.uses[first].literal.map_or(0, |id| self.literals[id].data_if_hoisted);
            self.distinct.push(DistinctConstant {
                term,
                uses: start..start + equal.len(),
                only_role: uses[first]
                    .role
                    .filter(|&role| roles.clone().all(|it| it == Some(role))),
                is_address: roles.any(|role| matches!(role, Some(Role::Address(_)))),
                data_cost: f64::from(added) + data_costs.get(&term).unwrap_or(&0.0),
                tries: 0,
                is_settled: false,
            });
        }
    }
}
