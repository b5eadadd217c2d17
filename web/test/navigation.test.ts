import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import fc from "fast-check";
import { parseAllDocuments, parse } from "yaml";
import { kindNodes } from "../src/navigation/kinds";
import { externalUrl, linkRoute } from "../src/navigation/links";
import { firstPage, match } from "../src/navigation/match";
import { ACCOUNT, placeOf } from "../src/navigation/place";
import { sectionsOf } from "../src/navigation/sections";
import { buildTree, MAX_NODES } from "../src/navigation/tree";
import { wantedBy } from "../src/resources/definition";

const PORTAL = "https://portal.example";
const url = "https://ui.example/";
const at = (workspace, locales = ["en-GB"]) =>
  placeOf(workspace, { organizations: "root:orgs", user: "dana", gatewayURL: "" }, PORTAL, locales);
const [org, account] = [at("root:orgs:acme"), at("root:orgs:acme:web")];
const stored = (name, document) => ({ metadata: { name }, status: { configurationResult: JSON.stringify(document) } });
const content = (nodes, data = {}, name = "test") => stored(name, { name, luigiConfigFragment: { data: { nodes, ...data } } });
const page = (pathSegment, more = {}) => ({ entityType: "main", pathSegment, label: pathSegment, url, ...more });
const everyNode = (nodes) => nodes.flatMap((node) => [node, ...everyNode(node.children)]);
const routes = (nodes, parent = "") =>
  nodes.flatMap((node) => [`${parent}/${node.segment}`, ...routes(node.children, `${parent}/${node.segment}`)]);

test("a workspace gets the nodes of its entity type", () => {
  const nodes = [
    { entityType: "global", pathSegment: "home", defineEntity: { id: "main" }, children: [page("overview")] },
    page("accounts", {
      children: [{ pathSegment: ":id", defineEntity: { id: "core_platform-mesh_io_account" }, children: [page("inner")] }],
    }),
    page("everywhere", { entityType: "global" }),
    page("modern", { entityType: ACCOUNT }),
    page("legacy", { entityType: "main.account" }),
    page("first-level", { entityType: `${ACCOUNT}:1` }),
    page("second-level", { entityType: `${ACCOUNT}:2` }),
    page("toggled", { visibleForFeatureToggles: ["beta"] }),
    page("widget", { entityType: "main::compound" }),
    page("in-namespace", { entityType: `${ACCOUNT}.core_namespace`, url: undefined, context: { resourceDefinition: {} } }),
  ];
  assert.deepEqual(routes(buildTree([content(nodes)], org).nodes), ["/accounts", "/everywhere", "/overview"]);
  assert.deepEqual(routes(buildTree([content(nodes)], account).nodes), [
    "/everywhere",
    "/first-level",
    "/in-namespace",
    "/in-namespace/:name",
    "/inner",
    "/legacy",
    "/modern",
  ]);
});

test("one document adds to the entity of another, and routes match", () => {
  const owner = content([
    page("a/b", { children: [{ pathSegment: ":id", url, defineEntity: { id: "thing" } }] }),
    page("deep", { virtualTree: true }),
  ]);
  const { nodes } = buildTree(
    [content([page("logs", { entityType: undefined })], { nodeDefaults: { entityType: "main.thing" } }), owner],
    org,
  );
  assert.deepEqual(routes(nodes), ["/a", "/a/b", "/a/b/:id", "/a/b/:id/logs", "/deep"]);
  assert.deepEqual([...match(nodes, ["a", "b", "x y", "logs"]).parameters], [["id", "x y"]]);
  assert.deepEqual(match(nodes, ["deep", "er", "still"]).rest, ["er", "still"]);
  assert.equal(match(nodes, ["a", "c"]), undefined);
  assert.deepEqual(firstPage(nodes, []), ["a", "b"]);
});

test("texts come from the best language that has them", () => {
  const texts = [
    { locale: "fr", textDictionary: { a: "fr", d: "fr" } },
    { locale: "en", textDictionary: { a: "en", b: "en", c: "en" } },
    { locale: "", textDictionary: { a: "default", b: "default" } },
    { locale: "de", textDictionary: { a: 'de "$&"' } },
  ];
  const { nodes } = buildTree(
    [content([page("p", { label: "{{a}} {{ b }} {{c}} {{d}} {{constructor}}" })], { texts })],
    at("root:orgs:acme", ["de-AT"]),
  );
  assert.equal(nodes[0].label, 'de "$&" default en fr {{constructor}}');
});

