//! Prices each request: by the user's table, else the agent's own figure, else the list price.

mod catalogue;
mod name;
mod reconcile;
mod table;
mod tiers;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use portzero_proto::cost::{Gap, Nanos};
use portzero_proto::fault::Failure;

use self::name::{Endpoint, ModelName};
use self::table::{Rates, Table};
use self::tiers::TierTable;
use crate::session::{Millis, Request, Session, digest};

const BUILT_IN: &str = include_str!("prices.toml");
const TIERS: &str = include_str!("tiers.toml");
/// 2026-08-21, the day of the latest change to a price in the built-in table.
const BUILT_IN_FROM: Millis = 1_787_270_400_000;

/// Anthropic and OpenAI both charge $10 for 1,000 searches.
const WEB_SEARCH_PRICE: Nanos = 10_000_000;
/// For Claude on a regional Bedrock endpoint, or with US-only inference.
const REGIONAL_MULTIPLIER: f64 = 1.1;

/// Each of a session's few model names is parsed once.
type ModelNames = HashMap<Arc<str>, ModelName>;

pub struct Prices {
    users: Table,
    built_in: Table,
    tiers: TierTable,
    /// Changes when a price may have.
    pub(crate) version: u64,
}

impl Prices {
    /// `users_table` need not exist.
    pub fn load(users_table: &Path) -> Result<Self, Failure> {
        let unusable = |cause: &dyn std::fmt::Display| {
            Failure::new(
                "bad_prices",
                format!("Cannot use the prices in {}: {cause}", users_table.display()),
                "Write a line for each model, in dollars for a million tokens: \"my-model\" = { input = 3, output = 15 }",
            )
        };
        let text = match fs::read_to_string(users_table) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            text => text.map_err(|error| unusable(&error))?,
        };
        Ok(Self {
            users: toml::from_str(&text).map_err(|error| unusable(&error))?,
            built_in: toml::from_str(BUILT_IN).expect("the built-in prices are tested"),
            tiers: toml::from_str(TIERS).expect("the built-in tiers are tested"),
            version: digest((text, BUILT_IN, TIERS, env!("CARGO_PKG_VERSION"))),
        })
    }

    pub fn apply(&self, session: &mut Session) {
        let mut names = ModelNames::new();
        for request in &mut session.requests {
            let name = names.entry(request.model.clone()).or_insert_with_key(|model| ModelName::parse(model));
            self.set_price(request, name);
        }
        reconcile::apply_stated_totals(self, &names, session);
        if let Some(session_gap) = session.gap {
            for request in session.requests.iter_mut().filter(|request| request.gap.is_some()) {
                session_gap.add_to(&mut request.gap);
            }
        }
    }

    fn set_price(&self, request: &mut Request, name: &ModelName) {
        let token_price = if let Some(rates) = self.users.get(&request.model) {
            Some(apply_rates(rates, request))
        } else if let Some(rates) = self.find_users_rates(name) {
            self.apply_tier(apply_rates(rates, request), &name.base, name, request)
        } else if request.nanos.is_some() {
            return;
        } else {
            self.calculate_list_price(request, name)
        };
        let search_price = Nanos::from(request.web_search_count) * WEB_SEARCH_PRICE;
        request.nanos = token_price.map(|price| price.saturating_add(search_price));
    }

    /// Returns the user's standard rates for the model, whatever its tier.
    fn find_users_rates(&self, name: &ModelName) -> Option<&Rates> {
        self.users.get(&name.recorded).or_else(|| self.users.get(&name.base))
    }

    fn calculate_list_price(&self, request: &mut Request, name: &ModelName) -> Option<Nanos> {
        let alias_target = name.resolve_alias(request.at);
        if alias_target.is_some() {
            Gap::ModelAlias.add_to(&mut request.gap);
        }
        let model = alias_target.unwrap_or(&name.base);
        let rates = self.built_in.get(model);
        let mut price = rates.map(|rates| apply_rates(rates, request));
        if price.is_none() || request.at < BUILT_IN_FROM {
            // The catalogue matches Claude's other spellings by prefix, and so as an earlier version.
            let spellings = if model.starts_with("claude") { &[model][..] } else { &[&name.recorded, model] };
            price = spellings.iter().find_map(|model| catalogue::calculate_price(model, request)).or(price);
        }
        let price = self.apply_tier(price?, model, name, request)?;
        if name.endpoint == Endpoint::GovCloud {
            Gap::Region.add_to(&mut request.gap);
        }
        // The surcharge began with Claude 4.5, as the built-in table does.
        request.is_regional = rates.is_some() && (request.is_regional || name.endpoint == Endpoint::Regional);
        Some(if request.is_regional { multiply(price, REGIONAL_MULTIPLIER) } else { price })
    }

    fn apply_tier(&self, price: Nanos, model: &str, name: &ModelName, request: &Request) -> Option<Nanos> {
        let Some(tier) = name.tier else { return Some(price) };
        let prompt_size = request.tokens.prompt() / u64::from(request.count);
        Some(multiply(price, self.tiers.get_multiplier(model, tier, prompt_size)?))
    }
}

fn apply_rates(rates: &Rates, request: &mut Request) -> Nanos {
    if request.count > 1 && rates.may_be_long(&request.tokens) {
        Gap::RequestSizes.add_to(&mut request.gap);
    }
    rates.price(&request.tokens, request.count)
}

fn multiply(price: Nanos, multiplier: f64) -> Nanos {
    (price as f64 * multiplier).round() as Nanos
}
