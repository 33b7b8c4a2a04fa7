"""Flags to `Classifier`, and nothing else."""

import argparse
import ast
import inspect
import logging
import os
import sys
from collections.abc import Sequence
from typing import Any

import tfmodels
from tfmodels.errors import InputError
from tfmodels.progress import log


def console() -> None:
    """The `tfmodels` command: `main`, in a process whose libraries keep quiet."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if "TF_CPP_MIN_LOG_LEVEL" not in os.environ:
        # TensorFlow's C++ writes its start-up notes at any log level, so Python alone keeps the
        # real standard error.
        sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    sys.exit(main())


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 2 after a mistake of the user's."""
    arguments = vars(_parser().parse_args(argv))
    command = arguments.pop("command")
    handler, level = logging.StreamHandler(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        command(**arguments)
        sys.stdout.flush()
    except InputError as error:
        print(f"tfmodels: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
    return 0


def _train(table: str, **flags: Any) -> None:
    if "options" in flags:
        flags["options"] = dict(flags["options"])
    of_fit = inspect.signature(tfmodels.Classifier.fit).parameters
    classifier = tfmodels.Classifier(**{name: flags[name] for name in flags if name not in of_fit})
    classifier.fit(table, **{name: flags[name] for name in flags if name in of_fit})
    log.info("Saved %s", flags["out"])


def _predict(model: str, table: str, out: str | None = None, **reading: Any) -> None:
    from tfmodels.data.writing import check_table_path, with_columns, write_csv, write_table

    if out is not None:
        check_table_path(out)
        if os.path.exists(out) and os.path.exists(table) and os.path.samefile(out, table):
            raise InputError(f"--out {out} is the input itself. Choose another name.")
    classifier = tfmodels.load(model)
    source = classifier.read(table, **reading)
    result = with_columns(source, classifier.predict(source))
    if out is None:
        write_csv(result, sys.stdout.buffer)
    else:
        write_table(result, out)


def _evaluate(model: str, table: str, json: bool = False, **reading: Any) -> None:
    report = tfmodels.load(model).evaluate(table, **reading)
    print(report.to_json() if json else report)


def _corpus(name: str, out: str) -> None:
    from tfmodels.data.corpora import write_corpus

    write_corpus(name, out)


def _option(assignment: str) -> tuple[str, Any]:
    name, equals, value = assignment.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{assignment!r} is not NAME=VALUE")
    try:
        return name.replace("-", "_"), ast.literal_eval(value.capitalize())
    except (ValueError, SyntaxError):
        return name.replace("-", "_"), value


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tfmodels", description=tfmodels.__doc__)
    parser.add_argument("--version", action="version", version=tfmodels.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Any, description: str) -> argparse.ArgumentParser:
        # A flag that is not given is not passed on, so the defaults are those of Python.
        sub = commands.add_parser(
            name, help=description, description=description, argument_default=argparse.SUPPRESS
        )
        sub.set_defaults(command=run)
        return sub

    def reads_table(sub: argparse.ArgumentParser) -> None:
        sub.add_argument("table", help="a CSV, TSV, JSON Lines, Parquet or xlsx file")
        sub.add_argument("--encoding", metavar="NAME", help="of a text file (default: utf-8)")
        sub.add_argument(
            "--image-root", metavar="DIR", help="where picture paths start (default: the table's)"
        )

    train = command("train", _train, "train a model on a table")
    reads_table(train)
    train.add_argument("--out", required=True, metavar="FILE.keras", help="where to save it")
    _train_flags(train)

    predict = command("predict", _predict, "add predictions to a table")
    predict.add_argument("model", help="a .keras file")
    reads_table(predict)
    predict.add_argument("--out", metavar="FILE", help="a table (default: CSV on standard output)")

    evaluate = command("evaluate", _evaluate, "score a model on a labelled table")
    evaluate.add_argument("model", help="a .keras file")
    reads_table(evaluate)
    evaluate.add_argument("--json", action="store_true", help="print the report as JSON")

    corpus = command("corpus", _corpus, "download a public corpus as train.csv and test.csv")
    corpus.add_argument("name", help="fdu-mtl or multi-physics")
    corpus.add_argument("--out", required=True, metavar="DIR", help="the folder to write to")
    return parser


def _train_flags(train: argparse.ArgumentParser) -> None:
    add = train.add_argument_group("columns").add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COL"}
    add("--text", required=True, help="joined with a space; later ones may be empty", **several)
    add("--label", help="one label a row", **several)
    add("--hierarchy", help="labels from coarse to fine", **several)
    add("--multi-label", help="lists, or labels separated by |", **several)
    add("--domain", metavar="COL", help="each domain gets its own heads")
    add("--image", metavar="COL", help="picture paths, several separated by |")

    add = train.add_argument_group("model").add_argument
    add("--model", metavar="NAME", help="mtl_rc, or coattention (the default with --image)")
    add("--preset", metavar="NAME", help="default, or paper")
    add(
        "--set",
        dest="options",
        nargs="+",
        action="extend",
        type=_option,
        metavar="NAME=VALUE",
        help="the builder's keywords, such as windows=2,3",
    )
    add("--encoder", metavar="NAME_OR_FOLDER", help="a pretrained BERT in place of the embedding")
    add("--fine-tune", action="store_true", help="train the encoder too")
    add("--image-encoder", metavar="NAME_OR_FOLDER", help="VGG16 (default: timm/vgg16.tv_in1k)")
    add("--vectors", metavar="FILE", help="word vectors as GloVe, word2vec or fastText text")
    add("--max-tokens", type=int, metavar="N", help="a longer text keeps its start and its end")

    add = train.add_argument_group("training").add_argument
    add("--validation", metavar="TABLE", help="by default, rows are held out of the table")
    add("--group", metavar="COL", help="rows that share a value are held out together")
    add("--epochs", type=int, metavar="N", help="exactly N (default: validation decides)")
    add("--learning-rate", type=float, metavar="RATE", help="with --fine-tune, the encoder's")
    add("--batch-size", type=int, metavar="N")
    add("--precision", metavar="NAME", help="auto, float32, mixed_float16 or mixed_bfloat16")
    add("--seed", type=int, metavar="N", help="(default: 0)")
    add("--log-dir", metavar="DIR", help="for TensorBoard")
    add("--cache-dir", metavar="DIR", help="keep frozen BERT and VGG16 features for later runs")
