// SPDX-License-Identifier: GPL-2.0

// Go's channels between goroutines, for reference. It has the arguments of workload.c.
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

// Messages are arrays, so that they are copied in and out as the others' are.
func run[M [6]uint64 | [256]uint64](ms, senders, receivers, capacity int, echo bool) {
	var stop atomic.Bool
	var sent, received, balance atomic.Uint64
	var sending, receiving sync.WaitGroup
	requests, answers := make(chan M, capacity), make(chan M, capacity)
	spawn := func(group *sync.WaitGroup, n int, body func()) {
		group.Add(n)
		for i := 0; i < n; i++ {
			go func() { body(); group.Done() }()
		}
	}

	start := time.Now()
	spawn(&sending, senders, func() {
		var m M
		var n, sum uint64
		for ; !stop.Load(); n++ {
			m[0] = n
			sum += n * n
			requests <- m
			if echo {
				m = <-answers
			}
		}
		sent.Add(n)
		balance.Add(sum)
	})
	spawn(&receiving, receivers, func() {
		var n, sum uint64
		for m := range requests {
			n++
			sum += m[0] * m[0]
			if echo {
				answers <- m
			}
		}
		received.Add(n)
		balance.Add(-sum)
	})
	time.Sleep(time.Duration(ms) * time.Millisecond)
	stop.Store(true)
	sending.Wait()
	close(requests)
	receiving.Wait()
	if sent.Load() != received.Load() || balance.Load() != 0 {
		log.Fatal("what arrived is not what was sent")
	}
	fmt.Printf("%.1f\n", float64(sent.Load())/time.Since(start).Seconds())
}

func main() {
	arg := func(i int) int {
		n, err := strconv.Atoi(os.Args[i])
		if err != nil {
			log.Fatal(err)
		}
		return n
	}
	timed, length, mixed, burst, channels := arg(2), arg(6), arg(7), arg(8), arg(9)
	body := map[int]func(int, int, int, int, bool){48: run[[6]uint64], 2048: run[[256]uint64]}[length]

	if body == nil || timed+mixed+burst > 0 || channels > 1 {
		fmt.Println("- only rates of plain shapes are written in Go")
		return
	}
	body(arg(1), arg(3), arg(4), arg(5), arg(10) == 1)
}
