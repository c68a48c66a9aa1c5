//! The rules that select an owner. Any team can register any repository key, so a team's record alone
//! never selects that team.

use portzero_proto::cloud::owner::{OwnedRecord, Owner, OwnerSource};
use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;

use super::OwnerResolver;

#[derive(Debug, Clone)]
pub struct Choice {
    pub owner: Owner,
    pub source: OwnerSource,
}

impl Choice {
    /// Returns the choice of an `owner` that the user named.
    pub fn from_request(owner: Owner) -> Self {
        Self { owner, source: OwnerSource::Requested }
    }
}

pub enum Selection {
    Chosen(Choice),
    /// The user must choose. Their own account is first.
    Ambiguous(Vec<Owner>),
}

impl OwnerResolver {
    /// Selects the account named `requested`, or else the remembered one, or else the only plausible one.
    pub fn select_owner(&self, requested: Option<&str>) -> Reply<Selection> {
        let (owner, source) = match (requested, &self.remembered) {
            (Some(name), _) => (self.get_account(name)?, OwnerSource::Requested),
            (None, Some(remembered)) => (self.validate_remembered(remembered)?, OwnerSource::Remembered),
            (None, None) => return Ok(self.infer_owner()),
        };
        Ok(Selection::Chosen(Choice { owner, source }))
    }

    /// Returns the user's own account or their team with `name`, in any letter case.
    pub fn get_account(&self, name: &str) -> Reply<Owner> {
        let account = self.list_accounts().find(|account| account.name.eq_ignore_ascii_case(name.trim()));
        account.cloned().ok_or_else(|| {
            Failure::new(
                "not_found",
                format!("\"{name:.60}\" is neither your user name nor one of your teams."),
                format!("Use one of: {}.", self.format_account_names()),
            )
        })
    }

    fn validate_remembered(&self, remembered: &Owner) -> Reply<Owner> {
        let cause = match self.list_accounts().find(|account| account.name == remembered.name) {
            Some(account) if account == remembered => return Ok(account.clone()),
            Some(_) => "that team was deleted, and another account has its name now",
            None => "you are no longer a member, or it was deleted",
        };
        Err(Failure::new(
            "owner_unavailable",
            format!("This checkout's owner is {remembered}, but {cause}. Nothing was sent."),
            format!(
                "Run `portzero repository owner NAME` with one of: {}. An agent must ask the user.",
                self.format_account_names()
            ),
        ))
    }

    fn infer_owner(&self) -> Selection {
        let user = &self.listing.user;
        let mut candidates = self.filter_accounts(|_| true);
        candidates.retain(|account| account.is_team);
        if candidates.is_empty() {
            return Selection::Chosen(Choice { owner: user.clone(), source: OwnerSource::Default });
        }
        if let [owner] = self.filter_accounts(|record| record.is_used_for(&self.repository)).as_slice()
            && owner.is_team
        {
            return Selection::Chosen(Choice { owner: owner.clone(), source: OwnerSource::EarlierUse });
        }
        candidates.insert(0, user.clone());
        Selection::Ambiguous(candidates)
    }

    /// Returns the accounts that have a record of the repository for which `predicate` holds.
    fn filter_accounts(&self, predicate: impl Fn(&OwnedRecord) -> bool) -> Vec<Owner> {
        let has_record = |account: &&Owner| {
            self.records.iter().any(|record| record.owner == account.name && predicate(record))
        };
        self.list_accounts().filter(has_record).cloned().collect()
    }

    fn list_accounts(&self) -> impl Iterator<Item = &Owner> {
        std::iter::once(&self.listing.user).chain(&self.listing.teams)
    }

    fn format_account_names(&self) -> String {
        self.list_accounts().map(|account| account.name.as_str()).collect::<Vec<_>>().join(", ")
    }
}
