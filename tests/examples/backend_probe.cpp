// A test program without tests: the status of its `main` says whether the backend can run here.
