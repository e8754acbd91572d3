//! How a command's work tells of itself. Nothing in this layer prints.

use crate::finding::Finding;
use crate::krm::Package;

pub trait Listener {
    /// One line that is no part of the result.
    fn remark(&mut self, line: &str);
    fn findings(&mut self, findings: &[Finding], package: &Package<'_>);
    /// A change that is made, where no summary will name it.
    fn fix(&mut self, fix: &Finding, package: &Package<'_>);
}
