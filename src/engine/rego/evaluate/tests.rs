use std::time::{Duration, Instant};

use super::{Answer, Data, Obstacle, Query, RegoProgram};
use crate::engine::contain::contained;
use crate::engine::particulars;
use crate::engine::rego::compile::build;
use crate::gatekeeper::code::RegoVersion::{self, V0, V1};

const TIME: Duration = Duration::from_secs(30);

fn program(texts: &[&str], version: RegoVersion) -> Result<RegoProgram, Obstacle> {
    let own = format!("package p\n{}", texts[0]);
    contained(|| Ok(build(&[&[&*own], &texts[1..]].concat(), version, &mut Vec::new())?.1))?
}

fn query(input: &str) -> Query<'static> {
    let input = Data::of_review(&serde_json::from_str(input).unwrap());
    Query { input, inventory: None, has: &|_| false }
}

fn run_for(time: Duration, rego: &str, input: &str) -> Result<Vec<String>, Obstacle> {
    let program = program(&[rego], V0)?;
    contained(|| program.run(query(input), time))?.map(Answer::into_messages)
}

fn holds(body: &str) -> Result<bool, Obstacle> {
    Ok(!run_for(TIME, &format!("violation[{{\"msg\": \"x\"}}] {{ {body} }}"), "{}")?.is_empty())
}

#[test]
fn what_depends_on_the_inside_of_opa_is_not_judged() {
    let conflict = "{1: n | n := [1, 2][_]}";
    let with = "input with input.parameters.n as 1".to_owned();
    for body in [with, format!("{conflict} == input.a"), format!("not input.a = {conflict}")] {
        assert!(matches!(holds(&body), Err(Obstacle::Unsupported(_))), "{body}");
    }
    for call in [
        "k := 1; input.a[{k | true}]",
        "k := 1; [{k: 2, 1: 3}]",
        "k := 1; typo == [k | true]",
        "k := 1; [n | k != 1; n := [1, 2][_]; n == k]",
        "k := 1; {0: n | n := [1, 2][_]; k == 1}",
        "k := 1; [{0: m | m := [1, n][_]} | n := [1, 2][_]; n == k]",
        r#"to_number("1_000")"#,
        r#"time.clock([9223372036854775807, "Europe/Berlin"])"#,
        "time.add_date(1, 8, 0, 9223372036854775807)",
        r#"net.cidr_merge({"::ffff:10.0.0.0/104", "10.0.0.1/32"})"#,
        r#"glob.match("{,b}*", null, "")"#,
        r#"yaml.unmarshal("{b: c:}")"#,
        r#"yaml.unmarshal(`"a: "x"`)"#,
        r#"yaml.unmarshal("[a] b")"#,
    ] {
        assert!(matches!(holds(call), Err(Obstacle::Unsupported(_))), "{call}");
    }
    assert_eq!(holds(&format!("both = {conflict}")), Ok(true));
    assert_eq!(holds("input with input.parameters as 1"), Ok(true));
}

/// The end-to-end suite holds the real OPA to the same file.
#[test]
fn each_case_gives_the_messages_that_opa_gives() {
    let mut cases = include_str!("../../../../tests/cases/evaluation.txt").split("\n== ").skip(1);
    let input = cases.next().unwrap().split_once('\n').unwrap().1;
    for case in cases {
        let (heading, rest) = case.split_once('\n').unwrap();
        let (rego, expected) = rest.split_once("-- messages").unwrap();
        let program = program(&[rego], if heading.ends_with(" v1") { V1 } else { V0 });
        let messages = match program
            .and_then(|program| contained(|| program.run(query(input), TIME))?)
        {
            Ok(Answer::Violations(messages)) => messages,
            Ok(Answer::Error(error)) => vec![error.strip_prefix("template").unwrap().to_owned()],
            Err(obstacle) => vec![obstacle.to_string()],
        };
        assert_eq!(messages, expected.lines().skip(1).collect::<Vec<_>>(), "{heading}");
    }
}

