"""PostgreSQL, NATS and replicas of the five services, wired together on loopback."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from openbot_cli.cluster.programs import Nats, Postgres, Program, free_port, openbot_serve, start_all

SERVICES = ("authz", "index", "connections", "operations", "gateway")


class Cluster:
    def __init__(
        self, folder: Path, replicas: Mapping[str, int], env: Mapping[str, str], password: str, port: int
    ) -> None:
        """`port` is the first gateway's. `env` holds the secrets and any other settings."""
        self.postgres = Postgres(folder, password)
        self.nats = Nats(folder)
        ports = {service: [free_port() for _ in range(replicas.get(service, 1))] for service in SERVICES}
        ports["gateway"][0] = port
        self.env = {
            "OPENBOT_PUBLIC_URL": f"http://127.0.0.1:{port}",
            "OPENBOT_DATABASE_URL": self.postgres.url,
            "OPENBOT_NATS_URL": self.nats.url,
            **{
                f"OPENBOT_{service.upper()}_ADDRESS": ",".join(f"127.0.0.1:{each}" for each in ports[service])
                for service in SERVICES[:-1]
            },
            **env,
        }
        self.replicas = {
            service: [
                openbot_serve([service], each, folder / f"{service}-{number}.log", self.env)
                for number, each in enumerate(ports[service], 1)
            ]
            for service in SERVICES
        }

    @property
    def services(self) -> list[Program]:
        return [replica for replicas in self.replicas.values() for replica in replicas]

    def start(self) -> None:
        """Starts whatever is not running."""
        start_all([self.postgres, self.nats])
        start_all(self.services)

    def stop(self) -> None:
        """Callers go first, so that they can finish what they have begun."""
        with ThreadPoolExecutor() as pool:
            for service in reversed(SERVICES):
                list(pool.map(Program.stop, self.replicas[service]))
        self.nats.stop()
        self.postgres.stop()
