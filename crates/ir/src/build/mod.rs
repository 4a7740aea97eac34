//! The builder, which makes a function one instruction at a time.
//!
//! The input is a front end's calls on a [`Builder`], whose documentation has an example. The
//! output is a verified function in the module. This file holds the builder's state.

mod arithmetic;
mod control;
mod extensions;
mod globals;
mod memory;
mod operands;

use std::collections::BTreeMap;

pub use extensions::{Extension, Extensions};
pub use globals::{Initializer, Linkage, Signature, Variable};
pub(crate) use operands::round;

use crate::symbol::{Declaration, Source};
use crate::text::quote;
use crate::{
    Block, BlockId, Constant, Error, ErrorKind, Function, FunctionId, GlobalId, Inst, InstId,
    Module, Name, Opcode, Origin, Type, Value, verify,
};

/// Builds one function. Instructions are appended to the current block, which starts as the entry.
///
/// No method panics or fails. The first error is recorded, and [`finish`](Self::finish) returns it.
///
/// An `i64` can be passed wherever a value is expected. It becomes a literal, which must fit the
/// accompanying type as a signed or an unsigned number. A [`GlobalId`] stands for its symbol's
/// address. Values and blocks are indices, and mean nothing in another function.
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
    /// The phis and stack slots, which go to the top of their blocks.
    block_top_insts: Vec<InstId>,
    /// The operands that phis get when the function is finished.
    incoming: BTreeMap<InstId, Vec<(Type, Value)>>,
    extensions: Option<Extensions>,
    is_dso_local: bool,
    mistake: Option<Error>,
    /// How the caller gave each operand that would print otherwise, by instruction and position.
    as_given: BTreeMap<(InstId, usize), String>,
    /// How many symbols the module had before this function added its own.
    known_globals: usize,
}

const NOT_A_TYPE: &str =
    "a value's type must be an integer or `ptr`, a float, an array or a struct";
const RESERVED_NAME: &str = "a name that starts with `llvm.` is LLVM's own";
const FOREIGN_VALUE: &str = "a value or block does not belong to this function";

/// Fails with [`ErrorKind::Misuse`] and the message `mistake` unless `is_valid`.
fn ensure(is_valid: bool, mistake: &'static str) -> Result<(), Error> {
    if is_valid { Ok(()) } else { Err(ErrorKind::Misuse(mistake).into()) }
}

impl Module {
    /// Starts a new function.
    pub fn build(&mut self, name: &str, params: &[Type], result: Type) -> Builder<'_> {
        let named = |(index, &ty)| (ty, Name::Text(self.text.add(format!("p{index}"))));
        let function = Function {
            result,
            params: params.iter().enumerate().map(named).collect(),
            ..Function::empty()
        };
        let mut builder = Builder {
            known_globals: self.globals.len(),
            module: self,
            name: name.to_owned(),
            function,
            current: BlockId::ENTRY,
            closed: Vec::new(),
            block_top_insts: Vec::new(),
            incoming: BTreeMap::new(),
            extensions: None,
            is_dso_local: false,
            mistake: None,
            as_given: BTreeMap::new(),
        };
        builder.block("entry");
        builder
    }
}

