"""`playground train`: a small denoiser, the loop that trains it, and the folder that it is kept in."""
