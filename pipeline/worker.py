"""The process that runs one DVC command's stages in turn, with its libraries loaded once.

`stage.py` starts it with a listening socket and DVC's process id. It ends with DVC, after the last
stage or a failed one, or when no stage comes for a while.
"""

import json
import os
import select
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from stages import exit_status
from stepout.source_code import is_edited

_LAST_STAGE = "track"
_IDLE_SECONDS, _POLL_SECONDS = 30, 0.1


def serve(listener: socket.socket, dvc: int) -> None:
    """Run the stages that connect, and remove the socket's file at the end."""
    address = Path(listener.getsockname())
    own = address.stat()

    def has_address() -> bool:
        """Return false once a newer worker has taken it."""
        with suppress(OSError):
            return os.path.samestat(own, address.stat())
        return False

    try:
        while _is_called(listener, dvc, has_address):
            _restart_if_edited()
            if not _run_stage(listener):
                break
    finally:
        if has_address():
            address.unlink(missing_ok=True)
    # A stage may have connected just before the address went.
    if select.select([listener], [], [], 0)[0]:
        _run_stage(listener)


def _is_called(listener: socket.socket, dvc: int, has_address: Callable[[], bool]) -> bool:
    """Wait for the next stage, and return whether one came."""
    for _ in range(round(_IDLE_SECONDS / _POLL_SECONDS)):
        if select.select([listener], [], [], _POLL_SECONDS)[0]:
            return True
        try:
            os.kill(dvc, 0)  # sends nothing, and fails if there is no such process
        except OSError:
            break
        if not has_address():
            break
    return False


def _restart_if_edited() -> None:
    """DVC records the code that is on disk, so that must be what runs. The socket stays open."""
    if is_edited([*Path("src").rglob("*.py"), *Path("pipeline").glob("*.py")]):
        os.execv(sys.executable, sys.orig_argv)


def _run_stage(listener: socket.socket) -> bool:
    """Run one stage on its caller's standard output and error. Return whether more may follow."""
    connection, done = listener.accept()[0], threading.Event()
    message, streams, *_ = socket.recv_fds(connection, 4096, 2)
    words = json.loads(message)

    def end_with_the_caller() -> None:
        """Leave nothing running that a user has killed. Every file is written atomically."""
        with connection, suppress(OSError):
            connection.recv(1)
        if not done.is_set():
            os._exit(1)

    threading.Thread(target=end_with_the_caller, daemon=True).start()
    _print_to(streams)
    status = exit_status(words)
    # Whoever reads DVC's output through a pipe would otherwise wait for this process too.
    _print_to([os.open(os.devnull, os.O_WRONLY) for _ in streams])
    done.set()
    connection.send(bytes([status]))
    return status == 0 and words[0] != _LAST_STAGE


def _print_to(descriptors: list[int]) -> None:
    for stream, descriptor in zip((sys.stdout, sys.stderr), descriptors, strict=True):
        os.dup2(descriptor, stream.fileno())
        os.close(descriptor)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]))
