"""Measures start-up, and the cost of a call and the memory as the emulator fills with VMs."""

import statistics
import subprocess
import time

from harness import Emulator, Json, running

STARTS = 20
VMS = 10_000
BATCH = 1_000
# A default subnetwork has about 4,000 addresses.
ZONES = ("us-central1-a", "us-east1-b", "europe-west4-a", "asia-east1-a")


def start_up_ms() -> float:
    """From launch to the reply to a first API call."""
    began = time.perf_counter()
    with running(profile="release") as emulator:
        emulator.call("GET", "/compute/beta/projects/bench/global/networks/default")
        return (time.perf_counter() - began) * 1000


def instance(name: str, zone: str) -> Json:
    image = "projects/debian-cloud/global/images/family/debian-12"
    return {
        "name": name,
        "machineType": f"zones/{zone}/machineTypes/n2-standard-2",
        "disks": [{"boot": True, "autoDelete": True, "initializeParams": {"sourceImage": image}}],
        "networkInterfaces": [{"accessConfigs": [{}]}],
        "labels": {"team": "bench"},
    }


def call_ms(emulator: Emulator, number: int) -> float:
    """Inserts a VM, waits for it and reads it, and returns the mean time of the three calls."""
    name, zone = f"vm-{number}", ZONES[number % len(ZONES)]
    scope = f"/compute/beta/projects/bench/zones/{zone}"
    began = time.perf_counter()
    operation = emulator.call("POST", f"{scope}/instances", instance(name, zone))
    emulator.call("POST", f"{scope}/operations/{operation['name']}/wait")
    emulator.call("GET", f"{scope}/instances/{name}")
    return (time.perf_counter() - began) * 1000 / 3


def resident_mib(emulator: Emulator) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(emulator.pid)])) / 1024


def main() -> None:
    starts = [start_up_ms() for _ in range(STARTS)]
    print(f"start-up: median {statistics.median(starts):.1f} ms, worst {max(starts):.1f} ms")
    with running(profile="release") as emulator:
        for first in range(0, VMS, BATCH):
            median = statistics.median(call_ms(emulator, first + it) for it in range(BATCH))
            print(
                f"{first + BATCH:6} VMs: {median:.2f} ms a call, {resident_mib(emulator):.0f} MiB"
            )


if __name__ == "__main__":
    main()
