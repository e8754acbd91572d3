//! Tells the user what to run next.

use super::Context;
use crate::finding::Findings;
use crate::graph::recipe::Recipe;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    if cx.graph.deployed().next().is_none() {
        return;
    }
    let Recipe { commands, by_hand } = Recipe::new(&cx.graph, &cx.layout, cx.root);
    let mut message = format!("deploy with `{}`", commands.join(" && "));
    if !by_hand.is_empty() {
        message += &format!(", or by hand with `{}`", by_hand.join(" && "));
    }
    out.note(message, "`gatefold plan` shows what waits for what");
}
