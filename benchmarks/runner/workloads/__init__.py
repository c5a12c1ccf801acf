"""Every workload, in groups that can be run by name."""

from . import files, http, network, one_core, rpc, two_cores

GROUPS = {
    "one-core": one_core.WORKLOADS,
    "two-cores": two_cores.WORKLOADS,
    "echo": network.ECHO,
    "idle": network.IDLE,
    "http": http.WORKLOADS,
    "rpc": rpc.WORKLOADS,
    "files": files.WORKLOADS,
}
