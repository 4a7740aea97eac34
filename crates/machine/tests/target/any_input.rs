//! Every operation has a price, however little sense it makes.

use consthoist_target::Cast::*;
use consthoist_target::Opcode::{self, *};
use consthoist_target::Sign::{Signed, Unsigned};
use consthoist_target::{
    Address, Consumer, Operand, Operation, Predicate, Role, Target, Type, by_name, price,
    price_fused,
};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::{Minimal, names};

/// Widths, lane counts and lane numbers.
fn size() -> impl Strategy<Value = u32> {
    let extremes = vec![0, 1, 127, 129, 1 << 23, u32::MAX];
    prop_oneof![4 => (0..8_u32).prop_map(|log| 1 << log), 1 => 0..70_u32, 1 => select(extremes)]
}

fn number() -> impl Strategy<Value = i128> {
    let near_power = |(log, step, sign): (u32, i128, bool)| {
        (1_i128 << log).wrapping_add(step).wrapping_mul(if sign { -1 } else { 1 })
    };
    prop_oneof![
        -20..70_i128,
        any::<i128>(),
        (0..128_u32, -1..2_i128, any::<bool>()).prop_map(near_power)
    ]
}

#[rustfmt::skip]
fn opcodes(size: u32, number: i128, mask: &[Option<u32>]) -> Vec<Opcode<'_>> {
    let address = Address { scale: (number >> 3) as u64, offset: number as i64 };
    let mut all = vec![
        Literal(Role::Argument), Literal(Role::Stored), Symbol(Role::Other, 0), Add, Sub, AddCarry,
        Mul, Negate, Abs, And, Or, Xor, Not, Shl, Rotate, Funnel, CountOnes, LeadingZeros,
        TrailingZeros, ByteSwap, FAdd, FMul, FDiv, FMulAdd, FNegate, FAbs, FMinMax, Sqrt,
        Cast(Truncate, size), Cast(Resize, size), Cast(Transfer, size), Select, Load, Store,
        Compare(Predicate::Equal, Consumer::Value), Compare(Predicate::Float, Consumer::Select),
        LoadInterleaved(size), StoreInterleaved(size), Pointer(address), Access(address),
        Extract(Some(size)), Extract(None), Insert(Some(size)), Insert(None), ExtractAll, InsertAll,
        Splat, Permute, Shuffle(mask), Reduce(&Mul), Reduce(&Add), Reduce(&MinMax(Signed)),
        ReduceInOrder(&FAdd), Jump, Branch, Switch(size), Call, Return, Unknown,
    ];
    for sign in [Signed, Unsigned] {
        all.extend([
            MulHigh(sign), MulWide(sign), Div(sign), Rem(sign), MinMax(sign), Shr(sign),
            Cast(Extend(sign), size), Cast(ToFloat(sign), size), Cast(ToInteger(sign), size),
            Compare(Predicate::Less(sign), Consumer::Branch),
        ]);
    }
    all
}

proptest! {
    #[test]
    fn pricing_never_panics(
        (bits, lanes, is_float) in (size(), prop_oneof![Just(1), size()], prop::bool::weighted(0.2)),
        (size, number, is_extended) in (size(), number(), any::<bool>()),
        numbers in prop::collection::vec(number(), 0..5),
        mask in prop::collection::vec(prop::option::of(size()), 0..9),
        (kind, feeder) in any::<(Index, Index)>(),
    ) {
        let ty = if is_float { Type::float(bits) } else { Type::integer(bits) }.vector(lanes);
        let operands =
            [Operand::Register, Operand::Uniform, Operand::Constant(number), Operand::Lanes(&numbers)];
        let operation = |opcode| Operation { opcode, ty, operand: *kind.get(&operands), is_extended };
        let opcodes = opcodes(size, number, &mask);
        let built_in = names().map(|name| by_name(name).unwrap());
        for target in built_in.chain([Box::new(Minimal) as Box<dyn Target>]) {
            for &opcode in &opcodes {
                let cost = price(&*target, operation(opcode)).cost();
                prop_assert!(cost.bytes >= cost.instructions, "{:?}", operation(opcode));
                price_fused(&*target, operation(*feeder.get(&opcodes)), operation(opcode));
            }
        }
    }
}
