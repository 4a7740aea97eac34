//! Builds a program that uses each kind of construct that a front end needs from the builder.

use consthoist_ir::Initializer::{Address, Float, Int, Members, Zero};
use consthoist_ir::{
    BlockId, Error, Linkage, Module, Opcode, Predicate, Signature, Type, Variable,
};

const F32: Type = Type::F32;
const F64: Type = Type::F64;
const I32: Type = Type::I32;
const I64: Type = Type::I64;
const I128: Type = Type::Int(128);
const PTR: Type = Type::Ptr;

/// The expected output: the two nodes of the list, the upper half of `3 << 100`, and the overflow
/// flag of `i32::MAX + 1`.
pub(super) const OUTPUT: &str = "\"one\" 3.00\ntwo -0.50\n206158430208 1\n";

pub(super) fn build() -> Result<Module, Error> {
    let mut module = Module::new();
    module.set_triple("aarch64-unknown-linux-gnu")?;
    module.set_data_layout("e-m:e-i64:64-i128:128-n32:64-S128")?;
    module.declare("printf", &Signature::variadic(&[PTR], I32))?;
    let conversion = Signature::new(&[F32], F64);
    let twice = module.declare("twice", &conversion)?;

    // struct node { char *name; float weight; double (*convert)(float); struct node *next; } list[2]
    let node = module.struct_type(&[PTR, F32, PTR, PTR]);
    let nodes = module.array_type(node, 2);
    let list = module.add_variable("list", Variable::new(nodes, None))?;
    let second = Address(list, module.size_of(node).unwrap_or_default() as i64);
    let contents = [("\"one\"", 1.5, second), ("two", -0.25, Zero)].map(|(name, weight, next)| {
        Members(vec![Address(module.add_string(name), 0), Float(weight), Address(twice, 0), next])
    });
    let variable = Variable::new(nodes, Members(contents.into()));
    module.add_variable("list", Variable { linkage: Linkage::Internal, ..variable })?;
    let three = module.add_variable("three", Variable::new(I128, Int(3)))?;

    let mut b = module.build("twice", &[F32], F64);
    b.set_linkage(Linkage::Private);
    b.minimize_size();
    let (wide, two) = (b.cast(Opcode::FpExt, F32, b.param(0), F64), b.float(2.0));
    let product = b.binary(Opcode::FMul, F64, wide, two);
    b.ret(product);
    b.finish()?;

    let mut b = module.build("main", &[], I32);
    let [body, done] = ["body", "done"].map(|name| b.block(name));
    b.jump(body);
    b.switch_to(body);
    let at = b.phi(body, PTR);
    let whole = b.load(node, at);
    let [name, weight, convert] = [0, 1, 2].map(|index| b.extract(node, whole, index));
    let (weight, format) =
        (b.call_indirect(convert, &conversion, &[(F32, weight)]), b.string("%s %.2f\n"));
    b.call("printf", I32, &[(PTR, format), (PTR, name), (F64, weight)]);
    let link = b.field(node, at, 3);
    let (next, null) = (b.load(PTR, link), b.null());
    let is_last = b.compare(Predicate::Eq, PTR, next, null);
    b.branch(is_last, done, body);
    b.branch_weights(&[1, 9]);
    b.add_incoming(at, list, BlockId::ENTRY);
    b.add_incoming(at, next, body);

    b.switch_to(done);
    let (slot, array) = (b.stack_slot(I128), b.alloca_array(I64, 4));
    let (factor, literal) = (b.load(I128, three.into()), b.integer(1 << 100));
    let product = b.binary(Opcode::Mul, I128, factor, literal);
    b.store(I128, product, slot);
    let upper = b.element(I64, slot, 1);
    let upper = b.load(I64, upper);
    b.store(I64, upper, array);
    let pair = b.struct_type(&[I32, Type::BOOL]);
    let sum = [(I32, i64::from(i32::MAX).into()), (I32, 1.into())];
    let sum = b.call("llvm.sadd.with.overflow.i32", pair, &sum);
    let overflows = b.extract(pair, sum, 1);
    let overflows = b.cast(Opcode::ZExt, Type::BOOL, overflows, I32);
    let (format, upper) = (b.string("%ld %d\n"), b.load(I64, array));
    b.call("printf", I32, &[(PTR, format), (I64, upper), (I32, overflows)]);
    b.ret(0);
    b.finish()?;
    Ok(module)
}
