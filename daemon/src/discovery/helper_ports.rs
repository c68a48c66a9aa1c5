//! Recognises the debugger, control, management and metrics ports that a program opens beside its app.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use crate::host::{Environment, OPTION_VARIABLES};

/// Where the kernel's own choices start on Linux. On macOS they start higher.
pub const FIRST_EPHEMERAL_PORT: u16 = 32768;
/// Node opens its inspector here on SIGUSR1, with no flag.
const NODE_INSPECTOR_PORT: u16 = 9229;
/// Wrangler takes the first free one of these for its inspector.
const INSPECTOR_PORTS: RangeInclusive<u16> = NODE_INSPECTOR_PORT..=9239;
/// Vite takes the first free one of these. Its other listener, if any, is for hot reload.
const VITE_PORTS: RangeInclusive<u16> = 5173..=5199;
const TOMCAT_SHUTDOWN_PORT: u16 = 8005;
/// Defaults that no app uses: the RMI registry, Caddy's admin API, epmd, Bun's inspector, OpenTelemetry's
/// metrics, RabbitMQ's metrics and clustering, Vite's HMR, MySQL's X plugin and LiveReload.
const RESERVED_HELPER_PORTS: [u16; 10] = [1099, 2019, 4369, 6499, 9464, 15692, 25672, 24678, 33060, 35729];
/// Defaults of Delve, JDWP, debugpy, pprof, JMX, a second inspector, Envoy's, WildFly's and RabbitMQ's
/// management. Some apps use one, so they only lose to any other port.
const LIKELY_HELPER_PORTS: [u16; 9] = [2345, 5005, 5678, 6060, 9010, 9230, 9901, 9990, 15672];
/// Words in the name of a port's flag, property or variable.
const HELPER_WORDS: [&str; 12] = [
    "control",
    "debug",
    "hmr",
    "inspector",
    "jmx",
    "livereload",
    "management",
    "metrics",
    "monitor",
    "pprof",
    "prometheus",
    "shutdown",
];
const APP_PORT_FLAGS: [&str; 7] =
    ["-p", "--port", "--http-port", "--addr", "--address", "--server.port", "-dserver.port"];
/// Programs whose kernel-chosen ports are internal, by the last component of an argument.
const LAUNCHERS: [&str; 5] = ["wrangler", "wrangler.js", "workerd", "miniflare", "dotnet-watch.dll"];
const LAUNCHER_MARKERS: [&str; 4] =
    ["/wrangler-dist/", ".GradleDaemon", ".KotlinCompileDaemon", "com.sun.management.jmxremote"];

/// What one program's arguments and variables say about its ports.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct HelperPorts {
    debugger_ports: BTreeSet<u16>,
    helper_ports: BTreeSet<u16>,
    /// Given by flags such as `--port`. Port 0 stands for any kernel-chosen port.
    app_ports: BTreeSet<u16>,
    has_internal_ephemeral_ports: bool,
}

impl HelperPorts {
    pub fn parse(command: &[String], environment: &Environment) -> Self {
        let options = OPTION_VARIABLES.iter().filter_map(|name| environment.get(name));
        let words: Vec<_> =
            command.iter().map(String::as_str).chain(options.flat_map(str::split_whitespace)).collect();
        let mut ports = Self { has_internal_ephemeral_ports: is_launcher(&words), ..Self::default() };
        if words.iter().any(|word| word.contains("catalina")) {
            ports.helper_ports.insert(TOMCAT_SHUTDOWN_PORT);
        }
        if words.iter().any(|word| matches!(word.rsplit('/').next(), Some("vite" | "vite.js"))) {
            ports.app_ports.extend(VITE_PORTS);
        }
        let has_debug_server = words.iter().any(|word| word.contains("debugpy") || word.contains("dlv"));
        for (index, word) in words.iter().enumerate().filter(|(_, word)| word.starts_with('-')) {
            let next_word = words.get(index + 1).copied().unwrap_or_default();
            let (flag, value) = word.split_once('=').unwrap_or((word, next_word));
            let flag = flag.to_ascii_lowercase();
            if flag.contains("jdwp") {
                let address = value.split(',').find_map(|option| option.strip_prefix("address="));
                ports.debugger_ports.extend(address.and_then(parse_port));
            } else if flag.starts_with("--inspect") || flag == "--listen" && has_debug_server {
                ports.debugger_ports.extend(parse_port(value));
            } else if flag == "-p" || ["port", "addr", "address"].iter().any(|suffix| flag.ends_with(suffix))
            {
                let is_helper = has_helper_word(&flag) || flag.contains("admin");
                // `--db-port` and the like name a server to connect to, or a second one.
                if !is_helper && !APP_PORT_FLAGS.contains(&flag.as_str()) && !flag.ends_with("socket-addr") {
                    continue;
                }
                let target = if is_helper { &mut ports.helper_ports } else { &mut ports.app_ports };
                // workerd's internal sockets are given as `--socket-addr=NAME=HOST:0`.
                target.extend(parse_port(value).filter(|port| *port != 0 || flag.ends_with("port")));
            }
        }
        // Not ADMIN_PORT: in a shared `.env` it is usually the port of an app called admin.
        for (name, value) in &environment.variables {
            if name.ends_with("_PORT") && has_helper_word(&name.to_ascii_lowercase()) {
                ports.helper_ports.extend(parse_port(value));
            }
        }
        ports
    }

