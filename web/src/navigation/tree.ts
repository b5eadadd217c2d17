// Builds one workspace's navigation from its content. It trusts none of it, and does no I/O.
import { asFields, asList, asText, isFields, type Fields } from "../api/objects";
import { entityTypeOf, readFragment, type Content, type Fragment } from "./fragment";
import { withObjectRoute, type NavNode } from "./node";
import { ACCOUNT, ACCOUNT_PARAMETER, ORGANIZATION, type Place } from "./place";
import { categoryOf, orderOf } from "./sections";
import { settle } from "./siblings";
import { isGenericDetail, viewOf, type View } from "./view";

export interface Tree {
  nodes: NavNode[];
  problems: { source: string; reason: string }[];
}

/** A node as its author wrote it, and the entity type that it is under. */
interface Written {
  node: Fields;
  fragment: Fragment;
  entity: string;
}

/** What a node takes over from the one above. */
interface Above {
  context: Fields;
  /** At least its length as JSON. */
  size: number;
  view?: View;
  depth: number;
}

/** For each document. */
export const MAX_NODES = 500;
const MAX_DEPTH = 16;
const MAX_CONTEXT = 64 << 10;
const MAX_PROBLEMS = 100;
const SEGMENT = /^(?!\.+$)[\w.~-]+$|^:[A-Za-z_][\w-]*$/;

export function buildTree(contents: Content[], place: Place): Tree {
  const builder = new Builder(place);
  for (const content of contents) builder.add(content);
  return { nodes: builder.root(), problems: builder.problems };
}

class Builder {
  readonly problems: Tree["problems"] = [];
  private readonly byEntity = new Map<string, Written[]>();
  private readonly filed = new Set<Fields>();
  private readonly counts = new Map<Fragment, number>();
  /** The pairs of a document and an entity type that it defines, once others' nodes have been added there. */
  private readonly extended = new Set<string>();

  constructor(private readonly place: Place) {}

  add(content: Content) {
    try {
      const fragment = readFragment(content, this.place.locales);
      for (const node of fragment.nodes) {
        const entity = entityTypeOf(asText(node.entityType) || asText(fragment.defaults.entityType) || "global", this.place);
        this.file({ node, fragment, entity });
      }
    } catch (error) {
      this.report(content.metadata.name, "The document", error);
    }
  }

  root(): NavNode[] {
    const top = { context: {}, size: 0, depth: 0 };
    const nodes = ["global", this.place.entity].flatMap((entity) => this.buildAll(this.byEntity.get(entity) ?? [], top));
    // A list here spans all namespaces, so one that is meant for a namespace's pages needs none.
    for (const entity of ["namespace", "core_namespace"].map((id) => `${this.place.entity}.${id}`)) {
      nodes.push(...this.buildAll(this.byEntity.get(entity) ?? [], top).filter((node) => node.view.type === "resources"));
    }
    return this.settle(nodes, true);
  }

  /** The switcher stands in for the nodes that define a workspace. So they are not drawn, and their children are its pages. */
  private file(written: Written, isPage = true) {
    const count = (this.counts.get(written.fragment) ?? 0) + 1;
    this.counts.set(written.fragment, count);
    if (count > MAX_NODES) {
      this.report(written.fragment.source, "A part", `a document may have ${MAX_NODES} nodes`);
      return;
    }
    this.filed.add(written.node);
    const defines = this.definesWorkspace(written);
    if (isPage && !defines) {
      const siblings = this.byEntity.get(written.entity) ?? [];
      siblings.push(written);
      this.byEntity.set(written.entity, siblings);
    }
    for (const child of this.childrenOf(written)) this.file(child, defines);
  }

  private definedBy({ node, entity }: Written): string {
    const id = asText(asFields(node.defineEntity).id);
    return id && entityTypeOf(entity === "global" ? id : `${entity}.${id}`, this.place);
  }

  private definesWorkspace(written: Written) {
    return [ORGANIZATION, ACCOUNT].includes(this.definedBy(written));
  }

  private childrenOf(written: Written): Written[] {
    const entity = this.definedBy(written) || written.entity;
    return asList(written.node.children)
      .filter(isFields)
      .map((node) => ({ node, fragment: written.fragment, entity }));
  }

  /** A node that fails costs only itself. */
  private buildAll(all: Written[], above: Above): NavNode[] {
    return all.flatMap((written) => {
      const { node, fragment } = written;
      // No feature toggle is ever on.
      const toggledOff = asList(node.visibleForFeatureToggles).some((toggle) => !asText(toggle).startsWith("!"));
      if (!this.filed.has(node) || toggledOff || this.definesWorkspace(written)) return [];
      // Such a node matters only as a route to an object, which a link may take.
      if (isGenericDetail(node) && !(above.view?.type === "resources" && above.view.name)) return [];
      try {
        return this.build(written, above) ?? [];
      } catch (error) {
        this.report(fragment.source, `"${(asText(node.label) || asText(node.pathSegment)).slice(0, 80)}"`, error);
        return [];
      }
    });
  }

