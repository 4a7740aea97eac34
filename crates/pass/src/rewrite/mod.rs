//! Rewriting: carries out a plan on a function. Each kind of constant says what code its bases and
//! its uses get.

mod emit;

use consthoist_ir::{
    Flags, Function, FunctionId, InstId, Module, Name, NewInst, Opcode, Type, Value,
};
use consthoist_target::Derivation;
use emit::{Emitter, Typed};
pub(crate) use emit::{Named, Offset, Spot};

use crate::kind::symbol::Address;
use crate::kind::{Root, Term, float, string};
use crate::origin::Origin;
use crate::{Barrier, Base, Decision, Plan, Point, Site, Use};

/// What every base's name starts with.
pub(crate) const BASE_NAME: &str = "const";

/// Whether `inst` is a base that this pass or LLVM's has made.
pub(crate) fn is_base(module: &Module, function: &Function, inst: InstId) -> bool {
    let Name::Text(name) = function[inst].name else { return false };
    let suffix = module.text(name).strip_prefix(BASE_NAME.as_bytes());
    suffix.is_some_and(|suffix| suffix.iter().all(u8::is_ascii_digit))
        && match (function[inst].opcode, function.operands(inst)) {
            (Opcode::BitCast, [operand]) => {
                operand.ty == function[inst].ty && !matches!(operand.value, Value::Param(_))
            }
            (Opcode::Sub | Opcode::GetElementPtr, [_, offset]) => {
                function.integer(offset.value).is_some()
            }
            _ => module.barrier(function, inst).is_some(),
        }
}

/// A plan, with the uses that it decides on and where those stand.
pub(crate) struct Job<'a> {
    pub(crate) uses: &'a [Use],
    pub(crate) sites: &'a [Site],
    pub(crate) plan: &'a Plan,
}

impl Job<'_> {
    /// The index of each hoisted use, with that of its base.
    fn served(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        self.plan.decisions.iter().enumerate().filter_map(|(user, it)| Some((user, it.base()?)))
    }

    /// The same for the bases that have this `root`.
    pub(crate) fn served_by(&self, root: Root) -> impl Iterator<Item = (usize, usize)> {
        self.served().filter(move |&(user, base)| self.new_base(user, base).root == root)
    }

    fn new_base(&self, first: usize, index: usize) -> NewBase {
        let Base { constant, at, barrier, .. } = self.plan.bases[index];
        let Term { root, offset } = Term::new(constant, self.uses[first].role);
        let (spot, first) = (Spot { at, user: None }, self.sites[first]);
        NewBase { index, root, offset, spot, barrier, first }
    }
}

/// A base that is to be built.
pub(crate) struct NewBase {
    pub(crate) index: usize,
    root: Root,
    pub(crate) offset: i128,
    /// It serves many lines of the source, and so takes none.
    pub(crate) spot: Spot,
    pub(crate) barrier: Barrier,
    /// The first use that it serves.
    pub(crate) first: Site,
}

/// A use that is to be served by a base.
pub(crate) struct Hoist<'a> {
    pub(crate) site: Site,
    pub(crate) needed_at: Point,
    pub(crate) base: &'a Named,
    pub(crate) new_base: &'a NewBase,
    pub(crate) derivation: Derivation,
    /// Where to compute that.
    pub(crate) spot: Spot,
}

impl Hoist<'_> {
    /// How far an address is past its base.
    pub(crate) fn distance(&self) -> i64 {
        if let Derivation::Add(distance) = self.derivation { distance } else { 0 }
    }
}

/// Returns the value that holds each base.
pub(crate) fn rewrite(module: &mut Module, id: FunctionId, job: &Job<'_>) -> Vec<Option<Value>> {
    if job.plan.bases.is_empty() {
        return Vec::new();
    }
    let mut emit = Emitter::new(module.edit(id));
    let strings = string::Anchors::lay_out(&mut emit.editor, job);
    let table = float::Table::lay_out(&mut emit.editor, job);
    let mut rewriter = Rewriter { emit, strings, table, replaced: Vec::new() };
    let bases = rewriter.build_bases(job);
    rewriter.serve_uses(job, &bases);
    rewriter.remove_dead();
    bases.into_iter().map(|base| Some(base?.1.value)).collect()
}

pub(crate) struct Rewriter<'m> {
    pub(crate) emit: Emitter<'m>,
    pub(crate) strings: string::Anchors,
    pub(crate) table: Option<float::Table>,
    /// The instructions that have lost a user.
    replaced: Vec<InstId>,
}

