//! Proposing: lists the values that could be bases.
//!
//! Input: the distinct constants. Output: the candidates, each with the constants that it might serve.
//! Each kind of constant proposes its own, and a candidate need not be a constant that is used:
//!
//! ```text
//! constants: 0x40021008, 0x4002100c     candidates: 0x40021000, 0x40021008, 0x4002100c
//! ```

use std::ops::Range;

use consthoist_target::{Build, Target};
use typed_index_collections::TiVec;

use super::constants::Constants;
use super::ids::{CandidateId, ConstantId};
use crate::kind::{self, Proposal, Proposals, WantedConstant};
use crate::term::Term;

/// A value that could be a base.
pub(super) struct Candidate {
    pub(super) term: Term,
    /// What it costs to materialize.
    pub(super) build: Build,
    /// The constants that it might serve, as a range of [`Proposals::constants`].
    served: Range<usize>,
}

#[derive(Default)]
pub(super) struct Candidates {
    /// In increasing order.
    pub(super) all: TiVec<CandidateId, Candidate>,
    proposals: Proposals,
    /// The constants of the current root.
    wanted: Vec<WantedConstant>,
}

impl Candidates {
    pub(super) fn propose(&mut self, target: &dyn Target, constants: &Constants) {
        self.all.clear();
        self.proposals.constants.clear();
        let mut ids = 0..;
        for same_root in constants.distinct.raw.chunk_by(|a, b| a.term.root == b.term.root) {
            let root = same_root[0].term.root;
            self.wanted.clear();
            self.wanted.extend(same_root.iter().zip(&mut ids).map(|(constant, id)| {
                WantedConstant { id, offset: constant.term.offset, is_address: constant.is_address }
            }));
            let kind = kind::of(&root);
            kind.propose(target, &self.wanted, &mut self.proposals);
            self.all.extend(self.proposals.bases.drain(..).filter_map(
                |Proposal { offset, served }| {
                    let term = root.plus(offset);
                    Some(Candidate { term, build: kind.build(target, term.offset)?, served })
                },
            ));
        }
    }

    /// The constants that a candidate might serve, in increasing order.
    pub(super) fn served_by(&self, candidate: &Candidate) -> impl Iterator<Item = ConstantId> {
        self.proposals.constants[candidate.served.clone()].iter().map(|&id| (id as usize).into())
    }
}
