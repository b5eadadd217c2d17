import assert from "node:assert/strict";
import { test } from "node:test";
import { dateOf } from "../src/api/table";
import { isMasked, textIn } from "../src/resources/column";
import { columnsOf, isReady, valuesAt } from "../src/resources/definition";

const served = { apiVersion: "g.io/v1", kind: "Thing", namespaced: true };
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

test("a printed age is a time", () => {
  assert.deepEqual(
    ["90s", "5m10s", "2d3h", "<unknown>", 7].map((age) => dateOf(age, 1e9)?.getTime()),
    [1e9 - 90e3, 1e9 - 310e3, 1e9 - 51 * 3600e3, undefined, undefined],
  );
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
