//! The order of sending: policy before what it governs, and each object after what it needs.

use std::collections::BTreeMap;

use super::Plan;
use crate::config::{Stage, marks};
use crate::gatekeeper::{self, Class};
use crate::krm::ObjectIx;
use crate::krm::builtin::Resource;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Phase {
    #[strum(to_string = "what Gatekeeper needs")]
    Setup,
    #[strum(to_string = "templates")]
    Templates,
    #[strum(to_string = "constraints and mutators")]
    Policy,
    #[strum(to_string = "the rest")]
    Workloads,
}

/// The order inside a phase, as far as no edge says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Container,
    Ordinary,
    /// Admission looks up what these name, such as a ServiceAccount or a Role.
    Referrer,
    /// One that fails closed must not be registered before its pods exist: if the deploy stopped in
    /// between, it would block the next one.
    Webhook,
}

/// Objects that can be sent at the same time.
pub struct Wave {
    pub phase: Phase,
    pub objects: Vec<ObjectIx>,
}

impl Plan<'_> {
    /// Every sent object, once.
    pub fn waves(&self) -> Vec<Wave> {
        let mut is_sent = vec![false; self.graph.package.len()];
        self.sent.iter().for_each(|ix| is_sent[ix.index()] = true);
        // Gatekeeper makes the real CRD, so nothing waits for a stand-in.
        let needs = |ix| {
            self.graph
                .all_needs(ix)
                .filter(|need| is_sent[need.index()] && !self.is_stand_in(*need))
        };
        let mut order = self.graph.in_order();
        order.retain(|ix| is_sent[ix.index()]);
        order.extend(self.sent.iter().filter(|&&ix| self.graph.class(ix).is_none()));
        let mut places: Vec<_> = (self.graph.package.objects())
            .map(|(ix, _)| (self.phase(ix), self.rank(ix), 0_usize))
            .collect();
        for &ix in order.iter().rev() {
            if places[ix.index()].0 < Phase::Workloads {
                for need in needs(ix) {
                    let (phase, ..) = &mut places[need.index()];
                    if *phase == Phase::Workloads {
                        *phase = Phase::Setup;
                    }
                }
            }
        }
        let mut waves = BTreeMap::<_, Vec<_>>::new();
        for ix in order {
            let after = needs(ix).map(|need| places[need.index()]);
            let after = after.map(|(phase, rank, depth)| (phase, rank, depth + 1));
            places[ix.index()] = after.fold(places[ix.index()], Ord::max);
            waves.entry(places[ix.index()]).or_default().push(ix);
        }
        waves.into_iter().map(|((phase, ..), objects)| Wave { phase, objects }).collect()
    }

    fn phase(&self, ix: ObjectIx) -> Phase {
        let object = &self.graph.package[ix];
        let defines_gatekeepers_kind = || {
            Resource::defined_by(object)
                .is_some_and(|defined| defined.group_kind.group.ends_with(".gatekeeper.sh"))
        };
        match self.graph.class(ix) {
            None => Phase::Workloads,
            Some(Class::Template) => Phase::Templates,
            Some(Class::Constraint | Class::Mutator | Class::Expansion) => Phase::Policy,
            Some(_) if self.is_stand_in(ix) => Phase::Workloads,
            Some(Class::Setting | Class::Install) => Phase::Setup,
            Some(_)
                if gatekeeper::has_install_label(object)
                    || defines_gatekeepers_kind()
                    || marks::stage(object) == Some(Stage::Pre) =>
            {
                Phase::Setup
            }
            Some(_) => Phase::Workloads,
        }
    }

    fn rank(&self, ix: ObjectIx) -> Rank {
        match (self.graph.class(ix), self.graph.package[ix].kind()) {
            (Some(Class::Crd | Class::Namespace), _) => Rank::Container,
            (Some(class), _) if class.is_gatekeepers() => Rank::Ordinary,
            (_, "Pod" | "RoleBinding" | "ClusterRoleBinding") => Rank::Referrer,
            (_, kind) if kind.ends_with("WebhookConfiguration") => Rank::Webhook,
            _ => Rank::Ordinary,
        }
    }
}