test("nodes and categories stand in their order", () => {
  const nodes = [
    page("e"),
    page("d", { order: 1, category: "late" }),
    page("c", { order: 2, category: { id: "late", label: "Late", order: 500 } }),
    page("b", { dxpOrder: 30 }),
    page("a", { order: 0 }),
    page("hidden", { hideFromNav: true }),
  ];
  const sections = sectionsOf(buildTree([content(nodes)], org).nodes);
  assert.deepEqual(
    sections.map(({ category, nodes }) => `${category?.label ?? ""}:${nodes.map((node) => node.label)}`),
    [":a,b", "Late:d,c", ":e"],
  );
});

for (const [written, expected] of [
  [{ url: "https://{context.organization}.ui.example:8443/#/:accountId/:id" }, "https://acme.ui.example:8443/#/web/:id"],
  [{ url: "https://{context.own.host}?q={context.none}", context: { own: { host: "h.example" } } }, "https://h.example/?q="],
  [{ url: "https://ui.example/{context.organization}", context: { organization: "globex" } }, "https://ui.example/acme"],
  [{ url: "https://{nodeParams.host}/" }, undefined],
  [{ url: "https://trusted.example@evil.example/" }, undefined],
  [{ url: "{context.u}", context: { u: "javascript:alert(1)" } }, undefined],
  [{ url: "HTTPS://Portal.example:443/api" }, undefined],
  [{ url: "//ui.example/" }, undefined],
  [{ url: "/relative" }, undefined],
  [{ url: "http://ui.example/" }, undefined],
  [{ url, webcomponent: true }, undefined],
]) {
  test(`the page of ${JSON.stringify(written)} is ${expected ?? "left out"}`, () => {
    const { nodes, problems } = buildTree([content([page("p", { entityType: ACCOUNT, ...written })])], account);
    assert.deepEqual([nodes[0]?.view.url, problems.length], [expected, expected ? 0 : 1]);
  });
}

test("a document cannot grow without bound", () => {
  const many = content(Array.from({ length: 5000 }, (_, i) => page(`p${i}`)));
  const long = content(
    [page("p", { context: { list: Array(5000).fill("{{a}}".repeat(50)) } })],
    { texts: [{ textDictionary: { a: "x".repeat(10_000) } }] },
    "long",
  );
  const { nodes, problems } = buildTree([many, long], org);
  assert.deepEqual([nodes.length, problems.map(({ source }) => source).sort()], [MAX_NODES, ["long", "test"]]);
});

test("a long URL, or a large context, costs only its node", () => {
  const slashes = stored("slashes", {
    url: `${"/".repeat(400_000)}x`,
    luigiConfigFragment: { data: { nodes: [page("s", { urlSuffix: "a" })] } },
  });
  const heavy = content([
    page("p", { url: undefined, context: { a: "x".repeat(100_000) }, children: [page("child")] }),
    page("kept"),
  ]);
  const { nodes, problems } = buildTree([slashes, heavy], org);
  assert.deepEqual([routes(nodes), problems.length], [["/kept"], 2]);
});

test("defining another's entity type takes nothing from them", () => {
  const list = { entityType: "main.namespace", url: undefined, context: { resourceDefinition: {} } };
  const victim = content(
    [page("v", { defineEntity: { id: "v" } }), page("sub", { entityType: "main.v" }), page("list", list)],
    {},
    "victim",
  );
  const grabs = Array.from({ length: 499 }, (_, i) => page(`g${i}`, { defineEntity: { id: i ? "v" : "namespace" } }));
  const { nodes } = buildTree([content(grabs), victim], org);
  assert.deepEqual(routes(nodes.filter(({ source }) => source === "victim")), ["/list", "/list/:name", "/v", "/v/sub"]);
});

