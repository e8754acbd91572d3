//! Keeps credentials and the values of Secrets out of all output.
//!
//! They are learnt where they come in: where a file is parsed, where a kubeconfig is read, and where
//! the cluster or a tool answers. [`withheld`] takes them out of whatever is printed, so the code in
//! between need know nothing of them.

mod known;
mod learn;
mod lines;
mod places;
mod quotes;
mod values;

pub use known::{learn_names, withheld};
pub use learn::{
    learn_credential, learn_generator_files, learn_object, learn_setting, learn_text, learn_tree,
};
pub use lines::{is_generator_file, may_show_a_value, shown_lines};
pub use places::is_secret;
pub use quotes::{
    Message, hear_build_tool, hear_deploy_tool, hear_helm_values, without_policy_words,
    without_values,
};
