//! Reviewers' threads, and reports about Port Zero itself.

use portzero_proto::cloud::feedback::{
    Created, Report, ReportKind, ReportedUsage, Thread, ThreadQuery, ThreadStatus,
};
use portzero_proto::ipc::Reply;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::cloud::Account;
use crate::cloud::owner::Prompt;
use crate::cloud::thread_listing::ThreadScope;
use crate::mcp::policy::Toolset::Feedback;
use crate::mcp::tool::Effect::{Adds, Reads};
use crate::mcp::tool::{Call, Tool};

/// So that one long thread cannot fill a reply.
const COMMENT_CHARACTERS: usize = 2000;
const COMMENTS_SHOWN: usize = 8;
const STATUS_CHANGES_SHOWN: usize = 8;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WhichThreads {
    /// "open" unless given.
    status: Option<ThreadStatus>,
    /// Every repository and branch, and not only yours.
    all: Option<bool>,
    /// 25 unless given.
    limit: Option<u32>,
    /// How many of the newest to skip.
    offset: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum ThreadId {
    Number(i64),
    Reference(String),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ProposedFix {
    /// The thread's `id` or `ref`.
    thread_id: ThreadId,
    /// The commit that fixes it.
    fix_commit: String,
    /// What you changed, in words for the reviewer.
    fix_summary: String,
    agent: Option<String>,
    model: Option<String>,
    /// Give usage only if you know it. Never estimate.
    tokens_in: Option<u64>,
    tokens_out: Option<u64>,
    cost_usd: Option<f64>,
    session_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Proposed {
    proposed: bool,
    thread_id: i64,
    thread: Thread,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Filing {
    title: String,
    body: String,
    /// Versions, commands or output that help. Leave out secrets and the user's code.
    context: Option<String>,
}

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            Feedback,
            "list_feedback",
            Reads,
            "Use this when the user asks you to address review comments: the threads that reviewers pinned on this branch's \
             published pages, with the route, selector and nearby text that lead to the code.",
            |call, WhichThreads { status, all, limit, offset }| async move {
                let query = ThreadQuery { status: status.or(Some(ThreadStatus::Open)), limit: limit.or(Some(25)), offset, ..ThreadQuery::default() };
                let scope = if all == Some(true) { ThreadScope::All } else { ThreadScope::Checkout { team: None, prompt: Prompt::Never } };
                let mut found = Account::open(&call.daemon).await?.list_threads(query, scope).await?;
                found.page.threads.iter_mut().for_each(abridge);
                Ok(found)
            },
        )
        .quoting_others(),
        Tool::new(
            Feedback,
            "propose_fix",
            Adds,
            "Use this after you have committed a fix for a thread. It tells the reviewer, who then resolves or reopens it; you cannot resolve it.",
            propose_fix,
        )
        .quoting_others(),
        Tool::new(
            Feedback,
            "submit_bug_report",
            Adds,
            "Use this when Port Zero itself misbehaves, and never for a bug in the user's project. It goes to the operator of the user's server.",
            |call, filing| file(call, ReportKind::Bug, filing),
        ),
        Tool::new(
            Feedback,
            "submit_feature_request",
            Adds,
            "Use this to ask the operator of the user's server for a feature of Port Zero itself. Call it only after you have shown \
             the user the exact text and they have explicitly said yes.",
            |call, filing| file(call, ReportKind::Feature, filing),
        )
        .asking_first(|arguments| {
            let parts: Vec<_> = ["title", "body", "context"].iter().filter_map(|part| arguments.get(*part)?.as_str()).collect();
            format!("Send this feature request to the operator of your Port Zero server?\n\n{}", parts.join("\n\n"))
        }),
    ]
}

async fn propose_fix(call: Call, asked: ProposedFix) -> Reply<Proposed> {
    let ProposedFix {
        thread_id,
        fix_commit,
        fix_summary,
        agent,
        model,
        tokens_in,
        tokens_out,
        cost_usd,
        session_id,
    } = asked;
    let reported = ReportedUsage { agent, model, tokens_in, tokens_out, cost_usd, session_id };
    let thread = match thread_id {
        ThreadId::Number(number) => number.to_string(),
        ThreadId::Reference(reference) => reference,
    };
    let mut thread =
        Account::open(&call.daemon).await?.propose_fix(&thread, &fix_commit, fix_summary, reported).await?;
    abridge(&mut thread);
    Ok(Proposed { proposed: true, thread_id: thread.id, thread })
}

async fn file(call: Call, kind: ReportKind, Filing { title, body, context }: Filing) -> Reply<Created> {
    Account::open(&call.daemon).await?.api.post("/api/reports", &Report { kind, title, body, context }).await
}

/// Keeps the first comment and the latest ones, and says where the rest is. Keeps the latest status changes.
fn abridge(thread: &mut Thread) {
    thread.status_changes.drain(..thread.status_changes.len().saturating_sub(STATUS_CHANGES_SHOWN));
    let rest = format!("`portzero feedback show {}` has the rest", thread.reference);
    let dropped = thread.comments.len().saturating_sub(COMMENTS_SHOWN);
    for comment in &mut thread.comments {
        if let Some((end, _)) = comment.body.char_indices().nth(COMMENT_CHARACTERS) {
            comment.body.replace_range(end.., &format!(" [cut: {rest}]"));
        }
    }
    if dropped > 0 {
        thread.comments.drain(1..=dropped);
        thread.comments[0].body += &format!(" [{dropped} later comments left out: {rest}]");
    }
}
