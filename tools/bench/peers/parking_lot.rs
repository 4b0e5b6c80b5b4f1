// SPDX-License-Identifier: GPL-2.0

//! The benchmark's lock loop on parking_lot's Mutex. See "run" for the arguments.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

#[repr(align(128))]
struct Line<T>(T);

static LOCK: Line<parking_lot::Mutex<()>> = Line(parking_lot::const_mutex(()));
static COUNT: Line<AtomicU64> = Line(AtomicU64::new(0));
static STOP: Line<AtomicBool> = Line(AtomicBool::new(false));

fn work(turns: u64) {
    let mut x = 3u64;
    for _ in 0..turns {
        x = x.wrapping_mul(x);
        // SAFETY: it has no instructions.
        unsafe { std::arch::asm!("/* {0} */", inout(reg) x) };
    }
}

fn task(hold: u64, gap: u64) -> u64 {
    let mut ops = 0;
    while !STOP.0.load(Relaxed) {
        let guard = LOCK.0.lock();
        let seen = COUNT.0.load(Relaxed);
        work(hold);
        COUNT.0.store(seen + 1, Relaxed);
        drop(guard);
        work(gap);
        ops += 1;
    }
    ops
}

fn main() {
    let args: Vec<u64> = std::env::args().skip(1).map(|a| a.parse().unwrap()).collect();
    let (hold, gap) = (args[1], args[2]);

    let gate = LOCK.0.lock();
    let tasks: Vec<_> = (0..args[0]).map(|_| std::thread::spawn(move || task(hold, gap))).collect();
    let start = Instant::now();
    drop(gate);
    std::thread::sleep(Duration::from_millis(args[3]));
    let rate = COUNT.0.load(Relaxed) as f64 / start.elapsed().as_secs_f64();
    STOP.0.store(true, Relaxed);

    let total: u64 = tasks.into_iter().map(|t| t.join().unwrap()).sum();
    assert_eq!(total, COUNT.0.load(Relaxed), "exclusion was violated");
    println!("{:.0}", rate);
}
