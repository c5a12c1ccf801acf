package main

import (
	"bufio"
	"fmt"
	"net"
	"os"
)

func init() {
	workloads["echo"] = serveEcho
	workloads["lines"] = measured(lines)
}

func serveEcho(job) sample {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	for {
		connection, err := listener.Accept()
		check(err)
		go echo(connection)
	}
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
