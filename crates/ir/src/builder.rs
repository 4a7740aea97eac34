//! Makes a function one instruction at a time.

use rustc_hash::FxHashSet;

use crate::symbol::Declaration;
use crate::text::quote;
use crate::value::wrap;
use crate::{
    Block, BlockId, Error, ErrorKind, Flags, Function, FunctionId, GlobalId, Inst, InstId,
    MAX_INT_BITS, Module, Name, Opcode, Predicate, Type, Value, verify,
};

/// Builds one function. Instructions go to the end of the current block, at first the entry.
///
/// No method panics or fails. The first mistake is kept, and [`finish`](Self::finish) returns it.
/// An `i64` serves wherever a value is wanted, as a literal that wraps to the type given beside it.
/// Values and blocks are indices, and mean nothing in another function.
///
/// ```
/// use consthoist_ir::{Module, Opcode, Type};
///
/// let mut module = Module::new();
/// let mut b = module.build("scramble", &[Type::I64], Type::I64);
/// let mixed = b.binary(Opcode::Xor, Type::I64, b.param(0), 0x5555);
/// b.ret(mixed);
/// b.finish()?;
/// assert!(module.to_string().contains("%v0 = xor i64 %p0, 21845"));
/// # Ok::<(), consthoist_ir::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "the function joins the module only when `finish` is called"]
pub struct Builder<'m> {
    module: &'m mut Module,
    name: String,
    function: Function,
    current: BlockId,
    /// Which blocks have their terminator.
    closed: Vec<bool>,
    /// Entries that phis get when the function is finished.
    incoming: Vec<(InstId, Value, BlockId)>,
    mistake: Option<ErrorKind>,
    /// How many symbols the module had before this function declared its callees.
    known_globals: usize,
}

impl Module {
    /// Starts a new function.
    pub fn build(&mut self, name: &str, params: &[Type], result: Type) -> Builder<'_> {
        let mut function = Function { result, ..Function::default() };
        let named = |(index, &ty)| (ty, Name::Text(self.text.add(format!("p{index}"))));
        function.params = params.iter().enumerate().map(named).collect();
        let mut builder = Builder {
            known_globals: self.globals.len(),
            module: self,
            name: name.to_owned(),
            function,
            current: BlockId::ENTRY,
            closed: Vec::new(),
            incoming: Vec::new(),
            mistake: None,
        };
        builder.require(is_signature(params, result), NOT_SCALAR);
        builder.block("entry");
        builder
    }

    /// The function of this name. A new one is declared with this signature.
    fn function_symbol(
        &mut self,
        name: &str,
        result: Type,
        params: Vec<Type>,
    ) -> Result<GlobalId, ErrorKind> {
        if !is_signature(&params, result) {
            return Err(ErrorKind::Misuse(NOT_SCALAR));
        }
        if name.is_empty() || name.contains('\0') {
            return Err(ErrorKind::Misuse("a function's name must not be empty or hold a NUL"));
        }
        if let Some(known) = self.symbol(quote(name).as_bytes()) {
            // Parsed signatures may have types and variable arguments that the builder cannot spell.
            return match &self[known].declaration {
                Declaration::Implied(ty, types) | Declaration::Built(ty, types)
                    if (ty, types) != (&result, &params) =>
                {
                    Err(ErrorKind::Misuse("a function is called or defined with two signatures"))
                }
                _ => Ok(known),
            };
        }
        let name = self.text.add(quote(name));
        Ok(self.add_symbol(name, Declaration::Implied(result, params)))
    }
}

const NOT_SCALAR: &str = "a value's type must be an integer or `ptr`";
const FOREIGN: &str = "a value or block does not belong to this function";

fn is_scalar(ty: Type) -> bool {
    matches!(ty, Type::Int(1..=MAX_INT_BITS) | Type::Ptr)
}

fn is_signature(params: &[Type], result: Type) -> bool {
    params.iter().all(|&ty| is_scalar(ty)) && (is_scalar(result) || result == Type::Void)
}

