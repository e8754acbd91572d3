//! A constraint with its template's code and its parameters, ready to be evaluated.

use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use super::patience::{LostTime, within_patience};
use super::program::{Code, Lookups, TemplateProgram};
use super::review::Review;
use super::route::{Actions, Route};
use super::surroundings::Surroundings;
use super::validity::refusal;
use super::venue::Venue;
use crate::engine::cel::evaluate::Params;
use crate::engine::contain::contained;
use crate::engine::obstacle::Obstacle;
use crate::engine::rego::evaluate::{Answer, Data, Documents, Query};
use crate::gatekeeper::action::{self, Action};
use crate::gatekeeper::{Criteria, Gvk, Template};
use crate::krm::Object;
use crate::schema::{placeholder, stored};
use crate::yaml::{Node, Scalar};

pub struct Constraint<'a> {
    pub object: &'a Object<'a>,
    pub criteria: Criteria<'a>,
    /// `None` if it does nothing at the venue.
    pub action: Option<Action>,
    pub program: Option<Arc<TemplateProgram<'a>>>,
    /// Whether it is from a file, where the rest of the policy is live.
    pub is_laid_over: bool,
    pub(super) actions: Actions,
    match_has_placeholder: bool,
    venue: Venue,
    parameters: OnceLock<Result<Parameters, Obstacle>>,
    lost: LostTime,
}

struct Parameters {
    for_rego: Data,
    /// The whole constraint.
    for_cel: Params,
}

impl Parameters {
    /// Gives `ask` what Rego gets to see. Of the inventory, that is the kinds that it looks at.
    fn query<T>(
        &self,
        review: &Review,
        (surroundings, is_synced): (&Surroundings<'_>, &dyn Fn(Gvk<'_>) -> bool),
        lookups: &Lookups,
        ask: impl FnOnce(Query<'_>) -> T,
    ) -> T {
        let parts = || surroundings.documents(|gvk| lookups.includes(gvk.kind) && is_synced(gvk));
        let documents = Documents { number: surroundings.number, parts: &parts };
        ask(Query {
            input: Data::input(self.for_rego.clone(), review.for_rego()),
            inventory: (*lookups != Lookups::NONE).then_some(documents),
            has: &|feature| review.assumption.has(feature),
        })
    }
}

impl<'a> Constraint<'a> {
    pub fn new(
        object: &'a Object<'a>,
        program: Option<Arc<TemplateProgram<'a>>>,
        venue: Venue,
    ) -> Self {
        let has_cel = program.as_ref().is_none_or(|program| program.has_cel());
        Self {
            object,
            criteria: Criteria::of(object.node),
            action: action::strongest(object.node, &venue.points(has_cel)),
            actions: Actions::of(object, program.as_deref(), venue),
            match_has_placeholder: object
                .node
                .dig(&["spec", "match"])
                .is_some_and(placeholder::is_in),
            program,
            is_laid_over: false,
            venue,
            parameters: OnceLock::new(),
            lost: LostTime::default(),
        }
    }

    pub fn lookups(&self) -> Lookups {
        self.program.as_ref().map_or(Lookups::NONE, |program| program.lookups())
    }

    /// Whether a verdict can depend on other objects, or on who asks.
    pub fn depends_on_cluster(&self) -> bool {
        self.reads_user() || self.lookups() != Lookups::NONE
    }

    pub fn reads_user(&self) -> bool {
        self.program.as_ref().is_some_and(|program| program.reads_user())
    }

    /// Why Gatekeeper would not take it, or its template.
    pub fn refusal(&self) -> Option<Obstacle> {
        let program = self.program.as_ref()?;
        let obstacle = program.obstacle().or_else(|| self.parameters(program).err());
        obstacle.filter(|obstacle| matches!(obstacle, Obstacle::Unusable(_)))
    }

    fn parameters(&self, program: &TemplateProgram<'a>) -> Result<&Parameters, Obstacle> {
        let parameters = self.parameters.get_or_init(|| self.read_parameters(program.template));
        parameters.as_ref().map_err(Obstacle::clone)
    }

    fn has_placeholders(&self) -> bool {
        self.is_laid_over || self.venue.has_placeholders()
    }

