from torch import Tensor


def part_of(x: Tensor, part: str) -> Tensor:
    return x.tril() if part == "lower" else x.triu() if part == "upper" else x


def peer(a: Tensor, b: Tensor, a_part: str, b_part: str) -> Tensor:
    return part_of(a, a_part) @ part_of(b, b_part)
