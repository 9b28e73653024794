"""What `pretrain` and `finetune` share: the way from their options to a saved model."""

import contextlib
import os
from dataclasses import dataclass
from typing import Any

import click

from dbncli.cli import options
from dbncli.cli.console import say
from dbncli.cli.exits import exit_on_failure, exit_on_signals
from dbncli.cli.inputs import limit_memory
from dbncli.cli.log import Log
from dbncli.cli.progress import Progress
from dbncli.errors import Diverged, InputError, Stopped
from dbncli.model.file import load_model, model_bytes
from dbncli.model.model import Recipe
from dbncli.system.inputs import split_selector
from dbncli.system.machine import MOST_THREADS, default_threads
from dbncli.system.outputs import Output, check_output, is_stream
from dbncli.system.overwriting import CHECKPOINT_SUFFIX, Kind
from dbncli.training.from_options import MakeJob
from dbncli.training.reading import parse_validation
from dbncli.training.run.checkpoint import Checkpoint
from dbncli.training.run.job import Job, json_fingerprint
from dbncli.training.run.ranks import MpiRanks, Ranks
from dbncli.training.splits.holdout import Holdout


def input_files(data_paths: list[str], given: dict[str, Any]) -> list[str | None]:
    files = [*data_paths, given["labels"], given.get("validation_labels")]
    if not isinstance(validation := parse_validation(given), Holdout):
        files += validation
    if given["weights"] and os.path.exists(split_selector(given["weights"])[0]):
        files.append(given["weights"])
    return files


@dataclass(frozen=True)
class TrainingCommand:
    given: dict[str, Any]  # the command's options
    default_output: str
    data_paths: list[str]
    model_path: str | None
    changes_stack: bool = False

    @property
    def output(self) -> str:
        return self.default_output if self.given["output"] is None else str(self.given["output"])

    def run(self, make_job: MakeJob) -> None:
        ranks = MpiRanks() if self.given["mpi"] else Ranks()
        with exit_on_failure(ranks), contextlib.ExitStack() as stack:
            self._check_files(ranks)
            output = stack.enter_context(Output(self.output, Kind.MODEL)) if ranks.leads else None
            model = None if self.model_path is None else load_model(self.model_path)
            # Each rank reads all the rows to encode them alike, but keeps only its share in memory.
            limit_memory(self.given["memory"] if ranks.count == 1 else 0)
            job = make_job(model, self.data_paths, ranks)
            limit_memory(self.given["memory"])
            if len(set(ranks.gather(json_fingerprint(job.recipe).encode()))) > 1:
                raise InputError("The ranks do not all have the same data, model and options.")
            streamed = ranks.broadcast(bytes([is_stream(self.output)]))[0]
            path = None if streamed else self.output + CHECKPOINT_SUFFIX
            checkpoint = Checkpoint(job.recipe, ranks, path, self.given["checkpoint_every"], say)
            if ranks.broadcast(bytes([ranks.leads and self._up_to_date(job.recipe)]))[0]:
                checkpoint.discard_if_finished()
            else:
                self._train(job, checkpoint, ranks, output)

    def _train(self, job: Job, checkpoint: Checkpoint, ranks: Ranks, output: Output | None) -> None:
        if self.given["restart"]:
            checkpoint.discard()
        resuming = checkpoint.load()
        with contextlib.ExitStack() as stack:
            log = None
            if self.given["log"] and ranks.leads:
                log = Log(self.given["log"], checkpoint.position.epochs_done)
                stack.callback(log.close)
            progress = Progress(self.given["quiet"] or not ranks.leads, log)
            stack.callback(progress.close)
            if resuming:
                progress.note(resuming)
            exit_on_signals(checkpoint)
            try:
                model = job.run(self._threads(ranks), progress, checkpoint)
            except Diverged:
                checkpoint.discard()
                raise
            except Stopped:
                progress.close()
                progress.note(f"Stopped, and saved {checkpoint.path}. The same command resumes.")
                raise
            if output:
                with output.writing() as file:
                    file.write(model_bytes(model))
            checkpoint.discard()
            if self.output != "-":
                progress.note(f"Wrote {self.output}.")
            checkpoint.finish()

    def _threads(self, ranks: Ranks) -> int:
        source = click.get_current_context().get_parameter_source("threads")
        chosen = source != click.core.ParameterSource.DEFAULT
        return min(
            self.given["threads"], MOST_THREADS if chosen else default_threads(ranks.neighbours)
        )

    def _check_files(self, ranks: Ranks) -> None:
        given = self.given
        data_files = input_files(self.data_paths, given)
        if options.check_one_standard_input(self.model_path, *data_files) and ranks.count > 1:
            raise InputError("Ranks cannot share standard input: give them a file.")
        if not ranks.leads:
            return
        # Each requeue would train a model that replaces its own start still further.
        continued = self.model_path if self.changes_stack else None
        check_output(self.output, [*data_files, continued], text=False, kind=Kind.MODEL)
        written = [] if is_stream(self.output) else [self.output, self.output + CHECKPOINT_SUFFIX]
        for checkpoint in written[1:]:
            check_output(checkpoint, [self.model_path, *data_files], kind=Kind.CHECKPOINT)
        if log := given["log"]:
            if log == self.output:
                raise InputError("--log and -o must not be the same.")
            check_output(log, [*written, self.model_path, *data_files], kind=Kind.LOG)

    def _up_to_date(self, recipe: Recipe) -> bool:
        if is_stream(self.output) or not os.path.exists(self.output):
            return False
        same = False
        with contextlib.suppress(InputError):
            model = load_model(self.output)  # which may have been fine-tuned in place since
            same = recipe in (model.recipe, model.record and model.record.recipe)
        if not same and self.given["output"] is None:
            raise InputError(
                f"{self.output} already exists and is not this model. "
                f"Give -o another name, or -o {self.output} to replace it."
            )
        if same and not self.given["restart"] and not self.given["quiet"]:
            say(f"{self.output} is up to date. Use --restart to train it again.")
        return same and not self.given["restart"]
