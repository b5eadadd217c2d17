export type Frame = HTMLIFrameElement & { luigi?: { viewUrl?: string } };

/** Those that Luigi has made: the open page's, and its modals' and drawers'. */
export const frames = () => [...document.querySelectorAll<Frame>("[luigi-app-root] iframe")];

/** The only origin to which Luigi sends a frame's messages. */
export const originOf = (frame: Frame) => new URL(frame.luigi?.viewUrl ?? "about:blank", location.href).origin;

/** Luigi keeps a frame for a while after its page was left, and would go on obeying it. */
export function dropFrames() {
  for (const frame of frames()) frame.remove();
}
