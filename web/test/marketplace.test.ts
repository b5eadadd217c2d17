import assert from "node:assert/strict";
import { test } from "node:test";
import { troubleWith } from "../src/home/attention";
import { describeClaim } from "../src/marketplace/claims";

const secrets = { resource: "secrets" };

for (const [claim, access, text] of [
  [secrets, { verbs: ["*"] }, "Read, create, change and delete all Secrets in this workspace."],
  [secrets, { verbs: ["get"], selector: { matchLabels: { a: "b" } } }, "Read the Secrets that have the label a=b."],
  [secrets, { verbs: ["create", "list", "watch"] }, "Read and create all Secrets in this workspace."],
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

for (const [spec, status, trouble] of [
  [{}, { phase: "Installed" }, undefined],
  [{}, { reason: "Uninstalling", message: "It is going." }, undefined],
  [{}, { phase: "Blocked", reason: "NamingConflicts" }, "NamingConflicts"],
  [{ lifecycle: "Withdrawn" }, { message: "The operator has suspended it." }, "The operator has suspended it."],
  [{}, { unacceptedClaims: [secrets] }, "The provider asks for access that this workspace has not granted."],
  [{ lifecycle: "Deprecated", deprecationMessage: "Move by May." }, {}, "The provider has deprecated it. Move by May."],
]) {
  test(`${JSON.stringify([spec, status])} needs attention: ${trouble}`, () =>
    assert.equal(troubleWith({ spec, status }), trouble));
}
