import { useCallback, useEffect, useMemo, useRef, useState } from "preact/hooks";
import { follow, type Listing } from "../api/live";
import type { KubeObject } from "../api/objects";

const NOTHING = {};

/** A list that is kept current for as long as the component is shown. Without a path, it stays empty. */
export function useLive<T extends KubeObject>(path: string | undefined, asTable = false): Listing<T> {
  const { listing, stop } = useMemo(() => {
    const stop = new AbortController();
    return { listing: path === undefined ? undefined : follow<T>(path, stop.signal, asTable), stop };
  }, [path, asTable]);
  useEffect(() => () => stop.abort(), [stop]);
  return listing?.value ?? NOTHING;
}

export interface Loaded<T> {
  value?: T;
  error?: unknown;
  retry: () => void;
}

/** The result of a call, which is made anew when an input changes. */
export function useLoad<T>(load: (stop: AbortSignal) => Promise<T>, inputs: unknown[]): Loaded<T> {
  const [tries, setTries] = useState(0);
  const attempt = useMemo(() => new AbortController(), [...inputs, tries]);
  const [result, setResult] = useState<{ of?: AbortController; value?: T; error?: unknown }>({});
  useEffect(() => {
    const settle = (outcome: object) => !attempt.signal.aborted && setResult({ of: attempt, ...outcome });
    load(attempt.signal).then(
      (value) => settle({ value }),
      (error: unknown) => settle({ error }),
    );
    return () => attempt.abort();
  }, [attempt]);
  const retry = useCallback(() => setTries((tries) => tries + 1), []);
  return result.of === attempt ? { ...result, retry } : { retry };
}

/** Keeps the last value while the next one is on its way. */
export function useLast<T>(value: T | undefined): T | undefined {
  const last = useRef(value);
  return (last.current = value ?? last.current);
}

/** Something that the user sets off. It does not run twice at once. */
export function useAction() {
  const [state, setState] = useState<{ busy?: boolean; error?: unknown }>({});
  const run = (action: () => Promise<unknown>) => {
    if (state.busy) return;
    setState({ busy: true });
    action().then(
      () => setState({}),
      (error: unknown) => setState({ error }),
    );
  };
  return { ...state, run };
}

export function useTitle(title: string | undefined) {
  useEffect(() => {
    if (title) document.title = `${title} · Souk`;
  }, [title]);
}
