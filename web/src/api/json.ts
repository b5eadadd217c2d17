// JSON in which a whole number that a double cannot hold is a bigint, so that it is never rounded.

/** No stranger's text can have this. */
const MARK = `bigint-${crypto.getRandomValues(new Uint32Array(3)).join("-")}:`;
const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[-+.\deE]*/g;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");

export function parseJson(text: string): unknown {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  const isLarge = (token: string) => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
  return JSON.parse(
    text.replace(TOKENS, (token) => (isLarge(token) ? `"${MARK}${token}"` : token)),
    (_, value: unknown) => (typeof value === "string" && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value),
  );
}

export const toJson = (value: unknown) =>
  JSON.stringify(value, (_, inner: unknown) => (typeof inner === "bigint" ? `${MARK}${inner}` : inner)).replace(MARKED, "$1");
