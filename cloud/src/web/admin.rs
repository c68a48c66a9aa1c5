//! The admin's page of reports about Port Zero itself.

use askama::Template;
use portzero_proto::cloud::feedback::ReportKind;

use super::S;
use super::page::Page;
use super::session::Visitor;
use crate::ops::reports::FiledReport;

#[derive(Template)]
#[template(path = "reports.html")]
struct ReportList {
    reports: Vec<FiledReport>,
}

pub async fn reports(app: S, visitor: Visitor) -> Page {
    visitor.page("Reports", ReportList { reports: app.reports(&visitor.user).await? })
}
