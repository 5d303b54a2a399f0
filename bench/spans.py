"""How long things took, by the emulator's log of requests."""

import re
from collections import defaultdict
from urllib.parse import urlencode

from harness import Emulator, Json

ZONE = "us-central1-a"


def span(requests: list[Json]) -> float:
    """From the first request's arrival to the last reply."""
    return float(max(it["answered"] or 0 for it in requests) - requests[0]["arrived"]) if requests else 0


def span_of_each_vm(requests: list[Json], emulator: Emulator, project: str) -> list[float]:
    """A request belongs to each VM that it names, or whose disk or operation it names."""
    targets: dict[str, str] = {}
    token: str | None = ""
    while token is not None:
        query = urlencode({"pageToken": token})
        page = emulator.call("GET", f"/compute/beta/projects/{project}/zones/{ZONE}/operations?{query}")
        targets |= {it["name"]: it["targetLink"] for it in page.get("items", [])}
        token = page.get("nextPageToken")
    by_vm = defaultdict(list)
    for request in requests:
        named = f"{request['path']} {request['query'].get('filter')} {(request['body'] or {}).get('name')}"
        subjects = " ".join(targets.get(word, word) for word in re.findall(r"[\w-]+", named))
        for vm in set(re.findall(r"vm-\d+", subjects)):
            by_vm[vm].append(request)
    # A last write that nothing waits for takes a mark off, after the engine has had its answer.
    return [span(own[:-1] if own[-1]["method"].endswith(".setLabels") else own) for own in by_vm.values()]
