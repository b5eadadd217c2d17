// Lists as kcp prints them for kubectl, with each kind's own columns.
import type { KubeObject } from "./objects";

export const AS_TABLE = "application/json;as=Table;g=meta.k8s.io;v=v1";

export interface PrinterColumn {
  name: string;
  type: string;
  /** Above 0, it is for a wide view. */
  priority: number;
}

export interface Printed<T> {
  /** A watch sends them with its first event only. */
  columnDefinitions?: PrinterColumn[] | null;
  rows?: { cells: unknown[]; object: T }[] | null;
}

const cells = new WeakMap<KubeObject, Map<string, unknown>>();

export const cellOf = (object: KubeObject, { name }: PrinterColumn) => cells.get(object)?.get(name);

const SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, y: 31_536_000 };

/** A date comes as its age, such as 5m10s, which would not stay true. */
export function dateOf(age: unknown, now = Date.now()): Date | undefined {
  if (typeof age !== "string" || !/^(\d+[smhdy])+$/.test(age)) return undefined;
  const parts = [...age.matchAll(/(\d+)(\D)/g)].map(([, amount, unit = ""]) => Number(amount) * (SECONDS[unit] ?? 0));
  return new Date(now - 1000 * parts.reduce((sum, part) => sum + part));
}

/** Returns a table's objects, and keeps their cells for cellOf. */
export const objectsIn = <T extends KubeObject>({ rows }: Printed<T>, columns: PrinterColumn[]): T[] =>
  (rows ?? []).map((row) => {
    cells.set(
      row.object,
      new Map(columns.map(({ name, type }, i) => [name, type === "date" ? dateOf(row.cells[i]) : row.cells[i]])),
    );
    return row.object;
  });
