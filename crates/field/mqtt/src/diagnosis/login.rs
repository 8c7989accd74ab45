//! What a broker's reason code means, in CONNACK or DISCONNECT.

use anyhow::{anyhow, Error};
use paho_mqtt::{ConnectReturnCode, ReasonCode};

/// What a client said in CONNECT, any of which a broker may refuse.
pub struct Sent<'a> {
    pub client_id: &'a str,
    pub username: Option<&'a str>,
    pub has_password: bool,
    pub has_certificate: bool,
    pub will_topic: Option<&'a str>,
}

#[derive(Debug, thiserror::Error)]
#[error("the broker refused the login ({0}); {1}")]
struct LoginRefused(String, String);

#[derive(Debug, thiserror::Error)]
#[error("the broker ended the connection after the TLS handshake, and gave no reason; {0}")]
pub struct ClosedAfterHandshake(String);

/// Returns true if TLS succeeded, and the broker then refused CONNECT or hung up on it.
pub fn is_login_failure(error: &Error) -> bool {
    error.is::<LoginRefused>() || error.is::<ClosedAfterHandshake>()
}

/// Explains Paho's error for a client of which nothing more is known.
pub fn after_tls(error: &Error, lacks_certificate: bool) -> Error {
    use paho_mqtt::Error::{ConnectReturn, ReasonCode as Reason};
    match error.downcast_ref() {
        Some(
            ConnectReturn(ConnectReturnCode::UnacceptableProtocolVersion)
            | Reason(ReasonCode::UnsupportedProtocolVersion),
        ) => anyhow!(
            "the broker does not speak MQTT 5, without which it would acknowledge what it refuses"
        ),
        Some(Reason(_) | ConnectReturn(_)) => {
            LoginRefused(error.to_string(), "see its log".to_owned()).into()
        }
        // The broker's TCP reset may have overtaken its alert.
        _ if lacks_certificate => {
            ClosedAfterHandshake("it had asked for a client certificate, and got none".to_owned())
                .into()
        }
        _ => ClosedAfterHandshake("see its log".to_owned()).into(),
    }
}

/// Adds to an error of [`after_tls`] what the client sent. `reason` is the code in CONNACK.
pub fn refused_login(error: Error, reason: Option<ReasonCode>, sent: &Sent) -> Error {
    if error.is::<ClosedAfterHandshake>() {
        return ClosedAfterHandshake(format!(
            "check that it speaks MQTT 5, and {}",
            suspects(sent)
        ))
        .into();
    }
    let Some(reason) = reason.filter(|_| error.is::<LoginRefused>()) else { return error };
    let advice = match reason {
        ReasonCode::ClientIdentifierNotValid => {
            format!(
                "it does not take the client id {}; a gateway's is set by [broker] client_id",
                sent.client_id
            )
        }
        ReasonCode::BadUserNameOrPassword if sent.has_password => {
            "check the user name and the password".to_owned()
        }
        ReasonCode::BadUserNameOrPassword => {
            "it wants a user name and a password, and no password is set".to_owned()
        }
        ReasonCode::NotAuthorized => format!("check {}", suspects(sent)),
        ReasonCode::Banned => "ask its owner to lift the ban".to_owned(),
        ReasonCode::ServerUnavailable
        | ReasonCode::ServerBusy
        | ReasonCode::QuotaExceeded
        | ReasonCode::ConnectionRateExceeded => "it takes no more clients at present".to_owned(),
        ReasonCode::UseAnotherServer | ReasonCode::ServerMoved => {
            "ask its owner for the other address".to_owned()
        }
        _ => "see its log".to_owned(),
    };
    LoginRefused(reason.to_string(), advice).into()
}

fn suspects(
    &Sent { client_id, username, has_password, has_certificate, will_topic }: &Sent,
) -> String {
    let account = match (username, has_password) {
        (Some(name), true) => Some(format!("the user name {name} with its password")),
        (Some(name), false) => Some(format!("the user name {name} without a password")),
        (None, _) if has_certificate => None,
        (None, _) => Some("a client with no user name or password".to_owned()),
    };
    let parts = [
        account,
        Some(format!("the client id {client_id} (a gateway's is set by [broker] client_id)")),
        has_certificate.then(|| "this certificate".to_owned()),
        will_topic.map(|topic| format!("a last will on {topic}")),
    ];
    format!("that it allows {}", Vec::from_iter(parts.into_iter().flatten()).join(", "))
}

/// Explains the end of a connection. `reason` is the code in the broker's DISCONNECT, if it sent one.
pub fn explain_disconnect(reason: Option<ReasonCode>, client_id: &str) -> Error {
    const LOST: &str = "the connection to the broker was lost";
    match reason {
        None => anyhow!(LOST),
        Some(reason @ ReasonCode::SessionTakenOver) => {
            anyhow!("{LOST} ({reason}): another client has connected under the id {client_id}")
        }
        Some(reason) => anyhow!("{LOST}: the broker ended it ({reason})"),
    }
}
