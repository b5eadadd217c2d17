import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { ApiError } from "../src/api/http";
import { toJson } from "../src/api/json";
import { isSame, pathText, valueAt, withValue } from "../src/api/objects";
import { faultsIn, pathIn, plainly } from "../src/api/refusal";
import { fromYaml, toYaml } from "../src/api/yaml";
import { readManifests, soleObject, template, withField } from "../src/editor/manifest";
import { editable, merge, withManaged } from "../src/editor/merge";
import { shapeOf } from "../src/form/schema";
import { textOf, valueIn } from "../src/form/text";

const served = { apiVersion: "g.io/v1", kind: "Thing", namespaced: true };
const thing = (metadata) => `apiVersion: g.io/v1\nkind: Thing\nmetadata: ${metadata}\n`;
const seeded = { seed: 20, numRuns: 1000 };

const awkward = fc.constantFrom(
  "y",
  "no",
  "on",
  "null",
  "~",
  "1.10",
  "010",
  "0x1f",
  "1e3",
  "1_000",
  "12:30",
  "2030-01-31",
  "<<",
  "a.b",
  "",
  " a",
  "a\n",
  "#",
  "__proto__",
  "=",
  ".",
  "e5",
);
const text = fc.oneof(awkward, fc.string(), fc.string({ unit: "grapheme" }));
const large = fc.bigInt({ min: 2n ** 53n, max: 2n ** 63n - 1n });
const { value: json, fields } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    text,
    fc.integer(),
    large,
    fc.boolean(),
    fc.constant(null),
    fc.constant(1.5),
    fc.array(tie("value"), { maxLength: 3 }),
    tie("fields"),
  ),
  fields: fc.dictionary(text, tie("value"), { maxKeys: 3 }),
}));

test("any value is the same after a way through YAML", () => {
  fc.assert(
    fc.property(json, (value) => isSame(fromYaml(toYaml(value)), value)),
    seeded,
  );
});

test("the form changes its field and nothing else", () => {
  const change = fc.property(fields, fc.array(text, { minLength: 1, maxLength: 3 }), json, (object, path, value) =>
    isSame(soleObject(withField(toYaml(object), path, value)), withValue(object, path, value)),
  );
  fc.assert(change, seeded);
});

