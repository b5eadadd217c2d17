import { Option } from "../ui/parts";
import type { OptionValue } from "./objects";

interface Props {
  current: OptionValue[];
  dropped: string[];
  onChange: (dropped: string[]) => void;
}

/** Lets each value that comes from a Secret be removed, also one that the definition no longer has. */
export function SecretValues({ current, dropped, onChange }: Props) {
  const values = current.filter(({ valueFrom }) => valueFrom);
  if (values.length === 0) return null;
  const toggle = (name: string) =>
    onChange(dropped.includes(name) ? dropped.filter((other) => other !== name) : [...dropped, name]);
  return (
    <fieldset class="options">
      <legend>Values from Secrets</legend>
      {values.map(({ name, valueFrom }) => (
        <Option
          key={name}
          type="checkbox"
          label={`Remove ${name}`}
          checked={dropped.includes(name)}
          onChange={() => toggle(name)}
        >
          It is in the Secret {valueFrom?.secret.name}.
        </Option>
      ))}
    </fieldset>
  );
}
