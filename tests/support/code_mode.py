from contextlib import contextmanager


def switch_code_mode(hub, enabled):
    hub.admin.patch("/v1/platform/settings", {"codeMode": {"enabled": enabled}})


@contextmanager
def code_mode(hub):
    switch_code_mode(hub, True)
    try:
        yield
    finally:
        switch_code_mode(hub, False)
