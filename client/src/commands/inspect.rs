//! `inspect`: the observed state, for people.

use std::fmt::{self, Display, Formatter};
use std::io::IsTerminal;
use std::time::Duration;

use portzero_proto::ipc::{self, Filter};
use portzero_proto::view::{Edge, Kind, Overview, Route, Service, State, Tunnel, Via};

use super::Outcome;
use crate::daemon::{Daemon, is_down};
use crate::output::{self, BOLD, CYAN, DIM, GREEN, Output, RED, Text, YELLOW};

const REFRESH_EVERY: Duration = Duration::from_millis(500);
const WIDEST_ALIGNED_PATH: usize = 48;

#[derive(clap::Args)]
pub struct Args {
    /// Only this checkout
    #[arg(long)]
    here: bool,
    /// Also stopped names, each dev-server asset, and what a name's earlier checkouts did
    #[arg(long)]
    all: bool,
    /// Redraw whenever something changes
    #[arg(long)]
    watch: bool,
}

impl Args {
    pub fn run(self, output: Output) -> Outcome {
        let daemon = Daemon::here()?;
        let ask = || {
            daemon.ask(ipc::Overview(Filter {
                here: self.here,
                all: self.all,
                is_polling: self.watch,
                ..Filter::default()
            }))
        };
        if !self.watch {
            let answer = ask();
            if answer.as_ref().is_err_and(is_down) {
                output.report(&Overview::default(), |overview| Inspection(overview).to_string())?;
            }
            return output.report(&answer?, |overview| Inspection(overview).to_string());
        }
        let mut shown = String::new();
        loop {
            let overview = ask()
                .or_else(|failure| if is_down(&failure) { Ok(Overview::default()) } else { Err(failure) })?;
            let text = if output.json {
                serde_json::to_string(&overview)?
            } else {
                Inspection(&overview).to_string()
            };
            if text != shown {
                if std::io::stdout().is_terminal() && !output.json {
                    print!("\x1b[H\x1b[2J");
                }
                if output.json { output::print_json(&text) } else { output::print(&text) }?;
                shown = text;
            }
            std::thread::sleep(REFRESH_EVERY);
        }
    }
}

pub struct Inspection<'a>(pub &'a Overview);

impl Display for Inspection<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let overview = self.0;
        writeln!(f, "{BOLD}portzero inspect{BOLD:#} — observed runtime truth")?;
        if !overview.daemon_running {
            return write!(f, "Daemon: {RED}not running{RED:#}");
        }
        writeln!(f, "Daemon: {GREEN}running{GREEN:#}")?;

        let hint = "Set PZ_TUNNEL on a process or container that listens: PZ_TUNNEL=web npm run dev";
        heading(f, "TUNNELS", overview.services.is_empty(), hint)?;
        overview.services.iter().try_for_each(|service| self.write_service(f, service))?;
        self.write_stopped_names(f)?;

        let hint = "Have one tagged service call another, at the address from `portzero url NAME`.";
        heading(f, "OBSERVED EDGES (who-talks-to-whom)", overview.observed_edges.is_empty(), hint)?;
        overview.observed_edges.iter().try_for_each(|edge| write_edge(f, edge))?;

        let hint = "Send a request to a tunnel's URL, or run your tests against it.";
        heading(f, "EXERCISED ROUTES (smoke-test inventory)", overview.exercised_routes.is_empty(), hint)?;
        for routes in
            overview.exercised_routes.chunk_by(|a, b| (&a.domain, &a.checkout) == (&b.domain, &b.checkout))
        {
            self.write_routes(f, routes)?;
        }

        if !overview.problems.is_empty() {
            heading(f, "PROBLEMS", false, "")?;
            overview.problems.iter().try_for_each(|problem| output::write_problem(f, problem))?;
        }
        write!(f, "\n{DIM}Note: {}{DIM:#}", overview.observability_caveat)
    }
}

