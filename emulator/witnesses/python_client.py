"""Google's own Python client takes a VM, with a disk and a network, through its life."""

import os
from typing import Any

from google.oauth2.credentials import Credentials
from googleapiclient.discovery import build
from googleapiclient.errors import HttpError

from harness import Emulator, Json, checked, expect, sealed_environment

PROJECT = {"project": "witness"}
REGION = {**PROJECT, "region": "us-central1"}
ZONE = {**PROJECT, "zone": "us-central1-a"}
VM = {**ZONE, "instance": "web"}
DISK = {**ZONE, "disk": "data"}


class Lifecycle:
    def __init__(self, emulator: Emulator, version: str) -> None:
        self.compute = build(
            "compute",
            version,
            credentials=Credentials("dummy"),  # type: ignore[no-untyped-call]
            client_options={"api_endpoint": f"{emulator.url}/compute/{version}/"},
            static_discovery=True,
        )
        self.instances = self.compute.instances()
        self.disks = self.compute.disks()

    def outcome(self, request: Any) -> Json:  # noqa: ANN401 (the client is untyped)
        """Sends a change, and returns its operation once that is done."""
        operation = request.execute()
        if "zone" in operation:
            operations, scope = self.compute.zoneOperations(), ZONE
        elif "region" in operation:
            operations, scope = self.compute.regionOperations(), REGION
        else:
            operations, scope = self.compute.globalOperations(), PROJECT
        while operation["status"] != "DONE":
            operation = operations.wait(**scope, operation=operation["name"]).execute()
        return operation

    def do(self, request: Any) -> None:  # noqa: ANN401
        expect(request.methodId, self.outcome(request).get("error"), None)

    def vm(self) -> Json:
        return self.instances.get(**VM).execute()

    def create(self) -> None:
        network = {"name": "net", "autoCreateSubnetworks": False}
        self.do(self.compute.networks().insert(**PROJECT, body=network))
        subnetwork = {"name": "sub", "network": "global/networks/net", "ipCidrRange": "10.7.0.0/24"}
        self.do(self.compute.subnetworks().insert(**REGION, body=subnetwork))
        self.do(self.disks.insert(**ZONE, body={"name": "data", "sizeGb": 20}))
        images = self.compute.images()
        image = images.getFromFamily(project="debian-cloud", family="debian-12").execute()
        boot = {"sourceImage": image["selfLink"]}
        vm = {
            "name": "web",
            "machineType": "zones/us-central1-a/machineTypes/n2-standard-2",
            "disks": [
                {"boot": True, "autoDelete": True, "initializeParams": boot},
                {"source": "zones/us-central1-a/disks/data"},
            ],
            "networkInterfaces": [
                {"subnetwork": "regions/us-central1/subnetworks/sub", "accessConfigs": [{}]}
            ],
        }
        self.do(self.instances.insert(**ZONE, body=vm))
        vm = self.vm()
        expect("the VM runs", vm["status"], "RUNNING")
        expect("its address", self.vm()["networkInterfaces"][0]["networkIP"], "10.7.0.2")
        expect("the disk's users", self.disks.get(**DISK).execute()["users"], [vm["selfLink"]])

    def change(self) -> None:
        labels = {"labels": {"team": "ml"}, "labelFingerprint": self.vm()["labelFingerprint"]}
        self.do(self.instances.setLabels(**VM, body=labels))
        try:
            status = self.instances.setLabels(**VM, body=labels).execute()["status"]
        except HttpError as error:
            status = error.status_code
        expect("a stale fingerprint is refused", status, 412)
        self.do(self.disks.resize(**DISK, body={"sizeGb": 30}))
        self.do(self.instances.update(**VM, body={**self.vm(), "description": "changed"}))
        vm = self.vm()
        changes = vm["labels"], vm["disks"][1]["diskSizeGb"], vm["description"]
        expect("the changes", changes, ({"team": "ml"}, "30", "changed"))

    def resize(self) -> None:
        larger = {"machineType": "zones/us-central1-a/machineTypes/n2-standard-4"}
        refused = self.outcome(self.instances.setMachineType(**VM, body=larger))
        expect("resizing a running VM fails", refused.get("httpErrorStatusCode"), 400)
        self.do(self.instances.stop(**VM))
        expect("the VM is stopped", self.vm()["status"], "TERMINATED")
        self.do(self.instances.setMachineType(**VM, body=larger))
        self.do(self.instances.start(**VM))
        vm = self.vm()
        shape = vm["status"], vm["machineType"].split("/")[-1]
        expect("the VM runs in its new shape", shape, ("RUNNING", "n2-standard-4"))

    def disk_names(self) -> list[str]:
        """Reads one disk to a page, by the client's own paging."""
        names = []
        request = self.disks.list(**ZONE, maxResults=1)
        while request:
            page = request.execute()
            names += [disk["name"] for disk in page.get("items", [])]
            request = self.disks.list_next(request, page)
        return names

    def delete(self) -> None:
        expect("the disks", self.disk_names(), ["data", "web"])
        self.do(self.instances.delete(**VM))
        expect("the disks without the VM", self.disk_names(), ["data"])
        self.do(self.disks.delete(**DISK))
        self.do(self.compute.subnetworks().delete(**REGION, subnetwork="sub"))
        self.do(self.compute.networks().delete(**PROJECT, network="net"))
        networks = self.compute.networks().list(**PROJECT).execute()["items"]
        expect("the networks left", [network["name"] for network in networks], ["default"])


def main() -> None:
    with sealed_environment() as environment:
        os.environ.clear()
        os.environ.update(environment)
        for version in ("v1", "beta"):
            with checked(operation_time="20ms") as emulator:
                lifecycle = Lifecycle(emulator, version)
                lifecycle.create()
                lifecycle.change()
                lifecycle.resize()
                lifecycle.delete()


if __name__ == "__main__":
    main()
