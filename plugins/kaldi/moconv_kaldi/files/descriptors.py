"""nnet3's descriptors, such as `Append(x, IfDefined(Offset(y, -3)))`."""

import re
from collections.abc import Callable
from math import lcm

from moconv import ConversionError
from moconv_kaldi.limits import DEEPEST_NESTING, LONGEST_PERIOD, MOST_COLUMNS, at_most
from moconv_kaldi.network import Network

_INTEGER = r"[-+]?[0-9]{1,10}"
_NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"


def add_descriptor(network: Network, text: str) -> str:
    parser = _Parser(network, text)
    parts = parser.parts(0)
    parser.take("", "nothing more")
    return network.append(parts)


class _Parser:
    """Each rule gives the parts to append: as in Kaldi, the others apply to each part alone."""

    def __init__(self, network: Network, text: str) -> None:
        self._network = network
        self._text = text
        self._tokens = ["", *reversed(re.findall(r"[(),]|[^\s(),]+", text))]

    def take(self, pattern: str, what: str) -> str:
        if not re.fullmatch(pattern, token := self._tokens.pop()):
            raise ConversionError(
                f"expected {what} in {self._text[:200]!r}, but found {token[:40] or 'its end'!r}"
            )
        return token

    def _accept(self, token: str) -> bool:
        return self._tokens[-1] == token and bool(self._tokens.pop())

    def _after_comma(self, pattern: str, what: str) -> str:
        self.take(",", "a comma")
        return self.take(pattern, what)

    def _count(self, limit: int, what: str) -> int:
        count = int(self._after_comma("0*[1-9][0-9]{0,9}", "a positive integer"))
        at_most(count, limit, what)
        return count

    def parts(self, depth: int) -> list[str]:
        at_most(depth, DEEPEST_NESTING, "the nesting of descriptors")
        word = self.take(r"[\w.-]+", "a node or a descriptor")
        if not self._accept("("):
            return [self._network.named(word)]
        parts = self._arguments(word, lambda: self.parts(depth + 1))
        self.take(r"\)", "a closing bracket")
        return parts

    def _arguments(self, word: str, inner: Callable[[], list[str]]) -> list[str]:
        network = self._network
        match word:
            case "Append" | "Sum" | "Failover" | "Switch":
                operands = [inner()]
                while self._accept(","):
                    operands.append(inner())
                return self._combined(word, operands)
            case "IfDefined":
                return [network.apply("IfDefined", x) for x in inner()]
            case "Offset":
                parts, frames = inner(), int(self._after_comma(_INTEGER, "an integer"))
                if self._accept(",") and (shift := int(self.take(_INTEGER, "an integer"))):
                    parts = [network.apply("OffsetX", x, shift=shift) for x in parts]
                return [network.offset(x, frames) for x in parts]
            case "Round":
                outer = network.modulus  # Kaldi overlooks the periods within a Round
                parts, period = inner(), self._count(LONGEST_PERIOD, "the period")
                network.modulus = lcm(outer, period)
                return [network.apply("Round", x, period=period) for x in parts]
            case "ReplaceIndex":
                parts, index = inner(), self._after_comma("t|x", "t or x")
                value = int(self._after_comma(_INTEGER, "an integer"))
                return [network.apply(f"Replace{index.upper()}", x, value=value) for x in parts]
            case "Scale":
                scale = float(self.take(_NUMBER, "a number"))
                self.take(",", "a comma")
                return [network.apply("Scale", x, scale=scale) for x in inner()]
            case "Const":
                fill = float(self.take(_NUMBER, "a number"))
                return [network.const(fill, self._count(MOST_COLUMNS, "the size"))]
        raise ConversionError(f"{word!r} is not a descriptor")

    def _combined(self, word: str, operands: list[list[str]]) -> list[str]:
        if word == "Append":
            return [x for parts in operands for x in parts]
        if len(set(map(len, operands))) > 1:
            raise ConversionError(f"the operands of {word} append different numbers of parts")
        if word == "Failover" and len(operands) != 2:
            raise ConversionError("Failover takes two operands")
        if word == "Switch":
            self._network.modulus = lcm(self._network.modulus, len(operands))
        return [self._network.apply(word, *xs) for xs in zip(*operands, strict=True)]
