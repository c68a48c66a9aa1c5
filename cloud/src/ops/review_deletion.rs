//! Deleting a review record. The fixes that it proposed stay in their threads, without their changed lines.

use portzero_proto::cloud::feedback::Deleted;

use super::User;
use super::reviews::ReviewRecord;
use super::teams::Role;
use crate::Server;
use crate::database::{self, sql};
use crate::error::{Error, Result};

impl ReviewRecord {
    pub fn may_delete(&self, user: &User) -> bool {
        self.role >= Role::Admin || self.author == user.name
    }

    pub fn authorize_deletion(&self, user: &User) -> Result<()> {
        if !self.may_delete(user) {
            return Err(Error::forbidden(
                "the team's owners and admins, and the user who uploaded the review,",
            ));
        }
        Ok(())
    }
}

impl Server {
    pub async fn delete_review(&self, user: &User, id: i64) -> Result<Deleted> {
        self.find_review(user, id).await?.authorize_deletion(user)?;
        let mut tx = database::begin(&self.db).await?;
        for statement in [
            // Waits for a concurrent upload, whose commits would otherwise be missed.
            "UPDATE reviews SET branch = branch WHERE id = $1",
            "DELETE FROM review_commits WHERE review_id = $1",
            "DELETE FROM reviews WHERE id = $1",
        ] {
            sql(statement).bind(id).run(&mut *tx).await?;
        }
        tx.commit().await?;
        Ok(Deleted { id })
    }
}
