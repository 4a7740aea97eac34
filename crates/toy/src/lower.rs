//! Phase 3: lowering. Turns the syntax tree into an SSA module with the IR builder, and folds
//! constants on the way.
//!
//! ```text
//! return x + 2 * 3;    becomes    %v0 = add i64 %p0, 6
//!                                 ret i64 %v0
//! ```
//!
//! Control flow is structured, so phis need no analysis. A join gets one for each variable that its
//! edges disagree on, and a loop gets one for each variable that its body assigns.

use std::collections::BTreeSet;

use consthoist::ir::{
    BlockId, Builder, GlobalId, Initializer, Linkage, Module, Opcode, Predicate, Type, Value,
    Variable,
};

use crate::Error;
use crate::ast::{Array, Block, Expr, Statement, Tree};
use crate::machine::{Condition, Op};
use crate::runtime::PRINT_BYTES;

/// Bounds the work of register allocation, where each input of a phi is a copy.
const MAX_OPERANDS: usize = 50_000;

/// Returns the module, and for each function the order that its blocks should have in memory.
pub(crate) fn lower(tree: &Tree<'_>) -> Result<(Module, Vec<Vec<BlockId>>), Error> {
    let (mut module, mut layouts, mut operands) = (Module::new(), Vec::new(), 0);
    let arrays: Vec<_> = tree.arrays.iter().map(|array| add_array(&mut module, array)).collect();
    for function in &tree.functions {
        let mut lowerer = Lowerer {
            b: module.build(function.name, &vec![Type::I64; function.params], Type::I64),
            arrays: &arrays,
            current: Some(BlockId::ENTRY),
            variables: (0..function.params as u32).map(Value::Param).collect(),
            loops: Vec::new(),
            layout: vec![BlockId::ENTRY],
        };
        lowerer.block(&function.body);
        if lowerer.current.is_some() {
            lowerer.b.ret(0);
        }
        layouts.push(lowerer.layout);
        let id = lowerer.b.finish().expect("a program that parses is valid IR");
        operands += module[id].insts().map(|inst| module[id].operands(inst).len()).sum::<usize>();
        if operands > MAX_OPERANDS {
            return function.at.error(format!("the limit is {MAX_OPERANDS} operands in the IR"));
        }
    }
    Ok((module, layouts))
}

fn add_array(module: &mut Module, Array { name, length, words }: &Array<'_>) -> GlobalId {
    let contents = match words[..] {
        [] => Initializer::Zero,
        _ => {
            Initializer::Members(words.iter().map(|&word| Initializer::Int(word.into())).collect())
        }
    };
    let array = Variable::new(module.array_type(Type::I64, *length), contents);
    // The dot keeps it apart from a function of the same name.
    let added =
        module.add_variable(&format!(".{name}"), Variable { linkage: Linkage::Internal, ..array });
    added.expect("an array that parses is valid IR")
}

struct Lowerer<'m> {
    b: Builder<'m>,
    arrays: &'m [GlobalId],
    /// The block that is being built, or `None` in unreachable code.
    current: Option<BlockId>,
    /// The value that each variable in scope has here.
    variables: Vec<Value>,
    loops: Vec<Loop>,
    layout: Vec<BlockId>,
}

/// A branch target. Its block is created when the first edge to it is added.
struct Join {
    name: &'static str,
    block: Option<BlockId>,
    /// How many variables are in scope at the target.
    scope: usize,
    /// For each incoming edge, its source block and the values of the variables.
    edges: Vec<(BlockId, Vec<Value>)>,
}

struct Loop {
    next_iteration: Join,
    exit: Join,
}

