//! The question before a deletion on the server.

use std::io::{self, IsTerminal};

use portzero_proto::fault::Failure;

use crate::output::{self, Text};

/// Asks whether to delete `subject`. Fails without a terminal, or unless the answer is yes.
pub fn confirm_deletion(subject: &str) -> anyhow::Result<()> {
    if !io::stdin().is_terminal() {
        let cause = "Nothing was deleted, because stdin is not a terminal to ask on.";
        return Err(Failure::new(Failure::USAGE, cause, "To delete without a question, add --yes.").into());
    }
    let question = format!("Delete {}? This cannot be undone.", Text(subject));
    anyhow::ensure!(output::confirms(&question)?, "Nothing was deleted.");
    Ok(())
}
