"""What a job validates on: a share of its own rows, or separate data."""

from dbncli.data.dataset import Dataset
from dbncli.settings.reading import Holdout

Validation = Holdout | Dataset
