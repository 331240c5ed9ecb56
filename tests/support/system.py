"""System programs that some tests need, and a PostgreSQL server of the test's own."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from tests.support.processes import free_port


def program(name):
    """Where it is. Without it the test is skipped, or in CI failed."""
    folders = [
        os.environ["PATH"],
        "/usr/sbin",
        *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)),
    ]
    found = shutil.which(name, path=os.pathsep.join(folders))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed; see .ci/run")
    return found


class Postgres:
    def __init__(self):
        self._initdb, self._pg_ctl = program("initdb"), program("pg_ctl")
        self._folder, self._port, self._count = Path(tempfile.mkdtemp(prefix="coalition-pg-")), free_port(), 0
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run(self._initdb, "-A", "trust", "-U", "test", "-E", "UTF8", "--no-sync", "data")
        self.control("start")

    def _run(self, *command):
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)

    def control(self, *verb):
        options = f"-c listen_addresses=127.0.0.1 -p {self._port} -k {self._folder}"
        self._run(self._pg_ctl, "-D", "data", "-l", "log", "-o", options, "-w", *verb)

    def new_database(self):
        self._count += 1
        base = f"postgresql://test@127.0.0.1:{self._port}"
        with psycopg.connect(f"{base}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE host_{self._count}")
        return f"{base}/host_{self._count}"

    def close(self):
        self.control("stop", "-m", "immediate")
        shutil.rmtree(self._folder)