impl Rewriter<'_> {
    fn build_bases(&mut self, job: &Job<'_>) -> Vec<Option<(NewBase, Named)>> {
        let mut first_users = vec![None; job.plan.bases.len()];
        job.served().rev().for_each(|(user, base)| first_users[base] = Some(user));
        let build = |(index, first): (usize, Option<usize>)| {
            let base = job.new_base(first?, index);
            let built = base.root.kind().emit_base(self, &base)?;
            Some((base, Named { name: self.emit.editor.name(built.value), ..built }))
        };
        first_users.into_iter().enumerate().map(build).collect()
    }

    fn serve_uses(&mut self, job: &Job<'_>, bases: &[Option<(NewBase, Named)>]) {
        for ((&site, item), &decision) in job.sites.iter().zip(job.uses).zip(&job.plan.decisions) {
            let new = if let Decision::Hoisted { base, derivation, at } = decision
                && let Some((new_base, base)) = &bases[base]
            {
                let spot = Spot { at, user: Some(site.inst) };
                let hoist = Hoist { site, needed_at: item.at, base, new_base, derivation, spot };
                new_base.root.kind().emit_use(self, &hoist)
            } else {
                string::redirect(self, site, item.at)
            };
            if let Some(new) = new {
                let function = self.emit.editor.function();
                let old = function.definition(function.operands(site.inst)[site.operand].value);
                self.replaced.extend(old.map(|(inst, _)| inst));
                self.emit.editor.replace(site.inst, site.operand, new);
            }
        }
    }

    pub(crate) fn origin(&self, site: Site) -> Origin {
        let (module, function) = (self.emit.editor.module(), self.emit.editor.function());
        Origin::of(module, function, &function.operands(site.inst)[site.operand])
    }

    pub(crate) fn address(&self, site: Site) -> Option<Address> {
        Address::of(self.emit.editor.module(), self.emit.editor.function(), &self.origin(site))
    }

    /// Passes the value of a base through its barrier.
    pub(crate) fn hide(&mut self, operand: Typed, base: &NewBase) -> Named {
        let (anchor, name, ty) = (self.emit.anchor(base.spot.at), BASE_NAME, operand.0);
        let (opcode, flags, operands) = (Opcode::BitCast, Flags::NONE, &[operand]);
        let cast = NewInst { name, opcode, flags, ty, operands, location: None };
        let editor = &mut self.emit.editor;
        let value = match base.barrier {
            Barrier::Plain => editor.insert(anchor, cast),
            Barrier::Assembly(class) => editor.insert_barrier(anchor, name, operand, class),
        };
        Named { ty, value, name: name.to_owned() }
    }

    /// The same for an address past `pointer`.
    pub(crate) fn hide_address(&mut self, pointer: Typed, offset: Offset, base: &NewBase) -> Named {
        let sum = self.emit.offset(format!("{BASE_NAME}.at"), pointer, offset, base.spot);
        self.hide(sum.typed(), base)
    }

    /// The address past a use's base, in the type that the use has.
    pub(crate) fn address_from_base(&mut self, offset: Offset, hoist: &Hoist<'_>) -> Value {
        let name = hoist.base.after(Derivation::Add(offset.bytes));
        let address = self.emit.offset(name, hoist.base.typed(), offset, hoist.spot);
        match address.ty {
            Type::TypedPtr(_) => self.convert(&address, Opcode::BitCast, hoist).value,
            _ => address.value,
        }
    }

    /// Casts `value` to the type of a use. That is done in the user's block, since an instruction
    /// selector sees one block at a time, and should see what the cast does to the bits.
    pub(crate) fn convert(&mut self, value: &Named, cast: Opcode, hoist: &Hoist<'_>) -> Named {
        let Hoist { site, needed_at, spot, .. } = *hoist;
        let ty = self.emit.editor.function().operands(site.inst)[site.operand].ty;
        let at = if spot.at.block == needed_at.block { spot.at } else { needed_at };
        let name = format!("{}.cast", value.name);
        self.emit.insert(name, cast, ty, &[value.typed()], Spot { at, ..spot })
    }

    /// Removes the casts and offsets that have lost their last user. A numbered one stays, because
    /// LLVM before version 18 rejects a gap in the numbers.
    fn remove_dead(mut self) {
        let function = self.emit.editor.function();
        self.replaced.retain(|&inst| matches!(function[inst].name, Name::Text(_)));
        if self.replaced.is_empty() {
            return;
        }
        let inputs = |inst| {
            function.operands(inst).iter().filter_map(|it| Some(function.definition(it.value)?.0))
        };
        let mut users = vec![0_u32; function.inst_bound()];
        let new = (self.emit.first_new..function.inst_bound()).map(InstId::new);
        function.insts().chain(new).flat_map(inputs).for_each(|input| users[input.index()] += 1);
        let mut dead = Vec::new();
        while let Some(inst) = self.replaced.pop() {
            let it = &function[inst];
            let is_pure = it.opcode.is_cast() || it.opcode == Opcode::GetElementPtr;
            let is_named = matches!(it.name, Name::Text(_));
            if users[inst.index()] == 0 && is_pure && is_named && !it.described {
                users[inst.index()] = u32::MAX;
                inputs(inst).for_each(|input| users[input.index()] -= 1);
                self.replaced.extend(inputs(inst));
                dead.push(inst);
            }
        }
        dead.into_iter().for_each(|inst| self.emit.editor.remove(inst));
    }
}
