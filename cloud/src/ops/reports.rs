//! Bug reports and feature requests about Port Zero itself, for the server's operator.

use portzero_proto::cloud::feedback::{Created, MAX_TEXT_BYTES, Report, ReportKind};
use serde::Deserialize;

use super::User;
use super::tokens::hash;
use crate::Server;
use crate::database::{Id, now, sql};
use crate::error::Result;
use crate::limits::{RateLimit, optional, required};

#[derive(Deserialize)]
pub struct FiledReport {
    pub id: i64,
    pub kind: ReportKind,
    pub author: String,
    pub title: String,
    pub body: String,
    pub context: String,
    pub created_at: jiff::Timestamp,
}

impl Server {
    pub async fn file_report(&self, user: &User, report: &Report) -> Result<Created> {
        self.check_rate_limit(RateLimit::Comments, format!("user {}", user.id)).await?;
        let Id { id } = sql("INSERT INTO reports (fingerprint, kind, user_id, title, body, context, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7) \
                             ON CONFLICT (fingerprint) DO UPDATE SET kind = excluded.kind RETURNING id")
            .bind(hash(&serde_json::json!([user.id, report]).to_string()))
            .bind(report.kind.to_string())
            .bind(user.id)
            .bind(required("title", &report.title, 300)?)
            .bind(required("body", &report.body, MAX_TEXT_BYTES)?)
            .bind(optional("context", report.context.as_deref().unwrap_or_default(), MAX_TEXT_BYTES)?)
            .bind(now())
            .one(&self.db)
            .await?;
        Ok(Created { id })
    }

    pub async fn reports(&self, user: &User) -> Result<Vec<FiledReport>> {
        user.require_admin()?;
        let reports = sql(
            "SELECT p.id, p.kind, a.name AS author, p.title, p.body, p.context, p.created_at FROM reports p \
                           JOIN accounts a ON a.id = p.user_id ORDER BY p.id DESC LIMIT 500",
        );
        reports.all(&self.db).await
    }
}
