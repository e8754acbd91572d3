//! Which parts of the request and of the parameters a template's CEL reads.

use foldhash::{HashMap, HashSet};

use super::expression::Expression;
use super::syntax::{Access, Expr, Kind};
use super::template::Template;
use super::types::Container;
use crate::engine::reads::{Address, KindTest, Manner, Read, Reads, Root, Step};

/// Of the expressions that compile.
pub fn reads_of(template: &Template<'_>) -> Reads {
    let at = |root| Some(Address::of(root));
    let mut variables =
        HashMap::from_iter([("params", at(Root::Parameters)), ("anyObject", at(Root::Object))]);
    let (mut all, mut tests_kind, mut tested) = (Vec::new(), false, HashSet::default());
    let mut follow = |expression: &Expression<'_>, variables: &HashMap<&str, Option<Address>>| {
        let tree = &expression.compiled.as_ref().ok()?.tree;
        let (reads, tests_kind, tested) = (&mut all, &mut tests_kind, &mut tested);
        Follower { expression, variables, locals: Vec::new(), reads, tests_kind, tested }
            .follow(tree)
    };
    for (name, expression) in template.written_variables() {
        let address = follow(expression, &variables);
        variables.insert(name, address);
    }
    template.tests_and_messages().for_each(|expression| drop(follow(expression, &variables)));
    // A variable or a condition may guard any expression.
    for read in &mut all {
        if tests_kind {
            read.kinds = KindTest::Other;
        }
        if tested.contains(&read.address()) {
            read.manner = Manner::Test;
        }
    }
    Reads { needs_a_request: needs_a_request(&all), all, ..Reads::default() }
}

/// It fails on a field that is not set, unless it asks first.
fn needs_a_request(all: &[Read]) -> bool {
    let of_review = || all.iter().filter(|read| read.root == Root::Review);
    of_review().any(|read| {
        let address = read.address();
        (address.is_at(Root::Review, &["operation"])
            || address.is_at(Root::Review, &["userInfo", "username"]))
            && !of_review().any(|it| it.manner == Manner::Test && read.steps.starts_with(&it.steps))
    })
}

/// Each name comes with the part of the input that it stands for, if it is one.
struct Follower<'a> {
    expression: &'a Expression<'a>,
    variables: &'a HashMap<&'a str, Option<Address>>,
    locals: Vec<(&'a str, Option<Address>)>,
    reads: &'a mut Vec<Read>,
    tests_kind: &'a mut bool,
    /// What `in` may ask for. It is no read, since the whole may be a list.
    tested: &'a mut HashSet<Address>,
}

impl<'a> Follower<'a> {
    fn step(
        &mut self,
        from: Option<Address>,
        step: Step,
        at: usize,
        manner: Manner,
    ) -> Option<Address> {
        let at = self.expression.spot(at, step.key().map_or(0, str::len));
        let next = from?.then(step);
        let (root, steps, kinds) = (next.root, next.steps.clone(), KindTest::None);
        self.reads.push(Read { root, steps, at, is_in_lib: false, manner, kinds });
        Some(next)
    }

    /// Follows an expression into a use that may read anything below it.
    fn consume(&mut self, expr: &'a Expr) -> Option<Address> {
        let address = self.follow(expr);
        self.step(address, Step::Any, expr.at, Manner::Plain)
    }

    fn compare(&mut self, side: &'a Expr) {
        *self.tests_kind |= self.follow(side).is_some_and(|it| it.is_the_kind());
    }

    fn consume_all(&mut self, all: impl IntoIterator<Item = &'a Expr>) {
        all.into_iter().for_each(|each| drop(self.consume(each)));
    }

    fn local(&self, name: &str) -> Option<&Option<Address>> {
        self.locals.iter().rev().find(|local| local.0 == name).map(|local| &local.1)
    }

    fn follow(&mut self, expr: &'a Expr) -> Option<Address> {
        match &expr.kind {
            Kind::Constant(_) => {}
            Kind::Name(name) => {
                return match (self.local(name), name.as_str()) {
                    (Some(local), _) => local.clone(),
                    (None, "object" | "oldObject") => Some(Address::of(Root::Object)),
                    (None, "request") => Some(Address::of(Root::Review)),
                    _ => None,
                };
            }
            Kind::Access(access) => return self.access(access),
            // These look at no field of what they are given.
            Kind::Call(call) if ["_==_", "_!=_"].contains(&call.name.as_str()) => {
                call.arguments.iter().for_each(|side| self.compare(side));
            }
            Kind::Call(call) if let ("@in", [item, whole]) = (&*call.name, &call.arguments[..]) => {
                self.compare(item);
                let from = self.follow(whole);
                self.step(from.clone(), Step::Any, whole.at, Manner::Plain);
                let key = item.text().map(|key| Step::Key(key.to_owned()));
                self.tested.extend(from.zip(key).map(|(from, key)| from.then(key)));
            }
            Kind::Call(call) => self.consume_all(&call.arguments),
            Kind::Logic { terms, .. } => self.consume_all(terms),
            Kind::Conditional(parts) => self.consume_all(&**parts),
            Kind::List(items) => self.consume_all(items.iter().map(|item| &item.value)),
            Kind::Map(entries) | Kind::Message(_, entries) => {
                self.consume_all(entries.iter().flat_map(|(key, item)| [key, &item.value]));
            }
            Kind::Loop(over) => {
                let (item, outer) = (self.consume(&over.range), self.locals.len());
                let is_of_items = !over.purpose.is_for_optional();
                let addresses = [item.filter(|_| is_of_items), None];
                self.locals.extend(over.names.iter().rev().map(String::as_str).zip(addresses));
                self.consume_all(over.filter.iter().chain([&over.body]));
                self.locals.truncate(outer);
            }
        }
        None
    }

    fn access(&mut self, access: &'a Access) -> Option<Address> {
        let Some(key) = access.key.text() else {
            self.consume(&access.key);
            return self.consume(&access.operand);
        };
        if access.operand.is_named("variables") && self.local("variables").is_none() {
            return self.variables.get(key).cloned().flatten().filter(|_| !access.is_test);
        }
        let from = self.follow(&access.operand);
        let after_quote = access.key.at + usize::from(!access.is_field);
        let may_be_absent = access.is_test
            || access.is_optional
            || access.operand.ty.inside(Container::Optional).is_some();
        let manner = if may_be_absent { Manner::Test } else { Manner::Plain };
        self.step(from, Step::Key(key.to_owned()), after_quote, manner).filter(|_| !access.is_test)
    }
}
