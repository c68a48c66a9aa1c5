//! Repositories, and everything that is recorded of one.

use askama::Template;
use axum::extract::Path;
use portzero_proto::cloud::feedback::ThreadQuery;
use portzero_proto::cost::api::Standing;

use super::S;
use super::cost::CostSection;
use super::page::Page;
use super::reviews::ReviewList;
use super::session::Visitor;
use super::threads::ThreadList;
use super::tunnels::TunnelList;
use crate::ops::repositories::KnownRepository;

#[derive(Template)]
#[template(path = "repositories.html")]
struct RepositoryList {
    repositories: Vec<KnownRepository>,
    /// Those that have the user's figures, in teams that they have left.
    former_ledgers: Vec<Standing>,
}

#[derive(Template)]
#[template(path = "former_repository.html")]
struct FormerRepositoryPage<'a> {
    standing: &'a Standing,
    cost: CostSection,
}

#[derive(Template)]
#[template(path = "repository.html")]
struct RepositoryPage<'a> {
    repository: &'a KnownRepository,
    tunnels: TunnelList<'a>,
    threads: ThreadList,
    reviews: ReviewList,
    cost: CostSection,
}

pub async fn list(app: S, visitor: Visitor) -> Page {
    let repositories = app.repositories(&visitor.user).await?;
    let mut former_ledgers = app.standings(&visitor.user).await?;
    former_ledgers.retain(|standing| !standing.is_member && !standing.periods.is_empty());
    visitor.page("Repositories", RepositoryList { repositories, former_ledgers })
}

pub async fn show(app: S, visitor: Visitor, Path(id): Path<i64>) -> Page {
    let user = &visitor.user;
    let standings = app.standings(user).await?;
    if let Some(standing) = standings.iter().find(|standing| standing.id == id && !standing.is_member) {
        let cost = CostSection::from_standing(&app, user, id, Some(standing.clone())).await?;
        return visitor.page(&standing.keys.key, FormerRepositoryPage { standing, cost });
    }
    let repository = app.repository(user, id).await?;
    let reviews = app.list_reviews(user, Some(id)).await?;
    let mut tunnels = app.tunnels(user).await?;
    tunnels.retain(|tunnel| tunnel.repository_id == id);
    let mut query = ThreadQuery::default();
    // An account has several records of one repository if a clone used a new name before the rename was known.
    let mut records = app.repositories(user).await?;
    records.retain(|record| record.owner == repository.owner && record.keys.is_related_to(&repository.keys));
    query.set_repository_ids(records.iter().map(|record| record.id));
    let page = RepositoryPage {
        repository: &repository,
        tunnels: TunnelList { app: &app, visitor: &visitor, tunnels },
        threads: ThreadList::load(&app, user, query).await?,
        reviews: ReviewList { reviews },
        cost: CostSection::of(&app, user, &repository).await?,
    };
    visitor.page(&repository.name, page)
}
