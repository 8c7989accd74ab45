//! Why a connection has failed, in words for the gateway's log.

use core::fmt;

use mqttrs::ConnectReturnCode;
use rustls::{AlertDescription, CertificateError, PeerMisbehaved};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the connection was closed")]
    Closed,
    #[error("no answer came in time")]
    Timeout,
    #[error("{}", Diagnosis(.0))]
    Tls(rustls::Error),
    #[error("the broker has sent a message that is too large")]
    TooLarge,
    #[error("the broker does not speak MQTT 3.1.1")]
    NotMqtt,
    #[error("the broker refuses the node: {0:?}")]
    Refused(ConnectReturnCode),
    #[error("its identity needs an algorithm that this firmware lacks")]
    UnknownAlgorithm,
}

impl From<rustls::Error> for Error {
    fn from(error: rustls::Error) -> Self {
        Self::Tls(error)
    }
}

struct Diagnosis<'a>(&'a rustls::Error);

impl fmt::Display for Diagnosis<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        use rustls::Error::{AlertReceived, InvalidCertificate};
        use CertificateError::*;
        f.write_str(match self.0 {
            InvalidCertificate(UnknownIssuer) => "the broker's certificate is from another CA",
            InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
                "the broker's certificate is for another name"
            }
            InvalidCertificate(Revoked) => "the broker's certificate is revoked",
            InvalidCertificate(Expired | ExpiredContext { .. }) => {
                "the broker's certificate has expired"
            }
            AlertReceived(AlertDescription::CertificateRevoked) => {
                "the node's certificate is revoked"
            }
            AlertReceived(AlertDescription::CertificateExpired) => {
                "the node's certificate has expired"
            }
            AlertReceived(AlertDescription::UnknownCA) => "the broker does not know the node's CA",
            AlertReceived(AlertDescription::HandshakeFailure)
            | rustls::Error::PeerMisbehaved(
                PeerMisbehaved::SelectedUnofferedKxGroup
                | PeerMisbehaved::IllegalHelloRetryRequestWithUnofferedNamedGroup,
            ) => "the broker lacks the node's post-quantum group, its signatures or ChaCha20",
            AlertReceived(AlertDescription::ProtocolVersion) => "the broker lacks TLS 1.3",
            other => return write!(f, "TLS has failed: {other}"),
        })
    }
}
