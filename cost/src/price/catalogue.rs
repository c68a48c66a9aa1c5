//! The genai-prices catalogue, which has older models and earlier prices.

use std::time::{Duration, UNIX_EPOCH};

use genai_prices::{PriceRequest, Usage, UsageKey};
use portzero_proto::cost::Nanos;

use crate::session::Request;

/// Returns the standard price of the tokens of `request` for `model`, at the time of the request.
pub fn calculate_price(model: &str, request: &Request) -> Option<Nanos> {
    let (tokens, count) = (&request.tokens, f64::from(request.count));
    let counts = [
        (UsageKey::INPUT_TOKENS, tokens.prompt()),
        (UsageKey::CACHE_READ_TOKENS, tokens.cache_read),
        (UsageKey::CACHE_WRITE_TOKENS, tokens.cache_write_5m.saturating_add(tokens.cache_write_1h)),
        (UsageKey::CACHE_WRITE_1H_TOKENS, tokens.cache_write_1h),
        (UsageKey::OUTPUT_TOKENS, tokens.output),
    ];
    let usage = Usage::from(counts.map(|(key, tokens)| (key, tokens as f64 / count)));
    let at = UNIX_EPOCH + Duration::from_millis(request.at.try_into().ok()?);
    let usd = genai_prices::calculate(&PriceRequest::new(model, &usage).with_timestamp(at)).ok()?.total_price;
    // It lists some models with no prices.
    (usd > 0.0).then(|| (usd * count * 1e9).round() as Nanos)
}

#[cfg(test)]
mod tests {
    use portzero_proto::cost::Tokens;

    use super::*;
    use crate::price::table::Table;
    use crate::price::{BUILT_IN, BUILT_IN_FROM};

    #[test]
    fn the_built_in_table_agrees_with_the_catalogue() {
        let table: Table = toml::from_str(BUILT_IN).unwrap();
        let mut compared = 0;
        for model in table.models() {
            for (at, cache_read) in
                [BUILT_IN_FROM, jiff::Timestamp::now().as_millisecond()].into_iter().flat_map(|at| {
                    [0, 97_000, 97_001, 196_999, 197_000, 197_001, 269_000, 269_001].map(|n| (at, n))
                })
            {
                let tokens = Tokens {
                    input: 1500,
                    cache_read,
                    cache_write_5m: 1000,
                    cache_write_1h: 500,
                    output: 700,
                    reasoning: 0,
                };
                let request =
                    Request { at, count: 1, model: model.as_str().into(), tokens, ..Request::default() };
                if let Some(listed) = calculate_price(model, &request) {
                    assert_eq!(table.get(model).unwrap().price(&tokens, 1), listed, "{request:?}");
                    compared += 1;
                }
            }
        }
        assert!(compared > 400, "{compared}");
    }
}
