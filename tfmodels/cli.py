"""Flags to `Classifier`, and nothing else."""

import argparse
import ast
import inspect
import itertools
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import tfmodels
from tfmodels.errors import InputError
from tfmodels.progress import log

_ROWS_AT_ONCE = 20_000
_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COL"}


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
    except OSError as error:  # such as a full disk behind standard output
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # nothing more goes there
        if isinstance(error, BrokenPipeError):  # as under `| head`
            return 141
        print(f"tfmodels: {error}", file=sys.stderr)
        return 2
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
    return 0


def _train(table: str, **flags: Any) -> None:
    classifier, rest = _classifier(flags, tfmodels.Classifier.fit)
    classifier.fit(table, **rest)


def _extend(model: str, table: str, **flags: Any) -> None:
    tfmodels.load(model).extend(table, **flags)


def _audit(table: str, out: str | None = None, **flags: Any) -> None:
    from tfmodels.data.writing import write_table

    _check_table_output(out, table)
    classifier, rest = _classifier(flags, tfmodels.Classifier.audit)
    write_table(classifier.audit(table, **rest), out)


def _predict(model: str, table: str, out: str | None = None, **flags: Any) -> None:
    from tfmodels.data.writing import with_columns, write_table

    _check_table_output(out, table)
    classifier, parts = _open(model, table, flags, _ROWS_AT_ONCE)
    write_table((with_columns(part, classifier.predict(part, **flags)) for part in parts), out)


def _evaluate(model: str, table: str, json: bool = False, **flags: Any) -> None:
    classifier, [source] = _open(model, table, flags)
    report = classifier.evaluate(source)
    _show(report.to_json() if json else report)


def _explain(model: str, table: str, out: str | None = None, **flags: Any) -> None:
    from tfmodels.data.writing import write_table

    _check_table_output(out, table, also=[".html"])
    classifier, [source] = _open(model, table, flags)
    explanation = classifier.explain(source)
    if out is None:
        write_table(explanation.words, None)
    else:
        explanation.save(out)


def _info(model: str, json: bool = False) -> None:
    from tfmodels.card import read_card

    card = read_card(model)
    _show(card.to_json() if json else card)


def _export(model: str, out: str) -> None:
    log.info("Wrote %s", tfmodels.load(model).export(out))


def _models() -> None:
    for name, entry in tfmodels.models.ZOO.items():
        print(f"{name:<12} {entry.description}")


def _corpus(name: str, out: str) -> None:
    from tfmodels.data.corpora import write_corpus

    write_corpus(name, out)


def _show(result: object) -> None:
    """In UTF-8 whatever the locale, as tables are."""
    sys.stdout.buffer.write(f"{result}\n".encode(errors="backslashreplace"))


def _classifier(flags: dict[str, Any], method: Any) -> tuple[tfmodels.Classifier, dict[str, Any]]:
    """A classifier with its own flags, and the flags that are for `method`."""
    if "options" in flags:
        flags["options"] = dict(flags["options"])
    of_method = inspect.signature(method).parameters
    own = {name: value for name, value in flags.items() if name not in of_method}
    return tfmodels.Classifier(**own), {name: flags[name] for name in flags.keys() - own}


def _open(
    model: str, table: str, flags: dict[str, Any], size: int | None = None
) -> tuple[tfmodels.Classifier, Iterator[Any]]:
    """The table comes first, so that a wrong column is reported before TensorFlow is loaded."""
    from tfmodels.card import read_card
    from tfmodels.data.reading import read_in_parts

    schema = read_card(model).schema
    reading = {name: flags[name] for name in flags.keys() & {"encoding", "image_root"}}
    parts = read_in_parts(table, schema.columns, size, **reading)
    first = next(parts)
    first.cells(schema.text[0])
    loading = {name: flags.pop(name) for name in flags.keys() & {"precision"}}
    return tfmodels.load(model, **loading), itertools.chain([first], parts)


def _check_table_output(out: str | None, table: str, also: Sequence[str] = ()) -> None:
    from tfmodels.data.writing import check_table_path

    if out is not None:
        check_table_path(out, also)
        _check_not_input(out, table)


def _check_not_input(out: str, table: str) -> None:
    out, table = os.path.expanduser(out), os.path.expanduser(table)
    if os.path.exists(out) and os.path.exists(table) and os.path.samefile(out, table):
        raise InputError(f"--out {out} is the input itself. Choose another name.")


