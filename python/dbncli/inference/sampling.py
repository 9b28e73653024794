"""Drawing the samples that a request asks for, as tables or into a file."""

from collections.abc import Iterator

import numpy as np

from dbncli.errors import InputError
from dbncli.generative.sampling import class_number, sample_units
from dbncli.generative.streams import Stream
from dbncli.model.model import Model
from dbncli.results.files import write_results
from dbncli.results.pictures import picture_shape
from dbncli.results.result import Result
from dbncli.results.samples import sample_table, write_fasta, write_png
from dbncli.settings.requests import SampleRequest
from dbncli.system.machine import thread_count


def sample_tables(model: Model, request: SampleRequest) -> Iterator[Result]:
    """Draw the samples block by block, in the data's own columns and units."""
    model.require_energy("sample")
    label = None if request.label is None else class_number(model, request.label)
    seed, threads = request.run.seed, thread_count(request.threads)
    blocks = sample_units(model, request.n, request.gibbs_steps, request.mean, seed, threads, label)
    generator = np.random.default_rng([seed, Stream.WITHIN_BINS])
    return (sample_table(model, units, request.mean, generator) for units in blocks)


def write_samples(model: Model, request: SampleRequest, path: str) -> None:
    """Write pictures, sequences or a table, as the path's extension says."""
    tables, encoding = sample_tables(model, request), model.encoding
    if path.lower().endswith(".png"):
        write_png(tables, encoding, picture_shape(encoding, request.n), path)
    elif path.lower().endswith((".fasta", ".fa")) or (path == "-" and encoding.sequences):
        if not encoding.sequences:
            raise InputError("Only a model of aligned sequences can write FASTA.")
        write_fasta(tables, path)
    else:
        write_results(tables, path, thread_count(request.threads))
