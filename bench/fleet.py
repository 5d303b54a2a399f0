"""Our provider under Pulumi beside Terraform's Google provider under OpenTofu, on the emulator."""

import argparse
import dataclasses
import json
import resource
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import group
import limits
import report
from engines import Engine, OpenTofu, Pulumi, PulumiOverTls
from harness import ROOT, Emulator, running, sealed_environment
from report import Sample
from spans import span, span_of_each_vm

Result = TypeVar("Result")

LATENCY = 0.05
OPERATION = 3
START_UPS = 20
# Each with its action, the variables that it changes, and how many operations follow each other in it.
SCENARIOS: list[tuple[str, str, dict[str, str], int]] = [
    ("create", "up", {"MACHINE_TYPE": "e2-small", "VERSION": "1"}, 1),
    ("empty preview", "preview", {}, 0),
    ("refresh", "refresh", {}, 0),
    ("label change", "up", {"VERSION": "2"}, 1),
    ("resize", "up", {"MACHINE_TYPE": "e2-medium"}, 3),
    ("destroy", "destroy", {}, 1),
]


def start_up(engine: Engine, _: Emulator) -> list[float]:
    return [engine.start_up_seconds() for _ in range(START_UPS)]


def life(engine: Engine, emulator: Emulator, vms: int) -> list[Sample]:
    """With no VMs, it is the life of one TPU."""
    variables = {"VMS": str(vms)}
    samples = []
    for scenario, action, changes, operations in SCENARIOS:
        if scenario == "resize" and not vms:
            continue
        variables |= changes
        # Our dry run is an operation too.
        operations += scenario == "resize" and isinstance(engine, Pulumi)
        emulator.call("DELETE", "/emulator/requests")
        usage = engine.run(action, max(vms, 10), variables)
        requests = emulator.call("GET", "/emulator/requests")["requests"]
        spans = (
            span_of_each_vm(requests, emulator, engine.project) if vms and operations else [span(requests)]
        )
        median, slowest, fleet = (
            it - operations * OPERATION for it in (statistics.median(spans), max(spans), span(requests))
        )
        sample = Sample(
            engine.name, vms, scenario, len(requests), median, slowest, fleet, **dataclasses.asdict(usage)
        )
        print(sample, file=sys.stderr, flush=True)
        samples.append(sample)
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", default="0:1,100:1,1000:1", help="VMS:REPEATS pairs; 0 VMs is a TPU")
    parser.add_argument("--cases", default="tls,group,mixed,quotas,scale", help="those beside the runs")
    parser.add_argument("--minute", type=float, default=60, help="the seconds in a minute of rate quota")
    parser.add_argument("--only-ours", action="store_true")
    options = parser.parse_args()
    runs = [tuple(map(int, pair.split(":"))) for pair in options.runs.split(",") if pair]
    kinds: list[type[Engine]] = [Pulumi] if options.only_ours else [Pulumi, OpenTofu]
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    with sealed_environment() as environment, tempfile.TemporaryDirectory(prefix="bench") as scratch:

        def alone(kind: type[Engine], measure: Callable[..., Result], *arguments: float) -> Result:
            """On an emulator of its own, so that no case pays for what another has left."""
            folder = Path(scratch, f"bench-{len(list(Path(scratch).iterdir()))}")
            folder.mkdir()
            flags = "--operation-time", f"{OPERATION}s", "--tls-certificate", str(folder / "emulator.pem")
            with running(*flags, profile="release") as emulator:
                emulator.call("POST", "/emulator/faults", {"kind": "latency", "seconds": LATENCY})
                return measure(kind(folder, environment, emulator), emulator, *arguments)

        start_ups = {kind.name: alone(kind, start_up) for kind in kinds}
        samples = [
            sample
            for vms, repeats in runs
            for _ in range(repeats)
            # Only the beta build of Terraform's provider has TPUs.
            for kind in (kinds if vms else kinds[:1])
            for sample in alone(kind, life, vms)
        ]
        cases: dict[str, Callable[[], Iterable[str]]] = {
            "tls": lambda: [report.over_tls(alone(PulumiOverTls, life, 100))],
            "group": lambda: [alone(Pulumi, group.measure)],
            "mixed": lambda: [alone(Pulumi, limits.mixed_refresh, OPERATION)],
            "quotas": lambda: (alone(kind, limits.under_quotas, options.minute, OPERATION) for kind in kinds),
            "scale": lambda: [alone(Pulumi, limits.at_scale, vms) for vms in (1000, 10_000)],
        }
        for case in filter(None, options.cases.split(",")):
            for line in cases[case]():
                print(line, flush=True)

    results = ROOT / "target/bench"
    results.mkdir(exist_ok=True)
    (results / "samples.json").write_text(json.dumps([dataclasses.asdict(sample) for sample in samples]))
    (results / "chart.svg").write_text(report.chart(samples))
    print(report.tables(start_ups, samples))
    print(f"The binary has {Pulumi.plugin.stat().st_size / 1e6:.1f} MB. The chart is in {results}.")


if __name__ == "__main__":
    main()
