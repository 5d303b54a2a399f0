import * as pulumi from "@pulumi/pulumi";
import * as gce from "pulumi-gce";

const config = new pulumi.Config();

const network = new gce.compute.Network("builds", { autoCreateSubnetworks: false });
const subnetwork = new gce.compute.Subnetwork("builds", {
    network: network.id,
    region: "europe-west1",
    ipCidrRange: "10.20.0.0/24",
});

const builder = new gce.components.ComputeVm("builder", {
    name: "builder",
    projectId: network.project,
    zone: "europe-west1-b",
    instanceType: "e2-standard-4",
    hostname: config.get("hostname"),
    networkInterfaces: [{ network: network.id, subnetwork: subnetwork.id, nat: true }],
    serviceAccountCreate: true,
    bootDisk: { initializeParams: { image: "debian-cloud/debian-12", size: 30 }, snapshotSchedule: "nightly" },
    attachedDisks: [{ name: "cache", size: 200, snapshotSchedule: "nightly", options: { type: "pd-ssd" } }],
    snapshotSchedules: {
        nightly: {
            schedule: { daily: { daysInCycle: 1, startTime: "02:00" } },
            retentionPolicy: { maxRetentionDays: 14 },
        },
    },
    instanceSchedule: config.getBoolean("alwaysOn")
        ? undefined
        : { createConfig: { vmStart: "0 7 * * 1-5", vmStop: "0 20 * * 1-5", timezone: "Europe/Brussels" } },
    iam: { "roles/compute.osLogin": ["group:developers@example.com"] },
    group: { namedPorts: { http: 8080 } },
});

export const id = builder.id;
export const address = builder.externalIp;
export const account = builder.serviceAccountIamEmail;
// The children are whole resources.
export const status = builder.instance.apply((vm) => vm?.currentStatus);
export const hasTemplate = builder.template.apply((template) => template !== undefined && template !== null);
