"""Rewrites a Rust file so that each of its mutants is compiled in, behind a switch."""

from collections import defaultdict
from dataclasses import dataclass

import tree_sitter_rust
from tree_sitter import Language, Node, Parser

COMPARISONS = {"<", ">", "<=", ">="}


@dataclass(frozen=True)
class Mutant:
    number: int
    name: str
    file: str
    genre: str
    replacement: str
    line: int
    column: int

    @property
    def lasting_name(self) -> str:
        return self.name.replace(f":{self.line}:{self.column}:", ":", 1)

    @property
    def switch(self) -> str:
        """On a line of its own, so that a compiler error points at one mutant."""
        return f"\n/*mutant {self.number}*/ crate::mutants::is_on({self.number})"


def has_catch_all(pattern: Node) -> bool:
    arms = pattern.parent.parent.named_children if pattern.parent and pattern.parent.parent else []
    return any(arm.children and arm.children[0].text == b"_" for arm in arms)


class Rewriter:
    def __init__(self, source: str, mutants: list[Mutant]) -> None:
        self.source = source.encode()
        self.placed: set[Mutant] = set()
        self.by_start: dict[tuple[str, int], list[Mutant]] = defaultdict(list)
        lines = source.splitlines(keepends=True)
        for mutant in mutants:
            before = "".join(lines[: mutant.line - 1]) + lines[mutant.line - 1][: mutant.column - 1]
            self.by_start[mutant.genre, len(before.encode())].append(mutant)

    def rewrite(self) -> str:
        root = Parser(Language(tree_sitter_rust.language())).parse(self.source).root_node
        return self.render(root)

    def take(self, genre: str, node: Node) -> list[Mutant]:
        mutants = self.by_start.pop((genre, node.start_byte), [])
        self.placed.update(mutants)
        return mutants

    def text(self, start: int, end: int) -> str:
        return self.source[start:end].decode()

    def plain(self, node: Node) -> str:
        parts, at = [], node.start_byte
        for child in node.children:
            parts += [self.text(at, child.start_byte), self.render(child)]
            at = child.end_byte
        return "".join(parts) + self.text(at, node.end_byte)

    def render(self, node: Node) -> str:
        rewriters = {
            "binary_expression": self.binary,
            "compound_assignment_expr": self.binary,
            "unary_expression": self.unary,
            "match_pattern": self.arm,
            "struct_expression": self.struct,
            "block": self.body,
        }
        rewritten = rewriters[node.type](node) if node.type in rewriters else None
        return rewritten or self.plain(node)

    def binary(self, node: Node) -> str | None:
        left_node, operator_node, right_node = (child for child in node.children if not child.is_extra)
        mutants, operator = self.take("BinaryOperator", operator_node), operator_node.type
        if not mutants:
            return None
        left, right, switch = self.render(left_node), self.render(right_node), mutants[0].switch
        if operator in ("&&", "||"):
            goes_on = "!=" if operator == "&&" else "=="
            return f"({{ let left: bool = {left}; if left {goes_on} {switch}\n{{ {right} }} else {{ left }} }})"
        if operator in ("==", "!="):
            return f"(({left} {operator} {right}) != {switch}\n)"
        if node.type == "compound_assignment_expr":
            operands, pattern, target = right, "right", left
        else:
            borrow = "&" if operator in COMPARISONS else ""
            operands, pattern, target = f"({borrow}({left}), {borrow}({right}))", "(left, right)", "left"
        arms = "".join(f"{pattern} if {it.switch} => {target} {it.replacement} right,\n" for it in mutants)
        return f"(match {operands} {{ {pattern} if false => {target} {operator} right,\n{arms}{pattern} => {target} {operator} right }})"

    def unary(self, node: Node) -> str | None:
        operator, operand = node.children
        for mutant in self.take("UnaryOperator", operator):
            arm = f"value if {mutant.switch} => value,\n"
            return f"(match {self.render(operand)} {{ {arm} value => {operator.type}value }})"
        return None

    def arm(self, node: Node) -> str | None:
        guard = node.child_by_field_name("condition")
        if guard is None:
            mutants = self.take("MatchArm", node) if has_catch_all(node) else []
            return next((f"{self.plain(node)} if !{it.switch}\n" for it in mutants), None)
        if guard.type.startswith("let_"):
            return None
        fixed = "".join(f"if {it.switch} {{ {it.replacement} }}\nelse " for it in self.take("MatchArmGuard", guard))
        return f"{self.text(node.start_byte, guard.start_byte)}({fixed}{{ {self.render(guard)} }})"

    def struct(self, node: Node) -> str | None:
        branches = ""
        for field in node.children[-1].named_children:
            for mutant in self.take("StructField", field):
                rest = self.text(field.end_byte, node.end_byte).lstrip(", \n")
                without = (self.text(node.start_byte, field.start_byte) + rest).replace("\n", " ")
                branches += f"if {mutant.switch} {{ {without} }}\nelse "
        return f"({branches}{{ {self.plain(node)} }})" if branches else None

    def body(self, node: Node) -> str | None:
        function = node.parent
        first = next((child for child in node.named_children if not child.is_extra), None)
        if function is None or function.type != "function_item" or first is None:
            return None
        returns = function.child_by_field_name("return_type")
        mutants = self.take("FnValue", first)
        if mutants and returns is not None and returns.type == "abstract_type":
            # An iterator must keep one type, so the mutant's items are chained to the original's.
            is_mutated = " || ".join(f"crate::mutants::is_on({it.number})" for it in mutants)
            chains = "".join(f".chain({it.switch}.then(|| {it.replacement}).into_iter().flatten()\n)" for it in mutants)
            return f"{{ let is_mutated = {is_mutated}; ({self.plain(node)}).filter(move |_| !is_mutated){chains} }}"
        exits = "".join(f"if {it.switch} {{ return {it.replacement}; }}\n" for it in mutants)
        return "{ crate::mutants::step();" + exits + self.plain(node)[1:]
