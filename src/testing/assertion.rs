//! What a case expects of its violations.

use crate::finding::counted;
use crate::schema::Pattern;
use crate::secrets::Message;
use crate::yaml::{Node, Scalar};

/// Says how `messages` fall short of `assertion`.
pub fn check(assertion: Node<'_>, messages: &[Message]) -> Result<(), String> {
    let given = |key| assertion.get(key).filter(|value| !value.is_null());
    let wanted = match given("violations").map(|count| (count.text(), count.scalar())) {
        None | Some((Some("yes"), _)) => None,
        Some((Some("no"), _)) => Some(0),
        Some((_, Some(Scalar::Int(count @ 0..)))) => usize::try_from(count).ok(),
        _ => return Err("violations must be yes, no or a count".into()),
    };
    let pattern = given("message").map(|message| Pattern::new(message.text().unwrap_or_default()));
    let (found, which) = match &pattern {
        None => (messages.len(), String::new()),
        Some(pattern) => {
            let regex = pattern.regex().ok_or_else(|| {
                let fault = pattern.fault().unwrap_or_else(|| "it is too large".into());
                format!("message is not a regular expression of Go: {fault}")
            })?;
            let found =
                messages.iter().filter(|message| regex.is_match(message.unwithheld())).count();
            (found, format!(" matching {:?}", pattern.text))
        }
    };
    let expected = match wanted {
        None if found == 0 => "a violation".to_owned(),
        Some(0) if found > 0 => "no violation".to_owned(),
        Some(count) if count != found => counted(count, "violation"),
        _ => return Ok(()),
    };
    Err(format!("expected {expected}{which}, found {found}"))
}
