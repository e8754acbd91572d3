//! CEL as Gatekeeper compiles and runs it.

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::support::cel::*;

fn simple(name: &str, source: &Value) -> [Value; 2] {
    policy(name, source, &json!({"type": "object"}), &json!({}))
}

fn validating(expression: &str) -> Value {
    json!({"validations": [{"expression": expression}]})
}

fn report(
    policies: impl IntoIterator<Item = Value>,
    objects: impl IntoIterator<Item = Value>,
) -> Value {
    let scratch = Scratch::with(&[("p.yaml", &stream(policies)), ("o.yaml", &stream(objects))]);
    let run = scratch.run("gatefold test p.yaml --objects o.yaml --format json");
    run.objects().pop().unwrap_or_else(|| panic!("{}", run.stderr))
}

/// One field of each entry of a report's list that is about this constraint.
fn about<'r>(name: &str, entries: &'r Value, field: &str) -> Vec<&'r str> {
    let own = entries
        .as_array()
        .unwrap()
        .iter()
        .filter(|entry| entry["constraint"].to_string().contains(name));
    own.map(|entry| entry[field].as_str().unwrap()).collect()
}

/// The messages for one object, or else why it is unjudged.
fn judged(source: &Value) -> Vec<String> {
    let report = report(simple("one", source), [thing("web")]);
    let both = [
        about("one", &report["violations"], "message"),
        about("one", &report["unjudged"], "reason"),
    ];
    both.concat().into_iter().map(str::to_owned).collect()
}

/// What `lint` says of each object, by its name.
fn findings(policies: impl IntoIterator<Item = Value>) -> impl Fn(&str) -> String {
    let run =
        Scratch::with(&[("p.yaml", &stream(policies))]).run("gatefold lint p.yaml --format json");
    let all = run.objects().pop().unwrap()["findings"].as_array().unwrap().clone();
    move |name| {
        let own = all.iter().filter(|finding| finding.to_string().contains(&format!("\"{name}\"")));
        let words = own.flat_map(|finding| {
            ["severity", "rule", "message"].map(|key| finding[key].as_str().unwrap())
        });
        Vec::from_iter(words).join(" ")
    }
}

#[test]
fn each_expression_gives_gatekeepers_verdict_in_its_words_and_only_invalid_ones_are_refused() {
    let cases = cases();
    let policies =
        || cases.iter().flat_map(|case| simple(&case.name, &validating(case.expression)));
    let (report, found) = (report(policies(), [thing("web")]), findings(policies()));
    assert_eq!(report["unjudged"], json!([]));
    for Case { name, expression, result, is_new } in &cases {
        let said = about(name, &report["violations"], "message").join("|");
        match result {
            Ok(true) => assert_eq!(said, "", "{expression}"),
            Ok(false) => assert_eq!(said, format!("failed expression: {expression}")),
            Err(Fault::Error(words)) => {
                assert_eq!(said, format!("expression '{expression}' resulted in error: {words}"))
            }
            Err(Fault::Invalid(words)) => {
                assert!(said.starts_with("compilation error: ") && said.contains(words), "{said}")
            }
        }
        let found = found(name);
        assert_eq!(
            found.contains("error invalid-cel"),
            matches!(result, Err(Fault::Invalid(_))),
            "{expression}: {found}"
        );
        assert_eq!(found.contains("only from Kubernetes 1.35"), *is_new, "{expression}: {found}");
    }
}

#[test]
fn a_schemas_rules_see_its_types() {
    let rules = schema_rules();
    let found =
        findings(rules.iter().flat_map(|(name, schema, _)| {
            policy(name, &validating("true"), schema, &parameters())
        }));
    for (name, _, result) in &rules {
        let found = found(name);
        match result {
            RuleResult::Passes => assert!(
                !found.contains("rule") && !found.contains("invalid-cel"),
                "{name}: {found}"
            ),
            RuleResult::Broken(words) => assert!(
                found.contains(&format!("a rule of the schema: {words}")),
                "{name}: {found}"
            ),
            RuleResult::Invalid => assert!(found.contains("error invalid-cel"), "{name}: {found}"),
        }
    }
}

