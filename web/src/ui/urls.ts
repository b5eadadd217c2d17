// A provider writes these URLs, so each function gives undefined for what must not be followed.

export function webUrl(text: string | undefined, base?: string): string | undefined {
  try {
    const url = new URL(text ?? "", base);
    return /^https?:$/.test(url.protocol) && !url.username && !url.password ? url.href : undefined;
  } catch {
    return undefined;
  }
}

/** An image is only ever the source of an img element, where no script in it runs. */
export const imageUrl = (text: string | undefined) => (/^data:image\/[\w.+-]+[;,]/i.test(text ?? "") ? text : webUrl(text));

export function mailUrl(address: string | undefined): string | undefined {
  const [, user, host] = /^([^\s@]+)@([^\s@]+)$/.exec(address ?? "") ?? [];
  return user && host && address?.isWellFormed() ? `mailto:${encodeURIComponent(user)}@${encodeURIComponent(host)}` : undefined;
}
