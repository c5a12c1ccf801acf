package main

import (
	"runtime"
	"strconv"
	"time"
)

const callers = 1000

func init() {
	workloads["pipeline-waiting"] = measured(pipelineWaiting)
	workloads["stage-call"] = measured(stageCall)
	workloads["stage-threads"] = measured(stageOnThreads)
}

// startPool starts as many workers as the job's argument says.
func startPool(j job, worker func()) {
	workers, err := strconv.Atoi(j.args[0])
	check(err)
	for i := 0; i < workers; i++ {
		go worker()
	}
}

func pipelineWaiting(j job) uint64 {
	queue := make(chan uint64, queueCapacity)
	go produce(queue, 0, j.count)
	for stage := 0; stage < 4; stage++ {
		in, out := queue, make(chan uint64, queueCapacity)
		startPool(j, func() {
			for x := range in {
				runtime.Gosched()
				out <- x*3 + 1
			}
		})
		queue = out
	}
	return consume(queue, j.count)
}

// A caller reuses its reply channel and its timer.
func stageCall(j job) uint64 {
	type request struct {
		item  uint64
		reply chan<- uint64
	}
	requests := make(chan request, queueCapacity)
	startPool(j, func() {
		for r := range requests {
			r.reply <- r.item*3 + 1
		}
	})
	return sumOver(callers, func(first uint64) (sum uint64) {
		reply, timer := make(chan uint64, 1), time.NewTimer(longTimeout)
		for i := first; i < j.count; i += callers {
			timer.Reset(longTimeout)
			// The queue has room for every caller, so only the reply needs the timeout.
			requests <- request{i, reply}
			select {
			case result := <-reply:
				sum += result
			case <-timer.C:
			}
		}
		return sum
	})
}

// A goroutine may block as a thread may, so the workers are not locked to threads.
func stageOnThreads(j job) uint64 {
	in, out := make(chan uint64, queueCapacity), make(chan uint64, queueCapacity)
	go produce(in, 0, j.count)
	startPool(j, func() {
		for x := range in {
			out <- x*3 + 1
		}
	})
	return consume(out, j.count)
}
