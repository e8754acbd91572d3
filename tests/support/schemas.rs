//! Seeded schemas, most of them valid, and values that mostly fit them.

use serde_json::{Map, Value, json};

const NAMES: [&str; 4] = ["a", "b", "on", "metadata"];

/// Each format with a value that has it and one that nearly does.
const FORMATS: [(&str, [&str; 2]); 24] = [
    ("bsonobjectid", ["507f1f77bcf86cd799439011", "507f1f77bcf86cd79943901"]),
    ("byte", ["YWI=", "YWI"]),
    ("cidr", ["010.0.0.1/8", "10.0.0.0/33"]),
    ("creditcard", ["4111 1111 1111 1111", "4111 1111 1111 1112"]),
    ("date", ["2024-02-29", "2023-02-29"]),
    ("date-time", ["2024-01-02T03:04:05.6+01:00", "2024-01-02T24:00:00Z"]),
    ("duration", ["3 days", "3 years"]),
    ("duration", ["1.5h", "15"]),
    ("email", ["A B <a@example.com>", "example.com"]),
    ("hexcolor", ["#0aF", "#0aF0"]),
    ("hostname", ["a-b.example.com", "a_b.example.com"]),
    ("hostname", ["host", "my-host"]),
    ("ipv4", ["10.0.0.01", "10.0.0.256"]),
    ("ipv6", ["fe80::1", "10.0.0.1"]),
    ("isbn", ["978-0321751041", "0321751044"]),
    ("isbn10", ["0321751043", "978-0321751041"]),
    ("k8s-long-name", ["a.b-c", "a..b"]),
    ("k8s-short-name", ["a-b", "a.b"]),
    ("mac", ["00-00-5e-00-53-01", "00:00:5e:00:53"]),
    ("rgbcolor", ["rgb(0, 12,255)", "rgb(0,0,256)"]),
    ("ssn", ["123-45-6789", "123456789"]),
    ("uri", ["urn:a:b", "example.com/a"]),
    ("uuid4", ["3F2504E0-4f89-41d3-9a0c-0305e82c3301", "3f2504e0-4f89-11d3-9a0c-0305e82c3301"]),
    ("unheard-of", ["a", "b"]),
];

