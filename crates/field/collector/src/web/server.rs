//! Serves the fleet's pages over HTTP, with one GET request for each connection.

use std::{
    collections::VecDeque,
    convert::Infallible,
    io,
    net::{IpAddr, SocketAddr},
    sync::{
        atomic::{AtomicBool, Ordering::Relaxed},
        Arc,
    },
    thread,
    time::Duration,
};

use anyhow::Result;
use hyper::{
    body::Incoming,
    header::{
        HeaderValue, ALLOW, CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_TYPE, HOST,
        X_CONTENT_TYPE_OPTIONS,
    },
    server::conn::http1,
    service::service_fn,
    Method, Request, Response, StatusCode,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use pqiot_os::{time::now, BadInput};
use socket2::SockRef;
use tokio::{
    net::{TcpListener, TcpStream},
    runtime,
    sync::Semaphore,
    task::{self, JoinHandle},
    time,
};

use super::{
    download::{Body, Download, STALL_TIMEOUT},
    routes::{self, Page},
};
use crate::{fleet::Fleet, store::Store};

/// One more connection replaces the oldest that has sent no request, or else the oldest of all.
const MAX_CONNECTIONS: usize = 128;
/// Further ones wait their turn, but a download only for as long as another may stall.
const MAX_RENDERINGS: usize = 4;
const MAX_DOWNLOADS: usize = 2;
const MAX_HEADER_BYTES: usize = 16 << 10;
const MAX_HEADERS: usize = 64;
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_secs(1);

/// Starts the server on a thread that lives as long as the process. Returns the bound address.
pub fn serve(address: SocketAddr, fleet: Fleet) -> io::Result<SocketAddr> {
    let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(TcpListener::bind(address))?;
    let bound = listener.local_addr()?;
    let server = Arc::new(Server {
        fleet,
        is_loopback: address.ip().is_loopback(),
        renderings: Arc::new(Semaphore::new(MAX_RENDERINGS)),
        downloads: Arc::new(Semaphore::new(MAX_DOWNLOADS)),
    });
    thread::spawn(move || runtime.block_on(server.accept(listener)));
    Ok(bound)
}

struct Server {
    fleet: Fleet,
    is_loopback: bool,
    renderings: Arc<Semaphore>,
    downloads: Arc<Semaphore>,
}

impl Server {
    async fn accept(self: Arc<Self>, listener: TcpListener) {
        // Each connection's task, and whether it has sent its request.
        let mut open = VecDeque::<(JoinHandle<()>, Arc<AtomicBool>)>::new();
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                time::sleep(ACCEPT_RETRY_DELAY).await;
                continue;
            };
            open.retain(|(task, _)| !task.is_finished());
            if open.len() >= MAX_CONNECTIONS {
                let idle = open.iter().position(|(_, has_asked)| !has_asked.load(Relaxed));
                open.remove(idle.unwrap_or(0)).inspect(|(task, _)| task.abort());
            }
            let has_asked = Arc::new(AtomicBool::new(false));
            open.push_back((task::spawn(self.clone().serve(stream, has_asked.clone())), has_asked));
            // The new connection reads its request before a flood can replace it.
            task::yield_now().await;
        }
    }

    async fn serve(self: Arc<Self>, stream: TcpStream, has_asked: Arc<AtomicBool>) {
        // A client that has stopped reading must not keep its page in memory.
        let _ = SockRef::from(&stream).set_tcp_user_timeout(Some(STALL_TIMEOUT));
        let service = service_fn(|request| {
            has_asked.store(true, Relaxed);
            self.respond(request)
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT)
            .max_buf_size(MAX_HEADER_BYTES)
            .max_header_size(MAX_HEADER_BYTES)
            .max_headers(MAX_HEADERS)
            .keep_alive(false)
            .half_close(true)
            .serve_connection(TokioIo::new(stream), service);
        // A client's failure concerns only that client, and must not fill the log.
        let _ = connection.await;
    }

    async fn respond(&self, request: Request<Incoming>) -> Result<Response<Body>, Infallible> {
        let host = request.headers().get(HOST).map(|host| host.to_str().unwrap_or_default());
        // Against DNS rebinding: another site's script could point its own name at this address.
        if self.is_loopback && !host.is_none_or(is_local) {
            return Ok(refusal(
                StatusCode::FORBIDDEN,
                "This page answers only as localhost, or by its address.",
            ));
        }
        if request.method() != Method::GET {
            return Ok(refusal(StatusCode::METHOD_NOT_ALLOWED, "This page is read-only."));
        }
        let uri = request.uri();
        let answered = match uri.path() {
            "/readings.csv" => self.download(uri.query().unwrap_or_default().to_owned()).await,
            _ => self.page(uri.path_and_query().map(ToString::to_string).unwrap_or_default()).await,
        };
        Ok(answered.unwrap_or_else(|error| {
            let status = if error.is::<BadInput>() {
                StatusCode::BAD_REQUEST
            } else {
                StatusCode::INTERNAL_SERVER_ERROR
            };
            refusal(status, &format!("{error:#}"))
        }))
    }

    /// Runs `work` on another thread, once few enough others run.
    async fn in_turn<T: Send + 'static>(
        &self,
        work: impl FnOnce(Fleet) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (permit, fleet) = (self.renderings.clone().acquire_owned().await?, self.fleet.clone());
        task::spawn_blocking(move || (work(fleet), permit).0).await?
    }

    async fn page(&self, target: String) -> Result<Response<Body>> {
        let page = self.in_turn(move |fleet| {
            let report = fleet.report(fleet.broker(), &fleet.roster())?;
            routes::render(&Store::open_to_read(fleet.database())?, &report, &target, now())
        });
        Ok(match page.await? {
            Some(Page { content_type, text }) => {
                response(StatusCode::OK, content_type, Body::Whole(Some(text.into())))
            }
            None => refusal(StatusCode::NOT_FOUND, "There is no such page, gateway or node."),
        })
    }

    async fn download(&self, query: String) -> Result<Response<Body>> {
        let download = self.in_turn(move |fleet| Download::open(fleet.database(), &query)).await?;
        let turn = time::timeout(STALL_TIMEOUT, self.downloads.clone().acquire_owned());
        let Ok(Ok(permit)) = turn.await else {
            return Ok(refusal(
                StatusCode::SERVICE_UNAVAILABLE,
                "Two downloads are running. Try again when one has ended.",
            ));
        };
        let disposition =
            format!("attachment; filename=\"{}\"", download.file_name()).try_into()?;
        let mut response =
            response(StatusCode::OK, "text/csv; charset=utf-8", download.start(permit));
        response.headers_mut().insert(CONTENT_DISPOSITION, disposition);
        Ok(response)
    }
}

