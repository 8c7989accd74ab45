//! Serves the fleet's pages over HTTP, read-only, with one GET request for each connection.

use std::{
    convert::Infallible,
    io,
    net::{IpAddr, SocketAddr},
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use hyper::{
    body::Incoming,
    header::{HeaderValue, ALLOW, CACHE_CONTROL, CONTENT_TYPE, HOST, X_CONTENT_TYPE_OPTIONS},
    server::conn::http1,
    service::service_fn,
    Method, Request, Response, StatusCode,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use pqiot_device::broker_data;
use pqiot_os::unix_ms;
use tokio::{net::TcpListener, runtime, task, time};

use crate::{page, store::Store};

/// Further connections wait in the kernel's backlog.
const MAX_CONNECTIONS: usize = 8;
const MAX_HEADER_BYTES: usize = 16 << 10;
const MAX_HEADERS: usize = 64;
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
/// The limit for a whole connection, which also ends that of a client that reads slowly.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(30);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_secs(1);

/// Starts the server on a thread that lives as long as the process. Returns the bound address.
pub fn serve(
    address: SocketAddr,
    database: &Path,
    broker_data: Option<PathBuf>,
) -> io::Result<SocketAddr> {
    let runtime = runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(MAX_CONNECTIONS)
        .build()?;
    let listener = runtime.block_on(TcpListener::bind(address))?;
    let bound = listener.local_addr()?;
    let server = Arc::new(Server {
        listener,
        database: database.to_owned(),
        broker_data,
        is_loopback: address.ip().is_loopback(),
    });
    for _ in 0..MAX_CONNECTIONS {
        runtime.spawn(server.clone().accept_loop());
    }
    thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    Ok(bound)
}

struct Server {
    listener: TcpListener,
    database: PathBuf,
    broker_data: Option<PathBuf>,
    is_loopback: bool,
}

impl Server {
    /// Serves one connection at a time.
    async fn accept_loop(self: Arc<Self>) {
        loop {
            let Ok((stream, _)) = self.listener.accept().await else {
                time::sleep(ACCEPT_RETRY_DELAY).await;
                continue;
            };
            let connection = http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(HEADER_TIMEOUT)
                .max_buf_size(MAX_HEADER_BYTES)
                .max_header_size(MAX_HEADER_BYTES)
                .max_headers(MAX_HEADERS)
                .keep_alive(false)
                // A client that disconnects keeps its slot until its page is rendered.
                .half_close(true)
                .serve_connection(
                    TokioIo::new(stream),
                    service_fn(|request| self.respond(request)),
                );
            // A client's failure concerns only that client, and must not fill the log.
            let _ = time::timeout(CONNECTION_TIMEOUT, connection).await;
        }
    }

    async fn respond(&self, request: Request<Incoming>) -> Result<Response<String>, Infallible> {
        let host = request.headers().get(HOST).map(|host| host.to_str().unwrap_or_default());
        // Against DNS rebinding: another site's script could point its own name at this address.
        if self.is_loopback && !host.is_none_or(is_local) {
            return Ok(response(
                StatusCode::FORBIDDEN,
                "This page answers only as localhost, or by its address.",
            ));
        }
        if request.method() != Method::GET {
            return Ok(response(StatusCode::METHOD_NOT_ALLOWED, "This page is read-only."));
        }
        let target = request.uri().path_and_query().map(ToString::to_string).unwrap_or_default();
        Ok(match self.render(target).await {
            Ok(Some(html)) => response(StatusCode::OK, html),
            Ok(None) => response(StatusCode::NOT_FOUND, "There is no such page or gateway."),
            Err(error) => response(StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}")),
        })
    }

    async fn render(&self, target: String) -> Result<Option<String>> {
        let (database, now_ms) = (self.database.clone(), unix_ms(SystemTime::now()));
        let broker_damage = self.broker_data.as_deref().and_then(broker_data::damage_report);
        task::spawn_blocking(move || {
            page::render(&Store::open_to_read(&database)?, &target, now_ms, broker_damage)
        })
        .await?
    }
}

fn response(status: StatusCode, body: impl Into<String>) -> Response<String> {
    let content_type = match status.is_success() {
        true => "text/html; charset=utf-8",
        false => "text/plain; charset=utf-8",
    };
    let headers = [
        (CONTENT_TYPE, content_type),
        (ALLOW, "GET"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
    ];
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Returns true if the `Host` header is `localhost` or an IP address, with or without a port.
fn is_local(host: &str) -> bool {
    let name =
        host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or(host, |(name, _)| name);
    name.eq_ignore_ascii_case("localhost")
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
}

#[cfg(test)]
mod tests {
    use std::{
        io::{Read, Write},
        net::TcpStream,
    };

    use super::*;

    #[test]
    fn the_page_is_served_beside_an_idle_client_and_bad_requests_are_refused() {
        let dir = tempfile::tempdir().unwrap();
        let database = dir.path().join("db");
        let _store = Store::open(&database).unwrap();
        let address = serve("127.0.0.1:0".parse().unwrap(), &database, None).unwrap();
        let _idle = TcpStream::connect(address).unwrap();
        let send = |request: &str| {
            let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), String::new());
            stream.write_all(request.as_bytes()).unwrap();
            stream.read_to_string(&mut response).unwrap();
            response
        };

        let page = send("GET /?a=b HTTP/1.1\r\nHost: [::1]:80\r\n\r\n");
        for part in ["200 OK", "x-content-type-options: nosniff", "no-store", "<h1>Fleet</h1>"] {
            assert!(page.contains(part), "{page}");
        }
        for (request, status) in [
            ("GET / HTTP/1.1\r\nHost: elsewhere.example\r\n\r\n".to_owned(), "403"),
            ("GET /other HTTP/1.1\r\n\r\n".to_owned(), "404"),
            ("POST / HTTP/1.1\r\n\r\n".to_owned(), "405"),
            (format!("{:a<MAX_HEADER_BYTES$}", "GET /"), "431"),
            (format!("GET / HTTP/1.1\r\n{}\r\n", "a: b\r\n".repeat(MAX_HEADERS + 1)), "431"),
            ("\0".to_owned(), "400"),
        ] {
            assert_eq!(&send(&request)[9..12], status);
        }
    }
}
