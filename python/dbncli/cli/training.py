"""What `pretrain` and `finetune` share: their options, and the way from a job to a saved model."""

import contextlib
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import click

from dbncli.cli import options
from dbncli.cli.console import say
from dbncli.errors import InputError
from dbncli.settings import RunSettings

if TYPE_CHECKING:
    from dbncli.data.dataset import Dataset
    from dbncli.model import Model, Recipe
    from dbncli.training.job import Job
    from dbncli.training.split import Validation


def training_options(default_output: str) -> Callable[[options.F], options.F]:
    return options.combine(
        click.option(
            "-o",
            "--output",
            metavar="FILE",
            help=f"The model to write; - for standard output.  [default: {default_output}]",
        ),
        options.reading,
        click.option("--weights", metavar="COLUMN|FILE", help="How much each row counts."),
        click.option(
            "--validation",
            metavar="FILE|FRACTION",
            help="Rows to hold out; 0 for none.  [default: a tenth, at most 3,000 rows]",
        ),
        click.option(
            "--validation-labels", metavar="FILE", help="As --labels, for a --validation file."
        ),
        options.settings(RunSettings),
        options.threads,
        click.option("--log", metavar="FILE", help="Write each epoch's figures as JSON Lines."),
        click.option("--restart", is_flag=True, help="Train even if the output is up to date."),
        options.quiet,
    )


@dataclass(frozen=True)
class TrainingCommand:
    given: dict[str, Any]  # the command's options
    default_output: str

    @property
    def output(self) -> str:
        return self.default_output if self.given["output"] is None else str(self.given["output"])

    @property
    def run_settings(self) -> RunSettings:
        return RunSettings(**options.given(RunSettings, self.given))

    def check_files(self, data_path: str, model_path: str | None = None) -> None:
        from dbncli.files import check_output

        data_files = [
            data_path,
            self._validation_file(),
            self.given["labels"],
            self.given["validation_labels"],
        ]
        if self.given["validation_labels"] and not self._validation_file():
            raise InputError("--validation-labels needs a file in --validation.")
        if self.given["weights"] and os.path.exists(
            self.given["weights"].rpartition(":")[0] or self.given["weights"]
        ):
            data_files.append(self.given["weights"])
        options.check_one_standard_input(model_path, *data_files)
        if self.output == "-" and sys.stdout.isatty():
            raise InputError("A model is not text: pipe it somewhere, or give -o a file.")
        check_output(self.output, data_files)
        if log := self.given["log"]:
            if log == self.output:
                raise InputError("--log and -o must not be the same.")
            others = [None if self.output == "-" else self.output, model_path, *data_files]
            check_output(log, others)

    def read(self, data_path: str, model: "Model | None" = None) -> "tuple[Dataset, Validation]":
        from dbncli.cli.inputs import read_options
        from dbncli.data.read import read_dataset

        reading = read_options(self.given, model)
        data = read_dataset(data_path, reading)
        if (file := self._validation_file()) is not None:
            return data, read_dataset(
                file,
                replace(
                    reading,
                    weights=None,
                    labels=self.given["validation_labels"],
                    expected_names=tuple(data.names or ()),
                ),
            )
        return data, None if self.given["validation"] is None else float(self.given["validation"])

    def run(self, job: "Job") -> None:
        from dbncli.cli.progress import Progress
        from dbncli.files import open_log
        from dbncli.model_file import save_model

        if self.output != "-" and os.path.isfile(self.output):
            same = self._existing_recipe() == job.recipe
            if same and not self.given["restart"]:
                if not self.given["quiet"]:
                    say(f"{self.output} is up to date. Use --restart to train it again.")
                return
            if not same and self.given["output"] is None:
                raise InputError(
                    f"{self.output} already exists and is not this model. "
                    f"Give -o another name, or -o {self.output} to replace it."
                )
        with contextlib.ExitStack() as stack:
            log = stack.enter_context(open_log(self.given["log"])) if self.given["log"] else None
            progress = stack.enter_context(contextlib.closing(Progress(self.given["quiet"], log)))
            save_model(job.run(self.given["threads"], progress), self.output)
            if self.output != "-":
                progress.note(f"Wrote {self.output}.")

    def _validation_file(self) -> str | None:
        text: str | None = self.given["validation"]
        try:
            float("0" if text is None else text)
        except ValueError:
            return text
        return None

    def _existing_recipe(self) -> "Recipe | None":
        from dbncli.model_file import load_model

        try:
            return load_model(self.output).recipe
        except InputError:
            return None
