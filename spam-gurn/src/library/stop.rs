//! A scene's `stop_when`.

use spam_agents::Variable;
use spam_core::{AgentError, Formula, Node};

use super::play::condition_node;
use super::site::{Site, SubGraph};

/// Ends the run at the first instant at which a formula of actuators and `t` is true.
/// The name of an actuator of events is a condition too.
#[derive(Clone, Debug)]
pub(crate) struct StopWhen(String);

impl StopWhen {
    /// For a condition like `ball.h < 0`.
    pub(crate) fn new(condition: impl Into<String>) -> Self {
        Self(condition.into())
    }
}

impl SubGraph for StopWhen {
    fn expand(&self, site: &mut Site<'_>) -> Result<(), AgentError> {
        if Formula::of_actuators(&self.0).is_ok_and(|(_, actuators)| actuators == [self.0.trim().trim_matches('`')]) {
            site.stop_when(self.0.trim().trim_matches('`'));
            return Ok(());
        }
        let condition = condition_node(site, &self.0, "", &site.input())?;
        let flag = format!("{}.value", site.agent("stop", Variable::new(false)));
        site.node("write", Node::sink(condition, &flag));
        site.stop_when(&flag);
        Ok(())
    }
}
