//! Gatekeeper takes a policy whose Provider does not exist, and then fails on all that it matches.

use crate::finding::{Findings, Lack};
use crate::gatekeeper::{Class, PROVIDER, provider};
use crate::rules::Context;
use crate::schema::placeholder::fill;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let providers = cx.graph.of_class(Class::Setting).filter(|(_, it)| it.group_kind == PROVIDER);
    let is_here =
        |name: &str| providers.clone().any(|(_, it)| fill(it.name).is_none_or(|it| it == name));
    for (ix, policy) in cx.graph.of_class(Class::Mutator).chain(cx.graph.of_class(Class::Template))
    {
        for (name, field) in provider::asked_by(policy).into_iter().filter(|it| !is_here(&it.0)) {
            let message = format!(
                "no Provider in this package is named {name:?}, so this policy gets an error for each object"
            );
            let help = "add the Provider, unless it is installed elsewhere";
            out.warning((ix, field), message, help).lack = Some(Lack::Provider(name));
        }
    }
}
