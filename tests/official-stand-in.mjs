#!/usr/bin/env node
// Stands in for the official pulumi-gcp plugin, which no package registry serves. It is a provider process on
// Pulumi's own gRPC stubs, and like the official one it accepts no secrets. It appends each call to $STAND_IN_LOG.
import { appendFileSync } from "node:fs";
import grpc from "@grpc/grpc-js";
import engineStubs from "@pulumi/pulumi/proto/engine_grpc_pb.js";
import engineMessages from "@pulumi/pulumi/proto/engine_pb.js";
import stubs from "@pulumi/pulumi/proto/provider_grpc_pb.js";
import messages from "@pulumi/pulumi/proto/provider_pb.js";
import statuses from "@pulumi/pulumi/proto/status_pb.js";
import any from "google-protobuf/google/protobuf/any_pb.js";
import empty from "google-protobuf/google/protobuf/empty_pb.js";
import structs from "google-protobuf/google/protobuf/struct_pb.js";

const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
const engine = new engineStubs.EngineClient(process.argv.at(-1), grpc.credentials.createInsecure());
const pack = (object) => structs.Struct.fromJavaScript(object);
const record = (call, values) => appendFileSync(process.env.STAND_IN_LOG, `${JSON.stringify({ call, values })}\n`);
let cancel;
const cancelled = new Promise((resolve) => (cancel = resolve));

function partialFailure(inputs) {
    const detail = new any.Any();
    const partial = new messages.ErrorResourceInitFailed().setId("half").setProperties(pack(inputs)).setReasonsList(["only half made"]);
    detail.pack(partial.serializeBinary(), "pulumirpc.ErrorResourceInitFailed");
    const status = new statuses.Status().setCode(grpc.status.UNKNOWN).setMessage("only half made").setDetailsList([detail]);
    const metadata = new grpc.Metadata();
    metadata.add("grpc-status-details-bin", Buffer.from(status.serializeBinary()));
    return { code: grpc.status.UNKNOWN, message: "only half made", metadata };
}

// What a create does depends on the input `location`.
async function create(request) {
    const inputs = request.getProperties().toJavaScript();
    if (request.getPreview()) {
        return new messages.CreateResponse().setProperties(pack({ ...inputs, url: UNKNOWN }));
    }
    const log = new engineMessages.LogRequest().setSeverity(2).setUrn(request.getUrn()).setMessage("a word from the stand-in");
    await new Promise((resolve) => engine.log(log, resolve));
    switch (inputs.location) {
        case "crash":
            return process.exit(7);
        case "half":
            throw partialFailure(inputs);
        case "slow":
            await cancelled;
            throw { code: grpc.status.CANCELLED, message: "the stand-in was cancelled" };
        default:
            return new messages.CreateResponse().setId("made").setProperties(pack({ ...inputs, url: "gs://made" }));
    }
}

function read(request) {
    record("timeout", request.getTimeout());
    const found = pack({ name: request.getId(), location: "US" });
    const isImport = Object.keys(request.getInputs()?.toJavaScript() ?? {}).length === 0;
    const response = new messages.ReadResponse().setId(request.getId());
    return response.setProperties(isImport ? found : request.getProperties()).setInputs(isImport ? found : request.getInputs());
}

const text = { type: "string" };
const schema = {
    name: "gcp",
    version: "10.1.0",
    description: "the stand-in's schema",
    resources: {
        "gcp:storage/bucket:Bucket": { inputProperties: { name: text, location: text } },
        "gcp:compute/network:Network": { inputProperties: { name: text } },
    },
};

const handlers = {
    configure: () => new messages.ConfigureResponse().setSupportspreview(true),
    getSchema: () => new messages.GetSchemaResponse().setSchema(JSON.stringify(schema)),
    check: (request) => new messages.CheckResponse().setInputs(request.getNews()),
    diff: (request) => {
        const [old, now] = [request.getOldInputs(), request.getNews()].map((it) => it.toJavaScript().location);
        return new messages.DiffResponse().setChanges(old === now ? 1 : 2);
    },
    create,
    read,
    update: (request) => new messages.UpdateResponse().setProperties(request.getNews()),
    delete: () => new empty.Empty(),
    invoke: () => new messages.InvokeResponse().setReturn(pack({ number: "42" })),
    cancel: () => {
        cancel();
        return new empty.Empty();
    },
};

const serve = ([name, handler]) => [
    name,
    async ({ request }, reply) => {
        record(name, (request.getNews?.() ?? request.getProperties?.() ?? request.getArgs?.())?.toJavaScript());
        try {
            reply(null, await handler(request));
        } catch (error) {
            reply(error);
        }
    },
];
const server = new grpc.Server();
function list(stream) {
    const result = new messages.ListResponse.Result().setId(`limit-${stream.request.getLimit()}`);
    stream.write(new messages.ListResponse().setResult(result));
    stream.end();
}
server.addService(stubs.ResourceProviderService, { list, ...Object.fromEntries(Object.entries(handlers).map(serve)) });
server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (_, port) => {
    record("start", { pid: process.pid });
    console.log(String(port));
});
