use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::yaml::{Edit, Path, Tree, oracle};

fn edited(text: &str, edits: impl IntoIterator<Item = Edit>) -> String {
    let mut out = String::new();
    let tree = Tree::parse(text.to_owned()).unwrap();
    tree.document(0).write(&edits.into_iter().collect(), &mut out).unwrap();
    out
}

fn set_k(text: &str) -> String {
    edited(text, [Edit::set(Path::of(&["m", "k"]), "v")])
}

fn remove_k(text: &str) -> String {
    edited(text, [Edit::remove(Path::of(&["m", "k"]))])
}

#[test]
fn setting_a_key_touches_nothing_else() {
    for (before, after) in [
        ("m:\n    a: 1 # é\n# end\n", "m:\n    a: 1 # é\n    k: v\n# end\n"),
        ("m:\r\n  a: 1\r\n", "m:\r\n  a: 1\r\n  k: v\r\n"),
        ("m: # why\nz: 1\n", "m: # why\n  k: v\nz: 1\n"),
        ("m: null # why\n", "m: # why\n  k: v\n"),
        ("m: {}\n", "m: {k: v}\n"),
        ("m: {\n\ta: 'b'\n\t}\n", "m: {\n\ta: 'b',\n\t\"k\": \"v\"\n\t}\n"),
        ("m: {a: 1, }\n", "m: {a: 1, k: v, }\n"),
        ("m:\n  k: 'old' # kpt-set: ${k}\n", "m:\n  k: 'v' # kpt-set: ${k}\n"),
        ("m:\n  k: >- # why\n    old\nz: 1\n", "m:\n  k: v\n  # why\nz: 1\n"),
        ("m:\n  a: |+\n    x\n\nz: 1\n", "m:\n  a: |+\n    x\n\n  k: v\nz: 1\n"),
        ("m:\n  a: |\n    x", "m:\n  a: |-\n    x\n  k: v\n"),
        (r#"{"m":{"a":1}}"#, r#"{"m":{"a":1, "k": "v"}}"#),
        ("{\n  \"a\": 1\n}\n", "{\n  \"a\": 1,\n  \"m\": {\n    \"k\": \"v\"\n  }\n}\n"),
    ] {
        assert_eq!(set_k(before), after);
    }
}

#[test]
fn an_edit_does_not_travel_through_anchors() {
    for (before, after) in [
        ("m: &x\n  a: 1\nz: *x\n", "m: &x\n  a: 1\n  k: v\nz: {a: 1}\n"),
        ("z: &x {a: 1}\nm: *x\n", "z: &x {a: 1}\nm:\n  a: 1\n  k: v\n"),
        ("z: &x\n  m: {a: 1}\n<<: *x\n", "z: &x\n  m: {a: 1}\n<<: *x\nm:\n  a: 1\n  k: v\n"),
    ] {
        assert_eq!(set_k(before), after);
    }
    assert_eq!(
        remove_k("z: &x {k: 1, b: 2}\nm:\n  <<: *x\n"),
        "z: &x {k: 1, b: 2}\nm:\n  <<:\n    b: 2\n"
    );
}

#[test]
fn removing_keeps_comments_and_neighbours() {
    for (before, after) in [
        ("m:\n  k: 1 # why\n  b: 2\n", "m:\n  # why\n  b: 2\n"),
        ("m:\n  k: 1\n", "m: {}\n"),
        ("m: {a: 1, k: 2}\n", "m: {a: 1}\n"),
        ("m: {k: 2, a: 1}\n", "m: {a: 1}\n"),
        ("m:\n  a: |+\n    x\n  k: 1\n\nz: 1\n", "m:\n  a: |+\n    x\n  #\n\nz: 1\n"),
    ] {
        assert_eq!(remove_k(before), after);
    }
    let first_key = Edit::remove(Path::default().index(0).key("a"));
    assert_eq!(edited("- a: 1\n  b: 2\n", [first_key]), "- b: 2\n");
}

#[test]
fn an_item_that_goes_elsewhere_takes_the_comments_under_it() {
    let text = "- a: 1\n- b:\n    c: 1\n\n    # about c\n# about d\n- d: 1\n";
    assert_eq!(
        edited(text, [Edit::discard(Path::default().index(1))]),
        "- a: 1\n# about d\n- d: 1\n"
    );
    let tree = Tree::parse(text.to_owned()).unwrap();
    let item = tree.document(0).root().items().nth(1).unwrap();
    assert_eq!(item.standalone(), "b:\n  c: 1\n\n  # about c\n");
}

#[test]
fn new_strings_are_quoted_where_kubernetes_would_retype_them() {
    let strings = json!(["y", "on", "No", "1_000", "1", "1e3", "~", "", "*", "2026-01-02", "500m"]);
    let expected =
        r#"m: [["y", "on", "No", "1_000", "1", "1e3", "~", "", "*", "2026-01-02", 500m]]"#;
    assert_eq!(edited("m: []", [Edit::append(Path::of(&["m"]), strings)]), expected);
}

#[test]
fn a_value_of_the_wrong_kind_is_not_overwritten() {
    let tree = Tree::parse("m: text\n".to_owned()).unwrap();
    let patch = [Edit::set(Path::of(&["m", "k"]), "v")].into_iter().collect();
    let error = tree.document(0).write(&patch, &mut String::new()).unwrap_err();
    assert_eq!((error.offset, error.message.as_str()), (3, "expected a mapping here"));
}

#[test]
fn edits_that_contradict_each_other_are_an_error() {
    let (outer, inner) = (Path::of(&["m"]), Path::of(&["m", "k"]));
    let set = |path: &Path, value: i32| Edit::set(path.clone(), value);
    let tree = Tree::parse("m: {k: 0}\n".to_owned()).unwrap();
    for edits in [
        [set(&inner, 1), set(&inner, 2)],
        [set(&inner, 1), Edit::remove(inner.clone())],
        [set(&inner, 1), Edit::remove(outer.clone())],
        [set(&outer, 1), set(&inner, 1)],
    ] {
        let error = tree.document(0).write(&edits.into_iter().collect(), &mut String::new());
        assert!(error.unwrap_err().message.starts_with("internal error: two edits of m"));
    }
    assert_eq!(edited(tree.text(), [set(&inner, 1), set(&inner, 1)]), "m: {k: 1}\n");
}

const AWKWARD: &[&str] = &[
    "a: [b, -, \"c -]\", -]# one\nd: \"e\"#two\nf: |#three\n  [-]\ng: {\n  h: -,\n  \"i\": [\n    -]}\n",
    "---\n\u{feff}a: 1 # one\nb:\n  c: 'd'#two\n",
    "? |+\n one\nb: 1\n\n? |\n two",
    "a: [\"\":# one\n  ]\nb: {\"c\":# two\n  }\nd: {?}\ne: [-, # three\n  f]\n",
    "a: &x !!str\nb: # one\nc: &m\n  &k d: ~ # two\n? e\n? f\n: g\nh: *m\ni: *k\n",
    "h: !!map {i, j: , k: [l: m, ], \"q\":1, # one\n  r: [s, # two\n   t # three\n   ]}\n",
    "l:\n- \n- &s\n-   o: 1 # one\n    p: 2\n- - u\n  - v\n- # two\n  w: *s\n",
    "p: |+ # one\n  x\n\nb: 1\n\n   # two\nq: >\nr: |\n\n  y\n\n\ns:\n  t: |\n    z",
    "base: &b\r\n  a: {x: 1}\r\n  c: [1]\r\nm:\r\n  <<: *b # one\r\n  c: 2\r\no: {<<: [*b, {z: 1}]}",
    "{\n\t\"a\": [1, {\"b\": null}],\n\t\"c\": {},\n\t\"d\": \"e\"\n}",
    "--- # one\n- a: 'multi\n    line'\n  b: plain\n    more\n  # two\n- !!null\n- [ ]\n...\n",
];

proptest! {
    #![proptest_config(Config {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_edits_give_the_value_they_describe(
        text in prop::sample::select(AWKWARD),
        choices in prop::collection::vec(any::<u8>(), 3..16),
    ) {
        prop_assume!(oracle::check_edits(text, &choices));
    }
}
