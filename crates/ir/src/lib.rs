//! A small SSA IR whose text form is LLVM's `.ll`.
//!
//! A [`Module`] is parsed or [built](Builder), [edited](Editor), and printed. Text that was not
//! edited is printed byte for byte as it was read.
//!
//! ```
//! use consthoist_ir::{Module, Opcode};
//!
//! let text = "define i32 @twice(i32 %x) {\n  %y = add i32 %x, %x ; why not\n  ret i32 %y\n}\n";
//! let module = Module::parse(text)?;
//! let (_, function) = module.functions().next().unwrap();
//! let opcodes: Vec<_> = function.insts().map(|inst| function[inst].opcode).collect();
//! assert_eq!(opcodes, [Opcode::Add, Opcode::Ret]);
//! assert_eq!(module.to_string(), text);
//! # Ok::<(), consthoist_ir::Error>(())
//! ```

pub mod analysis;
mod barrier;
mod build;
mod constant_data;
mod data_layout;
mod edit;
mod error;
mod function;
mod header;
mod holder;
mod id;
mod layout;
mod location;
mod module;
mod names;
mod opcode;
mod parse;
mod print;
mod reader;
mod references;
mod scanner;
mod strings;
mod symbol;
mod table;
mod text;
mod types;
mod typing;
mod use_order;
mod value;
mod verify;

pub use build::{Builder, Extension, Extensions, Initializer, Linkage, Signature, Variable};
pub use edit::{Editor, NewInst};
pub use error::{Error, ErrorKind, Origin, Position};
pub use function::{Attributes, Block, Function, Inst};
pub use id::{BlockId, ConstId, FunctionId, GlobalId, InstId, TypeId};
pub use layout::Addend;
pub use location::SourceLine;
pub use module::Module;
pub use opcode::{Flags, Opcode, Predicate};
pub use reader::{EditedText, Reader};
pub use strings::StringData;
pub use symbol::Global;
pub use table::{Table, TableEntry};
pub use text::{Name, Span};
pub use types::{Lane, Type};
pub use value::{Constant, Operand, Value};

/// The largest text that [`Module::parse`] accepts, in bytes.
pub const MAX_BYTES: usize = 1_000_000_000;
/// How deep types, constants and metadata may nest.
pub const MAX_DEPTH: usize = 256;
/// The widest integer type, which is also LLVM's limit.
pub const MAX_INT_BITS: u32 = 1 << 23;
