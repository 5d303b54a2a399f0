"""Written for pulumi-gcp, with no word of this provider."""

import pulumi
import pulumi_gcp as gcp

explicit = gcp.Provider("explicit", poll_interval="5s", batching={"enable_batching": False})
network = gcp.compute.Network("net", opts=pulumi.ResourceOptions(provider=explicit))
gcp.compute.Firewall(
    "ssh",
    network=network.self_link,
    source_ranges=["10.0.0.0/8"],
    allows=[{"protocol": "tcp", "ports": ["22"]}],
)
address = gcp.compute.Address("ip")
account = gcp.serviceaccount.Account("runner", account_id="runner")
vm = gcp.compute.Instance(
    "vm",
    machine_type=pulumi.Config().get("machineType", "e2-small"),
    allow_stopping_for_update=True,
    boot_disk={
        "initialize_params": {
            "image": gcp.compute.get_image(project="debian-cloud", family="debian-12").self_link
        }
    },
    network_interfaces=[{"network": network.id, "access_configs": [{"nat_ip": address.address}]}],
    service_account={"email": account.email, "scopes": ["cloud-platform"]},
)
tpu = gcp.tpu.V2Vm("tpu", runtime_version="tpu-ubuntu2204-base", description=vm.machine_type)

pulumi.export("vmId", vm.id)
pulumi.export("tpuId", tpu.id)
