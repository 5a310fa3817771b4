"""GGUF files, run by llama.cpp in this process. It is an optional extra, so this file does not import it."""

from importlib.util import find_spec

from playground.errors import PlaygroundError

ENGINE = "llama.cpp"
INSTALL = "pip install llama-cpp-python"


class BadFile(PlaygroundError):
    """Anyone may read the message. `detail` is in llama.cpp's words, which may hold paths."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


def is_installed() -> bool:
    return find_spec("llama_cpp") is not None
