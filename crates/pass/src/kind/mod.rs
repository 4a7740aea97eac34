//! The kinds of constant. Each has a module that says how it is found, priced, grouped, rewritten
//! and spelled. To the planner, every constant is a [`Term`]: a root and an offset.

mod case;
mod field;
pub(crate) mod float;
pub(crate) mod integer;
pub(crate) mod string;
pub(crate) mod symbol;

use std::fmt;

use consthoist_ir::Value;
use consthoist_target::{Build, Cost, Derivation, Role, Target};

use self::{case::Case, field::Field, float::Floats};
use self::{integer::Integer, string::Strings, symbol::Symbol};
use crate::collect::{Finder, Found};
use crate::constant::sign_extended;
use crate::rewrite::{Hoist, Named, NewBase, Rewriter};
use crate::{Constant, Use, Variable};

/// What a constant is an offset from. Only constants with one root can share a base.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Root {
    Integer(Integer),
    Symbol(Symbol),
    Field(Field),
    Case(Case),
    String(Strings),
    Float(Floats),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term {
    pub(crate) root: Root,
    pub(crate) offset: i128,
}

impl Root {
    pub(crate) fn kind(&self) -> &dyn Kind {
        match self {
            Root::Integer(root) => root,
            Root::Symbol(root) => root,
            Root::Field(root) => root,
            Root::Case(root) => root,
            Root::String(root) => root,
            Root::Float(root) => root,
        }
    }

    pub(crate) fn plus(self, offset: i128) -> Term {
        Term { root: self, offset: sign_extended(offset, self.kind().bits()) }
    }
}

impl Term {
    /// `role` is that of a use of the constant, or of a use that it serves as a base.
    pub(crate) fn new(constant: Constant, role: Option<Role>) -> Term {
        let (root, offset) = match constant {
            Constant::Int { bits, value } => (Root::Integer(Integer { bits }), value),
            Constant::Symbol { id, offset } => (Root::Symbol(Symbol { id }), offset.into()),
            Constant::Relative { root, offset } => match role {
                Some(Role::Case) => (Root::Case(Case(root)), offset.into()),
                _ => (Root::Field(Field(root)), offset.into()),
            },
            Constant::Private { offset } => (Root::String(Strings), offset.into()),
            Constant::Float { bits, value } => (Root::Float(Floats), float::offset(bits, value)),
            Constant::Table => (Root::Float(Floats), float::TABLE),
        };
        root.plus(offset)
    }

    pub(crate) fn kind(&self) -> &dyn Kind {
        self.root.kind()
    }

    pub(crate) fn constant(self) -> Constant {
        self.kind().constant(self.offset)
    }

    /// What it takes as a literal in this `role`. `None` if the target gives no figures for it.
    pub(crate) fn literal(self, target: &dyn Target, role: Role) -> Option<LiteralCost> {
        match role {
            Role::Absorbed => Some(LiteralCost::default()),
            _ => self.kind().literal(target, role, self.offset),
        }
    }
}

/// Reads `0x12345678` or `symbol 3 + 8`.
impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let term = Term::new(*self, None);
        f.write_str(&term.kind().spell(term.offset))
    }
}

/// The constant behind an operand. Strings are told from other symbols later, when all uses are known.
pub(crate) fn find(finder: &mut Finder<'_>, found: &Found) -> Option<Constant> {
    (case::find(finder, found).or_else(|| integer::find(finder, found)))
        .or_else(|| symbol::find(finder, found))
        .or_else(|| field::find(finder, found))
        .or_else(|| float::find(finder, found))
}

/// A root, and all that depends on its kind. Each `offset` and `base` is an offset from it.
pub(crate) trait Kind {
    /// The root, if it is a value of the function and so does not exist everywhere.
    fn variable(&self) -> Option<Variable> {
        None
    }

    /// The width at which offsets wrap.
    fn bits(&self) -> u32 {
        self.variable().map_or(64, Variable::bits)
    }

    fn constant(&self, offset: i128) -> Constant;

    fn spell(&self, offset: i128) -> String;

    /// See [`Term::literal`].
    fn literal(&self, target: &dyn Target, role: Role, offset: i128) -> Option<LiteralCost>;

    /// What it takes to put `base` in registers. `None` if it can be no base.
    fn build(&self, target: &dyn Target, base: i128) -> Option<Build>;

    /// How many registers a base fills.
    fn registers(&self, _: &dyn Target) -> u32 {
        1
    }

