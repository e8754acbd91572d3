//! A template's Rego with every name resolved, from which it is checked and planned.

use std::collections::BTreeMap;
use std::ops::Bound;

use foldhash::HashSet;

use super::builtins::Builtin;
use super::value::Value;

/// The package that Gatekeeper gives to a template's own module.
pub const TEMPLATE: &str = "template";
/// Gatekeeper moves the libs, and rewrites only some references to them. The others lead here.
pub const NOWHERE: &str = "";

/// Bytes of a module as its author wrote it. Module 0 is the template's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub module: usize,
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Var(pub usize);

/// Keys below `data`.
pub type DataPath = Vec<String>;

pub struct Term {
    pub span: Span,
    pub kind: Kind,
}

pub enum Kind {
    Scalar(Value),
    Var(Var),
    Input,
    /// `data` and the keys that a name stands for. Further keys are those of a `Ref` around it.
    Data(DataPath),
    Ref(Box<Term>, Vec<Term>),
    Array(Vec<Term>),
    Set(Vec<Term>),
    /// Keys and values in turn.
    Object(Vec<Term>),
    Comprehension(Collection, Vec<Term>, Vec<Statement>),
    Call(Callee, Vec<Term>),
}

/// What a comprehension makes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collection {
    Array,
    Set,
    Object,
}

pub enum Callee {
    Builtin(&'static Builtin),
    Rule(DataPath),
    Unknown(String),
}

pub struct Statement {
    pub span: Span,
    pub is_negated: bool,
    pub form: Form,
    pub with: Vec<With>,
}

pub struct With {
    pub target: Target,
    pub replacement: Replacement,
}

/// What `with` replaces.
pub enum Target {
    Input(Vec<String>),
    /// A document or a function.
    Data(DataPath),
    Builtin(&'static Builtin),
}

pub enum Replacement {
    Value(Term),
    Function(Callee),
}

pub enum Form {
    Test(Term),
    Assign(Term, Term),
    Unify(Term, Term),
    /// `some key, value in collection`.
    Each(Vec<Term>, Term),
    Every(Vec<Term>, Term, Vec<Statement>),
    /// A comprehension for each argument. Gatekeeper drops the call, so no check looks at them.
    Print(Vec<Term>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleKind {
    Value,
    Set,
    Object,
    Function(usize),
}

/// One body with its head. Each `else` is a rule of its own.
pub struct Rule {
    pub name: Span,
    /// Where this body starts, or the first one's head.
    pub at: Span,
    pub kind: RuleKind,
    pub is_default: bool,
    /// Whether it counts only if the rule before it gives nothing.
    pub is_else: bool,
    pub has_member: bool,
    pub arguments: Vec<Term>,
    /// The computed keys of its head, and a set's member.
    pub keys: Vec<Term>,
    pub value: Option<Term>,
    pub body: Vec<Statement>,
}

#[derive(Default)]
pub struct ResolvedRego {
    pub rules: BTreeMap<DataPath, Vec<Rule>>,
    /// Even one with no rules is an object.
    pub packages: Vec<DataPath>,
    /// Where the first is, even in a `print`.
    pub template_string: Option<Span>,
    pub has_print: bool,
    pub variables: Vec<String>,
    /// Those that have no `:=` and no `some`, and are no argument.
    pub undeclared: HashSet<Var>,
}

impl ResolvedRego {
    pub fn all_rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.values().flatten()
    }

    pub fn violations(&self) -> &[Rule] {
        self.rules.get(&[TEMPLATE, "violation"].map(String::from)[..]).map_or(&[], Vec::as_slice)
    }

    /// The rules that a reference reads: the one that it points into, and any below it.
    pub fn reached<'p>(
        &'p self,
        path: &[String],
    ) -> impl Iterator<Item = (&'p DataPath, &'p Vec<Rule>)> {
        let above = (1..path.len()).filter_map(|length| self.rules.get_key_value(&path[..length]));
        let from = self.rules.range::<[String], _>((Bound::Included(path), Bound::Unbounded));
        above.chain(from.take_while(|(found, _)| found.starts_with(path)))
    }

    /// Those of the [`reached`](Self::reached) that also fit the keys after a computed one.
    pub fn read_by<'p>(&'p self, reference: &Term) -> Vec<&'p DataPath> {
        let Some(path) = reference.data_path() else { return Vec::new() };
        let keys = if let Kind::Ref(_, keys) = &reference.kind { &keys[..] } else { &[] };
        let further = || keys.iter().skip_while(|key| key.text().is_some());
        let fits = |found: &&DataPath| {
            let mut pairs = found.iter().skip(path.len()).zip(further());
            pairs.all(|(own, key)| !matches!(key.kind, Kind::Scalar(_)) || key.text() == Some(own))
        };
        self.reached(&path).map(|(found, _)| found).filter(fits).collect()
    }

