"""leat and its peers. Their programs are in benchmarks/leat and benchmarks/peers."""

from .model import Entrant

LEAT = Entrant("leat", "bench_leat")
LEAT_URING = Entrant("leat/io_uring", "bench_leat", env={"LEAT_BACKEND": "uring"}, needs_uring=True)
LEAT_EPOLL = Entrant("leat/epoll", "bench_leat", env={"LEAT_BACKEND": "epoll"})

ASIO = Entrant("Asio", "bench_asio", "install micromamba, or Debian's libasio-dev")
COBALT = Entrant("Cobalt", "bench_cobalt", "install micromamba, or Boost 1.86 or later")
TBB = Entrant("oneTBB", "bench_tbb", "install micromamba, or Debian's libtbb-dev")
GO = Entrant("Go", "bench_go", "install micromamba, or Debian's golang-go")
TOKIO = Entrant("Tokio", "bench_tokio", "install Debian's cargo and librust-tokio-dev")
NGINX = Entrant("nginx", "nginx", "install Debian's nginx")
C_URING = Entrant("C/io_uring", "bench_c_uring", "set CC to a C compiler", needs_uring=True)
C_EPOLL = Entrant("C/epoll", "bench_c_epoll", "set CC to a C compiler")
