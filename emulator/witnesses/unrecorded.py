"""Does what a recording relies on but does not hold. None of these calls is counted."""

import re

from harness import Emulator, Json
from recordings import Command, Exchange, Step

ZONE = "zones/us-central1-f"
SCOPES = (
    "devstorage.read_only logging.write monitoring.write pubsub "
    "service.management.readonly servicecontrol trace.append"
)


def run(emulator: Emulator, project: str, command: Command) -> None:
    """Makes the call of a gcloud command, if it changes something that the emulator serves."""

    def flag(name: str, default: str = "") -> str:
        words = command.words
        return words[words.index(name) + 1] if name in words else default

    body: Json
    match command.words[1:]:
        case ["disks", "create", name, *_]:
            path, body = f"{ZONE}/disks", {"name": name, "sizeGb": flag("--size")}
        case ["images", "create", name, *_]:
            source = f"{ZONE}/disks/{flag('--source-disk')}"
            path, body = "global/images", {"name": name, "sourceDisk": source}
        case ["networks", "create", name, *_]:
            path, body = "global/networks", {"name": name, "autoCreateSubnetworks": False}
        case ["networks", "subnets", "create", name, *_]:
            network = f"global/networks/{flag('--network')}"
            path = "regions/us-central1/subnetworks"
            body = {"name": name, "network": network, "ipCidrRange": flag("--range")}
        case ["instance-groups", "unmanaged", "create", name, *_]:
            path, body = f"{ZONE}/instanceGroups", {"name": name}
        case ["instances", "create", name, *_]:
            path, body = f"{ZONE}/instances", _instance(name, flag("--subnet", "default"))
        case ["instances", "stop" | "start" as action, name, *_]:
            path, body = f"{ZONE}/instances/{name}/{action}", None
        case _:
            return
    emulator.call("POST", f"/compute/v1/projects/{project}/{path}", body)


def _instance(name: str, subnetwork: str) -> Json:
    """What gcloud asks for by default, as the scenarios that recorded it show."""
    image = "projects/debian-cloud/global/images/family/debian-10"
    scopes = [f"https://www.googleapis.com/auth/{scope}" for scope in SCOPES.split()]
    return {
        "name": name,
        "machineType": f"{ZONE}/machineTypes/n1-standard-1",
        "canIpForward": False,
        "disks": [{"boot": True, "autoDelete": True, "initializeParams": {"sourceImage": image}}],
        "networkInterfaces": [
            {"subnetwork": f"regions/us-central1/subnetworks/{subnetwork}", "accessConfigs": [{}]}
        ],
        "serviceAccounts": [{"email": "default", "scopes": scopes}],
    }


def complete(request: Json) -> None:
    """The container scenarios leave their boot image out of the request that they expect."""
    for disk in (request or {}).get("disks", []):
        if "source" not in disk:
            image = "projects/cos-cloud/global/images/family/cos-stable"
            disk.setdefault("initializeParams", {"sourceImage": image})


def add_foreign_firewall(emulator: Emulator, steps: list[Step], insert: Exchange) -> None:
    """Some projects put a firewall rule on each new network, which then blocks its deletion."""
    replies = " ".join(str(step.response) for step in steps if isinstance(step, Exchange))
    if rule := re.search(r"being used by \\?'(projects/[^/]+/global/firewalls)/([\w-]+)", replies):
        network = f"global/networks/{insert.request['name']}"
        body = {"name": rule[2], "network": network, "allowed": [{"IPProtocol": "icmp"}]}
        emulator.call("POST", f"/compute/v1/{rule[1]}", body)
