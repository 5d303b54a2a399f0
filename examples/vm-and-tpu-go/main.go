package main

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"pulumi-gce/sdk/go/gce/components"
	"pulumi-gce/sdk/go/gce/compute"
	"pulumi-gce/sdk/go/gce/tpu"
)

func main() {
	pulumi.Run(stack)
}

func stack(ctx *pulumi.Context) error {
	web, err := compute.NewInstance(ctx, "web", &compute.InstanceArgs{
		Zone:        pulumi.String("us-central1-a"),
		MachineType: pulumi.String("e2-small"),
		BootDisk: &compute.InstanceBootDiskArgs{
			InitializeParams: &compute.InstanceBootDiskInitializeParamsArgs{
				Image: pulumi.String("debian-cloud/debian-12"),
				Size:  pulumi.Int(20),
			},
		},
		NetworkInterfaces: compute.InstanceNetworkInterfaceArray{
			compute.InstanceNetworkInterfaceArgs{Network: pulumi.String("default")},
		},
		Metadata: pulumi.StringMap{"startup-script": pulumi.String(`echo "${HOSTNAME} runs as $$" > /etc/motd`)},
	})
	if err != nil {
		return err
	}

	builder, err := components.NewComputeVm(ctx, "builder", &components.ComputeVmArgs{
		Name:              pulumi.String("builder"),
		ProjectId:         web.Project,
		Zone:              web.Zone,
		NetworkInterfaces: components.ComputeVmNetworkInterfaceArray{components.ComputeVmNetworkInterfaceArgs{Network: pulumi.String("default")}},
	})
	if err != nil {
		return err
	}

	zones, err := compute.GetZones(ctx, &compute.GetZonesArgs{Region: pulumi.StringRef("us-central1")})
	if err != nil {
		return err
	}
	trainer, err := tpu.NewV2Vm(ctx, "trainer", &tpu.V2VmArgs{
		Zone:            pulumi.String(zones.Names[2]),
		AcceleratorType: pulumi.String("v2-8"),
		RuntimeVersion:  pulumi.String("tpu-ubuntu2204-base"),
	})
	if err != nil {
		return err
	}

	ctx.Export("webName", web.Name)
	ctx.Export("webInternalIp", web.NetworkInterfaces.Index(pulumi.Int(0)).NetworkIp())
	ctx.Export("builderId", builder.Id)
	ctx.Export("builderName", builder.Instance.Name())
	ctx.Export("tpuState", trainer.State)
	return nil
}