#[test]
fn only_code_that_sees_what_is_particular_to_a_replica_is_run_for_each() {
    let input = r#"{"review": {"object": {"status": {}, "metadata": {"name": "a", "labels": {}},
        "spec": {"containers": [{"image": "a", "volumeMounts": [{"name": "kube-api-access-x"}]}, {"image": "b"}]}}}}"#;
    for (body, is_particular) in [
        ("object.get(o, [\"metadata\", \"labels\"], 0)", false),
        ("count({c | c := o.spec.containers[_]})", false),
        ("o.spec.containers[_].volumeMounts[_].readOnly", false),
        ("o.spec.containers[_].volumeMounts[_].name", true),
        ("o.metadata.name", true),
        ("json.marshal(o)", true),
    ] {
        let rego = format!("violation[{{\"msg\": \"x\"}}] {{ o := input.review.object; {body} }}");
        let (result, has_seen) = particulars::watched(|| run_for(TIME, &rego, input));
        assert_eq!((result.is_ok(), has_seen), (true, is_particular), "{body}");
    }
}

#[test]
fn what_needs_the_outside_world_is_no_verdict_once_it_is_reached() {
    for call in ["external_data({})", "http.send({})", "io.jwt.decode(\"a\")"] {
        let name = call.split_once('(').unwrap().0;
        assert_eq!(holds(&format!("not {call}")), Err(Obstacle::needs(name)));
        assert_eq!(holds(&format!("false; not {call}")), Ok(false));
    }
}

