//! Ties a ledger to one repository on GitHub by its id, and follows that repository's renames.

use portzero_github::RepositoryDetails;

use super::settings::Stored;
use crate::Server;
use crate::database::sql;
use crate::error::Result;

impl Stored {
    /// Returns whether `repository` is the ledger's: by GitHub's id once that is known, and until then by name.
    pub(super) fn is_github_repository(&self, repository: &RepositoryDetails) -> bool {
        if self.github_id != 0 {
            return self.github_id == repository.id;
        }
        self.keys.contains(&repository.format_key(&self.keys.key))
    }
}

impl Server {
    /// Stores the id and the present name that GitHub gave for the repository of `ledger`.
    pub(super) async fn follow_github_repository(
        &self,
        ledger: i64,
        stored: &Stored,
        repository: &RepositoryDetails,
    ) -> Result<()> {
        if stored.github_id != repository.id {
            self.save_github_id(ledger, repository.id).await?;
        }
        let mut keys = stored.keys.clone();
        keys.rename(&repository.format_key(&stored.keys.key));
        self.save_keys(ledger, &stored.keys, &keys).await
    }

    pub async fn save_github_id(&self, ledger: i64, github_id: i64) -> Result<()> {
        let update = sql("UPDATE cost_ledgers SET github_id = $2 WHERE id = $1");
        update.bind(ledger).bind(github_id).run(&self.db).await.map(drop)
    }
}
