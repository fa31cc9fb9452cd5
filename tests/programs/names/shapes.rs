use std::hint::black_box;

mod shapes {
    pub trait Shape {
        fn area(&self) -> u64;
    }
    pub struct Square(pub u64);

    #[inline(always)]
    fn step(sum: u64) -> u64 {
        std::hint::black_box(sum).wrapping_mul(3) ^ 5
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
    black_box(shapes::Square(black_box(100_000_000)).area());
}
