//! Follows `input` and `data.inventory` from `violation` through variables, rules and functions.

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};

use super::conditions::Conditions;
use super::futile;
use super::tree::{
    Callee, DataPath, Form, Kind, ResolvedRego, Rule, RuleKind, Span, Statement, TEMPLATE, Term,
    Var,
};
use crate::engine::fault::{CodeFault, Spot};
use crate::engine::reads::{Address, KindTest, Manner, Read, Reads, Root, Step, Way};

/// Past these, the code is left unread.
const MOST_STEPS: usize = 200_000;
const DEEPEST: usize = 200;
const MOST_ALTERNATIVES: usize = 64;

/// One thing that a term may be. No facts at all means that it is something else.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Fact {
    At(Address),
    Text(String),
}

impl Fact {
    fn is_the_kind(&self) -> bool {
        matches!(self, Self::At(address) if address.is_the_kind())
    }
}

type Facts = Vec<Fact>;
type Bindings = HashMap<Var, Facts>;

/// `None` if the code is too large to follow. Adds to `faults` the calls that can never work.
pub fn reads(
    program: &ResolvedRego,
    spot: impl Fn(Span) -> Spot,
    faults: &mut Vec<CodeFault<Span>>,
) -> Option<Reads> {
    let mut flow = Flow::new(program);
    let violation = [TEMPLATE, "violation"].map(String::from);
    for (path, _) in program.reached(&violation) {
        flow.rules(path, Vec::new());
    }
    flow.faults.sort_by_key(|fault| fault.at);
    flow.faults.dedup_by_key(|fault| fault.at);
    faults.append(&mut flow.faults);
    let all = flow.read.into_iter().map(|((Address { root, steps }, at), (manner, kinds))| Read {
        manner,
        kinds,
        root,
        steps,
        at: spot(at),
        is_in_lib: at.module > 0,
    });
    (flow.steps <= MOST_STEPS).then(|| Reads {
        needs: Vec::new(),
        all: all.collect(),
        is_portable: flow.is_portable,
        needs_a_request: flow.conditions.needs_a_request,
        operations: flow.operations.into_iter().map(|(name, at)| (name, spot(at))).collect(),
        ways: program.violations().iter().map(way).collect(),
    })
}

/// What a body asks for outside any negation or comprehension, and fails without.
fn way(rule: &Rule) -> Way {
    let mut way = Way::default();
    for statement in rule.body.iter().filter(|each| !each.is_negated && each.with.is_empty()) {
        for term in statement.terms() {
            term.each_part(&mut |part| {
                if let ["parameters", name, ..] = part.input_path()[..] {
                    way.parameters.push(name.to_owned());
                }
            });
        }
        if let Some((reference, text)) = statement.comparison_with_text()
            && let ["review", "kind" | "object", "kind"] = reference.input_path()[..]
        {
            way.kind = Some(text.to_owned());
        }
    }
    way
}

struct Flow<'p> {
    program: &'p ResolvedRego,
    results: HashMap<(&'p DataPath, Vec<Facts>, bool), (Facts, Conditions)>,
    read: IndexMap<(Address, Span), (Manner, KindTest)>,
    operations: IndexSet<(String, Span)>,
    faults: Vec<CodeFault<Span>>,
    is_portable: bool,
    /// Whether a violation needs the current statement to hold, rather than to fail.
    is_wanted: bool,
    /// Those of the current body, so far.
    conditions: Conditions,
    /// Whether that body fails with the current term.
    is_needed: bool,
    /// Whether the current statement has used the object's kind.
    uses_kind: bool,
    steps: usize,
    depth: usize,
}

impl<'p> Flow<'p> {
    fn new(program: &'p ResolvedRego) -> Self {
        Self {
            program,
            results: HashMap::default(),
            read: IndexMap::new(),
            operations: IndexSet::new(),
            faults: Vec::new(),
            is_portable: false,
            is_wanted: true,
            conditions: Conditions::default(),
            is_needed: true,
            uses_kind: false,
            steps: 0,
            depth: 0,
        }
    }

