"""Errors of the oracles for screenshots, speech and meshes, on cases that they have not seen."""

import _harness
import _meshes
import _screenshots
import _speech
import numpy as np

from morph import perception


def screenshots(quick, seed):
    rows = _screenshots.measure(*((8, 12) if quick else (50, 150)), seed)
    _harness.table(
        ["method", "window", "threshold", "false alarms", "misses", "whole", "cases", "error"],
        [[*row, (row[3] + row[4]) / row[6]] for row in rows],
    )
    errors = {}
    for method in dict.fromkeys(row[0] for row in rows):
        alarms, misses, _, cases = np.sum([row[3:] for row in rows if row[0] == method], axis=0)
        errors[f"screenshot_error{f'_{method}'.removeprefix('_parts')}"] = (alarms + misses) / cases
    return errors


def speech(quick, seed):
    accuracy, distances = _speech.measure(100, 5 if quick else 50, seed)
    _harness.table(["phoneme", "balanced accuracy"], list(accuracy.items()))
    rates = {name: _speech.equal_error_rate(*pair) for name, pair in distances.items()}
    default = perception.same_utterance().precision
    _harness.table(
        ["espeak-ng against", "equal error rate", f"false alarms at {default}", "misses"],
        [
            [name, rates[name], np.mean(same > default), np.mean(different <= default)]
            for name, (same, different) in distances.items()
        ],
    )
    return {
        "vowel_accuracy": np.mean([accuracy[one] for one in "aeiou"]),
        "consonant_accuracy": np.mean([accuracy[one] for one in "ktm"]),
        "word_eer": rates["other voices"],
        "word_eer_flite": rates["flite"],
    }


def meshes(quick, seed):
    shares = _meshes.measure(*((8, 25, 3) if quick else (20, 100, 20)), seed)
    unseen = [fault.__name__ for fault in _meshes.UNSEEN]
    _harness.table(
        ["meshoptimizer", "kind", "rejected by the classifier", "then by relations"],
        [
            [name, "unseen" if name in unseen else "" if name == "correct" else "seen", *share]
            for name, share in shares.items()
        ],
    )
    false_alarms = shares.pop("correct").sum()
    by_classifier, by_relations = np.mean(list(shares.values()), axis=0)
    return {
        "mesh_detected": by_classifier + by_relations,
        "mesh_detected_by_classifier": by_classifier,
        "mesh_detected_by_relations": by_relations,
        "mesh_detected_unseen_kinds": np.mean([shares[name].sum() for name in unseen]),
        "mesh_false_alarms": false_alarms,
    }


def main():
    parts = {part.__name__: part for part in (screenshots, speech, meshes)}
    parser = _harness.parser(__doc__)
    parser.add_argument("--only", choices=parts, help="run one part")
    options = parser.parse_args()
    figures = {}
    for name in [options.only] if options.only else parts:
        figures |= parts[name](options.quick, options.seed)
    _harness.figures({name: round(float(value), 4) for name, value in figures.items()})


if __name__ == "__main__":
    main()