fn refusal(status: StatusCode, text: &str) -> Response<Body> {
    response(status, "text/plain; charset=utf-8", Body::Whole(Some(text.to_owned().into())))
}

fn response(status: StatusCode, content_type: &'static str, body: Body) -> Response<Body> {
    let headers = [
        (CONTENT_TYPE, content_type),
        (ALLOW, "GET"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
    ];
    let mut response = Response::new(body);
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
    fn the_page_is_served_beside_idle_clients_and_bad_requests_are_refused() {
        let dir = tempfile::tempdir().unwrap();
        let database = dir.path().join("db");
        let _store = Store::open(&database).unwrap();
        let address = serve("127.0.0.1:0".parse().unwrap(), Fleet::from(&*database)).unwrap();
        let _idle =
            Vec::from_iter((0..2 * MAX_CONNECTIONS).map(|_| TcpStream::connect(address).unwrap()));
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
            ("GET /readings.csv?gateway=x HTTP/1.1\r\n\r\n".to_owned(), "400"),
            ("GET /readings.csv?since=soon HTTP/1.1\r\n\r\n".to_owned(), "400"),
            ("GET /readings.csv?gatway=x HTTP/1.1\r\n\r\n".to_owned(), "400"),
            ("POST / HTTP/1.1\r\n\r\n".to_owned(), "405"),
            (format!("{:a<MAX_HEADER_BYTES$}", "GET /"), "431"),
            (format!("GET / HTTP/1.1\r\n{}\r\n", "a: b\r\n".repeat(MAX_HEADERS + 1)), "431"),
            ("\0".to_owned(), "400"),
        ] {
            assert_eq!(&send(&request)[9..12], status);
        }
    }
}