#[test]
fn gatekeeper_gives_an_empty_inventory_and_floats() {
    assert_eq!(holds("data.inventory == {}"), Ok(true));
    let rego = r#"violation[{"msg": sprintf("%v %d", [input.a, input.b])}] { input.a == 1000000 }"#;
    assert_eq!(run_for(TIME, rego, r#"{"a": 1000000, "b": 2.0}"#).unwrap(), ["1e+06 2"]);
}

#[test]
fn only_an_outermost_term_finds_a_lib_by_data() {
    let messages = |body: &str| {
        let own = format!("import data.lib.a\nviolation[{{\"msg\": \"x\"}}] {{ {body} }}");
        let program = program(&[&own, "package lib.a\nall := [1]\nf(x) := x"], V0)?;
        contained(|| program.run(query("{}"), TIME))?.map(|answer| answer.into_messages().len())
    };
    for found in ["data.lib.a.all", "count(data.lib.a.all)", "data.lib.a.f(1)", "count(a.all) > 0"]
    {
        assert_eq!(messages(found), Ok(1), "{found}");
    }
    for missed in ["count(data.lib.a.all) > 0", "[x | x := data.lib.a.all[_]] != []"] {
        assert_eq!(messages(missed), Ok(0), "{missed}");
    }
    assert!(matches!(messages("x := data.lib.a.f(1)"), Err(Obstacle::Unusable(_))));
}

#[test]
fn a_comprehension_with_an_index_prints_once() {
    let rego = r#"violation[{"msg": "x"}] { k := 1; [n | n := [1, 2][_]; n == k; print(n)] }"#;
    assert_eq!(contained(|| program(&[rego], V0).unwrap().printed(query("{}"))).unwrap(), ["1"]);
}

#[test]
fn print_is_captured_and_changes_no_verdict() {
    let rego = r#"violation[{"msg": "x"}] {
        print("a", input.list[_], input.absent, unbound, http.send({}), violation, {1})
    }"#;
    let input = r#"{"list": [1, 2]}"#;
    assert_eq!(run_for(TIME, rego, input).unwrap(), ["x"]);
    let printed = contained(|| program(&[rego], V0).unwrap().printed(query(input))).unwrap();
    assert_eq!(printed, [r#"a 1 | 2 <undefined> <undefined> <undefined> {{"msg": "x"}} {1}"#]);
}

fn doubled(first: &str, step: &str) -> String {
    let steps =
        (1..40).map(|at| format!("s{at} := {}; ", step.replace('#', &format!("s{}", at - 1))));
    format!("s0 := {first}; {}", steps.collect::<String>()) + "s39"
}

#[test]
fn data_cannot_grow_without_bound() {
    let megabyte = r#"big := sprintf("%1000000d", [1])"#;
    for body in [
        "numbers.range(1, 10000000000)".to_owned(),
        r#"net.cidr_expand("10.0.0.0/1")"#.to_owned(),
        r#"split("ab", "")"#.to_owned(),
        doubled(r#""ab""#, r#"concat("", [#, #])"#),
        doubled(r#""ab""#, r#"replace(#, "", #)"#),
        doubled("input", "[#, #]"),
        format!(r#"{megabyte}; [concat(big, ["", ""]) | numbers.range(1, 200)[_]]"#),
        format!(r#"{megabyte}; {{i: concat(big, ["", ""]) | numbers.range(1, 200)[i]}}"#),
    ] {
        assert_eq!(holds(&body), Err(Obstacle::Runaway("memory")), "{body}");
    }
    // What is dropped again does not count.
    let passing = format!(r#"{megabyte}; [i | numbers.range(1, 200)[i]; concat(big, ["", ""])]"#);
    assert_eq!(holds(&passing), Ok(true));
}

#[test]
fn no_number_and_no_loop_outlasts_the_time() {
    let loops = "all := numbers.range(1, 1000); all[_] + all[_] + all[_] + all[_] < 0";
    for body in [
        loops.to_owned(),
        doubled("99999", "# * #"),
        r#"units.parse_bytes("1e99999999")"#.to_owned(),
        r#"units.parse("1e-99999999")"#.to_owned(),
        r#"json.unmarshal("1e99999999") + 1"#.to_owned(),
        "bits.lsh(1, 10000000000)".to_owned(),
    ] {
        let (rego, start) = (format!("violation[{{\"msg\": \"x\"}}] {{ {body} }}"), Instant::now());
        let result = run_for(Duration::from_millis(50), &rego, "{}");
        assert_eq!(result, Err(Obstacle::Runaway("time")), "{body}");
        assert!(start.elapsed() < TIME, "{body}");
    }
    assert_eq!(holds(r#"json.unmarshal("1e99999999") > 1"#), Ok(true));
}

#[test]
fn calls_that_opa_remembers_take_no_exponential_time() {
    let levels = (1..60).map(|at| format!("f{at}(x) = y {{ y := f{0}(x) + f{0}(x) }}\n", at - 1));
    let levels: String = levels.collect();
    let rego =
        format!("f0(x) = x\n{levels}violation[{{\"msg\": format_int(f59(1), 16)}}] {{ true }}");
    assert_eq!(run_for(TIME, &rego, "{}").unwrap(), ["800000000000000"]);
}

#[test]
fn no_nesting_overflows_the_stack() {
    for (open, close) in [("[", "]"), ("(", ")"), ("abs(", ")"), ("1 + ", ""), ("[1 | ", "]")] {
        let nested = |count| format!("{}1{}", open.repeat(count), close.repeat(count));
        assert_eq!(holds(&nested(90)), Ok(true), "{open}");
        assert!(matches!(holds(&nested(20_000)), Err(Obstacle::Unsupported(_))), "{open}");
    }
    let loops = format!("one := [1]; {}true", "one[_]; ".repeat(20_000));
    assert!(matches!(holds(&loops), Err(Obstacle::Unsupported(_))));
}

/// With up to nine digits on each side, a sum and a product are exact in decimal and in 64 bits.
#[test]
fn generated_decimals_keep_their_value() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let (one, other) = (random.i64(-999_999_999..1_000_000_000), random.i64(1..1_000_000_000));
        let body = format!(
            "{one}e-3 + 0 == {one}e-3; {one}e0 * {other}.0 == {}; round(({one} / {other}) * {other}) == {one}",
            one * other
        );
        assert_eq!(holds(&body), Ok(true), "{body}");
    }
}

/// Whatever a valid module is cut into, the compiler and the evaluator do not panic.
#[test]
fn no_mangled_module_makes_the_engine_fail() {
    let mut random = fastrand::Rng::with_seed(2);
    let cases = include_str!("../../../../tests/cases/evaluation.txt").split("\n== ").skip(2);
    for case in cases {
        let (heading, rest) = case.split_once('\n').unwrap();
        let rego = rest.split_once("-- messages").unwrap().0;
        let words: Vec<_> = rego.split_inclusive(|it: char| !it.is_alphanumeric()).collect();
        for _ in 0..20 {
            let mut mangled = words.clone();
            mangled[random.usize(..words.len())] = words[random.usize(..words.len())];
            let (text, version) =
                (mangled.concat(), if heading.ends_with(" v1") { V1 } else { V0 });
            let outcome = contained(|| {
                let built = build(&[&format!("package p\n{text}")], version, &mut Vec::new());
                drop(built.map(|(_, program)| program.run(query(r#"{"review": {}}"#), TIME)));
            });
            assert_eq!(outcome, Ok(()), "{text}");
        }
    }
}
