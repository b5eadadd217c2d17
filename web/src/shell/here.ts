import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Listing } from "../api/live";
import type { Session } from "../auth/session";
import type { Entry } from "../marketplace/entry";

/** What every page may need to know of the user, and of the workspace. */
export interface Here {
  session: Session;
  workspace: string;
  /** Its items include the leftovers. */
  installed: Listing<Entry>;
  /** What is still installed although its entry has gone. */
  leftovers: Entry[];
  /** Whether the workspace can have Offerings. */
  isProvider: boolean;
}

export const HereContext = createContext<Here | undefined>(undefined);

export function useHere(): Here {
  const here = useContext(HereContext);
  if (!here) throw new Error("this is drawn outside a workspace");
  return here;
}
