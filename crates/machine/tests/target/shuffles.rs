//! The tables of perfect shuffles.

use std::sync::atomic::{AtomicBool, Ordering};

use consthoist_target::{
    Build, Imm, LegalTypes, Literal, Opcode, Operation, Operator, Registers, Role, ShuffleTable,
    Target, Type, by_name, price,
};

use crate::Minimal;

type Vector = [u32; 4];

/// All 6,561 masks.
fn masks() -> impl Iterator<Item = [Option<u32>; 4]> {
    (0..9_u32.pow(4)).map(|n| [729, 81, 9, 1].map(|unit| Some(n / unit % 9).filter(|&n| n < 8)))
}

/// What a NEON instruction does, from its name alone, so that a wrong operator is caught.
fn neon(name: &str, mut x: Vector, y: Vector) -> Vector {
    let (mnemonic, lanes) = name.split_once('[').unwrap_or((name, ""));
    let lanes: Vec<usize> = lanes.matches(char::is_numeric).map(|n| n.parse().unwrap()).collect();
    match (mnemonic, &lanes[..]) {
        ("rev64", []) => x = [x[1], x[0], x[3], x[2]],
        ("zip1", []) => x = [x[0], y[0], x[1], y[1]],
        ("zip2", []) => x = [x[2], y[2], x[3], y[3]],
        ("uzp1", []) => x = [x[0], x[2], y[0], y[2]],
        ("uzp2", []) => x = [x[1], x[3], y[1], y[3]],
        ("trn1", []) => x = [x[0], y[0], x[2], y[2]],
        ("trn2", []) => x = [x[1], y[1], x[3], y[3]],
        ("dup", &[lane]) => x = [x[lane]; 4],
        ("ext", &[skip]) => x = [x, y].concat()[skip..][..4].try_into().unwrap(),
        ("ins", &[to, from]) => x[to] = y[from],
        ("ins.half", &[to, from]) => x[to * 2..][..2].copy_from_slice(&y[from * 2..][..2]),
        _ => panic!("NEON has no {name}"),
    }
    x
}

#[test]
fn every_neon_sequence_gives_its_mask() {
    let arm = by_name("aarch64").unwrap();
    for mask in masks() {
        let sequence = arm.shuffles().unwrap().get(mask).unwrap();
        let mut values = vec![[0, 1, 2, 3], [4, 5, 6, 7]];
        for step in sequence.steps() {
            let [x, y] = step.inputs.map(|input| values[usize::from(input)]);
            values.push(neon(&step.operator.name, x, y));
        }
        let results = if values.len() == 2 { &values } else { &values[values.len() - 1..] };
        let is_right = |result: &Vector| (0..4).all(|at| mask[at].is_none_or(|n| n == result[at]));
        assert!(results.iter().any(is_right), "{mask:?}: {sequence}");
    }
}

#[test]
fn an_undefined_lane_takes_its_cheapest_value() {
    let arm = by_name("aarch64").unwrap();
    let length = |mask| arm.shuffles().unwrap().get(mask).unwrap().steps().len();
    let mut tally = [0; 4];
    for mask in masks() {
        tally[length(mask)] += 1;
        if let Some(undefined) = mask.iter().position(Option::is_none) {
            let filled =
                |lane| [0, 1, 2, 3].map(|at| if at == undefined { lane } else { mask[at] });
            let cheapest = (0..8).map(|lane| length(filled(Some(lane)))).min();
            assert_eq!(Some(length(mask)), cheapest, "{mask:?}");
        }
    }
    insta::assert_compact_debug_snapshot!(tally, @"[31, 756, 3690, 2084]");
}

#[test]
fn an_intermediate_that_is_read_twice_counts_once() {
    let operators = [Operator::new("zip", [0, 4, 1, 5]), Operator::new("high", [2, 3, 6, 7])];
    let table = ShuffleTable::new(operators, 3);
    let sequence = table.get([Some(2), Some(2), Some(3), Some(3)]).unwrap();
    assert_eq!(sequence.to_string(), "t1 = high a, a; t2 = zip t1, t1");
}

#[test]
fn a_mask_out_of_reach_has_no_sequence() {
    let table = ShuffleTable::new([Operator::new("rev", [3, 2, 1, 0])], 3);
    assert!(table.get([Some(0), Some(0), None, None]).is_none());
}

/// A vector machine that records whether it was asked for its shuffle table.
#[derive(Default)]
struct TableSpy(AtomicBool);

impl Target for TableSpy {
    fn registers(&self) -> Registers {
        Minimal.registers()
    }

    fn build(&self, imm: Imm) -> Build {
        Minimal.build(imm)
    }

    fn literal(&self, role: Role, imm: Imm) -> Literal {
        Minimal.literal(role, imm)
    }

    fn legal_types(&self) -> LegalTypes {
        LegalTypes { narrowest: 32, vector_bits: 128 }
    }

    fn shuffles(&self) -> Option<&ShuffleTable> {
        self.0.store(true, Ordering::Relaxed);
        None
    }
}

#[test]
fn only_a_four_lane_shuffle_asks_for_the_table() {
    let asks = |opcode, lanes| {
        let target = TableSpy::default();
        price(&target, Operation::new(opcode, Type::integer(16).vector(lanes)));
        target.0.into_inner()
    };
    let mask = [1, 0, 3, 2, 5, 4, 7, 6].map(Some);
    assert!(asks(Opcode::Shuffle(&mask[..4]), 4));
    assert!(!asks(Opcode::Shuffle(&mask), 8));
    assert!(!asks(Opcode::Reduce(&Opcode::Add), 4));
    assert!(!asks(Opcode::Splat, 4));
}