test("the form keeps comments, and changes only one use of an anchor", () => {
  assert.equal(
    withField("# Why\nb: 1 # one\na: {x: 9007199254740993}\n", ["b"], 2),
    "# Why\nb: 2 # one\na: { x: 9007199254740993 }\n",
  );
  assert.equal(withField("spec: {}\n", ["spec", "a", "b"], 1), "spec:\n  a:\n    b: 1\n");
  assert.match(withField("# Top\nspec:\n  # Below\n", ["spec", "a"], 1), /# Top\nspec:[^]*# Below[^]*a: 1/);
  assert.deepEqual(soleObject(withField("a: &n {x: 1}\nb: *n\n", ["a", "x"], 2)), { a: { x: 2 }, b: { x: 1 } });
});

test("YAML means what it does to kubectl", () => {
  assert.equal(
    toJson(fromYaml("{a: yes, b: off, c: 0755, d: 2030-01-31, e: 12:30, f: 1e3, g: '1', h: 0o17, <<: {i: 1}}")),
    '{"a":true,"b":false,"c":493,"d":"2030-01-31","e":"12:30","f":1000,"g":"1","h":15,"i":1}',
  );
  assert.deepEqual(fromYaml("[., e5, E2, .5, -1.]"), [".", "e5", "E2", 0.5, -1]);
  assert.throws(() => fromYaml("a: .inf"), /no number/);
});

test("files are read as people save them", () => {
  const file = `\uFEFF# Two\n---\n${thing("{name: a}")}big: 9007199254740993\n---\n---\n{"apiVersion": "g.io/v1", "kind": "Thing", "metadata": {"generateName": "b-", "namespace": "own"}}\n...\n`;
  const manifests = readManifests(file.replaceAll("\n", "\r\n"), served, "chosen");
  assert.deepEqual(
    manifests.map(({ name, namespace }) => `${namespace}/${name}`),
    ["chosen/a", "own/b-…"],
  );
  assert.equal(manifests[0].object.big, 9007199254740993n);
  assert.deepEqual([["big"], ["metadata", "absent"], ["absent"]].map(manifests[0].lineOf), [6, 5, 3]);
});

for (const [text, problem] of [
  ["# nothing", /no object/],
  [`${thing("{name: a}")}kind: Thing`, /unique at line 4/],
  [`${thing("{name: a}")}---\n- a`, /line 5 must have apiVersion g.io\/v1 and kind Thing/],
  [thing("{name: 7}"), /needs metadata.name/],
  [`${thing("{generateName: a}")}---\n`.repeat(101), /up to 100/],
  ["#".repeat(4 << 20), /may have 3 MiB/],
  [
    `${thing("{name: a}")}---\n${thing("{name: a, namespace: default}")}`,
    /line 5 has the same metadata.name as the one at line 1/,
  ],
  [`${thing("{name: a}")}---\n${thing('{name: b, resourceVersion: "7"}')}`, /line 5 has metadata.resourceVersion/],
]) {
  test(`input is refused with ${problem}`, () => assert.throws(() => readManifests(text, served, "default"), problem));
}

test("one name can be in two namespaces", () => {
  assert.equal(readManifests(`${thing("{name: a}")}---\n${thing("{name: a, namespace: other}")}`, served, "default").length, 2);
});

test("an example goes to the chosen namespace", () => {
  const example = { spec: { size: 1 }, metadata: { name: "small", namespace: "theirs" } };
  assert.equal(
    template(served, "mine", example),
    "apiVersion: g.io/v1\nkind: Thing\nmetadata:\n  name: small\n  namespace: mine\nspec:\n  size: 1\n",
  );
});

for (const [base, mine, theirs, merged, conflicts] of [
  [{ a: 1, b: 1 }, { a: 2, b: 1 }, { a: 1, b: 3, c: 4 }, { a: 2, b: 3, c: 4 }, []],
  [{ a: 1, b: 1 }, { b: 1 }, { a: 1 }, {}, []],
  [{}, { m: { a: 1 } }, { m: { b: 2 } }, { m: { a: 1, b: 2 } }, []],
  [{ m: { a: 1 } }, { m: { a: 2 } }, { m: { a: 3 } }, { m: { a: 3 } }, ["m.a"]],
  [{ m: { a: 1 } }, {}, { m: { a: 3 } }, { m: { a: 3 } }, ["m"]],
  [{ l: [1] }, { l: [1, 2] }, { l: [1, 3] }, { l: [1, 3] }, ["l"]],
]) {
  test(`${JSON.stringify([base, mine, theirs])} merges`, () => {
    const found = [];
    assert.deepEqual(
      [merge(base, mine, theirs, ({ path, theirs }) => (found.push(pathText(path)), theirs)), found],
      [merged, conflicts],
    );
  });
}

test("a merge that has no conflict loses neither side's change", () => {
  const keeps = fc.property(fields, json, json, (base, mine, theirs) => {
    const merged = merge(base, withValue(base, ["mine"], mine), withValue(base, ["theirs"], theirs), assert.fail);
    return isSame([valueAt(merged, ["mine"]), valueAt(merged, ["theirs"])], [mine, theirs]);
  });
  fc.assert(keeps, seeded);
});

test("what the editor leaves out is sent back", () => {
  const live = { metadata: { name: "a", uid: "u", resourceVersion: "7", finalizers: ["f"] }, spec: {}, status: { ready: true } };
  assert.deepEqual(editable(live), { metadata: { name: "a", finalizers: ["f"] }, spec: {} });
  assert.deepEqual(withManaged(editable(live), live), live);
});

for (const [schema, text, value] of [
  [{ type: "string" }, "010", "010"],
  [{ type: "string" }, "null", "null"],
  [{ type: "integer" }, "9007199254740993", 9007199254740993n],
  [{ type: "number" }, "1.5", 1.5],
  [{ "x-kubernetes-int-or-string": true }, "80", 80],
  [{ "x-kubernetes-int-or-string": true }, "1Gi", "1Gi"],
  [{}, "a: 1", { a: 1 }],
]) {
  test(`${text} in a field of ${JSON.stringify(schema)}`, () => {
    assert.deepEqual([valueIn(text, shapeOf(schema), schema), textOf(value, shapeOf(schema))], [value, text]);
  });
}

for (const [message, plain] of [
  ["Required value", "is required"],
  ["Invalid value: 0: spec.size in body should be greater than or equal to 1", "must be greater than or equal to 1"],
  ['Unsupported value: "x": supported values: "a", "b"', 'must be one of "a", "b"'],
  ['Invalid value: "string": spec.size in body must be of type integer: "string"', "must be a whole number"],
  ['Invalid value: "a: b": may not change', "may not change"],
  ["Too long: may not be more than 3 bytes", "may not be more than 3 bytes"],
  [
    'Invalid value: "A": a lowercase RFC 1123 subdomain must consist of (e.g. regex)',
    "may have only lower-case letters, digits, hyphens and dots, and must start and end with a letter or a digit",
  ],
]) {
  test(`${message} reads: ${plain}`, () => assert.equal(plainly(message), plain));
}

test("a refusal finds its field, also by a key with dots", () => {
  const object = { spec: { ports: [{}], tags: { "a.io/b": "" } } };
  assert.deepEqual(
    ["spec.ports[0].name", "spec.tags.a.io/b", "spec.tags[a.io/b]", "spec.absent.x"].map((field) => pathIn(object, field)),
    [
      ["spec", "ports", 0, "name"],
      ["spec", "tags", "a.io/b"],
      ["spec", "tags", "a.io/b"],
      ["spec", "absent", "x"],
    ],
  );
  assert.deepEqual(
    faultsIn(new ApiError(400, 'strict decoding error: unknown field "spec.x", unknown field "y"'), object).map(
      ({ path }) => path,
    ),
    [["spec", "x"], ["y"]],
  );
});
