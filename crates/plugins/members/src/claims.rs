//! Who may use which client id. Times are in seconds since 1970.

use std::collections::{BTreeMap, HashMap};

use pqiot_os::time::DAY;
use pqiot_pki::Subject;
use serde::{Deserialize, Serialize};

/// A little longer than Mosquitto keeps a session, since its last use is saved only once a day.
const SESSION_LIFETIME: i64 = 33 * DAY;
const MAX_SESSIONS_PER_MEMBER: usize = 256;
/// A longer id gets no session, so that the file stays small.
const MAX_SESSION_ID_BYTES: usize = 256;

/// How the ids begin that Mosquitto and pqiot make. They are random, or reserved for their member.
const GENERATED_IDS: [&str; 5] =
    ["auto-", "pqiot-collector-", "pqiot-desk-", "pqiot-gateway-", "pqiot-subscriber-"];

/// Whether a connection leaves a session on the broker.
#[derive(Clone, Copy, PartialEq)]
pub enum Persistence {
    No,
    /// A clean start in MQTT 5 does if it has a session expiry, which Mosquitto tells no plugin.
    Perhaps,
    Yes,
}

/// Mosquitto's handle for a connection.
pub type Connection = usize;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Session {
    /// The member's common name and its own name.
    owner: [String; 2],
    used: i64,
    /// False if it only may exist. It then gives way to its member's newer sessions.
    is_certain: bool,
}

pub type Sessions = BTreeMap<String, Session>;

#[derive(Default)]
pub struct Claims {
    /// The persistent sessions, by client id. They must outlast a restart, as Mosquitto's do.
    pub sessions: Sessions,
    /// True if `sessions` has changed since this was last reset.
    pub has_changed: bool,
    /// Each client id that is in use, with its owner and its newest connection.
    connected: HashMap<String, ([String; 2], Connection)>,
    ids: HashMap<Connection, String>,
}

impl Claims {
    pub fn new(sessions: Sessions) -> Self {
        Self { sessions, ..Self::default() }
    }

    /// Gives `id` to the connection, or says why not.
    pub fn connect(
        &mut self,
        connection: Connection,
        (id, subject): (&str, &Subject),
        persistence: Persistence,
        now: i64,
    ) -> Result<(), &'static str> {
        let owner = [subject.common_name.clone(), subject.member.clone()];
        let connected = &self.connected;
        self.sessions.retain(|id, session| {
            now - session.used < SESSION_LIFETIME || connected.contains_key(id)
        });
        let holder = self
            .connected
            .get(id)
            .map(|(holder, _)| holder)
            .or(self.sessions.get(id).map(|session| &session.owner));
        if holder.is_some_and(|holder| *holder != owner) || is_reserved_for_another(id, subject) {
            return Err("it is another member's");
        }
        let is_certain = persistence == Persistence::Yes;
        let needs_guard = id.len() <= MAX_SESSION_ID_BYTES
            && !GENERATED_IDS.iter().any(|start| id.starts_with(start));
        if !is_certain && (persistence == Persistence::No || !needs_guard) {
            // A clean start discards the session.
            self.has_changed |= self.sessions.remove(id).is_some();
        } else if let Some(session) = self.sessions.get_mut(id) {
            self.has_changed |=
                std::mem::replace(&mut session.is_certain, is_certain) != is_certain;
        } else {
            if id.len() > MAX_SESSION_ID_BYTES || !self.make_room(&owner) {
                return Err("the member has too many sessions, or the id is too long for one");
            }
            self.sessions
                .insert(id.to_owned(), Session { owner: owner.clone(), used: now, is_certain });
            self.has_changed = true;
        }
        self.disconnect(connection, now);
        self.touch(id, now);
        self.connected.insert(id.to_owned(), (owner, connection));
        self.ids.insert(connection, id.to_owned());
        Ok(())
    }

    /// Returns false if the member has as many sessions as it may, and all are certain.
    fn make_room(&mut self, owner: &[String; 2]) -> bool {
        let own = self.sessions.iter().filter(|(_, session)| session.owner == *owner);
        if own.clone().count() < MAX_SESSIONS_PER_MEMBER {
            return true;
        }
        let oldest =
            own.filter(|(_, session)| !session.is_certain).min_by_key(|(_, session)| session.used);
        oldest.map(|(id, _)| id.clone()).and_then(|id| self.sessions.remove(&id)).is_some()
    }

    pub fn disconnect(&mut self, connection: Connection, now: i64) {
        let Some(id) = self.ids.remove(&connection) else { return };
        // A connection that its owner has replaced ends after the new one began.
        if self.connected.get(&id).is_some_and(|&(_, newest)| newest == connection) {
            self.connected.remove(&id);
            self.touch(&id, now);
        }
    }

    /// Counts the sessions that are connected as used.
    pub fn touch_all(&mut self, now: i64) {
        for id in Vec::from_iter(
            self.sessions.keys().filter(|id| self.connected.contains_key(*id)).cloned(),
        ) {
            self.touch(&id, now);
        }
    }

    fn touch(&mut self, id: &str, now: i64) {
        if let Some(session) =
            self.sessions.get_mut(id).filter(|session| (now - session.used).abs() > DAY)
        {
            (session.used, self.has_changed) = (now, true);
        }
    }
}

