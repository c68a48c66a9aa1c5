//! Decides under which account and label `publish` shares a name.

use portzero_proto::cloud::owner::{ALREADY_PUBLISHED, Owner, parse_label_owner};
use portzero_proto::fault::Failure;
use portzero_proto::ipc::{Publish, Reply};
use portzero_proto::name::{self, Domain};

use crate::cloud::owner::{Choice, OwnerResolver, Selection};

pub struct Destination {
    pub label: String,
    pub owner: Owner,
    /// The checkout's owner. None if a tag or an existing link decided the account.
    pub choice: Option<Choice>,
    /// The label whose share link must be withdrawn.
    pub replaced_label: Option<String>,
}

pub enum Resolution {
    Resolved(Destination),
    Ambiguous(Vec<Owner>),
}

/// Returns the destination of the local name `domain`, which is shared as `current_label` so far.
pub fn resolve_local_name(
    resolver: &OwnerResolver,
    request: &Publish,
    domain: &Domain,
    current_label: Option<&str>,
) -> Reply<Resolution> {
    // Publishing again keeps the link, whatever the checkout's owner is by now.
    if let Some(label) = current_label
        && request.team.is_none()
        && !request.replace
        && resolver.list_published_labels().any(|published| published == label)
    {
        return resolve_fixed_label(resolver, label, None).map(Resolution::Resolved);
    }
    let choice = match resolver.select_owner(request.team.as_deref())? {
        Selection::Chosen(choice) => choice,
        Selection::Ambiguous(candidates) => return Ok(Resolution::Ambiguous(candidates)),
    };
    let label = name::cloud_label(&name::label(domain.stem()), &choice.owner.name);
    let replaced_label = current_label.filter(|current| *current != label && resolver.is_published(current));
    if let Some(current) = replaced_label
        && !request.replace
    {
        return Err(Failure::new(
            ALREADY_PUBLISHED,
            format!(
                "{domain} is published as {current}. Publishing it as {label} would end that share link."
            ),
            "Add --replace to end it.",
        ));
    }
    Ok(Resolution::Resolved(Destination {
        label,
        owner: choice.owner.clone(),
        choice: Some(choice),
        replaced_label: replaced_label.map(str::to_owned),
    }))
}

/// Returns the destination for `label`, which names its account itself. `team` must agree with it.
pub fn resolve_fixed_label(resolver: &OwnerResolver, label: &str, team: Option<&str>) -> Reply<Destination> {
    let owner_name = parse_label_owner(label);
    let owner = resolver.get_account(owner_name).map_err(|failure| {
        let message = format!("{label} ends in --{owner_name}, which is neither you nor one of your teams.");
        Failure::new("not_your_name", message, format!("End it in --{{cloud-username}}. {}", failure.fix))
    })?;
    let choice = match team {
        None => None,
        Some(team) if resolver.get_account(team)? == owner => Some(Choice::from_request(owner.clone())),
        Some(team) => {
            return Err(Failure::new(
                Failure::USAGE,
                format!("{label} belongs to {owner} by its name, which contradicts --team {team}."),
                "Leave out --team, or change the name in PZ_TUNNEL.",
            ));
        }
    };
    Ok(Destination { label: label.to_owned(), owner, choice, replaced_label: None })
}

impl Destination {
    /// Stores the checkout's owner once the name is published, and returns notes for the user.
    pub async fn finish_publication(&self, resolver: &OwnerResolver, domain: &Domain) -> Vec<String> {
        let mut notes = vec![format!("{} and its threads belong to {}.", self.label, self.owner)];
        if let Some(choice) = &self.choice {
            notes.extend(resolver.finish_operation(choice).await);
        } else if resolver.has_remembered_owner()
            && let Ok(Selection::Chosen(Choice { owner, .. })) = resolver.select_owner(None)
            && owner != self.owner
        {
            let fix = match domain.cloud_label() {
                Some(_) => format!("`portzero repository owner {}` changes that", self.owner.name),
                None => format!("`portzero publish {} --replace` moves the link there", domain.stem()),
            };
            notes.push(format!("This checkout's owner is {owner}, which gets its reviews. {fix}."));
        }
        notes
    }
}
