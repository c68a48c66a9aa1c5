//! Reads a database that the real agents wrote. A request is identified by its count of output tokens.
//!
//! | Session | Version 1, before the migration | Version 2 | Version 1, afterwards |
//! |---|---|---|---|
//! | `RESUMED` | 11 to 17, subagent 14 and 15, compaction 7 | 31 to 36, subagent 34 and 35, compaction 41 | 71 |
//! | `V1_FORK` | 21, 22 | | |
//! | `V2_FORK` | | 51, 52 | |
//! | `MOVED` | | 61, a move, 62, 63 | |
//! | `REVERTED` | | 81, which an undo deleted, and 91 | |
//! | `INTERRUPTED` | | 101 | |

mod gaps;
mod listing;
mod requests;

use std::io;
use std::path::PathBuf;

use portzero_proto::cost::Agent;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

use crate::session::{Millis, Request, Session};
use crate::transcripts::{self, Header};

const SAMPLE: &str = include_str!("../../../../tests/samples/opencode-upgrade/opencode.sql");

const RESUMED: &str = "ses_d0837853effeLciH2VlWIli9hQ";
const V2_SUBAGENT: &str = "ses_d08370ee1ffeV2hCnd9JrsESkL";
const V1_FORK: &str = "ses_d083740a6ffe7lM4FNQmlx2ojN";
const V2_FORK: &str = "ses_d0836f384ffexiS61zCXQZ7rcW";
const MOVED: &str = "ses_d0836e8f2ffeSGrJ5jwv3M9qA3";
const REVERTED: &str = "ses_d0836bb25ffePnS7rd47CRENbZ";
const INTERRUPTED: &str = "ses_d0836ab62ffeJTrp6aRtiMcCs1";

const DROP_V1_TABLES: &str = "DROP TABLE session; DROP TABLE message; DROP TABLE part";

struct TestDatabase {
    path: PathBuf,
    directory: tempfile::TempDir,
}

impl TestDatabase {
    /// Creates `opencode/opencode.db` in a temporary directory, and runs `sql` on the sample in it.
    fn from_sample(sql: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        std::fs::create_dir(directory.path().join("opencode")).unwrap();
        let database = Self { path: directory.path().join("opencode/opencode.db"), directory };
        database.execute(&format!("{SAMPLE}{sql}"));
        database
    }

    fn execute(&self, sql: &str) {
        let options = SqliteConnectOptions::new().filename(&self.path).create_if_missing(true);
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let mut connection = SqliteConnection::connect_with(&options).await.unwrap();
            let script = AssertSqlSafe(format!("BEGIN; {sql}; COMMIT"));
            sqlx::raw_sql(script).execute(&mut connection).await.unwrap();
            connection.close().await.unwrap();
        });
    }

    fn list_ids(&self, since: Millis) -> Vec<String> {
        super::sessions(&self.path, since).unwrap().into_iter().map(|(header, _)| header.session).collect()
    }

    fn get_header(&self, id: &str) -> Header {
        let mut headers = super::sessions(&self.path, 0).unwrap().into_iter().map(|(header, _)| header);
        headers.find(|header| header.session == id).unwrap_or_else(|| panic!("{id} is not listed"))
    }

    fn try_read(&self, id: &str) -> io::Result<Session> {
        transcripts::read(Agent::Opencode, &self.get_header(id), &[&self.path])
    }

    fn read(&self, id: &str) -> Session {
        self.try_read(id).unwrap()
    }
}

fn list_outputs(session: &Session) -> Vec<u64> {
    session.requests.iter().map(|request| request.tokens.output).collect()
}

fn find_request(session: &Session, output: u64) -> &Request {
    session.requests.iter().find(|request| request.tokens.output == output).unwrap()
}

/// Returns SQL that sets `data` to `expression` in the rows of `table` that have `output` tokens.
fn format_update(table: &str, output: u64, expression: &str) -> String {
    format!("UPDATE {table} SET data = {expression} WHERE data ->> '$.tokens.output' = {output};")
}
