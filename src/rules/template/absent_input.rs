//! Code that reads what Gatekeeper never provides finds it undefined, and silently does nothing.

use foldhash::HashSet;

use super::{absent_field, absent_inventory};
use crate::engine::{Read, Reads, Root, Step};
use crate::finding::Findings;
use crate::gatekeeper::Template;
use crate::gatekeeper::versions::{Feature, SET_THE_KEY};
use crate::krm::ObjectIx;
use crate::near_miss::NearMisses;
use crate::rules::Context;
use crate::rules::wording::at_spot;
use crate::schema::{Schema, Type};

const REVIEW: [&str; 17] = [
    "_unstable",
    "dryRun",
    "kind",
    "name",
    "namespace",
    "namespaceObject",
    "object",
    "oldObject",
    "operation",
    "options",
    "requestKind",
    "requestResource",
    "requestSubResource",
    "resource",
    "subResource",
    "uid",
    "userInfo",
];

/// What is read, why it is never there, and what to do.
type Absence = (String, &'static str, String);

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (&ix, code) in &cx.code().templates {
        let Some(reads) = code.reads() else { continue };
        let schema = Template(&cx.package[ix]).parameters();
        let reads_review =
            reads.all.iter().any(|read| matches!(read.root, Root::Review | Root::Object));
        let mut reported = HashSet::default();
        for read in &reads.all {
            let absence = match read.root {
                Root::Parameters if !read.is_in_lib => parameter(read, schema.as_ref()),
                Root::Input | Root::Review if !(read.is_in_lib && reads_review) => {
                    input(read, reads)
                }
                _ => None,
            };
            let Some((name, why, help)) = absence else { continue };
            if reported.insert(name.clone()) {
                let message = format!("{name} is never set: {why}");
                at_spot(out.warning((ix, read.at.field.clone()), message, help), &read.at);
            }
        }
        namespace_object(cx, ix, reads, out);
        absent_field::check(cx, ix, reads, out);
        for read in reads.under(Root::Inventory) {
            let fault = absent_inventory::fault_of(read).filter(|it| reported.insert(it.0.clone()));
            if let Some((why, help)) = fault {
                let message = format!("this is never in data.inventory: {why}");
                at_spot(out.warning((ix, read.at.field.clone()), message, help), &read.at);
            }
        }
    }
}

fn namespace_object(cx: &Context<'_>, template: ObjectIx, reads: &Reads, out: &mut Findings) {
    let is_it = |read: &&Read| read.steps.first().and_then(Step::key) == Some("namespaceObject");
    let Some(read) = reads.under(Root::Review).find(is_it) else { return };
    let feature = Feature::NamespaceObject;
    let help = "sync Namespaces and read data.inventory, or upgrade Gatekeeper";
    let (how, help) = match cx.install().versions.has(feature) {
        Some(true) => return,
        Some(false) => ("is never set", help.to_owned()),
        None => ("may never be set", format!("{SET_THE_KEY}; if it is an earlier one, {help}")),
    };
    let message = format!("the request's namespaceObject {how}: {feature}");
    at_spot(out.warning((template, read.at.field.clone()), message, help), &read.at);
}

fn input(read: &Read, reads: &Reads) -> Option<Absence> {
    let name = read.steps.first()?.key().filter(|_| !reads.is_portable)?;
    let nearest =
        |known: &[&'static str]| NearMisses::new(known.iter().copied()).closest(name, |_| true);
    if read.root == Root::Review {
        if REVIEW.contains(&name) {
            return None;
        }
        let help = match nearest(&REVIEW) {
            Some(meant) => format!("write {meant}"),
            None => {
                "the object under review, with its metadata and spec, is the request's `object`"
                    .into()
            }
        };
        return Some((
            format!("the request's {name}"),
            "an admission request has no such field",
            help,
        ));
    }
    let help = match (name, nearest(&["parameters", "review"])) {
        (_, Some(meant)) => format!("write input.{meant}"),
        ("request", _) => "write input.review".into(),
        ("constraint", _) => "the constraint's parameters are input.parameters".into(),
        _ => "the object under review is input.review.object".into(),
    };
    Some((format!("input.{name}"), "Gatekeeper's input has only review and parameters", help))
}

fn parameter(read: &Read, schema: Option<&Schema<'_>>) -> Option<Absence> {
    const WHY: &str = "the template's schema does not have it";
    let mut help = "add it to the template's openAPIV3Schema".to_owned();
    let mut keys = vec!["parameters"];
    let mut schema = schema;
    for step in &read.steps {
        keys.push(step.key().unwrap_or("*"));
        schema = match (schema, step.key()) {
            (Some(list), None) if list.is_of(Type::Array) && !list.is_open() => {
                Some(list.items.as_deref()?)
            }
            (Some(object), Some(key)) if object.field(key).is_some() => object.field(key),
            (Some(object), Some(key)) if object.is_of(Type::Object) && !object.is_open() => {
                help = object.nearest_property(key).map_or(help, |meant| format!("write {meant}"));
                return Some((keys.join("."), WHY, help));
            }
            (None, Some(_)) => return Some((keys.join("."), WHY, help)),
            _ => return None,
        };
    }
    None
}
