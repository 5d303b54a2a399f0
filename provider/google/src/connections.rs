//! Sharing connections among a thousand resources.
//!
//! Google allows 100 streams on an HTTP/2 connection, and a client opens only one to a host. A `wait` holds its
//! stream for minutes, so waits get clients of their own, as many as they need, and never hold up another call.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use anyhow::Result;
use tokio::sync::{OnceCell, OwnedSemaphorePermit, Semaphore};

const STREAMS: usize = 100;
const FILES_WANTED: u64 = 1 << 16;

/// How many files the process may open, after asking for all that it can get.
pub static OPEN_FILES: LazyLock<usize> =
    LazyLock::new(|| rlimit::increase_nofile_limit(FILES_WANTED).unwrap_or(256) as usize);

pub(crate) struct Connections {
    short_calls: Pool,
    waits: Mutex<Vec<Pool>>,
}

#[derive(Clone)]
struct Pool {
    client: Arc<OnceCell<reqwest::Client>>,
    streams: Arc<Semaphore>,
}

/// A client, with the right to one request on it.
pub(crate) struct Stream {
    pub client: reqwest::Client,
    _permit: OwnedSemaphorePermit,
}

impl Pool {
    fn new() -> Pool {
        Pool {
            client: Arc::default(),
            streams: Semaphore::new(STREAMS).into(),
        }
    }

    async fn client(
        &self,
        build: impl FnOnce() -> Result<reqwest::Client>,
    ) -> Result<reqwest::Client> {
        self.client
            .get_or_try_init(|| async { build() })
            .await
            .cloned()
    }
}

impl Connections {
    pub fn new() -> Connections {
        Connections {
            short_calls: Pool::new(),
            waits: Mutex::default(),
        }
    }

    /// For token requests, which are too few to count.
    pub async fn client(
        &self,
        build: impl FnOnce() -> Result<reqwest::Client>,
    ) -> Result<reqwest::Client> {
        self.short_calls.client(build).await
    }

    pub async fn stream(
        &self,
        is_wait: bool,
        build: impl FnOnce() -> Result<reqwest::Client>,
    ) -> Result<Stream> {
        let (pool, permit) = match is_wait {
            true => self.free_for_wait(),
            false => (
                self.short_calls.clone(),
                self.short_calls.streams.clone().acquire_owned().await?,
            ),
        };
        Ok(Stream {
            client: pool.client(build).await?,
            _permit: permit,
        })
    }

    fn free_for_wait(&self) -> (Pool, OwnedSemaphorePermit) {
        let mut pools = self.waits.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            match pools
                .iter()
                .find_map(|pool| Some((pool, pool.streams.clone().try_acquire_owned().ok()?)))
            {
                Some((pool, permit)) => return (pool.clone(), permit),
                None => pools.push(Pool::new()),
            }
        }
    }
}