    fn rules(&mut self, path: &'p DataPath, arguments: Vec<Facts>) -> Facts {
        let key = (path, arguments, self.is_wanted);
        let (result, conditions) = match self.results.get(&key) {
            Some(known) => known.clone(),
            None => self.bodies(path, &key.1),
        };
        self.steps += conditions.unguarded.len() / 16;
        self.conditions.and(&conditions, self.is_needed);
        self.results.insert(key, (result.clone(), conditions));
        result
    }

    fn bodies(&mut self, path: &'p DataPath, arguments: &[Facts]) -> (Facts, Conditions) {
        let outside = (std::mem::take(&mut self.conditions), self.is_needed, self.uses_kind);
        let (mut result, mut all) = (Facts::new(), Vec::new());
        for rule in &self.program.rules[path] {
            let mut bindings = Bindings::default();
            for (pattern, facts) in rule.arguments.iter().zip(arguments) {
                if let Some(name) = pattern.text().filter(|_| facts.iter().any(Fact::is_the_kind)) {
                    self.conditions.test_kind(KindTest::OneOf(vec![name.to_owned()]), true);
                }
                self.bind(pattern, facts.clone(), &mut bindings);
            }
            self.is_needed = true;
            self.body(&rule.body, &mut bindings);
            for term in rule.head() {
                match rule.kind {
                    RuleKind::Set | RuleKind::Object => self.consume(term, &mut bindings),
                    _ => result.extend(self.term(term, &mut bindings)),
                }
            }
            all.push(self.end_of_body());
        }
        (self.conditions, self.is_needed, self.uses_kind) = outside;
        (result, all.into_iter().reduce(Conditions::or).unwrap_or_default())
    }

    /// A test of the kind guards all of its body, also what is written before it.
    fn end_of_body(&mut self) -> Conditions {
        let mut own = std::mem::take(&mut self.conditions);
        own.unguarded.sort_unstable();
        own.unguarded.dedup();
        if own.kinds != KindTest::None {
            own.unguarded.drain(..).for_each(|at| self.read[at].1 = own.kinds.clone());
        }
        own
    }

    fn body(&mut self, body: &'p [Statement], bindings: &mut Bindings) {
        let (outside, is_needed) = (self.is_wanted, self.is_needed);
        for statement in body {
            (self.is_needed, self.uses_kind) = (is_needed && !statement.is_negated, false);
            self.is_wanted = outside && !statement.is_negated;
            // What is read under `with input as ...` is not Gatekeeper's input.
            self.is_portable |= !statement.with.is_empty();
            statement.replacements().for_each(|term| self.consume(term, bindings));
            match &statement.form {
                Form::Assign(left, right) | Form::Unify(left, right) => {
                    self.equate(left, right, bindings)
                }
                Form::Test(_) if let Some((left, right)) = statement.equation() => {
                    self.equate(left, right, bindings)
                }
                Form::Test(term) => {
                    let facts = self.term(term, bindings);
                    self.is_portable |= facts.contains(&Fact::At(Address::of(Root::Review)));
                }
                Form::Print(_) => {}
                Form::Each(names, collection) | Form::Every(names, collection, _) => {
                    let facts = self.term(collection, bindings);
                    let items = self.step(&facts, &[], collection.span);
                    names
                        .last()
                        .into_iter()
                        .for_each(|value| self.bind(value, items.clone(), bindings));
                    if let Form::Every(_, _, inner) = &statement.form {
                        self.is_needed = false;
                        self.body(inner, bindings);
                    }
                }
            }
            if self.uses_kind && !matches!(statement.form, Form::Assign(..)) {
                self.conditions.test_kind(KindTest::Other, false);
            }
        }
        (self.is_wanted, self.is_needed) = (outside, is_needed);
    }

