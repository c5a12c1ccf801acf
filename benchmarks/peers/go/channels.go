package main

const queueCapacity = 1024

func init() {
	workloads["ping-pong"] = measured(pingPong)
	workloads["channel"] = measured(channel(1))
	workloads["channel-4x4"] = measured(channel(4))
	workloads["channel-across"] = workloads["channel"]
	workloads["pipeline"] = measured(pipeline)
	workloads["pipeline-across"] = workloads["pipeline"]
}

func produce(out chan<- uint64, first, count uint64) {
	for i := first; i < first+count; i++ {
		out <- i
	}
}

func consume(in <-chan uint64, count uint64) (sum uint64) {
	for i := uint64(0); i < count; i++ {
		sum += <-in
	}
	return sum
}

func pingPong(j job) (sum uint64) {
	ping, pong := make(chan uint64, 1), make(chan uint64, 1)
	go func() {
		for x := range ping {
			pong <- x
		}
	}()
	for i := uint64(0); i < j.count; i++ {
		ping <- i
		sum += <-pong
	}
	return sum
}

func channel(pairs uint64) func(job) uint64 {
	return func(j job) uint64 {
		queue := make(chan uint64, queueCapacity)
		share := j.count / pairs
		return sumOver(pairs, func(i uint64) uint64 {
			go produce(queue, i*share, share)
			return consume(queue, share)
		})
	}
}

func pipeline(j job) uint64 {
	queue := make(chan uint64, queueCapacity)
	go produce(queue, 0, j.count)
	for stage := 0; stage < 4; stage++ {
		in, out := queue, make(chan uint64, queueCapacity)
		go func() {
			for x := range in {
				out <- x*3 + 1
			}
		}()
		queue = out
	}
	return consume(queue, j.count)
}
