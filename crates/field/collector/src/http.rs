//! Serves the fleet's pages, read-only: one GET a connection, on a few threads.

use std::{
    io::{self, Read, Write},
    net::{IpAddr, SocketAddr, TcpListener, TcpStream},
    path::Path,
    thread,
    time::{Duration, Instant, SystemTime},
};

use pqiot_os::unix_ms;

use crate::{page, store::Store};

const THREADS: usize = 8;
const LARGEST_REQUEST: usize = 16 << 10;
const PATIENCE: Duration = Duration::from_secs(10);

/// Returns the address that it got, and goes on for as long as the process does.
pub fn serve(address: SocketAddr, database: &Path) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind(address)?;
    for _ in 0..THREADS {
        let (listener, database) = (listener.try_clone()?, database.to_owned());
        thread::spawn(move || loop {
            match listener.accept() {
                // A client that has left needs no answer.
                Ok((stream, _)) => _ = converse(stream, &database, address.ip().is_loopback()),
                Err(_) => thread::sleep(Duration::from_secs(1)),
            }
        });
    }
    listener.local_addr()
}

fn converse(mut stream: TcpStream, database: &Path, is_private: bool) -> io::Result<()> {
    let deadline = Instant::now() + PATIENCE;
    let (mut bytes, mut length) = (vec![0; LARGEST_REQUEST], 0);
    let (status, body) = loop {
        // No time left is an error here.
        stream.set_read_timeout(Some(deadline.saturating_duration_since(Instant::now())))?;
        let more = stream.read(&mut bytes[length..])?;
        length += more;
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&bytes[..length]) {
            Ok(parsed) if parsed.is_complete() => break answer(&request, database, is_private),
            Ok(_) if length == LARGEST_REQUEST => {
                break ("431 Request Header Fields Too Large", "The limit is 16 KiB.".to_owned())
            }
            Ok(_) if more > 0 => {}
            _ => break ("400 Bad Request", "That is not an HTTP request.".to_owned()),
        }
    };
    let kind = if status.starts_with('2') { "html" } else { "plain" };
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/{kind}; charset=utf-8\r\nContent-Length: {}\r\nAllow: GET\r\n\
         X-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\nConnection: close\r\n\r\n",
        body.len()
    );
    stream.set_write_timeout(Some(PATIENCE))?;
    stream.write_all((head + &body).as_bytes())
}

fn answer(
    request: &httparse::Request,
    database: &Path,
    is_private: bool,
) -> (&'static str, String) {
    let host = request.headers.iter().find(|it| it.name.eq_ignore_ascii_case("host"));
    // Another site's script could read the page by pointing its own name at this address.
    if is_private && !host.is_none_or(|it| is_local(&String::from_utf8_lossy(it.value))) {
        return (
            "403 Forbidden",
            "This page answers only as localhost, or by its address.".to_owned(),
        );
    }
    if request.method != Some("GET") {
        return ("405 Method Not Allowed", "This page is read-only.".to_owned());
    }
    let path = request.path.and_then(|path| path.split('?').next()).unwrap_or_default();
    let now_ms = unix_ms(SystemTime::now());
    match Store::open_to_read(database).and_then(|store| page::render(&store, path, now_ms)) {
        Ok(Some(html)) => ("200 OK", html),
        Ok(None) => ("404 Not Found", "There is no such page or gateway.".to_owned()),
        Err(error) => ("500 Internal Server Error", format!("{error:#}")),
    }
}

fn is_local(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or(host, |it| it.0);
    name.eq_ignore_ascii_case("localhost")
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
}
