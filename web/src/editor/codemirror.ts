import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const COLOURS = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--accent)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: [tags.comment, tags.meta], color: "var(--muted)" },
]);

const LOOK = EditorView.theme({
  ".cm-scroller": { fontFamily: "var(--mono)", fontSize: "0.8125rem" },
  ".cm-content": { minHeight: "20rem", caretColor: "var(--text)" },
  ".cm-gutters": { background: "var(--sunken)", color: "var(--muted)", border: "0" },
  ".cm-tooltip": { background: "var(--surface)" },
});

/** Makes an editor in an element. Tab leaves it, as it does any other control. */
export function mount(parent: HTMLElement, text: string, onInput: (text: string) => void) {
  const view = new EditorView({
    parent,
    doc: text,
    extensions: [
      yaml(),
      history(),
      lineNumbers(),
      keymap.of([...defaultKeymap, ...historyKeymap]),
      syntaxHighlighting(COLOURS),
      LOOK,
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "YAML editor" }),
      EditorView.updateListener.of(({ docChanged, state }) => docChanged && onInput(state.doc.toString())),
    ],
  });
  return {
    destroy: () => view.destroy(),
    mark(faults: { line: number; message: string }[]) {
      const { doc } = view.state;
      const marks = faults.map(({ line, message }) => {
        const { from, to } = doc.line(Math.min(line, doc.lines));
        return { from, to, message, severity: "error" as const };
      });
      view.dispatch(setDiagnostics(view.state, marks));
    },
  };
}
