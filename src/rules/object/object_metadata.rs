//! The API server's rules for names, labels and annotations.

use foldhash::HashMap;

use crate::applier::Delivery;
use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::gatekeeper::labels::{self, KEY_RULE, VALUE_RULE};
use crate::krm::ObjectIx;
use crate::rules::Context;
use crate::schema::placeholder::{fill, settled};
use crate::schema::shown;
use crate::yaml::{Node, Path};

const MOST_ANNOTATION_BYTES: usize = 256 << 10;
const REFUSED: &str = "the API server will refuse this object";

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    // Most objects have the same few annotations.
    let mut validity = HashMap::default();
    for (ix, object) in cx.graph.deployed() {
        // With a misspelt kind, an object gets no further than that.
        let is_served =
            |class: &Class| class.is_gatekeepers() && cx.graph.misspelt_template(ix).is_none();
        let Some(class) = cx.graph.class(ix).filter(is_served) else { continue };
        // A template's name has a rule of its own, and so has a long one.
        let name = fill(object.name).filter(|name| class != Class::Template && name.len() <= 63);
        if let Some(name) = name.filter(|name| !labels::is_object_name(name)) {
            let help = "use lower-case letters, digits, dashes and dots, with a letter or digit at each end";
            out.error(ix, format!("{REFUSED}: {name:?} is not a valid name"), help);
        }
        for (key, value) in
            object.node.dig(&["metadata", "labels"]).map(Node::entries).unwrap_or_default()
        {
            let key = key.text().unwrap_or_default();
            if fill(key).is_some_and(|key| !labels::is_key(&key)) {
                out.error(
                    place(ix, "labels", key),
                    format!("{REFUSED}: {key:?} is not a valid key"),
                    KEY_RULE,
                );
            } else if let Some(value) = settled(value).filter(|value| !labels::is_value(value)) {
                out.error(
                    place(ix, "labels", key),
                    format!("{REFUSED}: {value:?} is not a valid label value"),
                    VALUE_RULE,
                );
            }
        }
        let entries = object.annotations.map(Node::entries).unwrap_or_default();
        annotations(cx, ix, &entries, &mut validity, out);
    }
}

fn place(ix: ObjectIx, part: &'static str, key: &str) -> (ObjectIx, Path) {
    (ix, Path::of(&["metadata", part]).key(key.to_owned()))
}

fn annotations<'a>(
    cx: &Context<'_>,
    ix: ObjectIx,
    entries: &[(Node<'a>, Node<'a>)],
    validity: &mut HashMap<&'a str, bool>,
    out: &mut Findings,
) {
    let mut size = 0;
    for &(key, value) in entries {
        let key = key.text().unwrap_or_default();
        size += key.len() + value.text().map_or(0, str::len);
        let is_valid = |key: &str| labels::is_key(key) || labels::is_key(&key.to_lowercase());
        if !*validity.entry(key).or_insert_with(|| fill(key).is_none_or(|key| is_valid(&key))) {
            out.error(
                place(ix, "annotations", key),
                format!("{REFUSED}: {key:?} is not a valid key"),
                KEY_RULE,
            );
        } else if value.as_str().is_none()
            && !value.is_null()
            && !key.contains("config.kubernetes.io/")
        {
            let (place, help) = (place(ix, "annotations", key), "put it in quotes");
            let problem = format!("the annotation {key} is {}, not a string", shown(value));
            // kustomize quotes it on the way, and a controller may well run kustomize.
            let may_be_quoted = cx.graph.kustomizations.iter().next().is_some()
                || matches!(cx.config.applier().delivery, Delivery::Controller(_));
            match may_be_quoted {
                true => out.warning(
                    place,
                    format!("unless kustomize builds it, {REFUSED}: {problem}"),
                    help,
                ),
                false => out.error(place, format!("{REFUSED}: {problem}"), help),
            };
        }
    }
    if size > MOST_ANNOTATION_BYTES {
        let message = format!("{REFUSED}: its annotations are larger than 256 KiB");
        out.error((ix, Path::of(&["metadata", "annotations"])), message, "shorten them");
    }
}
