"""validate.py SCHEMA FILE...: prints, as JSON, a list for each YAML file of the places that the schema refuses."""

import json
import sys
from pathlib import Path

import yaml
from jsonschema import Draft7Validator


def faults(validator: Draft7Validator, file: str) -> list[str]:
    try:
        loaded = yaml.safe_load(Path(file).read_text())
    except yaml.YAMLError as error:
        return [str(error)]
    # By way of JSON, so that keys and dates are text, as they are to an editor.
    document = json.loads(json.dumps(loaded, default=str))
    return [f"{error.json_path}: {error.message[:200]}" for error in validator.iter_errors(document)]


schema = json.loads(Path(sys.argv[1]).read_text())
Draft7Validator.check_schema(schema)
print(json.dumps([faults(Draft7Validator(schema), file) for file in sys.argv[2:]]))
