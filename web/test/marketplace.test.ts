import assert from "node:assert/strict";
import { test } from "node:test";
import { newBinding, obstacle, withAccepted } from "../src/marketplace/binding";
import { describeClaim } from "../src/marketplace/claims";

const all = { resource: "secrets", all: true, verbs: ["*"], defaultSelector: { matchAll: true } };
const labelled = { resource: "secrets", all: true, verbs: ["get"], defaultSelector: { matchLabels: { a: "b" } } };
const named = { ...all, all: false, resourceSelector: [{ name: "one", namespace: "two" }] };
const entry = (...permissionClaims) => ({
  metadata: { name: "entry" },
  spec: {
    kinds: [{ group: "example.com", resource: "widgets" }],
    apiExport: {
      metadata: { name: "export", annotations: { "kcp.io/cluster": "abc", "kcp.io/path": "root:p" } },
      spec: { permissionClaims },
    },
  },
});
const asSent = (value) => JSON.parse(JSON.stringify(value));

for (const [claim, access, text] of [
  [all, { verbs: ["*"] }, "Read, create, change and delete all Secrets in this workspace."],
  [all, { verbs: ["get"], selector: { matchLabels: { a: "b" } } }, "Read the Secrets that have the label a=b."],
  [named, { verbs: ["create", "list", "watch"] }, "Read and create all Secrets in this workspace."],
  [
    { group: "g.io", resource: "things" },
    { verbs: ["patch", "escalate"] },
    "Change and escalate all objects of things.g.io in this workspace.",
  ],
  [
    { resource: "configmaps" },
    { verbs: ["list"], selector: { matchExpressions: [{ key: "k", operator: "NotIn", values: ["x", "y"] }] } },
    "Read the ConfigMaps that have no label k that is set to x or y.",
  ],
]) {
  test(`a claim reads: ${text}`, () => assert.equal(describeClaim(claim, access).text, text));
}

for (const [version, claim, scope] of [
  ["v1alpha1", all, { all: true }],
  ["v1alpha1", named, { all: false, resourceSelector: named.resourceSelector }],
  ["v1alpha2", all, { verbs: ["*"], selector: { matchAll: true } }],
  ["v1alpha2", labelled, { verbs: ["get"], selector: { matchLabels: { a: "b" } } }],
  ["v1alpha2", { ...named, defaultSelector: undefined }, { verbs: ["*"], selector: { matchAll: true } }],
]) {
  test(`a binding on ${version} accepts ${JSON.stringify(claim)} as ${JSON.stringify(scope)}`, () => {
    const { apiVersion, spec } = asSent(newBinding(version, entry(claim), "abc", []));
    assert.equal(apiVersion, `apis.kcp.io/${version}`);
    assert.deepEqual(spec, {
      reference: { export: { path: "abc", name: "export" } },
      permissionClaims: [{ state: "Accepted", resource: "secrets", ...scope }],
    });
  });
}

test("accepting a claim leaves the other answers alone", () => {
  const answers = [
    { resource: "secrets", state: "Rejected" },
    { resource: "events", state: "Rejected" },
  ];
  assert.deepEqual(
    withAccepted("v1alpha1", answers, [{ ...all, group: "" }]).map(({ resource, state }) => `${resource} ${state}`),
    ["events Rejected", "secrets Accepted"],
  );
});

test("another binding takes the name, the kinds, or on an old kcp the way", () => {
  const rival = { metadata: { name: "export" }, status: { boundResources: [{ group: "example.com", resource: "widgets" }] } };
  const dangling = { metadata: { name: "old" }, status: { conditions: [{ reason: "APIExportNotFound" }] } };
  assert.equal(newBinding("v1alpha2", entry(), "abc", [rival]).metadata.name, "entry");
  assert.match(obstacle("v1alpha2", entry(), [rival]), /export already provides widgets.example.com/);
  assert.match(obstacle("v1alpha1", entry(), [dangling]), /apibinding\/old/);
  assert.equal(obstacle("v1alpha2", entry(), [dangling]), undefined);
});
