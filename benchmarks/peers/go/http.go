package main

import (
	"fmt"
	"net"
	"net/http"
)

func init() {
	workloads["http"] = serveHTTP
}

func serveHTTP(job) sample {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	// Setting the type spares the server from guessing it.
	contentType, greeting := []string{"text/plain; charset=utf-8"}, []byte("Hello, World!")
	http.HandleFunc("/hello", func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = contentType
		w.Write(greeting)
	})
	check(http.Serve(listener, nil))
	return sample{}
}
