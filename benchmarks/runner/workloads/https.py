from ..model import Workload

WORKLOADS: list[Workload] = []
