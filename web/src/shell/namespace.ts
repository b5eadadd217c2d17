import { signal } from "@preact/signals";

const keyOf = (workspace: string) => `souk.namespace.${workspace}`;
const chosen = signal<string>();

let initial: string | undefined;

/** The namespace that this tab has chosen, or else the last that any had when this one began. It is empty for all. */
export const chosenNamespace = (workspace: string) =>
  chosen.value ?? (initial ??= sessionStorage.getItem(keyOf(workspace)) ?? localStorage.getItem(keyOf(workspace)) ?? "");

export function chooseNamespace(workspace: string, namespace: string) {
  for (const storage of [sessionStorage, localStorage]) storage.setItem(keyOf(workspace), namespace);
  chosen.value = namespace;
}
