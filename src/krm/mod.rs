//! The Kubernetes Resource Model: objects, their identities and files, and how changes to them
//! are written back. Knows nothing of Gatekeeper.

pub mod annotations;
pub mod argocd;
pub mod builtin;
mod change;
pub mod complete;
pub mod config_sync;
pub mod depends_on;
mod explode;
pub mod flux;
pub mod helm;
mod identity;
pub mod kptfile;
pub mod kustomization;
mod list;
mod object;
mod origin;
pub mod ownership;
mod package;
mod path;
pub mod quantity;
mod quantity_fields;
mod source;
mod type_keys;
pub mod write;

pub use change::Change;
pub use explode::explode;
pub use identity::{GroupKind, ObjectId};
pub use list::list_items;
pub use object::{Object, ObjectIx};
pub use origin::{Origin, Provenance, Spot};
pub use package::Package;
pub use path::{FileNames, RelPath};
pub use quantity_fields::{QuantityField, quantity_fields};
pub use source::{Form, Input, InputError, Replaced, Source, Unbuilt, Visibility};
pub use type_keys::TypeFault;
