package main

import (
	"io"
	"log"
	"net/http"
	"sync"
	"sync/atomic"
)

func init() {
	workloads["http"] = serveHTTP
	workloads["http-client"] = fetchHTTP
}

// An argument names a folder to serve.
func serveHTTP(j job) sample {
	listener := listen()
	// Setting the type spares the server from guessing it.
	contentType, greeting := []string{"text/plain; charset=utf-8"}, []byte("Hello, World!")
	http.HandleFunc("/hello", func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = contentType
		w.Write(greeting)
	})
	if len(j.args) > 0 {
		http.Handle("/", http.FileServer(http.Dir(j.args[0])))
	}
	check(http.Serve(listener, nil))
	return sample{}
}

// The argument is a URL. The checksum is the size of all the bodies.
func fetchHTTP(j job) sample {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: callsInFlight}}
	fetch := func(j job) uint64 {
		var begun, bytes atomic.Uint64
		var group sync.WaitGroup
		group.Add(callsInFlight)
		for i := 0; i < callsInFlight; i++ {
			go func() {
				defer group.Done()
				for begun.Add(1) <= j.count {
					bytes.Add(get(client, j.args[0]))
				}
			}()
		}
		group.Wait()
		return bytes.Load()
	}
	fetch(job{10 * callsInFlight, j.args})
	return measured(fetch)(j)
}

func get(client *http.Client, url string) uint64 {
	response, err := client.Get(url)
	check(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		log.Fatal(response.Status)
	}
	size, err := io.Copy(io.Discard, response.Body)
	check(err)
	return uint64(size)
}
