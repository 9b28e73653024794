"""Bringing the description of a model of format 1, as release 0.1 wrote it, to format 2.

Format 1 had no schema. What it read is spelled out here, so that the model's results stay the same.
"""

from typing import Any

import msgspec

from dbncli.data.content import MOST_COLUMNS

Json = dict[str, Any]

# Release 0.1 took these for a missing cell in every column of text, in any letter case.
_MISSING = ["na", "n/a", "nan", "null", "?", "#n/a", "<na>", "\\n"]
_KINDS = {"dates": "date", "identifiers": "identifier", "identifiers or free text": "text"}


def migrated(text: str) -> bytes:
    """Turn the JSON of a format 1 model's `meta` into that of format 2."""
    try:
        return msgspec.json.encode(_migrated(msgspec.json.decode(text)))
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise msgspec.DecodeError(f"it does not follow format 1: {error!r}") from error


def _migrated(meta: Json) -> Json:
    encoding = meta["encoding"]
    schema = _schema(encoding.pop("layout"))
    for part in encoding["parts"]:
        _move_to_fields(part, [schema["fields"][column] for column in part["columns"]])
    for each in encoding.pop("left_out"):
        field = schema["fields"][each["column"]]
        field["kind"] = _KINDS.get(each["reason"], each["reason"])
        if (value := each["value"]) is not None:
            field |= {"value": float(value) if each["numeric"] else value, "missing": _MISSING}
    encoding["schema"] = schema
    if windows := encoding["preparation"]["windows"]:
        windows["recording"] = _schema(windows["recording"])
    for task in (each["task"] for each in (meta["network"], meta["labels"]) if each):
        if task["task"] == "classify":
            task["missing"] = _MISSING
        elif task["task"] == "regress":
            task["missing"] = [[] for _ in task["names"]]
    _complete_forms(meta["forms"], meta["units"], meta["layers"][1:])
    return meta | {"format_version": 2}


def _complete_forms(forms: list[Json], visible: list[Any], outputs: list[int]) -> None:
    """A form held only how a layer differed from a binary RBM, and none of its sizes."""
    for form, units in zip(forms, outputs, strict=True):
        form["visible"] = visible + [["softmax", form["labels"]]] * bool(form["labels"])
        form["hidden"] = form["convolution"]["filters"]["count"] if form["convolution"] else units
        form["hidden_type"] = "linear" if form.pop("linear") else "binary"
        visible = [["binary", units]]


def _schema(layout: Json) -> Json:
    if layout["width"] > MOST_COLUMNS:
        raise ValueError("too many columns")
    inputs = set(layout["inputs"])
    fields = [
        {"name": name, "kind": "number" if column in inputs else "unread"}
        for column, name in enumerate(layout["names"] or [None] * layout["width"])
    ]
    return {"fields": fields} | {k: layout[k] for k in ("targets", "first_index", "decimal_comma")}


def _move_to_fields(part: Json, fields: list[Json]) -> None:
    """A part said how its columns were read, which is now their fields' business."""
    lenient = part.pop("lenient")
    for field in fields:
        # A column's first part decides. A later Presence part said "lenient" of every column.
        field.setdefault("lenient", lenient)
    if part["kind"] == "category":
        categories = part.pop("categories")
        fields[0] |= {"kind": "category", "categories": categories, "missing": _MISSING}
        part["blank"] = "" in categories
