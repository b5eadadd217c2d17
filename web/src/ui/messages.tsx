import { signal } from "@preact/signals";
import { Dialog } from "./Dialog";
import { IconButton } from "./Icon";

const MAX_NOTICES = 3;

interface Notice {
  text: string;
  dismiss: () => void;
}

interface Question {
  title: string;
  text: string;
  yes: string;
  no: string;
}

const notices = signal<Notice[]>([]);
const question = signal<Question & { answer: (yes: boolean) => void }>();

/** Shows a line for a while, and resolves when it goes. */
export function notify(text: string, milliseconds = 8000): Promise<void> {
  return new Promise((resolve) => {
    const notice = {
      text,
      dismiss: () => {
        notices.value = notices.value.filter((other) => other !== notice);
        resolve();
      },
    };
    if (notices.value.length >= MAX_NOTICES) notices.value[0]?.dismiss();
    notices.value = [...notices.value, notice];
    setTimeout(notice.dismiss, milliseconds);
  });
}

/** Asks in a dialog. While one question is open, another gets no for an answer. */
export function ask(asked: Question): Promise<boolean> {
  if (question.value) return Promise.resolve(false);
  return new Promise((answer) => (question.value = { ...asked, answer }));
}

/** Where notices and questions appear. */
export function Messages() {
  const asked = question.value;
  const close = () => {
    asked?.answer(false);
    question.value = undefined;
  };
  return (
    <>
      <div class="notices" role="status">
        {notices.value.map((notice) => (
          <div key={notice} class="notice">
            <p>{notice.text}</p>
            <IconButton icon="decline" label="Dismiss" onClick={notice.dismiss} />
          </div>
        ))}
      </div>
      {asked && (
        <Dialog
          title={asked.title}
          cancel={asked.no}
          onClose={close}
          action={{ label: asked.yes, run: () => Promise.resolve(true).then(asked.answer) }}
        >
          <p>{asked.text}</p>
        </Dialog>
      )}
    </>
  );
}