  private build(written: Written, above: Above): NavNode | undefined {
    const { node, fragment } = written;
    const segments = segmentsOf(node);
    const depth = above.depth + segments.length;
    if (depth > MAX_DEPTH) throw new Error(`a path may have ${MAX_DEPTH} segments`);
    const segment = segments.pop() ?? "";
    const context = { ...above.context, ...this.ownContext(node), ...this.place.context };
    let view = viewOf(node, fragment.base, context, this.place);
    const size = above.size + JSON.stringify(asFields(node.context)).length;
    if (view.type === "frame" && size > MAX_CONTEXT) throw new Error(`a page's context may have ${MAX_CONTEXT >> 10} KiB`);
    // A parameter below a list is the name of one of its objects.
    if (above.view?.type === "resources" && segment.startsWith(":") && view.type !== "frame") {
      view = { ...above.view, name: segment.slice(1) };
    } else if (above.view && isGenericDetail(node)) view = above.view;

    const below = [...this.childrenOf(written), ...this.additionsTo(written)];
    const children = this.settle(this.buildAll(below, { context, size, view, depth }), false);
    if (view.type === "group" && children.length === 0) return undefined;

    const label = asText(node.label);
    const built: NavNode = {
      segment,
      label: label || segment,
      icon: asText(node.icon),
      hidden: node.hideFromNav === true || !label || segment.startsWith(":") || isGenericDetail(node),
      keepSelected: typeof node.keepSelectedForChildren === "boolean" ? node.keepSelectedForChildren : undefined,
      start: node.virtualTree === true ? asText(node.initialRoute).split("/").filter(Boolean) : undefined,
      order: orderOf(node),
      category: categoryOf(node.category),
      view,
      context: view.type === "frame" ? context : undefined,
      luigi: luigiSettings(node, fragment),
      source: fragment.source,
      contentFor: fragment.contentFor,
      children,
    };
    return segments.reduceRight(wrap, withObjectRoute(built));
  }

  /** Luigi fills in a value that is a parameter's name, but knows nothing of the account's. */
  private ownContext(node: Fields): Fields {
    const isAccount = (value: unknown) =>
      typeof value === "string" && value !== "" && value.replace(ACCOUNT_PARAMETER, "") === "";
    return Object.fromEntries(
      Object.entries(asFields(node.context)).map(([key, value]) => [
        key,
        isAccount(value) ? this.place.context.accountId : value,
      ]),
    );
  }

  /** Only a document's first definition of an entity type gets them, so that no node is drawn over and over. */
  private additionsTo(written: Written): Written[] {
    const defined = this.definedBy(written);
    const pair = `${written.fragment.source}/${defined}`;
    if (!defined || this.extended.has(pair)) return [];
    this.extended.add(pair);
    return this.byEntity.get(defined) ?? [];
  }

  private settle(nodes: NavNode[], isRoot: boolean) {
    return settle(nodes, isRoot, (node, reason) => this.report(node.source, `"${node.segment}"`, reason));
  }

  private report(source: string, what: string, why: unknown) {
    const reason = `${what} is left out: ${why instanceof Error ? why.message : String(why)}.`;
    const known = this.problems.some((problem) => problem.source === source && problem.reason === reason);
    if (!known && this.problems.length < MAX_PROBLEMS) this.problems.push({ source, reason });
  }
}

function segmentsOf(node: Fields): string[] {
  const segments = (asText(node.pathSegment) || (node.externalLink || node.link ? "link" : "")).split("/").filter(Boolean);
  if (segments.length === 0 || !segments.every((segment) => SEGMENT.test(segment))) {
    throw new Error("its pathSegment must have only letters, digits and -._~, or be a parameter such as :name");
  }
  return segments;
}

/** The path a/b is the node b in a group a. */
function wrap(child: NavNode, segment: string): NavNode {
  return {
    ...child,
    segment,
    hidden: child.hidden || segment.startsWith(":"),
    view: { type: "group" },
    context: undefined,
    keepSelected: undefined,
    start: undefined,
    luigi: {},
    children: [child],
  };
}

/** No setting that runs code in the portal, or widens a frame's rights, is passed on. */
function luigiSettings(node: Fields, { defaults }: Fragment): Fields {
  const { enabled, hideAutomatically } = asFields(node.loadingIndicator);
  return {
    navigationContext: asText(node.navigationContext) || undefined,
    // Luigi shares a frame only among pages of one origin.
    viewGroup: asText(node.viewGroup) || undefined,
    loadingIndicator: { enabled: enabled !== false, hideAutomatically: hideAutomatically !== false },
    isolateView: (node.isolateView ?? defaults.isolateView) === true,
    virtualTree: node.virtualTree === true,
    clientPermissions: { urlParameters: asFields(asFields(node.clientPermissions).urlParameters) },
  };
}
