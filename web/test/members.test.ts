import assert from "node:assert/strict";
import { test } from "node:test";
import { grantsOf, warningFor } from "../src/members/grants";

const me = { user: "me", groups: ["ops"] };
const binding = (name, kind, subject, role = "cluster-admin") => ({
  metadata: { name },
  roleRef: { name: role },
  subjects: [{ kind, name: subject }],
});
const mine = binding("going", "User", "me");

for (const [name, bindings, expected] of [
  ["the only admin", [mine, binding("b", "User", "viewer", "souk:viewer")], /last admin.*only the platform's operator/],
  ["the only admin but the creator", [mine, binding("workspace-admin", "User", "root")], /last admin.*its creator, root/],
  ["the only admin but a service account", [mine, binding("b", "ServiceAccount", "robot")], /last admin/],
  ["oneself beside another", [mine, binding("b", "User", "other")], /no longer be an admin/],
  ["one's own group beside another", [binding("going", "Group", "ops"), binding("b", "User", "other")], /no longer be an admin/],
  ["oneself beside one's group", [mine, binding("b", "Group", "ops")], /^none/],
  ["one of two bindings of a user", [mine, binding("b", "User", "me")], /^none/],
  ["another, by the creator", [binding("going", "User", "other"), binding("workspace-admin", "User", "me")], /^none/],
  ["a viewer", [binding("going", "User", "me", "souk:viewer")], /^none/],
]) {
  test(`the warning for removing ${name}`, () => {
    const grants = grantsOf(bindings);
    assert.match(
      warningFor(
        grants.find(({ binding }) => binding.metadata.name === "going"),
        grants,
        me,
      ) ?? "none",
      expected,
    );
  });
}
