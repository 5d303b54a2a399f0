"""The CPU time and peak memory of an engine and of its provider, apart. It reads Linux's /proc."""

import contextlib
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

INTERVAL = 0.01


@dataclass
class Usage:
    seconds: float
    provider_cpu: float
    provider_mib: float
    engine_cpu: float


def cpu_seconds(pid: int) -> float:
    # The id that clock_getcpuclockid gives. /proc counts only in steps of 10 ms.
    return time.clock_gettime((~pid << 3) | 2)


def peak_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def children(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for file in lists for child in file.read_text().split()]


def run(command: list[str], folder: Path, environment: dict[str, str], provider: str) -> Usage:
    """Sums the CPU time of all the provider's processes, and takes the memory of the largest."""
    cpu: dict[int, float] = {}
    providers: dict[int, float] = {}
    started = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        engine = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
        samples = 0
        while engine.poll() is None:
            # A process may end between two reads.
            with contextlib.suppress(OSError, IndexError):
                cpu[engine.pid] = cpu_seconds(engine.pid)
                for pid in children(engine.pid) if samples % 5 == 0 else []:
                    if provider in Path(f"/proc/{pid}/cmdline").read_text().split("\0")[0]:
                        providers.setdefault(pid, 0)
            for pid in providers:
                with contextlib.suppress(OSError, IndexError):
                    providers[pid], cpu[pid] = peak_mib(pid), cpu_seconds(pid)
            samples += 1
            time.sleep(INTERVAL)
        if engine.returncode or not providers:
            output.seek(0)
            raise SystemExit(f"{' '.join(command)} failed:\n{output.read().decode()[-3000:]}")
    provider_cpu = sum(cpu.get(pid, 0) for pid in providers)
    return Usage(time.perf_counter() - started, provider_cpu, max(providers.values()), cpu[engine.pid])
