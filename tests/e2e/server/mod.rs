//! The self-hosted server, and the commands and tools that use it.

/// Makes two tests of each function that takes a [`Cloud`](portzero_tests::Cloud). A test's other needs
/// follow its name.
macro_rules! on_both_databases {
    ($($test:ident $(: $need:ident)?),* $(,)?) => {
        on_both_databases!(@ sqlite Sqlite $($test [$($need)?])*);
        on_both_databases!(@ postgres Postgres $($test [Postgres $(, $need)?])*);
    };
    (@ $module:ident $database:ident $($test:ident [$($needs:ident),*])*) => {
        mod $module {
            $(#[test]
            fn $test() {
                let world = portzero_tests::world!($($needs),*);
                super::$test(world.cloud(portzero_tests::Database::$database));
            })*
        }
    };
}

mod account_deletion;
mod account_pages;
mod account_races;
mod accounts;
mod certificate;
mod consent;
mod device_retries;
mod endpoints;
mod feedback;
mod github;
mod guide;
mod ledger;
mod local;
mod login;
mod operating;
mod owners;
mod pages;
pub mod person;
mod renames;
mod review;
mod routes;
pub mod shop;
mod team_ledger;
mod team_members;
mod teams;
mod threads;
mod tools;
mod users;
