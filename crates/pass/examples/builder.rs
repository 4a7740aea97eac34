//! Builds a function, hoists its constants, and reads the result.

use consthoist::ir::{BlockId, Module, Opcode, Predicate, Type};
use consthoist::target::by_name;
use consthoist::{Options, hoist};

const MULTIPLIER: i64 = 0x5851_f42d_4c95_7f2d;
const INCREMENT: i64 = 0x1405_7b7e_f767_814f;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // do { state = state * MULTIPLIER + INCREMENT } while (state >= bound)
    let mut module = Module::new();
    let mut b = module.build("next_below", &[Type::I64, Type::I64], Type::I64);
    let (seed, bound) = (b.param(0), b.param(1));
    let (body, exit) = (b.block("body"), b.block("exit"));
    b.jump(body);

    b.switch_to(body);
    let state = b.phi(body, Type::I64);
    let product = b.binary(Opcode::Mul, Type::I64, state, MULTIPLIER);
    let next = b.binary(Opcode::Add, Type::I64, product, INCREMENT);
    let is_below = b.compare(Predicate::Ult, Type::I64, next, bound);
    b.branch(is_below, exit, body);
    b.add_incoming(state, seed, BlockId::ENTRY);
    b.add_incoming(state, next, body);

    b.switch_to(exit);
    b.ret(next);
    // Any mistake above comes out here, as an error.
    let id = b.finish()?;

    let target = by_name("aarch64")?;
    hoist(&mut module, &Options { target: Some(&*target), ..Options::default() })?;
    println!("{module}");

    // A back end builds each `bitcast` of a literal in a register, where it stands.
    let function = &module[id];
    let mut bases = Vec::new();
    for inst in function.insts().filter(|&inst| function[inst].opcode == Opcode::BitCast) {
        bases.push((function[inst].block, function.operands(inst)[0].value));
    }
    bases.sort();
    assert_eq!(bases, [(BlockId::ENTRY, INCREMENT.into()), (BlockId::ENTRY, MULTIPLIER.into())]);
    Ok(())
}
