// A shared library whose garbage collector preempts the calling thread by signals.
package main

import "C"
import (
	"runtime"
	"sync/atomic"
)

//export Collect
func Collect() C.int {
	var rounds int32
	go func() {
		for atomic.LoadInt32(&rounds) < 200 {
			runtime.GC()
			atomic.AddInt32(&rounds, 1)
		}
	}()
	for atomic.LoadInt32(&rounds) < 200 {
	}
	return C.int(rounds)
}

func main() {}
