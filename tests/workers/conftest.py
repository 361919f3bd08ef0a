from tests.support.harnesses import model
from tests.support.workers import bench

__all__ = ["bench", "model"]
