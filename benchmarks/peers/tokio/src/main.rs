//! The Tokio peer. It is run, and answers, as harness/harness.hpp describes.

mod channels;
mod echo;
mod stages;
mod tasks;

use std::future::Future;
use std::time::Instant;
use tokio::runtime::Builder;

fn cpu_time() -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

fn resident_bytes() -> i64 {
    let statm = std::fs::read_to_string("/proc/self/statm").unwrap();
    let pages: i64 = statm.split(' ').nth(1).unwrap().parse().unwrap();
    // SAFETY: sysconf has no preconditions.
    pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) }
}

/// Runs a workload, which gives its checksum, as a task: those wake faster than `block_on` does.
fn measure(builder: &mut Builder, workload: impl Future<Output = u64> + Send + 'static) {
    let runtime = builder.build().unwrap();
    let (bytes, cpu, start) = (resident_bytes(), cpu_time(), Instant::now());
    let checksum = runtime.block_on(runtime.spawn(workload)).unwrap();
    println!(
        r#"{{"wall_ns": {}, "cpu_ns": {}, "bytes": {}, "checksum": {checksum}}}"#,
        start.elapsed().as_nanos(),
        cpu_time() - cpu,
        resident_bytes() - bytes,
    );
}

fn main() {
    let usage = "usage: tokio WORKLOAD COUNT [WORKERS]";
    let name = std::env::args().nth(1).expect(usage);
    let count = std::env::args().nth(2).and_then(|text| text.parse().ok()).expect(usage);
    let workers = || std::env::args().nth(3).and_then(|text| text.parse().ok()).expect(usage);
    // A workload gets only the drivers that it uses, since each one slows the scheduler.
    let one = &mut Builder::new_current_thread();
    let all = &mut Builder::new_multi_thread();
    match name.as_str() {
        "call" => measure(one, tasks::call(count)),
        "spawn" => measure(one, tasks::spawn(count)),
        "yield" => measure(one, tasks::take_turns(count)),
        "timers" => measure(one.enable_time(), tasks::timers(count)),
        "timeout" => measure(one.enable_time(), tasks::timeout(count)),
        "parked" => measure(one, tasks::parked(count)),
        // Left to grow, the pool has a thread for each call in flight, and is several times slower.
        "blocking" => measure(one.max_blocking_threads(2), tasks::blocking(count)),
        "skynet" => measure(all, tasks::skynet(count)),
        "ping-pong" => measure(one, channels::ping_pong(count)),
        "channel" => measure(one, channels::pipeline(count, 0)),
        "channel-across" => measure(all, channels::pipeline(count, 0)),
        "pipeline" => measure(one, channels::pipeline(count, 4)),
        "pipeline-across" => measure(all, channels::pipeline(count, 4)),
        "pipeline-waiting" => measure(one, stages::pipeline_waiting(count, workers())),
        "stage-call" => measure(one.enable_time(), stages::call(count, workers())),
        "stage-threads" => measure(one, stages::on_threads(count, workers())),
        "echo" => measure(one.enable_io(), echo::serve()),
        _ => panic!("{usage}"),
    }
}
