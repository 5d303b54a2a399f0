"""The benchmark's tables and chart."""

import math
import statistics
from dataclasses import dataclass

OURS = "pulumi-gce"
MEASURES = {
    "calls": "Calls",
    "median_vm_beyond": "Beyond the operations, s",
    "provider_cpu": "Provider CPU, s",
    "provider_mib": "Provider memory, MiB",
}
# These depend on the engine as much as on the provider, so they get no ratio.
ENGINE_MEASURES = {
    "slowest_vm_beyond": "Slowest VM beyond, s",
    "fleet_beyond": "Fleet beyond, s",
    "engine_cpu": "Engine CPU, s",
    "seconds": "Whole run, s",
}


@dataclass
class Sample:
    engine: str
    vms: int
    scenario: str
    calls: int
    median_vm_beyond: float
    slowest_vm_beyond: float
    fleet_beyond: float
    seconds: float
    provider_cpu: float
    provider_mib: float
    engine_cpu: float


def ours_and_peers(
    samples: list[Sample], vms: int, scenario: str, measure: str
) -> tuple[list[float], list[float]]:
    """One measure of one case: its value in each of our runs, and in each of the peer's."""
    chosen = [it for it in samples if (it.vms, it.scenario) == (vms, scenario)]
    ours = [getattr(it, measure) for it in chosen if it.engine == OURS]
    return ours, [getattr(it, measure) for it in chosen if it.engine != OURS]


def number(value: float, digits: int = 3) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.{digits}g}"


def median(values: list[float]) -> str:
    return number(statistics.median(values)) if values else ""


def ratio(ours: list[float], peers: list[float]) -> str:
    """The peer's multiple of ours, from the closest pair of runs to the farthest."""
    if not (ours and peers and min(ours) > 0):
        return ""
    spread = dict.fromkeys(number(it, 2) for it in (min(peers) / max(ours), max(peers) / min(ours)))
    return f"{' to '.join(spread)}x"


def cases(samples: list[Sample]) -> list[tuple[int, str]]:
    return list(dict.fromkeys((it.vms, it.scenario) for it in samples))


def size_name(vms: int) -> str:
    return f"{vms:,} VM{'s' * (vms > 1)}" if vms else "a TPU"


def table(samples: list[Sample], sizes: list[int], measure: str) -> str:
    """A row for each scenario. Each size has our column, and the peer's if the peer ran."""
    scenarios = list(dict.fromkeys(it.scenario for it in samples if it.vms in sizes))
    columns = [["Scenario", *scenarios]]
    for vms in sizes:
        runs = [ours_and_peers(samples, vms, scenario, measure) for scenario in scenarios]
        columns.append([f"Ours, {size_name(vms)}", *(median(ours) for ours, _ in runs)])
        if any(peers for _, peers in runs):
            columns.append([f"Peer, {size_name(vms)}", *(median(peers) for _, peers in runs)])
            if measure in MEASURES:
                columns.append(["Ratio", *(ratio(ours, peers) for ours, peers in runs)])
    header, *rows = (f"| {' | '.join(cells)} |" for cells in zip(*columns, strict=True))
    return "\n".join([header, "|---" * len(columns) + "|", *rows])


def start_up_line(start_ups: dict[str, list[float]]) -> str:
    ours, *others = ([seconds * 1000 for seconds in runs] for runs in start_ups.values())
    beside = "".join(f"; the peer {median(peers)} ms ({ratio(ours, peers)})" for peers in others)
    return f"Start to first answer: {median(ours)} ms{beside}"


def over_tls(samples: list[Sample]) -> str:
    times = ", ".join(f"{it.scenario} {number(it.median_vm_beyond)}" for it in samples if it.calls)
    return f"Seconds beyond the operations over HTTP/2 and TLS, for {size_name(samples[0].vms)}: {times}."


def tables(start_ups: dict[str, list[float]], samples: list[Sample]) -> str:
    """The figures of docs/performance.md. One VM or a TPU gets columns only if no fleet was measured."""
    parts = [start_up_line(start_ups)]
    tpu_creates, _ = ours_and_peers(samples, 0, "create", "median_vm_beyond")
    if tpu_creates:
        parts.append(f"A TPU's create beyond its operation: {median(tpu_creates)} s")
    sizes = sorted({it.vms for it in samples})
    fleets = [vms for vms in sizes if vms > 1]
    for measure, title in (MEASURES | ENGINE_MEASURES).items():
        parts += [f"### {title}", table(samples, fleets or sizes, measure)]
    return "\n\n".join(parts) + "\n"


def chart(samples: list[Sample]) -> str:
    """For each measure and case, a dot for either provider on a logarithmic axis."""
    rows = [case for case in cases(samples) if case[0]]
    left, width, top, step, colours = 165, 230, 64, 20, ("#1a73e8", "#d9730d")
    bottom = top + step * len(rows)
    parts = [
        f'<text x="{left}" y="18" fill="{colours[0]}">● {OURS}</text>',
        f'<text x="{left + 110}" y="18" fill="{colours[1]}">● Terraform\'s Google provider</text>',
        f'<text x="{left + 340}" y="18">Medians on an emulator. Left is less; zero has no dot.</text>',
    ]
    for row, (vms, scenario) in enumerate(rows):
        parts.append(f'<text x="6" y="{top + row * step + 4}">{vms} VM{"s" * (vms > 1)}: {scenario}</text>')
    for column, (measure, title) in enumerate(MEASURES.items()):
        medians = [
            [statistics.median(runs) for runs in ours_and_peers(samples, *case, measure) if runs]
            for case in rows
        ]
        powers = [math.log10(value) for pair in medians for value in pair if value > 0] or [0]
        low, high = math.floor(min(powers)), math.floor(max(powers)) + 1
        start, scale = left + column * width + 14, (width - 44) / (high - low)
        parts.append(f'<text x="{start}" y="44" font-weight="bold">{title}</text>')
        for power in range(low, high + 1):
            x = start + (power - low) * scale
            parts.append(f'<path d="M{x:.0f} {top - 10}V{bottom - 8}" stroke="#ddd"/>')
            label = f"{10**power:g}" if power < 3 else f"{10 ** (power - 3)}k"
            parts.append(f'<text x="{x:.0f}" y="{bottom + 6}" text-anchor="middle">{label}</text>')
        for row, pair in enumerate(medians):
            for value, colour, radius in reversed(list(zip(pair, colours, (4, 5), strict=False))):
                if value > 0:
                    x = start + (math.log10(value) - low) * scale
                    parts.append(
                        f'<circle cx="{x:.0f}" cy="{top + row * step}" r="{radius}" fill="{colour}"/>'
                    )
    size = f'width="{left + width * len(MEASURES)}" height="{bottom + 16}"'
    header = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([header, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
