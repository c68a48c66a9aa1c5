"""A PostgreSQL server with default settings."""

import os
import shutil

from rig import peers
from rig.lab import Command, Lab, free_port

USER = "nobody"


def start_postgres(lab: Lab) -> int:
    """Returns its port once it accepts queries."""
    port, programs, data = free_port(), peers.postgresql(), lab.folder("postgres")
    # PostgreSQL refuses to run as root.
    user: Command = []
    if os.geteuid() == 0:
        user = ["setpriv", f"--reuid={USER}", "--regid=nogroup", "--clear-groups"]
        lab.scratch.chmod(0o711)
        shutil.chown(data, USER)
    lab.run([*user, programs / "initdb", "--no-sync", "--auth=trust", f"--username={USER}", data])
    lab.serve([*user, programs / "postgres", "-D", data, "-p", port, "-k", ""], port)
    is_ready: Command = [programs / "pg_isready", "-h", "127.0.0.1", "-U", USER, "-p", port]
    lab.until(lambda: "accepting" in lab.run(is_ready, allow=(0, 1, 2)), "PostgreSQL to start")
    return port
