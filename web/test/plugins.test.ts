import assert from "node:assert/strict";
import { test } from "node:test";
import { parseJson, toJson } from "../src/api/json";
import { withValue } from "../src/api/objects";
import { shapeOf } from "../src/form/schema";
import { valueIn } from "../src/form/text";
import { placeOf, stateOf } from "../src/plugins/objects";
import { formOf, labelsOf, schemaOf, valuesOf } from "../src/plugins/values";

const options = Object.entries({
  url: "string",
  token: "secret",
  on: "bool",
  count: "int",
  hosts: "list",
  labels: "map",
  constructor: "string",
}).map(([name, type]) => ({ name, type }));
const typed = (text, schema) => valueIn(text, shapeOf(schema), schema);
const read = (texts, other = "") => {
  const fill = (form, [name, text]) =>
    withValue(form, ["options", name], typed(text, schemaOf(options.find((option) => option.name === name))));
  return valuesOf(
    options,
    Object.entries(texts).reduce(fill, { other: typed(other, { type: "object" }), dropped: [] }),
    [],
    "new",
  );
};
const byName = (values) => values.toSorted((a, b) => a.name.localeCompare(b.name));

test("a form gives each option its type, and keeps a secret out of the values", () => {
  const { values, secrets } = read({
    url: "1,count=2",
    token: "hush",
    on: "false",
    count: " 3 ",
    hosts: "- a",
    labels: "{a: b}",
  });
  assert.deepEqual(values, [
    { name: "url", value: "1,count=2" },
    { name: "token", valueFrom: { secret: { name: "new", key: "token" } } },
    { name: "on", value: false },
    { name: "count", value: 3 },
    { name: "hosts", value: ["a"] },
    { name: "labels", value: { a: "b" } },
  ]);
  assert.deepEqual([...secrets], [["token", "hush"]]);
});

test("a form that is saved as it was opened changes nothing", () => {
  const current = [
    { name: "url", value: "" },
    { name: "token", valueFrom: { secret: { name: "old", key: "token" } } },
    { name: "on", value: false },
    { name: "count", value: 0 },
    { name: "hosts", value: ["true", 1, "a\nb"] },
    { name: "labels", value: {} },
    { name: "image.tag", value: "1.10" },
    { name: "extra", valueFrom: { secret: { name: "other", key: "k" } } },
  ];
  const { values, secrets } = valuesOf(options, formOf(options, current), current, "new");
  assert.deepEqual(byName(values), byName(current));
  assert.equal(secrets.size, 0);
});

test("no number is rounded, typed or untouched", () => {
  const stored = `[{"name":"count","value":1234567890123456789},{"name":"labels","value":{"a":-9007199254740993,"b":"\\"1234567890123456789","c":1e+21}}]`;
  const current = parseJson(stored);
  const form = formOf(options, current);
  assert.equal(form.options.count, 1234567890123456789n);
  assert.equal(toJson(valuesOf(options, form, current, "new").values), stored);
  assert.equal(
    toJson(
      read({ count: "9007199254740993", hosts: "[9007199254740995]" }, "id: 9007199254740997").values.map(({ value }) => value),
    ),
    "[9007199254740993,[9007199254740995],9007199254740997]",
  );
});

test("null removes a default, but a text that was stored as null stays text", () => {
  assert.deepEqual(read({ url: "null", count: "null" }, "a.b: null").values, [
    { name: "url", value: null },
    { name: "count", value: null },
    { name: "a.b", value: null },
  ]);
  const current = [{ name: "url", value: "null" }, ...["token", "count", "a.b"].map((name) => ({ name, value: null }))];
  assert.deepEqual(valuesOf(options, formOf(options, current), current, "new").values, current);
});

test("a value from a Secret can be removed, also one that is no option any more", () => {
  const current = ["token", "renamed"].map((name) => ({ name, valueFrom: { secret: { name: "old", key: name } } }));
  assert.deepEqual(valuesOf(options, { ...formOf(options, current), dropped: ["renamed"] }, current, "new").values, [current[0]]);
});

for (const [texts, other, message] of [
  [{ count: "1.5" }, "", /must be a whole number/],
  [{ count: "9223372036854775808" }, "", /9223372036854775808 is too large/],
  [{}, "id: [9223372036854775808]", /too large for a number/],
  [{ hosts: "a" }, "", /must be a list/],
  [{ labels: "[a]" }, "", /must be a map/],
  [{ labels: "{a: " }, "", /line 1/],
  [{}, "- a", /must be a map/],
  [{}, "token: plain", /Set token in its own field/],
]) {
  test(`${JSON.stringify(texts)} ${other} is refused`, () => assert.throws(() => read(texts, other), message));
}

test("labels", () => {
  assert.deepEqual(labelsOf(" stage=prod, a.io/b= "), { stage: "prod", "a.io/b": "" });
  assert.deepEqual(labelsOf(""), {});
  assert.throws(() => labelsOf("stage!=prod"), /stage=prod/);
});

test("a status counts only for its own generation", () => {
  const instance = (observedGeneration, status, reason, deletionTimestamp) => ({
    metadata: { generation: 2, deletionTimestamp },
    status: { observedGeneration, conditions: [{ type: "Ready", status, reason }] },
  });
  const phases = [
    [2, "True"],
    [1, "True"],
    [1, "False", "Failed"],
    [2, "False", "Failed"],
    [2, "False", "Uninstalling", "now"],
  ];
  assert.deepEqual(
    phases.map((args) => stateOf(instance(...args)).phase),
    ["Installed", "Installing", "Installing", "Blocked", "Uninstalling"],
  );
});

test("only a Ready instance is Installed, and only one that may yet be is Installing", () => {
  const phaseFor = (reason) =>
    stateOf({
      metadata: {},
      status: {
        conditions: [
          { type: "Applied", status: "True" },
          { type: "Ready", status: "False", reason },
        ],
      },
    }).phase;
  assert.deepEqual(["Progressing", "PluginsNotReady", "Unhealthy", "PluginsBlocked", "NoClusters"].map(phaseFor), [
    "Installing",
    "Installing",
    "Blocked",
    "Blocked",
    "No cluster",
  ]);
});

test("where an instance runs", () => {
  const specs = [{}, { cluster: "qa" }, { clusterSelector: {} }, { clusterSelector: { matchLabels: { a: "b" } } }];
  assert.deepEqual(
    specs.map((spec) => placeOf({ spec })),
    ["the platform", "the cluster qa", "all clusters", "each cluster with a=b"],
  );
});