/// The ids that pqiot's own clients derive from their names cannot be taken before they come.
fn is_reserved_for_another(id: &str, Subject { common_name, member }: &Subject) -> bool {
    if let Some(rest) = id.strip_prefix("pqiot-gateway-") {
        return rest.split(':').next() != Some(common_name);
    }
    let named = id.strip_prefix("pqiot-subscriber-").and_then(|rest| rest.rsplit_once('@'));
    named.is_some_and(|(_, name)| name != member)
}

#[cfg(test)]
mod tests {
    use super::{Persistence::*, *};

    fn subscriber(member: &str) -> Subject {
        Subject { common_name: "pqiot.subscriber".to_owned(), member: member.to_owned() }
    }

    #[test]
    fn an_id_is_its_members_while_any_of_its_connections_lasts() {
        let (mut claims, ann, bob) = (Claims::default(), subscriber("ann"), subscriber("bob"));
        claims.connect(1, ("x", &ann), No, 0).unwrap();
        claims.connect(2, ("x", &ann), No, 0).unwrap();
        claims.disconnect(1, 0);
        assert!(claims.connect(3, ("x", &bob), No, 0).is_err());
        claims.disconnect(3, 0);
        assert!(claims.connect(3, ("x", &bob), No, 0).is_err());
        claims.disconnect(2, 0);
        claims.connect(3, ("x", &bob), No, 0).unwrap();
        assert!(!claims.has_changed);
    }

    #[test]
    fn a_session_is_its_members_across_a_restart_until_mosquitto_has_dropped_it() {
        let (mut claims, ann, bob) = (Claims::default(), subscriber("ann"), subscriber("bob"));
        claims.connect(1, ("x", &ann), Yes, 0).unwrap();
        claims.touch_all(100 * DAY);
        let mut claims = Claims::new(claims.sessions);
        assert!(claims.connect(1, ("x", &bob), No, 131 * DAY).is_err());
        claims.connect(1, ("x", &bob), No, 134 * DAY).unwrap();
    }

    #[test]
    fn pqiots_own_ids_and_the_number_of_sessions_are_guarded() {
        let (mut claims, ann) = (Claims::default(), subscriber("ann"));
        for id in ["pqiot-gateway-ann", "pqiot-gateway-roof:12", "pqiot-subscriber-log::@bob"] {
            assert!(claims.connect(1, (id, &ann), No, 0).is_err(), "{id}");
        }
        let mut open = |number| {
            claims.connect(number, (&format!("pqiot-subscriber-{number}::@ann"), &ann), Yes, 0)
        };
        assert_eq!(
            (0..1000).filter(|&number| open(number).is_ok()).count(),
            MAX_SESSIONS_PER_MEMBER
        );
    }

    #[test]
    fn a_session_that_may_exist_is_guarded_until_its_member_has_many_newer_ones() {
        let (mut claims, ann, bob) = (Claims::default(), subscriber("ann"), subscriber("bob"));
        claims.connect(1, ("auto-1", &ann), Perhaps, 0).unwrap();
        assert!(!claims.has_changed);
        claims.connect(1, ("kept", &ann), Yes, 0).unwrap();
        for number in 0..1000 {
            claims.connect(1, (&number.to_string(), &ann), Perhaps, number).unwrap();
        }
        let mut is_free = |id| claims.connect(2, (id, &bob), No, 1000).is_ok();
        assert_eq!(["kept", "998", "0"].map(&mut is_free), [false, false, true]);
    }
}
