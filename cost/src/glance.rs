//! One session's cost, for a passing line. Nothing is kept.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use portzero_proto::cost::{Agent, Total};

use crate::attribution::sum_unattributed;
use crate::locations::join_paths;
use crate::price::Prices;
use crate::session::{Effect, Millis, Session};
use crate::transcripts::{self, Header, Stores, Transcript};

const HOUR: Millis = 3_600_000;

pub struct Glance<'a> {
    pub stores: &'a Stores,
    pub prices: &'a Prices,
    /// Where the agent may have worked.
    pub directories: &'a [PathBuf],
}

impl Glance<'_> {
    /// Returns the total of the session that has this transcript, or else of those with these ids.
    pub fn session(&self, agent: Agent, transcript: Option<&Path>, ids: &[String]) -> Option<Total> {
        let mut entries = Vec::new();
        for mut session in self.read_sessions(agent, transcript, ids) {
            self.prices.apply(&mut session);
            entries.extend(sum_unattributed(&session));
        }
        (!entries.is_empty()).then(|| Total::of(&entries))
    }

    /// Returns the root of each existing worktree that those sessions worked in. `home` is the value of `~`.
    pub fn list_worktree_roots(
        &self,
        agent: Agent,
        transcript: Option<&Path>,
        ids: &[String],
        home: &Path,
    ) -> BTreeSet<PathBuf> {
        let mut paths = BTreeSet::new();
        for session in self.read_sessions(agent, transcript, ids) {
            let cwds: BTreeSet<_> = session.requests.iter().map(|request| &request.cwd).collect();
            paths.extend(cwds.into_iter().map(|cwd| PathBuf::from(&**cwd)));
            for (request, call) in session.list_calls() {
                paths.extend(
                    call.effects
                        .iter()
                        .filter_map(Effect::get_path)
                        .map(|path| join_paths(home, &request.cwd, path)),
                );
            }
        }
        let roots = paths.iter().filter_map(|path| path.ancestors().find(|root| root.join(".git").exists()));
        roots.map(Into::into).collect()
    }

    fn read_sessions(&self, agent: Agent, transcript: Option<&Path>, ids: &[String]) -> Vec<Session> {
        // All of opencode's sessions share one file.
        let transcript = transcript.filter(|_| agent != Agent::Opencode);
        let born = transcript.and_then(|path| {
            let file = path.metadata().ok()?;
            file.created().into_iter().chain(file.modified()).min()?.duration_since(UNIX_EPOCH).ok()
        });
        let (found, _) =
            self.stores.clone().only(agent).list(born.map_or(0, |born| born.as_millis() as Millis - HOUR));
        let found: Vec<_> = found
            .into_iter()
            .filter_map(|file| Some((file.read_header(self.directories).ok().flatten()?, file)))
            .collect();
        let named = found.iter().find(|(_, file)| Some(&*file.path) == transcript);
        let ids = named.map_or(ids, |(header, _)| std::slice::from_ref(&header.session));
        ids.iter().filter_map(|id| read_session(id, &found)).collect()
    }

    /// The session that worked in one of the directories last.
    pub fn latest(&self) -> Option<(Agent, Total)> {
        let (mut found, _) = self.stores.list(0);
        found.sort_by_key(|file| std::cmp::Reverse(file.changed));
        found.iter().find_map(|file| {
            let header = file.read_header(self.directories).ok().flatten()?;
            let cwd = Path::new(&header.cwd).canonicalize().ok()?;
            self.directories.iter().find(|directory| cwd.starts_with(directory))?;
            Some((file.agent, self.session(file.agent, Some(&file.path), &[header.session])?))
        })
    }
}

fn read_session(id: &str, found: &[(Header, Transcript)]) -> Option<Session> {
    let own: Vec<_> = found.iter().filter(|(header, _)| header.session == id).collect();
    let paths: Vec<_> = own.iter().map(|(_, file)| file.path.as_path()).collect();
    let (header, file) = own.first()?;
    transcripts::read(file.agent, header, &paths).ok()
}
