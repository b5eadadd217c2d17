// Where a link leads depends on the open page, whose parameters it may have.

const fill = (text: string, parameters: Map<string, string>) =>
  text.replace(/:([A-Za-z_][\w-]*)/g, (whole, name: string) => {
    const value = parameters.get(name);
    return value === undefined ? whole : encodeURIComponent(value);
  });

export const externalUrl = (url: string, parameters: Map<string, string>) => {
  const { origin } = new URL(url);
  return origin + fill(url.slice(origin.length), parameters);
};

/** Returns a link's segments and query. A relative one starts at the route of its node's parent. */
export function linkRoute(to: string, parent: string[], parameters: Map<string, string>): [string[], URLSearchParams] {
  const [path = "", query] = fill(to, parameters).split("?");
  const segments = path.startsWith("/") ? [] : [...parent];
  for (const segment of path.split("/")) {
    if (segment === "..") segments.pop();
    else if (segment && segment !== ".") segments.push(decodeSegment(segment));
  }
  return [segments, new URLSearchParams(query)];
}

export function decodeSegment(segment: string) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}
