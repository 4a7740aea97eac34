//! The planner's output: which constants to materialize where, and how each use is derived from
//! one.

use std::fmt;

use consthoist_target::{Cost, Derivation};

use crate::{Constant, Point};

/// The hoisting decisions for a [`Problem`](crate::Problem).
///
/// To apply a plan, materialize each base in a register at its point. Then replace each hoisted use
/// by the value that its derivation computes from its base.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Plan {
    /// The constants to materialize. Each base has at least one use, and dominates all of its uses.
    pub bases: Vec<Base>,
    /// One decision for each of the problem's uses, in the same order.
    pub decisions: Vec<Decision>,
    /// For each use, what its literal costs beyond a register operand when nothing is shared.
    pub costs: Vec<Cost>,
    /// For each use that stays a literal for [`Reason::NoGain`], the figures that explain why.
    pub shortfalls: Vec<Option<Shortfall>>,
}

/// The figures behind a [`Reason::NoGain`]. `Display` gives a short phrase.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Shortfall {
    /// The best base for the use would not be profitable.
    Base {
        /// The bytes saved at all the uses that the base could serve.
        bytes_saved: f64,
        /// The bytes needed to materialize the base and keep it in a register.
        bytes_added: f64,
        /// The net number of executed instructions that the base would add per call of the
        /// function.
        instructions_added: f64,
    },
    /// The base would be profitable, but all bases together save too little to justify changing the
    /// function.
    Plan {
        /// The bytes that all bases together would save.
        bytes_saved: f64,
        /// The bytes that the saving has to exceed. See [`Tuning::margin`](crate::Tuning::margin).
        margin: f64,
    },
    /// The screen skips the function, since its quick estimate finds too little to save.
    /// See [`Tuning::screens`](crate::Tuning::screens).
    Screen {
        /// The bytes that the screen expects the function to save.
        estimate: f64,
        /// What the estimate has to exceed.
        threshold: f64,
    },
}

/// Formats as, for example, `saves 6 B, costs 8 B`.
impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let round = |number: f64| (number * 10.0).round() / 10.0 + 0.0;
        match *self {
            Shortfall::Plan { bytes_saved, margin } => {
                write!(
                    f,
                    "the function gains {} B, its margin is {} B",
                    round(bytes_saved),
                    round(margin)
                )
            }
            Shortfall::Screen { estimate, threshold } => {
                let [estimate, threshold] = [estimate, threshold].map(round);
                write!(
                    f,
                    "the screen expects {estimate} B of the function, and wants {threshold} B"
                )
            }
            Shortfall::Base { bytes_saved, bytes_added, instructions_added } => {
                write!(f, "saves {} B, costs {} B", round(bytes_saved), round(bytes_added))?;
                match bytes_saved > bytes_added && round(instructions_added) > 0.0 {
                    true => write!(f, " and {} instr", round(instructions_added)),
                    false => Ok(()),
                }
            }
        }
    }
}

/// A constant that is materialized once and kept in a register.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Base {
    /// The base's value, which may differ from that of every use.
    pub constant: Constant,
    /// Where to materialize the base.
    pub at: Point,
    /// How to keep the back end from folding the base into its uses again.
    pub barrier: Barrier,
    /// The predicted saving in bytes. Negative where size is traded for speed.
    pub bytes_saved: f64,
    /// The predicted saving in executed instructions per call of the function.
    pub instructions_saved: f64,
}

/// How a base is hidden from the back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Barrier {
    /// The base is an instruction of its own. In `.ll` text, the constant passes through a no-op
    /// `bitcast`.
    Plain,
    /// The base passes through empty inline assembly, with this register constraint. Only
    /// [`Backend::Llc`](crate::Backend::Llc) needs this barrier.
    Assembly(&'static str),
}

/// What becomes of one use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// The use's value is computed from a base.
    Hoisted {
        /// The index of the base.
        base: usize,
        /// How the value is computed from the base. For an address, a [`Derivation::Add`] is meant
        /// to be folded into the addressing mode.
        ///
        /// The cases of a switch all get one decision. The switch then tests the base, rotated right
        /// if this is [`Derivation::Lshr`], and each case is changed to match.
        derivation: Derivation,
        /// Where to compute the value. Uses that agree in all three fields share one computation.
        /// Computing the value at the use instead is always correct.
        at: Point,
    },
    /// The use stays a literal.
    Left(Reason),
}

impl Decision {
    /// The index of the base, if the use is hoisted.
    pub fn base(self) -> Option<usize> {
        if let Decision::Hoisted { base, .. } = self { Some(base) } else { None }
    }
}

/// Why a use stays a literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The instruction can take the literal at little or no cost.
    CheapInPlace,
    /// The instruction, block or function does not allow a variable in place of the literal.
    MustStayLiteral,
    /// The back end already materializes the constant once for several uses, or outside its loop.
    AlreadyShared,
    /// Sharing the constant would keep a register live across a call.
    CallInTheWay,
    /// Sharing the constant would keep a register live through code that has none to spare.
    NoRegister,
    /// No other use is near enough in value and place for a base to be profitable.
    NoGain,
    /// The function has been through this pass, or LLVM's, before.
    AlreadyHoisted,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Reason::CheapInPlace => "cheap in place",
            Reason::MustStayLiteral => "must stay literal",
            Reason::AlreadyShared => "the back end already shares it",
            Reason::CallInTheWay => "a call is in the way",
            Reason::NoRegister => "no register to spare",
            Reason::NoGain => "a base would not pay",
            Reason::AlreadyHoisted => "the function is already hoisted",
        })
    }
}

impl Plan {
    /// Drops all bases, and gives `shortfall` as the reason to each use that they served.
    pub(crate) fn drop_all_bases(&mut self, shortfall: Shortfall) {
        let uses = self.shortfalls.iter_mut().zip(&self.decisions);
        uses.filter(|(_, it)| it.base().is_some()).for_each(|(old, _)| *old = Some(shortfall));
        self.retain(|_| false);
    }

    pub(crate) fn drop_unused_bases(&mut self) {
        let mut is_used = vec![false; self.bases.len()];
        self.decisions.iter().filter_map(|it| it.base()).for_each(|base| is_used[base] = true);
        self.retain(|base| is_used[base]);
    }

    /// Keeps the bases whose indices `keep` accepts. The uses of the other bases stay literals.
    pub fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) {
        let mut new_indices = Vec::with_capacity(self.bases.len());
        for (index, base) in std::mem::take(&mut self.bases).into_iter().enumerate() {
            let is_kept = keep(index);
            new_indices.push(is_kept.then_some(self.bases.len()));
            self.bases.extend(is_kept.then_some(base));
        }
        for decision in &mut self.decisions {
            if let Decision::Hoisted { base, .. } = decision {
                match new_indices.get(*base).copied().flatten() {
                    Some(index) => *base = index,
                    None => *decision = Decision::Left(Reason::NoGain),
                }
            }
        }
    }
}
