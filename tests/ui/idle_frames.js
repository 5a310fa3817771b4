// Gradio's loading spinner asks for a frame 60 times a second for as long as the page is open, though it is long gone.
// That takes a sixth of a core. So a loop that has had 100 frames in a row gets only two a second from then on.
{
  const request = requestAnimationFrame;
  let framesInARow = 0;
  window.requestAnimationFrame = (callback) => {
    const frames = framesInARow + 1;
    const counted = (time) => {
      framesInARow = frames;
      try {
        callback(time);
      } finally {
        framesInARow = 0;
      }
    };
    return frames <= 100 ? request(counted) : void setTimeout(request, 500, counted);
  };
}
