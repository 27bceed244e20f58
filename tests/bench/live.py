"""Runs `emberwatch measure` under increasing load."""

import subprocess

from common import EXECUTABLE

LOAD_OPTIONS = ["--nodes 8", "--nodes 80", "--nodes 256 --browsers 50", "--nodes 256 --browsers 50 --stall-log"]


def main() -> None:
    for options in LOAD_OPTIONS:
        print(options)
        subprocess.run([EXECUTABLE, "measure", "--seconds", "65", *options.split()], check=True)


if __name__ == "__main__":
    main()
