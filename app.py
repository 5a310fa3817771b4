"""What a Hugging Face Space runs. On your own machine, `playground serve` does the same."""

from playground.ui import serve

if __name__ == "__main__":
    serve()
