//! Answers scrapes, on a thread of its own and within fixed bounds, so that no client can hold up the run.

use std::collections::VecDeque;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use spillway::Control;
use spillway::core::text;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

use super::exposition::{CONTENT_TYPE, Metrics};
use crate::cli::Failure;

/// One more ends the oldest, so idle clients can neither keep a scraper out nor use up the run's descriptors.
const MAX_CLIENTS: usize = 64;
const MAX_HEAD_BYTES: u64 = 16 << 10;
const MAX_HEADERS: usize = 100;
const CLIENT_TIME: Duration = Duration::from_secs(10);
/// Reading the totals takes locks that the publishers need.
const FRESH_FOR: Duration = Duration::from_millis(100);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(50);

/// Serves until the process ends.
pub fn start(address: &str, control: Control) -> Result<(), Failure> {
    let bound = spawn(address, control).map_err(|error| {
        let help = if error.kind() == io::ErrorKind::InvalidInput { "; write PORT or HOST:PORT" } else { "" };
        let address = text::printable(address, 80);
        Failure::bad_input(format_args!("cannot serve metrics at `{address}`: {error}{help}"))
    })?;
    tracing::info!("serving metrics at http://{bound}/metrics");
    Ok(())
}

fn spawn(address: &str, control: Control) -> io::Result<SocketAddr> {
    let listener = match address.parse::<u16>() {
        Ok(port) => std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))?,
        Err(_) if address.starts_with(':') => return Err(io::ErrorKind::InvalidInput.into()),
        Err(_) => std::net::TcpListener::bind(address)?,
    };
    let bound = listener.local_addr()?;
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = {
        let _context = runtime.enter();
        TcpListener::from_std(listener)?
    };
    let page = Arc::new(Page { control, latest: Mutex::default() });
    std::thread::Builder::new()
        .name("metrics".into())
        .spawn(move || runtime.block_on(serve(listener, page)))?;
    Ok(bound)
}

async fn serve(listener: TcpListener, page: Arc<Page>) {
    let mut clients: VecDeque<JoinHandle<_>> = VecDeque::new();
    loop {
        let Ok((client, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE_AFTER_ERROR).await;
            continue;
        };
        clients.retain(|client| !client.is_finished());
        if clients.len() == MAX_CLIENTS
            && let Some(oldest) = clients.pop_front()
        {
            oldest.abort();
        }
        clients.push_back(tokio::spawn(tokio::time::timeout(CLIENT_TIME, answer(client, page.clone()))));
        // A burst of connections must not end a client before it has had a turn.
        tokio::task::yield_now().await;
    }
}

async fn answer(mut client: TcpStream, page: Arc<Page>) -> io::Result<()> {
    let request = read_request(&mut client).await?;
    let refusal = |status, text: &str| (status, Arc::from(text));
    let (status, body) = match request.as_ref().map(|(method, path)| (&**method, &**path)) {
        Some(("GET" | "HEAD", "/metrics" | "/")) => ("200 OK", page.text()),
        Some(("GET" | "HEAD", _)) => refusal("404 Not Found", "The metrics are at /metrics.\n"),
        Some(_) => refusal("405 Method Not Allowed", "Use GET.\n"),
        None => refusal("400 Bad Request", "This is no HTTP request, or too long a one.\n"),
    };
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {CONTENT_TYPE}\r\nContent-Length: {}\r\nAllow: GET, HEAD\r\n\
         X-Content-Type-Options: nosniff\r\nConnection: close\r\n\r\n",
        body.len()
    );
    client.set_nodelay(true)?;
    client.write_all(head.as_bytes()).await?;
    if request.is_none_or(|(method, _)| method != "HEAD") {
        client.write_all(body.as_bytes()).await?;
    }
    client.shutdown().await?;
    // Closing with bytes unread would reset the connection, and the answer could be lost.
    tokio::io::copy(&mut client.take(MAX_HEAD_BYTES), &mut tokio::io::sink()).await.map(drop)
}

/// The method, and the path without its query.
async fn read_request(client: &mut TcpStream) -> io::Result<Option<(String, String)>> {
    let (mut client, mut head) = (client.take(MAX_HEAD_BYTES), Vec::with_capacity(1024));
    while client.read_buf(&mut head).await? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&head) {
            Ok(httparse::Status::Partial) => {}
            Ok(httparse::Status::Complete(_)) => {
                let path = request.path.and_then(|path| path.split('?').next());
                return Ok(request.method.map(str::to_owned).zip(path.map(str::to_owned)));
            }
            Err(_) => break,
        }
    }
    Ok(None)
}

struct Page {
    control: Control,
    latest: Mutex<Option<(Instant, Arc<str>)>>,
}

impl Page {
    fn text(&self) -> Arc<str> {
        let mut latest = self.latest.lock().expect("only one thread uses it");
        latest.take_if(|(made, _)| made.elapsed() >= FRESH_FOR);
        let make = || {
            let text = Metrics::of(&self.control).to_string().into();
            (Instant::now(), text)
        };
        latest.get_or_insert_with(make).1.clone()
    }
}
