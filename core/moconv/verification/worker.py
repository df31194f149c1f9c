"""`python worker.py RUNNER FOLDER`, in a framework's environment, where moconv may be missing."""

import json
import runpy
import sys
from inspect import signature
from pathlib import Path


def main(script: str, folder: Path) -> None:
    import numpy as np

    job = json.loads((folder / "job.json").read_text("utf-8"))
    stored = np.load(folder / "inputs.npz")
    each = (stored[f"arr_{at}"] for at in range(len(stored.files)))
    *job["extras"]["earlier"], inputs = [{x: next(each) for x in names} for names in job["inputs"]]
    run = runpy.run_path(script)["run"]
    extras = {name: x for name, x in job["extras"].items() if name in signature(run).parameters}
    results = run(Path(job["model"]), inputs, job["outputs"], job["options"], **extras)
    arrays = {
        str(at): np.asarray(results[x]) for at, x in enumerate(job["outputs"]) if x in results
    }
    plain = {key: x for key, x in arrays.items() if x.dtype.kind in "biuf"}
    np.savez(folder / "outputs.npz", **plain)  # type: ignore[arg-type]


if __name__ == "__main__":
    try:
        main(sys.argv[1], Path(sys.argv[2]))
    except Exception as error:
        Path(sys.argv[2], "error.txt").write_text(str(error) or repr(error), "utf-8", "replace")
        sys.exit(3 if isinstance(error, ImportError) else 1)
