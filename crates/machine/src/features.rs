//! Reads a function's `target-cpu` and `target-features`.

/// What processors have unless told otherwise. Each row gives some starts of names and some
/// features, both separated by spaces, and a processor has the features of every row that it matches.
pub(crate) type Cpus = &'static [(&'static str, &'static str)];

/// The features of one function.
#[derive(Clone, Copy)]
pub(crate) struct Features<'a> {
    cpu: &'a str,
    list: &'a str,
    defaults: Cpus,
}

impl<'a> Features<'a> {
    pub(crate) fn new(cpu: &'a str, list: &'a str) -> Features<'a> {
        Features { cpu, list, defaults: &[] }
    }

    /// Lets the processor's name answer for the features that the list does not mention.
    pub(crate) fn with_defaults(self, defaults: Cpus) -> Features<'a> {
        Features { defaults, ..self }
    }

    /// Whether the feature is turned on or off. The last mention counts.
    pub(crate) fn get(self, name: &str) -> Option<bool> {
        match self.list.rsplit(',').find(|item| item.get(1..) == Some(name)) {
            Some(mention) => Some(mention.starts_with('+')),
            None => self.is_default(name).then_some(true),
        }
    }

    pub(crate) fn has(self, name: &str) -> bool {
        self.get(name) == Some(true)
    }

    fn is_default(self, name: &str) -> bool {
        self.defaults.iter().any(|(cpus, features)| {
            features.split(' ').any(|feature| feature == name)
                && cpus.split(' ').any(|start| self.cpu.starts_with(start))
        })
    }
}
