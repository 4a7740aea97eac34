//! Chooses a built-in target from a triple or a short name.

use crate::Target;
use crate::aarch64::AArch64;
use crate::features::Features;
use crate::riscv::RiscV;
use crate::systemz::SystemZ;
use crate::thumb::Thumb;
use crate::x86::X86;

/// A triple or name that no built-in target answers to.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unsupported target `{name:.80}`; the supported targets are {}", UnknownTarget::SUPPORTED)]
pub struct UnknownTarget {
    /// What was asked for.
    pub name: String,
}

impl UnknownTarget {
    /// The names to offer instead.
    pub const SUPPORTED: &str = "riscv64, riscv32, aarch64, thumbv7m (Thumb-2), \
        thumbv6m (Thumb-1), x86_64, x86-64-v3 and s390x";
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
    let features = Features::new(cpu, features);
    let architecture = triple.split('-').next().unwrap_or_default();
    Ok(match architecture {
        "riscv64" => Box::new(RiscV::new(64, features)),
        "riscv32" => Box::new(RiscV::new(32, features)),
        "aarch64" | "aarch64_be" | "arm64" | "arm64e" => Box::new(AArch64),
        "x86_64" | "x86_64h" | "amd64" => Box::new(X86::new(features)),
        "s390x" | "systemz" => Box::new(SystemZ::new(features)),
        _ => match Thumb::new(architecture, features) {
            Some(thumb) => Box::new(thumb),
            None => return Err(UnknownTarget { name: triple.to_owned() }),
        },
    })
}

/// The target with this name or triple, in its usual configuration.
///
/// `riscv64` means `riscv64gc` and `riscv32` means `riscv32imac`; other extension letters may be
/// given in their place, as in `riscv32im`.
pub fn by_name(name: &str) -> Result<Box<dyn Target>, UnknownTarget> {
    let architecture = name.split('-').next().unwrap_or_default();
    let riscv = [("riscv64", "riscv64", "gc"), ("rv64", "riscv64", "gc")]
        .into_iter()
        .chain([("riscv32", "riscv32", "imac"), ("rv32", "riscv32", "imac")])
        .find_map(|(prefix, triple, usual)| {
            Some((triple, architecture.strip_prefix(prefix)?, usual))
        });
    match (name, riscv) {
        (_, Some((triple, letters, usual)))
            if letters.chars().all(|c| "iegmafdcbv".contains(c)) =>
        {
            let letters = if letters.is_empty() { usual } else { letters }.replace('g', "imafd");
            let features: Vec<String> =
                letters.chars().map(|letter| format!("+{letter}")).collect();
            for_triple(triple, "", &features.join(","))
        }
        ("x86-64" | "x86-64-v2" | "x86-64-v3" | "x86-64-v4", _) => for_triple("x86_64", name, ""),
        ("thumb1", _) => for_triple("thumbv6m", "", ""),
        ("thumb2", _) => for_triple("thumbv7m", "", ""),
        _ => for_triple(name, "", ""),
    }
}
