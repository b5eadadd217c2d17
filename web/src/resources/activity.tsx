// What has happened to an object.
import { urlOf } from "../api/discovery";
import { hasCode, withQuery } from "../api/http";
import { asFields, asList, asText, valueAt, type KubeObject } from "../api/objects";
import { useLive } from "../ui/hooks";
import { Pill, Section, Table } from "../ui/parts";
import { Listed } from "../ui/states";
import { age } from "../ui/text";

export function Conditions({ object }: { object: KubeObject }) {
  const conditions = asList(valueAt(object, ["status", "conditions"])).map(asFields);
  if (conditions.length === 0) return null;
  return (
    <Table label={`Conditions of ${object.metadata.name}`} columns={["Condition", "Status", "Reason", "Message"]}>
      {conditions.map((condition, i) => (
        <tr key={i}>
          {["type", "status", "reason", "message"].map((key) => (
            <td key={key}>{asText(condition[key])}</td>
          ))}
        </tr>
      ))}
    </Table>
  );
}

interface Event extends KubeObject {
  type?: string;
  reason?: string;
  message?: string;
  count?: number;
  lastTimestamp?: string | null;
  series?: { count: number; lastObservedTime: string };
}

const MAX_EVENTS = 50;

const timeOf = ({ series, lastTimestamp, metadata }: Event) =>
  series?.lastObservedTime ?? lastTimestamp ?? metadata.creationTimestamp ?? "";

/** A user who may not list events gets no section for them. */
export function Events({ workspace, object: { metadata } }: { workspace: string; object: KubeObject }) {
  const url = urlOf(workspace, { apiVersion: "v1", plural: "events", namespaced: true }, metadata.namespace);
  const listing = useLive<Event>(withQuery(url, { fieldSelector: `involvedObject.uid=${metadata.uid ?? ""}` }));
  if (hasCode(listing.error, 403)) return null;
  return (
    <Section title="Events">
      <Listed what="the events" listing={listing}>
        {(events) =>
          events.length === 0 ? (
            <p class="muted">There are no recent events.</p>
          ) : (
            <Table label="The latest events" columns={["Last seen", "Reason", "Message", "Times"]}>
              {events
                .toSorted((a, b) => timeOf(b).localeCompare(timeOf(a)))
                .slice(0, MAX_EVENTS)
                .map((event) => (
                  <tr key={event.metadata.uid}>
                    <td title={timeOf(event)}>{age(timeOf(event))}</td>
                    <td>
                      <Pill tone={event.type === "Warning" ? "warning" : undefined}>{event.reason}</Pill>
                    </td>
                    <td class="breakable">{event.message}</td>
                    <td>{event.series?.count ?? event.count ?? 1}</td>
                  </tr>
                ))}
            </Table>
          )
        }
      </Listed>
    </Section>
  );
}
