"""The entry point of every stage: sh pipeline/run.sh stage NAME [POINT].

DVC starts a process for each stage, and importing torch or numba takes longer than most stages
do. So this one imports neither. It hands the stage to a worker, which serves one DVC command.
"""

import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

_WORKER = Path(__file__).with_name("worker.py")
_FIRST_STAGE = "check"
_SECONDS_TO_STOP = 10
_DIED = "stepout: the stage's process died. If it gave no error, it may have run out of memory."


def main(words: list[str]) -> int:
    """Run a stage, and return its exit status."""
    connection = _connect(fresh=words[0] == _FIRST_STAGE)
    if connection is None:
        from stages import exit_status

        return exit_status(words)
    with connection:
        try:
            socket.send_fds(connection, [json.dumps(words).encode()], [1, 2])
            status = connection.recv(1)
        except KeyboardInterrupt:
            # Ctrl-C reaches the worker too. It ends at the latest when this process does.
            connection.settimeout(_SECONDS_TO_STOP)
            with suppress(OSError, KeyboardInterrupt):
                connection.recv(1)
            return 130
        except ConnectionError:
            status = b""
    if not status:
        print(_DIED, file=sys.stderr)
    return status[0] if status else 1


def _connect(fresh: bool) -> socket.socket | None:
    """Connect to this DVC command's worker, and start it if need be.

    Return None outside DVC, and where the system or the file system has no Unix sockets.
    """
    if "DVC_STAGE" not in os.environ or not hasattr(socket, "send_fds"):
        return None
    # The address is relative, because that of a socket may have only about 100 bytes.
    address = Path(f".dvc/tmp/stepout-{os.getppid()}.socket")
    connection = socket.socket(socket.AF_UNIX)
    if not fresh and connection.connect_ex(str(address)) == 0:
        return connection
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            address.unlink(missing_ok=True)
            listener.bind(str(address))
            address.chmod(0o600)
            listener.listen()
            connection.connect(str(address))
        except OSError:
            connection.close()
            return None
        subprocess.Popen(
            [sys.executable, _WORKER, str(listener.fileno()), str(os.getppid())],
            stdin=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
        )
    return connection


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