    pub fn is_function(&self, path: &[String]) -> bool {
        self.rules
            .get(path)
            .and_then(|rules| rules.first())
            .is_some_and(|rule| !rule.arguments.is_empty())
    }

    pub fn arity(&self, callee: &Callee) -> Option<usize> {
        match callee {
            Callee::Builtin(builtin) => Some(builtin.arguments.len()),
            Callee::Rule(path) => Some(self.rules.get(path)?.first()?.arguments.len()),
            Callee::Unknown(_) => None,
        }
    }
}

impl Term {
    /// The terms directly inside this one, leaving out comprehensions, which have their own scope.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let (head, rest) = match &self.kind {
            Kind::Ref(head, keys) => (Some(&**head), &keys[..]),
            Kind::Array(all) | Kind::Set(all) | Kind::Object(all) | Kind::Call(_, all) => {
                (None, &all[..])
            }
            _ => (None, &[][..]),
        };
        head.into_iter().chain(rest)
    }

    /// Visits this term and its [`parts`](Self::parts) at any depth, the inner ones first.
    pub fn each_part<'t>(&'t self, visit: &mut impl FnMut(&'t Self)) {
        self.parts().for_each(|part| part.each_part(visit));
        visit(self);
    }

    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar(value) => value.text(),
            _ => None,
        }
    }

    /// For a reference into `input`, its keys as far as they are constant.
    pub fn input_path(&self) -> Vec<&str> {
        match &self.kind {
            Kind::Ref(head, keys) if matches!(head.kind, Kind::Input) => {
                keys.iter().map_while(Self::text).collect()
            }
            _ => Vec::new(),
        }
    }

    /// For a reference into `data`, its keys as far as they are constant.
    pub fn data_path(&self) -> Option<DataPath> {
        match &self.kind {
            Kind::Data(path) => Some(path.clone()),
            Kind::Ref(head, keys) => {
                let Kind::Data(path) = &head.kind else { return None };
                let constant = keys.iter().map_while(Self::text).map(String::from);
                Some(path.iter().cloned().chain(constant).collect())
            }
            _ => None,
        }
    }
}

impl Statement {
    /// The two sides of `=` or `==`.
    pub fn equation(&self) -> Option<(&Term, &Term)> {
        match &self.form {
            Form::Unify(left, right) => Some((left, right)),
            Form::Test(Term { kind: Kind::Call(Callee::Builtin(builtin), sides), .. }) => {
                match (builtin.name, &sides[..]) {
                    ("equal", [left, right]) => Some((left, right)),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// For an equation with a string on one side, the other side and that string.
    pub fn comparison_with_text(&self) -> Option<(&Term, &str)> {
        let (left, right) = self.equation()?;
        right.text().map(|text| (left, text)).or_else(|| Some((right, left.text()?)))
    }

    /// Its terms, apart from the variables and body of an `every`.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        let (many, one, other) = match &self.form {
            Form::Test(term) | Form::Every(_, term, _) => (&[][..], Some(term), None),
            Form::Assign(left, right) | Form::Unify(left, right) => {
                (&[][..], Some(left), Some(right))
            }
            Form::Each(patterns, collection) => (&patterns[..], Some(collection), None),
            Form::Print(_) => (&[][..], None, None),
        };
        many.iter().chain(one).chain(other).chain(self.replacements())
    }

    /// The values that `with` puts in place.
    pub fn replacements(&self) -> impl Iterator<Item = &Term> {
        self.with.iter().filter_map(|with| match &with.replacement {
            Replacement::Value(term) => Some(term),
            Replacement::Function(_) => None,
        })
    }
}

impl Rule {
    pub fn head(&self) -> impl Iterator<Item = &Term> {
        self.keys.iter().chain(&self.value)
    }

    /// Visits every term, and says whether it is a whole statement. The head of a reference is not
    /// visited apart from it.
    pub fn each_term<'r>(&'r self, visit: &mut impl FnMut(&'r Term, bool)) {
        walk_body(&self.body, visit);
        self.arguments.iter().chain(self.head()).for_each(|term| walk(term, false, visit));
    }
}

fn walk_body<'r>(body: &'r [Statement], visit: &mut impl FnMut(&'r Term, bool)) {
    for statement in body {
        for (index, term) in statement.terms().enumerate() {
            walk(term, index == 0 && matches!(statement.form, Form::Test(_)), visit);
        }
        if let Form::Every(_, _, inner) = &statement.form {
            walk_body(inner, visit);
        }
    }
}

fn walk<'r>(term: &'r Term, is_statement: bool, visit: &mut impl FnMut(&'r Term, bool)) {
    visit(term, is_statement);
    let has_data_head = matches!(term.kind, Kind::Ref(..)) && term.data_path().is_some();
    term.parts().skip(has_data_head.into()).for_each(|part| walk(part, false, visit));
    if let Kind::Comprehension(_, head, body) = &term.kind {
        walk_body(body, visit);
        head.iter().for_each(|part| walk(part, false, visit));
    }
}
