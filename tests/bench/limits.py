"""Exceeds each documented input limit, and prints the time to rejection, the peak memory and the error message."""

import gzip
import http.client
import time
from pathlib import Path
from typing import NamedTuple

from common import BASE_CONFIG, Gateway, SerialNode, create_temp_directory, format_readings, measure_command

MIB = 1 << 20
NODE_TEMPLATE = "[[node]]\nname = 'n{0}'\nzone = 'z'\nserial = 'p{0}'\n"
VALID_RECORDING = b"time_s,co_ppm\n0,1\n"


class OversizedInput(NamedTuple):
    description: str
    # Written to the path `file`, which `arguments` names.
    contents: bytes
    arguments: str


def generate_home_assistant_export() -> bytes:
    """Returns 900 sensors whose held values, at their 10 s interval over two days, expand to 15 million readings."""
    timestamps = [f"2027-01-01T00:00:{second:02}" for second in (0, 10, 20, 30)]
    timestamps += ["2027-01-02T00:00:00", "2027-01-03T00:00:00"]
    rows = (f"sensor.room{room}_pm25,1,{timestamp}Z\n" for room in range(900) for timestamp in timestamps)
    return ("entity_id,state,last_changed\n" + "".join(rows)).encode()


def generate_oversized_inputs() -> list[OversizedInput]:
    many_nodes_config = BASE_CONFIG + "".join(map(NODE_TEMPLATE.format, range(10_000)))
    long_line = gzip.compress(VALID_RECORDING + b"1" * 200 * MIB, 1)
    long_table = b"a,label\n" + b"1,0\n2,1\n" * 5_000_000
    long_formula = b"co_rise_ppm" + b" + co_rise_ppm" * 20_000
    deep_formula = b"(" * 100_000 + b"co_rise_ppm"
    return [
        OversizedInput("a config of 200 MiB", b"#" * 200 * MIB, "check -c file"),
        OversizedInput("a config nested 100,000 deep", b"a = " + b"[" * 100_000, "check -c file"),
        OversizedInput("10,000 nodes", many_nodes_config.encode(), "check -c file"),
        OversizedInput("a line of 200 MiB, gzipped", long_line, "replay file"),
        OversizedInput("an unclosed quote of 200 MiB", VALID_RECORDING + b'1,"' + b"2,3\n" * 50 * MIB, "replay file"),
        OversizedInput("10,000 columns", VALID_RECORDING + b"1," * 10_000 + b"\n", "replay file"),
        OversizedInput(
            "an export that expands to 15 million readings", generate_home_assistant_export(), "replay file"
        ),
        OversizedInput("a table of 10 million rows", long_table, "evolve file --label label"),
        OversizedInput("a model of 200 MiB", bytes(200 * MIB), "replay rows.csv --model file"),
        OversizedInput("a formula of 40,000 nodes", long_formula, "replay rows.csv --formula file"),
        OversizedInput("a formula nested 100,000 deep", deep_formula, "replay rows.csv --formula file"),
    ]


def measure_oversized_files(directory: Path) -> None:
    (directory / "rows.csv").write_bytes(VALID_RECORDING)
    for case in generate_oversized_inputs():
        (directory / "file").write_bytes(case.contents)
        result = measure_command(*case.arguments.split(), directory=directory, check=False)
        print(f"{case.description}: {1000 * result.duration_s:.0f} ms, {result.peak_resident_mib:.0f} MiB")
        if result.exit_code == 1:
            print(f"    {result.stderr.splitlines()[0][:150]}")
        else:
            print(f"    NOT REJECTED: exit code {result.exit_code}")


def measure_oversized_request(web_port: int) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", web_port)
    started_at = time.perf_counter()
    connection.request("POST", "/api/v1/login", bytes(100_000), {"Content-Type": "application/json"})
    response = connection.getresponse()
    print(f"a request of 100 kB: {1000 * (time.perf_counter() - started_at):.0f} ms\n    {response.read().decode()}")


def send_unterminated_line(node: SerialNode) -> None:
    """Sends 5 s of data without a line break, and then valid readings."""
    deadline = time.perf_counter() + 5
    while time.perf_counter() < deadline:
        node.send_bytes(b"7" * 4096)
    for _ in range(5):
        time.sleep(0.5)
        node.send_bytes(b"\n" + format_readings())


def measure_oversized_streams(directory: Path) -> None:
    node = SerialNode(directory, 0)
    (directory / "gateway.toml").write_text(BASE_CONFIG + node.format_config())
    with Gateway(directory) as gateway:
        web_port = gateway.wait_for_web_port()
        initial_mib = gateway.read_resource_usage().resident_mib
        measure_oversized_request(web_port)
        send_unterminated_line(node)
        growth_mib = gateway.read_resource_usage().resident_mib - initial_mib
        status_line = gateway.run_command("status").stdout.splitlines()[0]
        print(f"an unterminated serial line for 5 s: {growth_mib:+.1f} MiB\n    then: {status_line}")


def main() -> None:
    for run_benchmark in (measure_oversized_files, measure_oversized_streams):
        with create_temp_directory() as directory:
            run_benchmark(directory)


if __name__ == "__main__":
    main()
