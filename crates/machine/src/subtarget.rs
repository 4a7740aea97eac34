//! Reads a triple, and a function's `target-cpu` and `target-features`.

/// The features that follow from others, or from a processor. Each row gives some causes and some
/// features, both separated by spaces. A cause is `+feature`, or the start of a processor's name.
pub(crate) type Implied = &'static [(&'static str, &'static str)];

/// What one function is compiled for.
#[derive(Clone, Copy)]
pub(crate) struct Subtarget<'a> {
    /// The first part of the triple.
    pub(crate) architecture: &'a str,
    /// Whether the triple asks for 32-bit pointers in 64-bit registers.
    pub(crate) is_ilp32: bool,
    cpu: &'a str,
    features: &'a str,
    implied: Implied,
}

impl<'a> Subtarget<'a> {
    pub(crate) fn new(triple: &'a str, cpu: &'a str, features: &'a str) -> Subtarget<'a> {
        let architecture = triple.split('-').next().unwrap_or_default();
        let is_ilp32 =
            architecture.ends_with("_32") || triple.ends_with("ilp32") || triple.ends_with("x32");
        Subtarget { architecture, is_ilp32, cpu, features, implied: &[] }
    }

    /// Lets the table answer for features that are not mentioned. clang spells out every feature,
    /// but rustc names only those from which the rest follow.
    pub(crate) fn with(self, implied: Implied) -> Subtarget<'a> {
        Subtarget { implied, ..self }
    }

    /// Whether the feature is turned on or off.
    pub(crate) fn get(self, feature: &str) -> Option<bool> {
        let holds = |cause: &str| match cause.strip_prefix('+') {
            Some(other) => self.mention(other) == Some(true),
            None => self.cpu.starts_with(cause),
        };
        let implies = |(causes, features): &(&str, &str)| {
            features.split(' ').any(|name| name == feature) && causes.split(' ').any(holds)
        };
        self.mention(feature).or_else(|| self.implied.iter().any(implies).then_some(true))
    }

    pub(crate) fn has(self, feature: &str) -> bool {
        self.get(feature) == Some(true)
    }

    /// The last mention counts. clang lists hundreds for RISC-V, so this searches and does not split.
    fn mention(self, feature: &str) -> Option<bool> {
        self.features.rmatch_indices(feature).find_map(|(at, _)| {
            let (before, after) = (&self.features[..at], &self.features[at + feature.len()..]);
            let earlier = before.strip_suffix(['+', '-'])?;
            let is_whole = (earlier.is_empty() || earlier.ends_with(','))
                && (after.is_empty() || after.starts_with(','));
            is_whole.then(|| before.ends_with('+'))
        })
    }
}
