//! Which variable a name means, by OPA's rules for `:=` and `some`.

use foldhash::{HashMap, HashSet};

use super::tree::{Span, Var};
use crate::engine::fault::CodeFault;

#[derive(Default)]
struct BodyScope {
    declared: HashMap<String, Var>,
    /// Names that are declared somewhere in this body, and so mean no rule anywhere in it.
    shadowing: HashSet<String>,
    /// Names that were read here with no declaration.
    seen: HashSet<String>,
    unused: HashMap<Var, Span>,
}

#[derive(Default)]
pub struct Scopes {
    /// The name of every variable of the program.
    pub names: Vec<String>,
    pub ever_undeclared: HashSet<Var>,
    open: Vec<BodyScope>,
    /// Variables with no declaration belong to the whole rule.
    undeclared: HashMap<String, Var>,
}

impl Scopes {
    pub fn enter(&mut self, shadowing: HashSet<String>) {
        self.open.push(BodyScope { shadowing, ..BodyScope::default() });
    }

    pub fn leave(&mut self, faults: &mut Vec<CodeFault<Span>>) {
        for (var, at) in self.open.pop().into_iter().flat_map(|scope| scope.unused) {
            let problem = format!("`{}` is declared and never used", self.names[var.0]);
            faults.push(CodeFault::refused(at, problem, "remove it, or in `every` write `_`"));
        }
        if self.open.is_empty() {
            self.undeclared.clear();
        }
    }

    fn fresh(&mut self, name: &str) -> Var {
        self.names.push(name.to_owned());
        Var(self.names.len() - 1)
    }

    /// Whether a variable hides any rule or import of this name.
    pub fn hides(&self, name: &str) -> bool {
        self.open.iter().any(|scope| scope.shadowing.contains(name)) || self.is_declared(name)
    }

    pub fn is_declared(&self, name: &str) -> bool {
        self.open.iter().any(|scope| scope.declared.contains_key(name))
    }

    pub fn read(&mut self, name: &str) -> Var {
        if name == "_" {
            return self.fresh(name);
        }
        for scope in self.open.iter_mut().rev() {
            if let Some(&var) = scope.declared.get(name) {
                scope.unused.remove(&var);
                return var;
            }
        }
        self.open.last_mut().map(|scope| scope.seen.insert(name.to_owned()));
        if let Some(&var) = self.undeclared.get(name) {
            return var;
        }
        let var = self.fresh(name);
        self.undeclared.insert(name.to_owned(), var);
        self.ever_undeclared.insert(var);
        var
    }

    /// A function may name one argument twice, which then must be equal.
    pub fn argument(&mut self, name: &str) -> Var {
        let var = self.fresh(name);
        match self.open.last_mut() {
            Some(scope) if name != "_" => *scope.declared.entry(name.to_owned()).or_insert(var),
            _ => var,
        }
    }

    pub fn declare(&mut self, name: &str, at: Span, faults: &mut Vec<CodeFault<Span>>) -> Var {
        let var = self.fresh(name);
        let Some(scope) = self.open.last_mut().filter(|_| name != "_") else { return var };
        let help = "a variable gets one value; choose another name, or compare with `==`";
        if scope.declared.insert(name.to_owned(), var).is_some() {
            faults.push(CodeFault::refused(
                at,
                format!("`{name}` is already declared above"),
                help,
            ));
        } else if scope.seen.contains(name) {
            let problem = format!("`{name}` is used above, before it is declared here");
            faults.push(CodeFault::refused(at, problem, "declare it before its first use"));
        }
        var
    }

    /// OPA refuses a `some` or an `every` whose variable goes unused.
    pub fn expect_use(&mut self, var: Var, at: Span) {
        if let Some(scope) = self.open.last_mut().filter(|_| self.names[var.0] != "_") {
            scope.unused.insert(var, at);
        }
    }
}
