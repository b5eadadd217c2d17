import { useState } from "preact/hooks";

const SHORT = 160;

/** Real schemas have descriptions of many paragraphs, which would bury the form. */
export function Hint({ text, about }: { text: string; about: string }) {
  const [whole, setWhole] = useState(false);
  if (text.length <= SHORT * 1.5) return <>{text}</>;
  return (
    <>
      {whole ? text : `${text.slice(0, SHORT).replace(/\s\S*$/, "")}…`}{" "}
      <button
        type="button"
        class="link"
        aria-label={`${whole ? "Less" : "More"} about ${about}`}
        onClick={() => setWhole(!whole)}
      >
        {whole ? "Less" : "More"}
      </button>
    </>
  );
}
