from tests.support.crew import bench
from tests.support.harnesses import model

__all__ = ["bench", "model"]
