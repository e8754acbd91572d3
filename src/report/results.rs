//! Findings as the `results` of a ResourceList.

use serde_json::{Value, json};

use super::diagnostic::ObjectRef;
use super::printable;
use crate::finding::{Finding, Place, Severity};
use crate::krm::Package;
use crate::yaml::{self, Fragment, Style};

pub fn results(findings: &[Finding], package: &Package<'_>, style: Style) -> Fragment {
    // Written one at a time: as values, thousands of results would outweigh the input.
    let mut text = String::new();
    for finding in findings {
        yaml::write_item(&mut text, &result(finding, package).into(), 0, style);
    }
    if text.is_empty() { json!([]).into() } else { Fragment::Text(text) }
}

fn result(finding: &Finding, package: &Package<'_>) -> Value {
    // kpt prints no tags, so what the reader must act on also goes into the message.
    let message = match finding.severity {
        Severity::Info => finding.message.clone(),
        _ => format!("{}; {} [{}]", finding.message, finding.help, finding.rule),
    };
    let mut result = json!({"message": printable(&message), "severity": finding.severity});
    let file = match &finding.place {
        Place::Package => None,
        Place::File(file) => Some(file),
        Place::Field(ix, field) => {
            result["resourceRef"] = json!(ObjectRef::new(&package[*ix]));
            if !field.is_empty() {
                result["field"] = json!({"path": printable(&field.to_string())});
            }
            package[*ix].file.as_ref()
        }
    };
    if let Some(file) = file {
        result["file"] = json!({"path": file});
    }
    result["tags"] = json!({"rule": <&str>::from(finding.rule)});
    result
}
