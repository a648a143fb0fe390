//! Certificates: checking them before any socket is open, and trusting the scene's authority alone.

use std::fmt;
use std::sync::{Arc, LazyLock};

use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, PrivateKeyDer, SignatureVerificationAlgorithm, UnixTime,
};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::sign::CertifiedKey;
use rustls::{CertificateError, Error, RootCertStore};

/// What a process needs for mutual TLS.
#[derive(Clone)]
pub struct Credentials {
    pub(super) authority: Vec<u8>,
    pub(super) certificate: Vec<u8>,
    pub(super) key: Vec<u8>,
}

/// The field that is at fault, and the cause.
type FieldError = (&'static str, String);

impl Credentials {
    /// The contents of three PEM files: the authority's certificate, this process's with any intermediate ones, and its key.
    pub fn new(authority: impl Into<Vec<u8>>, certificate: impl Into<Vec<u8>>, key: impl Into<Vec<u8>>) -> Self {
        Self { authority: authority.into(), certificate: certificate.into(), key: key.into() }
    }

    /// Finds what would make a peer with the same authority refuse this process.
    pub(super) fn check(&self, listens: bool, connects: bool) -> Result<(), FieldError> {
        let (provider, mut roots) = (Arc::new(provider()), RootCertStore::empty());
        for root in certificates("authority", &self.authority)? {
            roots.add(root).map_err(|cause| ("authority", explain(cause)))?;
        }
        let chain = certificates("certificate", &self.certificate)?;
        let key = PrivateKeyDer::from_pem_slice(&self.key)
            .map_err(|_| ("key", "it holds no private key in PEM, or one that needs a password".into()))?;
        let at_fault = |cause| ("certificate", explain(cause));
        let (own, between, now) =
            (ParsedCertificate::try_from(&chain[0]).map_err(at_fault)?, &chain[1..], UnixTime::now());
        CertifiedKey::from_der(chain.clone(), key, &provider).map_err(|cause| ("key", explain(cause)))?;
        if listens {
            let algorithms = provider.signature_verification_algorithms.all;
            rustls::client::verify_server_cert_signed_by_trust_anchor(&own, &roots, between, now, algorithms)
                .map_err(at_fault)?;
        }
        if connects {
            let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider).build();
            let verifier = verifier.map_err(|cause| ("authority", cause.to_string()))?;
            verifier.verify_client_cert(&chain[0], between, now).map_err(at_fault)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}

fn certificates(field: &'static str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, FieldError> {
    let all = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
    all.ok().filter(|all| !all.is_empty()).ok_or((field, "it holds no certificate in PEM, or a damaged one".into()))
}

fn explain(cause: Error) -> String {
    match cause {
        Error::InconsistentKeys(_) => "it is not the key of the certificate".into(),
        Error::InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::BadSignature) => {
            "it was not issued by the authority".into()
        }
        Error::InvalidCertificate(CertificateError::BadEncoding) => "it is damaged".into(),
        Error::InvalidCertificate(cause) => format!("it is not valid: {cause}"),
        cause => cause.to_string(),
    }
}

/// When Zenoh connects, it trusts the web's public roots beside the authority that it is given, and has no setting against
/// that. It does use the process's default cryptography. So this installs one under which no public root has signed anything.
pub(super) fn distrust_public_roots() -> Result<(), &'static str> {
    static IS_INSTALLED: LazyLock<bool> = LazyLock::new(|| provider().install_default().is_ok());
    let cause = "this program has set rustls's default provider, under which Zenoh would trust public authorities too";
    if *IS_INSTALLED { Ok(()) } else { Err(cause) }
}

#[allow(deprecated, reason = "it is the one that Zenoh is built with")]
fn plain_provider() -> CryptoProvider {
    ring::default_provider()
}

fn provider() -> CryptoProvider {
    type Algorithm = &'static dyn SignatureVerificationAlgorithm;
    static PLAIN: LazyLock<WebPkiSupportedAlgorithms> =
        LazyLock::new(|| plain_provider().signature_verification_algorithms);
    static WRAPPED: LazyLock<Vec<Private>> = LazyLock::new(|| PLAIN.all.iter().copied().map(Private).collect());
    static ALL: LazyLock<Vec<Algorithm>> = LazyLock::new(|| WRAPPED.iter().map(|it| it as Algorithm).collect());
    let signature_verification_algorithms = WebPkiSupportedAlgorithms { all: &ALL, mapping: PLAIN.mapping };
    CryptoProvider { signature_verification_algorithms, ..plain_provider() }
}

/// An algorithm for certificates that refuses the key of any public root.
#[derive(Debug)]
struct Private(&'static dyn SignatureVerificationAlgorithm);

impl SignatureVerificationAlgorithm for Private {
    fn verify_signature(&self, key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        if webpki_roots::TLS_SERVER_ROOTS.iter().any(|root| root.subject_public_key_info.ends_with(key)) {
            return Err(InvalidSignature);
        }
        self.0.verify_signature(key, message, signature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.0.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.0.signature_alg_id()
    }
}

#[cfg(test)]
mod tests {
    use x509_parser::prelude::{FromDer, X509Certificate};

    use super::*;

    /// A root's own certificate is one that it has really signed.
    #[test]
    fn what_a_public_root_has_signed_is_refused() {
        distrust_public_roots().unwrap();
        let count = |provider: &CryptoProvider| {
            let roots =
                webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().map(|it| X509Certificate::from_der(it).unwrap().1);
            let is_signed = |root: &X509Certificate<'_>| {
                let (key, message) = (&root.public_key().subject_public_key.data, root.tbs_certificate.as_ref());
                let mut algorithms = provider.signature_verification_algorithms.all.iter();
                algorithms.any(|it| it.verify_signature(key, message, &root.signature_value.data).is_ok())
            };
            roots.filter(is_signed).count()
        };
        assert!(count(&plain_provider()) > 50);
        assert_eq!(count(CryptoProvider::get_default().unwrap()), 0);
    }
}
