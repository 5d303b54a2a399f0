"""Sizes of the SDKs, and what each adds to tsc and to Python's start, beside pulumi-gcp's."""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RUNS = 7
FOLDERS = {
    "gce": (ROOT / "target/sdk/nodejs", ROOT / "target/python-path/pulumi_gce"),
    "gcp": (ROOT / ".tools/peer/package", ROOT / ".tools/peer/python/pulumi_gcp"),
}


def median(measure: Callable[[], float]) -> float:
    measure()  # Fills the caches.
    return statistics.median(measure() for _ in range(RUNS))


def tsc_seconds(sdk: Path | None) -> float:
    code = 'import * as pulumi from "@pulumi/pulumi";\nexport const stack = pulumi.getStack();\n'
    if sdk:
        inputs = json.dumps({"machineType": "e2-small", "bootDisk": {}, "networkInterfaces": []})
        code += f"import * as cloud from {json.dumps(str(sdk))};\n"
        code += f'new cloud.compute.Instance("vm", {inputs});\n'
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as folder:
        program = Path(folder, "index.ts")
        program.write_text(code)
        flags = ["--strict", "--noEmit", "--skipLibCheck", "--target", "es2022", "--module", "commonjs"]

        def compile_once() -> float:
            started = time.perf_counter()
            subprocess.run(["node_modules/.bin/tsc", *flags, program], check=True, cwd=ROOT)
            return time.perf_counter() - started

        return median(compile_once)


def import_seconds(sdk: Path, cache: str) -> float:
    code = f"""
import time, pulumi
started = time.perf_counter()
import {sdk.name} as cloud
cloud.compute.Instance, cloud.tpu.V2Vm
print(time.perf_counter() - started)
"""
    variables = {"PYTHONPATH": str(sdk.parent), "PYTHONPYCACHEPREFIX": cache}
    command = [str(ROOT / ".tools/python/bin/python"), "-c", code]
    return median(lambda: float(subprocess.check_output(command, env=variables)))


def megabytes(folder: Path) -> float:
    files = (file for file in folder.rglob("*") if file.is_file() and file.suffix != ".pyc")
    return sum(file.stat().st_size for file in files) / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        bare_tsc = tsc_seconds(None)
        ours, peers = (
            [
                megabytes(node),
                megabytes(python),
                tsc_seconds(node) - bare_tsc,
                import_seconds(python, cache),
            ]
            for node, python in FOLDERS.values()
        )
    print("| Measure | pulumi-gce | pulumi-gcp | Ratio |\n|---|---|---|---|")
    names = ["npm package, MB", "Python package, MB", "Added to `tsc`, s", "Added to Python's imports, s"]
    for name, own, peer in zip(names, ours, peers, strict=True):
        print(f"| {name} | {own:.2f} | {peer:.2f} | {own / peer:.3f} |")


if __name__ == "__main__":
    main()
