import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";

const root = new URL("../", import.meta.url).pathname;
const schema = JSON.parse(readFileSync(`${root}schema.json`, "utf8"));

function run(code) {
    const program = `local gce = import 'gce/main.libsonnet', Disk = gce.compute.Disk, Instance = gce.compute.Instance; ${code}`;
    return spawnSync(`${root}.tools/bin/jsonnet`, ["--jpath", `${root}target/sdk/jsonnet`, "--exec", program], { encoding: "utf8" });
}

function evaluate(code) {
    const { status, stdout, stderr } = run(code);
    assert.equal(status, 0, stderr);
    return JSON.parse(stdout);
}

const only = (code) => Object.values(evaluate(code).resources)[0];

test("every resource has new, newAttrs, and a with... for each input", () => {
    const checks = Object.entries(schema.resources).map(([token, { inputProperties, requiredInputs }]) => {
        const library = `gce.${token.split(/[:/]/)[1]}.${token.split(":")[2]}`;
        const required = requiredInputs.map((name) => `${name}='${name}'`).join(", ");
        const inputs = Object.keys(inputProperties);
        const mixins = inputs.map((name) => ` + ${library}.with${name[0].toUpperCase()}${name.slice(1)}('x', '${name}')`);
        const echo = (names) => Object.fromEntries(names.map((name) => [name, name]));
        return {
            code: `[std.objectValues((${library}.new('x', ${required})${mixins.join("")}).resources), ${library}.newAttrs(${required})]`,
            expected: [[{ type: token, name: "x", properties: echo(inputs) }], echo(requiredInputs)],
        };
    });
    assert.deepEqual(evaluate(`[${checks.map((it) => it.code)}]`), checks.map((it) => it.expected));
});

test("nulls are left out, and empty blocks stay", () => {
    const nic = "Instance.networkInterfaces.new(network='default', accessConfigs=[Instance.networkInterfaces.accessConfigs.new()])";
    const vm = only(`Instance.new('web', machineType='e2-small', bootDisk={ mode: null }, networkInterfaces=[${nic}], zone='z')
        + Instance.withZone('web', null)`);
    assert.deepEqual(vm.properties, { machineType: "e2-small", bootDisk: {}, networkInterfaces: [{ network: "default", accessConfigs: [{}] }] });
});

test("a mixin appends to a list and merges into an object, before or after new", () => {
    const disk = only(`Disk.withLicensesMixin('d', 'a') + Disk.new('d', labels={ a: '1' }, _meta={ protect: true })
        + Disk.withLicensesMixin('d', ['b', 'c']) + Disk.withLabelsMixin('d', { b: '2' })
        + Disk.withResourceOptions('d', { ignoreChanges: ['size'] })`);
    assert.deepEqual(disk.properties, { licenses: ["a", "b", "c"], labels: { a: "1", b: "2" } });
    assert.deepEqual(disk.options, { protect: true, ignoreChanges: ["size"] });
});

test("text stays text around a reference, in keys too, and a label may be anything", () => {
    const { resources, outputs } = evaluate(`local p = Disk.new('a.b \${c}') + gce.compute.Address.new('a.b \${c}')
        + gce.output('o', { '\${k}': '\${HOME} $$ ' + p._ref.compute.Disk['a.b \${c}'].get('name') }); p`);
    const key = Object.keys(resources).find((it) => it.includes("Disk"));
    assert.equal(Object.keys(resources).length, 2);
    assert.deepEqual(outputs.o, { "$${k}": `$\${HOME} $$$$ \${${key}.name}` });
});

test("mistakes are errors that name them", () => {
    const cases = [
        ["Disk.new('d') + Disk.withSize('e', 10)", "compute-Disk-e is changed by a with... function, but no new() declares it"],
        ["Disk.new('d') + Disk.new('d')", "two of gce:compute/disk:Disk have the label d"],
        ["Disk.new('d')._ref.compute.Disk.d.get('nmae')", "has no output nmae"],
        ["Disk.new('d', sise=10)", "sise"],
        ["gce.tpu.V2Vm.new('t')", "runtimeVersion"],
    ];
    for (const [code, words] of cases) {
        const { status, stderr } = run(code);
        assert.ok(status !== 0 && stderr.includes(words), `${code}: ${stderr}`);
    }
});

test("a thousand VMs, each with a mixin and an output, compile with the default stack", () => {
    const { resources, outputs } = evaluate(`
        local vm(name) = Instance.new(name, machineType='e2-small', bootDisk={}, networkInterfaces=[])
            + Instance.withLabelsMixin(name, { own: name })
            + gce.output(name, program._ref.compute.Instance[name].get('selfLink')),
        program = std.foldl(function(sum, index) sum + vm('vm-%d' % index), std.range(1, 1000), {});
        program`);
    assert.equal(Object.keys(resources).length, 1000);
    assert.deepEqual(resources["compute-Instance-vm-1000"].properties.labels, { own: "vm-1000" });
    assert.equal(outputs["vm-1000"], "${compute-Instance-vm-1000.selfLink}");
});
