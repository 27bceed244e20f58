"""Shared by the benchmarks: timing, `emberwatch` commands, and a gateway process with pty nodes."""

import contextlib
import os
import re
import subprocess
import tempfile
import time
import tty
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

TARGET_DIRECTORY = Path(__file__).resolve().parents[2] / "target"
EXECUTABLE = TARGET_DIRECTORY / "release/emberwatch"
EXAMPLES_DIRECTORY = TARGET_DIRECTORY / "release/examples"
BASE_CONFIG = "data_dir = 'data'\n[web]\nlisten = '127.0.0.1:0'\npublic_view = true\n"


def measure_min_duration_s(function: Callable[[], object], repetitions: int = 3) -> float:
    durations_s = []
    for _ in range(repetitions):
        started_at = time.perf_counter()
        function()
        durations_s.append(time.perf_counter() - started_at)
    return min(durations_s)


@dataclass
class CommandMeasurement:
    duration_s: float
    peak_resident_mib: float
    exit_code: int
    stderr: str


def measure_command(*arguments: str | Path, directory: Path | None = None, check: bool = True) -> CommandMeasurement:
    """Runs `emberwatch` with `arguments` in `directory`. Raises on a non-zero exit code if `check` is set.

    GNU time measures the peak memory, because a direct child of Python would inherit Python's peak.
    """
    with tempfile.NamedTemporaryFile("r") as peak_kib_file:
        command = ["/usr/bin/time", "-qf%M", "-o", peak_kib_file.name, EXECUTABLE, *arguments]
        started_at = time.perf_counter()
        result = subprocess.run(
            command, cwd=directory, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False
        )
        duration_s = time.perf_counter() - started_at
        if check and result.returncode:
            raise RuntimeError(f"emberwatch {arguments} exited with code {result.returncode}: {result.stderr}")
        return CommandMeasurement(duration_s, int(peak_kib_file.read()) / 1024, result.returncode, result.stderr)


@contextlib.contextmanager
def create_temp_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory)


def format_readings(temperature_c: float = 21) -> bytes:
    """Returns a node's text line: clean air at `temperature_c`, plus a small offset that varies with time."""
    offset = time.monotonic() % 7 / 20
    return f"temperature_c:{temperature_c + offset:.2f},co_ppm:{offset:.2f},pm2_5_ugm3:{4 + offset:.2f}\n".encode()


class Pty(NamedTuple):
    master_fd: int
    slave_fd: int


class SerialNode:
    """A serial node in a zone of its own, simulated with a pty."""

    def __init__(self, directory: Path, index: int) -> None:
        self.index = index
        self.symlink_path = directory / f"port-{index}"
        self.pty: Pty | None = None
        self.connect()

    @property
    def is_connected(self) -> bool:
        return self.pty is not None

    def format_config(self) -> str:
        return f"[[node]]\nname = 'node-{self.index}'\nzone = 'Zone {self.index}'\nserial = '{self.symlink_path}'\n"

    def connect(self) -> None:
        self.pty = Pty(*os.openpty())
        tty.setraw(self.pty.slave_fd)
        os.set_blocking(self.pty.master_fd, False)
        self.symlink_path.symlink_to(os.ttyname(self.pty.slave_fd))

    def disconnect(self) -> None:
        if self.pty is not None:
            self.symlink_path.unlink()
            os.close(self.pty.master_fd)
            os.close(self.pty.slave_fd)
            self.pty = None

    def send_bytes(self, data: bytes) -> None:
        """Discards `data` if the node is disconnected or the pty's buffer is full."""
        if self.pty is not None:
            with contextlib.suppress(BlockingIOError):
                os.write(self.pty.master_fd, data)


class ResourceUsage(NamedTuple):
    resident_mib: float
    thread_count: int
    descriptor_count: int


class Gateway:
    """Runs the gateway with `gateway.toml` in `directory`, and terminates it when the `with` block ends."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.stderr_path = directory / "stderr"
        with self.stderr_path.open("w") as stderr:
            self.process = subprocess.Popen([EXECUTABLE, "run", "-c", "gateway.toml"], cwd=directory, stderr=stderr)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def run_command(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [str(EXECUTABLE), *arguments, "-c", "gateway.toml"]
        return subprocess.run(command, cwd=self.directory, capture_output=True, text=True, check=False)

    def wait_for_web_port(self) -> int:
        while not (match := re.search(r"http://127.0.0.1:(\d+)", self.stderr_path.read_text())):
            if self.process.poll() is not None:
                stderr = self.stderr_path.read_text()
                raise RuntimeError(f"the gateway exited with code {self.process.returncode}: {stderr}")
            time.sleep(0.01)
        return int(match[1])

    def read_resource_usage(self) -> ResourceUsage:
        proc_directory = Path(f"/proc/{self.process.pid}")
        resident_kib = int((proc_directory / "status").read_text().split("VmRSS:")[1].split()[0])
        return ResourceUsage(
            resident_mib=resident_kib / 1024,
            thread_count=len(os.listdir(proc_directory / "task")),
            descriptor_count=len(os.listdir(proc_directory / "fd")),
        )