impl Lowerer<'_> {
    fn block(&mut self, block: &Block<'_>) {
        let outer = self.variables.len();
        for statement in block {
            if self.current.is_some() {
                self.statement(statement);
            }
        }
        self.variables.truncate(outer);
    }

    fn statement(&mut self, statement: &Statement<'_>) {
        match statement {
            Statement::Let(value) => {
                let value = self.value(value);
                self.variables.push(value);
            }
            Statement::Assign(index, value) => self.variables[*index] = self.value(value),
            Statement::If { arms, otherwise } => self.conditional(arms, otherwise),
            Statement::While { condition, body, assigned } => {
                self.while_loop(condition, body, assigned);
            }
            Statement::Break => self.in_loop(|this, inner| this.jump(&mut inner.exit)),
            Statement::Continue => self.in_loop(|this, inner| this.jump(&mut inner.next_iteration)),
            Statement::Return(value) => {
                let value = self.value(value);
                self.b.ret(value);
                self.current = None;
            }
            Statement::Print(value) => {
                let value = self.value(value);
                self.b.call("print", Type::Void, &[(Type::I64, value)]);
            }
            Statement::PrintString(text) => {
                let (line, length) = (self.b.string(format!("{text}\n")), text.len() as u64 + 1);
                self.b.call(
                    PRINT_BYTES,
                    Type::Void,
                    &[(Type::Ptr, line), (Type::I64, literal(length))],
                );
            }
            Statement::Update { array, index, operation, value } => {
                let (address, mut value) = (self.element(*array, index), self.value(value));
                if let Some(opcode) = *operation {
                    let old = self.b.load(Type::I64, address);
                    value = self.b.binary(opcode, Type::I64, old, value);
                }
                self.b.store(Type::I64, value, address);
            }
            Statement::Store { bits, address, value } => {
                let (address, mut value) = (self.value(address), self.value(value));
                if *bits < 64 {
                    value = self.b.cast(Opcode::Trunc, Type::I64, value, Type::Int(*bits));
                }
                let address = self.b.cast(Opcode::IntToPtr, Type::I64, address, Type::Ptr);
                self.b.store(Type::Int(*bits), value, address);
                self.b.volatile();
            }
            Statement::Discard(value) => _ = self.value(value),
        }
    }

    fn conditional(&mut self, arms: &[(Expr<'_>, Block<'_>)], otherwise: &Block<'_>) {
        let mut end = self.join("endif");
        for (index, (condition, body)) in arms.iter().enumerate() {
            let (mut yes, mut no) = (self.join("then"), self.join("else"));
            let is_last = index + 1 == arms.len() && otherwise.is_empty();
            self.branch(condition, &mut yes, if is_last { &mut end } else { &mut no });
            self.enter(yes);
            self.block(body);
            self.jump(&mut end);
            self.enter(no);
        }
        self.block(otherwise);
        self.jump(&mut end);
        self.enter(end);
    }

    fn while_loop(&mut self, condition: &Expr<'_>, body: &Block<'_>, assigned: &BTreeSet<usize>) {
        let [mut next_iteration, mut yes, mut exit] =
            ["while", "do", "done"].map(|name| self.join(name));
        self.jump(&mut next_iteration);
        let (header, test_start) = (self.block_of(&mut next_iteration), self.layout.len());
        self.start(header);
        assigned.iter().for_each(|&index| self.variables[index] = self.b.phi(header, Type::I64));
        let phis = self.variables.clone();
        self.branch(condition, &mut yes, &mut exit);
        let test_length = self.layout.len() - test_start;
        self.enter(yes);
        self.loops.push(Loop { next_iteration, exit });
        self.block(body);
        let Loop { mut next_iteration, exit } = self.loops.pop().expect("it was just pushed");
        self.jump(&mut next_iteration);
        assigned.iter().for_each(|&index| self.add_phi_inputs(phis[index], index, &next_iteration));
        // With the test below the body, an iteration takes one branch and no jump.
        self.layout[test_start..].rotate_left(test_length);
        self.enter(exit);
    }

    fn in_loop(&mut self, act: impl FnOnce(&mut Self, &mut Loop)) {
        let mut inner = self.loops.pop().expect("the parser saw a loop");
        act(self, &mut inner);
        self.loops.push(inner);
    }

    fn value(&mut self, expr: &Expr<'_>) -> Value {
        match expr {
            Expr::Number(value) => literal(*value),
            Expr::Variable(index) => self.variables[*index],
            Expr::String(text) => {
                let address = self.b.string(text);
                self.b.cast(Opcode::PtrToInt, Type::Ptr, address, Type::I64)
            }
            Expr::Array(array) => {
                self.b.cast(Opcode::PtrToInt, Type::Ptr, self.arrays[*array], Type::I64)
            }
            Expr::Element(array, index) => {
                let address = self.element(*array, index);
                self.b.load(Type::I64, address)
            }
            Expr::Arithmetic(first, rest) => {
                rest.iter().fold(self.value(first), |left, (opcode, right)| {
                    match (left, self.value(right)) {
                        (Value::Int(left), Value::Int(right)) => {
                            literal(Op::of(*opcode).apply(left as u64, right as u64))
                        }
                        (_, right) => self.b.binary(*opcode, Type::I64, left, right),
                    }
                })
            }
            Expr::Compare(predicate, sides) => {
                let sides = sides.each_ref().map(|side| self.value(side));
                let flag = self.compare(*predicate, sides);
                self.widen(flag, 1)
            }
            Expr::Not(inner) => {
                let inner = self.value(inner);
                let flag = self.compare(Predicate::Eq, [inner, literal(0)]);
                self.widen(flag, 1)
            }
            Expr::Any(_) => self.value_by_branching(expr),
            Expr::Load(bits, address) => {
                let address = self.value(address);
                let address = self.b.cast(Opcode::IntToPtr, Type::I64, address, Type::Ptr);
                let loaded = self.b.load(Type::Int(*bits), address);
                self.b.volatile();
                self.widen(loaded, *bits)
            }
            Expr::Call(callee, arguments) => {
                let arguments: Vec<_> =
                    arguments.iter().map(|argument| (Type::I64, self.value(argument))).collect();
                self.b.call(callee, Type::I64, &arguments)
            }
        }
    }

    fn element(&mut self, array: usize, index: &Expr<'_>) -> Value {
        let index = self.value(index);
        self.b.element(Type::I64, self.arrays[array].into(), index)
    }

    /// Computes a condition as 1 or 0 by branching on it and assigning a hidden variable.
    fn value_by_branching(&mut self, condition: &Expr<'_>) -> Value {
        let hidden = self.variables.len();
        self.variables.push(literal(1));
        let (mut end, mut no) = (self.join("either"), self.join("neither"));
        self.branch(condition, &mut end, &mut no);
        self.enter(no);
        self.variables[hidden] = literal(0);
        self.jump(&mut end);
        self.enter(end);
        self.variables.remove(hidden)
    }

    fn compare(&mut self, predicate: Predicate, sides: [Value; 2]) -> Value {
        match Condition::of(predicate, sides) {
            (condition, [Value::Int(left), Value::Int(right)]) => {
                literal(condition.holds(left as u64, right as u64).into())
            }
            _ => self.b.compare(predicate, Type::I64, sides[0], sides[1]),
        }
    }

    fn widen(&mut self, value: Value, bits: u32) -> Value {
        if bits == 64 || matches!(value, Value::Int(_)) {
            return value;
        }
        self.b.cast(Opcode::ZExt, Type::Int(bits), value, Type::I64)
    }

    /// Goes to `yes` if the condition is not zero, and else to `no`.
    fn branch(&mut self, condition: &Expr<'_>, yes: &mut Join, no: &mut Join) {
        let (predicate, sides) = match condition {
            _ if self.current.is_none() => return,
            Expr::Not(inner) => return self.branch(inner, no, yes),
            Expr::Any(terms) => {
                let (last, others) = terms.split_last().expect("`||` has operands");
                for term in others {
                    let mut next = self.join("next");
                    self.branch(term, yes, &mut next);
                    self.enter(next);
                }
                return self.branch(last, yes, no);
            }
            Expr::Compare(predicate, sides) => {
                (*predicate, sides.each_ref().map(|side| self.value(side)))
            }
            _ => (Predicate::Ne, [self.value(condition), literal(0)]),
        };
        match self.compare(predicate, sides) {
            Value::Int(known) => self.jump(if known == 0 { no } else { yes }),
            flag => {
                let (yes, no) = (self.edge(yes), self.edge(no));
                self.b.branch(flag, yes, no);
                self.current = None;
            }
        }
    }

    fn jump(&mut self, to: &mut Join) {
        if self.current.is_some() {
            let to = self.edge(to);
            self.b.jump(to);
            self.current = None;
        }
    }

    fn join(&self, name: &'static str) -> Join {
        Join { name, block: None, scope: self.variables.len(), edges: Vec::new() }
    }

    fn block_of(&mut self, join: &mut Join) -> BlockId {
        *join.block.get_or_insert_with(|| self.b.block(join.name))
    }

    fn edge(&mut self, to: &mut Join) -> BlockId {
        to.edges.extend(self.current.map(|from| (from, self.variables[..to.scope].to_vec())));
        self.block_of(to)
    }

    /// Continues in the block of `join`, which must have all its edges. Adds a phi for each
    /// variable whose value differs between them.
    fn enter(&mut self, join: Join) {
        let Some(block) = join.block else { return };
        self.start(block);
        self.variables.clone_from(&join.edges[0].1);
        for index in 0..join.scope {
            if join.edges.iter().any(|(_, values)| values[index] != self.variables[index]) {
                self.variables[index] = self.b.phi(block, Type::I64);
                self.add_phi_inputs(self.variables[index], index, &join);
            }
        }
    }

    fn start(&mut self, block: BlockId) {
        self.b.switch_to(block);
        self.current = Some(block);
        self.layout.push(block);
    }

    /// Gives `phi` the value that a variable has on each edge.
    fn add_phi_inputs(&mut self, phi: Value, variable: usize, join: &Join) {
        for (from, values) in &join.edges {
            self.b.add_incoming(phi, values[variable], *from);
        }
    }
}

fn literal(value: u64) -> Value {
    Value::Int(value as i64)
}
