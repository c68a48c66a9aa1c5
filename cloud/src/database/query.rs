//! Runs a query, and reads its rows into any type with fields named like the columns.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::{Any, Column, Encode, Executor, Row, SqlSafeStr, Type};

use crate::error::{Error, Result};

pub struct Query(sqlx::query::Query<'static, Any, AnyArguments>);

#[derive(Deserialize)]
pub struct Id {
    pub id: i64,
}

pub fn sql(text: impl SqlSafeStr) -> Query {
    Query(sqlx::query(text))
}

impl Query {
    pub fn bind<'v>(self, value: impl Encode<'v, Any> + Type<Any>) -> Self {
        Self(self.0.bind(value))
    }

    /// Returns how many rows it changed.
    pub async fn run(self, db: impl Executor<'_, Database = Any>) -> Result<u64> {
        Ok(self.0.execute(db).await?.rows_affected())
    }

    pub async fn all<T: DeserializeOwned>(self, db: impl Executor<'_, Database = Any>) -> Result<Vec<T>> {
        self.0.fetch_all(db).await?.iter().map(read).collect()
    }

    /// Runs to the end, so that SQLite has finished a write with RETURNING when this returns.
    pub async fn maybe<T: DeserializeOwned>(
        self,
        db: impl Executor<'_, Database = Any>,
    ) -> Result<Option<T>> {
        Ok(self.all(db).await?.into_iter().next())
    }

    pub async fn one<T: DeserializeOwned>(self, db: impl Executor<'_, Database = Any>) -> Result<T> {
        self.maybe(db).await?.ok_or_else(|| sqlx::Error::RowNotFound.into())
    }
}

fn read<T: DeserializeOwned>(row: &AnyRow) -> Result<T> {
    let value = |index| {
        row.try_get::<Option<i64>, _>(index)
            .map(Value::from)
            .or_else(|_| row.try_get::<String, _>(index).map(Value::from))
    };
    let fields = row.columns().iter().map(|column| Ok((column.name().to_owned(), value(column.ordinal())?)));
    serde_json::from_value(Value::Object(fields.collect::<Result<_>>()?)).map_err(Error::internal)
}

/// For `#[serde(deserialize_with)]` on a column that holds 0 or 1.
pub fn flag<'de, D: Deserializer<'de>>(column: D) -> std::result::Result<bool, D::Error> {
    Ok(i64::deserialize(column)? != 0)
}

/// Returns `ids` for an `IN (…)` list. It starts with 0, which no row has, because the list may not be empty.
pub fn format_id_list(ids: impl Iterator<Item = i64>) -> String {
    ids.fold("0".to_owned(), |list, id| format!("{list},{id}"))
}

pub fn nonempty(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

/// RFC 3339 in whole seconds, which sorts as text.
pub fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}
