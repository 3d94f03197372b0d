import json
import subprocess
import uuid

import pytest
import store_kit


@pytest.fixture(scope="session")
def s3_port(tmp_path_factory):
    if not store_kit.WEED:
        pytest.skip("SeaweedFS is not installed; run scripts/setup-stores")
    with store_kit.seaweedfs(tmp_path_factory.mktemp("seaweedfs")) as port:
        yield port


class Store:
    """A fresh folder of a bucket, an empty cache, and the binary set up for both."""

    def __init__(self, binary, port, tmp_path):
        self.binary, self.port, self.relay = binary, port, store_kit.Relay(port)
        self.name, self.cache = uuid.uuid4().hex, tmp_path / "cache"
        self.url, self.env = f"s3://logs/{self.name}", store_kit.environment(self.relay.port, self.cache)

    def put(self, key, data):
        assert store_kit.request(self.port, "PUT", f"/logs/{self.name}/{key}", data)[0] == 200

    def get(self, key):
        status, _, data = store_kit.request(self.port, "GET", f"/logs/{self.name}/{key}")
        return data if status == 200 else None

    def start(self, *args, **env):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([self.binary, *map(str, args)], env=self.env | env, text=True, **pipes)

    def run(self, *args, status=0, **env):
        """Its standard output, or what it said on failing."""
        process = self.start(*args, **env)
        output, errors = process.communicate()
        assert process.returncode == status, errors
        return errors if status else output

    def kernels(self, url=None, *args, **env):
        table = json.loads(self.run("show", "kernels", url or self.url, *args, "--format", "json", **env))
        assert table["warnings"] == []
        return {row["name"]: row["count"] for row in table["rows"]}

    def cached(self):
        return sorted((self.cache / "objects").iterdir())


@pytest.fixture
def store(binary, s3_port, tmp_path):
    store = Store(binary, s3_port, tmp_path)
    with store.relay:
        yield store
        store.relay.shutdown()
