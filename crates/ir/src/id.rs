//! Typed indices.

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// The id with this index.
            pub const fn new(index: usize) -> $name {
                $name(index as u32)
            }

            /// A dense index from zero, for side tables.
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// A function that a module defines.
    FunctionId;
    /// A symbol of a module: a variable, function or alias.
    GlobalId;
    /// An array, struct or typed pointer of a module.
    TypeId;
    /// A block of a function.
    BlockId;
    /// An instruction of a function.
    InstId;
    /// A [`Constant`](crate::Constant) of a function.
    ConstId;
}

impl BlockId {
    /// A function's entry block.
    pub const ENTRY: BlockId = BlockId(0);
}