test("whatever a neighbour writes, the portal's pages and a provider's stay, and every route is sound", () => {
  const either = (...values) => fc.oneof({ weight: 4, arbitrary: fc.constantFrom(...values) }, fc.jsonValue({ maxDepth: 2 }));
  const { node } = fc.letrec((tie) => ({
    node: fc.record(
      {
        entityType: either("main", "global", "main.x", "main.x.x"),
        pathSegment: either("marketplace", "good", ":p", ":p/q", "..", "a/b", "a?b"),
        url: either(url, "javascript:1", PORTAL, "souk:members", "{context.userId}"),
        label: either("Marketplace"),
        order: either(-1),
        category: either("c"),
        context: either({ resourceDefinition: {} }),
        defineEntity: either({ id: "x" }, { id: "main" }),
        externalLink: either({ url: "javascript:1" }),
        children: fc.oneof({ maxDepth: 3 }, fc.jsonValue({ maxDepth: 1 }), fc.array(tie("node"), { maxLength: 3 })),
      },
      { requiredKeys: ["entityType", "pathSegment"] },
    ),
  }));
  const own = content([page("marketplace", { url: "souk:marketplace" }), page("good")], {}, "z");
  fc.assert(
    fc.property(fc.array(node, { maxLength: 6 }), (written) => {
      const { nodes } = buildTree([content(written), { metadata: { name: "empty" } }, own], org);
      assert.equal(nodes.filter(({ source }) => source === "z").length, 2);
      assert.equal(match(nodes, firstPage(nodes, [])).node.view.type, "marketplace");
      assert.equal(new Set(routes(nodes)).size, routes(nodes).length);
      for (const { view, children } of everyNode(nodes)) {
        assert.ok(view.url === undefined || view.url === url);
        assert.ok(children.length === 1 || children.every(({ segment }) => !segment.startsWith(":")));
      }
    }),
    { seed: 8, numRuns: 2000 },
  );
});

// These are public manifests of Platform Mesh's providers, which are not part of the repository.
const corpus = "../../shared/corpus";

test(
  "real providers' resources are found, in both dialects",
  { skip: !existsSync(corpus) && !process.env.SOUK_NO_SKIP && `there is no ${corpus}` },
  () => {
    const read = (folder) =>
      readdirSync(`${corpus}/${folder}`).map((name) => readFileSync(`${corpus}/${folder}/${name}`, "utf8"));
    const inline = read("contentconfigurations").flatMap((text) =>
      parseAllDocuments(text).map((manifest) => manifest.getIn(["spec", "inlineConfiguration", "content"])),
    );
    const contents = [...inline, ...read("luigi")].flatMap((text, i) => {
      try {
        return stored(`document-${i}`, parse(text, { logLevel: "error" }));
      } catch {
        return [];
      }
    });
    const lists = everyNode(buildTree(contents, account).nodes).filter(({ view }) => view.type === "resources");
    for (const [group, kind] of [
      ["orchestrate.platform-mesh.io", "HttpBin"],
      ["certmanager.ca", "Certificate"],
      ["llm.privatellms.msp", "LLMInstance"],
    ]) {
      const wanted = lists.map(({ view }) => wantedBy(view.definition));
      assert.ok(
        wanted.some(({ isGroup, isResource }) => isGroup(group) && isResource({ kind, name: "" })),
        kind,
      );
    }
  },
);

test("a kind gets a page unless its own provider has one, also while its entry is blocked", () => {
  const kind = { group: "a.io", resource: "things", kind: "Thing" };
  const entry = (phase) => ({
    metadata: { name: "entry" },
    spec: { kinds: [kind], apiExport: { metadata: { name: "a" } } },
    status: { phase },
  });
  const by = (contentFor) => [{ segment: "own", contentFor, children: [], view: { type: "resources", definition: kind } }];
  const made = (given, phase) => kindNodes(given, [entry(phase)]).map(({ segment, label }) => `${segment} ${label}`);
  assert.deepEqual(
    [made([], "Installing"), made([], "Blocked"), made(by("a"), "Installed"), made(by("b"), "Installed")],
    [[], ["things.a.io Things"], [], ["things.a.io Things"]],
  );
});

test("as in Luigi, an externalLink comes before a link, and that before a URL", () => {
  const nodes = [page("a", { link: "/b", externalLink: { url } }), page("b", { link: "/c" }), page("c")];
  assert.deepEqual(
    buildTree([content(nodes)], org).nodes.map(({ view }) => view.type),
    ["external", "link", "frame"],
  );
});

test("a link gets the open page's parameters, but not in its host", () => {
  const parameters = new Map([["id", "a/b"]]);
  assert.equal(externalUrl("https://example.com:8443/:id/:other", parameters), "https://example.com:8443/a%2Fb/:other");
  assert.deepEqual(linkRoute("../logs/:id", ["apps", "one"], parameters)[0], ["apps", "logs", "a/b"]);
});
