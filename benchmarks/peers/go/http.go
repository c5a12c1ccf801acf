package main

import "net/http"

func init() {
	workloads["http"] = serveHTTP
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