    fn equate(&mut self, left: &'p Term, right: &'p Term, bindings: &mut Bindings) {
        let (one, other) = (self.term(left, bindings), self.term(right, bindings));
        let operation = Fact::At(Address::of(Root::Review).then(Step::Key("operation".into())));
        for (side, facts, opposite) in [(left, &one, &other), (right, &other, &one)] {
            match &facts[..] {
                [] => self.bind(side, opposite.clone(), bindings),
                [Fact::Text(name)] if opposite.contains(&operation) => {
                    self.operations.extend(self.is_wanted.then(|| (name.clone(), side.span)));
                    self.conditions.needs_a_request |=
                        self.is_needed && !name.is_empty() && opposite.len() == 1;
                }
                [Fact::Text(name)] if opposite.iter().any(Fact::is_the_kind) => {
                    self.conditions.test_kind(KindTest::OneOf(vec![name.clone()]), self.is_needed);
                }
                _ => {}
            }
        }
    }

    fn bind(&mut self, pattern: &Term, facts: Facts, bindings: &mut Bindings) {
        match pattern.kind {
            Kind::Var(var) => drop(bindings.insert(var, facts)),
            Kind::Array(_) | Kind::Object(_) => drop(self.step(&facts, &[], pattern.span)),
            _ => {}
        }
    }

    /// Reads a key of each address in `from`: any key, unless `key` holds texts.
    fn step(&mut self, from: &[Fact], key: &[Fact], at: Span) -> Facts {
        self.step_in(Manner::Plain, from, key, at)
    }

    fn step_by(&mut self, from: &[Fact], key: &Term, names: &[Fact], at: Span) -> Facts {
        let manner = if key.text().is_some() { Manner::Plain } else { Manner::Computed };
        self.step_in(manner, from, names, at)
    }

    fn step_in(&mut self, manner: Manner, from: &[Fact], key: &[Fact], at: Span) -> Facts {
        let texts = key.iter().map(|fact| match fact {
            Fact::Text(text) => Step::Key(text.clone()),
            Fact::At(_) => Step::Any,
        });
        let steps: Vec<_> = texts.chain(key.is_empty().then_some(Step::Any)).collect();
        let mut reached = Facts::new();
        for fact in from {
            let Fact::At(address) = fact else { continue };
            for next in steps.iter().map(|step| address.then(step.clone())) {
                let (index, entry) = (self.read.len(), self.read.entry((next.clone(), at)));
                let is_new = entry.index() == index;
                self.conditions.unguarded.push(entry.index());
                entry.or_insert((manner, KindTest::None));
                if is_new || !reached.contains(&Fact::At(next.clone())) {
                    reached.push(Fact::At(next));
                }
            }
        }
        reached
    }

    /// Follows a term into a use that is not followed further, and so may read anything below it.
    fn consume(&mut self, term: &'p Term, bindings: &mut Bindings) {
        let facts = self.term(term, bindings);
        self.step(&facts, &[], term.span);
    }

    fn term(&mut self, term: &'p Term, bindings: &mut Bindings) -> Facts {
        self.steps += 1;
        if self.depth == DEEPEST || self.steps > MOST_STEPS {
            self.steps = MOST_STEPS + 1;
            return Facts::new();
        }
        self.depth += 1;
        let facts = self.evaluate(term, bindings);
        self.depth -= 1;
        self.uses_kind |= facts.iter().any(Fact::is_the_kind);
        // With a default, `object.get` gives something all the same.
        if let ([Fact::At(address)], Kind::Ref(..)) = (&facts[..], &term.kind) {
            self.conditions.needs_a_request |= self.is_needed && address.is_of_the_user();
        }
        if facts.len() > MOST_ALTERNATIVES {
            self.step(&facts, &[], term.span);
            return Facts::new();
        }
        facts
    }

