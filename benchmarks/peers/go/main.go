// The Go peer. It is run, and answers, as harness/harness.hpp describes.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"syscall"
	"time"
)

type job struct {
	count uint64
	args  []string
}

type sample struct {
	WallNs   int64  `json:"wall_ns"`
	CPUNs    int64  `json:"cpu_ns"`
	Bytes    int64  `json:"bytes"`
	Checksum uint64 `json:"checksum"`
}

// Each file adds its own, in init.
var workloads = map[string]func(job) sample{}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func cpuTime() int64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func residentBytes() int64 {
	statm, err := os.ReadFile("/proc/self/statm")
	check(err)
	var mapped, resident int64
	_, err = fmt.Sscan(string(statm), &mapped, &resident)
	check(err)
	return resident * int64(os.Getpagesize())
}

// measured makes a workload of a function that returns its checksum.
func measured(run func(job) uint64) func(job) sample {
	return func(j job) sample {
		bytes, cpu, start := residentBytes(), cpuTime(), time.Now()
		checksum := run(j)
		return sample{int64(time.Since(start)), cpuTime() - cpu, residentBytes() - bytes, checksum}
	}
}

func main() {
	if len(os.Args) < 3 || workloads[os.Args[1]] == nil {
		log.Fatal("usage: go WORKLOAD COUNT [ARG...]")
	}
	count, err := strconv.ParseUint(os.Args[2], 10, 64)
	check(err)
	check(json.NewEncoder(os.Stdout).Encode(workloads[os.Args[1]](job{count, os.Args[3:]})))
}
