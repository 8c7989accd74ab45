//! The TLS policy of a Mosquitto process, as an OpenSSL configuration file.

use pqiot_catalogue::{Algorithm, Library, Status};

use crate::provider;

pub struct TlsPolicy<'a> {
    /// The only groups that Mosquitto accepts.
    pub groups: &'a [&'static Algorithm],
    /// The algorithms of its own and its clients' certificates that OpenSSL may lack.
    pub signatures: &'a [&'static Algorithm],
    pub library: Library,
    pub tickets: Tickets,
}

/// How a session can be resumed.
#[derive(Clone, Copy)]
pub enum Tickets {
    None,
    /// OpenSSL's default: the ticket holds the session, the client's certificate included.
    Stateless,
    /// The ticket names a session in the process's memory.
    Cached,
}

impl TlsPolicy<'_> {
    /// Returns the file for `OPENSSL_CONF`. With `config_diagnostics`, an error in it stops
    /// Mosquitto, which would otherwise run with OpenSSL's default groups.
    pub fn openssl_conf(&self) -> String {
        let tier = |classical: bool| {
            let tier =
                self.groups.iter().filter(|group| (group.status == Status::Classical) == classical);
            Vec::from_iter(tier.filter_map(|group| Some(group.tls_group()?.name))).join(":")
        };
        // After the slash come the groups that a client gets only if it can do none before it.
        let groups = format!("{}/{}", tier(false), tier(true));
        let groups = groups.trim_matches('/');
        let provider = match self
            .groups
            .iter()
            .chain(self.signatures)
            .any(|algorithm| algorithm.needs_provider())
        {
            true => format!("{} = active\n", provider::NAME),
            false => String::new(),
        };
        let (liboqs, preference) = match self.library {
            Library::Openssl => Default::default(),
            Library::Liboqs => (
                format!("{} = active\n", provider::LIBOQS),
                format!("default_properties = {}\n", provider::PREFER_LIBOQS.to_string_lossy()),
            ),
        };
        let tickets = match self.tickets {
            Tickets::None => "\nNumTickets = 0",
            Tickets::Stateless => "",
            Tickets::Cached => ",-SessionTicket\nNumTickets = 1",
        };
        format!(
            "config_diagnostics = 1\nopenssl_conf = init\n\
             [init]\nproviders = providers\nalg_section = algorithms\nssl_conf = ssl\n\
             [algorithms]\n{preference}\
             [providers]\ndefault = active\n{provider}{liboqs}\
             [active]\nactivate = 1\n\
             [ssl]\nsystem_default = policy\n\
             [policy]\nMinProtocol = TLSv1.3\nGroups = {groups}\nOptions = PrioritizeChaCha{tickets}\n"
        )
    }
}
