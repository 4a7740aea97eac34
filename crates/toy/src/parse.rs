//! Phase 2: parsing. Turns the tokens into a syntax [`Tree`] by recursive descent, and resolves
//! names on the way. If `x` is the first variable in scope:
//!
//! ```text
//! x = x + 1;    becomes    Assign(0, Arithmetic(Variable(0), [(Add, Number(1))]))
//! ```

use std::collections::BTreeMap;

use consthoist::ir::{Opcode, Predicate};

use crate::ast::{Array, Block, Expr, Function, Statement, Tree};
use crate::lex::{Kind, Token, string};
use crate::machine::ARGUMENTS;
use crate::{Error, Position};

/// Bounds the recursion of every phase.
pub(crate) const MAX_DEPTH: usize = 64;
/// Bounds how many values are live at once, and so the size of the interference graph.
const MAX_VARIABLES: usize = 128;
/// Bounds the memory of the simulator.
const MAX_WORDS: u64 = 1 << 17;

/// The binary operators, with Rust's precedence. A higher number binds more tightly.
const OPERATORS: [(&str, Opcode, u8); 10] = [
    ("|", Opcode::Or, 0),
    ("^", Opcode::Xor, 1),
    ("&", Opcode::And, 2),
    ("<<", Opcode::Shl, 3),
    (">>", Opcode::LShr, 3),
    ("+", Opcode::Add, 4),
    ("-", Opcode::Sub, 4),
    ("*", Opcode::Mul, 5),
    ("/", Opcode::UDiv, 5),
    ("%", Opcode::URem, 5),
];

const COMPARISONS: [(&str, Predicate); 6] = [
    ("==", Predicate::Eq),
    ("!=", Predicate::Ne),
    ("<", Predicate::Ult),
    ("<=", Predicate::Ule),
    (">", Predicate::Ugt),
    (">=", Predicate::Uge),
];

