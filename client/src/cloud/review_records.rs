//! Reading and deleting a review record, which its number or its page's URL names.

use portzero_proto::cloud::feedback::{Deleted, ReviewSummary};
use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;

use super::Account;

impl Account {
    pub async fn get_review(&self, review: &str) -> Reply<ReviewSummary> {
        self.api.get(&self.build_review_path(review)?, &()).await
    }

    pub async fn delete_review(&self, review: &str) -> Reply<Deleted> {
        self.api.delete(&self.build_review_path(review)?).await
    }

    fn build_review_path(&self, review: &str) -> Reply<String> {
        let url_prefix = format!("{}/reviews/", self.api.server);
        let id: i64 = review.strip_prefix(&url_prefix).unwrap_or(review).parse().map_err(|_| {
            let cause = format!("\"{review:.200}\" is not a review on {}.", self.api.server);
            Failure::new(Failure::USAGE, cause, format!("Give its number, or its URL: {url_prefix}3."))
        })?;
        Ok(format!("/api/reviews/{id}"))
    }
}
