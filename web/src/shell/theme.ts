import { computed, effect, signal } from "@preact/signals";

const STORED = "souk.theme";
const darkSystem = matchMedia("(prefers-color-scheme: dark)");
const system = signal(darkSystem.matches ? "dark" : "light");
const chosen = signal(localStorage.getItem(STORED));

export const theme = computed(() => ((chosen.value ?? system.value) === "dark" ? "dark" : "light"));

/** A switch back to the system's theme follows the system again. */
export function switchTheme() {
  const next = theme.value === "dark" ? "light" : "dark";
  chosen.value = next === system.value ? null : next;
  if (chosen.value) localStorage.setItem(STORED, next);
  else localStorage.removeItem(STORED);
}

export function followTheme() {
  darkSystem.addEventListener("change", ({ matches }) => (system.value = matches ? "dark" : "light"));
  effect(() => {
    document.documentElement.dataset.theme = theme.value;
  });
}
