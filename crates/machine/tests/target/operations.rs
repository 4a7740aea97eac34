//! Snapshots of the built-in targets' prices. `just conformance costs` compares many more with llc.

use consthoist_target::Opcode::{self, *};
use consthoist_target::Operand::{Constant, Lanes, Uniform};
use consthoist_target::Sign::{Signed, Unsigned};
use consthoist_target::{
    Address, Cast, Consumer, Operation, Predicate, Price, Type, price, price_fused,
};

use crate::table;

fn int(opcode: Opcode<'_>, bits: u32) -> Operation<'_> {
    Operation::new(opcode, Type::integer(bits))
}

/// The operation on a 128-bit vector.
fn vector(opcode: Opcode<'_>, bits: u32) -> Operation<'_> {
    Operation::new(opcode, Type::integer(bits).vector(128 / bits))
}

fn figures(price: Price) -> String {
    let mark = if price.is_estimate() { "~" } else { "" };
    format!("{mark}{}/{}", price.cost().instructions, price.cost().bytes)
}

fn prices(rows: &[(&str, Operation<'_>)]) -> String {
    table(rows, |target, &operation| figures(price(target, operation)))
}

#[test]
fn scalars() {
    let double = |opcode| Operation::new(opcode, Type::float(64));
    let less = Compare(Predicate::Less(Signed), Consumer::Value);
    insta::assert_snapshot!(prices(&[
        ("add i32", int(Add, 32)),
        ("add i128", int(Add, 128)),
        ("mul i32 by 9", int(Mul, 32).with(Constant(9))),
        ("sdiv i32", int(Div(Signed), 32)),
        ("sdiv i32 by 16", int(Div(Signed), 32).with(Constant(16))),
        ("sdiv i32 by 7", int(Div(Signed), 32).with(Constant(7))),
        ("udiv i32 by 16", int(Div(Unsigned), 32).with(Constant(16))),
        ("urem i64 by 10", int(Rem(Unsigned), 64).with(Constant(10))),
        ("sext i8 to i32", int(Cast(Cast::Extend(Signed), 8), 32)),
        ("zext i32 to i64", int(Cast(Cast::Extend(Unsigned), 32), 64)),
        ("icmp slt i32", int(less, 32)),
        ("select i32", int(Select, 32)),
        ("address base + 4 * i + 8", int(Access(Address { scale: 4, offset: 8 }), 32)),
        ("sqrt double", double(Sqrt)),
        ("uitofp i64 to double", double(Cast(Cast::ToFloat(Unsigned), 64))),
    ]));
}

#[test]
fn vectors() {
    let amounts = Lanes(&[1, 2, 3, 5]);
    let swap = [1, 0, 3, 2].map(Some);
    insta::assert_snapshot!(prices(&[
        ("add v8i32", Operation::new(Add, Type::integer(32).vector(8))),
        ("mul v4i32", vector(Mul, 32)),
        ("mul v2i64", vector(Mul, 64)),
        ("lshr v4i32", vector(Shr(Unsigned), 32)),
        ("lshr v4i32 by a splat", vector(Shr(Unsigned), 32).with(Uniform)),
        ("lshr v4i32 by 3", vector(Shr(Unsigned), 32).with(Constant(3))),
        ("lshr v4i32 by constants", vector(Shr(Unsigned), 32).with(amounts)),
        ("sdiv v4i32", vector(Div(Signed), 32)),
        ("sdiv v4i32 by 16", vector(Div(Signed), 32).with(Constant(16))),
        ("extract lane 1 of v4i32", vector(Extract(Some(1)), 32)),
        ("insert lane 1 of v4i32", vector(Insert(Some(1)), 32)),
        ("swap pairs of v4i32", vector(Shuffle(&swap), 32)),
        ("sum of v4i32", vector(Reduce(&Add), 32)),
        ("smax of v8i16", vector(Reduce(&MinMax(Signed)), 16)),
        ("load 2 interleaved v4i32", vector(LoadInterleaved(2), 32)),
        ("call on v2f64", Operation::new(Call, Type::float(64).vector(2))),
    ]));
}

#[test]
fn fused_pairs() {
    let rows = [
        ("load, add", [int(Load, 32), int(Add, 32)]),
        ("load, sext", [int(Load, 8), int(Cast(Cast::Extend(Signed), 8), 32)]),
        ("load, bswap", [int(Load, 32), int(ByteSwap, 32)]),
        ("shl 2, add", [int(Shl, 32).with(Constant(2)), int(Add, 32)]),
        ("not, and", [int(Not, 32), int(And, 32)]),
        ("or, not v4i32", [vector(Or, 32), vector(Not, 32)]),
        ("splat, shl v4i32", [vector(Splat, 32), vector(Shl, 32).with(Uniform)]),
    ];
    insta::assert_snapshot!(table(&rows, |target, &[feeder, user]| {
        price_fused(target, feeder, user).map_or("-".into(), figures)
    }));
}
