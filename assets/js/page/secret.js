// @ts-check
// The secret by which the server knows this browser, so that its caches answer nobody else from this visitor's work.

import { randomName } from "./state/state.js";
import { PREFIX } from "./state/store.js";

const KEY = `${PREFIX}secret`;
let unstored = randomName();

/** All tabs share it. Where storage is blocked or full, it lasts as long as the page. */
export function secret() {
  try {
    if (!localStorage.getItem(KEY)) localStorage.setItem(KEY, randomName());
    return localStorage.getItem(KEY) ?? unstored;
  } catch {
    return unstored;
  }
}

/** For "Clear everything", which removes the stored one with all else. */
export function renewSecret() {
  unstored = randomName();
}
