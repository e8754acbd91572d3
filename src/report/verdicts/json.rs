//! Verdicts for programs. The longest list is written as it comes, and the others are held.

use std::io::{self, Write};

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::report::diagnostic::ObjectRef;
use crate::report::explanation::{self, place};
use crate::report::json::{self, Lazy};
use crate::secrets::Message;
use crate::testing::{Fate, Judged, Judging, Totals};

#[derive(Serialize)]
struct Item<'a> {
    constraint: ObjectRef<&'a str>,
    object: ObjectRef<&'a str>,
    action: &'static str,
    message: Message,
    location: Location,
}

#[derive(Clone, Serialize)]
struct Location {
    file: String,
    line: usize,
}

pub fn json(judging: &mut Judging<'_, '_>, out: &mut dyn Write) -> io::Result<()> {
    let refused = judging.refused.iter().map(|(constraint, why)| {
        json!({"constraint": ObjectRef::new(constraint), "object": null, "reason": why.to_string()})
    });
    let mut unjudged: Vec<_> = refused.chain(judging.gaps.iter().map(json::gap)).collect();
    let (manifests, serializer) = (judging.manifests, &mut json::serializer(out, 2));
    let all = judging.by_ref().inspect(|judged| unjudged.extend(unjudged_of(judged)));

    let mut report = serializer.serialize_map(None)?;
    report.serialize_entry("cases", &json!([]))?;
    if manifests.explains() {
        let mut held = Vec::new();
        let explanations = all.map(|judged| {
            let explanation = explanation::json(&judged, manifests);
            held.extend(violations(judged));
            Ok(explanation)
        });
        report.serialize_entry("explanations", &Lazy::new(explanations))?;
        report.serialize_entry("violations", &held)?;
    } else {
        report.serialize_entry("violations", &Lazy::new(all.flat_map(violations).map(Ok)))?;
    }
    report.serialize_entry("unjudged", &unjudged)?;
    report.serialize_entry("summary", &counts(&judging.totals))?;
    Ok(SerializeMap::end(report)?)
}

fn location(judged: &Judged<'_>) -> Location {
    let (file, line) = place(judged.object, judged.source);
    Location { file, line }
}

fn violations(judged: Judged<'_>) -> impl Iterator<Item = Item<'_>> {
    let (object, location) = (ObjectRef::new(judged.object), location(&judged));
    judged.judgement.violations.into_iter().map(move |each| Item {
        constraint: ObjectRef::new(each.constraint),
        object,
        action: each.action.into(),
        message: each.message,
        location: location.clone(),
    })
}

fn unjudged_of(judged: &Judged<'_>) -> impl Iterator<Item = Value> {
    judged.judgement.unjudged.iter().map(|(policy, why)| {
        json!({
            "constraint": ObjectRef::new(policy),
            "object": ObjectRef::new(judged.object),
            "reason": why.to_string(),
            "location": location(judged),
        })
    })
}

fn counts(totals: &Totals<'_>) -> Value {
    let unexpanded = totals.unexpanded.values().map(|(constraint, first, count)| {
        json!({"constraint": ObjectRef::new(constraint), "object": ObjectRef::new(first), "count": count})
    });
    json!({
        "objects": totals.objects,
        "constraints": totals.constraints(),
        "matched": totals.matched,
        "denied": totals.count(Fate::Denied),
        "warned": totals.count(Fate::Warned),
        "dryrun": totals.count(Fate::Dryrun),
        "passed": totals.count(Fate::Passed),
        "exempt": totals.count(Fate::Exempt),
        "unmatched": totals.count(Fate::Unmatched),
        "unjudged": totals.count(Fate::Unjudged),
        "matchedNothing": totals.idle().map(ObjectRef::new).collect::<Vec<_>>(),
        "unexpanded": unexpanded.collect::<Value>(),
    })
}
