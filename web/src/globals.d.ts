/** JSON of each icon's code point, by name. The build fills it in. */
declare const ICON_CODES: string;

declare module "*.css";

/** It sets window.Luigi. */
declare module "@luigi-project/core";