def _option(assignment: str) -> tuple[str, Any]:
    name, equals, value = assignment.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{assignment!r} is not NAME=VALUE")
    try:
        return name.replace("-", "_"), ast.literal_eval(value.capitalize())
    except ValueError, SyntaxError:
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

    def uses_model(name: str, run: Any, description: str, table: bool = True) -> Any:
        sub = command(name, run, description)
        sub.add_argument("model", help="a .keras file")
        if table:
            reads_table(sub)
        return sub

    model_out: dict[str, Any] = {"required": True, "metavar": "FILE.keras", "help": "where to save"}
    table_out: dict[str, Any] = {
        "metavar": "FILE",
        "help": "a table (default: CSV on standard output)",
    }

    train = command("train", _train, "train a model on a table")
    reads_table(train)
    train.add_argument("--out", **model_out)
    _learning_flags(train)
    _train_flags(train)

    predict = uses_model("predict", _predict, "add predictions to a table")
    add = predict.add_argument
    add("--out", **table_out)
    add("--min-confidence", type=float, metavar="P", help="leave a less sure prediction empty")
    add("--top-k", type=int, metavar="K", help="add the runners-up, down to the Kth")

    evaluate = uses_model("evaluate", _evaluate, "score a model on a labelled table")
    evaluate.add_argument("--json", action="store_true", help="print the report as JSON")

    explain = uses_model("explain", _explain, "show the words and regions behind predictions")
    explain.add_argument("--out", **table_out | {"help": f"a .html page, or {table_out['help']}"})

    for sub in (predict, evaluate, explain):
        help_ = "of BERT and VGG16; auto is the fastest (default: float32)"
        sub.add_argument("--precision", metavar="NAME", help=help_)

    extend = uses_model("extend", _extend, "add new domains or label columns to a model")
    extend.add_argument("--out", **model_out)
    _label_flags(extend.add_argument_group("new columns").add_argument)

    audit = command("audit", _audit, "list the labels that are most likely wrong")
    reads_table(audit)
    audit.add_argument("--out", **table_out)
    _learning_flags(audit)

    info = uses_model("info", _info, "print a model's card", table=False)
    info.add_argument("--json", action="store_true", help="as JSON, with every label")

    export = uses_model("export", _export, "write a TensorFlow Serving model", table=False)
    export.add_argument("--out", required=True, metavar="DIR", help="it becomes DIR/1, or the next")

    command("models", _models, "list the models that --model takes")

    corpus = command("corpus", _corpus, "download a public corpus as train.csv and test.csv")
    corpus.add_argument("name", help="fdu-mtl or multi-physics")
    corpus.add_argument("--out", required=True, metavar="DIR", help="the folder to write to")
    return parser


def _label_flags(add: Any) -> None:
    add("--label", help="one label a row", **_SEVERAL)
    add("--hierarchy", help="labels from coarse to fine", **_SEVERAL)
    add("--multi-label", help="lists, or labels separated by |", **_SEVERAL)


def _learning_flags(command: argparse.ArgumentParser) -> None:
    """Those that `train` and `audit` share."""
    add = command.add_argument_group("columns").add_argument
    add("--text", required=True, help="joined with a space; later ones may be empty", **_SEVERAL)
    _label_flags(add)
    add("--domain", metavar="COL", help="each domain gets its own heads")
    add("--image", metavar="COL", help="picture paths, several separated by |")
    add("--group", metavar="COL", help="rows that share a value are held out together")

    add = command.add_argument_group("features").add_argument
    add("--encoder", metavar="NAME_OR_FOLDER", help="a pretrained BERT in place of the embedding")
    add("--image-encoder", metavar="NAME_OR_FOLDER", help="VGG16 (default: timm/vgg16.tv_in1k)")
    add("--max-tokens", type=int, metavar="N", help="a longer text keeps its start and its end")
    add("--cache-dir", metavar="DIR", help="keep frozen BERT and VGG16 features for later runs")
    add("--seed", type=int, metavar="N", help="(default: 0)")


def _train_flags(train: argparse.ArgumentParser) -> None:
    add = train.add_argument_group("model").add_argument
    add("--model", metavar="NAME", help="(default: mtl_rc, or coattention with --image)")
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
    add("--fine-tune", action="store_true", help="train the encoder too")
    add("--vectors", metavar="FILE", help="word vectors as GloVe, word2vec or fastText text")

    add = train.add_argument_group("training").add_argument
    add("--validation", metavar="TABLE", help="by default, rows are held out of the table")
    add("--epochs", type=int, metavar="N", help="exactly N (default: validation decides)")
    add("--learning-rate", type=float, metavar="RATE", help="with --fine-tune, the encoder's")
    add("--batch-size", type=int, metavar="N")
    add("--precision", metavar="NAME", help="auto, float32, mixed_float16 or mixed_bfloat16")
    add("--log-dir", metavar="DIR", help="for TensorBoard")
