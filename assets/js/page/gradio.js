// @ts-check
// All that the scripts know of Gradio's insides. playground/ui/gradio_private.py is the server's counterpart.

const HUB = "https://huggingface.co";

/** @type {{supports_zerogpu_headers?: boolean, parentIFrame?: {size: (height: number) => void}}} */
const gradio = /** @type {any} */ (globalThis);

/** What a handler in the browser gives Gradio to change some of a component's settings, or none. */
export const update = (settings = {}) => ({ __type__: "update", ...settings });

export const container = () => /** @type {Element} */ (document.querySelector(".gradio-container"));

export const tabOnShow = () =>
  document.querySelector('#tabs [role="tab"][aria-selected="true"]')?.getAttribute("data-tab-id") ?? "start";

/** @type {(height: number) => void} Ask the page around ours, if there is one, to make our frame this tall. */
export const resizeFrame = (height) => gradio.parentIFrame?.size(height);

/**
 * What Gradio's own client sends with a run. On the Hub, the page around ours vouches for the visitor's GPU quota.
 * @returns {Promise<Record<string, string>>}
 */
export async function quotaHeaders() {
  const fromPage = { "x-gradio-user": "app" };
  if (!gradio.supports_zerogpu_headers) return fromPage;
  const { port1, port2 } = new MessageChannel();
  parent.postMessage("zerogpu-headers", HUB, [port2]);
  return new Promise((resolve) => (port1.onmessage = ({ data }) => (port1.close(), resolve({ ...fromPage, ...data }))));
}
