// The manual's programs compile, and its links lead somewhere.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";

const root = new URL("../", import.meta.url).pathname;
const pages = ["README.md", "CHANGELOG.md", ...readdirSync(`${root}docs`).map((name) => `docs/${name}`)].filter((name) => name.endsWith(".md"));
const read = (page) => readFileSync(join(root, page), "utf8");
const blocks = (page, language) => read(page).split(`\`\`\`${language}\n`).slice(1).map((rest) => rest.split("```")[0]);

// What the pages take for granted.
const PRELUDE = `import * as pulumi from "@pulumi/pulumi";
import { LocalWorkspace } from "@pulumi/pulumi/automation";
import * as gce from "pulumi-gce";
declare const settings: gce.compute.InstanceArgs & gce.compute.InstanceGroupManagerArgs & gce.compute.InstanceTemplateArgs;
declare const stable: gce.compute.InstanceTemplate, canary: gce.compute.InstanceTemplate, data: gce.compute.Disk;
declare const brokers: gce.compute.InstanceGroupManager, trainers: gce.compute.InstanceGroupManager, program: () => Promise<void>;
`;

function assertPasses(command, args) {
    const { status, stdout, stderr } = spawnSync(command, args, { cwd: root, encoding: "utf8" });
    assert.equal(status, 0, stdout + stderr);
    return stdout;
}

test("the TypeScript of each page compiles", () => {
    mkdirSync(`${root}target/examples/docs`, { recursive: true });
    const files = pages.map((page) => {
        // Each block sees those before it, and may use their names again.
        const scopes = blocks(page, "ts").map((code) => `{\n${code.replaceAll(/^import .*|^export /gm, "")}`);
        const file = `${root}target/examples/docs/${basename(page, ".md")}.ts`;
        writeFileSync(file, `${PRELUDE}async function page() {\n${scopes.join("")}${"}".repeat(scopes.length)}}\n`);
        return file;
    });
    assertPasses("node_modules/.bin/tsc", [..."--strict --noEmit --target es2022 --module commonjs --skipLibCheck".split(" "), ...files]);
});

test("the Jsonnet program compiles", () => {
    const [program] = blocks("docs/jsonnet.md", "jsonnet");
    assert.match(assertPasses(".tools/bin/jsonnet", ["--jpath", "target/sdk/jsonnet", "--exec", program]), /"team": "ml"/);
});

test("each link leads to a file, and to a heading of it", () => {
    const anchor = (heading) => heading.replace(/^#+ /, "").toLowerCase().replaceAll(/[^\w -]/g, "").replaceAll(" ", "-");
    for (const page of pages) {
        for (const [link, path, fragment] of read(page).matchAll(/\]\(([^)#:]*)(?:#([^)]*))?\)/g)) {
            const target = path ? join(dirname(page), path) : page;
            assert.ok(existsSync(join(root, target)), `${page}: ${link}`);
            assert.ok(!fragment || read(target).match(/^#.*/gm).map(anchor).includes(fragment), `${page}: ${link}`);
        }
    }
});
