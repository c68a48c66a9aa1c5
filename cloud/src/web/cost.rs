//! The cost section of a repository's page: the switch, the charts and the settings.

use std::collections::BTreeMap;

use askama::Template;
use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use jiff::ToSpan;
use jiff::civil::Date;
use portzero_proto::cost::api::{
    Agreement, Report, Revocation, Settings, SettingsChange, Standing, Terms, Visibility,
};
use portzero_proto::cost::{LIST_PRICE, Total, dollars};
use serde::Deserialize;

use super::S;
use super::session::Visitor;
use crate::Server;
use crate::cost::AgreementRequest;
use crate::database::nonempty;
use crate::error::Result;
use crate::ops::User;
use crate::ops::repositories::KnownRepository;
use crate::ops::teams::Role;

const DAYS: i64 = 30;
const BARS: usize = 8;

#[derive(Template)]
#[template(path = "cost.html")]
pub struct CostSection {
    id: i64,
    manages: bool,
    terms: Terms,
    standing: Option<Standing>,
    /// Another ledger of the repository, which takes the user's work now.
    competing: Option<Standing>,
    is_personal: bool,
    report: Option<Report>,
    settings: Option<Settings>,
}

struct Bar {
    label: String,
    total: Total,
    /// Of the largest.
    percent: f64,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Change {
    Enable { terms_version: String, switch: Option<String> },
    Disable,
    Delete,
    DeleteOwn,
    Settings { visibility: Visibility, post_to_pr: Option<String>, github_token: String },
}

impl CostSection {
    pub async fn of(app: &Server, user: &User, repository: &KnownRepository) -> Result<Self> {
        let (id, manages) = (repository.id, repository.role >= Role::Admin);
        let standing = app.standings(user).await?.into_iter().find(|standing| standing.id == id);
        let mut section = Self::from_standing(app, user, id, standing).await?;
        section.manages = manages;
        section.is_personal = repository.owner == user.name;
        section.competing = app.list_competing_ledgers(user, id, &repository.keys, None).await?.pop();
        if manages && section.is_enabled() {
            section.settings = Some(app.cost_settings(user, id, &SettingsChange::default()).await?);
        }
        Ok(section)
    }

    /// Builds the section with the figures alone, which is all that a former member gets.
    pub async fn from_standing(
        app: &Server,
        user: &User,
        id: i64,
        standing: Option<Standing>,
    ) -> Result<Self> {
        let report = match standing {
            Some(_) => {
                Some(app.cost_report(user, id, None).await?).filter(|report| !report.by_day.is_empty())
            }
            None => None,
        };
        let terms = app.cost_terms()?;
        Ok(Self {
            id,
            manages: false,
            terms,
            standing,
            competing: None,
            is_personal: false,
            report,
            settings: None,
        })
    }

    fn is_former_member(&self) -> bool {
        self.standing.as_ref().is_some_and(|standing| !standing.is_member)
    }

    fn has_own_periods(&self) -> bool {
        self.standing.as_ref().is_some_and(|standing| !standing.periods.is_empty())
    }

    fn agreement(&self) -> Option<&Agreement> {
        self.standing.as_ref()?.agreement.as_ref()
    }

    fn is_enabled(&self) -> bool {
        self.standing.as_ref().is_some_and(|standing| standing.enabled)
    }
}

/// Up to the last day with work, and with a place for each day without.
fn days(report: &Report) -> Vec<Bar> {
    let last = report.by_day.keys().next_back().and_then(|day| day.parse::<Date>().ok()).unwrap_or_default();
    let days = (0..DAYS).rev().map(|back| last.saturating_sub(back.days()).to_string());
    scaled(days.map(|day| (report.by_day.get(&day).cloned().unwrap_or_default(), day)).collect())
}

fn largest(totals: &BTreeMap<String, Total>) -> Vec<Bar> {
    let mut bars = scaled(totals.iter().map(|(label, total)| (total.clone(), label.clone())).collect());
    bars.sort_by(|a, b| b.percent.total_cmp(&a.percent));
    bars.truncate(BARS);
    bars
}

fn peak(bars: &[Bar]) -> String {
    dollars(bars.iter().filter_map(|bar| bar.total.cost_usd).reduce(f64::max))
}

fn scaled(totals: Vec<(Total, String)>) -> Vec<Bar> {
    let most = totals.iter().filter_map(|(total, _)| total.cost_usd).fold(f64::MIN_POSITIVE, f64::max);
    let bar = |(total, label): (Total, _)| Bar {
        percent: total.cost_usd.unwrap_or(0.0) / most * 100.0,
        label,
        total,
    };
    totals.into_iter().map(bar).collect()
}

pub async fn change(
    app: S,
    Visitor { user, .. }: Visitor,
    Path(id): Path<i64>,
    Form(change): Form<Change>,
) -> Result<Redirect> {
    let revoke =
        async |delete, own_only| app.revoke_consent(&user, id, &Revocation { delete, own_only }).await;
    match change {
        Change::Enable { terms_version, switch } => {
            let request = AgreementRequest {
                terms_version: &terms_version,
                since: None,
                switch: switch.is_some(),
                checkout: None,
            };
            app.agree(&user, id, &request).await?;
        }
        Change::Disable => drop(revoke(false, false).await?),
        Change::Delete => drop(revoke(true, false).await?),
        Change::DeleteOwn => drop(revoke(true, true).await?),
        Change::Settings { visibility, post_to_pr, github_token } => {
            let (visibility, post_to_pr) = (Some(visibility), Some(post_to_pr.is_some()));
            app.cost_settings(
                &user,
                id,
                &SettingsChange { visibility, post_to_pr, github_token: nonempty(github_token) },
            )
            .await?;
        }
    }
    Ok(Redirect::to(&format!("/repositories/{id}#cost")))
}
