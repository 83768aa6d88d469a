"""A restriction, in the words that the index shows."""

from openbot_protos.common.v1.common_pb2 import AppRestriction


def explain(restriction: AppRestriction) -> str:
    reason = restriction.reason.rstrip(".")
    return f"This deployment blocks the App: {reason}. To appeal, see {restriction.appeal_url}"
