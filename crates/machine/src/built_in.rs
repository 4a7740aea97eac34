//! The table of built-in targets, and lookup by triple or short name.

use crate::subtarget::Subtarget;
use crate::{Target, aarch64, arm, loongarch, powerpc, riscv, systemz, thumb, x86};

/// A built-in target, in its usual configuration.
#[derive(Clone, Copy, Debug)]
pub struct BuiltIn {
    /// The short name that [`by_name`] accepts.
    pub name: &'static str,
    /// The LLVM target triple.
    pub triple: &'static str,
    /// The `target-cpu` attribute, which may be empty.
    pub cpu: &'static str,
    /// The `target-features` attribute, which may be empty.
    pub features: &'static str,
    /// Creates the cost model for any subtarget of this instruction set. Returns `None` for other
    /// instruction sets.
    describe: fn(Subtarget<'_>) -> Option<Box<dyn Target>>,
}

/// Every built-in target. Name lookup, help text, errors, tests and benchmarks all use this table.
#[rustfmt::skip]
pub static BUILT_IN: &[BuiltIn] = &[
    BuiltIn { name: "riscv64", triple: "riscv64-linux-gnu", cpu: "", features: "+m,+a,+f,+d,+c", describe: riscv::describe },
    BuiltIn { name: "riscv32", triple: "riscv32-none-elf", cpu: "", features: "+m,+a,+c", describe: riscv::describe },
    BuiltIn { name: "aarch64", triple: "aarch64-linux-gnu", cpu: "", features: "", describe: aarch64::describe },
    BuiltIn { name: "thumbv7m", triple: "thumbv7m-none-eabi", cpu: "", features: "", describe: thumb::describe },
    BuiltIn { name: "thumbv6m", triple: "thumbv6m-none-eabi", cpu: "", features: "", describe: thumb::describe },
    BuiltIn { name: "x86_64", triple: "x86_64-linux-gnu", cpu: "x86-64", features: "", describe: x86::describe },
    BuiltIn { name: "s390x", triple: "s390x-linux-gnu", cpu: "z13", features: "", describe: systemz::describe },
    BuiltIn { name: "armv7a", triple: "armv7a-none-eabi", cpu: "", features: "", describe: arm::describe },
    BuiltIn { name: "loongarch64", triple: "loongarch64-none-elf", cpu: "", features: "", describe: loongarch::describe },
    BuiltIn { name: "ppc64le", triple: "powerpc64le-linux-gnu", cpu: "", features: "", describe: powerpc::describe },
];

/// The names in [`BUILT_IN`], as a list for a message.
pub fn built_in_names() -> String {
    BUILT_IN.iter().map(|target| target.name).collect::<Vec<_>>().join(", ")
}

/// The error for a triple or name that matches no built-in target.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unsupported target `{name:.80}`; the supported targets are {}", built_in_names())]
pub struct UnknownTarget {
    /// The triple or name that was asked for.
    pub name: String,
}

/// The target that LLVM would compile for, given a triple and a function's `target-cpu` and
/// `target-features`. Either of those may be empty.
///
/// ```
/// let target = consthoist_target::for_triple("riscv32-unknown-none-elf", "", "+m,+c")?;
/// assert_eq!(target.registers().bits, 32);
/// # Ok::<(), consthoist_target::UnknownTarget>(())
/// ```
pub fn for_triple(
    triple: &str,
    cpu: &str,
    features: &str,
) -> Result<Box<dyn Target>, UnknownTarget> {
    let subtarget = Subtarget::new(triple, cpu, features);
    let target = BUILT_IN.iter().find_map(|target| (target.describe)(subtarget));
    target.ok_or_else(|| UnknownTarget { name: triple.to_owned() })
}

/// The target with this name or triple, in its usual configuration.
///
/// `riscv64` means `riscv64gc` and `riscv32` means `riscv32imac`; other extension letters may be
/// given in their place, as in `riscv32im`.
pub fn by_name(name: &str) -> Result<Box<dyn Target>, UnknownTarget> {
    let (triple, cpu, features) = expand_name(name);
    for_triple(triple, cpu, &features)
}

/// The triple, `target-cpu` and `target-features` that [`by_name`] takes a name to mean.
pub fn expand_name(name: &str) -> (&str, &str, String) {
    match name {
        "x86-64" | "x86-64-v2" | "x86-64-v3" | "x86-64-v4" => ("x86_64", name, String::new()),
        "thumb1" => expand_name("thumbv6m"),
        "thumb2" => expand_name("thumbv7m"),
        _ => match riscv::from_name(name) {
            Some((triple, features)) => (triple, "", features),
            None => (name, "", String::new()),
        },
    }
}
