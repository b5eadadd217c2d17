import type { Entry } from "../marketplace/entry";

/** Says why an installed entry needs someone to act, if it does. */
export function troubleWith({ spec, status = {} }: Entry): string | undefined {
  if (status.reason === "Uninstalling") return undefined;
  if (status.message || status.phase === "Blocked") return status.message || status.reason;
  if (status.unacceptedClaims?.length) return "The provider asks for access that this workspace has not granted.";
  if (spec.lifecycle === "Deprecated" || spec.lifecycle === "Withdrawn")
    return `The provider has ${spec.lifecycle.toLowerCase()} it. ${spec.deprecationMessage ?? ""}`.trim();
  return undefined;
}
