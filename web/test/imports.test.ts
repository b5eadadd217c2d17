import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

test("no module imports itself, however indirectly", () => {
  const imports = new Map<string, string[]>();
  for (const file of readdirSync("src", { recursive: true, encoding: "utf8" }).filter((name) => /\.tsx?$/.test(name))) {
    const named = readFileSync(join("src", file), "utf8").matchAll(/from "(\.[^"]+)"/g);
    imports.set(
      file.replace(/\.tsx?$/, ""),
      [...named].map((match) => join(dirname(file), match[1])),
    );
  }
  assert.ok(imports.get("navigation/tree")?.includes("navigation/node"));

  const done = new Set<string>();
  const visit = (path: string[], name: string) => {
    assert.ok(!path.includes(name), [...path, name].join(" -> "));
    if (done.has(name)) return;
    for (const next of imports.get(name) ?? []) visit([...path, name], next);
    done.add(name);
  };
  for (const name of imports.keys()) visit([], name);
});
