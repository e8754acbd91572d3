//! How deeply the values that Rego builds can nest. They are compared and freed by recursion, and
//! a few functions that each call the next twice would build one that overflows any stack.

use foldhash::HashMap;

use super::tree::{Callee, DataPath, Form, Kind, ResolvedRego, Rule, Statement, Term};

const DEEPEST: usize = 10_000;
/// `regorus` follows rules no further than this.
const LONGEST_CHAIN: usize = 64;

/// For a program with no recursion. It errs on the high side.
pub fn may_nest_too_deeply(program: &ResolvedRego) -> bool {
    let mut levels = Levels { program, added_by: HashMap::default() };
    for _ in 0..=LONGEST_CHAIN {
        let mut is_settled = true;
        for (path, rules) in &program.rules {
            let mut added = 0;
            for rule in rules {
                let built = levels.of_rule(rule);
                if built > DEEPEST {
                    return true;
                }
                if rule.head().any(|term| !matches!(term.kind, Kind::Scalar(_) | Kind::Text(_))) {
                    added = added.max(built);
                }
            }
            is_settled &= levels.added_by.insert(path, added).unwrap_or(0) == added;
        }
        if is_settled {
            break;
        }
    }
    false
}

struct Levels<'p> {
    program: &'p ResolvedRego,
    /// How many levels the result of each rule can have beyond what it is given.
    added_by: HashMap<&'p DataPath, usize>,
}

impl Levels<'_> {
    fn of_rule(&self, rule: &Rule) -> usize {
        rule.keys.len() + self.of_body(&rule.body) + self.deepest(rule.head())
    }

    /// Each statement may wrap what the one before has made.
    fn of_body(&self, body: &[Statement]) -> usize {
        let of_statement = |statement: &Statement| {
            let inner = match &statement.form {
                Form::Every(_, _, inner) => self.of_body(inner),
                _ => 0,
            };
            inner + statement.terms().map(|term| self.of_term(term)).sum::<usize>()
        };
        body.iter().map(of_statement).sum()
    }

    fn deepest<'t>(&self, terms: impl Iterator<Item = &'t Term>) -> usize {
        terms.map(|term| self.of_term(term)).max().unwrap_or(0)
    }

    fn of_term(&self, term: &Term) -> usize {
        let of_path = |path: &[String]| {
            let reached = self.program.reached(path);
            reached.filter_map(|(path, _)| self.added_by.get(path).copied()).max().unwrap_or(0)
        };
        let own = match (&term.kind, term.data_path()) {
            (_, Some(path)) => return of_path(&path),
            (Kind::Array(_) | Kind::Set(_) | Kind::Object(_), _) => 1,
            (Kind::Comprehension(_, head, body), _) => {
                1 + self.deepest(head.iter()) + self.of_body(body)
            }
            (Kind::Call(Callee::Rule(path), _), _) => of_path(path),
            _ => 0,
        };
        own + self.deepest(term.parts())
    }
}
