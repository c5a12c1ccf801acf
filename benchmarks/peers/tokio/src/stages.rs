//! Fixed pools of workers on a channel.

use crate::channels::{consume, produce, QUEUE_CAPACITY};
use crate::tasks::{sum_over, LONG_TIMEOUT};
use std::sync::Arc;
use tokio::sync::mpsc::{channel, Receiver};
use tokio::sync::{oneshot, Mutex};
use tokio::task::yield_now;
use tokio::time::timeout;

const CALLERS: u64 = 1000;

/// A worker's end of a channel. Tokio's has one receiver, so only a pool of one needs no lock.
enum Inbox<T> {
    Own(Receiver<T>),
    Shared(Arc<Mutex<Receiver<T>>>),
}

impl<T> Inbox<T> {
    fn for_pool(queue: Receiver<T>, workers: usize) -> Vec<Self> {
        if workers == 1 {
            return vec![Self::Own(queue)];
        }
        let queue = Arc::new(Mutex::new(queue));
        (0..workers).map(|_| Self::Shared(queue.clone())).collect()
    }

    async fn recv(&mut self) -> Option<T> {
        match self {
            Self::Own(queue) => queue.recv().await,
            Self::Shared(queue) => queue.lock().await.recv().await,
        }
    }

    fn blocking_recv(&mut self) -> Option<T> {
        match self {
            Self::Own(queue) => queue.try_recv().ok().or_else(|| queue.blocking_recv()),
            Self::Shared(queue) => queue.blocking_lock().blocking_recv(),
        }
    }
}

pub async fn pipeline_waiting(count: u64, workers: usize) -> u64 {
    let mut queue = produce(count);
    for _ in 0..4 {
        let (output, next) = channel(QUEUE_CAPACITY);
        for mut input in Inbox::for_pool(std::mem::replace(&mut queue, next), workers) {
            let output = output.clone();
            tokio::spawn(async move {
                while let Some(x) = input.recv().await {
                    yield_now().await;
                    output.send(x * 3 + 1).await.unwrap();
                }
            });
        }
    }
    consume(queue).await
}

pub async fn call(count: u64, workers: usize) -> u64 {
    let (requests, queue) = channel::<(u64, oneshot::Sender<u64>)>(QUEUE_CAPACITY);
    for mut input in Inbox::for_pool(queue, workers) {
        tokio::spawn(async move {
            while let Some((x, reply)) = input.recv().await {
                reply.send(x * 3 + 1).unwrap();
            }
        });
    }
    sum_over(CALLERS, move |first| {
        let requests = requests.clone();
        async move {
            let mut sum = 0;
            for i in (first..count).step_by(CALLERS as usize) {
                let call = async {
                    let (reply, answer) = oneshot::channel();
                    requests.send((i, reply)).await.unwrap();
                    answer.await.unwrap()
                };
                sum += timeout(LONG_TIMEOUT, call).await.unwrap();
            }
            sum
        }
    })
    .await
}

pub async fn on_threads(count: u64, workers: usize) -> u64 {
    let (output, results) = channel(QUEUE_CAPACITY);
    for mut input in Inbox::for_pool(produce(count), workers) {
        let output = output.clone();
        std::thread::spawn(move || {
            while let Some(x) = input.blocking_recv() {
                let result = x * 3 + 1;
                if output.try_send(result).is_err() {
                    output.blocking_send(result).unwrap();
                }
            }
        });
    }
    drop(output);
    consume(results).await
}
