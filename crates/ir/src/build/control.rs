//! Builds calls, phis and terminators.

use rustc_hash::FxHashSet;

use super::operands::literal_fits;
use super::{Builder, FOREIGN_VALUE, NOT_A_TYPE, Signature, ensure};
use crate::symbol::Declaration;
use crate::text::quote;
use crate::value::wrap;
use crate::{BlockId, Inst, InstId, Opcode, Type, Value};

impl Builder<'_> {
    /// Calls the function of this name. If the module has none, the call declares it. A variadic one must
    /// be [declared](Self::declare) first.
    ///
    /// The calling convention is the callee's. An intrinsic's name and types are not checked.
    ///
    /// ```
    /// use consthoist_ir::{Module, Signature, Type};
    ///
    /// let mut module = Module::new();
    /// module.declare("printf", &Signature::variadic(&[Type::Ptr], Type::I32))?;
    /// let mut b = module.build("show", &[Type::I32], Type::I32);
    /// let format = b.string("%d\n");
    /// let length = b.call("printf", Type::I32, &[(Type::Ptr, format), (Type::I32, b.param(0))]);
    /// b.ret(length);
    /// b.finish()?;
    /// assert!(module.to_string().contains("call i32 (ptr, ...) @printf(ptr @.str.1, i32 %p0)"));
    /// # Ok::<(), consthoist_ir::Error>(())
    /// ```
    pub fn call(&mut self, callee: &str, result: Type, arguments: &[(Type, Value)]) -> Value {
        let known = self.module.symbol(quote(callee).as_bytes());
        let signature = match known.map(|symbol| &self.module[symbol].declaration) {
            Some(Declaration::Function(known, _)) if known.is_variadic => {
                Signature { result, ..known.clone() }
            }
            _ => Signature {
                params: arguments.iter().map(|&(ty, _)| ty).collect(),
                result,
                is_variadic: false,
            },
        };
        let next = InstId::new(self.function.insts.len());
        let declared = self.module.declare(callee, &signature);
        let symbol = self.record_error(declared.map_err(|mistake| mistake.in_inst(next))).or(known);
        if symbol.is_none() {
            self.as_given.insert((next, 0), format!("@{}", quote(callee)));
        }
        let callee = symbol.map_or_else(|| self.poison(), Value::Global);
        self.call_indirect(callee, &signature, arguments)
    }

    /// Calls the function at an address.
    pub fn call_indirect(
        &mut self,
        callee: Value,
        signature: &Signature,
        arguments: &[(Type, Value)],
    ) -> Value {
        self.require(self.module.is_signature(signature), NOT_A_TYPE);
        let fixed = if signature.is_variadic { signature.params.len() } else { arguments.len() };
        let types = arguments.iter().take(fixed).map(|(ty, _)| ty);
        self.require(
            types.eq(&signature.params),
            "the arguments do not match the callee's signature",
        );
        if let Value::Global(symbol) = callee
            && let Some(global) = self.module.globals.get(symbol.index())
        {
            let is_valid = match &global.declaration {
                Declaration::Function(known, _) => known == signature,
                _ => false,
            };
            self.require(is_valid, "the symbol is not a function of this signature");
        }
        let call = self.emit(
            Opcode::Call,
            signature.result,
            &[&[(Type::Ptr, callee)], arguments].concat(),
        );
        if signature.is_variadic {
            self.function.fixed_arguments.insert(call, fixed);
        }
        call.into()
    }

    /// Adds a phi at the top of `block`, which may be finished already.
    pub fn phi(&mut self, block: BlockId, ty: Type) -> Value {
        self.require(self.owns(block.into()), FOREIGN_VALUE);
        self.add_at_block_top(Inst::new(Opcode::Phi, ty, block)).into()
    }

    /// Gives `phi` its value for the edge from `block`.
    pub fn add_incoming(&mut self, phi: Value, value: impl Into<Value>, block: BlockId) {
        match phi {
            Value::Inst(id) if self.owns(phi) && self.function[id].opcode == Opcode::Phi => {
                let entry = [(self.function[id].ty, value.into()), label(block)];
                self.incoming.entry(id).or_default().extend(entry);
            }
            _ => _ = self.record_error(ensure(false, "`add_incoming` takes a phi")),
        }
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, to: BlockId) {
        self.emit(Opcode::Br, Type::Void, &[label(to)]);
    }

    /// Ends the block with a two-way branch.
    pub fn branch(&mut self, condition: Value, yes: BlockId, no: BlockId) {
        self.emit(Opcode::Br, Type::Void, &[(Type::BOOL, condition), label(yes), label(no)]);
    }

    /// Ends the block with a branch to the case that equals `value`.
    pub fn switch(&mut self, ty: Type, value: Value, cases: &[(i64, BlockId)], otherwise: BlockId) {
        let bits = if let Type::Int(bits) = ty { bits } else { 0 };
        self.require(bits > 0, "`switch` takes an integer");
        // A case that is too large gets its own error, even if it would wrap to another case.
        let mut fitting =
            cases.iter().map(|&(case, _)| case.into()).filter(|&case| literal_fits(ty, case));
        let mut seen = FxHashSet::default();
        let are_distinct = fitting.all(|case| seen.insert(wrap(case, bits)));
        self.require(are_distinct, "`switch` has the same case twice");
        let cases = cases.iter().flat_map(|&(case, block)| [(ty, Value::Int(case)), label(block)]);
        let operands: Vec<_> = [(ty, value), label(otherwise)].into_iter().chain(cases).collect();
        self.emit(Opcode::Switch, Type::Void, &operands);
    }

    /// Sets the relative weights of the edges of the branch or switch that was just added. A
    /// switch's first edge is its default.
    pub fn branch_weights(&mut self, weights: &[u32]) {
        let mistake =
            "`branch_weights` must follow a branch or switch, with a weight for each edge";
        let Some(last) = self.last(&[Opcode::Br, Opcode::Switch], mistake) else { return };
        let (block, operands) = (last.block, last.operands.start as usize);
        let edges =
            self.function.operands[operands..].iter().filter(|it| it.ty == Type::Label).count();
        self.record_error(ensure(edges == weights.len() && edges > 1, mistake));
        self.function.blocks[block.index()].profile = Some(self.module.add_weights(weights.into()));
    }

    /// Ends the block by returning a value.
    pub fn ret(&mut self, value: impl Into<Value>) {
        self.require(self.function.result != Type::Void, "a `void` function ends with `ret_void`");
        self.emit(Opcode::Ret, Type::Void, &[(self.function.result, value.into())]);
    }

    /// Ends the block by returning from a function that has no result.
    pub fn ret_void(&mut self) {
        self.emit(Opcode::Ret, Type::Void, &[]);
    }

    /// Ends a block whose end is never reached.
    pub fn unreachable(&mut self) {
        self.emit(Opcode::Unreachable, Type::Void, &[]);
    }
}

fn label(block: BlockId) -> (Type, Value) {
    (Type::Label, Value::Block(block))
}
