//! Accepts connections and passes their requests to a warp filter. `warp::serve` has no TLS, connection limits or
//! header timeout, so this module drives hyper directly.

use std::collections::HashMap;
use std::net::IpAddr;
use std::panic;
use std::time::Duration;

use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use warp::filters::BoxedFilter;
use warp::reply::Response;

use super::redirect::build_redirect_filter;
use crate::tls::ServerCertificate;

/// Well below the default limit of 1,024 file descriptors, which the nodes and the log also use.
const MAX_CONNECTIONS: usize = 400;
/// Prevents one client from taking every connection.
const MAX_CONNECTIONS_PER_ADDRESS: usize = 100;
const MAX_HEAD_BYTES: usize = 16 << 10;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
const ACCEPT_RETRY_INTERVAL: Duration = Duration::from_millis(100);
/// The first byte that a TLS client sends. No HTTP request starts with it.
const TLS_HANDSHAKE_RECORD_TYPE: u8 = 0x16;

/// A request extension that holds the client's address.
#[derive(Clone, Copy)]
pub(super) struct PeerAddress(pub IpAddr);

/// `None` for plain HTTP. Otherwise it holds the current certificate, and TLS connections are closed while there is none.
type CertificateReceiver = Option<watch::Receiver<Option<ServerCertificate>>>;

/// Never returns. Resumes the panic of any connection's task.
pub(crate) async fn accept_connections(
    listener: TcpListener,
    tls: CertificateReceiver,
    filter: BoxedFilter<(Response,)>,
) {
    let mut connections = JoinSet::new();
    let mut connection_counts = HashMap::<IpAddr, usize>::new();
    loop {
        tokio::select! {
            biased;
            Some(result) = connections.join_next() => {
                // No task is ever aborted, so a `JoinError` is always a panic.
                let peer = result.unwrap_or_else(|error| panic::resume_unwind(error.into_panic()));
                connection_counts.entry(peer).and_modify(|count| *count -= 1);
                connection_counts.retain(|_, count| *count > 0);
            }
            accepted = listener.accept() => {
                let Ok((stream, address)) = accepted else {
                    sleep(ACCEPT_RETRY_INTERVAL).await;
                    continue;
                };
                let peer = address.ip().to_canonical();
                let peer_count = connection_counts.get(&peer).copied().unwrap_or(0);
                if connections.len() < MAX_CONNECTIONS && peer_count < MAX_CONNECTIONS_PER_ADDRESS {
                    connection_counts.insert(peer, peer_count + 1);
                    let connection = serve_connection(stream, peer, tls.clone(), filter.clone());
                    connections.spawn(async move {
                        connection.await;
                        peer
                    });
                }
            }
        }
    }
}

async fn serve_connection(stream: TcpStream, peer: IpAddr, tls: CertificateReceiver, filter: BoxedFilter<(Response,)>) {
    stream.set_nodelay(true).ok();
    let Some(tls) = tls else {
        return serve_requests(stream, peer, filter).await;
    };
    let mut first_byte = [0];
    let Ok(Ok(1)) = timeout(HANDSHAKE_TIMEOUT, stream.peek(&mut first_byte)).await else { return };
    if first_byte != [TLS_HANDSHAKE_RECORD_TYPE] {
        return serve_requests(stream, peer, build_redirect_filter()).await;
    }
    let acceptor = tls.borrow().as_ref().map(|certificate| certificate.acceptor.clone());
    if let Some(acceptor) = acceptor
        && let Ok(Ok(stream)) = timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await
    {
        serve_requests(stream, peer, filter).await;
    }
}

async fn serve_requests(stream: impl AsyncRead + AsyncWrite + Unpin, peer: IpAddr, filter: BoxedFilter<(Response,)>) {
    let warp_service = TowerToHyperService::new(warp::service(filter));
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(PeerAddress(peer));
        warp_service.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
    // An error here is a disconnect, a timeout or a malformed request, and concerns only this client.
    builder.serve_connection(TokioIo::new(stream), service).await.ok();
}
