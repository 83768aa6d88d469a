"""What goes wrong, one thing at a time."""

import shutil
import time

from openbot_runtime.ids import now
from tests.chaos.record import Window
from tests.support.hub import LEASE_SECONDS

SERVICES = ("operations", "connections", "authz", "gateway", "index")
ROUND = [
    *(f"kill {service}" for service in SERVICES),
    *(f"freeze {service}" for service in SERVICES),
    *("kill operations", "freeze operations", "crash postgres", "restart nats", "wipe nats", "drop replies"),
]
# No other fault is an excuse for an unknown outcome. Without connections, a scope's lease can run out.
_MAY_LOSE_WRITES = ("operations", "connections", "postgres")


def inflict(fault, hub, apps, record, dice):
    verb, victim = fault.split()
    window = Window(now())
    if victim in _MAY_LOSE_WRITES:
        record.windows.append(window)
    if verb == "drop":
        for app in apps:
            app.script_next(
                "echo", lambda seen: record.dropped.add(seen.arguments["text"]), times=3, after_running=True
            )
    else:
        program = dice.choice(hub.replicas[victim]) if victim in SERVICES else getattr(hub.cluster, victim)
        if verb == "freeze":
            program.freeze()
            time.sleep(LEASE_SECONDS * dice.choice([0.5, 1.75]))
            program.thaw()
        else:
            program.kill()
            if verb == "wipe":
                shutil.rmtree(program.storage)
            program.start()
    # A node that has been cut off takes a moment to notice.
    window.end = now() + 1000
    record.faults[fault] += 1