pub(crate) fn parse(tokens: Vec<Token<'_>>) -> Result<Tree<'_>, Error> {
    let mut parser = Parser { tokens, ..Parser::default() };
    let mut functions = Vec::new();
    while parser.peek().kind != Kind::End {
        if parser.eat("const") {
            parser.constant()?;
        } else if parser.eat("static") {
            parser.array()?;
        } else {
            functions.push(parser.function()?);
        }
    }
    for &(callee, count) in &parser.calls {
        match parser.arities.get(callee.text) {
            Some(&arity) if arity == count => {}
            Some(&arity) => return wrong_count(callee, arity, count),
            None => return callee.at.error(format!("there is no function `{}`", callee.text)),
        }
    }
    match functions.iter().find(|function| function.name == "main") {
        Some(main) if main.params > 0 => main.at.error("`main` takes no parameters"),
        Some(_) => Ok(Tree { arrays: parser.arrays, functions }),
        None => Position::START.error("there is no function `main`"),
    }
}

#[derive(Clone, Copy)]
enum Global {
    Constant(u64),
    Array(usize),
}

#[derive(Default)]
struct Parser<'s> {
    tokens: Vec<Token<'s>>,
    next: usize,
    depth: usize,
    loops: usize,
    globals: BTreeMap<&'s str, Global>,
    arrays: Vec<Array<'s>>,
    /// The total length of all arrays so far, in words.
    words: u64,
    arities: BTreeMap<&'s str, usize>,
    /// Each call with its number of arguments, to check once all functions are known.
    calls: Vec<(Token<'s>, usize)>,
    scope: Vec<&'s str>,
    /// The index of the variable that each assignment so far writes.
    assigned: Vec<usize>,
}

impl<'s> Parser<'s> {
    fn constant(&mut self) -> Result<(), Error> {
        let name = self.name()?;
        self.expect("=")?;
        let value = self.number()?;
        self.define(name, Global::Constant(value))
    }

    /// `static NAME[LENGTH];` or `static NAME = [WORD, ...];`
    fn array(&mut self) -> Result<(), Error> {
        let name = self.name()?;
        let (length, words) = if self.eat("=") {
            self.expect("[")?;
            let words = self.separated(",", Self::number)?;
            (words.len() as u64, words)
        } else {
            self.expect("[")?;
            (self.number()?, Vec::new())
        };
        self.expect("]")?;
        self.words = self.words.saturating_add(length);
        if self.words > MAX_WORDS {
            return name.at.error(format!("the limit is {MAX_WORDS} words in all arrays"));
        }
        self.arrays.push(Array { name: name.text, length, words });
        self.define(name, Global::Array(self.arrays.len() - 1))
    }

    fn define(&mut self, name: Token<'s>, global: Global) -> Result<(), Error> {
        if self.globals.insert(name.text, global).is_some() {
            return already_defined(name);
        }
        self.expect(";")
    }

    /// Parses and evaluates an expression that consists of numbers and constants.
    fn number(&mut self) -> Result<u64, Error> {
        let at = self.peek().at;
        self.expression()?.constant().map_or_else(|| at.error("this is not a constant"), Ok)
    }

    fn function(&mut self) -> Result<Function<'s>, Error> {
        if !self.eat("fn") {
            return self.expected("`fn`, `const` or `static`");
        }
        let name = self.name()?;
        for param in self.list(Self::name)? {
            if self.scope.contains(&param.text) {
                return already_defined(param);
            }
            self.scope.push(param.text);
        }
        let params = self.scope.len();
        if params > ARGUMENTS.len() {
            return name.at.error(format!("the limit is {} parameters", ARGUMENTS.len()));
        }
        let is_built_in =
            is_built_in_statement(name.text) || access_width(name.text, "load").is_some();
        if is_built_in || self.arities.insert(name.text, params).is_some() {
            return already_defined(name);
        }
        let body = self.block()?;
        self.scope.clear();
        Ok(Function { name: name.text, at: name.at, params, body })
    }

    fn block(&mut self) -> Result<Block<'s>, Error> {
        self.expect("{")?;
        let (outer, mut block) = (self.scope.len(), Vec::new());
        while !self.eat("}") {
            block.push(self.nested(Self::statement)?);
        }
        self.scope.truncate(outer);
        Ok(block)
    }

    fn statement(&mut self) -> Result<Statement<'s>, Error> {
        let first = self.peek();
        if first.kind != Kind::Name
            && !["if", "while", "let", "return", "break", "continue"].contains(&first.text)
        {
            return self.expected("a statement or `}`");
        }
        self.next += 1;
        let statement = match first.text {
            "if" => return self.conditional(),
            "while" => return self.while_loop(),
            "let" => self.declaration()?,
            "return" if self.peek().text == ";" => Statement::Return(Expr::Number(0)),
            "return" => Statement::Return(self.expression()?),
            "break" | "continue" if self.loops == 0 => {
                return first.at.error(format!("`{}` is outside a loop", first.text));
            }
            "break" => Statement::Break,
            "continue" => Statement::Continue,
            "print" if self.peek().text == "(" => match self.arguments(first)? {
                [Expr::String(text)] => Statement::PrintString(text),
                [value] => Statement::Print(value),
            },
            name if self.peek().text == "(" => match access_width(name, "store") {
                Some(bits) => {
                    let [address, value] = self.arguments(first)?;
                    Statement::Store { bits, address, value }
                }
                None => Statement::Discard(self.call(first)?),
            },
            _ => self.assignment(first)?,
        };
        self.expect(";")?;
        Ok(statement)
    }

    fn conditional(&mut self) -> Result<Statement<'s>, Error> {
        let mut arms = Vec::new();
        loop {
            arms.push((self.expression()?, self.block()?));
            if !self.eat("else") {
                return Ok(Statement::If { arms, otherwise: Vec::new() });
            }
            if !self.eat("if") {
                return Ok(Statement::If { arms, otherwise: self.block()? });
            }
        }
    }

    fn while_loop(&mut self) -> Result<Statement<'s>, Error> {
        let (condition, before) = (self.expression()?, self.assigned.len());
        self.loops += 1;
        let body = self.block()?;
        self.loops -= 1;
        let outer = self.assigned[before..].iter().filter(|&&index| index < self.scope.len());
        Ok(Statement::While { condition, body, assigned: outer.copied().collect() })
    }

    fn declaration(&mut self) -> Result<Statement<'s>, Error> {
        let name = self.name()?;
        if self.scope.len() == MAX_VARIABLES {
            return name.at.error(format!("the limit is {MAX_VARIABLES} variables in scope"));
        }
        self.expect("=")?;
        let value = self.expression()?;
        self.scope.push(name.text);
        Ok(Statement::Let(value))
    }

    fn assignment(&mut self, name: Token<'s>) -> Result<Statement<'s>, Error> {
        let place = self.resolve(name)?;
        let operation =
            self.peek().text.strip_suffix('=').and_then(operator).map(|(opcode, _)| opcode);
        if !matches!(place, Expr::Variable(_) | Expr::Element(..)) {
            return name.at.error(format!("`{}` is a constant", name.text));
        } else if operation.is_some() {
            self.next += 1;
        } else {
            self.expect("=")?;
        }
        let value = self.expression()?;
        Ok(match place {
            Expr::Element(array, index) => {
                Statement::Update { array, index: *index, operation, value }
            }
            Expr::Variable(index) => {
                self.assigned.push(index);
                Statement::Assign(
                    index,
                    match operation {
                        Some(opcode) => Expr::binary(opcode, place, value),
                        None => value,
                    },
                )
            }
            _ => unreachable!("it was refused above"),
        })
    }

    fn expression(&mut self) -> Result<Expr<'s>, Error> {
        let mut terms = self.separated("||", Self::conjunction)?;
        Ok(if terms.len() == 1 { terms.remove(0) } else { Expr::Any(terms) })
    }

    fn conjunction(&mut self) -> Result<Expr<'s>, Error> {
        let mut terms = self.separated("&&", Self::comparison)?;
        if terms.len() == 1 {
            return Ok(terms.remove(0));
        }
        Ok(Expr::Any(terms.into_iter().map(Expr::not).collect()).not())
    }

    fn comparison(&mut self) -> Result<Expr<'s>, Error> {
        let left = self.arithmetic(0)?;
        Ok(match COMPARISONS.into_iter().find(|(text, _)| self.eat(text)) {
            Some((_, predicate)) => Expr::Compare(predicate, Box::new([left, self.arithmetic(0)?])),
            None => left,
        })
    }

    /// Parses a chain of the operators whose precedence is at least `lowest`.
    fn arithmetic(&mut self, lowest: u8) -> Result<Expr<'s>, Error> {
        let (first, mut rest) = (self.nested(Self::operand)?, Vec::new());
        while let Some((opcode, precedence)) = operator(self.peek().text)
            && precedence >= lowest
        {
            self.next += 1;
            rest.push((opcode, self.arithmetic(precedence + 1)?));
        }
        Ok(if rest.is_empty() { first } else { Expr::Arithmetic(Box::new(first), rest) })
    }

    fn operand(&mut self) -> Result<Expr<'s>, Error> {
        let first = self.peek();
        if let Kind::Number(value) = first.kind {
            self.next += 1;
            Ok(Expr::Number(value))
        } else if first.kind == Kind::String {
            self.next += 1;
            Ok(Expr::String(string(first.text, first.at)?.0))
        } else if first.kind == Kind::Name {
            self.next += 1;
            if self.peek().text == "(" { self.call(first) } else { self.resolve(first) }
        } else if self.eat("-") {
            Ok(Expr::binary(Opcode::Sub, Expr::Number(0), self.nested(Self::operand)?))
        } else if self.eat("~") {
            Ok(Expr::binary(Opcode::Xor, self.nested(Self::operand)?, Expr::Number(u64::MAX)))
        } else if self.eat("!") {
            Ok(self.nested(Self::operand)?.not())
        } else if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")").map(|()| inner)
        } else {
            self.expected("an expression")
        }
    }

    fn call(&mut self, callee: Token<'s>) -> Result<Expr<'s>, Error> {
        if is_built_in_statement(callee.text) {
            return callee.at.error(format!("`{}` gives no value", callee.text));
        }
        if let Some(bits) = access_width(callee.text, "load") {
            return self.arguments(callee).map(|[address]| Expr::Load(bits, Box::new(address)));
        }
        let arguments = self.list(Self::expression)?;
        self.calls.push((callee, arguments.len()));
        Ok(Expr::Call(callee.text, arguments))
    }

    fn arguments<const N: usize>(&mut self, callee: Token<'s>) -> Result<[Expr<'s>; N], Error> {
        let arguments = self.list(Self::expression)?;
        arguments.try_into().or_else(|given: Vec<_>| wrong_count(callee, N, given.len()))
    }

    /// Resolves a name to a variable, constant or array, and parses the `[index]` after it, if any.
    fn resolve(&mut self, name: Token<'s>) -> Result<Expr<'s>, Error> {
        let variable = self.scope.iter().rposition(|&other| other == name.text);
        match (variable, self.globals.get(name.text).copied(), self.eat("[")) {
            (None, None, _) => name.at.error(format!("`{}` is not defined", name.text)),
            (None, Some(Global::Array(array)), true) => {
                let index = self.expression()?;
                self.expect("]").map(|()| Expr::Element(array, Box::new(index)))
            }
            (.., true) => name.at.error(format!("`{}` is not an array", name.text)),
            (Some(index), ..) => Ok(Expr::Variable(index)),
            (None, Some(Global::Constant(value)), _) => Ok(Expr::Number(value)),
            (None, Some(Global::Array(array)), _) => Ok(Expr::Array(array)),
        }
    }

    /// Parses a comma-separated list in parentheses.
    fn list<T>(&mut self, item: Rule<'s, T>) -> Result<Vec<T>, Error> {
        self.expect("(")?;
        let items = if self.peek().text == ")" { Vec::new() } else { self.separated(",", item)? };
        self.expect(")").map(|()| items)
    }

    fn separated<T>(&mut self, separator: &str, item: Rule<'s, T>) -> Result<Vec<T>, Error> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn nested<T>(&mut self, inner: Rule<'s, T>) -> Result<T, Error> {
        if self.depth == MAX_DEPTH {
            return self.peek().at.error(format!("the limit is {MAX_DEPTH} levels of nesting"));
        }
        self.depth += 1;
        inner(self).inspect(|_| self.depth -= 1)
    }

    fn peek(&self) -> Token<'s> {
        self.tokens[self.next]
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek().text == text;
        self.next += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, text: &str) -> Result<(), Error> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn name(&mut self) -> Result<Token<'s>, Error> {
        let token = self.peek();
        if token.kind != Kind::Name {
            return self.expected("a name");
        }
        self.next += 1;
        Ok(token)
    }

    fn expected<T>(&self, wanted: &str) -> Result<T, Error> {
        let Token { kind, text, at } = self.peek();
        match kind {
            Kind::End => at.error(format!("expected {wanted}, found the end of the file")),
            _ => at.error(format!("expected {wanted}, found `{text}`")),
        }
    }
}

type Rule<'s, T> = fn(&mut Parser<'s>) -> Result<T, Error>;

fn operator(text: &str) -> Option<(Opcode, u8)> {
    let (_, opcode, precedence) = OPERATORS.into_iter().find(|&(other, ..)| other == text)?;
    Some((opcode, precedence))
}

/// The width in the name of a built-in memory access: 32 for `load32`, if `verb` is `load`.
fn access_width(name: &str, verb: &str) -> Option<u32> {
    let width = name.strip_prefix(verb)?;
    [8, 16, 32, 64].into_iter().find(|bits| bits.to_string() == width)
}

fn is_built_in_statement(name: &str) -> bool {
    name == "print" || access_width(name, "store").is_some()
}

fn already_defined<T>(name: Token<'_>) -> Result<T, Error> {
    name.at.error(format!("`{}` is already defined", name.text))
}

fn wrong_count<T>(callee: Token<'_>, wanted: usize, given: usize) -> Result<T, Error> {
    let plural = if wanted == 1 { "" } else { "s" };
    callee.at.error(format!("`{}` takes {wanted} argument{plural}, not {given}", callee.text))
}
