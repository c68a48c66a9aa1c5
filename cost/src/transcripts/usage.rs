//! Rules for usage records that several agents share. Where a breakdown exceeds its total, the total wins.

use portzero_proto::cost::Tokens;

/// Providers' response ids have at least this many random characters.
const MIN_RANDOM_LENGTH: usize = 24;

/// Divides `prompt`, which includes the tokens that were read from and written to the cache.
pub fn split_prompt(prompt: u64, cache_read: u64, cache_write: u64) -> Tokens {
    let cache_read = cache_read.min(prompt);
    let cache_write_5m = cache_write.min(prompt - cache_read);
    Tokens { input: prompt - cache_read - cache_write_5m, cache_read, cache_write_5m, ..Tokens::default() }
}

/// Divides `cache_write`, which includes `cache_write_1h`.
pub fn split_cache_write(cache_write: u64, cache_write_1h: u64) -> Tokens {
    let cache_write_1h = cache_write_1h.min(cache_write);
    Tokens { cache_write_5m: cache_write - cache_write_1h, cache_write_1h, ..Tokens::default() }
}

/// Whether `id` has the form of a provider's random id. A gateway's may be a constant or a counter.
pub fn is_provider_id(id: &str, prefix: &str) -> bool {
    id.strip_prefix(prefix).is_some_and(|random| random.len() >= MIN_RANDOM_LENGTH)
}
