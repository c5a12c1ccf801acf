"""Every workload, in groups that can be run by name."""

from . import files, http, https, network, one_core, redis, rpc, two_cores

GROUPS = {
    "one-core": one_core.WORKLOADS,
    "two-cores": two_cores.WORKLOADS,
    "echo": network.ECHO,
    "idle": network.IDLE,
    "http": http.WORKLOADS,
    "https": https.WORKLOADS,
    "redis": redis.WORKLOADS,
    "rpc": rpc.WORKLOADS,
    "files": files.WORKLOADS,
}
