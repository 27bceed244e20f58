#!/usr/bin/env python3
"""Builds the Debian packages and tests them end to end. Requires root, qemu-user, debootstrap and iproute2.

Every process that listens on a socket runs in a network namespace whose only interface is loopback.
"""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import tty
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Command = list[str]

PROJECT_DIRECTORY = Path(__file__).resolve().parents[2]
PACKAGE_DIRECTORY = PROJECT_DIRECTORY / "target/packages"
EMULATOR_BY_ARCHITECTURE: dict[str, Command] = {
    "amd64": [],
    # Debian 12's qemu-aarch64 lacks the TCGETS2 ioctl, so it cannot open a serial port. QEMU 10.2.2 has it.
    "arm64": [os.environ.get("QEMU_AARCH64", "qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu"],
    "armhf": ["qemu-arm", "-L", "/usr/arm-linux-gnueabihf"],
}
WAIT_TIMEOUT_S = 90
POLL_INTERVAL_S = 0.5
DEMO_PORT = 8099
HIGH_TEMPERATURE_LINE = b"temperature_c:80,co_ppm:0.2,pm2_5_ugm3:4\n"
NODE_AND_OUTPUT_TEMPLATE = """
[[node]]
name = "ceiling"
zone = "Kitchen"
serial = "{serial_path}"

[[output]]
name = "panel"
on = "critical"
file = "panel"
"""


def run_command(*command: str | Path, stdin_text: str | None = None) -> str:
    """Returns the stdout of `command`, and raises CalledProcessError if it fails."""
    return subprocess.run(command, input=stdin_text, check=True, text=True, stdout=subprocess.PIPE).stdout


def assert_true(description: str, condition: bool) -> None:
    """Prints the result of one check, and exits with status 1 if `condition` is false."""
    print("ok  " if condition else "FAIL", description, flush=True)
    if not condition:
        sys.exit(1)


def wait_until(description: str, predicate: Callable[[], bool]) -> None:
    """Fails unless `predicate` is true within WAIT_TIMEOUT_S. An OS error or a failed command counts as false."""
    deadline = time.monotonic() + WAIT_TIMEOUT_S
    is_satisfied = False
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            is_satisfied = predicate()
        if is_satisfied:
            break
        time.sleep(POLL_INTERVAL_S)
    assert_true(description, is_satisfied)


@contextlib.contextmanager
def run_in_background(command: Command) -> Iterator[None]:
    """Runs `command` for the duration of the `with` block, and then sends it SIGTERM."""
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


def get_binary_command(architecture: str) -> Command:
    """Returns the command that runs the binary built for `architecture`, under QEMU if necessary."""
    return [*EMULATOR_BY_ARCHITECTURE[architecture], str(PACKAGE_DIRECTORY / architecture / "usr/bin/emberwatch")]


def write_fire_recording(path: Path) -> None:
    """Writes 600 s of clean air followed by 900 s of a smouldering fire that grows quadratically."""
    rows = ["time_s,temperature_c,co_ppm,pm2_5_ugm3,tvoc_ppb"]
    for time_s in range(1500):
        intensity = (max(time_s - 600, 0) / 900) ** 2
        noise = time_s * 7 % 10 / 50
        temperature_c = 21 + noise + 12 * intensity
        co_ppm = noise + 60 * intensity
        pm2_5_ugm3 = 4 + 20000 * intensity
        tvoc_ppb = 90 + 3000 * intensity
        rows.append(f"{time_s},{temperature_c},{co_ppm},{pm2_5_ugm3},{tvoc_ppb}")
    path.write_text("\n".join(rows))


def replay_states(architecture: str, options: list[str], recording_path: Path) -> list[str]:
    """Returns the `state` column of `emberwatch replay`."""
    output = run_command(*get_binary_command(architecture), "replay", *options, recording_path)
    return [row.split(",")[3] for row in output.splitlines()[1:]]


def check_replay_on_all_architectures(work_directory: Path) -> None:
    recording_path = work_directory / "fire.csv"
    write_fire_recording(recording_path)
    for options in ([], ["--no-model"]):
        expected = replay_states("amd64", options, recording_path)
        assert_true(
            f"replay {options} reaches every state", {"normal", "watch", "warning", "critical"} <= set(expected)
        )
        for architecture in ("arm64", "armhf"):
            actual = replay_states(architecture, options, recording_path)
            assert_true(f"{architecture} gives the same {len(actual)} states as amd64", actual == expected)


def check_output_trips(label: str, gateway_command: Command, config_path: Path) -> None:
    """Appends a pty node and a file output to `config_path`, and checks that high temperatures trip the output."""
    master_fd, slave_fd = os.openpty()
    tty.setraw(slave_fd)
    os.fchmod(slave_fd, 0o666)
    with config_path.open("a") as config_file:
        config_file.write(NODE_AND_OUTPUT_TEMPLATE.format(serial_path=os.ttyname(slave_fd)))

    def send_reading_and_poll_output() -> bool:
        os.write(master_fd, HIGH_TEMPERATURE_LINE)
        return (config_path.parent / "panel").read_text() == "1"

    with run_in_background(gateway_command):
        wait_until(f"{label} trips its output", send_reading_and_poll_output)


def check_minimal_config(label: str, binary_command: Command, work_directory: Path) -> None:
    config_path = Path(tempfile.mkdtemp(dir=work_directory)) / "emberwatch.toml"
    config_path.write_text("data_dir = 'data'\n")
    check_output_trips(label, [*binary_command, "run", "--config", str(config_path)], config_path)


def check_demo(label: str, binary_command: Command) -> None:
    url = f"http://127.0.0.1:{DEMO_PORT}/"
    with run_in_background([*binary_command, "demo", "--port", str(DEMO_PORT)]):
        wait_until(f"{label} runs the demo", lambda: b"All is well" in urllib.request.urlopen(url).read())


def is_announced_over_mdns() -> bool:
    """Sends a PTR query for _https._tcp.local over loopback, and returns whether a gateway answers."""
    query = b"\0\0\0\0\0\1\0\0\0\0\0\0\6_https\4_tcp\5local\0\0\x0c\0\1"
    with socket.socket(type=socket.SOCK_DGRAM) as udp_socket:
        udp_socket.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton("127.0.0.1"))
        udp_socket.settimeout(2)
        udp_socket.sendto(query, ("224.0.0.251", 5353))
        return b"Emberwatch on " in udp_socket.recv(9000)


