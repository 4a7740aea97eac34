//! Hoists in an IR of one's own, which has block parameters: fill a `Problem`, and apply the `Plan`.

use consthoist::target::{Derivation, Role, by_name};
use consthoist::{Block, Constant, Decision, Point, Problem, Settings, Step, Use, plan};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operand {
    Variable(&'static str),
    Literal(i64),
    /// The register of the base with this index, and the step from it to the value.
    FromBase(usize, Derivation),
}

#[derive(Debug, PartialEq)]
enum Inst {
    Xor(&'static str, [Operand; 2]),
    /// Goes to one of the blocks, and passes it the operand as its parameter.
    Branch(Vec<usize>, [Operand; 1]),
    Return([Operand; 1]),
    BuildBase(usize, Constant),
}

use Inst::{Branch, BuildBase, Return, Xor};
use Operand::{FromBase, Literal, Variable};

/// Each literal with its place and role, always in the same order.
fn literals(function: &mut [Vec<Inst>]) -> Vec<(Use, &mut Operand)> {
    let mut found = Vec::new();
    for (block, insts) in function.iter_mut().enumerate() {
        for (step, inst) in insts.iter_mut().enumerate() {
            let (role, operands): (_, &mut [Operand]) = match inst {
                Xor(_, operands) => (Role::Xor, operands),
                Branch(_, operands) => (Role::Assigned, operands),
                Return(operands) => (Role::Argument, operands),
                BuildBase(..) => continue,
            };
            for operand in operands {
                let Literal(value) = *operand else { continue };
                let (at, constant) = (Point { block, step }, Constant::int(value, 64));
                found.push((Use { at, constant, role: Some(role) }, operand));
            }
        }
    }
    found
}

fn shape(insts: &[Inst]) -> Block {
    let successors = if let Some(Branch(to, _)) = insts.last() { to.clone() } else { Vec::new() };
    // A real compiler takes `live` from its liveness analysis.
    let steps = vec![Step { live: 1, is_call: false }; insts.len()];
    Block { successors, steps, ..Block::default() }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const KEY: i64 = 0x0123_4567_89ab_cdef;
    let mut function = vec![
        vec![Branch(vec![1], [Literal(KEY + 8)])],
        vec![Xor("y", [Variable("x"), Literal(KEY)]), Branch(vec![1, 2], [Variable("y")])],
        vec![Return([Variable("z")])],
    ];

    let blocks = function.iter().map(|insts| shape(insts)).collect();
    let (uses, operands): (Vec<_>, Vec<_>) = literals(&mut function).into_iter().unzip();
    let plan = plan(&Problem { blocks, uses }, &*by_name("aarch64")?, &Settings::default())?;

    for (operand, decision) in operands.into_iter().zip(&plan.decisions) {
        if let Decision::Hoisted { base, derivation, .. } = *decision {
            *operand = FromBase(base, derivation);
        }
    }
    // Inserting from the back keeps the earlier steps' indices right.
    let mut bases: Vec<_> = plan.bases.iter().enumerate().collect();
    bases.sort_by_key(|(_, base)| base.at);
    for (index, base) in bases.into_iter().rev() {
        function[base.at.block].insert(base.at.step, BuildBase(index, base.constant));
    }

    function.iter().enumerate().for_each(|(index, insts)| println!("block {index}: {insts:?}"));
    let passes_neighbour = Branch(vec![1], [FromBase(0, Derivation::Add(8))]);
    assert_eq!(function[0], [BuildBase(0, Constant::int(KEY, 64)), passes_neighbour]);
    assert_eq!(function[1][0], Xor("y", [Variable("x"), FromBase(0, Derivation::Same)]));
    Ok(())
}
