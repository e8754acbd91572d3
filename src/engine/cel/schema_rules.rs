//! The `x-kubernetes-validations` rules that a template may put on its parameters.

use serde_json::Value as Json;

use super::advice;
use super::evaluate::{Variables, Walk, usable_message};
use super::expression::Expression;
use super::meter::{Meter, Stop};
use super::schema_model::{of_values, type_of, value_of};
use super::syntax::Expr;
use super::types::Type;
use super::value::Value;
use crate::engine::contain::contained;
use crate::engine::fault::{CodeFault, Spot};
use crate::gatekeeper::code::Located;
use crate::schema::{placeholder, stored};
use crate::yaml::Node;

/// The rules of a schema and of those below it.
pub struct SchemaRules<'a> {
    schema: Node<'a>,
    own: Vec<Rule<'a>>,
    /// Only those that have rules.
    parts: Vec<(Part<'a>, SchemaRules<'a>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part<'a> {
    Items,
    Values,
    Property(&'a str),
}

struct Rule<'a> {
    test: Expr,
    /// Its message, or else its text.
    name: &'a str,
    has_message: bool,
    message_expression: Option<Expr>,
}

/// A rule that a value does not pass.
pub struct RuleOutcome {
    /// Below the value, as in `limits[0].max`.
    pub field: String,
    pub message: String,
    /// Otherwise the rule could not be evaluated.
    pub is_broken: bool,
}

impl<'a> SchemaRules<'a> {
    /// Gives those of the rules that compile and that apply to a new object, if there are any.
    pub fn compile(schema: &Located<'a>) -> (Option<Self>, Vec<CodeFault>) {
        let mut faults = Vec::new();
        match contained(|| Self::collect(schema, true, &mut faults)) {
            Ok(rules) => (rules, faults),
            Err(failure) => {
                let at = Spot { field: schema.field.clone(), range: 0..0 };
                (None, vec![CodeFault::unjudged(at, failure.to_string())])
            }
        }
    }

    fn collect(
        schema: &Located<'a>,
        checks_defaults: bool,
        faults: &mut Vec<CodeFault>,
    ) -> Option<Self> {
        let written = schema.items("x-kubernetes-validations");
        let own: Vec<_> =
            written.filter_map(|rule| Rule::compile(&rule, schema.node, faults)).collect();
        let mut below = Vec::from_iter(schema.get("items").map(|items| (Part::Items, items)));
        below.extend(
            of_values(schema.node)
                .and(schema.get("additionalProperties"))
                .map(|values| (Part::Values, values)),
        );
        if let Some(properties) = schema.get("properties") {
            for (name, node) in properties.node.entries() {
                let name = name.text().unwrap_or_default();
                below.push((
                    Part::Property(name),
                    Located { field: properties.field.key(name.to_owned()), node },
                ));
            }
        }
        let parts = below.into_iter().filter_map(|(part, schema)| {
            Some((part, Self::collect(&schema, checks_defaults && part != Part::Values, faults)?))
        });
        let rules = Self { schema: schema.node, own, parts: parts.collect() };
        if checks_defaults {
            faults
                .extend(schema.get("default").and_then(|default| rules.fault_of_default(default)));
        }
        (!rules.own.is_empty() || !rules.parts.is_empty()).then_some(rules)
    }

    fn fault_of_default(&self, default: Located<'_>) -> Option<CodeFault> {
        if self.own.is_empty() && self.parts.is_empty() || placeholder::is_in(default.node) {
            return None;
        }
        let broken =
            self.run(&stored(default.node, None)).into_iter().find(|outcome| outcome.is_broken)?;
        let at = Spot { range: 0..default.text().len(), field: default.field };
        let problem = format!("this default breaks a rule of its schema: {}", broken.message);
        Some(CodeFault::refused(at, problem, "give a default that the schema itself accepts"))
    }

    /// `value` already has its defaults.
    pub fn run(&self, value: &Json) -> Vec<RuleOutcome> {
        let mut outcomes = Vec::new();
        if let Err(failure) = contained(|| self.run_at("", value, &Meter::default(), &mut outcomes))
        {
            outcomes.push(RuleOutcome {
                field: String::new(),
                message: failure.to_string(),
                is_broken: false,
            });
        }
        outcomes
    }

