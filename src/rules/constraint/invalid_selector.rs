//! Gatekeeper denies a constraint with a malformed label selector. It accepts such a mutator, which
//! then fails on every object that it applies to.

use strum::VariantNames;

use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::gatekeeper::code::Located;
use crate::gatekeeper::labels::{self, KEY_RULE, Operator, VALUE_RULE};
use crate::rules::Context;
use crate::rules::wording::choose;
use crate::schema::placeholder::settled;
use crate::yaml::{Node, Path};

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, policy) in
        cx.graph.of_class(Class::Constraint).chain(cx.graph.of_class(Class::Mutator))
    {
        for key in ["labelSelector", "namespaceSelector"] {
            let keys = ["spec", "match", key];
            let Some(node) = policy.node.dig(&keys) else { continue };
            for (field, problem, help) in faults(&Located { field: Path::of(&keys), node }) {
                match cx.graph.class(ix) {
                    Some(Class::Mutator) => out.warning(
                        (ix, field),
                        format!("this mutator fails on every object: {problem}"),
                        help,
                    ),
                    _ => out.error(
                        (ix, field),
                        format!("Gatekeeper will deny this constraint: {problem}"),
                        help,
                    ),
                };
            }
        }
    }
}

type Fault = (Path, String, String);

fn faults(selector: &Located<'_>) -> Vec<Fault> {
    let bad_key = |field: Path, key: Node<'_>| {
        let key = settled(key).filter(|key| !labels::is_key(key))?;
        Some((field, format!("{key:?} is not a valid label key"), KEY_RULE.to_owned()))
    };
    let bad_value = |field: Path, value: Node<'_>| {
        let value = settled(value).filter(|value| !labels::is_value(value))?;
        Some((field, format!("{value:?} is not a valid label value"), VALUE_RULE.to_owned()))
    };
    let mut faults = Vec::new();
    for (key, value) in selector.node.get("matchLabels").map(Node::entries).unwrap_or_default() {
        let field =
            selector.field.key("matchLabels").key(key.text().unwrap_or_default().to_owned());
        faults.extend(bad_key(field.clone(), key).or_else(|| bad_value(field, value)));
    }
    for expression in selector.items("matchExpressions") {
        faults.extend(expression.get("key").and_then(|key| bad_key(key.field, key.node)));
        faults.extend(
            expression.items("values").filter_map(|value| bad_value(value.field, value.node)),
        );
        faults.extend(bad_operator(&expression));
    }
    faults
}

fn bad_operator(expression: &Located<'_>) -> Option<Fault> {
    let operator = expression.get("operator")?;
    let name = settled(operator.node)?;
    let has_values = expression.get("values").is_some_and(|values| !values.node.is_empty());
    let (problem, help) = match name.parse() {
        Err(_) => (
            format!("{name:?} is not an operator"),
            choose(&name, Operator::VARIANTS.iter().copied()),
        ),
        Ok(Operator::In | Operator::NotIn) if !has_values => {
            (format!("{name} needs values"), "add `values`".into())
        }
        Ok(Operator::Exists | Operator::DoesNotExist) if has_values => {
            (format!("{name} takes no values"), "remove `values`, or use In or NotIn".into())
        }
        Ok(_) => return None,
    };
    Some((operator.field, problem, help))
}
