//! A table of prices, as the built-in one and the user's are both written.

use std::collections::HashMap;

use portzero_proto::cost::{Nanos, Tokens};
use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
pub struct Table(HashMap<String, Rates>);

/// US dollars for a million tokens.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rates {
    input: Rate,
    output: Rate,
    cache_read: Option<Rate>,
    cache_write: Option<Rate>,
    cache_write_1h: Option<Rate>,
    /// These apply to the whole of a request whose prompt has more than `above` tokens.
    long: Option<Box<Rates>>,
    #[serde(default)]
    above: u64,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
struct Rate(f64);

impl TryFrom<f64> for Rate {
    type Error = &'static str;

    fn try_from(rate: f64) -> Result<Self, Self::Error> {
        (rate.is_finite() && rate >= 0.0).then_some(Self(rate)).ok_or("a price is a number of 0 or more")
    }
}

impl Table {
    pub fn get(&self, model: &str) -> Option<&Rates> {
        self.0.get(model)
    }

    #[cfg(test)]
    pub fn models(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }
}

impl Rates {
    /// The price of `requests` requests of equal size.
    pub fn price(&self, tokens: &Tokens, requests: u32) -> Nanos {
        if let Some(long) =
            self.long.as_ref().filter(|long| tokens.prompt() / u64::from(requests) > long.above)
        {
            return long.price(tokens, requests);
        }
        let write = self.cache_write.unwrap_or(self.input);
        let parts = [
            (tokens.input, self.input),
            (tokens.output, self.output),
            (tokens.cache_read, self.cache_read.unwrap_or(self.input)),
            (tokens.cache_write_5m, write),
            (tokens.cache_write_1h, self.cache_write_1h.unwrap_or(write)),
        ];
        (parts.iter().map(|(count, rate)| *count as f64 * rate.0).sum::<f64>() * 1e3).round() as Nanos
    }

    /// Whether some request in a sum of this size may have had long-context prices.
    pub fn may_be_long(&self, tokens: &Tokens) -> bool {
        self.long.as_ref().is_some_and(|long| tokens.prompt() > long.above)
    }
}
