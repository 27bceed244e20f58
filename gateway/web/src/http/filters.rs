//! Reusable warp filters. Each is boxed, which keeps the types small and the compile time low.

use std::pin::pin;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use tokio::time::timeout;
use warp::filters::{BoxedFilter, compression};
use warp::http::{HeaderMap, Method, header};
use warp::path::FullPath;
use warp::reject::{self, LengthRequired};
use warp::reply::Response;
use warp::{Buf, Filter, Rejection, Reply};

use super::context::RequestHead;
use super::error::{HttpError, HttpResult};
use super::listener::PeerAddress;

const MAX_BODY_BYTES: usize = 64 << 10;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

/// Matches exactly `path`.
pub(crate) fn match_path(path: &str) -> BoxedFilter<()> {
    let mut filter = warp::any().boxed();
    for segment in path.split('/').filter(|segment| !segment.is_empty()) {
        filter = filter.and(warp::path(segment.to_owned())).boxed();
    }
    // `warp::path::end` also accepts a trailing slash, but the pages select their content by the exact path.
    let no_trailing_slash = warp::path::full().and_then(async |path: FullPath| match path.as_str() {
        path if path != "/" && path.ends_with('/') => Err(reject::not_found()),
        _ => Ok(()),
    });
    filter.and(warp::path::end()).and(no_trailing_slash.untuple_one()).boxed()
}

/// `method` is `GET` or `POST`; no route uses another.
pub(crate) fn match_method(method: &Method) -> BoxedFilter<()> {
    if method == Method::GET { warp::get().boxed() } else { warp::post().boxed() }
}

pub(crate) fn extract_head() -> BoxedFilter<(RequestHead,)> {
    let optional_query = warp::query::raw().or(warp::any().map(String::new)).unify();
    warp::ext::get::<PeerAddress>()
        .and(warp::path::full())
        .and(optional_query)
        .and(warp::header::headers_cloned())
        .map(|PeerAddress(peer), path: FullPath, query, headers| RequestHead {
            peer,
            path: path.as_str().to_owned(),
            query,
            headers,
        })
        .boxed()
}

/// Extracts a body of at most [`MAX_BODY_BYTES`] that arrives within [`BODY_TIMEOUT`].
pub(crate) fn extract_body() -> BoxedFilter<(Vec<u8>,)> {
    // A chunked or absent body has no `Content-Length`. It is valid, and `collect_body` enforces its limit.
    let length_limit = warp::body::content_length_limit(MAX_BODY_BYTES as u64).or_else(async |rejection: Rejection| {
        match rejection.find::<LengthRequired>() {
            Some(_) => Ok(()),
            None => Err(reject::custom(HttpError::BodyTooLarge { max_bytes: MAX_BODY_BYTES })),
        }
    });
    let body = warp::body::stream().and_then(|chunks| async {
        let result = timeout(BODY_TIMEOUT, collect_body(chunks)).await;
        result.unwrap_or(Err(HttpError::BodyTimeout { timeout_s: BODY_TIMEOUT.as_secs() })).map_err(reject::custom)
    });
    length_limit.and(body).boxed()
}

async fn collect_body(chunks: impl Stream<Item = Result<impl Buf, warp::Error>>) -> HttpResult<Vec<u8>> {
    let mut chunks = pin!(chunks);
    let mut body = Vec::new();
    while let Some(chunk) = chunks.next().await {
        let mut chunk = chunk.map_err(HttpError::BodyIncomplete)?;
        if body.len() + chunk.remaining() > MAX_BODY_BYTES {
            return Err(HttpError::BodyTooLarge { max_bytes: MAX_BODY_BYTES });
        }
        body.extend(chunk.copy_to_bytes(chunk.remaining()));
    }
    Ok(body)
}

/// Compresses the response of `filter` if the client accepts gzip, which `compression::gzip` does not check.
pub(crate) fn compress_if_accepted(filter: BoxedFilter<(Response,)>) -> BoxedFilter<(Response,)> {
    // The two branches exclude each other, so `filter` runs only once even if it rejects the request.
    let compressed = match_gzip_support(true).and(filter.clone().with(compression::gzip()));
    let uncompressed = match_gzip_support(false).and(filter);
    compressed.map(Reply::into_response).or(uncompressed).unify().boxed()
}

fn match_gzip_support(expected: bool) -> BoxedFilter<()> {
    warp::header::headers_cloned()
        .and_then(move |headers: HeaderMap| async move {
            let encodings = headers.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok());
            let accepts_gzip = encodings.is_some_and(|encodings| encodings.contains("gzip"));
            if accepts_gzip == expected { Ok(()) } else { Err(reject::not_found()) }
        })
        .untuple_one()
        .boxed()
}
