// Move the Sampler's temperature. Resolves to the milliseconds until bars with new numbers have been painted.
async (temperature) => {
  const frame = () => new Promise(requestAnimationFrame);
  const numbers = () => document.querySelector("#sampler-tab .bars")?.textContent;
  const slider = document.querySelector("#sampler-temperature input[type=range]");
  await new Promise((resolve) => setTimeout(resolve, 100));
  const before = numbers();
  const start = performance.now();
  slider.value = temperature;
  slider.dispatchEvent(new Event("input", { bubbles: true }));
  do {
    if (performance.now() - start > 30000) throw new Error("The bars were not redrawn.");
    await frame();
  } while (!numbers() || numbers() === before);
  await new Promise((resolve) => setTimeout(resolve)); // a frame's callbacks run just before it is painted
  return performance.now() - start;
}
