//! Reads a module one function at a time.

use std::fmt;
use std::io::{self, Write};

use bytes::Bytes;

use crate::parse::{Parser, State};
use crate::text::Text;
use crate::{Error, ErrorKind, FunctionId, MAX_BYTES, Module, Span, verify};

/// Parses and verifies `.ll` text, and holds only one function at a time.
///
/// ```
/// let text = "define void @f() { ret void } define void @g() { ret void }";
/// let (mut reader, mut names) = (consthoist_ir::Reader::new(text)?, Vec::new());
/// while let Some((module, id)) = reader.next_function()? {
///     names.push(module.symbol_name(module[id].symbol));
/// }
/// assert_eq!(names, ["f", "g"]);
/// # Ok::<(), consthoist_ir::Error>(())
/// ```
pub struct Reader {
    source: Bytes,
    module: Module,
    state: State,
    /// The function that was read last. The next function will reuse its buffers.
    current: Option<FunctionId>,
}

impl Reader {
    /// Parses everything outside the bodies of functions.
    pub fn new(text: impl AsRef<[u8]> + Send + 'static) -> Result<Reader, Error> {
        let source = Bytes::from_owner(text);
        if source.len() > MAX_BYTES {
            return Err(ErrorKind::TooLarge.into());
        }
        if source.starts_with(b"BC\xc0\xde") || source.starts_with(b"\xde\xc0\x17\x0b") {
            return Err(ErrorKind::Bitcode.into());
        }
        let mut module = Module { text: Text::new(source.clone()), ..Module::default() };
        let mut state = State::default();
        Parser::run(&source, &mut module, &mut state, Parser::outline)?;
        Ok(Reader { source, module, state, current: None })
    }

    /// The module, with no function but the one that was read last.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Drops the previous function with its edits, and reads the next one. The text is known to be
    /// valid only once this method has returned `None`.
    pub fn next_function(&mut self) -> Result<Option<(&mut Module, FunctionId)>, Error> {
        self.recycle_current();
        let Reader { source, module, state, .. } = self;
        let Some(function) = Parser::run(source, module, state, Parser::next_function)? else {
            return Ok(None);
        };
        verify::function(module, &function).map_err(|error| error.located(source))?;
        module.lay_out();
        let id = *self.current.insert(FunctionId::new(module.functions.len()));
        module.functions.push(function);
        Ok(Some((module, id)))
    }

    fn recycle_current(&mut self) {
        if let Some(id) = self.current.take().filter(|id| id.index() < self.module.functions.len())
        {
            self.state.recycle(self.module.functions.remove(id.index()));
        }
    }
}

impl Module {
    /// Parses and verifies `.ll` text. Comments and strings may hold any bytes.
    ///
    /// ```
    /// let error = consthoist_ir::Module::parse("define i32 @f() {\n  ret i32 %x\n}").unwrap_err();
    /// assert_eq!(error.to_string(), "2:11: `%x` is not defined");
    /// ```
    pub fn parse(text: impl Into<Vec<u8>>) -> Result<Module, Error> {
        let mut reader = Reader::new(text.into())?;
        while let Some((module, id)) = reader.next_function()? {
            // Keep a clone, which has no spare capacity. The reader reuses the original's buffers.
            module.functions.push(module[id].clone());
        }
        Ok(reader.module)
    }

    /// Like [`parse`](Self::parse), but lets `edit` work on each function as soon as it is read, and
    /// then keeps only its text. That saves time and memory.
    ///
    /// ```
    /// use consthoist_ir::Module;
    ///
    /// let (text, mut seen) = ("define void @f() { ret void } define void @g() { ret void }", 0);
    /// let edited = Module::parse_editing(text, |_, _| seen += 1)?;
    /// assert_eq!((seen, edited.to_string()), (2, text.to_owned()));
    /// # Ok::<(), consthoist_ir::Error>(())
    /// ```
    pub fn parse_editing(
        text: impl AsRef<[u8]> + Send + 'static,
        mut edit: impl FnMut(&mut Module, FunctionId),
    ) -> Result<EditedText, Error> {
        let mut reader = Reader::new(text)?;
        while let Some((module, id)) = reader.next_function()? {
            edit(module, id);
            module.keep_as_text(id);
        }
        Ok(EditedText(reader.module))
    }
}

/// A module's text with its edits. It can be printed, but not analysed or edited further.
#[derive(Clone, Debug)]
pub struct EditedText(Module);

impl EditedText {
    /// The text that was parsed.
    pub fn source(&self) -> &[u8] {
        self.0.source()
    }

    /// The spans of the source that changed, in order, each with its replacement text.
    pub fn edits(&self) -> impl Iterator<Item = (Span, &[u8])> {
        self.0.replacements.iter().map(|(&old, new)| (old, &**new))
    }

    /// Writes the edited text.
    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        self.0.write_to(out)
    }

    /// The edited text. Unlike `to_string`, this keeps bytes that are not UTF-8.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }
}

impl fmt::Display for EditedText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
