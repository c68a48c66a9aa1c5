//! Decodes the database's rows one by one, so that an undecodable row costs only itself.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;
use portzero_routes::Route;
use serde_json::{from_slice, to_vec};
use sqlx::{SqliteConnection, query_as};

use super::database::Remembered;
use crate::observe::{Observations, Party};

/// Text is read as bytes, because damage may have left invalid UTF-8.
type Column = Vec<u8>;

#[derive(Default)]
pub struct Loaded {
    pub remembered: Remembered,
    pub skipped_rows: SkippedRows,
    /// A ledger's stored key differs from its current serialization, so a save would not replace its row.
    pub has_outdated_keys: bool,
}

#[derive(Default)]
pub struct SkippedRows {
    pub row_count: usize,
    pub tables: BTreeSet<&'static str>,
    /// One line per row: the table's name, then each column's bytes after a tab.
    pub dump: Vec<u8>,
}

impl SkippedRows {
    fn add_row(&mut self, table: &'static str, columns: &[&[u8]]) {
        self.row_count += 1;
        self.tables.insert(table);
        self.dump.extend(table.as_bytes());
        for column in columns {
            self.dump.push(b'\t');
            self.dump.extend(*column);
        }
        self.dump.push(b'\n');
    }
}

impl Loaded {
    pub async fn read_names(&mut self, connection: &mut SqliteConnection) -> Result<()> {
        let select = query_as("SELECT CAST(domain AS BLOB), CAST(record AS BLOB) FROM names");
        let rows: Vec<(Column, Column)> = select.fetch_all(&mut *connection).await?;
        for (domain, record) in rows {
            match (decode_text(&domain).and_then(|text| text.try_into().ok()), from_slice(&record)) {
                (Some(domain), Ok(record)) => drop(self.remembered.names.insert(domain, record)),
                _ => self.skipped_rows.add_row("names", &[&domain, &record]),
            }
        }
        let select = query_as("SELECT CAST(root AS BLOB), CAST(label AS BLOB) FROM worktrees");
        let rows: Vec<(Column, Column)> = select.fetch_all(connection).await?;
        for (root, label) in rows {
            match (decode_text(&root), decode_text(&label)) {
                (Some(root), Some(label)) => drop(self.remembered.worktrees.insert(root, label)),
                _ => self.skipped_rows.add_row("worktrees", &[&root, &label]),
            }
        }
        Ok(())
    }

    pub async fn read_ledgers(
        &mut self,
        connection: &mut SqliteConnection,
        observations: &Observations,
    ) -> Result<()> {
        let select = query_as("SELECT id, CAST(party AS BLOB), last_seen, CAST(edges AS BLOB) FROM ledgers");
        let rows: Vec<(i64, Column, i64, Column)> = select.fetch_all(&mut *connection).await?;
        for (id, stored_party, stored_last_seen, stored_edges) in rows {
            let party = from_slice::<Party>(&stored_party);
            let last_seen = Timestamp::from_second(stored_last_seen);
            let edges = from_slice(&stored_edges);
            if party.is_err() || last_seen.is_err() || edges.is_err() {
                let seconds = stored_last_seen.to_string();
                self.skipped_rows.add_row("ledgers", &[&stored_party, seconds.as_bytes(), &stored_edges]);
            }
            let select = query_as(
                "SELECT CAST(method AS BLOB), CAST(path AS BLOB), CAST(tally AS BLOB) FROM routes WHERE ledger = ?",
            );
            let route_rows: Vec<(Column, Column, Column)> =
                select.bind(id).fetch_all(&mut *connection).await?;
            let mut routes = Vec::new();
            for (method, path, tally) in route_rows {
                match decode_route(&method, &path, &tally) {
                    Some(route) if party.is_ok() => routes.push(route),
                    _ => self.skipped_rows.add_row("routes", &[&stored_party, &method, &path, &tally]),
                }
            }
            if let Ok(party) = party {
                self.has_outdated_keys |= to_vec(&party)? != stored_party;
                let last_seen = last_seen.unwrap_or_else(|_| Timestamp::now());
                observations.ledger(party).restore(last_seen, edges.unwrap_or_default(), routes);
            }
        }
        Ok(())
    }
}

fn decode_text(column: &[u8]) -> Option<String> {
    str::from_utf8(column).ok().map(str::to_owned)
}

fn decode_route(method: &[u8], path: &[u8], tally: &[u8]) -> Option<Route> {
    Some(Route { method: decode_text(method)?, path: decode_text(path)?, tally: from_slice(tally).ok()? })
}
