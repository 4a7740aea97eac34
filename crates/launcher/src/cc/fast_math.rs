//! Encodes in the IR the fast-math options that clang passes to its back end only when it compiles
//! source.
//!
//! Nothing here has to be trusted: the edited IR must still compile to the plain object before
//! anything is measured.

use anyhow::Result;
use consthoist::ir::{Module, Opcode, Span};

use super::job::Job;

/// Sets `Tag_ABI_FP_number_model` to "finite only", which a linker compares between objects.
const ARM_FINITE_ONLY: &[u8] = b"\nmodule asm \".eabi_attribute 23, 1\"\n";

pub(super) fn encode_in_ir(job: &Job, ir: Vec<u8>) -> Result<Vec<u8>> {
    if !job.has_fast_fp_contract() && !job.assumes_finite_math() {
        return Ok(ir);
    }
    let module = Module::parse(ir)?;
    let mut ir =
        if job.has_fast_fp_contract() { with_contraction(&module) } else { module.to_bytes() };
    if job.assumes_finite_math()
        && module.triple().is_some_and(|triple| has_arm_attributes(&triple))
    {
        ir.extend(ARM_FINITE_ONLY);
    }
    Ok(ir)
}

fn has_arm_attributes(triple: &str) -> bool {
    ["armv", "armeb", "thumb"].iter().any(|start| triple.starts_with(start))
        && triple.contains("eabi")
}

/// The module's text, with the `contract` flag on each `fadd`, `fsub` and `fmul`. LLVM accepts a
/// repeated flag, so instructions that already have it need no special case.
fn with_contraction(module: &Module) -> Vec<u8> {
    let (mut text, mut copied) = (Vec::new(), 0);
    for (_, function) in module.functions() {
        for inst in function.insts().map(|inst| &function[inst]) {
            let is_opcode = |&token: &Span| module.text(token) == inst.opcode.keyword().as_bytes();
            if matches!(inst.opcode, Opcode::FAdd | Opcode::FSub | Opcode::FMul)
                && let Some(opcode) = module.tokens(inst.span).find(is_opcode)
            {
                text.extend(&module.source()[copied..opcode.end as usize]);
                text.extend(b" contract");
                copied = opcode.end as usize;
            }
        }
    }
    text.extend(&module.source()[copied..]);
    text
}
