"""Writes through a cluster while its parts fail, then checks the hub's promises against the Apps' logs."""

import argparse
import sys
import time
from collections import Counter

from tests.chaos.faults import SERVICES
from tests.chaos.record import violations
from tests.chaos.run import run
from tests.support.hub import Hub

parser = argparse.ArgumentParser("scripts/chaos", description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--writes", type=int, default=10_000)
parser.add_argument("--break-fencing", action="store_true", help="the run must then fail")
options = parser.parse_args()

hub, started = Hub(cluster=True, replicas=dict.fromkeys(SERVICES, 2)), time.monotonic()
for replica in hub.replicas["operations"] if options.break_fencing else ():
    replica.command[replica.command.index("openbot_cli")] = "tests.chaos.unfenced"
with hub:
    record = run(hub, options.seed, options.writes)
    errors = [line for line in hub.logs().splitlines() if '"level": "error"' in line]

broken = [*violations(record), *(f"logged: {line}" for line in errors)]
print(
    f"{len(record.writes)} calls accepted and {record.ran.total()} writes run, in {time.monotonic() - started:.0f} s"
)
print("Outcomes:", dict(Counter(write.status for write in record.writes)))
print("Failed as:", dict(Counter(write.failure for write in record.writes if write.status == "failed")))
print("Unknown at some time:", sum(bool(write.unknowns) for write in record.writes))
print("Retried by a decision:", sum(write.retries_decided for write in record.writes))
print("Faults and changes:", dict(sorted(record.faults.items())))
print(*broken[:30], f"{len(broken)} promises broken.", sep="\n")
sys.exit(bool(broken))
