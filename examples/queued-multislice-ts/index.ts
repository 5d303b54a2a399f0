import * as gce from "pulumi-gce";

const job = new gce.tpu.V2QueuedResource("job", {
    // With a fixed name, no interruption of the long wait can lead to a second request.
    name: "pretrain",
    zone: "us-east5-a",
    spot: true,
    queueingPolicy: { validUntilDuration: "12h" },
    waitFor: "ACTIVE",
    tpu: {
        nodeSpecs: [
            {
                multisliceParams: { nodeCount: 4 },
                node: {
                    acceleratorType: "v5p-128",
                    runtimeVersion: "v2-alpha-tpuv5",
                    metadata: { "startup-script": "pip install 'jax[tpu]'" },
                },
            },
        ],
    },
});

export const request = job.id;
export const state = job.state;
// Worker 0 of slice 0.
export const coordinator = job.nodes.apply((slices) => slices[0]?.networkEndpoints[0].ipAddress);
export const hostsPerSlice = job.nodes.apply((slices) => slices.map((slice) => slice.networkEndpoints.length));
