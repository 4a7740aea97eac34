//! Translates a function's blocks, values and symbols from LLVM's IR to Cranelift's.
//!
//! Only integers and pointers are supported. A result of `None` means that the function uses
//! something unsupported, and is skipped.

use std::collections::HashMap;

use consthoist::ir::analysis::Cfg;
use consthoist::ir::{self as llvm, BlockId, Constant, InstId, Opcode, Operand};
use cranelift_codegen::ir::types::{I8, I64, I128};
use cranelift_codegen::ir::{
    AbiParam, Block, BlockArg, FuncRef, Function, InstBuilder, Signature, Type, Value,
};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{Linkage, Module};
use cranelift_object::ObjectModule;

pub(crate) struct Translator<'a> {
    pub(crate) module: &'a llvm::Module,
    pub(crate) function: &'a llvm::Function,
    pub(crate) builder: FunctionBuilder<'a>,
    pub(crate) blocks: Vec<Block>,
    object: &'a mut ObjectModule,
    values: HashMap<llvm::Value, Value>,
    /// One reference for each symbol, so that Cranelift can share the symbol's address among its
    /// uses.
    symbols: HashMap<String, FuncRef>,
}

pub(crate) fn function(
    module: &llvm::Module,
    function: &llvm::Function,
    object: &mut ObjectModule,
) -> Option<Function> {
    // `sret` and `byval` pass structures by ABI rules that this translator does not implement.
    let text = String::from_utf8_lossy(module.text(function.span));
    if text.contains("sret(") || text.contains("byval(") {
        return None;
    }
    let (mut result, mut context) = (Function::new(), FunctionBuilderContext::new());
    result.signature = signature(object, function.params(), function.result)?;
    let mut builder = FunctionBuilder::new(&mut result, &mut context);
    let blocks = function.blocks().map(|_| builder.create_block()).collect();
    let (values, symbols) = Default::default();
    Translator { module, function, builder, blocks, object, values, symbols }.body()?;
    Some(result)
}

/// The Cranelift type for `ty`. An `i1` becomes a byte that holds 0 or 1.
pub(crate) fn lower(ty: llvm::Type) -> Option<Type> {
    match ty {
        llvm::Type::Int(1) => Some(I8),
        llvm::Type::Int(bits) => Type::int(bits.try_into().ok()?),
        llvm::Type::Ptr => Some(I64),
        _ => None,
    }
}

fn signature(
    object: &ObjectModule,
    params: impl Iterator<Item = llvm::Type>,
    result: llvm::Type,
) -> Option<Signature> {
    // `i8` and `i16` are unsupported: their extension depends on a `signext` or `zeroext`
    // attribute, which is not read.
    let passed = |ty| match ty {
        llvm::Type::Int(1) => Some(AbiParam::new(I8).uext()),
        llvm::Type::Int(32) => Some(AbiParam::new(lower(ty)?).sext()),
        llvm::Type::Int(64) | llvm::Type::Ptr => Some(AbiParam::new(I64)),
        _ => None,
    };
    let returns = if result == llvm::Type::Void { Vec::new() } else { vec![passed(result)?] };
    Some(Signature {
        params: params.map(passed).collect::<Option<_>>()?,
        returns,
        ..object.make_signature()
    })
}

