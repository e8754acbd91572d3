//! Packages as the policy to judge by.

use crate::config::Config;
use crate::testing::Packages;
use crate::workspace::{Listener, Loaded, Member, Settings, commands};

/// `judge` is also given the configuration of the first.
pub fn with_policies<T>(
    members: Vec<Member>,
    settings: &Settings,
    listener: &mut dyn Listener,
    judge: impl FnOnce(&Packages<'_>, &Config) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let targets = commands::policies_to_judge(members, settings, listener)?;
    let loaded = commands::load_to_judge(&targets, settings)?;
    let packages = Packages::new(&Vec::from_iter(loaded.iter().map(Loaded::graph)));
    for id in &packages.repeated {
        listener
            .remark(&format!("warning: {id} is defined more than once, and only the last is used"));
    }
    let config = loaded.first().map_or_else(|| settings.alone(), |it| Ok(it.config.clone()))?;
    judge(&packages, &config)
}
