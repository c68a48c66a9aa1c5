//! Real git repositories and transcripts in, ledger entries out.

mod attribution;
mod catching_up;
mod claude_usage;
mod codex_usage;
mod files;
mod formats;
mod ledger;
mod merging;
mod pricing;
mod queries;
mod random_histories;
mod repositories;
mod rewrites;
mod samples;
mod shop;
mod user_text;
