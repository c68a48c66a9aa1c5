//! Binds the server's approval of a name to one program, so that a share link does not follow the name.

use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;
use portzero_proto::view::TunnelStatus;

use super::{Cloud, Share, State};
use crate::registry::{ApprovedProgram, Table, Target};

impl Share {
    /// Fails unless visitors may reach `target`, which may have taken the name after they were admitted.
    pub fn check_target(&self, target: &Target) -> Reply<()> {
        let claim = &target.claim;
        let is_approved = self.approved_program.as_ref() == Some(&claim.claimant.describe_program());
        if is_approved
            && self.checkout.as_ref() == claim.claimant.checkout()
            && self.directory == target.directory
        {
            return Ok(());
        }
        Err(Failure::new(
            "handed_over",
            "Another checkout or program has taken this name.",
            "Publish it again.",
        ))
    }

    pub fn is_approved(&self) -> bool {
        self.approved_program.as_ref() == Some(&self.program)
    }

    /// Says why visitors are kept out, if another program was approved.
    pub(super) fn get_program_mismatch(&self) -> Option<Failure> {
        let approved = self.approved_program.as_ref().filter(|_| !self.is_approved())?;
        Some(Failure::new(
            "program_changed",
            format!("It was published for {approved}, and {} serves it now.", self.program),
            format!("To let visitors reach this program, run `portzero publish {}`.", self.domain.stem()),
        ))
    }
}

impl Cloud {
    /// Stores the program of each offer that the server has approved and that has none, and drops that of
    /// each offer that the server no longer approves. Returns whether anything changed.
    pub(super) fn bind_programs(&self, table: &Table) -> bool {
        let changes = list_binding_changes(&self.state.borrow(), table);
        if changes.is_empty() {
            return false;
        }
        self.registry.edit(|names| {
            for (share, approval) in changes {
                names.record(&share.domain).approval = approval;
            }
        });
        true
    }
}

fn list_binding_changes(
    state: &State,
    table: &Table,
) -> Vec<(std::sync::Arc<Share>, Option<ApprovedProgram>)> {
    let mut changes = Vec::new();
    for share in state.shares.values() {
        let Some(Ok(standing)) = state.verdict(share) else { continue };
        let Some(name) = table.names.get(&share.domain) else { continue };
        let repository = &standing.repository_url;
        let is_bound = name.approval.as_ref().is_some_and(|approval| approval.repository == *repository);
        let is_published = standing.status == TunnelStatus::Published;
        let is_running = name
            .target
            .as_ref()
            .is_some_and(|target| target.claim.claimant.describe_program() == share.program);
        if is_published && !is_bound && is_running {
            let approval = ApprovedProgram { repository: repository.clone(), program: share.program.clone() };
            changes.push((share.clone(), Some(approval)));
        } else if !is_published && is_bound {
            changes.push((share.clone(), None));
        }
    }
    changes
}
