//! SQLite or PostgreSQL, behind one set of queries. Columns are BIGINT or TEXT and never NULL, which
//! is the ground that the two share.

mod query;

use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use sqlx::any::AnyPoolOptions;
use sqlx::{Any, AnyPool, AssertSqlSafe, Transaction, raw_sql};

pub use self::query::{Id, Query, flag, format_id_list, nonempty, now, sql};
use crate::error::Result;

/// Only ever added to. `{ID}` stands for a key that counts up and is never reused, and `{NOW}` for the time.
const MIGRATIONS: &[&str] = &[
    include_str!("1.sql"),
    concat!(
        include_str!("2/cost.sql"),
        include_str!("2/owners.sql"),
        include_str!("2/accounts.sql"),
        include_str!("2/threads.sql"),
        include_str!("2/replicas.sql")
    ),
];

/// The timeout releases the locks of a replica that froze, or lost its network, inside a transaction.
const BEGIN_ON_POSTGRES: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s'";

pub type Tx = Transaction<'static, Any>;

pub async fn open(data: &Path, url: Option<&str>) -> anyhow::Result<AnyPool> {
    sqlx::any::install_default_drivers();
    let url = match url {
        Some(url) => url.to_owned(),
        None => {
            let file = std::path::absolute(data.join("cloud.db"))?;
            std::fs::File::options().create(true).append(true).mode(0o600).open(&file)?;
            format!(
                "sqlite:{}",
                url::Url::from_file_path(&file).ok().context("The data folder's path cannot be used")?.path()
            )
        }
    };
    let options = AnyPoolOptions::new().max_connections(8).acquire_timeout(Duration::from_secs(10));
    let pool = options
        .connect(&url)
        .await
        .context("Cannot open the database. Check --database-url, and that its server runs")?;
    if is_sqlite(&pool) {
        // `synchronous` stays at its default, FULL, so what was acknowledged outlives a power cut too.
        raw_sql("PRAGMA journal_mode = WAL").execute(&pool).await?;
    }
    migrate(&pool).await.map(|()| pool)
}

/// SQLite takes its write lock first, because a reader that turns writer fails where this waits.
pub async fn begin(pool: &AnyPool) -> Result<Tx> {
    Ok(pool.begin_with(if is_sqlite(pool) { "BEGIN IMMEDIATE" } else { BEGIN_ON_POSTGRES }).await?)
}

/// PostgreSQL's advisory locks. A transaction on SQLite already excludes all others.
#[derive(Clone, Copy)]
pub enum Lock {
    Migrations,
    Replicas,
    LinkChanges,
    /// The offers of the link with this id.
    Offers(i64),
}

impl Lock {
    /// Returns a statement that holds the lock until `tx` ends.
    pub fn build_sql(self, tx: &Tx) -> String {
        let key = match self {
            Self::Migrations => 7770,
            Self::Replicas => 7771,
            Self::LinkChanges => 7772,
            Self::Offers(link_id) => link_id,
        };
        match tx.backend_name() {
            "PostgreSQL" => format!("SELECT pg_advisory_xact_lock({key})::text"),
            _ => "SELECT 1".into(),
        }
    }
}

pub async fn lock(tx: &mut Tx, lock: Lock) -> Result<()> {
    raw_sql(AssertSqlSafe(lock.build_sql(tx))).execute(&mut **tx).await?;
    Ok(())
}

fn is_sqlite(pool: &AnyPool) -> bool {
    pool.connect_options().database_url.scheme() == "sqlite"
}

async fn migrate(pool: &AnyPool) -> anyhow::Result<()> {
    let mut tx = begin(pool).await?;
    lock(&mut tx, Lock::Migrations).await?;
    raw_sql("CREATE TABLE IF NOT EXISTS migrations (id BIGINT PRIMARY KEY)").execute(&mut *tx).await?;
    let applied =
        sql("SELECT coalesce(max(id), 0) AS id FROM migrations").one::<Id>(&mut *tx).await?.id as usize;
    ensure!(
        applied <= MIGRATIONS.len(),
        "The database was written by a newer version of portzero. Upgrade this one"
    );
    let id = if is_sqlite(pool) { "INTEGER PRIMARY KEY AUTOINCREMENT" } else { "BIGSERIAL PRIMARY KEY" };
    for (index, migration) in MIGRATIONS.iter().enumerate().skip(applied) {
        let migration = migration.replace("{ID}", id).replace("{NOW}", &jiff::Timestamp::now().to_string());
        raw_sql(AssertSqlSafe(migration)).execute(&mut *tx).await?;
        sql("INSERT INTO migrations VALUES ($1)").bind(index as i64 + 1).run(&mut *tx).await?;
    }
    Ok(tx.commit().await?)
}