impl Builder<'_> {
    /// The parameter at this index.
    pub fn param(&self, index: u32) -> Value {
        Value::Param(index)
    }

    /// Adds an empty block, whose label starts with `name`.
    pub fn block(&mut self, name: &str) -> BlockId {
        self.require(!name.contains('\0'), "a block's name must not hold a NUL");
        let id = BlockId::new(self.function.blocks.len());
        let name = Name::Text(self.module.text.add(quote(&format!("{name}.{}", id.index()))));
        self.function.blocks.push(Block { name, insts: 0..0, profile: None });
        self.closed.push(false);
        id
    }

    /// Makes `block` the current block.
    pub fn switch_to(&mut self, block: BlockId) {
        if self.require(self.owns(Value::Block(block)), FOREIGN) {
            self.current = block;
        }
    }

    /// Integer arithmetic, from [`Opcode::Add`] to [`Opcode::Xor`].
    pub fn binary(
        &mut self,
        opcode: Opcode,
        ty: Type,
        left: impl Into<Value>,
        right: impl Into<Value>,
    ) -> Value {
        self.require(
            opcode <= Opcode::Xor && matches!(ty, Type::Int(_)),
            "`binary` takes an integer operation and type",
        );
        self.emit(opcode, ty, &[(ty, left.into()), (ty, right.into())])
    }

    /// Compares two values of type `ty`. The result is a [`Type::BOOL`].
    pub fn compare(
        &mut self,
        predicate: Predicate,
        ty: Type,
        left: impl Into<Value>,
        right: impl Into<Value>,
    ) -> Value {
        self.require(predicate <= Predicate::Sle, "`compare` takes an integer predicate");
        let inst = Inst {
            predicate: Some(predicate),
            ..Inst::new(Opcode::ICmp, Type::BOOL, self.current)
        };
        self.push(inst, &[(ty, left.into()), (ty, right.into())])
    }

    /// `trunc`, `zext`, `sext`, `inttoptr`, `ptrtoint` or `bitcast`.
    pub fn cast(&mut self, opcode: Opcode, from: Type, value: impl Into<Value>, to: Type) -> Value {
        let is_valid = match (opcode, from, to) {
            (Opcode::Trunc, Type::Int(from), Type::Int(to)) => from > to,
            (Opcode::ZExt | Opcode::SExt, Type::Int(from), Type::Int(to)) => from < to,
            (Opcode::IntToPtr, Type::Int(_), Type::Ptr)
            | (Opcode::PtrToInt, Type::Ptr, Type::Int(_)) => true,
            _ => opcode == Opcode::BitCast && from == to,
        };
        self.require(is_scalar(to), NOT_SCALAR);
        self.require(is_valid, "this cast cannot convert between these types");
        self.emit(opcode, to, &[(from, value.into())])
    }

    /// `yes` if the condition holds, and otherwise `no`.
    pub fn select(
        &mut self,
        condition: Value,
        ty: Type,
        yes: impl Into<Value>,
        no: impl Into<Value>,
    ) -> Value {
        self.emit(Opcode::Select, ty, &[(Type::BOOL, condition), (ty, yes.into()), (ty, no.into())])
    }

    /// The address of a stack slot for one `ty`.
    pub fn alloca(&mut self, ty: Type) -> Value {
        self.require(is_scalar(ty), NOT_SCALAR);
        self.push(Inst { element: ty, ..Inst::new(Opcode::Alloca, Type::Ptr, self.current) }, &[])
    }

    /// The address that is `bytes`, an `i64`, past `address`.
    pub fn offset(&mut self, address: Value, bytes: impl Into<Value>) -> Value {
        let inst = Inst {
            element: Type::Int(8),
            ..Inst::new(Opcode::GetElementPtr, Type::Ptr, self.current)
        };
        self.push(inst, &[(Type::Ptr, address), (Type::I64, bytes.into())])
    }

    /// Reads a `ty` from memory.
    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        self.require(is_scalar(ty), NOT_SCALAR);
        self.emit(Opcode::Load, ty, &[(Type::Ptr, address)])
    }

    /// Writes a `ty` to memory.
    pub fn store(&mut self, ty: Type, value: impl Into<Value>, address: Value) {
        self.emit(Opcode::Store, Type::Void, &[(ty, value.into()), (Type::Ptr, address)]);
    }

    /// Marks the load or store that was just added as `volatile`.
    pub fn volatile(&mut self) {
        match self.function.insts.last_mut() {
            Some(last) if matches!(last.opcode, Opcode::Load | Opcode::Store) => {
                last.flags = Flags::ORDERED
            }
            _ => _ = self.require(false, "`volatile` must follow a load or store"),
        }
    }

    /// Calls a function, which is declared unless the module has it by the time it is printed.
    pub fn call(&mut self, callee: &str, result: Type, arguments: &[(Type, Value)]) -> Value {
        let params = arguments.iter().map(|&(ty, _)| ty).collect();
        match self.module.function_symbol(callee, result, params) {
            Ok(callee) => self.emit(
                Opcode::Call,
                result,
                &[&[(Type::Ptr, Value::Global(callee))], arguments].concat(),
            ),
            Err(mistake) => {
                self.mistake.get_or_insert(mistake);
                Value::Int(0)
            }
        }
    }

    /// Adds a phi at the top of `block`, which may be finished already.
    pub fn phi(&mut self, block: BlockId, ty: Type) -> Value {
        self.require(is_scalar(ty), NOT_SCALAR);
        self.require(self.owns(Value::Block(block)), FOREIGN);
        self.push(Inst::new(Opcode::Phi, ty, block), &[])
    }

    /// Gives `phi` its value for the edge from `block`.
    pub fn add_incoming(&mut self, phi: Value, value: impl Into<Value>, block: BlockId) {
        match phi {
            Value::Inst(id) if self.owns(phi) && self.function[id].opcode == Opcode::Phi => {
                self.incoming.push((id, value.into(), block));
            }
            _ => _ = self.require(false, "`add_incoming` takes a phi"),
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
        let Type::Int(bits) = ty else {
            self.require(false, "`switch` takes an integer");
            return;
        };
        let distinct: FxHashSet<_> =
            cases.iter().map(|&(case, _)| wrap(case.into(), bits)).collect();
        self.require(distinct.len() == cases.len(), "`switch` has the same case twice");
        let cases = cases.iter().flat_map(|&(case, block)| [(ty, Value::Int(case)), label(block)]);
        let operands: Vec<_> = [(ty, value), label(otherwise)].into_iter().chain(cases).collect();
        self.emit(Opcode::Switch, Type::Void, &operands);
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

    /// Verifies the function and adds it to the module. After an error the module is as it was.
    pub fn finish(mut self) -> Result<FunctionId, Error> {
        if let Err(error) = self.complete() {
            self.module.globals.truncate(self.known_globals);
            self.module.symbols.retain(|id| id.index() < self.known_globals);
            return Err(error);
        }
        self.module.functions.push(self.function);
        Ok(FunctionId::new(self.module.functions.len() - 1))
    }

    fn complete(&mut self) -> Result<(), Error> {
        self.fill_phis();
        if let Some(mistake) = self.mistake.take() {
            return Err(mistake.into());
        }
        let Builder { module, function, name, .. } = self;
        let mut order: Vec<InstId> = (0..function.insts.len()).map(InstId::new).collect();
        order.sort_by_key(|&inst| (function[inst].block, function[inst].opcode != Opcode::Phi));
        function.set_order(order);
        verify::function(module, function)?;
        let params: Vec<Type> = function.params().collect();
        function.symbol = module.function_symbol(name, function.result, params.clone())?;
        let declaration = &mut module.globals[function.symbol.index()].declaration;
        if !matches!(declaration, Declaration::Implied(..)) {
            return Err(ErrorKind::Redefined(format!("@{name}")).into());
        }
        *declaration = Declaration::Built(function.result, params);
        Ok(())
    }

    fn fill_phis(&mut self) {
        let mut incoming = std::mem::take(&mut self.incoming);
        incoming.sort_by_key(|&(phi, ..)| phi);
        for entries in incoming.chunk_by(|a, b| a.0 == b.0) {
            let (phi, ty) = (entries[0].0, self.function[entries[0].0].ty);
            let operands: Vec<_> =
                entries.iter().flat_map(|&(_, value, block)| [(ty, value), label(block)]).collect();
            self.check_operands(Opcode::Phi, &operands);
            self.function.set_operands(phi, &operands);
        }
    }

    fn require(&mut self, holds: bool, mistake: &'static str) -> bool {
        if !holds {
            self.mistake.get_or_insert(ErrorKind::Misuse(mistake));
        }
        holds
    }

    fn owns(&self, value: Value) -> bool {
        match value {
            Value::Inst(inst) => inst.index() < self.function.insts.len(),
            Value::Param(index) => (index as usize) < self.function.params.len(),
            Value::Block(block) => block.index() < self.function.blocks.len(),
            Value::Global(global) => global.index() < self.module.globals.len(),
            Value::Int(_) => true,
            Value::Const(_) => false,
        }
    }

    fn check_operands(&mut self, opcode: Opcode, operands: &[(Type, Value)]) {
        let takes_labels = matches!(opcode, Opcode::Br | Opcode::Switch | Opcode::Phi);
        for &(ty, value) in operands {
            self.require(self.owns(value), FOREIGN);
            self.require(
                is_scalar(ty)
                    || takes_labels && matches!((ty, value), (Type::Label, Value::Block(_))),
                NOT_SCALAR,
            );
            self.require(
                !matches!((ty, value), (Type::Ptr, Value::Int(_))),
                "an integer needs `inttoptr` to be an address",
            );
        }
    }

    fn emit(&mut self, opcode: Opcode, ty: Type, operands: &[(Type, Value)]) -> Value {
        self.push(Inst::new(opcode, ty, self.current), operands)
    }

    fn push(&mut self, mut inst: Inst, operands: &[(Type, Value)]) -> Value {
        self.check_operands(inst.opcode, operands);
        if inst.opcode != Opcode::Phi {
            let was_closed = std::mem::replace(
                &mut self.closed[self.current.index()],
                inst.opcode.is_terminator(),
            );
            self.require(
                !was_closed,
                "an instruction was added to a block that has its terminator",
            );
        }
        if inst.ty != Type::Void {
            inst.name = Name::Text(self.module.text.add(format!("v{}", self.function.insts.len())));
        }
        Value::Inst(self.function.add_inst(inst, operands))
    }
}

fn label(block: BlockId) -> (Type, Value) {
    (Type::Label, Value::Block(block))
}
