//! Why no request comes before a policy, and what to do about it.

use std::fmt;

use crate::finding::listing;
use crate::gatekeeper::exemptions::Process;

/// `process` is the webhook that the policy needs: [`Process::Webhook`] or
/// [`Process::MutationWebhook`]. A namespace may be a glob, and is `*` for all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unreached {
    pub process: Process,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    NoWebhook,
    Rules { kinds: Vec<String> },
    NamespaceSelector { namespaces: Vec<String> },
    ObjectSelector,
    Config { namespaces: Vec<String> },
}

impl fmt::Display for Unreached {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (webhook, configuration) = match self.process {
            Process::MutationWebhook => ("mutating webhook", "MutatingWebhookConfiguration"),
            _ => ("validating webhook", "ValidatingWebhookConfiguration"),
        };
        let places = |namespaces: &[String]| match namespaces {
            _ if namespaces.iter().any(|name| name == "*") => {
                "every namespace that it matches".to_owned()
            }
            [name] => format!("the namespace {name}"),
            names => format!("the namespaces {}", listing(names, "and")),
        };
        match &self.cause {
            Cause::NoWebhook => write!(
                out,
                "Gatekeeper has no {webhook}, so no request is sent to it; apply the {configuration} of Gatekeeper's install"
            ),
            Cause::Rules { kinds } => write!(
                out,
                "the rules of Gatekeeper's {webhook} never send it {}; add what it matches to the rules in the {configuration}",
                listing(kinds, "or")
            ),
            Cause::NamespaceSelector { namespaces } => write!(
                out,
                "the namespaceSelector of Gatekeeper's {webhook} leaves out {}, and nothing else that it matches is sent; change that selector, or the Namespace's labels",
                places(namespaces)
            ),
            Cause::ObjectSelector => write!(
                out,
                "the objectSelector of Gatekeeper's {webhook} leaves out all that its labelSelector matches; change either selector"
            ),
            Cause::Config { namespaces } => write!(
                out,
                "Gatekeeper's Config excludes {} from the process {}, and nothing else that it matches is sent; take that out of the Config's excludedNamespaces",
                places(namespaces),
                self.process
            ),
        }
    }
}

/// A namespace, or a glob, in which a policy would act if Gatekeeper were not told to skip it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exempted {
    pub namespace: String,
    pub by: Exempter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Exempter {
    #[strum(to_string = "the namespaceSelector of Gatekeeper's webhook")]
    Webhook,
    #[strum(to_string = "Gatekeeper's Config")]
    Config,
}