    /// A debugger runs any code that it is sent. Given port 0, it is the first socket that its process opens.
    pub fn is_debugger(&self, port: u16, is_first_socket: bool) -> bool {
        port == NODE_INSPECTOR_PORT
            || self.debugger_ports.contains(&port)
            || is_first_socket && self.debugger_ports.contains(&0)
    }

    /// Whether a flag such as `--port`, or the program's default, says that `port` is the app's.
    pub fn is_app_port(&self, port: u16) -> bool {
        self.app_ports.contains(&port)
    }

    /// Whether `port` is certain enough not to be the app's that only an explicit choice may serve it.
    pub fn is_helper(&self, port: u16) -> bool {
        if self.is_debugger(port, false) {
            return true;
        }
        if self.app_ports.contains(&port) {
            return false;
        }
        let is_internal =
            port >= FIRST_EPHEMERAL_PORT && !self.app_ports.contains(&0) || INSPECTOR_PORTS.contains(&port);
        RESERVED_HELPER_PORTS.contains(&port)
            || self.helper_ports.contains(&port)
            || self.has_internal_ephemeral_ports && is_internal
    }
}

/// Returns a sort key, lower for a port that is likelier to be the app's. Kernel-chosen ports rank alike.
pub fn rank_port(port: u16) -> (bool, u16) {
    (LIKELY_HELPER_PORTS.contains(&port), port.min(FIRST_EPHEMERAL_PORT))
}

fn is_launcher(words: &[&str]) -> bool {
    let has_word = |expected: &[&str]| {
        words.iter().any(|word| word.rsplit('/').next().is_some_and(|name| expected.contains(&name)))
    };
    let is_distributed_erlang = has_word(&["beam.smp"]) && has_word(&["-name", "-sname"]);
    is_distributed_erlang
        || has_word(&LAUNCHERS)
        || words.iter().any(|word| LAUNCHER_MARKERS.iter().any(|marker| word.contains(marker)))
}

fn has_helper_word(name: &str) -> bool {
    HELPER_WORDS.iter().any(|word| name.contains(word) && !name.contains("controller"))
}

/// Parses `PORT` or `HOST:PORT`.
fn parse_port(address: &str) -> Option<u16> {
    address.rsplit(':').next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(command: &str, variables: &[&str]) -> HelperPorts {
        let command: Vec<_> = command.split(' ').map(str::to_owned).collect();
        HelperPorts::parse(&command, &Environment::parse(variables.iter().map(|entry| entry.as_bytes())))
    }

    #[test]
    fn is_helper_follows_flags_variables_and_defaults() {
        for (command, variables, port, expected) in [
            ("java -Dcom.sun.management.jmxremote.port=7199 App", &[][..], 7199, true),
            ("java -Dcom.sun.management.jmxremote.port=7199 App", &[], 41000, true),
            ("java -Dcom.sun.management.jmxremote -Dserver.port=0 App", &[], 41000, false),
            ("java App", &["JAVA_TOOL_OPTIONS=-agentlib:jdwp=server=y,address=*:7000"], 7000, true),
            ("java -jar app.jar --management.server.port=8080 --server.port=8080", &[], 8080, false),
            ("server --metrics-addr 127.0.0.1:2112", &[], 2112, true),
            ("server", &["METRICS_PORT=2112"], 2112, true),
            ("server", &["ADMIN_PORT=3001"], 3001, false),
            ("node /shop/node_modules/wrangler/wrangler-dist/cli.js dev", &[], 41000, true),
            ("node /shop/node_modules/.bin/wrangler dev --port 41000", &[], 41000, false),
            ("workerd serve --socket-addr=entry=127.0.0.1:0", &[], 41000, true),
            ("workerd serve", &[], 9231, true),
            ("workerd serve", &[], 8787, false),
            ("python -m debugpy --listen 4000 app.py", &[], 4000, true),
            ("server --listen 4000", &[], 4000, false),
            ("python manage.py runserver 8005", &[], 8005, false),
            ("java org.apache.catalina.startup.Bootstrap", &[], 8005, true),
            ("node server.js", &[], 35729, true),
            ("node server.js", &[], 41000, false),
        ] {
            assert_eq!(parse(command, variables).is_helper(port), expected, "{command} {variables:?} {port}");
        }
    }
}