#[test]
fn an_error_denies_unless_the_failure_policy_ignores_it() {
    let mut source = json!({
        "variables": [{"name": "lost", "expression": "object.absent"}, {"name": "unused", "expression": "1 + ''"}],
        "validations": [
            {"expression": "variables.lost == 1"},
            {"expression": "'é' + 1"},
            {"expression": "false", "messageExpression": "object.kind", "message": "fixed"},
        ],
    });
    let expected = [
        "expression 'variables.lost == 1' resulted in error: composited variable \"lost\" fails to evaluate: no such key: absent",
        "compilation error: compilation failed: ERROR: <input>:1:5: found no matching overload for '_+_' applied to '(string, int)'\n | 'é' + 1\n | .．..^",
        "fixed",
    ];
    assert_eq!(judged(&source), expected);
    source["failurePolicy"] = "Ignore".into();
    assert_eq!(judged(&source), ["fixed"]);
    source["matchCondition"] = json!([{"name": "a", "expression": "object.absent == 1"}]);
    assert_eq!(judged(&source), [""; 0]);
}

#[test]
fn only_the_api_server_declares_params_and_the_authorizer_for_a_validation() {
    let source = validating("params.metadata.name == 'one'");
    assert!(judged(&source)[0].contains("undeclared reference to 'params'"));
    let found = findings(simple("one", &source))("one");
    assert!(
        found.contains("warning invalid-cel only the API server has `params`")
            && !found.contains("error"),
        "{found}"
    );
    let scoped = |expression| {
        let [template, mut constraint] = simple("one", &validating(expression));
        constraint["spec"]["enforcementAction"] = "scoped".into();
        constraint["spec"]["scopedEnforcementActions"] =
            json!([{"action": "deny", "enforcementPoints": [{"name": "vap.k8s.io"}]}]);
        report([template, constraint], [thing("web")])
    };
    let report = scoped("size(params.spec.match.kinds) == 2");
    assert_eq!(
        about("one", &report["violations"], "message"),
        ["failed expression: size(params.spec.match.kinds) == 2"]
    );
    let report = scoped("authorizer.path('/healthz').check('get').allowed()");
    assert_eq!(
        about("one", &report["unjudged"], "reason"),
        ["its CEL asks the `authorizer`, which only a cluster has"]
    );
}

#[test]
fn what_costs_more_than_kubernetes_allows_is_denied() {
    let costing =
        |count: usize| format!("sets.contains(lists.range({count}), lists.range(1000).map(n, 0))");
    let over = "validation failed due to running out of cost budget, no further validation rules will be run";
    assert_eq!(judged(&validating(&costing(900))), [""; 0]);
    assert!(judged(&validating(&costing(985)))[0].contains("so nearly Kubernetes' limit"));
    assert_eq!(judged(&validating(&costing(1100))), [over]);
    let in_message = json!({"validations": [{"expression": "true", "messageExpression": format!("string({})", costing(1100))}]});
    assert_eq!(judged(&in_message), [format!("failed messageExpression: {over}")]);
}

#[test]
fn what_costs_little_and_would_take_long_is_unjudged() {
    let doubled =
        |start: &str, step: &str| format!("[{start}]{}", format!(".map(x, {step})").repeat(60));
    let long = format!("'{}'", "a".repeat(20_000));
    for (expression, why) in [
        ("quantity('1e99999999').isGreaterThan(quantity('1'))".to_owned(), "too much time"),
        ("isQuantity('1e-99999999')".to_owned(), "too much time"),
        (format!("{long}.matches('{}')", "a{1000}".repeat(30)), "too much time"),
        (doubled("[1]", "x + x") + ".size() == 0", "too much memory"),
        (format!("{long}.replace('', {long}) == ''"), "too much memory"),
        ("lists.range(9000000000000).size() == 0".to_owned(), "too much memory"),
        (doubled("1", "{x: x}") + ".size() == 0", "types nest too deeply"),
    ] {
        let said = judged(&validating(&expression));
        assert!(said.len() == 1 && said[0].contains(why), "{expression:.80}: {said:?}");
    }
}

#[test]
fn after_some_overruns_a_constraint_gets_less_for_each_object_and_still_judges_the_easy_ones() {
    let sized = |(at, count)| {
        let mut object = thing(&format!("t{at}"));
        object["spec"]["count"] = Value::Number(count);
        object
    };
    let counts = [[2_000_000_u64; 100], [100_000; 100], [1; 100]].concat();
    let objects = counts.into_iter().map(Into::into).enumerate().map(sized);
    let source = validating("object.spec.count > 1 && lists.range(object.spec.count).size() > 0");
    let report = report(simple("one", &source), objects);
    let messages = about("one", &report["violations"], "message");
    let count = |start| messages.iter().filter(|message| message.starts_with(start)).count();
    assert_eq!(count("failed expression"), 100);
    assert!((32..100).contains(&count("validation failed")), "{report}");
}
