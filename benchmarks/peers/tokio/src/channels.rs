use tokio::sync::mpsc::{channel, Receiver};

pub const QUEUE_CAPACITY: usize = 1024;

pub async fn ping_pong(count: u64) -> u64 {
    let (ping, mut pinged) = channel(1);
    let (pong, mut ponged) = channel(1);
    tokio::spawn(async move {
        while let Some(x) = pinged.recv().await {
            pong.send(x).await.unwrap();
        }
    });
    let mut sum = 0;
    for i in 0..count {
        ping.send(i).await.unwrap();
        sum += ponged.recv().await.unwrap();
    }
    sum
}

pub fn produce(count: u64) -> Receiver<u64> {
    let (source, queue) = channel(QUEUE_CAPACITY);
    tokio::spawn(async move {
        for i in 0..count {
            source.send(i).await.unwrap();
        }
    });
    queue
}

pub async fn consume(mut queue: Receiver<u64>) -> u64 {
    let mut sum = 0;
    while let Some(x) = queue.recv().await {
        sum += x;
    }
    sum
}

/// With no stages, this is one channel from a producer to a consumer.
pub async fn pipeline(count: u64, stages: usize) -> u64 {
    let mut queue = produce(count);
    for _ in 0..stages {
        let (output, next) = channel(QUEUE_CAPACITY);
        let mut input = std::mem::replace(&mut queue, next);
        tokio::spawn(async move {
            while let Some(x) = input.recv().await {
                output.send(x * 3 + 1).await.unwrap();
            }
        });
    }
    consume(queue).await
}
