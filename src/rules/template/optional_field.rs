//! CEL fails on a field that an object leaves out, and Gatekeeper then denies that object.

use foldhash::HashSet;

use super::absent_field::meant_for;
use crate::engine::{Manner, Root};
use crate::finding::Findings;
use crate::policy::kinds::spelt;
use crate::rules::Context;
use crate::rules::wording::at_spot;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (&ix, code) in &cx.code().templates {
        let Some(reads) = code.cel.as_ref().and_then(|it| it.reads.as_ref()) else { continue };
        let users = cx.users_of(ix);
        let mut matched = cx.kinds.matched_by(&cx.graph, users);
        matched.retain(Option::is_some);
        // A test anywhere in the template is taken to guard every read.
        let tests = reads.under(Root::Object).filter(|it| it.manner == Manner::Test);
        let mut settled: HashSet<_> = tests.map(|it| &it.steps[..]).collect();
        let mut reported: Vec<&[_]> = Vec::new();
        for read in reads.under(Root::Object) {
            if !settled.insert(&read.steps) || reported.iter().any(|it| read.steps.starts_with(it))
            {
                continue;
            }
            let kinds = meant_for(cx, read, &matched).unwrap_or_default();
            let Some(kind) = kinds.iter().find(|it| it.may_lack(&read.steps)) else { continue };
            reported.push(&read.steps);
            let field = spelt(&read.steps);
            let message = format!(
                "a {} need not have {field}, and for one without it this fails with \"no such key\"",
                kind.name.kind
            );
            let help = "test for it first, with has() or for a map's key with `in`; or read it with .? and orValue()";
            at_spot(out.warning((ix, read.at.field.clone()), message, help), &read.at).related =
                users.first().copied();
        }
    }
}
