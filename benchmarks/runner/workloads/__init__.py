"""Every workload, in groups that can be run by name."""

from . import (
    compiling,
    files,
    http,
    https,
    latency,
    network,
    one_core,
    postgres,
    programs,
    redis,
    rpc,
    stages,
    two_cores,
    websocket,
    wide,
)

GROUPS = {
    "one-core": one_core.WORKLOADS,
    "two-cores": two_cores.WORKLOADS,
    "handlers": stages.WORKLOADS,
    "echo": network.ECHO,
    "idle": network.IDLE,
    "http": [*http.WORKLOADS, latency.HELLO_TAIL],
    "https": https.WORKLOADS,
    "postgres": postgres.WORKLOADS,
    "websocket": websocket.WORKLOADS,
    "redis": redis.WORKLOADS,
    "rpc": rpc.WORKLOADS,
    "files": files.WORKLOADS,
    "programs": programs.WORKLOADS,
    "compile": compiling.WORKLOADS,
    "latency": latency.WORKLOADS,
    **wide.GROUPS,
}
