"""Measures the latency of each interactive command, page and API route, with 8 zones and a simulated year of logs."""

import http.client
import json
import shlex
import shutil
import subprocess
import threading
import time
from functools import partial
from pathlib import Path

from common import (
    BASE_CONFIG,
    EXAMPLES_DIRECTORY,
    TARGET_DIRECTORY,
    Gateway,
    SerialNode,
    create_temp_directory,
    format_readings,
    measure_command,
    measure_min_duration_s,
)

ZONE_COUNT = 8
LOG_CACHE_DIRECTORY = TARGET_DIRECTORY / "bench/year"
MAX_LOG_CACHE_AGE_S = 6 * 3600
TIME_RANGES = ["ten_minutes", "hour", "day", "week", "month", "year"]
OUTPUT_CONFIG = "[[output]]\nname = 'panel'\non = 'critical'\nfile = 'panel'\n"


class AdminClient:
    """An HTTP connection to `gateway`, authenticated with a new admin token."""

    def __init__(self, gateway: Gateway) -> None:
        token = gateway.run_command("account", "add-token", "bench", "admin").stdout.strip()
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self.connection = http.client.HTTPConnection("127.0.0.1", gateway.wait_for_web_port())

    def send_request(self, path: str, json_body: object = None) -> None:
        """Sends a POST if `json_body` is given and a GET otherwise, and reads the whole response."""
        if json_body is None:
            self.connection.request("GET", path, headers=self.headers)
        else:
            self.connection.request("POST", path, json.dumps(json_body), self.headers)
        response = self.connection.getresponse()
        response_body = response.read()
        if response_body and response.status != 200:
            raise RuntimeError(f"{path} returned status {response.status}: {response_body!r}")


def update_log_cache() -> None:
    """Simulates a year of logs that ends now, unless the cached one is younger than `MAX_LOG_CACHE_AGE_S`."""
    if LOG_CACHE_DIRECTORY.exists() and time.time() - LOG_CACHE_DIRECTORY.stat().st_mtime <= MAX_LOG_CACHE_AGE_S:
        return
    shutil.rmtree(LOG_CACHE_DIRECTORY, ignore_errors=True)
    subprocess.run([EXAMPLES_DIRECTORY / "simulate", LOG_CACHE_DIRECTORY, "365", str(ZONE_COUNT)], check=True)


def send_readings_forever(nodes: list[SerialNode]) -> None:
    while True:
        for node in nodes:
            node.send_bytes(format_readings())
        time.sleep(1)


def measure_routes(client: AdminClient, incident_number: int) -> dict[str, float]:
    """Returns the latency in seconds of each route."""
    paths = ["/", "/site", "/zone?name=Zone+3", "/devices", "/incidents", f"/incident?number={incident_number}"]
    paths += ["/setup", "/account", "/metrics"]
    paths += [f"/charts?width=800&zone=Zone+3&range={time_range}" for time_range in TIME_RANGES]
    paths += [f"/api/v1/history?zone=Zone+3&range={time_range}" for time_range in TIME_RANGES]
    paths += [f"/api/v1/{name}" for name in ("status", "site", "incidents", "setup", "accounts", "openapi.json")]
    paths += [f"/api/v1/incident.csv?number={incident_number}"]
    durations_s = {f"GET {path}": measure_min_duration_s(partial(client.send_request, path)) for path in paths}

    post_bodies = {
        "hush": {"zone": "Zone 4"},
        "disable": {"zone": "Zone 4"},
        "test": {"zone": "Zone 4"},
        "trial": {"output": "panel"},
        "mark": {"number": incident_number, "mark": "other"},
    }
    for endpoint, body in post_bodies.items():
        send_post = partial(client.send_request, f"/api/v1/{endpoint}", body)
        durations_s[f"POST {endpoint}"] = measure_min_duration_s(send_post, repetitions=1)
    return durations_s


def request_all_charts(client: AdminClient) -> None:
    for zone_index in range(ZONE_COUNT):
        for time_range in TIME_RANGES:
            client.send_request(f"/charts?width=800&zone=Zone+{zone_index}&range={time_range}")


def measure_commands(directory: Path, incident_number: int) -> dict[str, float]:
    """Returns the duration in seconds of each command."""
    commands = [
        "status",
        "check",
        "reload",
        "account list",
        "enable --zone 'Zone 4'",
        "incident",
        f"incident {incident_number}",
        "log",
        "log --all",
        "log --zone 'Zone 3' --since 30d",
        "log --history --zone 'Zone 3' --since 1d",
        "log --history --zone 'Zone 3' --since 200d --until 199d",
        "log --readings node-3 --since 1h",
        "log --readings node-3",
        "log --history --zone 'Zone 3'",
        "backup backups",
    ]
    durations_s = {}
    for command in commands:
        run_once = partial(measure_command, *shlex.split(command), "-c", "gateway.toml", directory=directory)
        is_repeatable = not command.startswith(("enable", "backup"))
        durations_s[command] = measure_min_duration_s(run_once, repetitions=3 if is_repeatable else 1)
    return durations_s


def run_benchmark(directory: Path) -> None:
    shutil.copytree(LOG_CACHE_DIRECTORY, directory / "data")
    nodes = [SerialNode(directory, index) for index in range(ZONE_COUNT)]
    node_config = "".join(node.format_config() for node in nodes)
    (directory / "gateway.toml").write_text(BASE_CONFIG + OUTPUT_CONFIG + node_config)
    started_at = time.perf_counter()
    with Gateway(directory) as gateway:
        while "normal" not in gateway.run_command("status").stdout:
            nodes[0].send_bytes(format_readings())
        print(f"Start to first classification: {1000 * (time.perf_counter() - started_at):.0f} ms")
        threading.Thread(target=send_readings_forever, args=[nodes], daemon=True).start()
        time.sleep(3)
        initial_mib = gateway.read_resource_usage().resident_mib

        incident_number = int(gateway.run_command("incident").stdout.splitlines()[-1].split(",")[0])
        client = AdminClient(gateway)
        durations_s = measure_routes(client, incident_number)
        request_all_charts(client)
        client.connection.close()
        time.sleep(10)
        final_mib = gateway.read_resource_usage().resident_mib
        print(f"Resident: {initial_mib:.1f} MiB, and {final_mib:.1f} MiB ten seconds after every chart of every zone")

        durations_s |= measure_commands(directory, incident_number)
        for name in sorted(durations_s, key=lambda name: durations_s[name], reverse=True):
            print(f"{1000 * durations_s[name]:9.1f} ms  {name}")


def main() -> None:
    update_log_cache()
    with create_temp_directory() as directory:
        run_benchmark(directory)


if __name__ == "__main__":
    main()
