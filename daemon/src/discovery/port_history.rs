//! Remembers which listeners stood beside a process tree's app, so that none answers while it reloads.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::helper_ports::FIRST_EPHEMERAL_PORT;
use crate::host::SocketId;

/// A listener that closes sooner, while its process goes on, only tested whether its port was free.
const MIN_APP_LIFETIME: Duration = Duration::from_millis(50);

/// The listener that serves one name of one process tree.
pub struct AppListener {
    pub socket: SocketId,
    pub port: u16,
    pub pid: u32,
    /// The tag or the `PORT` variable gives its port.
    pub is_expected: bool,
    pub other_ports: BTreeSet<u16>,
}

#[derive(Default)]
pub struct PortHistory {
    /// The app's listener, with the first and the last scan that saw it.
    current: Option<(AppListener, Instant, Instant)>,
    helper_ports: BTreeSet<u16>,
    app_has_fixed_port: bool,
}

impl PortHistory {
    pub fn set_app(&mut self, app: AppListener, now: Instant) {
        let previous = self.current.take().filter(|(previous, ..)| previous.socket == app.socket);
        let first_seen = previous.map_or(now, |(_, first_seen, _)| first_seen);
        self.current = Some((app, first_seen, now));
    }

    /// Takes in one scan. Once the app's listener has closed, the ports that were beside it are helpers.
    pub fn record_scan(
        &mut self,
        now: Instant,
        is_open: impl Fn(SocketId) -> bool,
        is_alive: impl Fn(u32) -> bool,
    ) {
        let Some((app, first_seen, last_seen)) = self.current.take() else { return };
        if is_open(app.socket) {
            self.current = Some((app, first_seen, now));
        } else if app.is_expected || last_seen - first_seen >= MIN_APP_LIFETIME || !is_alive(app.pid) {
            self.app_has_fixed_port = app.is_expected || app.port < FIRST_EPHEMERAL_PORT;
            self.helper_ports = app.other_ports;
        }
    }

    pub fn is_helper(&self, port: u16) -> bool {
        self.helper_ports.contains(&port) || self.app_has_fixed_port && port >= FIRST_EPHEMERAL_PORT
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn close_app_after(lifetime: Duration, is_alive: bool) -> PortHistory {
        let start = Instant::now();
        let mut history = PortHistory::default();
        history.set_app(
            AppListener { socket: 1, port: 3000, pid: 1, is_expected: false, other_ports: [4000].into() },
            start,
        );
        history.record_scan(start + lifetime, |_| true, |_| true);
        history.record_scan(start + lifetime + Duration::from_secs(1), |_| false, |_| is_alive);
        history
    }

    #[test]
    fn closed_app_makes_other_and_ephemeral_ports_helpers() {
        for history in [close_app_after(MIN_APP_LIFETIME, true), close_app_after(Duration::ZERO, false)] {
            assert_eq!(
                [3000, 3001, 4000, 41000].map(|port| history.is_helper(port)),
                [false, false, true, true]
            );
        }
    }

    #[test]
    fn closed_trial_listener_makes_no_helpers() {
        let history = close_app_after(Duration::ZERO, true);
        assert!(!history.is_helper(4000) && !history.is_helper(41000));
    }
}