    /// Whether a literal takes one of the registers that bases compete for.
    fn takes_general_register(&self) -> bool {
        true
    }

    /// The bytes of new data that a base needs to serve a constant.
    fn data_bytes(&self, _offset: i128) -> u32 {
        0
    }

    /// Whether it is an address, whose one derivation is an add that a load or store can do.
    fn is_pointer(&self) -> bool {
        false
    }

    /// Whether all uses at one point move together or not at all, the cheap ones too.
    fn moves_as_one(&self) -> bool {
        false
    }

    /// Whether building it costs no more than deriving it could.
    fn is_trivial(&self, _: &dyn Target, _offset: i128) -> bool {
        false
    }

    /// Adds the bases that might serve a constant and its neighbours well.
    fn propose(&self, _: &dyn Target, near: &Neighbourhood<'_>, bases: &mut Vec<i128>) {
        bases.push(near.offset);
    }

    /// How many constants `base` may serve, if they need not be its neighbours.
    fn serves_any(&self, _base: i128) -> Option<usize> {
        None
    }

    /// Whether one base is as good as another for all neighbours that an add reaches.
    fn comes_in_runs(&self) -> bool {
        false
    }

    /// What a constant has in common with those that follow from it by other means than an add.
    fn pattern(&self, _offset: i128) -> Option<i128> {
        None
    }

    /// The patterns of all that follows from `base` by such means.
    fn related_patterns(&self, _base: i128) -> [Option<i128>; 4] {
        [None; 4]
    }

    /// The ways to serve a demand, whether or not a target has instructions for them.
    fn derivations(&self, demand: &Demand<'_>) -> Ways {
        [by_adding(demand.wanted - demand.base), None, None, None]
    }

    /// What it takes to serve a demand in one of those ways, if it can be done.
    fn derive(&self, target: &dyn Target, _: &Demand<'_>, way: Derivation) -> Option<Cost> {
        match way {
            Derivation::Same => Some(Cost::FREE),
            _ => target.derive(way, target.registers().bits),
        }
    }

    /// Inserts the code that builds and hides a base. `None` if it turns out to serve nothing.
    fn emit_base(&self, rewriter: &mut Rewriter<'_>, base: &NewBase) -> Option<Named>;

    /// Inserts the code that serves one use, and returns what to put for its operand, if anything.
    fn emit_use(&self, rewriter: &mut Rewriter<'_>, hoist: &Hoist<'_>) -> Option<Value>;
}

/// Some uses that want a constant from a base.
pub(crate) struct Demand<'a> {
    pub(crate) base: i128,
    pub(crate) wanted: i128,
    pub(crate) uses: &'a [Use],
}

pub(crate) type Ways = [Option<Derivation>; 4];

fn by_adding(distance: i128) -> Option<Derivation> {
    match distance {
        0 => Some(Derivation::Same),
        _ => distance.try_into().ok().map(Derivation::Add),
    }
}

/// A constant for which bases are wanted.
pub(crate) struct Neighbourhood<'a> {
    pub(crate) offset: i128,
    /// Whether loads or stores have it for their address.
    pub(crate) is_address: bool,
    /// The next constants with its root, in increasing order.
    pub(crate) higher: &'a [i128],
}

/// What a use takes while it is a literal.
#[derive(Clone, Copy, Default)]
pub(crate) struct LiteralCost {
    /// In its own instruction.
    pub(crate) extra: Cost,
    /// In registers. A constant wider than two registers has no figures.
    needs: [Option<Need>; 2],
}

/// Something that the back end has to materialize in a register.
#[derive(Clone, Copy)]
pub(crate) struct Need {
    /// Equal for needs that one register can meet.
    pub(crate) key: Term,
    pub(crate) build: Build,
}

impl LiteralCost {
    fn new(extra: Cost, need: Option<Need>) -> LiteralCost {
        LiteralCost { extra, needs: [need, None] }
    }

    pub(crate) fn needs(&self) -> impl Iterator<Item = &Need> {
        self.needs.iter().flatten()
    }

    /// Whether its instruction holds it, with no register.
    pub(crate) fn is_inline(&self) -> bool {
        self.needs().next().is_none()
    }

    /// The whole cost, if nothing is shared.
    pub(crate) fn total(&self) -> Cost {
        self.extra + self.needs().map(|need| need.build.cost + Cost::longer(need.build.pool)).sum()
    }
}
