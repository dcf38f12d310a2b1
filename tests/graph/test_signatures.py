import argparse
import dataclasses
import email.message
import inspect
import logging
import textwrap

import httpx
import pytest
import sqlalchemy

from composer.graph.loading.signatures import read_signature


@pytest.mark.parametrize(
    "module", [argparse, dataclasses, email.message, logging, textwrap, httpx, sqlalchemy]
)
def test_parameters_are_read_as_python_reads_them(module):
    compared = 0
    for target in filter(callable, vars(module).values()):
        try:
            parameters = inspect.signature(target).parameters.values()
        except (ValueError, TypeError, NameError):
            continue
        named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        if not named:  # We then look further, at the `__init__` of a class.
            continue
        read = read_signature(target)
        declared = read.parameters[: len(named)] if read.more_keywords else read.parameters
        assert [(each.name, each.is_required) for each in declared] == [
            (each.name, each.default is each.empty) for each in named
        ], target
        assert len(read.positional) == sum(each.kind is not each.KEYWORD_ONLY for each in named)
        compared += 1
    assert compared > 3


def test_each_parameter_has_its_own_default():
    class Pool:
        def __init__(self, url, size=5, timeout=None): ...

    assert [each.default for each in read_signature(Pool).parameters[1:]] == [5, None]
