import type { ComponentChildren } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { Logo } from "./Icon";

/** A page outside any workspace. */
export function Sheet({ title, children }: { title: string; children: ComponentChildren }) {
  useLayoutEffect(() => {
    document.title = title;
  }, [title]);
  return (
    <main class="sheet">
      <div class="panel stack">
        <p class="brand">
          <Logo /> Souk
        </p>
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}