    /// What it does about a violation in this review. `None` if it has no part in it.
    pub(super) fn action_in(&self, review: &Review) -> Option<Action> {
        match review.route {
            Route::Direct => self.action,
            Route::Webhook => self.actions.at_webhook,
            Route::ApiServer { is_reviewed, is_in_scope } => {
                let (subject, assumption) = (review.subjects().next()?, &review.assumption);
                self.actions.at_api_server(
                    &self.criteria,
                    subject,
                    [is_reviewed, is_in_scope],
                    assumption,
                )
            }
        }
    }

    /// Whether what it selects is yet to be filled in.
    pub(super) fn has_open_match(&self) -> bool {
        self.has_placeholders() && self.match_has_placeholder
    }

    /// Of the inventory, it sees the kinds that are synced.
    pub(super) fn evaluate(
        &self,
        review: &Review,
        surroundings: &Surroundings<'_>,
        is_synced: &dyn Fn(Gvk<'_>) -> bool,
    ) -> Result<Answer, Obstacle> {
        let missing = || Obstacle::Unusable(format!("no template defines {}", self.object.kind()));
        let program = self.program.as_ref().ok_or_else(missing)?;
        let (compiled, parameters) = (program.compiled()?, self.parameters(program)?);
        if let Some(lacking) = compiled.needs.iter().find(|it| !review.assumption.has(**it)) {
            return Err(Obstacle::Unusable(format!("its Rego does not compile: {lacking}")));
        }
        if self.actions.reads_namespace && matches!(compiled.code, Code::Rego(_)) {
            review.check_namespace()?;
        }
        within_patience(&program.lost, &self.lost, |time| {
            contained(|| match &compiled.code {
                Code::Cel(code) => {
                    code.run(review.for_cel(), &parameters.for_cel, time).map(Answer::Violations)
                }
                Code::Rego(code) => {
                    let (around, lookups) = ((surroundings, is_synced), &compiled.lookups);
                    parameters.query(review, around, lookups, |query| code.run(query, time))
                }
            })?
        })
    }

    /// The first lines that its Rego prints, where [`evaluate`](Self::evaluate) has an answer.
    pub(super) fn printed(
        &self,
        review: &Review,
        surroundings: &Surroundings<'_>,
        is_synced: &dyn Fn(Gvk<'_>) -> bool,
    ) -> Option<Vec<String>> {
        let program = self.program.as_ref()?;
        let (compiled, parameters) = (program.compiled().ok()?, self.parameters(program).ok()?);
        let Code::Rego(code) = &compiled.code else { return None };
        let (around, lookups) = ((surroundings, is_synced), &compiled.lookups);
        let lines = contained(|| parameters.query(review, around, lookups, |it| code.printed(it)));
        lines.ok().filter(|lines| !lines.is_empty())
    }

    fn read_parameters(&self, template: &Object<'a>) -> Result<Parameters, Obstacle> {
        // What is live has been taken.
        if (self.is_laid_over || !self.venue.has_live_policy())
            && let Some(refusal) = refusal(self.object, template)
        {
            return Err(Obstacle::Unusable(refusal.reason));
        }
        let schema = Template(template).parameters();
        let given = self.object.node.dig(&["spec", "parameters"]).filter(|node| !node.is_null());
        let given = given.or_else(|| schema.as_ref()?.default);
        let mut values = given.map(|given| stored(given, schema.as_ref()));
        if let Some((given, values)) =
            given.zip(values.as_mut()).filter(|_| self.has_placeholders())
        {
            let open =
                || Obstacle::Unsupported("a parameter is a placeholder with no default".into());
            fill(given, values).ok_or_else(open)?;
        }
        let for_rego = Data::new(values.as_ref().unwrap_or(&json!({})));
        let mut whole = stored(self.object.node, None);
        if !whole["spec"].is_object() {
            whole["spec"] = json!({});
        }
        if let Some(values) = values {
            whole["spec"]["parameters"] = values;
        }
        Ok(Parameters { for_rego, for_cel: Params::new(&whole) })
    }
}

/// Puts each placeholder's default into `value`, which was read from `written`.
fn fill(written: Node<'_>, value: &mut Value) -> Option<()> {
    match value {
        Value::String(text) if placeholder::is_in(written) => {
            *value = Scalar::from_plain(&placeholder::fill(text)?).to_json();
        }
        Value::Array(items) => {
            written.items().zip(items).try_for_each(|(item, value)| fill(item, value))?;
        }
        Value::Object(fields) => fields.iter_mut().try_for_each(|(key, value)| {
            written.get(key).map_or(Some(()), |field| fill(field, value))
        })?,
        _ => {}
    }
    Some(())
}
