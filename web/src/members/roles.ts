import type { KubeObject } from "../api/objects";

export const RBAC = "rbac.authorization.k8s.io";
export const ADMIN = "cluster-admin";
/** The portal's server makes this one, as its rules depend on what is installed. */
export const VIEWER = "souk:viewer";

interface Rule {
  verbs: string[];
  apiGroups?: string[];
  resources?: string[];
  nonResourceURLs?: string[];
}

export interface ClusterRole extends KubeObject {
  rules?: Rule[] | null;
}

export interface Role {
  name: string;
  title: string;
  description: string;
  /** The portal makes the ClusterRole of these rules when it is first given. */
  rules?: Rule[];
}

const READ = ["get", "list", "watch"];
/** kcp lets nobody in without it. */
const ENTER = { nonResourceURLs: ["/"], verbs: ["access"] };

export const STANDARD: Role[] = [
  { name: ADMIN, title: "Admin", description: "Can do everything: install offerings, change any object, and manage members." },
  {
    name: VIEWER,
    title: "Viewer",
    description: "Can read this workspace's objects, but not its Secrets.",
  },
  {
    name: "souk:guest",
    title: "Guest",
    description: "Can come in, and browse the marketplace. Add other roles for more.",
    rules: [
      ENTER,
      { apiGroups: ["marketplace.platform-mesh.io"], resources: ["marketplaceentries"], verbs: READ },
      { apiGroups: ["ui.platform-mesh.io"], resources: ["contentconfigurations"], verbs: READ },
    ],
  },
];

export const titleOf = (name: string) => STANDARD.find((role) => role.name === name)?.title ?? name;

/** The standard roles, and then the workspace's own. */
export function rolesOf(own: ClusterRole[]): Role[] {
  const enters = ({ verbs, nonResourceURLs = [] }: Rule) =>
    verbs.some((verb) => verb === "access" || verb === "*") && nonResourceURLs.some((url) => url === "/" || url === "*");
  const others = own.filter(
    ({ metadata: { name } }) => !name.startsWith("system:") && !STANDARD.some((role) => role.name === name),
  );
  return [
    ...STANDARD,
    ...others.map(({ metadata: { name, annotations }, rules }) => ({
      name,
      title: name,
      description: `${annotations?.["kubernetes.io/description"] ?? "One of this workspace's ClusterRoles."}${rules?.some(enters) ? "" : " It lets nobody in by itself, so also add them as Guest."}`,
    })),
  ];
}
