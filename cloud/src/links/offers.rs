//! The `offers` table: each link writes its own rows, and every replica reads them all.

use std::collections::BTreeSet;

use serde::Deserialize;
use sqlx::{AnyConnection, AssertSqlSafe};
use tokio::time::timeout;

use super::LinkChange;
use crate::Server;
use crate::database::{self, Lock, Tx, sql};
use crate::error::Result;
use crate::ops::User;
use crate::ops::tunnels::{Tunnel, build_tunnels_sql};
use crate::replicas::RENEWAL_INTERVAL;

const LABELS_PER_QUERY: usize = 500;

/// An offer whose token is valid, and whose user is a member of the tunnel's account.
#[derive(Deserialize)]
pub struct OfferRow {
    pub offer_id: i64,
    pub replica_id: i64,
    pub link_id: i64,
    #[serde(flatten)]
    pub tunnel: Tunnel,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct OfferKey {
    pub label: String,
    pub tunnel_id: i64,
}

/// The rows of one link.
pub struct StoredOffers {
    pub link_id: i64,
    pub user: User,
    /// Identifies the run of the daemon, whose new link replaces one that has died unnoticed.
    pub instance_hash: String,
    /// None until the first write.
    pub keys: Option<BTreeSet<OfferKey>>,
}

#[derive(Deserialize)]
struct Label {
    label: String,
}

/// Returns the valid offers of `labels`, or of all names. Those of one name are oldest first.
pub async fn load_offers(connection: &mut AnyConnection, labels: Option<&[String]>) -> Result<Vec<OfferRow>> {
    let select = format!(
        "SELECT o.id AS offer_id, o.replica_id, o.link_id, n.* FROM offers o JOIN tokens k ON k.id = o.token_id \
         JOIN ({}) n ON n.id = o.tunnel_id AND n.user_id = o.user_id WHERE n.role IS NOT NULL",
        build_tunnels_sql("t.user_id")
    );
    let Some(labels) = labels else {
        return sql(AssertSqlSafe(format!("{select} ORDER BY o.id"))).all(connection).await;
    };
    let mut offers = Vec::new();
    for chunk in labels.chunks(LABELS_PER_QUERY) {
        let parameters: Vec<_> = (1..=chunk.len()).map(|number| format!("${number}")).collect();
        let query =
            sql(AssertSqlSafe(format!("{select} AND o.label IN ({}) ORDER BY o.id", parameters.join(","))));
        let query = chunk.iter().fold(query, |query, label| query.bind(label.as_str()));
        offers.extend(query.all::<OfferRow>(&mut *connection).await?);
    }
    Ok(offers)
}

pub async fn list_offered_labels(connection: &mut AnyConnection, user_id: i64) -> Result<Vec<String>> {
    let rows =
        sql("SELECT label FROM offers WHERE user_id = $1").bind(user_id).all::<Label>(connection).await?;
    Ok(rows.into_iter().map(|row| row.label).collect())
}

impl Server {
    /// Makes `keys` the link's rows, and applies that to the routing table.
    pub(super) async fn save_offers(
        &self,
        stored: &mut StoredOffers,
        keys: BTreeSet<OfferKey>,
    ) -> Result<()> {
        let mut tx = database::begin(&self.db).await?;
        database::lock(&mut tx, Lock::Offers(stored.link_id)).await?;
        let mut labels = Vec::new();
        if stored.keys.is_none() {
            let delete = sql("DELETE FROM offers WHERE user_id = $1 AND instance_hash = $2 RETURNING label");
            let replaced = delete.bind(stored.user.id).bind(stored.instance_hash.as_str());
            labels.extend(replaced.all::<Label>(&mut *tx).await?.into_iter().map(|row| row.label));
        }
        let previous = stored.keys.take().unwrap_or_default();
        for key in previous.difference(&keys) {
            let delete = sql("DELETE FROM offers WHERE link_id = $1 AND label = $2 AND tunnel_id = $3");
            delete.bind(stored.link_id).bind(key.label.as_str()).bind(key.tunnel_id).run(&mut *tx).await?;
        }
        for key in keys.difference(&previous) {
            sql("INSERT INTO offers (replica_id, link_id, instance_hash, user_id, token_id, label, tunnel_id) \
                 VALUES ($1, $2, $3, $4, $5, $6, $7)")
            .bind(self.replica.id)
            .bind(stored.link_id)
            .bind(stored.instance_hash.as_str())
            .bind(stored.user.id)
            .bind(stored.user.token_id)
            .bind(key.label.as_str())
            .bind(key.tunnel_id)
            .run(&mut *tx)
            .await?;
        }
        labels.extend(previous.symmetric_difference(&keys).map(|key| key.label.clone()));
        stored.keys = Some(keys);
        self.commit_offers(tx, labels).await
    }

    pub(super) async fn delete_offers(&self, link_id: i64) -> Result<()> {
        let mut tx = database::begin(&self.db).await?;
        // A cancelled `save_offers` may still be committing.
        database::lock(&mut tx, Lock::Offers(link_id)).await?;
        let delete = sql("DELETE FROM offers WHERE link_id = $1 RETURNING label").bind(link_id);
        let labels = delete.all::<Label>(&mut *tx).await?.into_iter().map(|row| row.label).collect();
        self.commit_offers(tx, labels).await
    }

    /// An offer withdraws no approval, so this does not wait for the lease of a replica that is down.
    async fn commit_offers(&self, tx: Tx, labels: Vec<String>) -> Result<()> {
        if labels.is_empty() {
            tx.commit().await?;
            return self.links.refresh().await;
        }
        self.commit_with_log(tx, &labels.into_iter().map(LinkChange::Label).collect::<Vec<_>>()).await?;
        tokio::join!(self.links.refresh(), timeout(RENEWAL_INTERVAL, self.refresh_peers())).0
    }
}