pub struct Generator(u64);

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    fn below(&mut self, count: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % count
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    fn pick(&mut self, choices: &Value) -> Value {
        choices[self.below(choices.as_array().unwrap().len())].clone()
    }

    pub fn schema(&mut self) -> Value {
        self.part(0)
    }

    fn part(&mut self, depth: usize) -> Value {
        let kinds = json!([
            "string", "string", "integer", "number", "boolean", "either", "any", "array", "array",
            "object", "object"
        ]);
        let kind = match depth {
            0 => json!("object"),
            1 | 2 => self.pick(&kinds),
            _ => self.pick(&json!(["string", "integer"])),
        };
        let mut schema = match kind.as_str().unwrap() {
            "either" => json!({"x-kubernetes-int-or-string": true}),
            "any" => json!({"x-kubernetes-preserve-unknown-fields": true}),
            "array" => json!({"type": "array", "items": self.part(depth + 1)}),
            "object" if self.one_in(4) => {
                json!({"type": "object", "additionalProperties": self.part(depth + 1)})
            }
            "object" => {
                let names = &NAMES[..1 + self.below(if depth == 0 { 2 } else { NAMES.len() })];
                let properties: Map<_, _> =
                    names.iter().map(|name| (name.to_string(), self.part(depth + 1))).collect();
                json!({"type": "object", "properties": properties})
            }
            scalar => json!({"type": scalar}),
        };
        for _ in 0..self.below(3) {
            let keywords = self.keywords(kind.as_str().unwrap());
            schema.as_object_mut().unwrap().extend(keywords.as_object().unwrap().clone());
        }
        if self.one_in(8) {
            schema["default"] = self.value(&schema);
        }
        schema
    }

    fn keywords(&mut self, kind: &str) -> Value {
        let choices = match kind {
            _ if self.one_in(14) => json!([
                {"type": "text"}, {"type": ""}, {"$ref": "#/a"}, {"uniqueItems": true}, {"uniqueItems": false},
                {"pattern": "(?=a)"}, {"pattern": "a**"}, {"pattern": "[a"}, {"pattern": "\\1"}, {"id": "a"},
                {"x-kubernetes-preserve-unknown-fields": false}, {"x-kubernetes-embedded-resource": true},
                {"x-kubernetes-map-type": "granular"}, {"x-kubernetes-list-type": "bag"},
                {"x-kubernetes-list-map-keys": ["a"]}, {"required": true}, {"maxLength": "1"},
                {"exclusiveMinimum": 1}, {"items": [{"type": "string"}]}, {"patternProperties": {"a": {}}},
                {"oneOf": [{"type": "string"}]}, {"not": {"description": "a"}}, {"anyOf": [{"nullable": true}]},
                {"allOf": [{"additionalProperties": true}]}, {"allOf": [{"additionalProperties": false}]},
                {"anyOf": [{"properties": {"metadata": {}}}]}, {"additionalProperties": false},
                {"x-kubernetes-validations": [{"rule": "self =="}]}, {"x-kubernetes-validations": [{"rule": "other"}]},
                {"x-kubernetes-validations": [{"message": "a"}]}, {"dependencies": {"a": ["b"]}},
            ]),
            _ if self.one_in(7) => json!([{"nullable": true}, {"description": "a"}]),
            "string" if self.one_in(2) => {
                return json!({"format": FORMATS[self.below(FORMATS.len())].0});
            }
            "string" => json!([
                {"minLength": 2}, {"maxLength": 1}, {"enum": ["a", "é", "12"]}, {"not": {"enum": ["a"]}},
                {"pattern": "^\\d+$"}, {"pattern": "^[\\w-.]+$"}, {"pattern": "a{,2}|^\\Q.\\E$"}, {"pattern": "(?i)^A"},
                {"anyOf": [{"maxLength": 0}, {"pattern": "b"}]},
            ]),
            "integer" | "number" => json!([
                {"minimum": 1}, {"maximum": 2}, {"minimum": 1, "exclusiveMinimum": true},
                {"maximum": 2, "exclusiveMaximum": true}, {"multipleOf": 2}, {"enum": [1, 4]}, {"format": "int32"},
                {"oneOf": [{"minimum": 1}, {"maximum": 2}]}, {"allOf": [{"minimum": 0}, {"maximum": 3}]},
                {"x-kubernetes-validations": [{"rule": "self > 1"}]},
            ]),
            "boolean" => json!([{"enum": [true]}]),
            "either" => {
                json!([{"anyOf": [{"type": "integer"}, {"type": "string"}]}, {"pattern": "^1"}, {"maximum": 1}])
            }
            "any" => json!([{"minLength": 1}, {"required": ["a"]}, {"enum": [{"a": 1}, "a", [1]]}]),
            "array" => json!([
                {"minItems": 1}, {"maxItems": 1}, {"x-kubernetes-list-type": "set"}, {"x-kubernetes-list-type": "atomic"},
                {"x-kubernetes-preserve-unknown-fields": true}, {"not": {"items": {"enum": ["a", 1]}}},
                {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["a"]},
                {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["a"],
                 "items": {"type": "object", "properties": {"a": {"type": "integer", "default": 1}, "b": {"type": "string"}}}},
            ]),
            _ => json!([
                {"required": ["a"]}, {"required": ["a", "b"]}, {"minProperties": 2}, {"maxProperties": 1},
                {"x-kubernetes-preserve-unknown-fields": true}, {"additionalProperties": true},
                {"x-kubernetes-map-type": "atomic"}, {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
                {"not": {"required": ["b"]}}, {"anyOf": [{"properties": {"a": {"enum": ["a", 1]}}}, {"required": ["c"]}]},
            ]),
        };
        self.pick(&choices)
    }

    pub fn value(&mut self, schema: &Value) -> Value {
        let format =
            FORMATS.iter().filter(|format| schema["format"] == format.0).map(|format| format.1);
        let samples: Vec<_> = format.flatten().collect();
        let choices = match schema["type"].as_str().filter(|_| !self.one_in(16)) {
            Some("string") if !samples.is_empty() => json!(samples),
            Some("string") => json!(["", "a", "ab", "é", "12", ".", "a-b", "١"]),
            Some("integer") => json!([-1, 0, 1, 2, 3, 4]),
            Some("number") => json!([0, 0.5, 1, 1.5, 2, 2.5, 4]),
            Some("boolean") => json!([true, false]),
            Some("array") => {
                return (0..self.below(4)).map(|_| self.value(&schema["items"])).collect();
            }
            Some("object") => {
                let mut object = Map::new();
                for name in NAMES.into_iter().chain(["c"]) {
                    let inner =
                        schema["properties"].get(name).or(schema.get("additionalProperties"));
                    if if inner.is_some() { !self.one_in(3) } else { self.one_in(30) } {
                        object.insert(name.to_owned(), self.value(inner.unwrap_or(&Value::Null)));
                    }
                }
                return object.into();
            }
            _ => json!([null, null, 1, 2, "a", "12", true, 1.5, [1], [{"a": 1}], {"a": 1}, {}]),
        };
        self.pick(&choices)
    }
}
