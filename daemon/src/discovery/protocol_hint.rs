//! Recognises databases and brokers, which get an address and never an HTTP URL or an HTTP probe.

use portzero_proto::view::Protocol;

/// Each protocol with its servers' program or image names, and its default ports.
const SERVERS: [(Protocol, &[&str], &[u16]); 4] = [
    (
        Protocol::Postgres,
        &["postgres", "postgresql", "postmaster", "pgbouncer", "postgis", "pgvector", "timescaledb"],
        &[5432],
    ),
    (Protocol::Mysql, &["mysql", "mysqld", "mariadb", "mariadbd"], &[3306]),
    (Protocol::Redis, &["redis", "redis-server", "valkey", "valkey-server", "keydb-server"], &[6379]),
    (Protocol::Tcp, &["mongo", "mongod", "memcached", "sqlservr"], &[1433, 5672, 9042, 11211, 27017]),
];

/// Returns the protocol of a server that is known not to speak HTTP. `programs` are the names of its
/// executable or image, without a directory or version. `ports` are its client port and its backend port.
pub fn guess_protocol(programs: &[&str], ports: &[u16]) -> Option<Protocol> {
    let by_program =
        SERVERS.iter().find(|(_, names, _)| programs.iter().any(|program| names.contains(program)));
    let by_port = SERVERS.iter().find(|(.., defaults)| ports.iter().any(|port| defaults.contains(port)));
    by_program.or(by_port).map(|(protocol, ..)| *protocol)
}
