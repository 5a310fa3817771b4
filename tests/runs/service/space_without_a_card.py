"""The `playground` command with the real `spaces` package, less the part of it that moves tensors to a card."""

import sys
import types

from playground.cli import main

CARD_CALLS = ["is_in_bad_fork", "patch", "pack", "unpatch", "init", "size", "move", "enter_mode"]

if __name__ == "__main__":
    no_card = sys.modules["spaces.zero.torch"] = types.ModuleType("spaces.zero.torch")
    vars(no_card).update(dict.fromkeys(CARD_CALLS, lambda *_, **__: 0))
    import spaces.zero.config

    spaces.zero.config.get_config()["duration_factor"] = 1.5  # as on the cards that ZeroGPU has now
    sys.exit(main(sys.argv[1:]))
