//! What constants cost in the code that Cranelift selects. The built-in targets describe llc's,
//! which builds them in fewer instructions and holds more of them in place.

mod aarch64;
mod riscv64;
mod x64;

use std::sync::Arc;

use consthoist::target::Target;
use cranelift_codegen::isa::TargetIsa;

pub(crate) fn describe(isa: &dyn TargetIsa) -> Option<Arc<dyn Target + Send + Sync>> {
    let has =
        |name| isa.isa_flags().iter().any(|flag| flag.name == name && flag.as_bool() == Some(true));
    Some(match isa.name() {
        "aarch64" => Arc::new(aarch64::AArch64::new()),
        "riscv64" => {
            Arc::new(riscv64::RiscV { compressed: has("has_zca"), single_bit: has("has_zbs") })
        }
        "x64" => Arc::new(x64::X64),
        _ => return None,
    })
}
