//! What a connection's TLS must be like, and the OpenSSL calls that make it so.
#![allow(unsafe_code)]

use std::{
    ffi::{c_int, c_long, CStr, CString},
    mem::ManuallyDrop,
    net::{Shutdown, TcpStream},
    os::{fd::FromRawFd, unix::ffi::OsStrExt},
    path::PathBuf,
    ptr::{null, null_mut},
};

use anyhow::{ensure, Context, Result};
use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::{
    error::ErrorStack,
    ssl::{SslRef, SslVersion},
    stack::StackRef,
    x509::X509,
};
use openssl_sys::{stack_st_X509, SSL, SSL_RECEIVED_SHUTDOWN, SSL_SENT_SHUTDOWN};
use pqiot_catalogue::TlsGroup;
use pqiot_pki::RevocationList;
use socket2::SockRef;

use crate::{Handshake, Ticket};

extern "C" {
    fn SSL_get_fd(ssl: *const SSL) -> c_int;
    fn SSL_set_shutdown(ssl: *mut SSL, mode: c_int);
}

// From ssl.h.
const CTRL_SET_GROUPS_LIST: c_int = 92;
const CTRL_BUILD_CERT_CHAIN: c_int = 105;
const CTRL_GET_CHAIN_CERTS: c_int = 115;
const BUILD_CHAIN_FLAG_NO_ROOT: c_long = 0x2;
const BUILD_CHAIN_FLAG_IGNORE_ERROR: c_long = 0x8;

/// Holds any client's part of a handshake: OpenSSL takes a chain of 100 KiB and a signature of 64.
const LARGE_SEND_BUFFER: usize = 192 << 10;

const CHACHA_FIRST: &CStr =
    c"TLS_CHACHA20_POLY1305_SHA256:TLS_AES_256_GCM_SHA384:TLS_AES_128_GCM_SHA256";

/// The optional parts of a connection's policy.
#[derive(Default)]
pub struct TlsOptions {
    /// Turns Nagle's algorithm off.
    pub no_delay: bool,
    pub prefers_chacha: bool,
    /// Leaves out the root CA, which OpenSSL would add to the client's chain from the CA file.
    pub omits_root: bool,
    pub resume: Option<Ticket>,
    /// Is called on Paho's thread when TCP has connected. The handshake starts when it returns.
    pub before_handshake: Option<fn()>,
}

pub struct Policy {
    /// The only group to offer.
    pub group: TlsGroup,
    /// None stands for the system's authorities.
    pub ca_file: Option<PathBuf>,
    pub revoked: Option<RevocationList>,
    /// The name to ask for and to verify, if Paho was given an address in its place.
    pub server_name: Option<String>,
    pub options: TlsOptions,
}

impl Policy {
    /// Configures `ssl` before its ClientHello is made, and returns its local port.
    pub fn apply(&self, ssl: &mut SslRef) -> Result<u16> {
        ssl.set_min_proto_version(Some(SslVersion::TLS1_3))?;
        self.set_group(ssl)?;
        if self.options.prefers_chacha {
            // SAFETY: the connection is live, and OpenSSL only reads the C string.
            let status =
                unsafe { openssl_sys::SSL_set_ciphersuites(ssl.as_ptr(), CHACHA_FIRST.as_ptr()) };
            ensure!(status == 1, "OpenSSL refused the ciphers {CHACHA_FIRST:?}");
        }
        if let Some(name) = &self.server_name {
            ssl.set_hostname(name)?;
            ssl.param_mut().set_host(name)?;
        }
        let socket = socket(ssl).context("the TLS connection has no socket")?;
        if self.options.no_delay {
            socket.set_nodelay(true)?;
        }
        self.fit_send_buffer(ssl, &socket)?;
        let port = socket.local_addr()?.port();

        // A CA and a ticket each allow a handshake to succeed, so they must come last.
        self.load_ca(ssl)?;
        if self.options.omits_root {
            complete_chain_without_root(ssl)?;
        }
        if let Some(Ticket(session)) = &self.options.resume {
            // SAFETY: both are live, and OpenSSL takes its own reference to the session. If it
            // refuses the session, the handshake is a full one, which `Handshake::resumed` shows.
            unsafe { openssl_sys::SSL_set_session(ssl.as_ptr(), session.as_ptr()) };
        }
        Ok(port)
    }

    /// Checks what was negotiated, and with whom.
    ///
    /// OpenSSL's own check of revocations would skip a resumed session, and would refuse every
    /// broker once the list has expired.
    pub fn verify(&self, ssl: &SslRef, handshake: &Handshake) -> Result<()> {
        if let Some(list) = &self.revoked {
            let peer = ssl.peer_certificate().context("the broker has no certificate")?;
            let mut chain = ssl.verified_chain().into_iter().flatten().chain([&*peer]);
            ensure!(
                !chain.any(|certificate| list.revokes(certificate)),
                "the broker's certificate is revoked; unless this is an impostor, give the broker its new one"
            );
        }
        ensure!(
            handshake.group.eq_ignore_ascii_case(self.group.name),
            "TLS negotiated the group {:?} in place of {}",
            handshake.group,
            self.group.name
        );
        Ok(())
    }

