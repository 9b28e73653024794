import click

from dbncli.cli import options
from dbncli.errors import InputError
from dbncli.settings import MOST_SAMPLES, MOST_SWEEPS, SWEEPS, SWEEPS_AFTER_CD

_FASTA = (".fasta", ".fa")


@click.command("sample")
@options.model
@click.option(
    "-n",
    "count",
    type=click.IntRange(1, MOST_SAMPLES),
    default=100,
    show_default=True,
    metavar="N",
    help="Rows to draw.",
)
@click.option(
    "-o",
    "--output",
    default="-",
    metavar="FILE",
    help="A .csv, .npy, .npz, .parquet, .fasta or .png file.  [default: standard output]",
)
@click.option(
    "--gibbs-steps",
    type=click.IntRange(2, MOST_SWEEPS),
    metavar="N",
    help="Sweeps of each row's own chain.  "
    f"[default: {SWEEPS}; {SWEEPS_AFTER_CD} if CD trained the top]",
)
@click.option("--mean", is_flag=True, help="Give the last step's means, without their noise.")
@click.option("--label", metavar="CLASS", help="Draw only this class; needs --joint-labels.")
@options.seed
@options.threads
@options.quiet
def command(
    model_path: str,
    count: int,
    output: str,
    gibbs_steps: int | None,
    mean: bool,
    label: str | None,
    seed: int,
    threads: int,
    quiet: bool,
) -> None:
    """Draw new rows from a model, in the data's own columns and units.

    \b
    Example:
      dbn sample model.npz -n 100 --mean -o digits.png
    """
    from dbncli.generative.sampling import class_number, sample_units
    from dbncli.model.file import load_model
    from dbncli.results.files import write_results
    from dbncli.results.pictures import picture_shape
    from dbncli.results.samples import sample_table, write_fasta, write_png
    from dbncli.system.outputs import check_output

    check_output(output, [model_path])
    model = load_model(model_path)
    encoding = model.encoding
    model.require_energy("sample")
    number = None if label is None else class_number(model, label)
    samples = sample_units(model, count, gibbs_steps, mean, seed, threads, number)
    tables = (sample_table(model, units, mean) for units in samples)
    if output.lower().endswith(".png"):
        write_png(tables, encoding, picture_shape(encoding, count), output)
    elif output.lower().endswith(_FASTA) or (output == "-" and encoding.sequences):
        if not encoding.sequences:
            raise InputError("Only a model of aligned sequences can write FASTA.")
        write_fasta(tables, output)
    else:
        write_results(tables, output, threads)
