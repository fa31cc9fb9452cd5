// Threads, a caught panic and a child process.
#[inline(never)]
fn rust_work(steps: u64) -> u64 {
    // `std::hint::black_box` is newer than Debian 12's compiler.
    let opaque = |value: u64| unsafe { std::ptr::read_volatile(&value) };
    (0..steps).fold(1, |state, step| opaque(state ^ step).wrapping_mul(31))
}

fn main() {
    let workers: Vec<_> = (0..3).map(|_| std::thread::spawn(|| rust_work(50_000_000))).collect();
    let sums: Vec<u64> = workers.into_iter().map(|worker| worker.join().unwrap()).collect();
    std::panic::set_hook(Box::new(|_| {}));
    assert!(std::panic::catch_unwind(|| panic!("expected")).is_err());
    assert!(std::process::Command::new("true").status().unwrap().success());
    println!("{sums:?}");
}