    fn evaluate(&mut self, term: &'p Term, bindings: &mut Bindings) -> Facts {
        match &term.kind {
            _ if let Some(text) = term.text() => return vec![Fact::Text(text.to_owned())],
            Kind::Var(var) => return bindings.get(var).cloned().unwrap_or_default(),
            Kind::Input => return vec![Fact::At(Address::of(Root::Input))],
            Kind::Data(_) => return self.reference(term, term, &[], bindings),
            Kind::Ref(head, keys) => return self.reference(term, head, keys, bindings),
            Kind::Call(callee, arguments) => return self.call(term, callee, arguments, bindings),
            Kind::Comprehension(_, head, body) => {
                let outside = (std::mem::take(&mut self.is_needed), self.uses_kind);
                self.body(body, bindings);
                head.iter().for_each(|part| self.consume(part, bindings));
                (self.is_needed, self.uses_kind) = outside;
            }
            _ => term.parts().for_each(|part| self.consume(part, bindings)),
        }
        Facts::new()
    }

    fn reference(
        &mut self,
        whole: &Term,
        head: &'p Term,
        keys: &'p [Term],
        bindings: &mut Bindings,
    ) -> Facts {
        let (mut facts, mut used) = (Facts::new(), 0);
        match (&head.kind, whole.data_path()) {
            (Kind::Data(named), Some(path))
                if named.is_empty() && path.first().is_some_and(|root| root == "inventory") =>
            {
                (facts, used) = (vec![Fact::At(Address::of(Root::Inventory))], 1);
            }
            (Kind::Data(named), Some(path)) => {
                for found in self.program.read_by(whole) {
                    // A whole set is there even if it is empty.
                    let is_whole = keys.len() + named.len() <= found.len()
                        && self.program.rules[found].iter().any(|it| it.kind != RuleKind::Value);
                    let outside = self.is_needed;
                    self.is_needed &= !is_whole;
                    let result = self.rules(found, Vec::new());
                    self.is_needed = outside;
                    if found.len() <= path.len() {
                        (facts, used) = (result, found.len().saturating_sub(named.len()));
                    }
                }
            }
            _ => facts = self.term(head, bindings),
        }
        for key in &keys[used..] {
            let names = self.term(key, bindings);
            self.is_portable |=
                key.text().is_none() && names.contains(&Fact::Text("review".into()));
            facts = self.step_by(&facts, key, &names, whole.span);
        }
        facts
    }

    fn call(
        &mut self,
        whole: &Term,
        callee: &'p Callee,
        arguments: &'p [Term],
        bindings: &mut Bindings,
    ) -> Facts {
        let arity = self.program.arity(callee).unwrap_or(0).min(arguments.len());
        let (inputs, output) = arguments.split_at(arity);
        let result = match (callee, inputs) {
            (Callee::Rule(path), _) => {
                let facts = inputs.iter().map(|input| self.term(input, bindings)).collect();
                self.rules(path, facts)
            }
            (Callee::Builtin(builtin), [object, key, default]) if builtin.name == "object.get" => {
                let mut facts = self.term(object, bindings);
                let keys = match &key.kind {
                    Kind::Array(keys) => &keys[..],
                    _ => std::slice::from_ref(key),
                };
                for key in keys {
                    let names = self.term(key, bindings);
                    self.is_portable |=
                        keys.len() == 1 && names.contains(&Fact::Text("review".into()));
                    facts = self.step_by(&facts, key, &names, whole.span);
                }
                [facts, self.term(default, bindings)].concat()
            }
            _ => {
                for (position, input) in inputs.iter().enumerate() {
                    let facts = self.term(input, bindings);
                    self.step(&facts, &[], input.span);
                    if let (Callee::Builtin(builtin), [Fact::Text(text)]) = (callee, &facts[..]) {
                        self.faults.extend(futile::fault(builtin.name, position, text, input.span));
                    }
                }
                Facts::new()
            }
        };
        output.iter().for_each(|pattern| self.bind(pattern, result.clone(), bindings));
        result
    }
}
