//! The planner decides which constants of one function become bases, and where each is materialized.
//!
//! Input: the function's constant operands (its *uses*), its control flow and register pressure, a
//! target and a model of the back end. Output: a [`Plan`], which lists the bases, and says for each use
//! how to derive its constant from a base, or why it stays a literal.
//!
//! ```text
//! use 0: store [0x40021000]                   base 0 = 0x40021000, before use 0
//! use 1: load  [0x40021008], in a loop    →   use 0 = base 0
//! use 2: xor   0x12345678                     use 1 = base 0 + 8
//!                                             use 2 stays: a base would not pay
//! ```
//!
//! | Phase | Module | Works out |
//! |---|---|---|
//! | Price | [`constants`] | What each literal costs on its own, and the distinct constants |
//! | Screen | [`screen`] | Whether the function is worth the later phases at all |
//! | Baseline | [`baseline`], [`sharing`] | What the back end pays unaided, and the *webs* of uses that share a register |
//! | Propose | [`candidates`] | The values that could be bases |
//! | Group | [`group`], [`member`] | For the most promising candidate, the webs that it makes cheaper |
//! | Place | [`place`] | Where to materialize that candidate |
//! | Commit | [`commit`] | Whether each placement pays; if so it joins the plan and takes a register |
//!
//! The last three repeat until no candidate can gain. Then [`draft`] drops the whole plan unless it
//! clears the margin.
//!
//! | Word | Means |
//! |---|---|
//! | Step, point | An instruction, and the place just before one. A *sealed* block takes no new instructions |
//! | Term | A constant as a *root* plus an offset. The root is zero for an integer, and else a symbol, a pointer whose fields are accessed, or the operand of a switch. Only terms with one root can share a base |
//! | Kind | The code that prices and rewrites the constants of one sort of root |
//! | Role | What an operand is to its instruction, such as an addend, an address or the input of a phi |
//! | Derivation | How a use's constant is computed from its base, such as by adding 8 |
//! | Barrier | The instruction that *hides* a base, so that the back end cannot fold it into its uses again |
//! | Score | Bytes, plus executed instructions converted to bytes |
//! | Doubt | Bytes deducted from each saving, since the back end may have avoided the literal anyway |
//! | Crowding | Bytes by which other code grows while a base occupies a register |
//! | Margin | What a whole plan must save, since any change moves a function's size by chance |

mod baseline;
mod candidates;
mod commit;
mod constants;
mod context;
mod control_flow;
mod cost_model;
mod draft;
mod group;
mod ids;
mod member;
mod place;
mod pressure;
mod screen;
mod sharing;
mod state;

use context::Context;
pub(crate) use control_flow::ControlFlow;
pub(crate) use cost_model::CostModel;
use group::Grouping;
use place::PlacementTree;
pub(crate) use screen::Outline;
use state::State;
use typed_index_collections::TiSlice;

use crate::kind::DataCosts;
use crate::term::Term;
use crate::{Plan, Point, Shortfall, Use};

/// Plans one function after another, and keeps its buffers in between. For each function, call
/// [`price`](Self::price) first, and give the same uses to the later calls.
#[derive(Default)]
pub(crate) struct Planner {
    state: State,
    grouping: Grouping,
    tree: PlacementTree,
}

impl Planner {
    /// Starts on a function. `may_move` tells whether a base could serve a constant at some point.
    pub(crate) fn price(
        &mut self,
        model: CostModel<'_>,
        uses: &[Use],
        data_costs: &DataCosts,
        may_move: impl Fn(&Term, Point) -> bool,
    ) {
        self.state.constants.price(model, TiSlice::from_ref(uses), data_costs, may_move);
    }

    /// Whether any use is costly and may move.
    pub(crate) fn has_constants(&self) -> bool {
        !self.state.constants.distinct.is_empty()
    }

    /// The screen's figures, if it turns the function down.
    pub(crate) fn screen(
        &self,
        model: CostModel<'_>,
        uses: &[Use],
        outline: Outline<'_>,
    ) -> Option<Shortfall> {
        screen::screen(model, TiSlice::from_ref(uses), &self.state.constants, outline)
    }

    /// The plan that leaves every use a literal, with the screen's figures as the reason.
    pub(crate) fn empty_plan(&mut self, rejection: Option<Shortfall>) -> Plan {
        self.state.draft.reset(&self.state.constants, true);
        self.state.draft.give_up(rejection)
    }

    /// Runs the phases after the screen. Only a plan that `explains` has [`Plan::shortfalls`].
    pub(crate) fn plan(
        &mut self,
        model: CostModel<'_>,
        uses: &[Use],
        flow: &ControlFlow<'_>,
        explains: bool,
    ) -> Plan {
        let Planner { state, grouping, tree } = self;
        let cx = &Context { model, flow, uses: TiSlice::from_ref(uses) };

        state.pressure.reset(cx);
        state.baseline.simulate(cx, &mut state.constants, &mut state.pressure);
        state.draft.reset(&state.constants, explains);
        grouping.propose_candidates(cx, state);
        while let Some(group) = grouping.next_group(cx, state) {
            commit::place_and_commit(cx, state, tree, &group);
        }
        state.draft.finish(model.backend)
    }
}
