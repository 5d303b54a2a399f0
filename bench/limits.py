"""The cases in which Google or sheer size is the limit. Each gives a line of the report."""

import contextlib
import json
import math
import subprocess
import time

import processes
from engines import Engine, Pulumi
from harness import Emulator, Json
from spans import span

FLEET = {"MACHINE_TYPE": "e2-small", "VERSION": "1"}
PARALLEL = 1000


def logged(emulator: Emulator) -> list[Json]:
    """The requests since the last call of this."""
    requests: list[Json] = emulator.call("GET", "/emulator/requests")["requests"]
    emulator.call("DELETE", "/emulator/requests")
    return requests


def under_quotas(engine: Engine, emulator: Emulator, minute: float, operation: float) -> str:
    logged(emulator)
    emulator.call("PUT", "/emulator/rate-quotas", {"minuteSeconds": minute})
    try:
        engine.run("up", PARALLEL, FLEET | {"VMS": "1000"})
    except SystemExit as failure:
        if "rateLimitExceeded" not in str(failure):
            raise
        return f"{engine.name} gave up on a rate quota's refusal after {span(logged(emulator)):.0f} s."
    groups = emulator.call("GET", "/emulator/rate-quotas")["groups"]
    emulator.call("DELETE", "/emulator/rate-quotas")
    requests = logged(emulator)
    marks_off = sum(it["method"].endswith(".setLabels") and it["status"] == 200 for it in requests)
    if isinstance(engine, Pulumi) and marks_off != 1000:
        raise SystemExit(f"only {marks_off} VMs had their mark taken off")
    refills = max(math.ceil(it["taken"] / it["limit"]) - 1 for it in groups)
    # At most 500 inserts run at once.
    least = max(refills * minute, 2 * operation)
    refused = sum(it["status"] == 403 for it in requests)
    return (
        f"{engine.name}, 1,000 VMs under rate quotas with a minute of {minute:g} s: {span(requests):.1f} s, "
        f"where its calls allow {least:.0f} s. "
        f"{refused} of {len(requests):,} calls were refused."
    )


def mixed_refresh(engine: Engine, emulator: Emulator, operation: float) -> str:
    variables = FLEET | {"MIXED": "1"}
    engine.run("up", PARALLEL, variables)
    # Taking a mark off is an operation that nothing waits for.
    time.sleep(operation)
    logged(emulator)
    engine.run("refresh", 32, variables)
    return f"Calls to refresh a mixed stack of 500 resources in three zones: {len(logged(emulator))}."


def discovery(engine: Engine, emulator: Emulator, vms: int) -> str:
    logged(emulator)
    started, command = time.perf_counter(), [str(Pulumi.plugin), "discover"]
    file = engine.folder / "import.json"
    with file.open("w") as output:
        process = subprocess.Popen(command, env=engine.environment, stdout=output, stderr=subprocess.DEVNULL)
        peak = 0.0
        while process.poll() is None:
            with contextlib.suppress(OSError, IndexError):
                peak = processes.peak_mib(process.pid)
            time.sleep(processes.INTERVAL)
    seconds = time.perf_counter() - started
    found = sum(it["type"].endswith(":Instance") for it in json.loads(file.read_text())["resources"])
    if (process.returncode, found) != (0, vms):
        raise SystemExit(f"discover found {found} of {vms} VMs, with status {process.returncode}")
    return f"`discover`: {len(logged(emulator))} calls, {peak:.0f} MiB, {seconds:.1f} s."


def at_scale(engine: Engine, emulator: Emulator, vms: int) -> str:
    # A default subnetwork has about 4,000 addresses.
    variables = FLEET | {"VMS": str(vms), "ZONES": "us-central1-a,us-east1-b,europe-west4-a"}
    usage = engine.run("up", PARALLEL, variables)
    return (
        f"{vms:,} VMs, {PARALLEL:,} at a time: {usage.provider_cpu / vms * 1000:.2f} ms of CPU "
        f"to create each, in {usage.provider_mib:.0f} MiB. {discovery(engine, emulator, vms)}"
    )
