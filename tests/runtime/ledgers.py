from openbot_protos.common.v1.common_pb2 import Caller
from openbot_runtime.ledger import Kind

CALLER = Caller(user_id="user", organization_id="organization")


def kind(handler, **options):
    return Kind(handler.__name__, handler, as_service=True, **options)


async def submit(node, work, payload=b"", **options):
    return await node.db.write(
        lambda tx: node.ledger.add(tx, node.ledger.new(work, CALLER, **options), payload)
    )


async def settled(node, execution_id):
    return await node.ledger.settled(CALLER, execution_id, 20)


async def reaches(node, execution_id, status):
    after = 0
    while (execution := await node.ledger.settled(CALLER, execution_id, 20, after)).status != status:
        assert execution.sequence > after, f"stuck at {execution.status}"
        after = execution.sequence
    return execution


async def tags(node, execution_id):
    events = await node.db.read(lambda tx: node.ledger.events(tx, execution_id, 0))
    assert [event.sequence for event in events] == list(range(1, len(events) + 1))
    return [event.body.WhichOneof("tag") for event in events]


async def act(node, action, execution_id):
    await node.db.write(lambda tx: action(tx, execution_id))


async def decide(node, execution_id, answer):
    def decision(tx):
        execution = node.ledger.get(tx, execution_id, lock=True)
        node.ledger.decide(tx, execution, execution.attempt, answer)

    await node.db.write(decision)


async def lapse(node, execution_id):
    """What another node does on finding that the holder's lease is over."""

    def take_back(tx):
        if (execution := node.ledger.get(tx, execution_id, lock=True)).node_id:
            tx.apply(node.ledger.abandoning(execution, "lapsed").steps)

    await node.db.write(take_back)
