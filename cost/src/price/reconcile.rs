//! Squares a session with the running totals that its agent states.

use portzero_proto::cost::{Gap, Nanos, Tokens};

use super::name::ModelName;
use super::{ModelNames, Prices};
use crate::session::{Request, Session, Stated, digest};

/// Titles and the like are in the total but not in the transcript. More than this share is something
/// else, such as a total inherited from another session, and adding it could count it twice.
const MAX_UNEXPLAINED_SHARE: f64 = 0.2;
/// What the web tools that one request calls may add to the total, besides that share.
const MAX_WEB_TOOL_TOKENS: f64 = 100_000.0;

/// A stated total, with the requests that it covers.
struct Comparison {
    stated: Stated,
    name: ModelName,
    request_indexes: Vec<usize>,
    recorded_tokens: Tokens,
}

pub fn apply_stated_totals(prices: &Prices, names: &ModelNames, session: &mut Session) {
    let comparisons = compare_totals(names, session);
    let Some(until) = comparisons.first().map(|comparison| comparison.stated.until) else { return };
    let covered_count = session.requests.partition_point(|request| request.at <= until);
    if !is_plausible(&comparisons, &session.requests[..covered_count]) {
        Gap::AgentDisagrees.add_to(&mut session.gap);
        return;
    }
    let mut is_complete = true;
    for comparison in comparisons {
        // A total below the transcript's is one that a killed run failed to carry on.
        if comparison.stated.tokens.total() < comparison.recorded_tokens.total() {
            is_complete = false;
        } else {
            apply_total(prices, comparison, covered_count, &mut session.requests);
        }
    }
    if is_complete {
        for request in session.requests.iter_mut().filter(|request| request.at <= until) {
            Gap::WebTools.remove_from(&mut request.gap);
        }
    }
    // The sort is stable, so a derived request follows the one whose time it has.
    session.requests.sort_by_key(|request| request.at);
}

/// Sums the totals of one model's spellings, as a reply does not say which of them was requested.
fn compare_totals(names: &ModelNames, session: &mut Session) -> Vec<Comparison> {
    let mut comparisons: Vec<Comparison> = Vec::new();
    for stated in std::mem::take(&mut session.stated) {
        let name = ModelName::parse(&stated.model);
        let is_same_total = |known: &&mut Comparison| known.name.base == name.base;
        if let Some(Comparison { stated: sum, .. }) = comparisons.iter_mut().find(is_same_total) {
            sum.tokens += stated.tokens;
            sum.web_search_count = sum.web_search_count.saturating_add(stated.web_search_count);
            sum.nanos = sum.nanos.zip(stated.nanos).map(|(first, second)| first.saturating_add(second));
            continue;
        }
        let mut request_indexes = Vec::new();
        let mut recorded_tokens = Tokens::default();
        for (index, request) in session.requests.iter().enumerate() {
            if request.at <= stated.until && names[&request.model].base == name.base {
                request_indexes.push(index);
                recorded_tokens += request.tokens;
            }
        }
        comparisons.push(Comparison { stated, name, request_indexes, recorded_tokens });
    }
    comparisons
}

fn is_plausible(comparisons: &[Comparison], requests: &[Request]) -> bool {
    let stated: f64 = comparisons.iter().map(|comparison| comparison.stated.tokens.total() as f64).sum();
    let recorded: f64 = comparisons.iter().map(|comparison| comparison.recorded_tokens.total() as f64).sum();
    let web_tool_users =
        requests.iter().filter(|request| request.gap.is_some_and(|gap| gap.contains(Gap::WebTools)));
    stated - recorded <= stated * MAX_UNEXPLAINED_SHARE + web_tool_users.count() as f64 * MAX_WEB_TOOL_TOKENS
}

/// Appends a request for what the transcript lacks, and then scales the prices to the stated one.
fn apply_total(prices: &Prices, comparison: Comparison, covered_count: usize, requests: &mut Vec<Request>) {
    let Comparison { stated, name, mut request_indexes, recorded_tokens } = comparison;
    if stated.tokens.total() > recorded_tokens.total()
        && let Some(last) = requests[..covered_count].last()
    {
        let search_counts = request_indexes.iter().map(|index| requests[*index].web_search_count);
        let mut remainder = Request {
            key: digest((last.key, &stated.model)),
            at: last.at,
            count: 1,
            model: stated.model.as_str().into(),
            cwd: last.cwd.clone(),
            tokens: stated.tokens.combine(recorded_tokens, u64::saturating_sub),
            web_search_count: search_counts.fold(stated.web_search_count, u32::saturating_sub),
            is_derived: true,
            ..Request::default()
        };
        prices.set_price(&mut remainder, &name);
        request_indexes.push(requests.len());
        requests.push(remainder);
    }
    let covered =
        requests.iter_mut().enumerate().filter(|(index, _)| request_indexes.binary_search(index).is_ok());
    let mut covered: Vec<_> = covered.map(|(_, request)| request).collect();
    let has_users_price = prices.find_users_rates(&name).is_some()
        || covered.iter().any(|request| prices.users.get(&request.model).is_some());
    // Claude Code's total omits Bedrock's regional surcharge.
    let has_surcharge = covered.iter().any(|request| request.is_regional && request.nanos.is_some());
    let list_price = covered.iter().filter_map(|request| request.nanos).fold(0, Nanos::saturating_add);
    if let Some(total) = stated.nanos
        && !has_users_price
        && (!has_surcharge || total >= list_price)
    {
        scale_prices(&mut covered, total);
    }
}

/// The agent may know prices that the table does not.
fn scale_prices(requests: &mut [&mut Request], total: Nanos) {
    let is_priced = requests.iter().all(|request| request.nanos.is_some());
    let weight =
        |request: &Request| u128::from(request.nanos.filter(|_| is_priced).unwrap_or(request.tokens.total()));
    let mut weight_left: u128 = requests.iter().map(|request| weight(request)).sum();
    let is_rounding = is_priced && weight_left.abs_diff(total.into()) <= requests.len() as u128;
    let mut left = total;
    for request in requests.iter_mut().filter(|_| !is_rounding) {
        let share = (u128::from(left) * weight(request) / weight_left.max(1)) as Nanos;
        (left, weight_left) = (left - share, weight_left - weight(request));
        request.nanos = Some(share);
    }
}
