KINDS = {
    "infill": "Fill gaps in a text by unmasking them.",
    "continue": "Continue a text by denoising blocks of masks.",
}
TABS = ["denoise"]
