//! Mutual TLS between replicas. Each derives the same key from the server's secret, and trusts only that key.

use std::sync::Arc;

use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use sha2::{Digest, Sha256};
use tokio_rustls::{TlsAcceptor, TlsConnector};

pub const PEER_NAME: &str = "replica.invalid";
/// The DER that precedes the 32-byte seed in an Ed25519 private key: RFC 8410, section 7.
const ED25519_PKCS8_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

pub struct PeerTls {
    pub acceptor: TlsAcceptor,
    pub connector: TlsConnector,
}

impl PeerTls {
    pub fn derive_from(secret: &str) -> anyhow::Result<Self> {
        let seed = Sha256::digest(format!("replica key {secret}"));
        let key = PrivatePkcs8KeyDer::from([ED25519_PKCS8_PREFIX, &seed].concat());
        let key_pair = rcgen::KeyPair::from_pkcs8_der_and_sign_algo(&key, &rcgen::PKCS_ED25519)?;
        let certificate = rcgen::CertificateParams::new([PEER_NAME.into()])?.self_signed(&key_pair)?;
        let chain = vec![certificate.der().clone()];
        let mut roots = RootCertStore::empty();
        roots.add(certificate.der().clone())?;
        let roots = Arc::new(roots);
        let provider = Arc::new(portzero_link::crypto());

        let verifier =
            WebPkiClientVerifier::builder_with_provider(roots.clone(), provider.clone()).build()?;
        let server = ServerConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_client_cert_verifier(verifier)
            .with_single_cert(chain.clone(), key.clone_key().into())?;
        let client = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_root_certificates(roots)
            .with_client_auth_cert(chain, key.into())?;
        Ok(Self { acceptor: Arc::new(server).into(), connector: Arc::new(client).into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn is_accepted(connector: &TlsConnector, acceptor: &TlsAcceptor) -> bool {
        let (client, server) = tokio::io::duplex(1 << 16);
        let connecting = connector.connect(PEER_NAME.try_into().unwrap(), client);
        let (_client, accepted) = tokio::join!(connecting, acceptor.accept(server));
        accepted.is_ok()
    }

    #[tokio::test]
    async fn handshake_needs_the_same_secret() {
        let [first, second, other] =
            ["one", "one", "two"].map(|secret| PeerTls::derive_from(secret).unwrap());
        assert!(is_accepted(&first.connector, &second.acceptor).await);
        assert!(!is_accepted(&other.connector, &second.acceptor).await);
        assert!(!is_accepted(&first.connector, &other.acceptor).await);
    }

    #[tokio::test]
    async fn client_that_trusts_the_server_still_needs_the_secret() {
        let [server, other] = ["one", "two"].map(|secret| PeerTls::derive_from(secret).unwrap());
        let mut config = ClientConfig::clone(server.connector.config());
        config.client_auth_cert_resolver = other.connector.config().client_auth_cert_resolver.clone();
        assert!(!is_accepted(&Arc::new(config).into(), &server.acceptor).await);
    }
}