    /// `None` once no further rule is to be run.
    fn run_at(
        &self,
        field: &str,
        json: &Json,
        meter: &Meter,
        outcomes: &mut Vec<RuleOutcome>,
    ) -> Option<()> {
        let mut report = |message, is_broken| {
            outcomes.push(RuleOutcome { field: field.to_owned(), message, is_broken })
        };
        if !self.own.is_empty() && !json.is_null() {
            let Some(value) = value_of(json, self.schema) else {
                report(
                    "a value does not have the type or the format that its schema gives".into(),
                    false,
                );
                return None;
            };
            for rule in &self.own {
                match rule.complaint(&value, meter) {
                    Ok(complaint) => {
                        complaint.into_iter().for_each(|message| report(message, true))
                    }
                    Err(Stop::OverBudget) => {
                        report(format!("call cost exceeds limit for rule: {}", rule.name), true);
                        return None;
                    }
                    Err(stop) => {
                        report(stop.into_obstacle().to_string(), false);
                        return None;
                    }
                }
            }
        }
        for (part, rules) in &self.parts {
            let mut run = |field: String, json| rules.run_at(&field, json, meter, outcomes);
            match (part, json) {
                (Part::Items, Json::Array(items)) => {
                    items
                        .iter()
                        .enumerate()
                        .try_for_each(|(at, item)| run(format!("{field}[{at}]"), item))?;
                }
                (Part::Values, Json::Object(fields)) => {
                    fields
                        .iter()
                        .try_for_each(|(key, value)| run(format!("{field}[{key}]"), value))?;
                }
                (Part::Property(name), _) => {
                    run(format!("{field}.{name}").trim_start_matches('.').to_owned(), &json[name])?
                }
                _ => {}
            }
        }
        Some(())
    }
}

impl<'a> Rule<'a> {
    fn compile(
        written: &Located<'a>,
        schema: Node<'a>,
        faults: &mut Vec<CodeFault>,
    ) -> Option<Self> {
        let Some(own) = type_of(schema, "self") else {
            let at = Spot { field: written.field.key("rule"), range: 0..0 };
            faults.push(CodeFault::refused(
                at,
                "a rule needs a schema that gives its value a type",
                "add `type` here and in the items or values below",
            ));
            return None;
        };
        let is_old_optional =
            written.node.get("optionalOldSelf").and_then(Node::as_bool) == Some(true);
        let old = if is_old_optional { Type::optional(own.clone()) } else { own.clone() };
        let names = [("self", own), ("oldSelf", old)];
        let test = Expression::at(written, "rule", &names, Some(&Type::Bool));
        let message_expression =
            Expression::at(written, "messageExpression", &names, Some(&Type::String));
        faults.extend(
            [&test, &message_expression].into_iter().flat_map(|each| advice::faults(each, &[])),
        );
        let checked = test.compiled.ok()?;
        let is_for_updates =
            !is_old_optional && checked.uses.names.iter().any(|used| used.0 == "oldSelf");
        let message = written.node.text_at(&["message"]).filter(|message| !message.is_empty());
        (!is_for_updates).then(|| Self {
            test: checked.tree,
            name: message.unwrap_or(test.text).trim(),
            has_message: message.is_some(),
            message_expression: message_expression.compiled.ok().map(|checked| checked.tree),
        })
    }

    /// What the API server says of a value that does not pass.
    fn complaint(&self, value: &Value, meter: &Meter) -> Result<Option<String>, Stop> {
        let names = [("self", Ok(value)), ("oldSelf", Ok(&Value::Optional(None)))];
        let variables = Variables::default();
        let evaluate = |tree| match Walk::new(&names, &variables, meter).result(tree) {
            Err(Stop::Error(error)) => meter.settle().map(|_| Err(error)),
            outcome => Ok(Ok(outcome.and_then(|value| meter.settle().map(|_| value))?)),
        };
        Ok(match evaluate(&self.test)? {
            Ok(Value::Bool(true)) => None,
            Ok(_) => {
                let made = self.message_expression.as_ref().map(evaluate).transpose()?;
                let fixed = || {
                    if self.has_message {
                        self.name.to_owned()
                    } else {
                        format!("failed rule: {}", self.name)
                    }
                };
                Some(made.and_then(Result::ok).and_then(usable_message).unwrap_or_else(fixed))
            }
            Err(error) => Some(format!("{error} evaluating rule: {}", self.name)),
        })
    }
}
