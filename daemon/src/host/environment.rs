//! The variables that are read from a process or a container.

use std::collections::BTreeMap;

use portzero_proto::tag;

/// Variables that add arguments to a runtime's command line.
pub const OPTION_VARIABLES: [&str; 3] = ["NODE_OPTIONS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"];
/// Set in a worker of Node's cluster module, whose primary process holds the listening sockets.
pub const CLUSTER_WORKER_VARIABLE: &str = "NODE_UNIQUE_ID";
/// The directory and the script of a pm2 worker, which it adopts only some time after it has started.
pub const PM2_APP_VARIABLES: [&str; 2] = ["pm_cwd", "pm_exec_path"];

/// The few variables that concern us. The rest may be secret, and is never kept.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Environment {
    pub variables: BTreeMap<String, String>,
    /// The process wrote its title over its environment, so a tag may have been lost.
    pub is_erased: bool,
}

impl Environment {
    pub fn parse<'a>(entries: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut environment = Self { variables: BTreeMap::new(), is_erased: true };
        let mut pm2_variables = None;
        for (index, entry) in entries.enumerate() {
            let entry = String::from_utf8_lossy(entry);
            let Some((key, value)) = entry.split_once('=') else { continue };
            // A title is written from the front, so the first entry is the first to go.
            environment.is_erased &= index > 0 || key.is_empty() || key.contains(' ');
            if is_relevant_variable(key) {
                environment.variables.insert(key.into(), value.into());
            } else if key == "pm2_env" {
                pm2_variables = serde_json::from_str(value).ok();
            }
        }
        if let Some(variables) = pm2_variables {
            environment.apply_pm2_variables(&variables);
        }
        environment
    }

    /// A pm2 cluster worker inherits the environment of pm2's daemon, and gets its own app's as JSON.
    fn apply_pm2_variables(&mut self, variables: &serde_json::Map<String, serde_json::Value>) {
        self.variables.retain(|key, _| key == CLUSTER_WORKER_VARIABLE);
        for (key, value) in variables
            .iter()
            .filter(|(key, _)| is_relevant_variable(key) || PM2_APP_VARIABLES.contains(&key.as_str()))
        {
            self.variables
                .insert(key.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        }
    }

    /// A variable without the quotes and spaces around it. An empty one counts as unset.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.variables.get(key).map(|value| tag::unwrapped(value)).filter(|value| !value.is_empty())
    }
}

fn is_relevant_variable(key: &str) -> bool {
    [tag::TUNNEL, tag::HEALTH_PATH, tag::RUN, "PORT", "PWD", CLUSTER_WORKER_VARIABLE].contains(&key)
        || key.ends_with("_PORT")
        || OPTION_VARIABLES.contains(&key)
        || tag::CI_VARIABLES.contains(&key)
}
