//! A replica's row in the database. Other replicas wait for it, and route to it, until its lease expires.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use sqlx::{AnyConnection, AssertSqlSafe};

use super::{Peer, Replica};
use crate::Server;
use crate::database::{self, Lock, sql};
use crate::error::{Error, Result};
use crate::ops::tokens::hash;

/// A replica serves tunnels for this long after it last read the database.
pub const LEASE_DURATION: Duration = Duration::from_secs(5);
pub const RENEWAL_INTERVAL: Duration = Duration::from_secs(1);

/// Returns a query for `columns` of the replicas whose leases have not expired.
pub fn build_live_replicas_sql(replica: &Replica, columns: &str) -> String {
    format!("SELECT {columns} FROM replicas WHERE lease_expires_at > {}", replica.get_clock_sql())
}

impl Replica {
    /// Leases use the database's clock, so the replicas' clocks need not agree.
    fn get_clock_sql(&self) -> &'static str {
        if self.allows_peers() { "(extract(epoch FROM clock_timestamp()) * 1000)::bigint" } else { "0" }
    }

    fn build_expiry_sql(&self) -> String {
        format!("{} + {}", self.get_clock_sql(), LEASE_DURATION.as_millis())
    }

    /// Returns false if another replica has deleted the expired row.
    pub async fn renew_lease(&self, connection: &mut AnyConnection) -> Result<bool> {
        let update =
            format!("UPDATE replicas SET lease_expires_at = {} WHERE id = $1", self.build_expiry_sql());
        Ok(sql(AssertSqlSafe(update)).bind(self.id).run(connection).await? == 1)
    }

    pub async fn list_peers(&self, connection: &mut AnyConnection) -> Result<Vec<Peer>> {
        let select = format!("{} AND id <> $1 ORDER BY id", build_live_replicas_sql(self, "id, address"));
        sql(AssertSqlSafe(select)).bind(self.id).all(connection).await
    }
}

/// What all replicas with a lease must agree on.
#[derive(Deserialize)]
struct SharedSettings {
    secret_fingerprint: String,
    public_urls: String,
}

impl SharedSettings {
    fn check_equal(&self, other: &Self, data_directory: &Path) -> Result<()> {
        if self.secret_fingerprint != other.secret_fingerprint {
            let file = data_directory.join("server.json");
            return Err(Error::conflict(
                "secret_mismatch",
                "A replica with another secret is running on this database.",
                format!("Copy server.json from that replica's --data directory to {}.", file.display()),
            ));
        }
        if self.public_urls != other.public_urls {
            return Err(Error::conflict(
                "url_mismatch",
                format!(
                    "This replica would serve {}, but a running one serves {}.",
                    self.public_urls, other.public_urls
                ),
                "Give it the same --url and --tunnel-domain. To change them, stop every replica first.",
            ));
        }
        Ok(())
    }
}

impl Server {
    /// Adds this replica's row, and deletes the rows and offers of replicas that are gone.
    pub async fn register_replica(&self) -> Result<()> {
        let replica = &self.replica;
        let mut tx = database::begin(&self.db).await?;
        database::lock(&mut tx, Lock::Replicas).await?;
        let mut expire = "DELETE FROM replicas".to_owned();
        if replica.allows_peers() {
            expire += &format!(" WHERE lease_expires_at <= {}", replica.get_clock_sql());
        }
        sql(AssertSqlSafe(expire)).run(&mut *tx).await?;
        sql("DELETE FROM offers WHERE replica_id NOT IN (SELECT id FROM replicas)").run(&mut *tx).await?;

        let own = SharedSettings {
            secret_fingerprint: hash(&format!("fingerprint {}", self.settings.secret)),
            public_urls: format!("{} and {}", self.settings.origin, self.settings.tunnel_url("*")),
        };
        let select = sql("SELECT secret_fingerprint, public_urls FROM replicas");
        for other in select.all::<SharedSettings>(&mut *tx).await? {
            own.check_equal(&other, &self.settings.options.data)?;
        }
        let insert = format!("INSERT INTO replicas VALUES ($1, $2, $3, $4, {})", replica.build_expiry_sql());
        let insert = sql(AssertSqlSafe(insert)).bind(replica.id).bind(replica.address.as_str());
        insert.bind(own.secret_fingerprint).bind(own.public_urls).run(&mut *tx).await?;
        Ok(tx.commit().await?)
    }

    /// Deletes this replica's row, so that no other waits for its lease to expire.
    pub async fn deregister_replica(&self) -> Result<()> {
        sql("DELETE FROM replicas WHERE id = $1").bind(self.replica.id).run(&self.db).await?;
        sql("DELETE FROM offers WHERE replica_id = $1").bind(self.replica.id).run(&self.db).await.map(drop)
    }
}