impl Inspection<'_> {
    fn write_service(&self, f: &mut Formatter<'_>, service: &Service) -> fmt::Result {
        let tunnel = self.0.tunnels.iter().find(|tunnel| tunnel.domain == service.domain);
        match tunnel.filter(|_| service.state == State::Serving) {
            Some(tunnel) => {
                writeln!(f, "  {BOLD}{}{BOLD:#}", service.domain)?;
                let label = if tunnel.protocol.is_some() { "addr:" } else { "url:" };
                write!(f, "      {label:7} {CYAN}{}{CYAN:#}", Text(&tunnel.url))?;
                let others = [tunnel.real_url.clone(), tunnel.addr.map(|addr| addr.to_string())];
                for other in others.iter().flatten().filter(|other| **other != tunnel.url) {
                    write!(f, "  {DIM}or {other}{DIM:#}")?;
                }
                writeln!(f)?;
                let is_in_cloud = |other: &&Tunnel| {
                    other.kind == Kind::Cloud
                        && other.shares.as_ref().unwrap_or(&other.domain) == &service.domain
                };
                if let Some(shared) = self.0.tunnels.iter().find(is_in_cloud) {
                    writeln!(f, "      cloud:  {}  {DIM}{}{DIM:#}", shared.status, Text(&shared.url))?;
                }
                writeln!(f, "      health: {}", Text(service.health_path.as_deref().unwrap_or("-")))?;
            }
            None => writeln!(f, "  {}  {YELLOW}({}){YELLOW:#}", service.domain, service.state)?,
        }
        write!(f, "      source: {}  {DIM}at {}", Text(&service.source), service.real_addr)?;
        if let Some(addr) = service.http_addr {
            write!(f, " (HTTP at {addr})")?;
        }
        if !service.other_ports.is_empty() {
            write!(
                f,
                ", chosen over {}",
                service.other_ports.iter().map(u16::to_string).collect::<Vec<_>>().join(", ")
            )?;
        }
        writeln!(f, "{DIM:#}")
    }

    fn write_stopped_names(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Overview { stopped_names, stopped_name_count, .. } = self.0;
        if stopped_names.is_empty() && *stopped_name_count > 0 {
            writeln!(f, "  {DIM}Stopped names: {stopped_name_count} (--all lists them){DIM:#}")?;
        }
        for name in stopped_names {
            let state = if name.dormant { "dormant" } else { "stopped" };
            writeln!(
                f,
                "  {}  {DIM}({state}, {}, last used {}){DIM:#}",
                name.domain, name.addr, name.last_used
            )?;
        }
        Ok(())
    }

    fn write_routes(&self, f: &mut Formatter<'_>, routes: &[Route]) -> fmt::Result {
        let Route { domain, checkout, .. } = &routes[0];
        write!(f, "  {BOLD}{domain}{BOLD:#}")?;
        if !self
            .0
            .services
            .iter()
            .any(|s| s.domain == *domain && s.checkout == *checkout && s.state == State::Serving)
        {
            let from = checkout.as_ref().map(|checkout| format!(", from {}", Text(checkout)));
            write!(f, "  {DIM}(not serving now{}){DIM:#}", from.unwrap_or_default())?;
        }
        writeln!(f)?;
        let lengths = routes.iter().map(|route| route.path.chars().count());
        let width = lengths.filter(|length| *length <= WIDEST_ALIGNED_PATH).max().unwrap_or(0);
        for route in routes {
            write!(f, "      {:6} {:width$}  x{}", Text(&route.method), Text(&route.path), route.count)?;
            if !route.tests.is_empty() {
                write!(f, "  (tests: {})", Text(route.tests.join(", ")))?;
            }
            if route.path == portzero_routes::ASSETS {
                write!(f, "  {DIM}(--all lists them){DIM:#}")?;
            }
            for (status, times) in route.statuses.iter().filter(|(status, _)| status.as_str() >= "400") {
                let style = output::status_style(status.parse().unwrap_or_default());
                write!(f, "  {style}[{status} x{times}]{style:#}")?;
            }
            writeln!(f, "  {DIM}p50 {:.1} ms, p95 {:.1} ms{DIM:#}", route.p50_ms, route.p95_ms)?;
        }
        Ok(())
    }
}

fn heading(f: &mut Formatter<'_>, title: &str, is_empty: bool, hint: &str) -> fmt::Result {
    writeln!(f, "\n{BOLD}{title}{BOLD:#}")?;
    if is_empty { writeln!(f, "  {DIM}None yet. {hint}{DIM:#}") } else { Ok(()) }
}

fn write_edge(f: &mut Formatter<'_>, edge: &Edge) -> fmt::Result {
    write!(f, "  {} -> {}  {DIM}[{}, ", Text(&edge.from), Text(&edge.to), edge.protocol)?;
    match edge.request_count {
        0 => write!(f, "{} conn", edge.connections)?,
        requests => write!(f, "{requests} req")?,
    }
    if edge.via != Via::Tunnel {
        write!(f, ", via {}", edge.via)?;
    }
    if let Some(port) = edge.port {
        write!(f, ", port {port}")?;
    }
    writeln!(f, "]{DIM:#}")
}
