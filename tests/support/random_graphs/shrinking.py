"""Makes a failing program small."""


def shrunk(program, fails):
    """Takes any simpler program that still fails, until there is none."""
    tried = set()
    while True:
        for candidate in map(type(program).pruned, _simpler(program)):
            if candidate.inputs and (text := str(candidate)) not in tried:
                tried.add(text)
                if fails(candidate):
                    program = candidate
                    break
        else:
            return program


def _simpler(program):
    """The boldest first: one output alone, fewer outputs, and then each step taken away."""
    operators = [step for step in program.steps if step.kind not in ("input", "constant")]
    if len(program.outputs) > 1:
        yield from (program._replace(outputs=(name,)) for name in program.outputs)
        for name in program.outputs:
            yield program._replace(outputs=tuple(x for x in program.outputs if x != name))
    for step in reversed(operators):
        if step.type is None:
            yield program._replace(steps=tuple(x for x in program.steps if x is not step))
        elif program.outputs != (step.name,):
            yield _as_input(program, step)
    by_name = {step.name: step for step in operators}
    for step in reversed(operators):
        for name in step.operands:
            if name in by_name and step.name in program.outputs:
                yield program._replace(outputs=_renamed(program.outputs, step.name, name))
            if name in by_name and (by_name[name].type, by_name[name].dims) == (
                step.type,
                step.dims,
            ):
                yield _bypassed(program, step.name, name)


def _as_input(program, step):
    given = step._replace(kind="input", operands=(), options={})
    steps = tuple(given if x is step else x for x in program.steps)
    return program._replace(
        steps=steps, outputs=tuple(x for x in program.outputs if x != step.name)
    )


def _bypassed(program, old, new):
    steps = [
        step._replace(operands=tuple(new if x == old else x for x in step.operands))
        for step in program.steps
        if step.name != old
    ]
    return program._replace(steps=tuple(steps), outputs=_renamed(program.outputs, old, new))


def _renamed(outputs, old, new):
    return tuple(dict.fromkeys(new if name == old else name for name in outputs))
