package main

import (
	"fmt"
	"net"
	"net/rpc"
)

const callsInFlight = 64

func init() {
	workloads["rpc-server"] = serveRPC
	workloads["rpc-client"] = callRPC
}

type Operands struct{ A, B uint64 }

type Arithmetic struct{}

func (Arithmetic) Add(operands Operands, sum *uint64) error {
	*sum = operands.A + operands.B
	return nil
}

func serveRPC(job) sample {
	check(rpc.Register(Arithmetic{}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	rpc.Accept(listener)
	return sample{}
}

// One goroutine keeps the calls in flight, which saves a channel and a switch for each.
func callRPC(j job) sample {
	client, err := rpc.Dial("tcp", "127.0.0.1:"+j.args[0])
	check(err)
	return measured(func(j job) (sum uint64) {
		done := make(chan *rpc.Call, callsInFlight)
		var started uint64
		for finished := uint64(0); finished < j.count; finished++ {
			for ; started < j.count && started < finished+callsInFlight; started++ {
				offset := started % callsInFlight
				client.Go("Arithmetic.Add", Operands{started - offset, offset}, new(uint64), done)
			}
			call := <-done
			check(call.Error)
			sum += *call.Reply.(*uint64)
		}
		return sum
	})(j)
}
