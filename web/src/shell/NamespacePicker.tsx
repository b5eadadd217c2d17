import { api } from "../api/http";
import { useLive } from "../ui/hooks";
import { useHere } from "./here";
import { chooseNamespace } from "./namespace";
import { setQuery } from "./route";

export const namespacesUrl = (workspace: string) => api("kcp", workspace, "/api/v1/namespaces");

/** A user who may not list the namespaces types one. */
export function NamespacePicker({ value }: { value: string }) {
  const { workspace } = useHere();
  const { items, error } = useLive(namespacesUrl(workspace));
  const onChange = (event: { currentTarget: { value: string } }) => {
    chooseNamespace(workspace, event.currentTarget.value.trim());
    setQuery({ namespace: "" });
  };
  if (!items && error !== undefined) {
    return (
      <input
        key={value}
        aria-label="Namespace"
        placeholder="All namespaces"
        autocapitalize="none"
        defaultValue={value}
        onChange={onChange}
      />
    );
  }
  const names = items?.map(({ metadata }) => metadata.name) ?? [];
  return (
    <select aria-label="Namespace" value={value} onChange={onChange}>
      <option value="">All namespaces</option>
      {value && !names.includes(value) && <option value={value}>{items ? `${value} (not found)` : value}</option>}
      {names.map((name) => (
        <option key={name} value={name}>
          {name}
        </option>
      ))}
    </select>
  );
}