    fn set_group(&self, ssl: &mut SslRef) -> Result<()> {
        let name = CString::new(self.group.name)?;
        let list = name.as_ptr().cast_mut().cast();
        // SAFETY: the connection is live, and OpenSSL only reads the C string.
        let status = unsafe { openssl_sys::SSL_ctrl(ssl.as_ptr(), CTRL_SET_GROUPS_LIST, 0, list) };
        ensure!(status == 1, "OpenSSL does not know the group {name:?}");
        Ok(())
    }

    /// Paho goes on with a handshake only when the socket is readable, so a write that does not
    /// fit the send buffer stalls it. A buffer is enlarged only for certificates that need it,
    /// since Linux then no longer tunes its size.
    fn fit_send_buffer(&self, ssl: &SslRef, socket: &TcpStream) -> Result<()> {
        let (Some(certificate), Some(key)) = (ssl.certificate(), ssl.private_key()) else {
            return Ok(());
        };
        let ca = self.ca_file.as_ref().and_then(|file| file.metadata().ok());
        let ca_bytes = ca.map_or(0, |file| file.len() as usize);
        let mut flight_bytes = ca_bytes + key.size();
        for certificate in own_chain(ssl).into_iter().flatten().chain([certificate]) {
            flight_bytes += certificate.to_der()?.len();
        }
        let socket = SockRef::from(socket);
        // Linux keeps up to half of the buffer for its own records.
        if flight_bytes > socket.send_buffer_size()? / 2 {
            socket.set_send_buffer_size(LARGE_SEND_BUFFER)?;
        }
        Ok(())
    }

    /// Makes the call that Paho would have made. The CA goes into the context's store, from which
    /// OpenSSL also completes the client's own chain. Paho makes a context for each connection.
    fn load_ca(&self, ssl: &mut SslRef) -> Result<()> {
        let context = ssl.ssl_context().as_ptr();
        let Some(file) = &self.ca_file else {
            // SAFETY: the context is live, and no other connection uses it.
            let status = unsafe { openssl_sys::SSL_CTX_set_default_verify_paths(context) };
            ensure!(status == 1, "cannot load the system's certificate authorities");
            return Ok(());
        };
        let path = CString::new(file.as_os_str().as_bytes())?;
        // SAFETY: the context is live, no other connection uses it, and the path is a C string.
        let status =
            unsafe { openssl_sys::SSL_CTX_load_verify_locations(context, path.as_ptr(), null()) };
        ensure!(status == 1, "cannot load the CA in {}", file.display());
        Ok(())
    }
}

/// Ends the connection so that nothing more can be sent. An info callback cannot return a failure.
pub fn abort(ssl: &mut SslRef) {
    // SAFETY: the connection is live. With these flags, SSL_write fails.
    unsafe { SSL_set_shutdown(ssl.as_ptr(), SSL_SENT_SHUTDOWN | SSL_RECEIVED_SHUTDOWN) };
    if let Some(socket) = socket(ssl) {
        // This stops a handshake too. It fails only if the socket is no longer connected.
        let _ = socket.shutdown(Shutdown::Both);
    }
}

/// Gives the client's certificate the intermediate CAs that are among the trusted ones. A broker
/// has the root already, or would not trust it.
///
/// A chain in the certificate's own file is sent as it is, since a broker that registers devices
/// as they first connect may need the root in it.
fn complete_chain_without_root(ssl: &mut SslRef) -> Result<()> {
    if ssl.certificate().is_none() || own_chain(ssl).is_some_and(|chain| !chain.is_empty()) {
        return Ok(());
    }
    // The client's CA need not be the broker's, so a chain that does not verify is no error.
    let flags = BUILD_CHAIN_FLAG_NO_ROOT | BUILD_CHAIN_FLAG_IGNORE_ERROR;
    // SAFETY: the connection is live, and this command takes no pointer.
    let status =
        unsafe { openssl_sys::SSL_ctrl(ssl.as_ptr(), CTRL_BUILD_CERT_CHAIN, flags, null_mut()) };
    ensure!(status > 0, "cannot build the client certificate's chain: {}", ErrorStack::get());
    Ok(())
}

/// Returns the certificates that came after the client's own in its file.
fn own_chain(ssl: &SslRef) -> Option<&StackRef<X509>> {
    let mut chain: *mut stack_st_X509 = null_mut();
    // SAFETY: the connection is live. OpenSSL stores null, or a stack that lives as long as it does.
    unsafe {
        openssl_sys::SSL_ctrl(ssl.as_ptr(), CTRL_GET_CHAIN_CERTS, 0, (&raw mut chain).cast());
        (!chain.is_null()).then(|| StackRef::from_ptr(chain))
    }
}

/// Borrows Paho's socket.
fn socket(ssl: &SslRef) -> Option<ManuallyDrop<TcpStream>> {
    // SAFETY: the socket is open while its connection is live, and ManuallyDrop never closes it.
    unsafe {
        let descriptor = SSL_get_fd(ssl.as_ptr());
        (descriptor >= 0).then(|| ManuallyDrop::new(TcpStream::from_raw_fd(descriptor)))
    }
}
