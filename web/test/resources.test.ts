import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "yaml";
import { isMasked, textIn } from "../src/resources/column";
import { columnsOf, isReady, valuesAt } from "../src/resources/definition";
import { readManifests, template } from "../src/resources/manifest";

const served = { apiVersion: "g.io/v1", kind: "Thing", namespaced: true };
const thing = (metadata) => `apiVersion: g.io/v1\nkind: Thing\nmetadata: ${metadata}\n`;
const ready = (status) => ({
  status: {
    conditions: [
      { type: "Other", status: "True" },
      { type: "Ready", status },
    ],
  },
});

for (const [path, object, expected] of [
  ["status.conditions[?(@.type=='Ready' && @.status=='True')]", ready("True"), true],
  ["status.conditions[?(@.type=='Ready' && @.status=='True')]", ready("False"), false],
  ["$.status.conditions[?(@.type=='Ready')].status", ready("Unknown"), false],
  ["status.ready", { status: { ready: true } }, true],
  ["status.ready", { status: { ready: false } }, false],
  ["status[?(alert(1))]", ready("True"), false],
  ["$..status", ready("True"), false],
  ["status.conditions[?search(@.type, 'R.*')]", ready("True"), false],
  ["status.conditions[0,1]", ready("True"), false],
  ["status.conditions[?(@.type!='a, (b)..')]", ready("True"), true],
  [undefined, ready("True"), true],
  [undefined, {}, undefined],
]) {
  test(`${path} of ${JSON.stringify(object)} is ${expected}`, () =>
    assert.equal(isReady({ readyCondition: { jsonPathExpression: path } }, object), expected));
}

test("a path reads only an object's own keys", () => {
  assert.deepEqual([valuesAt({ a: { "b-c": 0 } }, "a.b-c"), valuesAt({}, "constructor")], [[0], []]);
});

test("files are read as people save them, and sent as they were written", () => {
  const text = `\uFEFF# Two\n---\n${thing("{name: a}")}big: 9007199254740993\n---\n---\n{"apiVersion": "g.io/v1", "kind": "Thing", "metadata": {"generateName": "b-", "namespace": "own"}}\n...\n`;
  const manifests = readManifests(text.replaceAll("\n", "\r\n"), served, "chosen");
  assert.deepEqual(
    manifests.map(({ name, namespace }) => `${namespace}/${name}`),
    ["chosen/a", "own/b-…"],
  );
  assert.match(manifests[0].text, /big: 9007199254740993\n$/);
});

for (const [text, problem] of [
  ["# nothing", /no object/],
  [`${thing("{name: a}")}kind: Thing`, /unique at line 4/],
  [`${thing("{name: a}")}---\n- a`, /line 5 must have apiVersion g.io\/v1 and kind Thing/],
  [thing("{name: 7}"), /needs metadata.name/],
  [`${thing("{generateName: a}")}---\n`.repeat(101), /up to 100/],
  [
    `${thing("{name: a}")}---\n${thing("{name: a, namespace: default}")}`,
    /line 5 has the same metadata.name as the one at line 1/,
  ],
  [`${thing("{name: a}")}---\n${thing('{name: b, resourceVersion: "7"}')}`, /line 5 has metadata.resourceVersion/],
]) {
  test(`input is refused with ${problem}`, () => assert.throws(() => readManifests(text, served, "default"), problem));
}

test("the template has the fields that the provider requires", () => {
  const fields = [
    { property: "metadata.name", required: true },
    { property: "spec.model", required: true, values: ["small"] },
    { property: "spec.size" },
  ];
  assert.deepEqual(parse(template(served, { ui: { createView: { fields } } }, "n")), {
    apiVersion: "g.io/v1",
    kind: "Thing",
    metadata: { name: "example", namespace: "n" },
    spec: { model: "small" },
  });
});

test("one name can be in two namespaces", () => {
  assert.equal(readManifests(`${thing("{name: a}")}---\n${thing("{name: a, namespace: other}")}`, served, "default").length, 2);
});

const secret = { type: "Opaque", metadata: { annotations: { copy: "x" } }, data: { "a.url": "R3LDtsOfZQ==", other: "eA==" } };
for (const [field, text, masked] of [
  [{ property: "data", propertyField: { key: "a.url", transform: ["decode"] } }, "Größe", true],
  [{ property: "data", propertyField: { key: "other" } }, "eA==", true],
  [{ property: "data", propertyField: { key: "missing" } }, "", true],
  [{ property: "data", propertyField: { key: "constructor" } }, "", true],
  [{ jsonPathExpression: "$['data'].other" }, "eA==", true],
  [{ property: "metadata.annotations" }, '{"copy":"x"}', true],
  [{ property: "type" }, "Opaque", false],
]) {
  test(`a Secret's field ${JSON.stringify(field)} gives "${text}"`, () => {
    const [column] = columnsOf({ ui: { listView: { fields: [field] } } }, "listView");
    assert.deepEqual([textIn(secret, column), isMasked({ apiVersion: "v1", kind: "Secret" }, column)], [text, masked]);
    assert.equal(isMasked(served, column), false);
  });
}
