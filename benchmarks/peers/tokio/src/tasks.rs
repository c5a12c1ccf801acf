use std::future::Future;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use tokio::sync::Notify;
use tokio::task::yield_now;

const SPAWN_BATCH: u64 = 1000;
const IN_FLIGHT: u64 = 64;
const SKYNET_FANOUT: u64 = 10;
pub const LONG_TIMEOUT: Duration = Duration::from_secs(10);

type Boxed = Pin<Box<dyn Future<Output = u64> + Send>>;

/// Spawns `task(0)` to `task(count - 1)`, and adds up their results.
pub async fn sum_over<F>(count: u64, task: impl Fn(u64) -> F) -> u64
where
    F: Future<Output = u64> + Send + 'static,
{
    let children: Vec<_> = (0..count).map(|i| tokio::spawn(task(i))).collect();
    let mut sum = 0;
    for child in children {
        sum += child.await.unwrap();
    }
    sum
}

// Unboxed, the child would be a part of its parent, and there would be no call to measure.
#[inline(never)]
fn identity(i: u64) -> Boxed {
    Box::pin(async move { i })
}

pub async fn call(count: u64) -> u64 {
    let mut sum = 0;
    for i in 0..count {
        sum += identity(i).await;
    }
    sum
}

pub async fn spawn(count: u64) -> u64 {
    let mut sum = 0;
    for first in (0..count).step_by(SPAWN_BATCH as usize) {
        sum += sum_over(SPAWN_BATCH, move |i| async move { first + i }).await;
    }
    sum
}

pub async fn take_turns(count: u64) -> u64 {
    sum_over(2, move |first| async move {
        let mut sum = 0;
        for i in (first..count).step_by(2) {
            yield_now().await;
            sum += i;
        }
        sum
    })
    .await
}

pub async fn timers(count: u64) -> u64 {
    sum_over(count, |i| async move {
        tokio::time::sleep(Duration::from_millis(1 + i % 10)).await;
        i
    })
    .await
}

pub async fn timeout(count: u64) -> u64 {
    let mut sum = 0;
    for i in 0..count {
        tokio::time::timeout(LONG_TIMEOUT, yield_now()).await.unwrap();
        sum += i;
    }
    sum
}

pub async fn parked(count: u64) -> u64 {
    static GATE: Notify = Notify::const_new();
    static SUM: AtomicU64 = AtomicU64::new(0);
    for i in 0..count {
        tokio::spawn(async move {
            SUM.fetch_add(i, Relaxed);
            GATE.notified().await;
        });
    }
    // Tasks start in order, so the others are parked once this one has run.
    tokio::spawn(async { SUM.load(Relaxed) }).await.unwrap()
}

pub async fn blocking(count: u64) -> u64 {
    sum_over(IN_FLIGHT, move |first| async move {
        let mut sum = 0;
        for i in (first..count).step_by(IN_FLIGHT as usize) {
            sum += tokio::task::spawn_blocking(move || i).await.unwrap();
        }
        sum
    })
    .await
}

fn skynet_branch(first: u64, leaves: u64) -> Boxed {
    let share = leaves / SKYNET_FANOUT;
    if share == 1 {
        Box::pin(sum_over(SKYNET_FANOUT, move |i| async move { first + i }))
    } else {
        Box::pin(sum_over(SKYNET_FANOUT, move |i| skynet_branch(first + i * share, share)))
    }
}

pub async fn skynet(tasks: u64) -> u64 {
    skynet_branch(0, (tasks * (SKYNET_FANOUT - 1) + 1) / SKYNET_FANOUT).await
}