@dataclass(frozen=True)
class StoredData:
    """The data that must survive an upgrade, a removal, or a backup and restore."""

    config: str
    accounts: str
    log: str


class Chroot:
    """A Debian root file system at `root`, with the package file at /emberwatch.deb."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.config_path = root / "etc/emberwatch/emberwatch.toml"
        self.data_directory = root / "var/lib/emberwatch"
        self.command_prefix = ["chroot", str(root)]
        self.binary_command = [*self.command_prefix, "emberwatch"]
        drop_privileges = ["setpriv", "--reuid=emberwatch", "--regid=emberwatch", "--init-groups"]
        self.service_command = [*self.command_prefix, *drop_privileges, "emberwatch", "run"]

    def run_command(self, *command: str, stdin_text: str | None = None) -> str:
        return run_command(*self.command_prefix, *command, stdin_text=stdin_text)

    def install_package(self) -> str:
        return self.run_command("apt-get", "install", "-qy", "--reinstall", "/emberwatch.deb")

    def get_status(self) -> Any:
        return json.loads(self.run_command("emberwatch", "status", "--json"))

    def read_stored_data(self) -> StoredData:
        return StoredData(
            config=self.config_path.read_text(),
            accounts=self.run_command("emberwatch", "account", "list"),
            log=self.run_command("emberwatch", "log", "--all"),
        )


def check_first_installation(chroot: Chroot) -> None:
    install_output = chroot.install_package()
    assert_true("the installation prints the address", ".local:8080" in install_output)
    assert_true("the printed address uses HTTPS", "Open https://" in install_output)
    assert_true("the installation prints the command for the setup code", "account code" in install_output)
    service_link = chroot.root / "etc/systemd/system/multi-user.target.wants/emberwatch.service"
    assert_true("the service is enabled", service_link.is_symlink())
    installed_files = chroot.run_command("dpkg", "-L", "emberwatch")
    assert_true("the package has a man page", "man1/emberwatch.1.gz" in installed_files)
    assert_true("the package has shell completions", "completions/emberwatch" in installed_files)
    with run_in_background(chroot.service_command):
        wait_until(
            "a gateway without nodes reports a fault",
            lambda: "FAULT: No nodes" in chroot.run_command("emberwatch", "status"),
        )
        wait_until("the gateway is announced over mDNS", is_announced_over_mdns)
        setup_code = chroot.run_command("emberwatch", "account", "code").strip()
        assert_true("there is a setup code", len(setup_code) == 9)


def check_data_preserved(chroot: Chroot, expected: StoredData, operation: str) -> None:
    actual = chroot.read_stored_data()
    assert_true(f"{operation} preserves the config", actual.config == expected.config)
    assert_true(f"{operation} preserves the accounts", actual.accounts == expected.accounts)
    assert_true(f"{operation} preserves the log", actual.log.startswith(expected.log))
    with run_in_background(chroot.service_command):
        wait_until(f"{operation} preserves the latch", lambda: chroot.get_status()["zones"][0]["latched"])
        assert_true(f"the gateway has no faults after {operation}", chroot.get_status()["faults"] == [])


def check_package_lifecycle(chroot: Chroot) -> None:
    """Installs, upgrades, removes and purges the newest amd64 package, and restores a backup."""
    package_path = max(PACKAGE_DIRECTORY.glob("emberwatch_*_amd64.deb"), key=os.path.getmtime)
    shutil.copy(package_path, chroot.root / "emberwatch.deb")
    check_first_installation(chroot)
    chroot.run_command("emberwatch", "account", "add", "owner", "admin", stdin_text="correct horse")
    check_demo("the package", chroot.binary_command)
    check_output_trips("the package", chroot.service_command, chroot.config_path)
    stored_data = chroot.read_stored_data()

    chroot.install_package()
    check_data_preserved(chroot, stored_data, "an upgrade")

    chroot.run_command("apt-get", "remove", "-qy", "emberwatch")
    chroot.install_package()
    check_data_preserved(chroot, stored_data, "a removal")

    backup_path = chroot.run_command("emberwatch", "backup", "/backups").strip()
    chroot.run_command("apt-get", "purge", "-qy", "emberwatch")
    assert_true("a purge removes the data", not chroot.data_directory.exists())
    assert_true("a purge removes the config", not chroot.config_path.parent.exists())
    chroot.install_package()
    chroot.run_command("emberwatch", "restore", backup_path)
    check_data_preserved(chroot, stored_data, "a restore")


def run_offline_checks(work_directory: Path) -> None:
    """Runs inside the mount and network namespaces that `main` creates."""
    debian_root = work_directory / "debian"
    run_command("ip", "link", "set", "lo", "up", "multicast", "on")
    for mount_point in ("proc", "dev"):
        run_command("mount", "--rbind", f"/{mount_point}", debian_root / mount_point)
    os.chdir(work_directory)
    check_replay_on_all_architectures(work_directory)
    check_minimal_config("arm64", get_binary_command("arm64"), work_directory)
    check_package_lifecycle(Chroot(debian_root))
    cargo_binary_command = [str(work_directory / "cargo/bin/emberwatch")]
    check_demo("cargo install", cargo_binary_command)
    check_minimal_config("cargo install", cargo_binary_command, work_directory)


def main() -> None:
    if sys.argv[1:2] == ["--offline"]:
        run_offline_checks(Path(sys.argv[2]))
        return
    run_command(PROJECT_DIRECTORY / "gateway/package/check-units")
    run_command(PROJECT_DIRECTORY / "gateway/package/build")
    with tempfile.TemporaryDirectory() as work_directory:
        run_command(
            "debootstrap",
            "--variant=minbase",
            "--include=adduser,ca-certificates,tzdata",
            "bookworm",
            f"{work_directory}/debian",
        )
        # With --git, cargo builds the last commit in a clean checkout, without the working tree or its target/.
        repository_url = PROJECT_DIRECTORY.as_uri()
        run_command(
            "cargo", "install", "--locked", "--git", repository_url, "emberwatch", "--root", f"{work_directory}/cargo"
        )
        subprocess.run(
            ["unshare", "--mount", "--net", sys.executable, __file__, "--offline", work_directory], check=True
        )


if __name__ == "__main__":
    main()
