"""A 30-minute soak test of the gateway with fault injection. Needs Mosquitto.

Exits with code 1 if an output misses a fire or is energised before one, or if resource usage grows.
"""

import contextlib
import random
import socket
import statistics
import subprocess
import sys
import time
from collections import Counter, deque
from pathlib import Path

from common import BASE_CONFIG, Gateway, ResourceUsage, SerialNode, create_temp_directory, format_readings

DURATION_S = 1800
ZONE_COUNT = 12
FIRE_INTERVAL_S = 20
FIRE_DURATION_S = 10
MAX_STALLED_CLIENTS = 60
# The limit on the increase of each median, from the second third of the run to the last.
MAX_GROWTH = ResourceUsage(resident_mib=1, thread_count=1, descriptor_count=2)
STALLED_REQUESTS = [
    b"GET /live?path=/ HTTP/1.0\r\n\r\n",
    b"GET /charts?width=800&zone=Zone+1&range=day HTTP/1.0\r\n\r\n",
    b"GET / HT",
]
# Appended to the config before a reload: no change, a syntax error, and a valid change.
CONFIG_EDITS = ["", "[[node", "[[zone]]\nname = 'Zone 1'\nfloor = '2'\n"]
OUTPUT_TEMPLATE = "[[output]]\nname = 'relay-{0}'\non = 'critical'\nzones = ['Zone {0}']\nfile = 'relay-{0}'\n"
# The keys of `SoakTest.event_counts` that fail the test.
MISSED_FIRES = "fires missed"
PREMATURE_OUTPUTS = "outputs energised before their fire"


class SoakTest:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.rng = random.Random(1)
        self.event_counts = Counter[str]()
        self.nodes = [SerialNode(directory, index) for index in range(ZONE_COUNT)]
        self.broker: subprocess.Popen[bytes] | None = None
        self.stalled_clients: deque[socket.socket] = deque()

        with socket.create_server(("127.0.0.1", 0)) as listener:
            broker_port = listener.getsockname()[1]
        (directory / "mosquitto.conf").write_text(f"listener {broker_port} 127.0.0.1\nallow_anonymous true\n")
        self.config = f"{BASE_CONFIG}[mqtt]\nhost = '127.0.0.1'\nport = {broker_port}\nsite_view = true\n"
        self.config += "".join(node.format_config() + OUTPUT_TEMPLATE.format(node.index) for node in self.nodes)
        (directory / "gateway.toml").write_text(self.config)

    def run_step(self, second: int, gateway: Gateway) -> None:
        """Runs one second of the test. The zones have a fire in rotation, one every `FIRE_INTERVAL_S`."""
        fire_index, fire_second = divmod(second, FIRE_INTERVAL_S)
        fire_node = self.nodes[fire_index % ZONE_COUNT]
        if fire_second == 0:
            self.prepare_fire(fire_node, gateway)
        self.check_output(fire_node, fire_second)
        self.send_readings(fire_node if 1 <= fire_second < FIRE_DURATION_S else None)
        self.toggle_random_node(second, fire_node)
        self.add_stalled_client(second, gateway)
        if second % 50 == 0:
            self.start_broker()
        elif second % 50 == 30:
            self.kill_broker()
        if second % 17 == 0:
            self.reload_config(gateway)

    def prepare_fire(self, node: SerialNode, gateway: Gateway) -> None:
        """Resets the zone of `node`, so that the latch of an earlier fire cannot count as a detection."""
        gateway.run_command("reset", "--zone", f"Zone {node.index}")
        if not node.is_connected:
            node.connect()

    def check_output(self, fire_node: SerialNode, fire_second: int) -> None:
        is_energised = (self.directory / f"relay-{fire_node.index}").read_text() == "1"
        if fire_second == 1:
            self.event_counts[PREMATURE_OUTPUTS] += is_energised
        elif fire_second == FIRE_DURATION_S:
            self.event_counts["fires detected" if is_energised else MISSED_FIRES] += 1

    def send_readings(self, heated_node: SerialNode | None) -> None:
        for node in self.nodes:
            if self.rng.random() < 0.1:
                node.send_bytes(self.rng.randbytes(self.rng.randrange(2000)) + b"\n")
                self.event_counts["bursts of random bytes"] += 1
            node.send_bytes(format_readings(80 if node is heated_node else 21))

    def toggle_random_node(self, second: int, fire_node: SerialNode) -> None:
        node = self.rng.choice([node for node in self.nodes if node is not fire_node])
        if not node.is_connected:
            node.connect()
        elif second % 5 == 0:
            node.disconnect()
            self.event_counts["nodes disconnected"] += 1

    def add_stalled_client(self, second: int, gateway: Gateway) -> None:
        client = socket.create_connection(("127.0.0.1", gateway.wait_for_web_port()))
        client.sendall(STALLED_REQUESTS[second % len(STALLED_REQUESTS)])
        self.stalled_clients.append(client)
        self.event_counts["web clients that never read"] += 1
        if len(self.stalled_clients) > MAX_STALLED_CLIENTS:
            self.stalled_clients.popleft().close()

    def start_broker(self) -> None:
        command = ["/usr/sbin/mosquitto", "-c", "mosquitto.conf"]
        self.broker = subprocess.Popen(command, cwd=self.directory, stderr=subprocess.DEVNULL)

    def kill_broker(self) -> None:
        if self.broker and self.broker.poll() is None:
            self.broker.kill()
            self.broker.wait()
            self.event_counts["brokers killed"] += 1

    def reload_config(self, gateway: Gateway) -> None:
        (self.directory / "gateway.toml").write_text(self.config + self.rng.choice(CONFIG_EDITS))
        is_rejected = gateway.run_command("reload").returncode != 0
        self.event_counts["reloads rejected" if is_rejected else "reloads applied"] += 1


def check_resource_growth(usage_samples: list[ResourceUsage]) -> bool:
    """Prints each resource's median in each third of the run. Returns whether all stay within `MAX_GROWTH`."""
    is_bounded = True
    third_length = len(usage_samples) // 3
    for resource, max_growth in MAX_GROWTH._asdict().items():
        values = [getattr(sample, resource) for sample in usage_samples]
        medians = [statistics.median(values[third * third_length :][:third_length]) for third in range(3)]
        formatted_medians = ", ".join(f"{median:.1f}" for median in medians)
        print(f"{resource}: median of each third {formatted_medians}; maximum {max(values):.1f}")
        if medians[2] - medians[1] > max_growth:
            is_bounded = False
    return is_bounded


def main() -> int:
    usage_samples = []
    with create_temp_directory() as directory:
        test = SoakTest(directory)
        with Gateway(directory) as gateway, contextlib.ExitStack() as cleanup:
            cleanup.callback(test.kill_broker)
            start_time = time.monotonic() + 1
            for second in range(DURATION_S):
                time.sleep(max(0, start_time + second - time.monotonic()))
                usage_samples.append(gateway.read_resource_usage())
                test.run_step(second, gateway)
    print(", ".join(f"{count} {event}" for event, count in test.event_counts.items()))
    failure_count = test.event_counts[MISSED_FIRES] + test.event_counts[PREMATURE_OUTPUTS]
    is_bounded = check_resource_growth(usage_samples)
    return 0 if failure_count == 0 and is_bounded else 1


if __name__ == "__main__":
    sys.exit(main())
