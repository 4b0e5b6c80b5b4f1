// SPDX-License-Identifier: GPL-2.0

// The benchmark's lock loop on Go's sync.Mutex. See "run" for the arguments.
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

var shared struct {
	stop  uint32
	_     [128]byte
	lock  sync.Mutex
	_     [128]byte
	count uint64
	_     [128]byte
}

// Each chain starts afresh, as in C, so the processor may overlap it with the one before.
func work(turns int) uint64 {
	x := uint64(3)
	for ; turns > 0; turns-- {
		x *= x
	}
	return x
}

func arg(i int) int {
	n, err := strconv.Atoi(os.Args[i])
	if err != nil {
		log.Fatal(err)
	}
	return n
}

func main() {
	tasks, hold, gap, ms := arg(1), arg(2), arg(3), arg(4)
	var total, sink uint64
	var wg sync.WaitGroup

	start := time.Now()
	time.AfterFunc(time.Duration(ms)*time.Millisecond, func() { atomic.StoreUint32(&shared.stop, 1) })
	wg.Add(tasks)
	for i := 0; i < tasks; i++ {
		go func() {
			ops, x := uint64(0), uint64(0)
			for ; atomic.LoadUint32(&shared.stop) == 0; ops++ {
				shared.lock.Lock()
				seen := shared.count
				x += work(hold)
				shared.count = seen + 1
				shared.lock.Unlock()
				x += work(gap)
			}
			atomic.AddUint64(&total, ops)
			atomic.AddUint64(&sink, x)
			wg.Done()
		}()
	}
	wg.Wait()
	if total != shared.count {
		log.Fatal("exclusion was violated")
	}
	fmt.Printf("%.0f\n", float64(total)/time.Since(start).Seconds())
}
