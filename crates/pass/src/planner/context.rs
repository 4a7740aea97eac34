//! The inputs that the phases read and never change.

use typed_index_collections::TiSlice;

use super::control_flow::ControlFlow;
use super::cost_model::CostModel;
use super::ids::UseId;
use crate::Use;

/// One function, and the prices under which it is planned.
pub(super) struct Context<'a> {
    pub(super) model: CostModel<'a>,
    pub(super) flow: &'a ControlFlow<'a>,
    pub(super) uses: &'a TiSlice<UseId, Use>,
}
