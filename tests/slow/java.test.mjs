import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { test } from "node:test";

const root = new URL("../../", import.meta.url).pathname;

test("the Java example of each resource compiles", () => {
    const folder = `${root}target/examples/java`;
    rmSync(folder, { recursive: true, force: true });
    cpSync(`${root}target/sdk/java`, folder, { recursive: true });
    Object.values(JSON.parse(readFileSync(`${root}schema.json`, "utf8")).resources).forEach(({ description }, index) => {
        const code = description.split("```java\n")[1].split("```")[0];
        writeFileSync(`${folder}/src/main/java/App${index}.java`, code.replace("class App", `class App${index}`));
    });
    const { status, stdout } = spawnSync("mvn", ["--quiet", "--batch-mode", "compile"], { cwd: folder, encoding: "utf8" });
    assert.equal(status, 0, stdout);
});
