//! The features of a 32-bit Arm processor, which the Arm and Thumb targets share.

use crate::subtarget::{ImpliedFeatures, Subtarget};

const IMPLIED: ImpliedFeatures = &[
    ("cortex-m sc000 sc300 star-mc", "mclass"),
    ("cortex-m3 cortex-m4 cortex-m5 cortex-m7 cortex-m8 sc300 star-mc cortex-r", "thumb2 hwdiv"),
    ("cortex-m23", "v8m hwdiv"),
    ("cortex-a cortex-x neoverse-", "thumb2"),
    (
        "cortex-a7 cortex-a1 cortex-a3 cortex-a53 cortex-a55 cortex-a57 cortex-x neoverse-",
        "hwdiv hwdiv-arm",
    ),
    ("cortex-r5 cortex-r7 cortex-r8", "hwdiv-arm"),
    ("cortex-m33 cortex-m35p cortex-m4 star-mc", "vfp2sp"),
    ("cortex-m5 cortex-m7 cortex-m8 cortex-a cortex-x neoverse-", "vfp2sp fp64"),
    ("+vfp3d16sp +vfp3sp +vfp4d16sp +vfp4sp +fp-armv8d16sp +fp-armv8sp +mve.fp", "vfp2sp"),
    ("+vfp2 +vfp3 +vfp3d16 +vfp4 +vfp4d16 +fp-armv8 +fp-armv8d16 +neon", "vfp2sp fp64"),
    ("cortex-m5 cortex-m85 star-mc3 +mve.fp", "mve"),
    ("+v6t2 +v7 +v8", "thumb2"),
];

#[derive(Clone, Copy)]
pub(crate) struct Processor {
    pub(crate) is_thumb: bool,
    /// Whether it has Armv6T2, which added Thumb-2 and the bit-field instructions.
    pub(crate) thumb2: bool,
    /// Whether `movw` and `movt` are available.
    pub(crate) move_halves: bool,
    /// Whether code is unreadable as data, which rules out literal pools.
    pub(crate) execute_only: bool,
    /// Whether it has the M-profile vector extension.
    pub(crate) mve: bool,
    /// Whether the function's instruction set has hardware division.
    pub(crate) divide: bool,
    /// The widest floating-point type done in hardware, or 0.
    pub(crate) float_bits: u32,
}

impl Processor {
    /// `None` unless the architecture is 32-bit Arm.
    pub(crate) fn new(subtarget: Subtarget<'_>) -> Option<Processor> {
        let subtarget = subtarget.with(IMPLIED);
        let (version, profile) = version(subtarget.architecture)?;
        let is_microcontroller = profile.contains('m') || subtarget.has("mclass");
        let by_default = subtarget.architecture.starts_with("thumb");
        let is_thumb = is_microcontroller || subtarget.get("thumb-mode").unwrap_or(by_default);
        let baseline = profile == "m.base" || subtarget.has("v8m");
        let thumb2 = subtarget.has("thumb2") || profile == "t2" || version >= 7 && !baseline;
        let divides = version >= 8
            || profile == "ve"
            || is_thumb && thumb2 && (is_microcontroller || profile == "r");
        let hard_float = subtarget.has("vfp2sp") && !subtarget.has("soft-float");
        Some(Processor {
            is_thumb,
            thumb2,
            move_halves: (thumb2 || baseline) && !subtarget.has("no-movt"),
            execute_only: subtarget.has("execute-only"),
            mve: subtarget.has("mve"),
            divide: subtarget.get(if is_thumb { "hwdiv" } else { "hwdiv-arm" }).unwrap_or(divides),
            float_bits: u32::from(hard_float) * if subtarget.has("fp64") { 64 } else { 32 },
        })
    }
}

/// The major version and the profile in an architecture such as `thumbv8.1m.main` or `armebv7r`.
fn version(architecture: &str) -> Option<(u32, &str)> {
    const PROFILES: &str = " t e te tej j k kz t2 a r s ve l hl neon m sm em m.base m.main";
    let rest = architecture.strip_prefix("thumb").or(architecture.strip_prefix("arm"))?;
    let rest = rest.trim_start_matches("eb").trim_end_matches("eb");
    let number = if rest.is_empty() { "4" } else { rest.strip_prefix('v')? };
    let profile = number.trim_start_matches(|it: char| it.is_ascii_digit() || it == '.');
    let major = number.chars().next()?.to_digit(10)?;
    (major >= 4 && PROFILES.split(' ').any(|known| known == profile)).then_some((major, profile))
}