impl Builder<'_> {
    /// The module so far, to ask for sizes and symbols.
    pub fn module(&self) -> &Module {
        self.module
    }

    /// [`Module::array_type`], while a function is being built.
    pub fn array_type(&mut self, element: Type, length: u64) -> Type {
        self.module.array_type(element, length)
    }

    /// [`Module::struct_type`], while a function is being built.
    pub fn struct_type(&mut self, fields: &[Type]) -> Type {
        self.module.struct_type(fields)
    }

    /// [`Module::declare`], while a function is being built. This is how to take a function's address.
    pub fn declare(&mut self, name: &str, signature: &Signature) -> GlobalId {
        let declared = self.module.declare(name, signature);
        self.record_error(declared).unwrap_or(GlobalId::new(usize::MAX))
    }

    /// The address of a new [string](Module::add_string).
    pub fn string(&mut self, bytes: impl AsRef<[u8]>) -> Value {
        self.module.add_string(bytes).into()
    }

    /// Sets the function's linkage.
    pub fn set_linkage(&mut self, linkage: Linkage) {
        self.function.linkage = linkage;
    }

    /// [`Module::set_dso_local`], for the function itself.
    pub fn set_dso_local(&mut self) {
        self.is_dso_local = true;
    }

    /// Marks the function `optsize`, as `-Os` does.
    pub fn optimize_for_size(&mut self) {
        self.function.attributes.for_size = true;
    }

    /// Marks the function `minsize` as well, as `-Oz` does.
    pub fn minimize_size(&mut self) {
        (self.function.attributes.for_size, self.function.attributes.min_size) = (true, true);
    }

    /// Gives the function a `"target-cpu"` and `"target-features"`. Either may be empty.
    pub fn set_cpu(&mut self, cpu: &str, features: &str) {
        let is_signed =
            features.is_empty() || features.split(',').all(|it| it.starts_with(['+', '-']));
        self.record_error(ensure(is_signed, "each feature must start with `+` or `-`"));
        self.function.attributes.cpu = self.module.text.add(cpu);
        self.function.attributes.features = self.module.text.add(features);
    }

    /// The parameter at this index.
    pub fn param(&self, index: u32) -> Value {
        Value::Param(index)
    }

    /// An integer literal of up to 128 bits, which the type that it is used as must hold.
    pub fn integer(&mut self, value: i128) -> Value {
        self.function.add_integer(value, 128)
    }

    /// A floating-point literal, which is rounded to the type that it is used as.
    pub fn float(&mut self, value: f64) -> Value {
        self.function.add_constant(Constant::Float(value.to_bits()))
    }

    /// `null`, or the zero of whatever other type it is used as.
    pub fn null(&mut self) -> Value {
        self.function.add_constant(Constant::Zero)
    }

    /// `poison`, as the value to [`insert`](Self::insert) the first member into.
    pub fn poison(&mut self) -> Value {
        self.function.add_constant(Constant::Undefined)
    }

    /// Adds an empty block, whose label starts with `name`.
    pub fn block(&mut self, name: &str) -> BlockId {
        self.record_error(ensure(!name.contains('\0'), "a block's name must not hold a NUL"));
        let id = BlockId::new(self.function.blocks.len());
        let name = Name::Text(self.module.text.add(quote(&format!("{name}.{}", id.index()))));
        self.function.blocks.push(Block { name, insts: 0..0, profile: None });
        self.closed.push(false);
        id
    }

    /// Makes `block` the current block.
    pub fn switch_to(&mut self, block: BlockId) {
        if self.record_error(ensure(self.owns(block.into()), FOREIGN_VALUE)).is_some() {
            self.current = block;
        }
    }

    /// Verifies the function and adds it to the module. After an error the module is as it was.
    ///
    /// The error's [`origin`](Error::origin) names the function, and the instruction at fault,
    /// with its literals as they were given. A `?` there is a value or block of another function.
    pub fn finish(mut self) -> Result<FunctionId, Error> {
        if let Err(error) = self.complete() {
            let instruction = error.inst().and_then(|inst| self.show_as_given(inst));
            self.module.globals.truncate(self.known_globals);
            self.module.symbols.retain(|id| id.index() < self.known_globals);
            return Err(error.with_origin(Origin { function: self.name, instruction }));
        }
        self.module.is_extended = true;
        self.module.globals[self.function.symbol.index()].is_dso_local |= self.is_dso_local;
        self.module.extensions.extend(self.extensions.map(|it| (self.function.symbol, it)));
        self.module.functions.push(self.function);
        Ok(FunctionId::new(self.module.functions.len() - 1))
    }

    fn complete(&mut self) -> Result<(), Error> {
        for (phi, operands) in std::mem::take(&mut self.incoming) {
            self.set_operands(phi, &operands);
        }
        self.mistake.take().map_or(Ok(()), Err)?;
        let Builder { module, function, block_top_insts, name, .. } = self;
        ensure(!name.starts_with("llvm."), RESERVED_NAME)?;
        let params: Vec<Type> = function.params().collect();
        function.symbol = module.declare(name, &Signature::new(&params, function.result))?;
        let mut order: Vec<InstId> = (0..function.insts.len()).map(InstId::new).collect();
        order.sort_by_key(|inst| {
            (function[*inst].block, block_top_insts.binary_search(inst).is_err())
        });
        function.set_order(order);
        verify::function(module, function)?;
        let is_empty_phi = |&&inst: &&InstId| {
            function[inst].opcode == Opcode::Phi && function.operands(inst).is_empty()
        };
        if let Some(&phi) = block_top_insts.iter().find(is_empty_phi) {
            return Err(
                Error::from(ErrorKind::Misuse("a phi's block needs a predecessor")).in_inst(phi)
            );
        }
        match &mut module.globals[function.symbol.index()].declaration {
            Declaration::Function(_, source @ Source::Declared) => *source = Source::Built,
            _ => return Err(ErrorKind::Redefined(format!("@{name}")).into()),
        }
        Ok(())
    }

    /// Returns the value of `outcome`, or records its error unless an earlier one is recorded.
    fn record_error<T>(&mut self, outcome: Result<T, Error>) -> Option<T> {
        outcome.map_err(|mistake| _ = self.mistake.get_or_insert(mistake)).ok()
    }

    /// Records a misuse error for the next instruction to be added, unless `is_valid`.
    fn require(&mut self, is_valid: bool, mistake: &'static str) {
        let next = InstId::new(self.function.insts.len());
        self.record_error(ensure(is_valid, mistake).map_err(|mistake| mistake.in_inst(next)));
    }

    fn emit(&mut self, opcode: Opcode, ty: Type, operands: &[(Type, Value)]) -> InstId {
        let was_closed =
            std::mem::replace(&mut self.closed[self.current.index()], opcode.is_terminator());
        self.require(!was_closed, "an instruction was added to a block that has its terminator");
        self.add(Inst::new(opcode, ty, self.current), operands)
    }

    /// Adds a phi or stack slot at the top of its block, which may already have its terminator.
    fn add_at_block_top(&mut self, inst: Inst) -> InstId {
        let id = self.add(inst, &[]);
        self.block_top_insts.push(id);
        id
    }

    fn add(&mut self, mut inst: Inst, operands: &[(Type, Value)]) -> InstId {
        let has_result = !(inst.opcode.is_terminator()
            || inst.opcode == Opcode::Store
            || (inst.opcode, inst.ty) == (Opcode::Call, Type::Void));
        if has_result {
            self.require(self.module.is_value_type(inst.ty), NOT_A_TYPE);
            inst.name = Name::Text(self.module.text.add(format!("v{}", self.function.insts.len())));
        }
        let id = self.function.add_inst(inst, &[]);
        self.set_operands(id, operands);
        id
    }

    /// The instruction that was just added, if it has one of these `opcodes`. Otherwise records
    /// `mistake`.
    fn last(&mut self, opcodes: &[Opcode], mistake: &'static str) -> Option<&mut Inst> {
        let is_valid =
            self.function.insts.last().is_some_and(|last| opcodes.contains(&last.opcode));
        self.record_error(ensure(is_valid, mistake))?;
        self.function.insts.last_mut()
    }
}
