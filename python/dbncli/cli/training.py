"""What `pretrain` and `finetune` share: running a request as a batch job, up to a saved model."""

import contextlib
import os
from dataclasses import dataclass

from dbncli.cli import options
from dbncli.cli.console import say
from dbncli.cli.exits import exit_on_failure, exit_on_signals
from dbncli.cli.inputs import paths_among
from dbncli.cli.log import Log
from dbncli.cli.progress import Progress
from dbncli.cli.settings import BatchJob
from dbncli.errors import Diverged, InputError, Stopped
from dbncli.model.file import load_model, model_bytes
from dbncli.model.model import Recipe
from dbncli.settings.requests import FinetuneRequest, PretrainRequest, TrainingRequest
from dbncli.system.inputs import expand, split_selector
from dbncli.system.machine import thread_count
from dbncli.system.outputs import Output, check_output, is_stream
from dbncli.system.overwriting import CHECKPOINT_SUFFIX, Kind
from dbncli.training.jobs import make_job
from dbncli.training.run.checkpoint import Checkpoint
from dbncli.training.run.job import Job, json_fingerprint
from dbncli.training.run.ranks import MpiRanks, Ranks


def input_files(data_paths: list[str], request: TrainingRequest) -> list[str]:
    """Every file that the request reads data, labels or weights from."""
    files = paths_among(*data_paths, request.reading.labels, request.validation_labels)
    weights = paths_among(request.reading.weights)  # which may name a column instead
    weight_files = [each for each in weights if os.path.exists(split_selector(each)[0])]
    unlabelled = request.unlabelled if isinstance(request, FinetuneRequest) else None
    return [*files, *expand(paths_among(request.validation, unlabelled)), *weight_files]


@dataclass(frozen=True)
class TrainingCommand:
    request: PretrainRequest | FinetuneRequest
    batch: BatchJob
    data_paths: list[str]
    model_path: str | None
    given_output: str | None
    default_output: str

    @property
    def output(self) -> str:
        return self.default_output if self.given_output is None else self.given_output

    def run(self) -> None:
        ranks = MpiRanks() if self.batch.mpi else Ranks()
        with exit_on_failure(ranks), contextlib.ExitStack() as stack:
            self._check_files(ranks)
            output = stack.enter_context(Output(self.output, Kind.MODEL)) if ranks.leads else None
            model = None if self.model_path is None else load_model(self.model_path)
            # Each rank reads all the rows to encode them alike, but keeps only its share in memory.
            self.batch.limit_memory(None if ranks.count == 1 else 0)
            job = make_job(self.request, model, self.data_paths, ranks)
            self.batch.limit_memory()
            if len(set(ranks.gather(json_fingerprint(job.recipe).encode()))) > 1:
                raise InputError("The ranks do not all have the same data, model and options.")
            streamed = ranks.broadcast(bytes([is_stream(self.output)]))[0]
            path = None if streamed else self.output + CHECKPOINT_SUFFIX
            checkpoint = Checkpoint(job.recipe, ranks, path, self.batch.checkpoint_every, say)
            if ranks.broadcast(bytes([ranks.leads and self._up_to_date(job.recipe)]))[0]:
                checkpoint.discard_if_finished()
            else:
                self._train(job, checkpoint, ranks, output)

    def _train(self, job: Job, checkpoint: Checkpoint, ranks: Ranks, output: Output | None) -> None:
        if self.batch.restart:
            checkpoint.discard()
        resuming = checkpoint.load()
        with contextlib.ExitStack() as stack:
            log = None
            if self.batch.log and ranks.leads:
                log = Log(self.batch.log, checkpoint.position.epochs_done)
                stack.callback(log.close)
            progress = Progress(self.batch.quiet or not ranks.leads, log)
            stack.callback(progress.close)
            if resuming:
                progress.note(resuming)
            exit_on_signals(checkpoint)
            threads = thread_count(self.request.threads, ranks.neighbours)
            try:
                model = job.run(threads, progress, checkpoint)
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

    def _check_files(self, ranks: Ranks) -> None:
        data_files = input_files(self.data_paths, self.request)
        if options.check_one_standard_input(self.model_path, *data_files) and ranks.count > 1:
            raise InputError("Ranks cannot share standard input: give them a file.")
        if not ranks.leads:
            return
        # A stack must not replace its own start, or each requeue would train it still further.
        keeps_stack = (
            isinstance(self.request, FinetuneRequest) and self.request.finetuning.task != "generate"
        )
        continued = None if keeps_stack else self.model_path
        check_output(self.output, [*data_files, continued], text=False, kind=Kind.MODEL)
        written = [] if is_stream(self.output) else [self.output, self.output + CHECKPOINT_SUFFIX]
        for checkpoint in written[1:]:
            check_output(checkpoint, [self.model_path, *data_files], kind=Kind.CHECKPOINT)
        if log := self.batch.log:
            if log == self.output:
                raise InputError("--log and -o must not be the same.")
            check_output(log, [*written, self.model_path, *data_files], kind=Kind.LOG)

    def _up_to_date(self, recipe: Recipe) -> bool:
        """Whether the output already holds this model. Without -o, another model is refused."""
        if is_stream(self.output) or not os.path.exists(self.output):
            return False
        same = False
        with contextlib.suppress(InputError):
            model = load_model(self.output)  # which may have been fine-tuned in place since
            same = recipe in (model.recipe, model.record and model.record.recipe)
        if not same and self.given_output is None:
            raise InputError(
                f"{self.output} already exists and is not this model. "
                f"Give -o another name, or -o {self.output} to replace it."
            )
        if same and not self.batch.restart:
            self.batch.note(f"{self.output} is up to date. Use --restart to train it again.")
        return same and not self.batch.restart
