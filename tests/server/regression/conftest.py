from tests.server.cli.conftest import mirls

__all__ = ["mirls"]
