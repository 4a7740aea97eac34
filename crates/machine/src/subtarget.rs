//! Reads a triple, and a function's `target-cpu` and `target-features`.

/// The features that another feature or a processor implies. Each row is `(causes, features)`, both
/// space-separated lists, and any one cause enables all the features. A cause is `+feature`, or a
/// prefix of a processor's name.
pub(crate) type ImpliedFeatures = &'static [(&'static str, &'static str)];

/// The architecture, processor and features that one function is compiled for.
#[derive(Clone, Copy)]
pub(crate) struct Subtarget<'a> {
    /// The first part of the triple.
    pub(crate) architecture: &'a str,
    /// Whether the triple asks for 32-bit pointers in 64-bit registers.
    pub(crate) is_ilp32: bool,
    cpu: &'a str,
    features: &'a str,
    implied: ImpliedFeatures,
}

impl<'a> Subtarget<'a> {
    pub(crate) fn new(triple: &'a str, cpu: &'a str, features: &'a str) -> Subtarget<'a> {
        let architecture = triple.split('-').next().unwrap_or_default();
        let is_ilp32 =
            architecture.ends_with("_32") || triple.ends_with("ilp32") || triple.ends_with("x32");
        Subtarget { architecture, is_ilp32, cpu, features, implied: &[] }
    }

    /// Makes features that are not listed explicitly fall back on the `implied` table. clang lists
    /// every feature, but rustc lists only those that imply the rest.
    pub(crate) fn with(self, implied: ImpliedFeatures) -> Subtarget<'a> {
        Subtarget { implied, ..self }
    }

    /// Whether `feature` is on or off, or `None` if it is neither listed nor implied.
    pub(crate) fn get(self, feature: &str) -> Option<bool> {
        let holds = |cause: &str| match cause.strip_prefix('+') {
            Some(other) => self.explicit_setting(other) == Some(true),
            None => self.cpu.starts_with(cause),
        };
        let implies = |(causes, features): &(&str, &str)| {
            features.split(' ').any(|name| name == feature) && causes.split(' ').any(holds)
        };
        self.explicit_setting(feature).or_else(|| self.implied.iter().any(implies).then_some(true))
    }

    pub(crate) fn has(self, feature: &str) -> bool {
        self.get(feature) == Some(true)
    }

    /// Whether the feature string lists `+feature` or `-feature`. The last entry wins. clang lists
    /// hundreds of features for RISC-V, so this searches the string instead of splitting it.
    fn explicit_setting(self, feature: &str) -> Option<bool> {
        self.features.rmatch_indices(feature).find_map(|(at, _)| {
            let (before, after) = (&self.features[..at], &self.features[at + feature.len()..]);
            let earlier = before.strip_suffix(['+', '-'])?;
            let is_whole = (earlier.is_empty() || earlier.ends_with(','))
                && (after.is_empty() || after.starts_with(','));
            is_whole.then(|| before.ends_with('+'))
        })
    }
}
