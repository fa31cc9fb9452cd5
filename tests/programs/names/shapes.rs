/// `std::hint::black_box` is newer than Debian's compiler.
#[inline(always)]
fn opaque(value: u64) -> u64 {
    unsafe { std::ptr::read_volatile(&value) }
}

mod shapes {
    pub trait Shape {
        fn area(&self) -> u64;
    }
    pub struct Square(pub u64);

    #[inline(always)]
    fn step(sum: u64) -> u64 {
        crate::opaque(sum).wrapping_mul(3) ^ 5
    }

    impl Shape for Square {
        #[inline(never)]
        fn area(&self) -> u64 {
            (0..self.0).fold(0, |sum, _| step(sum))
        }
    }
}

fn main() {
    use shapes::Shape;
    opaque(shapes::Square(opaque(100_000_000)).area());
}
