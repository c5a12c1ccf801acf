package main

import (
	"bufio"
	"fmt"
	"net"
	"os"
)

func init() {
	workloads["echo"] = func(job) sample { return serve(echo) }
	workloads["staged-echo"] = stagedEcho
	workloads["lines"] = measured(lines)
}

// listen tells the runner its port.
func listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	return listener
}

func serve(attend func(net.Conn)) sample {
	listener := listen()
	for {
		connection, err := listener.Accept()
		check(err)
		go attend(connection)
	}
}

// stagedEcho sends each line back by way of a bounded channel and one worker.
func stagedEcho(job) sample {
	type call struct {
		line    string
		replies chan []byte
	}
	stage := make(chan call, queueCapacity)
	go func() {
		for each := range stage {
			each.replies <- append([]byte(each.line), '\n')
		}
	}()
	return serve(func(connection net.Conn) {
		defer connection.Close()
		replies := make(chan []byte, 1)
		for scanner := bufio.NewScanner(connection); scanner.Scan(); {
			stage <- call{scanner.Text(), replies}
			if _, err := connection.Write(<-replies); err != nil {
				return
			}
		}
	})
}

func echo(connection net.Conn) {
	defer connection.Close()
	buffer := make([]byte, 16384)
	for {
		size, err := connection.Read(buffer)
		if err != nil {
			return
		}
		if _, err := connection.Write(buffer[:size]); err != nil {
			return
		}
	}
}

func lines(j job) (sum uint64) {
	file, err := os.Open(j.args[0])
	check(err)
	queue := make(chan string, queueCapacity)
	go func() {
		scanner := bufio.NewScanner(file)
		scanner.Buffer(make([]byte, 64<<10), 1<<20)
		for scanner.Scan() {
			queue <- scanner.Text()
		}
		check(scanner.Err())
		close(queue)
	}()
	for line := range queue {
		sum += uint64(len(line))
	}
	return sum
}
