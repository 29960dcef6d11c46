"""A real PostgreSQL server of the tests' own, on loopback."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from guard.demo.servers import free_ports

# Debian keeps the server's programs off the PATH.
PG_CTL = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)


class Postgres:
    def __init__(self):
        # It refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="guard-postgres-"))
        if self._user:
            shutil.chown(self._folder, self._user)
        [self._port] = free_ports(1)
        self._control("initdb", "-o", "--username=guard --auth=trust --encoding=UTF8 --no-sync")
        self.start()

    def start(self):
        # Syncing every test's database to the disk would take longer than the tests.
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder} -c fsync=off"
        self._control("start", "-l", self._folder / "log", "-o", options)

    def stop(self):
        self._control("stop", "-m", "fast")

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def new_database(self):
        server, name = f"postgresql://guard@127.0.0.1:{self._port}", f"log_{secrets.token_hex(4)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _control(self, *arguments):
        command = [PG_CTL, "-s", "-D", self._folder / "data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)
