"""Tries the whole sentence encoder as the judge: `python -m benchmarks.gates.encoder_trial [FILE.jsonl ...]`.

A support vector machine reads the encoder's vector for each request. It is compared with the shipped
classifier, and with the mean of the two, at telling vague requests from good ones. No rule takes part.
"""

# Only training needs these libraries, so they are not installed with the other tools.
# mypy: disable-error-code="import-not-found, import-untyped"

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from time import process_time

import numpy as np
from sklearn.svm import SVC

from agents.gates.model import load
from benchmarks.gates import examples
from benchmarks.gates.accuracy import auroc
from benchmarks.gates.encoder import Encoder, Floats
from benchmarks.gates.examples import Example
from benchmarks.gates.train import vagueness_row


def standalone(data: Sequence[Example]) -> list[Example]:
    return [example for example in data if example.expect != "split" and not example.prev_assistant]


def report(name: str, margins: Floats, data: Sequence[Example]) -> None:
    vague = np.array([example.expect == "ask" for example in data])
    good = np.sort(margins[~vague])
    caught = (margins[vague] > good[-1 - len(good) // 20]).sum()
    area = auroc(list(zip((-margins).tolist(), vague.tolist(), strict=True)))
    print(f"  {name:10}AUROC {area:.3f}; {caught} of {vague.sum()} vague caught at 5% of {len(good)} good")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    sets = {name: examples.read(folder) for name, folder in examples.TEST_SETS.items()}
    for path in parser.parse_args().files:
        sets[path.name] = examples.from_rows(map(json.loads, path.read_bytes().splitlines()))

    encoder, model = Encoder(), load()
    training = standalone(examples.read(examples.DATA))
    vectors = encoder.encode([example.text for example in training])
    machine = SVC(C=3).fit(vectors, [example.expect == "ask" for example in training])
    for name, requests in sets.items():
        data = standalone(requests)
        started = process_time()
        encoded = machine.decision_function(encoder.encode([example.text for example in data]))
        print(f"{name}: the encoder takes {1000 * (process_time() - started) / len(data):.0f} ms a request")
        shipped = np.array(model.vagueness.margins([vagueness_row(e, model.vectors)[0] for e in data]))
        for judge, margins in (("shipped", shipped), ("encoder", encoded), ("both", (shipped + encoded) / 2)):
            report(judge, margins, data)


if __name__ == "__main__":
    main()
