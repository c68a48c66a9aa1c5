//! The crate through its public API.

mod assets;
mod bounds;
mod random;
mod redaction;
mod secrets;
mod slugs;
mod values;

use portzero_routes::{Hit, Route, RouteTable};

fn hit(status: u16) -> Hit<'static> {
    Hit { status, micros: 900, test: None, unix_millis: 0 }
}

fn get(table: &mut RouteTable, status: u16, paths: impl IntoIterator<Item = impl AsRef<str>>) {
    paths.into_iter().for_each(|path| table.record("GET", path.as_ref(), hit(status)));
}

fn table_of(paths: impl IntoIterator<Item = impl AsRef<str>>) -> RouteTable {
    let mut table = RouteTable::default();
    get(&mut table, 200, paths);
    table
}

fn template(path: &str) -> String {
    table_of([path]).read().remove(0).path
}

/// `/users/{id} x2`, for each route.
fn lines(routes: &[Route]) -> Vec<String> {
    routes.iter().map(|route| format!("{} x{}", route.path, route.tally.count)).collect()
}

fn total(routes: &[Route]) -> u64 {
    routes.iter().map(|route| route.tally.count).sum()
}
