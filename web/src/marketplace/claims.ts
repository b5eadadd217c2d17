import { joined } from "../ui/text";
import { qualified, type Access, type ClaimReference, type Selector } from "./entry";

const ACTIONS: [string, string[]][] = [
  ["read", ["get", "list", "watch"]],
  ["create", ["create"]],
  ["change", ["update", "patch"]],
  ["delete", ["delete", "deletecollection"]],
];

const ACCESS = "These decide who may do what here.";

/** What people call a resource, and why they might think twice. */
const KNOWN = new Map<string, [name: string, caution?: string]>([
  ["secrets", ["Secrets", "Secrets hold passwords, keys and tokens."]],
  ["configmaps", ["ConfigMaps"]],
  ["namespaces", ["namespaces"]],
  ["events", ["events"]],
  ["serviceaccounts", ["service accounts", "A service account is an identity in this workspace."]],
  ["roles.rbac.authorization.k8s.io", ["roles in namespaces", ACCESS]],
  ["rolebindings.rbac.authorization.k8s.io", ["role bindings in namespaces", ACCESS]],
  ["clusterroles.rbac.authorization.k8s.io", ["roles", ACCESS]],
  ["clusterrolebindings.rbac.authorization.k8s.io", ["role bindings", ACCESS]],
  ["apibindings.apis.kcp.io", ["API bindings", "These show what else is installed here."]],
  ["apiexports.apis.kcp.io", ["API exports"]],
  ["workspaces.tenancy.kcp.io", ["child workspaces"]],
]);

function describeSelector({ matchLabels = {}, matchExpressions = [] }: Selector): string[] {
  return [
    ...Object.entries(matchLabels).map(([key, value]) => `the label ${key}=${value}`),
    ...matchExpressions.map(({ key, operator, values = [] }) => {
      const either = joined(values, "disjunction");
      if (operator === "In") return `the label ${key} set to ${either}`;
      if (operator === "NotIn") return `no label ${key} that is set to ${either}`;
      return operator === "Exists" ? `the label ${key}` : `no label ${key}`;
    }),
  ];
}

/** Says what a provider may do, and to which objects. */
export function describeClaim(claim: ClaimReference, { verbs: allowed, selector }: Access): { text: string; caution?: string } {
  const [name, caution] = KNOWN.get(qualified(claim)) ?? [`objects of ${qualified(claim)}`];
  const has = (verb: string) => allowed.includes("*") || allowed.includes(verb);
  const others = allowed.filter((verb) => verb !== "*" && !ACTIONS.some(([, verbs]) => verbs.includes(verb)));
  const actions = [...ACTIONS.filter(([, verbs]) => verbs.some(has)).map(([action]) => action), ...others];

  const labels = selector ? describeSelector(selector) : [];
  const objects = labels.length > 0 ? `the ${name} that have ${joined(labels)}` : `all ${name} in this workspace`;
  const text = `${joined(actions) || "do nothing with"} ${objects}.`;
  return { text: text.charAt(0).toUpperCase() + text.slice(1), caution };
}
