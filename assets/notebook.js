// Runs in a notebook's own page. The replay gets a frame of its own, which can reach nothing of the notebook's.

/** @type {(id: string, packed: string) => Promise<void>} `packed` is a replay's HTML, in gzip and then base64. */
const showReplay = async (id, packed) => {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const page = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
  // The same output may be on show twice.
  for (const box of document.querySelectorAll(`[id="${id}"]:not(:has(iframe))`)) {
    const frame = Object.assign(document.createElement("iframe"), { title: "The run, step by step", srcdoc: page });
    frame.setAttribute("sandbox", "allow-scripts allow-forms allow-downloads");
    frame.style.cssText = "display:block;width:100%;height:1px;border:0";
    addEventListener("message", ({ source, data }) => {
      if (source !== frame.contentWindow || !(data > 0)) return;
      frame.style.height = `${Number(data)}px`;
      box.firstElementChild?.setAttribute("style", "display:none");
    });
    box.append(frame);
  }
};