impl Translator<'_> {
    fn body(mut self) -> Option<()> {
        let function = self.function;
        self.builder.append_block_params_for_function_params(self.blocks[0]);
        let params = self.builder.block_params(self.blocks[0]).iter().copied();
        self.values.extend((0..).map(llvm::Value::Param).zip(params));
        for block in function.blocks() {
            for phi in phis(function, block) {
                let param = self
                    .builder
                    .append_block_param(self.blocks[block.index()], lower(function[phi].ty)?);
                self.values.insert(llvm::Value::Inst(phi), param);
            }
        }
        for block in Cfg::of(function).reverse_postorder() {
            self.builder.switch_to_block(self.blocks[block.index()]);
            for &inst in function.body(block).iter().skip(phis(function, block).count()) {
                let result = self.instruction(inst)?;
                self.values.extend(result.map(|result| (llvm::Value::Inst(inst), result)));
            }
        }
        self.builder.seal_all_blocks();
        self.builder.finalize(self.object.target_config());
        Some(())
    }

    pub(crate) fn operand(&mut self, operand: &Operand) -> Option<Value> {
        self.value(operand.value, operand.ty)
    }

    pub(crate) fn value(&mut self, value: llvm::Value, ty: llvm::Type) -> Option<Value> {
        let integer = match value {
            llvm::Value::Int(value) if ty == llvm::Type::Int(1) => i128::from(value & 1),
            llvm::Value::Int(value) => value.into(),
            llvm::Value::Global(symbol) => return self.address(symbol),
            llvm::Value::Const(id) => match self.function[id] {
                Constant::Wide(value) | Constant::Cast { value, bits: 64, .. } => value,
                Constant::Zero | Constant::Undefined => 0,
                Constant::Offset { symbol, offset, .. } => {
                    let address = self.address(symbol)?;
                    return Some(self.builder.ins().iadd_imm_s(address, offset));
                }
                _ => return None,
            },
            _ => return self.values.get(&value).copied(),
        };
        Some(self.integer(lower(ty)?, integer))
    }

    fn integer(&mut self, ty: Type, value: i128) -> Value {
        if ty == I128 {
            let [low, high] = [value, value >> 64].map(|half| self.integer(I64, half));
            return self.builder.ins().iconcat(low, high);
        }
        self.builder.ins().iconst(ty, (value as u64 & u64::MAX >> (64 - ty.bits())) as i64)
    }

    fn address(&mut self, symbol: llvm::GlobalId) -> Option<Value> {
        let name = self.module.symbol_name(symbol);
        let reference = self.symbol(&name).filter(|_| !self.module[symbol].is_thread_local)?;
        Some(self.builder.ins().func_addr(I64, reference))
    }

    /// The shared reference to the symbol `name`. The linker treats all symbols alike, so even data
    /// is declared as a function without parameters.
    fn symbol(&mut self, name: &str) -> Option<FuncRef> {
        if !self.symbols.contains_key(name) {
            let reference = self.declare(name)?;
            self.symbols.insert(name.to_owned(), reference);
        }
        Some(self.symbols[name])
    }

    fn declare(&mut self, name: &str) -> Option<FuncRef> {
        let id = self.object.declare_function(name, Linkage::Import, &self.object.make_signature());
        let reference = self.object.declare_func_in_func(id.ok()?, self.builder.func);
        self.builder.func.dfg.ext_funcs[reference].colocated = true;
        Some(reference)
    }

    /// Emits a direct call for `Ok(name)`, or an indirect call for `Err(address)`. The inner option
    /// is the call's result.
    pub(crate) fn call(
        &mut self,
        callee: Result<&str, Value>,
        arguments: &[(llvm::Type, Value)],
        result: llvm::Type,
    ) -> Option<Option<Value>> {
        let signature = signature(self.object, arguments.iter().map(|&(ty, _)| ty), result)?;
        let signature = self.builder.import_signature(signature);
        let arguments: Vec<Value> = arguments.iter().map(|&(_, value)| value).collect();
        let call = match callee {
            Ok(name) => {
                let reference = self.declare(name)?;
                self.builder.func.dfg.ext_funcs[reference].signature = signature;
                self.builder.ins().call(reference, &arguments)
            }
            Err(address) => self.builder.ins().call_indirect(signature, address, &arguments),
        };
        Some(self.builder.inst_results(call).first().copied())
    }

    /// The block that the label operand `to` names, and its block arguments: the inputs of its phis
    /// on the edge from `from`.
    pub(crate) fn edge(&mut self, from: BlockId, to: &Operand) -> Option<(Block, Vec<BlockArg>)> {
        let (llvm::Value::Block(to), function) = (to.value, self.function) else { return None };
        let arguments = phis(function, to).map(|phi| {
            let (input, _) = function.incoming(phi).find(|&(_, block)| block == from)?;
            self.operand(input).map(BlockArg::Value)
        });
        let arguments = arguments.collect::<Option<_>>()?;
        Some((self.blocks[to.index()], arguments))
    }
}

fn phis(function: &llvm::Function, block: BlockId) -> impl Iterator<Item = InstId> {
    function.body(block).iter().copied().take_while(|&inst| function[inst].opcode == Opcode::Phi)
}
