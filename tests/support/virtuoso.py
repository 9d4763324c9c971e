"""A real Virtuoso on loopback."""

import shutil
import subprocess
import time

from tests.support.http import free_port

ROW_CAP = 1_000


class Virtuoso:
    def __init__(self, folder):
        self._folder, self._sql_port, http_port = folder, free_port(), free_port()
        self._graphs = []
        self.url = f"http://127.0.0.1:{http_port}/sparql"
        sections = {
            "Database": {
                "DatabaseFile": "v.db",
                "ErrorLogFile": "v.log",
                "LockFile": "v.lck",
                "TransactionFile": "v.trx",
            },
            "Parameters": {
                "ServerPort": f"127.0.0.1:{self._sql_port}",
                "DisableUnixSocket": 1,
                "DirsAllowed": folder,
                "NumberOfBuffers": 20_000,
                "CaseMode": 2,
            },
            "HTTPServer": {"ServerPort": f"127.0.0.1:{http_port}", "ServerRoot": folder, "ServerThreads": 8},
            "SPARQL": {"ResultSetMaxRows": ROW_CAP, "MaxQueryExecutionTime": 60},
        }
        lines = (
            f"[{name}]\n" + "".join(f"{k} = {v}\n" for k, v in keys.items())
            for name, keys in sections.items()
        )
        (folder / "virtuoso.ini").write_text("".join(lines))
        with (folder / "out.log").open("w") as log:
            self._process = subprocess.Popen(
                ["virtuoso-t", "+foreground"], cwd=folder, stdout=log, stderr=log
            )
        while "Server online at" not in (said := (folder / "out.log").read_text()):
            assert self._process.poll() is None, said
            time.sleep(0.2)

    def sql(self, statement):
        # dba/dba is a new database's stock login. The client exits 0 on errors.
        command = ["isql-vt", f"127.0.0.1:{self._sql_port}", "dba", "dba", f"exec={statement};"]
        ran = subprocess.run(command, capture_output=True, text=True, check=True)
        assert "*** Error" not in ran.stdout + ran.stderr, ran

    def load(self, *files):
        """Each file becomes a named graph. Returns the endpoint's URL."""
        for graph in self._graphs:
            self.sql(f"SPARQL CLEAR GRAPH <{graph}>")
        self._graphs = [f"http://graphs.example/{number}" for number in range(len(files))]
        for file, graph in zip(files, self._graphs, strict=True):
            copy = shutil.copyfile(file, self._folder / "data.ttl")
            self.sql(f"DB.DBA.TTLP(file_to_string_output('{copy}'), '', '{graph}')")
        return self.url

    def stop(self):
        self._process.kill()
        self._process.wait()
