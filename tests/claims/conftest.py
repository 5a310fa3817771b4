from tests.runs.service.conftest import small

__all__ = ["small"]
