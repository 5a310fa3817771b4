import os

os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")

pytest_plugins = ["tests.tiny_models", "tests.engines.mock_hub"]
