//! `uselistorder` directives, which give the order of a value's uses. LLVM's back end breaks ties by
//! that order, and its parser rejects a directive once the number of uses has changed.

use crate::strings::with_line;
use crate::{Function, Module, Span};

#[derive(Clone, Copy, Debug)]
pub(crate) struct UseOrder {
    pub(crate) span: Span,
    pub(crate) subject: Subject,
    pub(crate) is_dropped: bool,
}

/// The kind of value whose uses a directive orders.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Subject {
    /// A value or block of one function.
    Local,
    /// A symbol, or a block whose address other functions may take.
    Symbol,
    Constant,
}

impl Module {
    /// Whether the text has `uselistorder` directives that would break if an operand changed.
    pub fn fixes_use_order(&self) -> bool {
        self.fixes_use_order
    }

    /// The `uselistorder` directive that starts at this byte of the text, unless it is in a
    /// function that the module no longer holds.
    pub fn use_order_at(&self, start: u32) -> Option<Span> {
        let find = |directives: &[UseOrder]| {
            let index = directives.binary_search_by_key(&start, |it| it.span.start).ok()?;
            Some(directives[index].span)
        };
        find(&self.use_orders).or_else(|| self.functions.iter().find_map(|it| find(&it.use_orders)))
    }

    /// Drops the directives about constants. They do not affect the generated code, and LLVM cannot
    /// parse all of those that it writes.
    pub fn drop_use_order_of_constants(&mut self) {
        self.drop_use_orders(|subject| subject == Subject::Constant);
    }

    /// Makes the module safe to edit, by dropping the directives about values that functions share.
    /// A function keeps the directives about its own values until it is edited.
    ///
    /// ```
    /// let text = "@g = global i8 0\n@a = global [2 x ptr] [ptr @g, ptr @g]\n";
    /// let mut module = consthoist_ir::Module::parse(format!("{text}uselistorder ptr @g, {{ 1, 0 }}\n"))?;
    /// module.release_use_order();
    /// assert_eq!((module.fixes_use_order(), module.to_string()), (false, text.to_owned()));
    /// # Ok::<(), consthoist_ir::Error>(())
    /// ```
    pub fn release_use_order(&mut self) {
        self.drop_use_orders(|subject| subject != Subject::Local);
        self.fixes_use_order = false;
    }

    fn drop_use_orders(&mut self, is_unwanted: impl Fn(Subject) -> bool) {
        for directive in self.use_orders.iter().filter(|it| is_unwanted(it.subject)) {
            self.replacements.insert(with_line(directive.span, &self.text.source), Box::default());
        }
        self.functions.iter_mut().for_each(|function| function.drop_use_orders(&is_unwanted));
    }
}

impl Function {
    pub(crate) fn drop_use_orders(&mut self, is_unwanted: impl Fn(Subject) -> bool) {
        for directive in self.use_orders.iter_mut().filter(|it| is_unwanted(it.subject)) {
            (directive.is_dropped, self.edited) = (true, true);
        }
    }
}
