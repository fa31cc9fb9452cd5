// Goroutines that need preemption and garbage collection, a recovered fault, and a call into C.
package main

// __attribute__((noinline)) long c_work(long steps) {
//     volatile long sum = 0;
//     for (long i = 0; i < steps; i++) sum += i % 7;
//     return sum;
// }
import "C"

import (
	"fmt"
	"runtime"
)

func fault() (recovered bool) {
	defer func() { recovered = recover() != nil }()
	var nowhere *int
	return *nowhere == 0
}

func main() {
	go func() {
		for {
		}
	}()
	sums := make(chan C.long)
	for i := 0; i < 3; i++ {
		go func() { sums <- C.c_work(50000000) }()
	}
	for i := 0; i < 20; i++ {
		runtime.GC()
	}
	fmt.Println(<-sums, <-sums, <-sums, fault())
}
