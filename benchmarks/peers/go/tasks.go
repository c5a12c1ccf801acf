package main

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	spawnBatch   = 1000
	skynetFanout = 10
	longTimeout  = 10 * time.Second
)

func init() {
	workloads["spawn"] = measured(spawn)
	workloads["yield"] = measured(yield)
	workloads["timers"] = measured(timers)
	workloads["timeout"] = measured(timeout)
	workloads["parked"] = measured(parked)
	workloads["skynet"] = measured(func(j job) uint64 {
		return skynet(0, (j.count*(skynetFanout-1)+1)/skynetFanout)
	})
}

// sumOver runs task(0) to task(count-1), each in a goroutine, and adds up their results.
func sumOver(count uint64, task func(uint64) uint64) uint64 {
	var sum atomic.Uint64
	var group sync.WaitGroup
	group.Add(int(count))
	for i := uint64(0); i < count; i++ {
		go func(i uint64) {
			sum.Add(task(i))
			group.Done()
		}(i)
	}
	group.Wait()
	return sum.Load()
}

func spawn(j job) (sum uint64) {
	for first := uint64(0); first < j.count; first += spawnBatch {
		sum += sumOver(spawnBatch, func(i uint64) uint64 { return first + i })
	}
	return sum
}

func yield(j job) uint64 {
	return sumOver(2, func(first uint64) (sum uint64) {
		for i := first; i < j.count; i += 2 {
			runtime.Gosched()
			sum += i
		}
		return sum
	})
}

func timers(j job) uint64 {
	return sumOver(j.count, func(i uint64) uint64 {
		time.Sleep(time.Duration(1+i%10) * time.Millisecond)
		return i
	})
}

// One timer that is reset costs far less than a context for each operation.
func timeout(j job) (sum uint64) {
	timer := time.NewTimer(longTimeout)
	for i := uint64(0); i < j.count; i++ {
		timer.Reset(longTimeout)
		runtime.Gosched()
		if timer.Stop() {
			sum += i
		}
	}
	return sum
}

func parked(j job) uint64 {
	var sum atomic.Uint64
	var started sync.WaitGroup
	started.Add(int(j.count))
	gate := make(chan struct{})
	for i := uint64(0); i < j.count; i++ {
		go func(i uint64) {
			sum.Add(i)
			started.Done()
			<-gate
		}(i)
	}
	started.Wait()
	return sum.Load()
}

func skynet(first, leaves uint64) uint64 {
	if leaves == 1 {
		return first
	}
	share := leaves / skynetFanout
	return sumOver(skynetFanout, func(i uint64) uint64 { return skynet(first+i*share, share) })
}
