//! Types.

use std::borrow::Cow;

use crate::{Module, Span, TypeId};

/// The type of a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Type {
    /// No value.
    #[default]
    Void,
    /// An integer of this many bits.
    Int(u32),
    /// A floating-point number of this many bits.
    Float(u32),
    /// `ptr`.
    Ptr,
    /// A pointer that names what it points to, as up to LLVM 16: `i32*`.
    TypedPtr(TypeId),
    /// A pointer into an address space other than the default one.
    ForeignPtr,
    /// A vector of fixed length.
    Vector {
        /// The number of lanes.
        lanes: u16,
        /// The type of each lane.
        lane: Lane,
    },
    /// An array or struct.
    Aggregate(TypeId),
    /// A block, as the operand of a terminator or phi.
    Label,
    /// Anything else: tokens, metadata, scalable vectors, a target's own types.
    Other,
}

/// The element of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    /// An integer of this many bits.
    Int(u16),
    /// A floating-point number of this many bits.
    Float(u16),
    /// A pointer.
    Ptr,
}

impl From<Lane> for Type {
    fn from(lane: Lane) -> Type {
        match lane {
            Lane::Int(bits) => Type::Int(bits.into()),
            Lane::Float(bits) => Type::Float(bits.into()),
            Lane::Ptr => Type::Ptr,
        }
    }
}

impl Type {
    /// `i1`, the result of a comparison.
    pub const BOOL: Type = Type::Int(1);
    /// `i8`.
    pub const I8: Type = Type::Int(8);
    /// `i16`.
    pub const I16: Type = Type::Int(16);
    /// `i32`.
    pub const I32: Type = Type::Int(32);
    /// `i64`.
    pub const I64: Type = Type::Int(64);
    /// `i128`.
    pub const I128: Type = Type::Int(128);
    /// `float`.
    pub const F32: Type = Type::Float(32);
    /// `double`.
    pub const F64: Type = Type::Float(64);

    /// Whether this is a pointer of any kind.
    pub fn is_pointer(self) -> bool {
        matches!(self, Type::Ptr | Type::TypedPtr(_) | Type::ForeignPtr)
    }

    /// A vector of `lanes` values of this type.
    pub(crate) fn times(self, lanes: u64) -> Type {
        let lane = match self {
            Type::Int(bits) => u16::try_from(bits).ok().map(Lane::Int),
            Type::Float(bits) => u16::try_from(bits).ok().map(Lane::Float),
            _ => self.is_pointer().then_some(Lane::Ptr),
        };
        match (u16::try_from(lanes), lane) {
            (Ok(lanes), Some(lane)) => Type::Vector { lanes, lane },
            _ => Type::Other,
        }
    }

    /// Whether the two types may be equal, as far as this IR can tell types apart.
    pub(crate) fn agrees_with(self, other: Type) -> bool {
        match (self, other) {
            (Type::Other, _) | (_, Type::Other) | (Type::Aggregate(_), Type::Aggregate(_)) => true,
            _ => self == other || self.is_pointer() && other.is_pointer(),
        }
    }

    /// The type in a few words, for messages.
    pub(crate) fn describe(self) -> String {
        match self {
            Type::Void => "void".into(),
            Type::Int(bits) => format!("i{bits}"),
            Type::Float(16) => "half".into(),
            Type::Float(32) => "float".into(),
            Type::Float(64) => "double".into(),
            Type::Float(80) => "x86_fp80".into(),
            Type::Float(128) => "fp128".into(),
            Type::Float(bits) => format!("f{bits}"),
            Type::Ptr | Type::TypedPtr(_) | Type::ForeignPtr => "ptr".into(),
            Type::Vector { lanes, lane } => format!("<{lanes} x {}>", Type::from(lane).describe()),
            Type::Aggregate(_) => "an aggregate".into(),
            Type::Label => "label".into(),
            Type::Other => "an opaque type".into(),
        }
    }
}

/// What a [`TypeId`] stands for.
#[derive(Clone, Debug)]
pub(crate) enum Compound {
    Array { length: u64, element: Type },
    Struct { fields: Box<[Type]>, packed: bool },
    Opaque,
    Pointer,
}

impl Compound {
    pub(crate) fn member_count(&self) -> Option<u64> {
        match self {
            Compound::Array { length, .. } => Some(*length),
            Compound::Struct { fields, .. } => Some(fields.len() as u64),
            Compound::Opaque | Compound::Pointer => None,
        }
    }
}

impl Module {
    /// Where the text spells `ty`, if it is a [`Type::TypedPtr`]. The result type of a
    /// `getelementptr` that indexes into its element is spelled only by the users of that result.
    pub fn spelling(&self, ty: Type) -> Option<Span> {
        let Type::TypedPtr(id) = ty else { return None };
        self.spellings.get(id.index()).copied().filter(|spelling| !spelling.is_empty())
    }

    /// The type of the member at `index`, if `ty` is an array or struct that has one.
    pub fn member_type(&self, ty: Type, index: u64) -> Option<Type> {
        match self.compound(ty)? {
            Compound::Array { element, length } => (index < *length).then_some(*element),
            Compound::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            Compound::Opaque | Compound::Pointer => None,
        }
    }

    pub(crate) fn compound(&self, ty: Type) -> Option<&Compound> {
        let Type::Aggregate(id) = ty else { return None };
        self.compounds.get(id.index())
    }

    pub(crate) fn type_name(&self, ty: Type) -> Cow<'_, [u8]> {
        match ty {
            Type::Aggregate(id) | Type::TypedPtr(id) if id.index() < self.spellings.len() => {
                self.text(self.spellings[id.index()]).into()
            }
            _ => ty.describe().into_bytes().into(),
        }
    }

    /// Interns a type by its spelling, which is the text at `spelling`. A new type is defined as
    /// `compound`.
    pub(crate) fn intern_type(&mut self, spelling: Span, compound: Compound) -> TypeId {
        self.spelled_types.get(&self.text, self.text(spelling)).unwrap_or_else(|| {
            let id = TypeId::new(self.compounds.len());
            self.compounds.push(compound);
            self.spellings.push(spelling);
            self.spelled_types.insert(&self.text, spelling, id);
            id
        })
    }

    /// Like [`intern_type`](Self::intern_type), for a spelling that may not occur in the module's
    /// text.
    pub(crate) fn add_type(&mut self, spelling: &[u8], compound: Compound) -> TypeId {
        self.spelled_types.get(&self.text, spelling).unwrap_or_else(|| {
            let spelling = self.text.add(spelling);
            self.intern_type(spelling, compound)
        })
    }
}
