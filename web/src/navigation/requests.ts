// The requests of a Luigi Client that the shell answers in Luigi's place.
import { asFields, asText, type Fields } from "../api/objects";
import { ask, notify } from "../ui/messages";
import { frames, originOf } from "./iframes";

/** What all pages together may keep in the portal's storage, in characters. The portal needs the rest. */
const MAX_STORAGE = 1 << 20;
/** After a no, the user has this many milliseconds in which no page can ask again. */
const RESPITE = 2000;

let quietUntil = 0;

/** It must listen before Luigi does. */
export function answerRequest(event: MessageEvent<unknown>) {
  const message = asFields(event.data);
  const data = asFields(message.data);
  const answer = answerFor(asText(message.msg), data);
  if (!answer) return;
  event.stopImmediatePropagation();
  const frame = frames().find((frame) => frame.contentWindow === event.source && originOf(frame) === event.origin);
  if (frame) void answer(data, new URL(event.origin).host).then((reply) => frame.contentWindow?.postMessage(reply, event.origin));
}

function answerFor(request: string, data: Fields): ((data: Fields, host: string) => Promise<object>) | undefined {
  if (request === "luigi.ux.alert.show") return showAlert;
  if (request === "luigi.ux.confirmationModal.show") return showQuestion;
  return request === "storage" && overfills(data) ? refuseStorage : undefined;
}

const textOf = (data: Fields, key: string) => asText(asFields(data.settings)[key]).slice(0, 1000);

// Alerts and questions are text, under the name of the page's host, where Luigi would show markup.
async function showAlert(data: Fields, host: string): Promise<object> {
  await notify(`${host}: ${textOf(data, "text")}`);
  return { msg: "luigi.ux.alert.hide", id: asFields(data.settings).id };
}

async function showQuestion(data: Fields, host: string): Promise<object> {
  let confirmed = false;
  if (Date.now() >= quietUntil) {
    quietUntil = Infinity;
    confirmed = await ask({
      title: `${host} asks`,
      text: [textOf(data, "header"), textOf(data, "body")].filter(Boolean).join("\n"),
      yes: textOf(data, "buttonConfirm") || "Yes",
      no: textOf(data, "buttonDismiss") || "No",
    });
    quietUntil = Date.now() + (confirmed ? 0 : RESPITE);
  }
  return { msg: "luigi.ux.confirmationModal.hide", data: { confirmed } };
}

function overfills({ operation, params }: Fields): boolean {
  if (["getItem", "removeItem", "clear", "has", "getAllKeys"].includes(asText(operation))) return false;
  try {
    return operation !== "setItem" || JSON.stringify(localStorage).length + JSON.stringify(params).length > MAX_STORAGE;
  } catch {
    return true;
  }
}

function refuseStorage({ id }: Fields): Promise<object> {
  return Promise.resolve({ msg: "storage", data: { id, status: "ERROR", result: "the portal's storage is full" } });
}
