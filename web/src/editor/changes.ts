import { urlOf } from "../api/discovery";
import { ApiError, call, hasCode, retryOnConflict, withQuery } from "../api/http";
import { isSame, pathText, type Fields, type KubeObject } from "../api/objects";
import { faultsIn, type Fault } from "../api/refusal";
import type { Subject } from "../resources/subject";
import { joined, sentence } from "../ui/text";
import type { Manifest } from "./manifest";
import { editable, merge, withManaged, type Conflict } from "./merge";

export interface PlacedFault extends Fault {
  line: number;
  /** All of it, with the object and the line. */
  message: string;
}

/** kcp has refused some fields. */
export class Refused extends Error {
  constructor(readonly faults: PlacedFault[]) {
    super(faults.map(({ message }) => message).join(" "));
    faults.sort((a, b) => a.line - b.line);
  }
}

const STRICT = { fieldValidation: "Strict" };
const DRY_RUN = { ...STRICT, dryRun: "All" };

function placed({ served: { kind } }: Subject, { name, namespace, object, lineOf }: Manifest, error: unknown): PlacedFault[] {
  const faults = faultsIn(error, object);
  if (error instanceof ApiError && faults.length === 0) {
    if (error.message.endsWith("already exists")) faults.push({ path: ["metadata", "name"], text: "is taken; choose another" });
    else if (error.message === `namespaces "${namespace}" not found`)
      faults.push({ path: ["metadata", "namespace"], text: "is no namespace of this workspace" });
    else if (hasCode(error, 400, 403, 422)) faults.push({ path: [], text: error.message });
  }
  if (faults.length === 0) throw error;
  return faults.map((fault) => {
    const line = lineOf(fault.path);
    const joint = /^(is|must|may) /.test(fault.text) ? " " : ": ";
    const what = fault.path.length > 0 ? pathText(fault.path) + joint + fault.text : fault.text;
    return { ...fault, line, message: sentence(`${[kind, name].filter(Boolean).join(" ")}, line ${line}: ${what}`) };
  });
}

/** One bad object keeps all from being made. */
export async function create(subject: Subject, manifests: Manifest[]): Promise<KubeObject[]> {
  const send = ({ namespace, object }: Manifest, query: Record<string, string>) =>
    call<KubeObject>(withQuery(urlOf(subject.workspace, subject.served, namespace), query), { method: "POST", body: object });
  const faults: PlacedFault[] = [];
  for (const manifest of manifests)
    await send(manifest, DRY_RUN).catch((error: unknown) => faults.push(...placed(subject, manifest, error)));
  if (faults.length > 0) throw new Refused(faults);

  const made: KubeObject[] = [];
  for (const manifest of manifests) {
    const object = await send(manifest, STRICT).catch((error: unknown) => {
      if (made.length === 0) throw error;
      throw new Error(`Created ${joined(made.map(({ metadata }) => metadata.name))}, but not the rest. ${sentence(error)}`);
    });
    made.push(object);
  }
  return made;
}

/** Which side is to stand, by the path of a conflict. */
export type Sides = Record<string, "mine" | "theirs">;

/** What saving an edit would do. */
export interface Update {
  /** Whether someone has changed the object since the edit began. */
  overtaken: boolean;
  conflicts: Conflict[];
  before: Fields;
  /** As kcp would store it. It is absent until each conflict has a side. */
  after?: Fields;
  /** It throws Overtaken, and writes nothing, if the object is no longer as before. */
  save: () => Promise<unknown>;
}

export class Overtaken extends Error {
  constructor() {
    super("Someone has just changed this object, so nothing was saved. Look again, and confirm.");
  }
}

export async function planUpdate(subject: Subject, base: KubeObject, manifests: Manifest[], sides: Sides): Promise<Update> {
  const { name, namespace = "", uid } = base.metadata;
  const [manifest] = manifests;
  if (!manifest || manifests.length > 1 || manifest.name !== name || manifest.namespace !== namespace)
    throw new Error(`The YAML must have the one object ${name}, whose name and namespace cannot change.`);

  const url = urlOf(subject.workspace, subject.served, namespace, name);
  const read = async () => {
    const live = await call<KubeObject>(url).catch((error: unknown) => {
      if (!hasCode(error, 404)) throw error;
    });
    if (!live || live.metadata.uid !== uid)
      throw new Error(
        `Someone has deleted the ${name} that you are editing. Copy what you need from the YAML, and discard the draft.`,
      );
    return live;
  };
  const before = editable(await read());
  const conflicts: Conflict[] = [];
  const merged = merge(editable(base), manifest.object, before, (conflict) => {
    conflicts.push(conflict);
    return conflict[sides[pathText(conflict.path)] ?? "theirs"];
  }) as Fields;

  // A controller may write the status at any time, which is no reason to ask again.
  const put = (query: Record<string, string>) =>
    retryOnConflict(async () => {
      const live = await read();
      if (!isSame(editable(live), before)) throw new Overtaken();
      return call(withQuery(url, query), { method: "PUT", body: withManaged(merged, live) });
    });
  const check = () =>
    put(DRY_RUN).then(editable, (error: unknown) => {
      throw new Refused(placed(subject, manifest, error));
    });
  const settled = conflicts.every(({ path }) => sides[pathText(path)]);
  return {
    overtaken: !isSame(editable(base), before),
    conflicts,
    before,
    after: settled ? await check() : undefined,
    save: () => put(STRICT),
  };
}
