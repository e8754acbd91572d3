//! A template's CEL: which names each expression has, and which type it must give.

use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;

use super::expression::Expression;
use super::types::{Container, ObjectType, Type};
use crate::gatekeeper::code::Located;

/// Gatekeeper declares `params` only for variables, and `authorizer` nowhere.
pub const ONLY_AT_API_SERVER: [&str; 2] = ["params", "authorizer"];
pub const VARIABLES_TYPE: &str = "kubernetes.variables";

/// Gatekeeper puts these before a template's own.
const OWN_VARIABLES: [(&str, &str); 2] = [
    (
        "anyObject",
        r#"has(request.operation) && request.operation == "DELETE" && object == null ? oldObject : object"#,
    ),
    (
        "params",
        "!has(params.spec) ? null : !has(params.spec.parameters) ? null: params.spec.parameters",
    ),
];

/// Both compile a template: Gatekeeper for itself, and the API server as an admission policy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Host {
    Gatekeeper,
    ApiServer,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Variable,
    Test,
    Message,
}

pub struct Template<'a> {
    pub variables: Vec<(&'a str, Expression<'a>)>,
    pub conditions: Vec<Expression<'a>>,
    pub validations: Vec<Validation<'a>>,
}

pub struct Validation<'a> {
    pub test: Expression<'a>,
    pub message: &'a str,
    pub message_expression: Option<Expression<'a>>,
}

impl<'a> Template<'a> {
    /// `source` is that of a template's `K8sNativeValidation` engine.
    pub fn compile(source: &Located<'a>, host: Host) -> Self {
        let mut declared =
            Arc::new(ObjectType { name: VARIABLES_TYPE.into(), fields: IndexMap::new() });
        let mut variables = Vec::new();
        for (name, text) in OWN_VARIABLES {
            variables.push((name, Expression::given(text, &host.names(Role::Variable, &declared))));
            Arc::make_mut(&mut declared).fields.insert(name.to_owned(), Type::Dyn);
        }
        for entry in source.items("variables") {
            let name = entry.node.text_at(&["name"]).unwrap_or_default();
            let expression =
                Expression::at(&entry, "expression", &host.names(Role::Variable, &declared), None);
            let ty = expression
                .compiled
                .as_ref()
                .map_or(Type::Dyn, |checked| as_variable(&checked.tree.ty));
            Arc::make_mut(&mut declared).fields.insert(name.to_owned(), ty);
            variables.push((name, expression));
        }
        let (for_test, for_message) =
            (host.names(Role::Test, &declared), host.names(Role::Message, &declared));
        let test =
            |entry: &Located<'a>| Expression::at(entry, "expression", &for_test, Some(&Type::Bool));
        let validations = source.items("validations").map(|entry| Validation {
            test: test(&entry),
            message: entry.node.text_at(&["message"]).unwrap_or_default(),
            message_expression: Some(Expression::at(
                &entry,
                "messageExpression",
                &for_message,
                Some(&Type::String),
            ))
            .filter(|expression| !expression.is_blank()),
        });
        Self {
            variables,
            conditions: source.items("matchCondition").map(|entry| test(&entry)).collect(),
            validations: validations.collect(),
        }
    }

    /// Without those that Gatekeeper adds.
    pub fn written_variables(&self) -> &[(&'a str, Expression<'a>)] {
        &self.variables[OWN_VARIABLES.len()..]
    }

    /// All but the variables.
    pub fn tests_and_messages(&self) -> impl Iterator<Item = &Expression<'a>> {
        let validations = self
            .validations
            .iter()
            .flat_map(|each| [&each.test].into_iter().chain(&each.message_expression));
        self.conditions.iter().chain(validations)
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expression<'a>> {
        self.written_variables().iter().map(|variable| &variable.1).chain(self.tests_and_messages())
    }
}

impl Host {
    fn names(self, role: Role, variables: &Arc<ObjectType>) -> Vec<(&'static str, Type)> {
        let mut names = vec![
            ("object", Type::Dyn),
            ("oldObject", Type::Dyn),
            ("request", REQUEST.clone()),
            ("namespaceObject", NAMESPACE.clone()),
            ("variables", Type::Object(variables.clone())),
        ];
        if self == Self::ApiServer || role == Role::Variable {
            names.push(("params", Type::Dyn));
        }
        if self == Self::ApiServer && role != Role::Message {
            names.push(("authorizer", Type::parse("authorizer")));
            names.push(("authorizer.requestResource", Type::parse("resourceCheck")));
        }
        names
    }
}

/// A variable keeps only scalars, lists and maps of its expression's type.
fn as_variable(ty: &Type) -> Type {
    match ty {
        Type::Of(container @ (Container::List | Container::Map), parameters) => {
            Type::Of(*container, parameters.iter().map(as_variable).collect())
        }
        Type::Of(..) | Type::Opaque(_) | Type::Object(_) => Type::Dyn,
        scalar => scalar.clone(),
    }
}

/// Each entry names the fields of one type.
fn object<const N: usize>(name: &str, fields: [(&'static str, Type); N]) -> Type {
    let each = fields
        .into_iter()
        .flat_map(|(names, ty)| names.split(' ').map(move |name| (name, ty.clone())));
    Type::object(&format!("kubernetes.{name}"), each)
}

static REQUEST: LazyLock<Type> = LazyLock::new(|| {
    let user = [
        ("username uid", Type::String),
        ("groups", Type::list(Type::String)),
        ("extra", Type::parse("map(string, list(string))")),
    ];
    let fields = [
        ("kind requestKind", object("GroupVersionKind", [("group version kind", Type::String)])),
        (
            "resource requestResource",
            object("GroupVersionResource", [("group version resource", Type::String)]),
        ),
        ("subResource requestSubResource name namespace operation", Type::String),
        ("userInfo", object("UserInfo", user)),
        ("dryRun", Type::Bool),
        ("options", Type::Dyn),
    ];
    object("AdmissionRequest", fields)
});

static NAMESPACE: LazyLock<Type> = LazyLock::new(|| {
    let metadata = [
        ("name generateName namespace UID resourceVersion", Type::String),
        ("labels annotations", Type::map(Type::String, Type::String)),
        ("creationTimestamp deletionTimestamp", Type::Timestamp),
        ("deletionGracePeriodSeconds generation", Type::Int),
        ("finalizers", Type::list(Type::String)),
    ];
    let condition =
        [("status type message reason", Type::String), ("lastTransitionTime", Type::Timestamp)];
    let status = [
        ("conditions", Type::list(object("NamespaceCondition", condition))),
        ("phase", Type::String),
    ];
    let fields = [
        ("metadata", object("NamespaceMetadata", metadata)),
        ("spec", object("NamespaceSpec", [("finalizers", Type::list(Type::String))])),
        ("status", object("NamespaceStatus", status)),
    ];
    object("Namespace", fields)
});
