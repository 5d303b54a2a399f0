import com.pulumi.Context;
import com.pulumi.Pulumi;
import java.util.Map;
import pulumi.gce.components.ComputeVm;
import pulumi.gce.components.ComputeVmArgs;
import pulumi.gce.components.inputs.ComputeVmNetworkInterfaceArgs;
import pulumi.gce.compute.ComputeFunctions;
import pulumi.gce.compute.Instance;
import pulumi.gce.compute.InstanceArgs;
import pulumi.gce.compute.inputs.GetZonesArgs;
import pulumi.gce.compute.inputs.InstanceBootDiskArgs;
import pulumi.gce.compute.inputs.InstanceBootDiskInitializeParamsArgs;
import pulumi.gce.compute.inputs.InstanceNetworkInterfaceArgs;
import pulumi.gce.tpu.V2Vm;
import pulumi.gce.tpu.V2VmArgs;

public class App {
    public static void main(String[] args) {
        Pulumi.run(App::stack);
    }

    private static void stack(Context ctx) {
        var image = InstanceBootDiskInitializeParamsArgs.builder().image("debian-cloud/debian-12").size(20).build();
        var web = new Instance("web", InstanceArgs.builder()
            .zone("us-central1-a")
            .machineType("e2-small")
            .bootDisk(InstanceBootDiskArgs.builder().initializeParams(image).build())
            .networkInterfaces(InstanceNetworkInterfaceArgs.builder().network("default").build())
            .metadata(Map.of("startup-script", "echo \"${HOSTNAME} runs as $$\" > /etc/motd"))
            .build());

        var builder = new ComputeVm("builder", ComputeVmArgs.builder()
            .name("builder")
            .projectId(web.project())
            .zone(web.zone())
            .networkInterfaces(ComputeVmNetworkInterfaceArgs.builder().network("default").build())
            .build());

        var zones = ComputeFunctions.getZones(GetZonesArgs.builder().region("us-central1").build());
        var trainer = new V2Vm("trainer", V2VmArgs.builder()
            .zone(zones.applyValue(found -> found.names().get(2)))
            .acceleratorType("v2-8")
            .runtimeVersion("tpu-ubuntu2204-base")
            .build());

        ctx.export("webName", web.name());
        ctx.export("webInternalIp", web.networkInterfaces().applyValue(all -> all.get(0).networkIp()));
        ctx.export("builderId", builder.id_());
        ctx.export("builderName", builder.instance().apply(vm -> vm.orElseThrow().name()));
        ctx.export("tpuState", trainer.state());
    }
}
